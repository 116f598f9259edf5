from datetime import UTC, date, datetime, timedelta, timezone

import polars as pl
import pytest

from distsim import InputError
from distsim.tables.table import Table

INSTANT = datetime(2024, 1, 31, 14, 30, tzinfo=UTC)


def read(cells, day_first=None):
    return Table({"t": cells}).scan({"t": "time"}, day_first=day_first).collect()["t"].to_list()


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
