import itertools
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import distsim
from distsim.roughsets.model import RoughModel
from distsim.roughsets.table import CLASS, COUNT, DecisionTable
from distsim.sharelogs import shares
from distsim.sharelogs.contrast import weigh_contrast
from tests.roughsets import reference
from tests.roughsets.tables import assert_close, assert_identical
from tests.sharelogs.logs import INSTANTS, filtered, kept_by, new_stories, random_log, user_table

MODELS = {
    "rs:levels=4": {"model": "rs", "levels": 4},
    "prs:binning=quantile": {"model": "prs", "binning": "quantile"},
    "nrs:radius=1": {"model": "nrs", "radius": 1},
    "frs": {"model": "frs"},
    "fvprs:t-norm=min,alpha=0.1": {"model": "fvprs", "t_norm": "min", "alpha": 0.1},
}


def regions_by_user(users, group, model):
    complexity, lower, upper = reference.analyse(users.drop("user_id"), "group", **model)
    index = complexity["class"].to_list().index(group)
    core = np.minimum(lower[index], upper[index])
    return dict(
        zip(
            users["user_id"],
            zip(core, upper[index] - core, 1 - upper[index], 0 * core, strict=True),
            strict=True,
        )
    )


@pytest.mark.parametrize(
    ("seed", "keep_silent", "filter"), [(0, False, "whole-log"), (1, True, "whole-log"), (0, False, "past")]
)
def test_every_step_matches_the_slow_way(seed, keep_silent, filter, monkeypatch):
    monkeypatch.setattr(shares, "_BLOCK", 50)
    log = random_log(seed, rows=700 if filter == "past" else 400)
    result = distsim.disorder(
        log, at=INSTANTS, models=list(MODELS), keep_silent=keep_silent, filter=filter, user_tables=True
    )
    kept = filtered(log)
    assert result.summary["shares"] == kept.n_unique(["user_id", "news_id"])
    assert result.summary["shares"] + result.left_out.filter(what="rows")["count"].sum() == len(log)
    by = {instant: kept_by(log, instant) if filter == "past" else kept for instant in INSTANTS}
    tables = {instant: user_table(by[instant], instant, keep_silent) for instant in INSTANTS}
    for instant, users in tables.items():
        assert_close(result.users.filter(instant=instant).collect(), users)
        assert result.instants.filter(instant=instant)["users"].item() == len(users)
        for name, model in MODELS.items():
            expected = reference.analyse(users.drop("user_id"), "group", **model)[0].rename(
                {"class": "group"}
            )
            assert_close(result.complexity.filter(instant=instant, model=name), expected)

    for start, end in pairwise(INSTANTS):
        stories = reference.analyse(new_stories(by[end], start, end), "label", model="nrs", radius=0.09)[0]
        values = stories.select(label="class", value=1 - pl.col("def"))
        assert_close(result.milestones.filter(end=end).sort("label"), values)
        fake, real = values["value"]
        for (name, model), group in itertools.product(MODELS.items(), ["fake", "real"]):
            first, last = (result.complexity.filter(instant=i, model=name, group=group) for i in (start, end))
            fell = all(last[key][0] < first[key][0] - 1e-12 for key in ("def", "ic")) and fake != real
            verdict = result.verdicts.filter(end=end, model=name, group=group).row(0, named=True)
            assert verdict["verdict"] == (
                ("increases" if fake > real else "decreases") if fell else "inconclusive"
            )
            assert (verdict["fake_milestone"], verdict["real_milestone"]) == pytest.approx((fake, real))

            before, after = (regions_by_user(tables[instant], group, model) for instant in (start, end))
            flows = np.zeros((4, 4))
            for user, now in after.items():
                change = np.subtract(now, then := before.get(user, (0, 0, 0, 1)))
                flows += np.diag(np.minimum(now, then))
                flows += np.outer(np.maximum(-change, 0), np.maximum(change, 0)) / (
                    abs(change).sum() / 2 or 1
                )
            order = ["core", "boundary", "outside", "absent"]
            for source, target, users in result.movement.filter(end=end, model=name, group=group)[
                :, -3:
            ].rows():
                flows[order.index(source), order.index(target)] -= users
            np.testing.assert_allclose(flows, 0, atol=1e-9)


def test_the_filter_follows_a_chain_to_its_end():
    pairs = [(user, story) for user in range(20) for story in (user, user + 1)] + [(0, 1), (50, 20), (50, 19)]
    log = pl.DataFrame(pairs, ["user_id", "news_id"], orient="row").with_columns(
        timestamp=INSTANTS[0], label=pl.lit("real")
    )
    result = distsim.disorder(log, every="1mo", min_users=2, min_stories=2, models="rs")
    assert result.stories["news_id"].to_list() == [19, 20]
    assert str(result).startswith("No window could be tested")


@pytest.mark.parametrize("seed", range(8))
def test_the_filter_of_the_past_is_the_papers_on_the_log_up_to_each_instant(seed, monkeypatch):
    monkeypatch.setattr(shares, "_BLOCK", 40)
    thresholds = {"min_users": 1 + seed % 4, "min_stories": 4 - seed % 3}
    log = random_log(seed).with_columns(pl.when(pl.col("news_id") % 5 < 5 - seed % 2).then("label"))
    result = distsim.disorder(log, every="4d", models="rs", user_tables=True, sentiment=False, **thresholds)
    counts = {f"n_{label}": (pl.col("label") == label).sum() for label in ("fake", "real")}
    counts |= {"n_unlabelled": pl.col("label").null_count()} if seed % 2 else {}
    for instant, users, silent in result.instants.rows():
        kept = kept_by(log, instant, **thresholds).unique(["user_id", "news_id"])
        expected = kept.group_by("user_id").agg(**counts).sort("user_id")
        found = result.users.filter(instant=instant).collect()
        assert found.select(expected.columns).rows() == expected.rows()
        assert (users, silent) == (kept.drop_nulls("label")["user_id"].n_unique(), len(expected) - users)
        assert found["group"].count() == users


@pytest.mark.parametrize("balance", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_later_rows_change_nothing_in_a_closed_window(seed, balance):
    log, end = random_log(seed, rows=2500, users=300, stories=200), INSTANTS[1]
    options = {"models": ["rs", "frs"], "balance": balance, "shuffles": 99, "every": "2d"}
    whole, early = (
        distsim.disorder(rows, **options) for rows in (log, log.filter(pl.col("timestamp") < end))
    )
    assert early.changes["p_value"].count() >= 3
    for name in ("changes", "verdicts", "milestones", "movement", "complexity", "user_counts", "instants"):
        is_closed = pl.col("^(end|instant)$") <= end
        drops = "^(change|reason|p_adjusted|headline)$", "partial"
        one, other = (
            getattr(run, name).filter(is_closed).select(pl.exclude(drops)) for run in (whole, early)
        )
        assert_frame_equal(one, other, check_exact=name != "movement")


def test_balancing_the_past_leaves_equal_numbers_at_every_instant():
    log = random_log(5, rows=1500).with_columns(
        label=pl.when(pl.col("news_id") % 3 == 0).then(pl.lit("fake")).otherwise(pl.lit("real"))
    )
    for instant in INSTANTS:
        facts = distsim.disorder(log.filter(pl.col("timestamp") < instant), at=INSTANTS, balance=True).summary
        assert facts["fake_stories"] == facts["real_stories"] > 0


def test_unlabelled_stories_keep_their_sharers_and_are_no_condition_unless_asked():
    rows = [
        (user, story, ("real", "fake")[story % 2] if story < 9 else None)
        for story in range(90)
        for user in range(10)
    ]
    rows += [
        (user, story, "fake" if story == 1 else None)
        for user in range(100, 110)
        for story in [1, *range(50, 90)]
    ]
    log = pl.DataFrame(rows, ["user_id", "news_id", "label"], orient="row").with_columns(
        timestamp=INSTANTS[0]
    )
    options = {"every": "1mo", "models": "rs", "user_tables": True}
    result = distsim.disorder(log, **options)
    assert result.users.filter(user_id=100).collect()["n_fake", "n_real", "n_unlabelled"].row(0) == (1, 0, 40)
    assert (len(result.unchecked), result.changes["shares"].item()) == (81, 100)
    assert set(result.cuts["column"]) == {"n_fake", "n_real"}
    assert "n_unlabelled" in distsim.disorder(log, attributes="n_unlabelled", **options).cuts["column"]
    dropped = distsim.disorder(log, drop_missing=True, **options)
    assert (dropped.summary["users"], len(dropped.unchecked)) == (10, 0)


def test_balancing_keeps_the_thresholds():
    log = random_log(3, rows=800).with_columns(
        label=pl.when(pl.col("news_id") % 3 == 0).then(pl.lit("fake")).otherwise(pl.lit("real"))
    )
    result = distsim.disorder(log, at=INSTANTS, balance=True, models="rs")
    assert result.summary["fake_stories"] == result.summary["real_stories"] > 5
    kept = filtered(log.join(result.stories, on="news_id", how="semi"))
    assert (kept["user_id"].n_unique(), kept["news_id"].n_unique()) == (
        result.summary["users"],
        len(result.stories),
    )


def test_regular_windows_follow_the_calendar_and_row_order_changes_no_bit():
    log = random_log(4)
    result = distsim.disorder(log, every="1w", models=["rs", "frs"])
    instants = result.instants["instant"]
    assert (instants.dt.weekday() == 1).all()
    assert instants[-2] <= log["timestamp"].max() < instants[-1]
    assert_identical(result, distsim.disorder(log.reverse(), every="1w", models=["rs", "frs"]))
    assert result.verdicts.equals(distsim.disorder(log, at=instants, models=["rs", "frs"]).verdicts)


def stories_table(points, classes):
    return DecisionTable.from_counts(
        pl.DataFrame(points, orient="row").with_columns(**{CLASS: classes, COUNT: 1})
    )


def pooled_values(points, classes):
    table = pl.DataFrame(points, orient="row").with_columns(d=classes)
    sizes = (
        reference.analyse(table, "d", model="nrs", radius=0.09)[0].group_by(label=pl.col("class") % 2).sum()
    )
    return (
        sizes.sort("label", descending=True).select(pl.col("lower_size") / pl.col("upper_size")).to_series()
    )


def test_the_p_value_is_that_of_all_relabellings_within_topics():
    points = np.array(
        [[0, 0], [0, 0.05], [0.05, 0], [0.5, 0], [0.5, 0.08], [0.5, 0.16], [0.9, 0.9], [0.9, 0.95]]
    )
    topics, is_fake = np.array([0, 0, 0, 0, 0, 0, 2, 2]), np.array([1, 1, 1, 0, 1, 0, 0, 1])
    options = [
        np.array(labels)
        for labels in itertools.product([0, 1], repeat=8)
        if (sum(labels[:6]), sum(labels[6:])) == (4, 1)
    ]
    contrasts = np.array([np.subtract(*pooled_values(points, topics + labels)) for labels in options])
    observed = np.subtract(*pooled_values(points, topics + is_fake))
    model = RoughModel.from_text("nrs:radius=0.09")
    fake, real, p_value = weigh_contrast(
        stories_table(points, topics + is_fake), model, 5000, np.random.default_rng(0)
    )
    assert fake - real == pytest.approx(observed)
    assert p_value == pytest.approx(2 * np.mean(contrasts >= observed - 1e-12), abs=0.04)
    assert 0.1 < p_value < 0.9


def test_crowded_milestones_match_the_equations():
    random = np.random.default_rng(0)
    points = random.normal(0, 0.08, (1200, 2)) + random.choice([0, 0.3], (1200, 1))
    classes = (points[:, 0] + random.normal(0, 0.05, 1200) > 0.2) + 2 * (random.random(1200) < 0.003)
    found = weigh_contrast(
        stories_table(points, classes), RoughModel.from_text("nrs:radius=0.09"), 99, random
    )
    assert found[:2] == pytest.approx(pooled_values(points, classes).to_list())


@pytest.mark.parametrize("fake_share", [0.5, 0.2])
def test_random_labels_pass_no_more_often_than_the_p_value_allows(fake_share):
    random, model = np.random.default_rng(0), RoughModel.from_text("nrs:radius=0.09")
    tables = (stories_table(random.random((60, 2)), 1 * (random.random(60) < fake_share)) for _ in range(400))
    p_values = np.array([weigh_contrast(table, model, 199, random)[2] for table in tables])
    assert 0 < np.mean(p_values < 0.05) <= 0.05 + 2 * np.sqrt(0.05 * 0.95 / 400)
