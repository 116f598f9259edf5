"""`pairs` against a brute-force join, and its cost when stories go viral."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import distsim
from distsim import InputError, machine
from distsim.sharelogs.coordination import arrays, candidates
from tests.sharelogs.coordinated import ordinary, ring, shares, viral


def joined(log, within, columns=("news_id",)):
    long = log.unpivot(list(columns), index=["user_id", "timestamp"]).drop_nulls()
    first = long.group_by("user_id", "variable", "value").agg(pl.min("timestamp"))
    both = first.join(first, on=["variable", "value"]).rename(
        {"user_id": "user_a", "user_id_right": "user_b"}
    )
    is_close = (pl.col("timestamp") - pl.col("timestamp_right")).abs() <= within
    counts = both.filter(is_close, pl.col("user_a") < pl.col("user_b")).group_by("user_a", "user_b").len()
    return counts.filter(pl.col("len") > 1).sort("user_a", "user_b").rows()


def found(log, **options):
    pairs = distsim.coordination(log, **options).pairs
    assert pairs["p_value"].is_between(0, 1).all()
    return pairs.select("user_a", "user_b", "together").rows()


@settings(max_examples=80)
@given(
    seed=st.integers(0, 10**6),
    sizes=st.tuples(
        st.integers(1, 400), st.integers(1, 40), st.integers(1, 12), st.sampled_from([3, 40, 900])
    ),
    within=st.sampled_from([0, 1, 7, 60]),
    block=st.sampled_from([8, 64, 1 << 17]),
    cost=st.sampled_from([-1000, 0, 1, 2]),
    columns=st.sampled_from([["news_id"], ["news_id", "image"]]),
    spelling=st.sampled_from(
        [pl.col("user_id"), pl.col("user_id") * 10**16 + 7, "u" + pl.col("user_id").cast(str)]
    ),
)
def test_pairs_are_those_of_a_join(seed, sizes, within, block, cost, columns, spelling):
    random, (rows, users, stories, span) = np.random.default_rng(seed), sizes
    story = (random.random(rows) ** 2 * stories).astype(int)
    log = shares(random.integers(users, size=rows), story, random.integers(span, size=rows))
    log = log.with_columns(user_id=spelling, image=random.integers(stories, size=rows))
    with pytest.MonkeyPatch.context() as patch:  # small blocks and low costs take the paths of large logs
        patch.setattr(arrays, "BLOCK", block)
        patch.setattr(candidates, "BLOCK", block)
        patch.setattr(candidates, "_MATCHING_COST", cost)
        assert found(log, within=within, objects=columns) == joined(log, within, columns)


@pytest.mark.parametrize("seconds", [50, 900])
def test_pairs_are_exact_beside_viral_stories(seconds):
    random = np.random.default_rng(1)
    log = pl.concat(
        [ordinary(random, 1500, 60, spread=5), viral(random, range(600), 3, seconds, 0.6), ring(random)]
    )
    assert found(log) == joined(log, 60)


def test_the_limit_counts_and_only_first_shares_do():
    log = shares([1, 2, 3, 1, 2, 3, 1], [1, 1, 1, 2, 2, 2, 2], [0, 60, 121, 500, 560, 900, 901])
    assert found(log) == [(1, 2, 2)]
    assert found(log, within="59.999s") == []


@pytest.mark.parametrize(("stories", "seconds"), [(1, 60), (3, 60), (3, 3600)])
def test_viral_stories_cost_no_more_than_their_shares(stories, seconds, monkeypatch):
    random, size, listed = np.random.default_rng(2), 60_000, []
    audiences = [np.arange(size) + (size - 20) * story for story in range(stories)]
    log = pl.concat(
        [
            *(viral(random, who, 1, seconds, first=10**6 + n) for n, who in enumerate(audiences)),
            *(viral(random, range(size * stories), 1, 10**7, first=n) for n in range(2)),
        ]
    )

    def counting(starts, stops):
        listed.append(int((stops.astype(int) - starts).sum()))
        return arrays.spread(starts, stops)

    monkeypatch.setattr(candidates, "spread", counting)
    assert distsim.coordination(log).accounts.is_empty()
    assert sum(listed) < 10 * len(log)


def test_more_pairs_than_fit_are_refused(monkeypatch):
    monkeypatch.setattr(machine, "available_memory", lambda: 10**10)
    with pytest.raises(InputError, match=r"at least [\d,]+ pairs.*shorter --within"):
        distsim.coordination(viral(np.random.default_rng(3), range(100_000), 2, 60))


def test_p_values_are_honest_under_chance_and_small_in_a_ring():
    random = np.random.default_rng(4)
    log = viral(random, range(400), 12, 1200, 0.7)
    chance, every = distsim.coordination(log).pairs["p_value"], 400 * 399 / 2
    assert all((chance <= level).sum() <= level * every for level in (0.1, 0.01, 0.001))
    log = ordinary(random)
    for planted in ring(random, log), ring(random):
        pairs = distsim.coordination(pl.concat([log, planted])).pairs
        assert pairs.filter(pl.col("user_a") > 3000)["p_value"].median() < 0.01


def test_neither_the_order_of_rows_nor_the_threads_matter(monkeypatch):
    random = np.random.default_rng(5)
    log = pl.concat([log := ordinary(random, spread=7), ring(random, log, range(15)), ring(random)])
    log = log.with_columns(pl.col("user_id", "news_id").cast(str) + "x")
    expected = distsim.coordination(log)
    assert len(expected.rings) == 2
    monkeypatch.setattr(arrays, "BLOCK", 500)
    monkeypatch.setattr(arrays, "cores", lambda: 3)
    for name, table in distsim.coordination(log.sample(fraction=1, shuffle=True, seed=1)).tables.items():
        assert_frame_equal(table, expected.tables[name], check_exact=True)
