import math
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import distsim
from analysis.steady_logs import CAMPAIGN, CAMPAIGNERS, DAY, START, STEADY, USERS, Platform, with_campaign
from distsim.sharelogs import shares
from distsim.sharelogs.changes.scores import fisher_score, student_score, tail
from tests.roughsets.tables import assert_identical

MAY = datetime(2024, 5, 1, tzinfo=UTC)


def run(log, every="1mo", **options):
    return distsim.disorder(log, every=every, **{"models": "rs", "shuffles": 19, **options})


def alarms(result):
    changes = result.changes.filter(pl.col("change").is_in(["increases", "decreases"]))
    return [(start.month, change) for start, change in changes["start", "change"].rows()]


def monthly(*months):
    """Each month is a list of (label, stories, shares of each), spread over its first 28 days."""
    rows, story = [], 0
    for month, kinds in enumerate(months, 1):
        for label, count, size in kinds:
            for index in range(count):
                time, story = datetime(2024, month, 1 + index * 28 // count, tzinfo=UTC), story + 1
                rows += [((story * 7 + user) % max(60, size), story, time, label) for user in range(size)]
    return pl.DataFrame(rows, ["user_id", "news_id", "timestamp", "label"], orient="row")


USUAL = [("fake", 30, 10), ("real", 90, 10)]
MORE = [("fake", 120, 10), ("real", 90, 10)]


@settings(deadline=None, derandomize=True, max_examples=200)
@given(st.lists(st.integers(0, 40) | st.integers(0, 20_000), min_size=4, max_size=4))
def test_fishers_test_is_scipys(counts):
    real, fake, usual_real, usual_fake = counts
    score = fisher_score(*counts)
    side = "greater" if fake * usual_real >= real * usual_fake else "less"
    expected = stats.fisher_exact([[fake, real], [usual_fake, usual_real]], side).pvalue
    assert tail(score) == pytest.approx(min(0.5, max(expected, 1e-300)), rel=1e-6)
    assert score * (1 if side == "greater" else -1) >= 0


@pytest.mark.parametrize("freedom", [8, 30, 300])
def test_students_tail_is_scipys(freedom):
    for chance in (0.1, 1e-3, 1e-5):
        assert tail(student_score(stats.t.isf(chance, freedom), freedom)) == pytest.approx(chance, rel=0.2)


def test_the_headline_gives_the_window_and_the_size():
    result = run(monthly(USUAL, USUAL, USUAL, USUAL, MORE, USUAL))
    assert result.changes["change"].to_list() == ["untested", *["none"] * 3, "increases", "none"]
    assert result.changes["shares", "fake_shares"].row(4) == (2100, 1200)
    assert str(result).startswith(
        "Information disorder increases in May 2024: fake stories went from 25% to 57% of shares"
    )
    exact = stats.fisher_exact([[120, 90], [120, 360]], "greater").pvalue
    assert exact < result.changes["p_value"][4] < 20 * exact


@pytest.mark.parametrize(
    ("may", "change"),
    [
        ([("fake", 30, 20), ("real", 90, 10)], "increases"),
        ([("fake", 30, 4), ("real", 90, 10)], "decreases"),
        ([("fake", 3, 10), ("real", 120, 10)], "decreases"),
        ([("fake", 30, 10), ("fake", 90, 1), ("real", 90, 10)], "increases"),
        ([("fake", 30, 10), ("fake", 15, 1), ("real", 90, 10)], "none"),
        ([("fake", 60, 1), ("real", 90, 10)], "decreases"),
        ([("fake", 90, 50), ("real", 270, 50)], "none"),
        ([("fake", 1, 20_000), ("fake", 29, 10), ("real", 90, 10)], "none"),
        ([("fake", 10, 600), ("fake", 30, 10), ("real", 90, 10)], "increases"),
        ([("fake", 30, 100), ("real", 400, 10)], "increases"),
        ([("fake", 2, 500), ("real", 4, 10)], "untested"),
        ([("fake", 4, 10), ("real", 4, 10)], "untested"),
        ([], "untested"),
    ],
)
def test_what_counts_as_a_change(may, change):
    changes = run(monthly(USUAL, USUAL, USUAL, USUAL, may, USUAL)).changes
    assert changes["change"][4] == change
    assert (changes["p_value"][4] is None) == (change == "untested")


def test_a_lasting_change_becomes_the_rule_and_its_end_is_a_change():
    result = run(monthly(USUAL, USUAL, *[MORE] * 5, USUAL))
    assert alarms(result) == [(3, "increases"), (4, "increases"), (5, "increases"), (8, "decreases")]


def test_no_change_is_said_only_of_tested_windows():
    few = [("fake", 2, 10), ("real", 3, 10)]
    assert str(run(monthly(few, few, few))).startswith("No window could be tested")
    assert "in the 1 window that could be tested. 2 more windows had" in str(
        run(monthly(USUAL, USUAL, [], few))
    )
    jump = run(monthly(*[[("real", 10, 10)]] * 2, *[[]] * 8, [("fake", 100, 50)]))
    assert "increases in November 2024: fake stories went from 0% to 100%" in str(jump)


def test_every_window_has_a_row_and_says_if_the_log_covers_only_part():
    log = Platform(stories=600).log(0).with_columns(time=pl.from_epoch("timestamp")).drop("timestamp")
    cut = log.filter(pl.col("time").is_between(datetime(2024, 1, 10), datetime(2024, 6, 20)))
    assert not run(log).changes["partial"].any()
    assert run(cut).changes["partial"].to_list() == [True, False, False, False, False, True]
    assert not run(log.with_columns(pl.col("time").dt.date()), "1d", sentiment=False).changes["partial"].any()
    distinct = log.group_by("user_id", "news_id").agg(pl.min("time"))
    for at, rows in (["2024-01-01", "2024-03-01"], 1), (["2024-02-01", "2024-03-01"], 2):
        changes = run(log, None, at=at).changes
        assert (len(changes), changes["shares"].sum()) == (
            rows,
            (distinct["time"] < datetime(2024, 3, 1)).sum(),
        )
    tokyo = run(log, window_zone="Asia/Tokyo").changes["start"]
    assert tokyo[0] == datetime(2023, 12, 31, 15, tzinfo=UTC)


def test_steady_logs_seldom_raise_an_alarm():
    kinds = [(platform, every) for platform, every in STEADY.values() if every != "1d"]
    results = [run(platform.log(seed), every) for seed, (platform, every) in enumerate(2 * kinds)]
    assert sum(bool(alarms(result)) for result in results) <= 2
    assert all(result.changes["p_value"].count() for result in results)


def test_fake_weekends_are_a_rhythm_and_a_fake_wednesday_is_not():
    log = Platform(stories=60_000, median_shares=0.5, weekend=(0.5, 2), lifetimes=(0.01, 0.01)).log(0)
    day = (pl.col("timestamp") - START) // DAY
    log = log.filter(day < 28)
    changes = run(log, "1d").changes
    assert set(changes["change"][1:]) == {"none"}
    assert changes["p_value"][5] < 1e-6  # the first Saturday, which only later ones explain
    for wednesday in (2, 16):
        is_turned = (day.min().over("news_id") == wednesday) & (pl.col("news_id") % 2 == 0)
        turned = run(log.with_columns(label=pl.when(is_turned).then(pl.lit("fake")).otherwise("label")), "1d")
        assert turned.changes["change"][wednesday] == "increases"


def test_a_log_that_swings_by_more_than_chance_learns_its_swings():
    random = np.random.default_rng(0)
    fakes = random.binomial(1000, [*random.normal(0.3, 0.05, 59), 0.75])
    labels = np.concatenate([np.arange(1000) < count for count in fakes])
    log = pl.DataFrame({"label": np.where(labels, "fake", "real")}).with_row_index("news_id")
    time = START + pl.col("news_id").cast(pl.Int64) // 1000 * 7 * DAY + random.integers(0, 7 * DAY, len(log))
    changes = run(log.with_columns(user_id=1, timestamp=time), "1w", min_users=1).changes["change"]
    assert (set(changes[15:-1]), changes[-1]) == ({"none"}, "increases")


def days_of(log, start, end):
    return log.filter(pl.col("timestamp").is_between(START + start * DAY, START + end * DAY, "left"))


def test_the_ends_and_gaps_of_a_log_raise_no_alarm():
    slow = Platform(6000, median_shares=5, lifetimes=(0.5, 5)).log(0)
    assert not alarms(run(pl.concat([days_of(slow, 0, 63), days_of(slow, 77, 182)]), "1w"))
    trailing = run(slow.filter(pl.min("timestamp").over("news_id") < START + 122 * DAY))
    assert (alarms(trailing), trailing.changes["change"][4]) == ([], "untested")
    weekends = Platform(100_000, median_shares=0.5, weekend=(1, 2), lifetimes=(0.01, 0.01)).log(0)
    assert not alarms(run(days_of(weekends, 4, 45), "1w"))
    assert not alarms(
        run(days_of(weekends, 0, 98), at=["2024-02-01", "2024-03-30", "2024-05-01"], every=None)
    )


def test_a_campaign_is_found_just_after_the_start_of_a_cut_log():
    log = with_campaign(Platform(lifetimes=(2, 2)).log(0), 0, larger=8)
    assert alarms(run(log, since="2024-04-15")) == [(5, "increases")]


def test_a_second_campaign_on_the_same_weekday_is_no_rhythm():
    log = days_of(Platform(40_000, median_shares=0.5, lifetimes=(0.01, 0.01)).log(1), 0, 28)
    is_turned = ((pl.min("timestamp").over("news_id") - START) // DAY).is_in([10, 17]) & (
        pl.col("news_id") % 3 > 0
    )
    changes = run(
        log.with_columns(label=pl.when(is_turned).then(pl.lit("fake")).otherwise("label")), "1d"
    ).changes
    assert (changes["change"] == "increases").arg_true().to_list() == [10, 17]


def test_a_jump_that_chance_could_make_is_stated_and_a_log_of_fakes_is_untested():
    viral = run(monthly(USUAL, USUAL, [("fake", 1, 3000), *USUAL], USUAL))
    assert "had 79% of shares in March 2024, against a usual 25%, but chance could" in viral.finding
    assert set(run(monthly(*[[("fake", 30, 10)]] * 3, [("fake", 30, 90)])).changes["change"]) == {"untested"}


def test_dates_alone_are_not_moved_to_another_day():
    log = monthly(USUAL, USUAL).with_columns(pl.col("timestamp").dt.date())
    with pytest.raises(distsim.InputError, match="--time-zone America/New_York"):
        run(log, window_zone="America/New_York")
    assert run(log, time_zone="America/New_York").changes["shares"].to_list() == [1200, 1200]


def test_what_is_usual_for_an_account_allows_for_the_windows_lengths():
    log = with_campaign(Platform().log(1), 1, more=3)
    monthly, given = (
        run(log, **options).drivers for options in ({}, {"every": None, "at": "2024-05-01,2024-06-01"})
    )
    assert given.filter(kind="account")["id", "shares"].equals(monthly.filter(kind="account")["id", "shares"])


def test_stories_that_never_fade_show_a_push_and_a_takedown():
    platform = Platform(stories=45, median_shares=200, evergreen=True)
    assert alarms(run(with_campaign(platform.log(0), 0, larger=2.5)))[0] == (5, "increases")
    is_removed = (
        (pl.col("timestamp") > MAY.timestamp()) & (pl.col("label") == "fake") & (pl.col("user_id") % 3 > 0)
    )
    assert alarms(run(platform.log(0).filter(~is_removed)))[0] == (5, "decreases")


@pytest.mark.parametrize("campaign", [{"more": 2.5}, {"larger": 2.5}])
def test_a_campaigns_accounts_and_stories_lead_the_drivers(campaign, monkeypatch):
    log = with_campaign(Platform().log(1), 1, **campaign).with_columns(
        user_id="u" + pl.col("user_id").cast(pl.String)
    )
    result = run(log, user_tables=True)
    assert alarms(result) == [(5, "increases")]
    accounts, stories = (result.drivers.filter(start=MAY, kind=kind) for kind in ("account", "story"))
    theirs = [f"u{CAMPAIGN + index}" for index in range(CAMPAIGNERS)]
    assert set(accounts["id"][:CAMPAIGNERS]) == set(theirs)
    assert accounts["rank"].to_list() == list(range(1, 101))
    first = log.group_by("user_id", "news_id", "label").agg(pl.from_epoch(pl.min("timestamp")).dt.month())
    in_may = first.filter(timestamp=5, label="fake")
    assert set(stories["id"][:50].cast(int)) <= set(in_may.filter(pl.col("user_id").is_in(theirs))["news_id"])
    for column, leaders in ("user_id", accounts), ("news_id", stories):
        counts = dict(in_may.group_by(pl.col(column).cast(pl.String)).len().rows())
        for name, count, reason in leaders["id", "shares", "reason"].rows():
            assert count == counts[name]
            assert f" {count} " in reason
    monkeypatch.setattr(shares, "_BLOCK", 5000)
    assert_identical(result, run(log.reverse(), user_tables=True))

    june = result.users.filter(instant=datetime(2024, 6, 1, tzinfo=UTC)).collect().drop("instant")
    core = distsim.approximate(june, decision="group", id="user_id", memberships=True).memberships
    core = dict(core.filter(pl.col("class") == "fake").select("user_id", "lower").collect().rows())
    assert accounts["core_after"].to_list() == [core.get(name, 0) for name in accounts["id"]]
    entered = accounts["reason"].str.contains("moved into the fake group's core under rs")
    assert entered.to_list() == (accounts["core_after"] > accounts["core_before"]).to_list()
    assert entered[:CAMPAIGNERS].sum() > 30
    assert accounts["stands_out"][:CAMPAIGNERS].all()
    assert accounts["stands_out"][CAMPAIGNERS:].sum() <= 2


def test_those_who_stopped_drive_a_decrease():
    log = Platform(fake=0.5, sigma=0.3).log(2)
    is_fake = pl.col("label") == "fake"
    is_theirs = is_fake & (pl.col("user_id") % 3 > 0)
    log = log.with_columns(
        user_id=pl.when(is_theirs).then(USERS + pl.col("user_id") % 60).otherwise("user_id")
    )
    result = run(log.filter(~((pl.col("user_id") >= USERS) & (pl.col("timestamp") >= MAY.timestamp()))))
    assert alarms(result)[0] == (5, "decreases")
    leaders = result.drivers.filter(start=MAY, kind="account").head(40)
    assert (leaders["id"].cast(int) >= USERS).all()
    assert leaders["reason"].str.starts_with("shared 0 fake stories").all()


def test_nothing_drives_a_steady_log_and_no_verdict_is_headlined():
    result = run(Platform(600, 0.25, sigma=0, sentiment_gap=0.3).log(0), "2w", models=None, shuffles=99)
    assert not alarms(result)
    assert result.drivers.is_empty()
    assert len(result.verdicts.filter(pl.col("verdict") != "inconclusive", pl.col("p_value") < 0.05))
    assert not result.verdicts["headline"].any()


def test_a_log_of_passers_by_is_still_tested():
    log = monthly(USUAL, USUAL, MORE).with_columns(user_id=pl.int_range(pl.len()))
    result = run(log)
    assert alarms(result) == [(3, "increases")]
    assert result.summary["users"] == len(log)
    assert "the rough sets use every share" in str(result)


def test_a_page_names_no_account_unless_asked():
    log = with_campaign(Platform(600).log(0), 0, more=4).with_columns(
        user_id=pl.format("person{}x", "user_id")
    )
    result = run(log)
    leader = result.drivers.filter(kind="account")["id"][0]
    assert "person" not in distsim.report(result).html + result._repr_html_()
    assert leader in distsim.report(result, show_ids=True).html
    assert math.isfinite(result.plot("changes").axes[0].get_xlim()[0])
