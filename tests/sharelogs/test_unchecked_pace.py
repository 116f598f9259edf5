"""Pace in the default ranking of stories without a label."""

from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import distsim
from distsim.sharelogs.unchecked import pace
from distsim.tables.rows import Rows
from tests.sharelogs.logs import START
from tests.sharelogs.test_unchecked import END, log_of, ranked, slowly

FAST, SLOW = 5, 900


def paced(fake_gap=FAST, real_gap=SLOW, size=60):
    """Nobody shares two stories, so only pace tells. Stories 0 and 1 have no label: 1 spreads as fakes do."""
    kinds = [(None, real_gap), (None, fake_gap)] + [("fake", fake_gap), ("real", real_gap)] * 30
    return log_of([(n, label, range(100 * n, 100 * n + size), gap) for n, (label, gap) in enumerate(kinds)])


def story(name, start, seconds):
    rows = [(10**4 * name + n, name, start + timedelta(seconds=gap), None) for n, gap in enumerate(seconds)]
    return pl.DataFrame(rows, paced().schema, orient="row")


def scores(log, at=END):
    return dict(ranked(log, at=at).select("news_id", "score").rows())


@pytest.mark.parametrize("fake_gap, real_gap", [(FAST, SLOW), (SLOW, FAST)])
def test_which_pace_is_suspect_is_learnt_from_the_log(fake_gap, real_gap):
    table = ranked(paced(fake_gap, real_gap))
    assert table["news_id"].to_list() == [1, 0] and table["score"][0] > 0.8 > 0.2 > table["score"][1]
    assert f"Of the 49 after the first, {min(49, 600 // fake_gap)} came within" in table["reason"][0]


def test_shares_after_the_fiftieth_add_no_pace():
    log = paced()
    assert scores(log.filter(pl.col("user_id") % 100 < 50)) == scores(log)


def test_repeats_later_rows_and_the_order_of_rows_count_nowhere():
    log = pl.concat([paced(), story(70, END - timedelta(hours=2), [0, 30, 700])])
    repeats = [log.with_columns(pl.col("timestamp") + timedelta(seconds=gap)) for gap in (0, 1, 4000)]
    later = [story(71, END, [0, 1]), story(70, END, [0] * 9), story(72, END + timedelta(days=3), [0])]
    noisy = pl.concat([log, *repeats, *later]).sample(fraction=1, shuffle=True, seed=1)
    assert_frame_equal(ranked(noisy), ranked(log), check_exact=True)


@pytest.mark.parametrize("at", [END, END + timedelta(days=300)])
def test_a_young_story_is_judged_only_on_the_spans_that_it_has_lived(at):
    """Fakes die within the hour, and so would a story that is merely cut short seem to."""
    log = paced(60, 60).filter(pl.col("label").ne_missing("fake") | (pl.col("user_id") % 100 < 12))
    minutes = range(0, 720, 60)
    old, young = story(70, START, minutes), story(71, END - timedelta(minutes=12), minutes)
    found = scores(pl.concat([log, old, young]), at)
    assert found[70] > 0.8 and found[71] == pytest.approx(0.5)


def test_a_young_story_with_fifty_shares_is_judged_as_an_old_one():
    found = scores(pl.concat([paced(), story(70, END - timedelta(minutes=5), range(0, 50 * FAST, FAST))]))
    assert found[70] == found[1]


def test_dates_alone_come_to_the_evidence():
    log = paced(FAST, 20_000).with_columns(pl.col("timestamp").dt.truncate("1d"))
    for rows in log, pl.concat([log, story(70, START, [0, 5])]):
        table = ranked(rows)
        assert table["score"].n_unique() == 1 and not table["reason"].str.contains("minutes").any()


@pytest.mark.parametrize("seed", range(5))
def test_pace_that_says_nothing_leaves_the_order_to_the_evidence(seed):
    random = np.random.default_rng(seed)
    stories = [
        (n, ["real", "fake"][n % 2] if n < 30 else None, random.choice(200, 20, False) + n % 2 * 20, gap)
        for n, gap in enumerate(10 ** random.uniform(0, 4, 40))
    ]
    log = log_of([(n, label, users.tolist(), gap) for n, label, users, gap in stories])
    evidence = [slowly(log, name, None)[2] for name in ranked(log)["news_id"]]
    assert evidence == sorted(evidence, reverse=True)


@pytest.mark.parametrize("parts", [1, 3])
def test_streamed_counts_match_a_sort(monkeypatch, parts):
    random, rows = np.random.default_rng(0), 20_000
    seconds = (10 ** random.uniform(0, 6, rows)).astype(int) // 60 * 60
    log = pl.DataFrame(
        {"user_id": random.integers(0, 150, rows), "news_id": (random.random(rows) ** 3 * 200).astype(int)}
    ).with_columns(
        timestamp=START + pl.duration(seconds=pl.Series(seconds)),
        label=pl.when(news_id=0).then(pl.lit("fake")),
    )
    found = {}

    def read(log, first_pass, end):
        events = log.events.whole.collect()
        with monkeypatch.context() as patch:
            pieces = [events.gather_every(parts, n).iter_slices(500) for n in range(parts)]
            frames = [pl.concat([one.lazy() for one in piece]) for piece in pieces]
            patch.setattr(Rows, "reduce", lambda _, reduction, __: list(map(reduction, frames)))
            found.update(pace.read_pace(log, first_pass, end))
        return found

    monkeypatch.setattr(pace, "_CHUNK", 300)
    monkeypatch.setattr("distsim.sharelogs.unchecked.latest.read_pace", read)
    ranked(log)
    shares = log.group_by("news_id", "user_id").agg(time=pl.min("timestamp")).sort("news_id", "time")
    age = (pl.col("time") - pl.col("time").min()).head(50).dt.total_seconds()
    for name, limit in {"at_once": 0, "minute": 60, "quick": 600, "hour": 3600, "day": 86_400}.items():
        expected = shares.group_by("news_id", maintain_order=True).agg((age <= limit).sum() - 1)
        assert found[name].tolist() == expected["time"].to_list()


def test_ray_tasks_give_the_same_ranking(tmp_path, embedded_ray):
    log = paced()
    for part, rows in enumerate([log[::2], log[1::2], log[::3]]):
        rows.write_parquet(tmp_path / f"{part}.parquet")
    found = distsim.disorder(tmp_path, at=END, min_users=1, min_stories=1, models="prs", address="local")
    assert_frame_equal(found.unchecked, ranked(log), check_exact=True)
