"""The ranking of stories without a label, against a slow reading of its method."""

import math
import subprocess
import sys
from collections import Counter
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.optimize import minimize
from scipy.special import logit

import distsim
from distsim.sharelogs.shares import Block
from distsim.sharelogs.unchecked.evidence import totals_at_end
from distsim.sharelogs.unchecked.model import _ridge_logistic
from scripts.check_unchecked import first_shares, measure
from tests.sharelogs.logs import START, random_log

END = START + timedelta(days=25)
MODES = pytest.mark.parametrize("rank_after", [None, 1, 5, 10**12])


def partly_labelled(seed):
    """Some shares fall at the very same time, and others minutes apart."""
    log = random_log(seed, rows=500).drop("polarity", "subjectivity")
    minutes = pl.Series(np.random.default_rng(seed).integers(0, 4, len(log)) ** 4)
    return log.with_columns(
        pl.col("timestamp") + pl.duration(minutes=minutes),
        label=pl.when(pl.col("news_id") % 3 > 0).then("label"),
    )


def ranked(log, rank_after=None, at=END):
    options = {"min_users": 1, "min_stories": 1, "models": "prs"}
    return distsim.disorder(log, at=at, rank_after=rank_after, **options).unchecked


def slowly(log, story, rank_after):
    """The story's moment, its sharers' other fake and real stories, and their evidence."""
    rows = [row for row in log.rows() if row[2] < END]
    times = {}
    for user, news, time, _ in sorted(rows, key=lambda row: row[2]):
        if news == story:
            times.setdefault(user, time)
    moment = list(times.values())[:rank_after][-1] if rank_after else END
    seen = {(user, news, label) for user, news, time, label in rows if time <= moment}
    stories = Counter(label for _, label in {row[1:] for row in seen})
    rate = (stories["fake"] + 1) / (stories["fake"] + stories["real"] + 2)
    records = Counter((user, label) for user, _, label in seen)
    sharers = [(records[user, "fake"], records[user, "real"]) for user in times if times[user] <= moment]
    known = [(fake + 2 * rate) / (fake + real + 2) for fake, real in sharers if fake + real]
    base = math.log(rate / (1 - rate))
    return moment, sharers, sum(math.log(one / (1 - one)) - base for one in known) / (len(known) + 10)


@MODES
@pytest.mark.parametrize("seed", range(3))
def test_the_evidence_matches_a_slow_reading(seed, rank_after):
    log = partly_labelled(seed)
    table = ranked(log, rank_after)
    expected = log.filter(pl.col("label").is_null(), pl.col("timestamp") < END)["news_id"]
    assert sorted(table["news_id"]) == sorted(set(expected))
    assert table["rank"].to_list() == list(range(1, len(table) + 1))
    assert table["score"].is_sorted(descending=True)
    evidence = []
    for story, _, _, shares, reason in table.rows():
        _, sharers, by_evidence = slowly(log, story, rank_after)
        evidence.append(by_evidence)
        known, fake, real = (
            sum(column) for column in zip(*((f + r > 0, f > r, r > f) for f, r in sharers), strict=True)
        )
        assert shares == len(sharers)
        assert (
            f"{known} of {shares} ({fake} mostly fake, {real} mostly real)" if known else "No sharer"
        ) in reason
    assert rank_after or np.corrcoef(evidence, logit(table["score"].to_numpy()))[0, 1] > 1 - 1e-9


@MODES
def test_neither_later_rows_nor_the_order_of_rows_matter(rank_after):
    log = partly_labelled(3).with_columns(user_id=pl.format("u{}", "user_id"))
    earlier = log.filter(pl.col("timestamp") < END).sample(fraction=1, shuffle=True, seed=1)
    assert_frame_equal(ranked(log, rank_after), ranked(earlier, rank_after), check_exact=True)


@pytest.mark.parametrize("rank_after", [3, 12])
def test_nothing_after_a_storys_own_moment_is_used(rank_after):
    log = partly_labelled(4)
    for story, score, *_ in ranked(log, rank_after).rows():
        until_then = log.filter(pl.col("timestamp") <= slowly(log, story, rank_after)[0])
        if until_then["label"].count():
            assert ranked(until_then, rank_after).filter(news_id=story)["score"].item() == score


def test_a_labelled_story_teaches_as_if_it_had_no_label():
    random = np.random.default_rng(0)
    stories = np.concatenate([random.choice(9, 4, False) for _ in range(30)])
    blocks = [Block(np.arange(30), np.full(30, 4), stories, random.integers(0, 3, 120))]
    is_fake, is_real = np.arange(9) % 3 == 1, np.arange(9) % 3 == 2
    totals = totals_at_end(blocks, is_fake, is_real, 2)
    for story, others in enumerate(~np.eye(9, dtype=bool)):
        hidden = totals_at_end(blocks, is_fake & others, is_real & others, 2)
        assert all(totals[name][story] == hidden[name][story] for name in totals)


def log_of(stories):
    rows = [
        (user, name, START + timedelta(hours=hour, seconds=gap * order), label)
        for hour, (name, label, users, gap) in enumerate(stories)
        for order, user in enumerate(users)
    ]
    return pl.DataFrame(
        rows, ["user_id", "news_id", "timestamp", "label"], orient="row", infer_schema_length=None
    )


@MODES
@pytest.mark.parametrize("labels", [["fake", "real"], ["fake"], ["real"]])
def test_the_story_of_habitual_sharers_of_fakes_comes_first(rank_after, labels):
    crowds = {"fake": range(5), "real": range(5, 10)}
    past = [(f"{label}{n}", label, crowds[label], 60) for n in range(4) for label in labels]
    new = [("a", None, crowds["real"], 60), ("b", None, range(20, 25), 60), ("c", None, crowds["fake"], 60)]
    scores = dict(ranked(log_of(past + new), rank_after).select("news_id", "score").rows())
    assert scores["c"] >= scores["b"] >= scores["a"] and scores["c"] > scores["a"]


@pytest.mark.parametrize("fake_gap, real_gap", [(1, 300), (300, 1)])
def test_which_pace_is_suspect_is_learnt_from_the_log(fake_gap, real_gap):
    kinds = [("fake", fake_gap), ("real", real_gap)] * 20 + [(None, real_gap), (None, fake_gap)]
    stories = [(n, label, range(10 * n, 10 * n + 10), gap) for n, (label, gap) in enumerate(kinds)]
    table = ranked(log_of(stories), 10)
    assert table["news_id"].to_list() == [41, 40]
    assert f"Of the 9 after the first, {min(9, 600 // fake_gap)} came within" in table["reason"][0]


@MODES
def test_nothing_to_rank_has_the_same_columns(rank_after):
    past = [(n, label, range(3), 1) for n, label in enumerate(["fake", "real"])]
    log = log_of([*past, (2, None, range(3), 1)])
    for empty in ranked(log_of(past), rank_after), ranked(log, rank_after, START + timedelta(minutes=90)):
        assert_frame_equal(empty, ranked(log, rank_after).clear())


def test_the_fit_finds_the_optimum_even_far_from_its_prior():
    random = np.random.default_rng(1)
    features, prior = random.normal(size=(500, 3)) * 3, np.array([0.0, 4, 0])
    outcomes = features[:, 0] - features[:, 1] > random.logistic(size=500)

    def loss(weights):
        return (
            np.logaddexp(0, (1 - 2 * outcomes) * (features @ weights)).sum()
            + ((weights - prior) ** 2).sum() / 2
        )

    assert _ridge_logistic(features, outcomes, prior) == pytest.approx(minimize(loss, prior).x, abs=1e-4)


def test_it_beats_the_simple_score_on_twitter(shared_data):
    found = measure(first_shares(str(shared_data / "shares/twitter1516_events.csv")), 0.7)
    assert all(ours >= 0.67 > simple == pytest.approx(0.65, abs=0.005) for ours, simple in found.values())


def test_ranking_loads_no_compiler():
    code = "import sys, distsim.sharelogs.unchecked; assert not {'numba', 'sklearn'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_log_with_every_label_is_not_read_again(monkeypatch):
    monkeypatch.delattr("distsim.sharelogs.unchecked.latest.read_pace")
    assert ranked(log_of([(n, label, range(3), 1) for n, label in enumerate(["fake", "real"])])).is_empty()
