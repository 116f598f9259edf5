"""Logs as people export them give the findings of the clean log, or name the setting that does."""

import json
import random
import string
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest
from typer.testing import CliRunner

import distsim
from distsim.cli import app
from tests.sharelogs.logs import INSTANTS, random_log

USER, STORY, TIME = pl.col("user_id"), pl.col("news_id"), pl.col("timestamp")
LOG = random_log(0).with_columns(TIME + timedelta(hours=9, minutes=5))
ODD = pl.int_range(pl.len()) % 2 == 1
STORIES = LOG.select("news_id", "label").unique().sort("news_id")
USERS = pl.DataFrame({"user_id": range(60)}).with_columns(job=USER % 3, posts=USER * 500)
HANDLE = "ana" + USER.cast(pl.String)


def run(log=LOG, **options):
    return distsim.disorder(log, **{"at": INSTANTS, "models": "frs", "shuffles": 9, **options})


def assert_clean(result, **options):
    clean = run(**options)
    assert result.complexity.equals(clean.complexity)
    assert result.milestones.equals(clean.milestones)
    assert result.summary["users"] == clean.summary["users"]


@pytest.fixture(params=["csv", "parquet"])
def saved(request, tmp_path):
    def save(table, name="log"):
        getattr(table, f"write_{request.param}")(tmp_path / name)
        return tmp_path / name

    return save


def with_rows(log, **cells):
    return pl.concat([log, log[:40].with_columns(**cells)], how="vertical_relaxed")


@pytest.mark.parametrize("column", ["user_id", "news_id"])
@pytest.mark.parametrize("unknown", ["NA", "[deleted]", "null", "nan", "unknown", -1])
def test_a_placeholder_is_no_account_or_story(saved, column, unknown):
    result = run(saved(with_rows(LOG, **{column: pl.lit(unknown)})))
    assert_clean(result)
    assert result.left_out.filter(why=f"no {column}")["count"].item() == 40
    assert f"'{unknown}' have no known id" in str(result)


def test_placeholders_in_the_tables_beside_a_log_describe_nobody(saved):
    stories = with_rows(STORIES, news_id=pl.lit("[deleted]"))
    users = with_rows(USERS, user_id=pl.lit("NA"))
    log = with_rows(LOG.drop("label"), user_id=pl.lit("NA"))
    result = run(log, stories=saved(stories, "stories"), users=saved(users, "users"), group="job")
    assert_clean(result, users=USERS, group="job")


def test_users_list_their_own_placeholders(saved):
    assert_clean(run(saved(with_rows(LOG, user_id=999)), placeholders=[999]))
    kept = run(saved(with_rows(LOG, user_id=pl.lit("NA"))), placeholders=[])
    assert kept.summary["users"] == run().summary["users"] + 1


@pytest.mark.parametrize(
    "spelling",
    [
        pl.format("{}.0", USER + 1000),
        pl.format(" {}", USER + 1000),
        pl.format("1,{}", USER.cast(str).str.zfill(3)),
    ],
)
def test_two_spellings_of_a_number_are_one_user(saved, spelling):
    log = LOG.with_columns(user_id=pl.when(ODD).then(spelling).otherwise(USER + 1000))
    users = USERS.with_columns(user_id=spelling)
    assert_clean(run(saved(log), users=saved(users, "users"), group="job"), users=USERS, group="job")


@pytest.mark.parametrize("twin", [HANDLE.str.to_uppercase(), "@" + HANDLE])
def test_twins_in_a_log_or_across_tables(saved, twin):
    log = saved(LOG.with_columns(user_id=pl.when(ODD).then(twin).otherwise(HANDLE)))
    beside = {"users": saved(USERS.with_columns(user_id=twin), "users"), "group": "job"}
    for source, options in (log, {}), (LOG.with_columns(user_id=HANDLE), beside):
        with pytest.raises(distsim.InputError, match="--fold-ids"):
            run(source, **options)
    assert_clean(run(log, fold_ids=True, **beside), users=USERS, group="job")
    assert run(log, fold_ids=False).summary["users"] != run().summary["users"]


def test_random_story_codes_keep_their_case_when_handles_are_folded():
    draw = random.Random(1)
    codes = ["".join(draw.choices(string.ascii_letters + string.digits, k=9)) for _ in range(39)]
    log = LOG.with_columns(news_id=pl.Series([codes[0].swapcase(), *codes])[LOG["news_id"]])
    for fold_ids in (None, True):
        assert run(log, fold_ids=fold_ids).complexity.equals(run().complexity)


@pytest.mark.parametrize(
    "id",
    [
        pl.format("5.12345678901{}E+017", USER),
        pl.format("1,2{}E+18", USER),
        (USER + 123456789012345) * 10**4,
        (USER + 123456) * 10**13,
        pl.format("12345678901234{}68.0", USER + 100),
        USER + 1e18,
    ],
)
def test_rounded_ids_are_refused(saved, id):
    with pytest.raises(distsim.InputError, match="rounded"):
        run(saved(LOG.with_columns(user_id=id)))


def test_an_id_of_several_columns(saved):
    parts = {"channel": pl.format("c{}", STORY % 3), "message": STORY // 3}
    log, stories = (table.with_columns(**parts).drop("news_id") for table in (LOG, STORIES))
    result = run(
        saved(log.drop("label")), stories=saved(stories, "s"), columns={"news_id": "channel+message"}
    )
    assert_clean(result)
    assert "c1/2" in result.stories["news_id"]


def test_each_table_has_its_own_name_for_an_id(tmp_path):
    log = LOG.drop("label").rename({"news_id": "index", "user_id": "who"})
    columns = {"news_id": "index", "user_id": "who", "stories.news_id": "id", "users.user_id": "account"}
    tables = {"stories": STORIES.rename({"news_id": "id"}), "users": USERS.rename({"user_id": "account"})}
    assert_clean(run(log, columns=columns, group="job", **tables), users=USERS, group="job")
    with pytest.raises(distsim.InputError, match=r"--column stories.news_id=NAME"):
        run(LOG.drop("label"), stories=tables["stories"])
    STORIES.with_columns(STORY + 10).rename({"news_id": ""}).write_csv(tmp_path / "s.csv")
    assert_clean(run(LOG.drop("label").with_columns(STORY + 10), stories=tmp_path / "s.csv"))
    STORIES.rename({"news_id": ""}).write_csv(tmp_path / "s.csv")
    with pytest.raises(distsim.InputError, match=r"row numbers.*stories.news_id='column_1'"):
        run(LOG.drop("label"), stories=tmp_path / "s.csv")


@pytest.mark.parametrize(
    "none",
    [
        *(0, -1, -999, 9999999999, 2**31 - 1),
        *("1970-01-01", "1969-12-31 19:00:00", "1900-01-01", "1899-12-30", "9999-12-31", "0000-00-00"),
        *(datetime(year, 1, 1, tzinfo=UTC) for year in (1, 1601, 1970)),
    ],
)
def test_placeholder_times_are_undated(saved, none):
    times = {int: TIME.dt.epoch("s"), str: TIME.dt.strftime("%F %T"), datetime: TIME}[type(none)]
    result = run(saved(with_rows(LOG.with_columns(times), user_id=USER + 1, timestamp=pl.lit(none))))
    assert_clean(result)
    assert result.left_out.filter(why="undated")["count"].item() == 40


@pytest.mark.parametrize("seconds", [20240131, 10**8, 7 * 10**9, -(10**9)])
def test_impossible_times_are_asked_about(seconds):
    log = with_rows(LOG.with_columns(TIME.dt.epoch("s")), user_id=USER + 1, timestamp=seconds)
    with pytest.raises(distsim.InputError, match="--valid-times 2024-01-01,2024-02"):
        run(log)
    assert_clean(run(log, valid_times="2024-01-01,2025-01-01"))


def test_a_log_of_1970_keeps_its_first_day():
    shift = INSTANTS[0].replace(day=1) - datetime(1970, 1, 1, tzinfo=UTC)
    result = run(LOG.with_columns(TIME - shift), at=[instant - shift for instant in INSTANTS])
    assert result.summary["shares"] == run().summary["shares"]


DATE, CLOCK = TIME.dt.date(), TIME.dt.time()


@pytest.mark.parametrize(
    ("times", "name"),
    [
        ({"created_at": TIME, "date": DATE, "time": CLOCK}, "created_at"),
        ({"date": DATE, "time": CLOCK}, "date+time"),
        ({"date": TIME.dt.strftime("%d/%m/%Y"), "time": TIME.dt.strftime("%I:%M %p")}, "date+time"),
        ({"timestamp": CLOCK, "date": DATE}, "date+timestamp"),
        ({"datetime": DATE, "publish_date": TIME.dt.epoch("ms")}, "publish_date"),
        ({"time": TIME.dt.epoch("s"), "created_at": TIME}, "time"),
        ({"timestamp": TIME, "publish_date": DATE - timedelta(days=9)}, "timestamp"),
    ],
)
def test_the_full_time_is_found_among_its_parts(saved, times, name):
    result = run(saved(LOG.select(pl.exclude("timestamp"), **times)))
    assert result.valence.equals(run().valence)
    assert result.summary["columns"]["timestamp"] == name


@pytest.mark.parametrize(
    ("role", "columns"),
    [
        ("timestamp", {"created_at": TIME - timedelta(days=900), "date": TIME}),
        ("user_id", {"author_id": STORY, "user": USER}),
        ("news_id", {"story_id": STORY // 2, "article_id": STORY}),
    ],
)
def test_rivals_for_a_role_are_asked_about(role, columns):
    log = LOG.with_columns(**columns).drop(role)
    with pytest.raises(distsim.InputError, match=f"--column {role}=NAME"):
        run(log)
    assert_clean(run(log, columns={role: list(columns)[1]}))


def test_a_clock_needs_its_date():
    log = LOG.select(pl.exclude("timestamp"), day=DATE, time=CLOCK)
    with pytest.raises(distsim.InputError, match=r"timestamp=DATE\+time"):
        run(log)
    assert run(log, columns={"timestamp": "day+time"}).valence.equals(run().valence)


def test_a_log_of_nested_json(tmp_path):
    rows = LOG.with_columns(TIME.dt.strftime("%+"), user=pl.struct(id=USER)).drop("user_id").to_dicts()
    (tmp_path / "log.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert_clean(run(tmp_path / "log.jsonl"))


def test_attributes_may_be_amounts_or_codes():
    users = USERS.with_columns(posts=pl.format("{}K", pl.col("posts") / 1000))
    assert_clean(run(users=users, attributes="posts"), users=USERS, attributes="posts")
    as_codes = {"users": USERS.cast({"job": pl.String}), "attributes": "job"}
    assert_clean(run(users=USERS, attributes="job", nominal="job"), **as_codes)


def test_the_command_takes_every_choice_and_records_it(tmp_path):
    log, stories = tmp_path / "log.csv", tmp_path / "stories.csv"
    local = TIME.dt.convert_time_zone("Asia/Tokyo").dt.strftime("%y%m%d%H%M")
    LOG.drop("label").with_columns(local).write_csv(log, include_header=False, separator=":")
    STORIES.write_csv(stories, include_header=False)
    roles = ["user_id", "news_id", "timestamp", "polarity", "subjectivity"]
    columns = [f"log.{role}=column_{position}" for position, role in enumerate(roles, 1)]
    columns += ["stories.news_id=column_1", "stories.label=column_2"]
    words = f"""disorder {log} --at 2024-01-11T00:00Z,2024-01-21T00:00Z,2024-01-31T00:00Z --model frs
        --stories {stories} --no-header --separator : --no-quoting --no-totals --decimal . --no-fold-ids
        --time-format %y%m%d%H%M --time-zone Asia/Tokyo --placeholders gone --stories-option header=false
        --window-zone UTC --out {tmp_path / "out"} --column {" --column ".join(columns)}"""
    CliRunner().invoke(app, words.split(), catch_exceptions=False)
    result = distsim.load(tmp_path / "out")
    assert_clean(result)
    assert_clean(distsim.disorder(log, stories=stories, **result.settings))
    assert_clean(run(log, stories=stories, **result.summary["reading"]))


def test_a_placeholder_in_one_part_of_an_id_makes_it_unknown():
    log = LOG.with_columns(channel=pl.lit("news"))
    log = pl.concat([log, log.head(5).with_columns(channel=pl.lit("[deleted]"))])
    with pytest.raises(distsim.InputError, match=r"or unknown in 5 of.*--drop-missing.*--placeholders"):
        run(log, columns={"user_id": "channel+user_id"})
    assert_clean(run(log, columns={"user_id": "channel+user_id"}, drop_missing=True))
