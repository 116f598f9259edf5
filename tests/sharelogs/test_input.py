import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import polars as pl
import pytest

import distsim
from tests.roughsets import reference
from tests.roughsets.tables import assert_close, assert_identical
from tests.sharelogs.logs import INSTANTS, START, kept_by, random_log, user_table

LOG = random_log(0)
EXAMPLE = files("distsim") / "examples" / "shares.csv"
IS_FIRST = pl.int_range(pl.len()) == 0


def run(log=LOG, **options):
    return distsim.disorder(log, **{"at": INSTANTS, "models": "frs", **options})


def spoilt(column, value, where=IS_FIRST):
    return LOG.with_columns(pl.when(where).then(pl.lit(value)).otherwise(column).alias(column))


def assert_same_findings(one, other):
    assert one.complexity.equals(other.complexity)
    assert one.milestones.equals(other.milestones)


@pytest.mark.parametrize(
    "ids",
    [pl.col("user_id") * 10**16 + 10**18, pl.col("user_id") - 30, "00" + pl.col("user_id").cast(pl.String)],
)
def test_any_user_ids_survive(ids):
    log = LOG.with_columns(user_id=ids)
    result = run(log, user_tables=True)
    assert_same_findings(result, run())
    assert set(result.users.collect()["user_id"]) == set(kept_by(log, INSTANTS[-1])["user_id"])


def test_columns_and_labels_can_be_mapped_and_stories_come_in_their_own_table(tmp_path):
    log = LOG.rename({"user_id": "who", "news_id": "URL"})
    stories = log.select("URL", rating=pl.col("label").replace({"fake": "FALSE", "real": "Real "})).unique()
    stories.write_csv(tmp_path / "stories.csv")
    options = {
        "columns": {"user_id": "who", "news_id": "url", "label": "rating"},
        "labels": {"false": "fake"},
    }
    assert_same_findings(run(log.drop("label"), stories=tmp_path / "stories.csv", **options), run())


def test_stories_can_date_their_shares():
    dates = LOG.group_by("news_id", "label").agg(pl.min("timestamp"))
    undated = LOG.drop("timestamp", "label")
    assert_same_findings(run(undated, stories=dates), run(undated.join(dates, on="news_id")))


def test_topics_split_the_milestones():
    milestones = run(LOG.with_columns(topic=pl.col("news_id") % 2)).milestones
    assert milestones.n_unique(["label", "topic"]) == 4
    assert milestones["stories"].sum() == run().milestones["stories"].sum()


def test_own_groups_and_attributes_from_the_log_or_a_user_table():
    users = pl.DataFrame({"user_id": range(60)}).with_columns(
        job=pl.col("user_id") % 3, age=pl.col("user_id") // 7
    )
    result = run(users=users, group="job", attributes="age", user_tables=True)
    table = (
        user_table(kept_by(LOG, INSTANTS[1]), INSTANTS[1])
        .drop("group")
        .join(users, on="user_id")
        .sort("user_id")
    )
    expected = reference.analyse(table.drop("user_id"), "job", model="frs")[0].rename({"class": "group"})
    assert_close(result.complexity.filter(instant=INSTANTS[1]), expected)
    assert_close(result.users.filter(instant=INSTANTS[1]).collect(), table.rename({"job": "group"}))
    assert_same_findings(run(LOG.join(users, on="user_id"), group="job", attributes=["age"]), result)
    partial = run(users=users[1:], group="job", drop_missing=True)
    assert partial.left_out.filter(why="no job")["count"].item() == 1
    assert partial.summary["users"] == result.summary["users"] - 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"log": LOG.drop("user_id")}, "no column 'user_id'.*--column user_id=NAME"),
        ({"log": LOG.drop("label")}, "no column 'label'"),
        ({"log": LOG.clear()}, "empty"),
        ({"log": spoilt("label", "satire")}, "'label' holds 'satire'.*--label"),
        (
            {"log": spoilt("label", "fake", pl.col("user_id") == 0)},
            "both 'fake' and 'real'.*--drop-conflicts",
        ),
        ({"log": spoilt("user_id", None)}, "'user_id' is empty in 1 of 400 rows.*row 1.*--drop-missing"),
        ({"log": LOG.with_columns(timestamp=pl.lit("01/02/2024"))}, "'timestamp'.*01/02/2024.*--day-first"),
        ({"min_users": 500}, "Nothing is left.*--min-users 1"),
        ({"at": "2020-01-01"}, "No kept share comes before.*2020-01-01"),
        ({"at": "2020-01-01", "keep_silent": True}, "No kept share comes before"),
        ({"at": "soon"}, "'soon'"),
        ({"at": None}, "either --every"),
        ({"every": "1mo"}, "either --every"),
        ({"at": None, "every": "3 months"}, "not a length of time"),
        ({"at": None, "every": "3m"}, "more than 5,000 windows"),
        ({"models": "prs:alpha=0.2"}, "beta"),
        ({"models": "rs:level=4"}, "Did you mean 'levels'"),
        ({"columns": {"userid": "x"}}, "Did you mean 'user_id'"),
        ({"columns": {"topic": "theme"}}, "no column 'theme'"),
        ({"columns": {"user_id": "author"}}, "no column 'author'"),
        ({"labels": {"x": "maybe"}}, "'fake', 'real' or 'skip'"),
        ({"log": LOG.with_columns(job=pl.col("news_id")), "group": "job"}, "'job' disagrees.*user 0"),
        (
            {"users": pl.DataFrame({"user_id": [0], "job": ["a"]}), "group": "job"},
            "'job' has no value.*such as 1",
        ),
    ],
)
def test_bad_input_names_its_cause(options, message):
    with pytest.raises(distsim.InputError, match=message):
        run(**options)


def test_what_is_left_out_is_counted():
    story = pl.col("news_id")
    log = spoilt("timestamp", None, story == 1).with_columns(
        label=pl.when(story == 2).then(pl.lit("satire")).when(story != 3).then("label")
    )
    torn = LOG.filter(news_id=4)[:1].with_columns(pl.col("label").replace({"fake": "real", "real": "fake"}))
    result = run(pl.concat([log, torn]), labels={"satire": "skip"}, drop_missing=True, drop_conflicts=True)
    assert_same_findings(result, run(LOG.filter(~story.is_in([1, 2, 3, 4]))))
    reasons = dict(result.left_out.select("why", "count").rows())
    assert reasons["undated"] == len(LOG.filter(news_id=1))
    assert [
        reasons[why] for why in ("no dated share", "label mapped to skip", "no label", "conflicting labels")
    ] == [1] * 4
    assert "undated" in str(result)


def test_an_undated_row_may_have_the_least_user_and_its_own_spelling_of_the_label():
    log = LOG.with_columns(pl.col("user_id") + 5)
    stray = log[:1].with_columns(pl.col("label").str.to_uppercase() + ".", user_id=0, timestamp=None)
    assert_same_findings(run(pl.concat([log, stray], how="vertical_relaxed")), run())


def test_instants_before_the_log_and_windows_without_stories_are_inconclusive():
    result = run(at=["2023-01-01", START, "2024-01-20T12:00", "2025-01-01", "2026-01-01"])
    assert result.instants["users"].to_list()[:2] == [0, 0]
    assert result.verdicts.filter(pl.col("end") != pl.col("end").unique().sort().get(2))[
        "verdict"
    ].unique().to_list() == ["inconclusive"]


def test_without_sentiment_the_summary_says_what_a_verdict_needs():
    result = run(LOG.drop("polarity", "subjectivity"))
    assert "needs polarity and subjectivity" in str(result)
    assert_identical(result, run(sentiment=False))


def test_the_log_is_read_as_often_for_many_windows_as_for_few():
    def rows_read(every):
        counts = []
        log = LOG.lazy().map_batches(lambda batch: counts.append(len(batch)) or batch)
        run(log, at=None, every=every, models="rs")
        return sum(counts)

    assert rows_read("1mo") == rows_read("2d") > 0


def with_text():
    texts = pl.Series(["what a great story", "not very good", "awful, ugly lies!", "ok", None])
    return LOG.drop("polarity", "subjectivity").with_columns(
        text=texts[(LOG["news_id"] + LOG["user_id"]) % 5]
    )


def test_ray_tasks_give_identical_results(tmp_path, embedded_ray):
    log = with_text().with_columns(user_id="u" + pl.col("user_id").cast(pl.String))
    for index, part in enumerate(log.iter_slices(150)):
        part.write_csv(tmp_path / f"{index}.csv")
    assert_identical(run(tmp_path, address="local", user_tables=True), run(log, user_tables=True))


def test_real_logs(shared_data):
    logs = shared_data / "shares"
    result = distsim.disorder(logs / "rumoureval2017_events.csv", every="3mo", min_users=1, min_stories=1)
    assert (result.summary["rows"], len(result.stories)) == (3581, 219)
    assert result.verdicts["p_value"].count() > 0
    twitter = distsim.disorder(logs / "twitter1516_events.csv", every="1y").summary
    assert (twitter["users"], twitter["fake_stories"] + twitter["real_stories"]) == (11_006, 1056)
    buzzfeed = distsim.disorder(logs / "fakenewsnet_buzzfeed_shares.csv", every="1y")
    assert buzzfeed.left_out.filter(why="no dated share")["count"].item() == 49


def test_the_command_finds_the_examples_planted_quarter_and_stores_it(tmp_path):
    command = [sys.executable, "-m", "distsim", "disorder", EXAMPLE, "--every", "3mo", "--out", tmp_path]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert printed.startswith("Information disorder increases from 2024-07-01 to 2024-10-01")
    loaded = distsim.disorder(EXAMPLE, every="3mo", out=tmp_path)
    assert printed == f"{loaded}\n"
    assert_identical(distsim.disorder(EXAMPLE, every="3mo"), loaded)
    assert loaded.verdicts.filter("headline")["end"].n_unique() == 1


def test_the_case_study_runs(tmp_path):
    script = Path(__file__).parents[2] / "analysis" / "case_study.py"
    subprocess.run([sys.executable, script, "--relabellings", "2", "--out", tmp_path], check=True)
    assert "increases" in (tmp_path / "case_study.md").read_text()
