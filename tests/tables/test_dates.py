from datetime import UTC, date, datetime, timedelta, timezone

import polars as pl
import pytest

from distsim import InputError
from distsim.tables.options import TimeOptions
from distsim.tables.table import Table

INSTANT = datetime(2024, 1, 31, 14, 30, tzinfo=UTC)


def read(cells, day_first=None, **options):
    return (
        Table({"t": cells}, times=TimeOptions(day_first=day_first, **options))
        .scan({"t": "time"})
        .collect()["t"]
        .to_list()
    )


@pytest.mark.parametrize(
    "cell",
    [
        *(
            "2024-01-31T14:30:00Z",
            "2024-01-31 14:30:00",
            "2024-01-31T20:00:00+05:30",
            "2024-01-31 15:30+0100",
        ),
        *("2024-01-31 14:30:00+00", "2024-01-31 14:30:00.000 UTC", "2024/01/31 14:30", "31.01.2024 14:30"),
        *("31/01/2024 14:30", "1/31/24 2:30 PM", "31-Jan-2024 14:30", "January 31st, 2024 at 2:30 pm"),
        *("Wed Jan 31 14:30:00 +0000 2024", "Wed, 31 Jan 2024 14:30:00 GMT", "20240131T143000Z"),
        *(
            1706711400,
            1706711400_000,
            1706711400_000_000,
            1706711400_000_000_000,
            1706711400.0,
            " 1706711400",
        ),
        *(20240131143000, 45322 + 14.5 / 24, datetime(2024, 1, 31, 14, 30)),
        INSTANT.astimezone(timezone(timedelta(hours=-5))),
    ],
)
def test_spellings_of_one_instant(cell):
    assert read([cell, None]) == [INSTANT, None]


def test_days_and_mixed_spellings():
    midnight = INSTANT.replace(hour=0, minute=0)
    assert read([date(2024, 1, 31)]) == read([20240131]) == [midnight]
    assert read(["2024-01-31"] * 2000 + ["31 Jan 2024 14:30", "NA"])[-3:] == [midnight, INSTANT, None]


def test_a_date_far_down_settles_day_and_month():
    assert read(["01/02/2024"] * 2000 + ["13/02/2024"])[0].month == 2
    assert read(["01/02/2024"] * 2000 + ["02/13/2024"])[0].month == 1


def test_day_and_month_are_never_guessed():
    cells = ["01/01/2024"] * 2000 + ["01/02/2024"]
    with pytest.raises(InputError, match=r"row 2,001 .* '01/02/2024' could be day-first or month-first"):
        read(cells)
    assert (read(cells, day_first=True)[-1].month, read(cells, day_first=False)[-1].month) == (2, 1)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["2024-01-31", "2024-02-30"], "'2024-02-30' is not a date"),
        (["2024-01-31", "yesterday"], "'yesterday' is not a date"),
        (["13/01/2024", "01/13/2024"], "another order"),
    ],
)
def test_bad_dates(cells, message):
    with pytest.raises(InputError, match=message):
        read(cells)


def test_zoned_columns_become_utc():
    paris = pl.Series([INSTANT]).dt.convert_time_zone("Europe/Paris").dt.cast_time_unit("ns")
    assert read(paris) == [INSTANT]


def shown(cells, **options):
    return [instant and f"{instant:%Y-%m-%d %H:%M}" for instant in read(cells, **options)]


@pytest.mark.parametrize("kind", [int, str, float])
@pytest.mark.parametrize(
    ("digits", "expected"),
    [
        (2024, "2024-01-01 00:00"),
        (202403, "2024-03-01 00:00"),
        (20240310, "2024-03-10 00:00"),
        (2024031014, "2024-03-10 14:00"),
        (202403101430, "2024-03-10 14:30"),
        (19980310143000, "1998-03-10 14:30"),
        (31012024, "2024-01-31 00:00"),
        (1312024, "2024-01-31 00:00"),
        (45322.5, "2024-01-31 12:00"),
    ],
)
def test_dates_as_bare_digits_among_placeholders(kind, digits, expected):
    cells = [digits, 0, -1, 99999999]
    cells = cells if isinstance(digits, float) and kind is int else list(map(kind, cells))
    assert shown(cells) == [expected, None, None, None]


def test_digits_below_a_long_run_of_placeholders():
    assert shown([0] * 2000 + [20240131143000123])[-1] == "2024-01-31 14:30"


@pytest.mark.parametrize(
    ("cells", "message", "options", "expected"),
    [
        ([240113, 240214], "--time-format", {"time_format": "%y%m%d"}, "2024-01-13 00:00"),
        ([2401131030], "--time-format %y%m%d%H%M", {"time_format": "%y%m%d%H%M"}, "2024-01-13 10:30"),
        ([240113103000], "--time-format", {"time_format": "%y%m%d%H%M%S"}, "2024-01-13 10:30"),
        ([3, 7, 12], "--time-format s", {"time_format": "days"}, "1970-01-04 00:00"),
        ([19753], "--time-format", {"time_format": "days"}, "2024-01-31 00:00"),
        (["01022024"], "--day-first", {"day_first": True}, "2024-02-01 00:00"),
        (["24-01-13", "24-02-13"], "start with the year", {"time_format": "%y-%m-%d"}, "2024-01-13 00:00"),
        (["24/01/13 10:00"], "start with the year", {"day_first": True}, "2013-01-24 10:00"),
        ([f"24.01.1{i}" for i in range(5)], "the year", {"time_format": "%y.%m.%d"}, "2024-01-10 00:00"),
        (["1.70671E+12", "1706711400000"], "rounded", {"time_format": "ms"}, "2024-01-31 14:06"),
        (["1,70671E+09"], "rounded", {"time_format": "s"}, "2024-01-31 14:06"),
        ([1706710000000, 1706720000000, 1706930000000], "rounded", {"time_format": "ms"}, "2024-01-31 14:06"),
        (["2024-01-31 08:30 CST"], "CST.*--time-zone", {"time_zone": "America/Chicago"}, "2024-01-31 14:30"),
        (["2024-01-31 20:00 IST"], "IST.*--time-zone", {"time_zone": "Asia/Kolkata"}, "2024-01-31 14:30"),
        (["31|01|2024 14h"], "--time-format", {"time_format": "%d|%m|%Y %Hh"}, "2024-01-31 14:00"),
    ],
)
def test_times_of_several_readings_need_a_setting(cells, message, options, expected):
    with pytest.raises(InputError, match=message):
        read(cells)
    assert shown(cells, **options)[0] == expected


def test_days_that_vary_show_where_a_short_year_stands():
    assert shown(["13/01/24"] * 2000 + [f"{day}/01/24" for day in range(14, 19)])[0] == "2024-01-13 00:00"
    assert shown(["31.01.24"]) == ["2024-01-31 00:00"]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([2024031014, 2024031015, 2024133014], "2024133014 is not a date"),
        ([20240131] * 2000 + [1706711400], "1706711400 is not a date"),
        (["2.02401E+13"], "rounded"),
        (pl.Series([1706711400.0], dtype=pl.Float32), "32-bit"),
        (["2024-01-31 10:00 XYZT"], "is not a date"),
    ],
)
def test_times_that_cannot_be_right(cells, message):
    with pytest.raises(InputError, match=message):
        read(cells)


@pytest.mark.parametrize(
    "none", ["0000-00-00", "0000-00-00 00:00:00", "0001-01-01T00:00:00Z", "00/00/0000", "0", "-1"]
)
def test_spellings_of_no_time(none):
    assert read(["2024-01-31 14:30:00", none]) == [INSTANT, None]


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-01-31 15:30:00 CET", "2024-07-31 15:30:00 CEST"],
        ["2024-01-31 09:30 EST"],
        ["2024-01-31 06:30 PST", "2024-07-31 06:30 PDT"],
        ["Wed Jan 31 23:30:00 JST 2024"],
        ["Wed, 31 Jan 2024 15:30:00 +0100 (CET)"],
        ["Jan 31, 2024 9:30 AM EST"],
        ["Wed Jan 31 2024 15:30:00 GMT+0100 (Central European Standard Time)"],
    ],
)
def test_zone_abbreviations(cells):
    assert read(cells)[0] == INSTANT


@pytest.mark.parametrize("zone", ["Europe/Rome", "+01:00"])
@pytest.mark.parametrize(
    "cell",
    [
        "2024-01-31 15:30:00",
        "31/01/2024 15:30",
        202401311530,
        datetime(2024, 1, 31, 15, 30),
        "2024-01-31T14:30:00Z",
        1706711400,
    ],
)
def test_a_zone_applies_to_the_times_that_have_none(cell, zone):
    assert read([cell], time_zone=zone) == [INSTANT]


def test_a_time_that_a_zone_skipped():
    with pytest.raises(InputError, match="skipped"):
        read(["2024-03-31 02:30:00"], time_zone="Europe/Rome")
