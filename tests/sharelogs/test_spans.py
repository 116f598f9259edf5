"""--since, --until and the zone of the windows."""

import random
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import polars as pl
import pytest

from distsim import InputError
from distsim.sharelogs.instants import given_instants, regular_instants
from distsim.sharelogs.reading.settings import LogSettings
from tests.sharelogs.exports import LABELLED, POSTS, SHARES, expected, posted, postings, run

TIME = pl.col("timestamp")


def at(*fields):
    return datetime(*fields, tzinfo=UTC)


def with_row(time, **cells):
    changes = {name: pl.lit(value) for name, value in {"timestamp": time, **cells}.items()}
    return pl.concat([LABELLED, LABELLED[:1].with_columns(**changes)], how="vertical_relaxed")


def test_since_is_in_and_until_is_out():
    found = postings(
        pl.DataFrame(POSTS, ["user", "time", "urls"], orient="row"), since=POSTS[9][1], until=POSTS[99][1]
    )
    assert posted(found) == expected(POSTS[9:99])
    assert (found.total_rows, found.left_out["rows", "outside --since and --until"]) == (200, 110)


@pytest.mark.parametrize("time", [at(1975, 1, 1), at(2023, 12, 31, 23), at(2024, 3, 1), at(2090, 1, 1)])
@pytest.mark.parametrize(
    "cells", [{"label": "odd", "user_id": None}, {"label": "fake", "news_id": "https://real.example/a,0"}]
)
def test_a_row_outside_counts_nowhere_else(time, cells):
    result, clean = run(with_row(time, **cells), since=date(2024, 1, 1), until="2024-03-01"), run(LABELLED)
    assert result.complexity.equals(clean.complexity)
    assert result.left_out.filter(pl.col("why") != "outside --since and --until").equals(clean.left_out)
    assert result.summary["rows"] == len(LABELLED) + 1


def test_a_span_of_stories_dates():
    dates = LABELLED.group_by("news_id", "label").agg(TIME.max())
    since = dates["timestamp"].sort()[4]
    assert (
        len(run(SHARES.drop("timestamp"), stories=dates, since=since).stories)
        == (dates["timestamp"] >= since).sum()
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"since": "2025-01-01"}, "No row is within.*from 2024-01-02"),
        ({"since": "2024-02-01", "until": "2024-01-01"}, "is not before"),
        ({"until": "soon"}, "--until"),
        ({"since": ""}, "--since"),
        ({"window_zone": "Mars"}, "no time zone"),
    ],
)
def test_a_span_that_cannot_be(options, message):
    with pytest.raises(InputError, match=message):
        run(LABELLED, **options)


@pytest.mark.parametrize(("year", "option"), [(2019, "--since 2024-01-02"), (2027, "--until 2024-03-01")])
def test_a_stray_post_is_noted_with_the_date_that_leaves_it_out(year, option):
    log = with_row(at(year, 5, 5))
    assert option in str(run(log))
    name, day = option[2:].split()
    assert run(log, **{name: day}).complexity.equals(run(LABELLED).complexity)
    assert "--since" not in str(run(LABELLED))


ZONES = ["Europe/Rome", "America/Sao_Paulo", "America/Havana", "Australia/Lord_Howe", "Asia/Kolkata"]
CHANGES = [
    at(2018, 3, 25, 1),
    at(2018, 10, 28, 1),
    at(2018, 11, 4, 4),
    at(2018, 2, 18, 2),
    at(2018, 3, 11, 5),
]
WINDOWS = {
    "1d": lambda clock: clock.date(),
    "1w": lambda clock: clock.isocalendar()[:2],
    "1mo": lambda clock: clock.month,
    "6h": lambda clock: clock.hour // 6,
}


@pytest.mark.parametrize("zone", ZONES)
def test_windows_follow_the_zones_clocks(zone):
    draw, settings = random.Random(zone), LogSettings.parse({"time_zone": zone})
    for change in CHANGES:
        first, last = (change + sign * timedelta(minutes=30 * draw.randrange(1, 99)) for sign in (-1, 1))
        times = [first + timedelta(minutes=30 * step) for step in range(1800)]
        clocks = [time.astimezone(ZoneInfo(zone)) for time in times]
        starts = {
            every: [times[at] for at in range(1, 1800) if window(clocks[at]) != window(clocks[at - 1])]
            for every, window in WINDOWS.items()
        }
        starts["1h"] = [time for time, clock in zip(times[1:], clocks[1:], strict=True) if not clock.minute]
        for every, wanted in starts.items():
            instants = regular_instants(every, first, last, settings)
            assert instants.dtype == pl.Datetime("us", zone)
            count = sum(time <= last for time in wanted) + 1
            assert instants.dt.convert_time_zone("UTC").to_list() == wanted[:count]


@pytest.mark.parametrize(
    ("options", "day", "instant"),
    [
        ({"time_zone": "Asia/Tokyo"}, "2024-02-01", at(2024, 1, 31, 15)),
        ({"time_zone": "Asia/Tokyo", "window_zone": "UTC"}, "2024-02-01", at(2024, 2, 1)),
        ({"window_zone": "+05:30"}, "2024-02-01", at(2024, 1, 31, 18, 30)),
        ({"window_zone": "-03:00"}, "2024-02-01", at(2024, 2, 1, 3)),
        ({"window_zone": "America/Sao_Paulo"}, "2018-11-04", at(2018, 11, 4, 3)),
    ],
)
def test_a_bare_date_is_the_start_of_that_day_in_the_zone(options, day, instant):
    settings, before = LogSettings.parse(options), instant - timedelta(hours=1)
    for instants in given_instants([day], settings), regular_instants("1d", before, before, settings):
        assert instants.dt.convert_time_zone("UTC").to_list() == [instant]
    log = {"user": [1, 2], "story": [1, 1], "time": [instant - timedelta(seconds=1), instant]}
    assert postings(log, since=day, **options).first == instant


def test_a_zone_moves_the_windows_as_moving_the_times_would():
    moved = run(LABELLED.with_columns(TIME + timedelta(hours=9)), every="1w")
    zoned = run(LABELLED, every="1w", window_zone="Asia/Tokyo")
    assert zoned.complexity.drop("instant").equals(moved.complexity.drop("instant"))
