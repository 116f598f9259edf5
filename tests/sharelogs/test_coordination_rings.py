"""Planted rings are found whole and apart, and logs without one raise no alarm."""

import numpy as np
import polars as pl
import pytest

import distsim
from scripts.check_rings import PLANTINGS, planted, read, shuffled
from tests.sharelogs.coordinated import DAY, RING, fans, ordinary, ring, shares, viral

FIRST, SECOND = RING + np.arange(15), RING + 100 + np.arange(15)


@pytest.fixture
def random():
    return np.random.default_rng(11)


def rings_in(*logs, **options):
    accounts = distsim.coordination(pl.concat(logs), **options).accounts
    return [set(members["user_id"]) for members in accounts.partition_by("ring")]


def assert_found(found, *truths, spare=()):
    assert len(found) == len(truths)
    for truth in map(set, truths):
        assert any(one - set(spare) <= truth and len(one & truth) >= 0.85 * len(truth) for one in found)


NULLS = {
    "heavy tails": lambda random: ordinary(random, tail=0.8),
    "everything is quick": lambda random: ordinary(random, spread=3, tail=0.8),
    "few accounts": lambda random: ordinary(random, users=40, stories=400, spread=6),
    "daily rhythm": lambda random: ordinary(random, rhythm=True, tail=1),
    "fans": lambda random: fans(random),
    "fans alone": lambda random: fans(random, strangers=0),
    "devoted fans": lambda random: fans(random, turnout=0.9, delay=90),
    "occasional fans": lambda random: fans(random, count=300, turnout=0.05, delay=90),
    "one audience in a minute": lambda random: viral(random, range(300), 4, 60),
    "most of one audience in a minute": lambda random: viral(random, range(300), 8, 60, 0.8),
    "one audience in minutes": lambda random: viral(random, range(300), 12, 400, 0.8),
    "one audience in an hour": lambda random: viral(random, range(1000), 3, 3600),
}


@pytest.mark.parametrize("kind", NULLS)
def test_no_ring_is_found_by_chance(kind, random):
    assert rings_in(NULLS[kind](random), ordinary(random, stories=100, first=1000)) == []


@pytest.mark.parametrize(("users", "quick"), [(80, 60), (500, 100)])
def test_breaking_news_makes_no_ring_of_the_whole_public(users, quick, random):
    log = ordinary(random, users, tail=3)
    news = viral(random, range(users), quick, 40, 0.12)
    assert rings_in(log, news) == []
    assert_found(rings_in(log, news, ring(random, log, turnout=0.8)), FIRST)


def test_both_kinds_are_found_among_ordinary_accounts(random):
    log, members = ordinary(random), np.arange(40, 55)
    assert_found(rings_in(log, ring(random, log, members), ring(random)), members, FIRST)


@pytest.mark.parametrize(
    ("size", "stories", "turnout"), [(15, 12, 0.5), (5, 3, 1), (2, 8, 1), (200, 15, 0.5), (300, 5, 1)]
)
def test_a_ring_that_is_the_whole_log_is_found(size, stories, turnout, random):
    assert_found(rings_in(ring(random, None, range(size), stories, turnout)), range(size))


@pytest.mark.parametrize("alone", [False, True])
def test_accounts_in_two_rings_do_not_merge_them(alone, random):
    log, both = ordinary(random), [7, 8]
    two = [
        ring(random, None if alone else log, [*members, *both], turnout=0.6, first=members[0])
        for members in (FIRST, SECOND)
    ]
    assert_found(rings_in(log, *two), FIRST, SECOND, spare=both)


def test_an_account_that_is_quick_to_share_everything_is_in_no_ring(random):
    log = pl.concat([ordinary(random), ring(random), ring(random, None, SECOND, first=RING)])
    bot = log.group_by("news_id").agg(pl.min("timestamp") + 9).with_columns(user_id=pl.lit(5000, pl.Int64))
    assert_found(rings_in(log, bot.select(log.columns)), FIRST, SECOND)


def test_a_viral_audience_does_not_hide_a_ring_within_it(random):
    log = ordinary(random)
    assert_found(rings_in(log, ring(random, log), viral(random, [*range(200), *FIRST], 2, 50)), FIRST)


def test_the_objects_of_one_post_are_one_piece_of_evidence(random):
    post = shares(np.arange(12), np.zeros(12), random.uniform(0, 30, 12))
    log = pl.concat([post, ordinary(random, first=1)]).with_columns(
        tags=pl.when(news_id=0).then(pl.lit(["#a", "#b", "#c"]))
    )
    result = distsim.coordination(log, objects=["news_id", "tags"])
    theirs = result.pairs.filter(pl.col("user_b") < 12)
    assert len(theirs) == 66 and theirs["together"].min() >= 4
    assert result.accounts.is_empty() and theirs["p_value"].min() > 1e-4


def test_dates_among_times_make_no_ring(random):
    dated = ring(random).with_columns(pl.col("timestamp") // DAY * DAY)
    assert rings_in(ordinary(random), dated) == []
    in_delhi = pl.concat([ordinary(random), dated.with_columns(pl.col("timestamp") - 19_800)])
    assert rings_in(in_delhi, time_zone="Asia/Kolkata") == rings_in(in_delhi, time_zone="+05:30") == []
    assert "18:30:00 UTC. That is a schedule, or dates" in distsim.coordination(in_delhi).notes[-1]


def test_what_was_nearly_flagged_is_told(random):
    log = pl.concat(
        [ordinary(random), ring(random, stories=30, seconds=200, turnout=1), viral(random, range(200), 1, 30)]
    )
    notes = " ".join(distsim.coordination(log).notes)
    assert "Not taken as evidence: 1 object" in notes and "Not flagged: 15 accounts" in notes
    assert_found(rings_in(log, within="4m"), FIRST)


@pytest.mark.parametrize("kind", ["crowd", "one moment", "waves"])
def test_the_finding_does_not_clear_accounts_that_came_close(kind, random):
    log = ring(random, None, RING + np.arange(300 if kind == "crowd" else 30), 4, 1, 10)
    time = {"one moment": pl.min("timestamp"), "waves": log["timestamp"] + random.choice([0, 90], len(log))}
    log = log.with_columns(timestamp=time.get(kind, "timestamp"))
    result = distsim.coordination(pl.concat([log, ordinary(random)]))
    assert result.summary["finding"].startswith("No ring was found, but")
    assert "Look at the pairs" in " ".join(result.notes)


@pytest.mark.parametrize(
    "name", ["weibo_events.parquet", "twitter1516_events.csv", "russian_retweets.parquet"]
)
def test_rings_planted_in_real_logs(name, shared_data, random):
    log = shuffled(read(str(shared_data / "shares" / name)), random)
    before = set().union(*rings_in(log))
    assert len(before) <= 5
    for alone in False, True:
        marked, rings = planted(log, PLANTINGS["standard"], alone, random, before)
        truth, found = set().union(*rings), set().union(*rings_in(marked)) - before
        assert len(found & truth) >= 0.9 * max(len(found), len(truth))
