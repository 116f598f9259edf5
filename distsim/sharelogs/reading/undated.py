"""Times that stand for no time, such as 1970-01-01 among those of 2024, and times that cannot be right."""

from datetime import UTC, date, datetime

import numpy as np
import polars as pl

from distsim.errors import InputError
from distsim.sharelogs.instants import read_instants
from distsim.sharelogs.reading.log import Log
from distsim.sharelogs.reading.settings import LogSettings

_USUAL = [datetime(year, 1, 1, tzinfo=UTC).timestamp() * 1e6 for year in (1990, 2038)]
# The zeros of Unix, spreadsheets, .NET, Windows and SQL Server, and the largest values of their types.
_PLACEHOLDERS = [
    *(date(1970, 1, 1), date(1899, 12, 30), date(1900, 1, 1), date(1904, 1, 1), date(1601, 1, 1)),
    *(date(1753, 1, 1), date(1901, 12, 13), date(1677, 9, 21), date(2038, 1, 19), date(2099, 12, 31)),
    *(date(2106, 2, 7), date(2262, 4, 11), date(2286, 11, 20), date(2999, 12, 31), date(3000, 1, 1)),
]
_DAY = 86_400 * 10**6
_YEAR_1000, _YEAR_9999 = ((date(year, 1, 1) - date(1970, 1, 1)).days for year in (1000, 9999))
_NEAR, _FAR = 366, 3653


def undate(log: Log, first: int, last: int, settings: LogSettings) -> bool:
    """Make such times missing, given the log's span in microseconds. True if its rows have changed."""
    time = pl.col("timestamp")
    if settings.valid_times:
        start, end = read_instants(settings.valid_times, "--valid-times", settings, settings.time_zone)
        log.events = log.events.pipe(
            lambda rows: rows.with_columns(pl.when(time.is_between(start, end, "left")).then(time))
        )
        return True
    low, high = _USUAL
    if low <= first and last < high:
        return False
    day = (time.to_physical() // _DAY).alias("day")
    days = log.events.totals([day], "Checking the times", pl.len().alias("rows")).drop_nulls().sort("day")
    marks = pl.Series(_PLACEHOLDERS).to_physical()
    number = pl.col("day")
    is_marked = number.is_in(pl.concat([marks - 1, marks, marks + 1]).implode())  # zones shift them by a day
    is_marked |= ~number.is_between(_YEAR_1000 + 1, _YEAR_9999 - 1)
    real = days.filter(~is_marked)
    if real.is_empty() and settings.time_format:
        return False  # counted from the log's own start
    # Among times of that year, such a day is a day like any other.
    lone = [one for one in days.filter(is_marked)["day"] if not ((real["day"] - one).abs() <= _NEAR).any()]
    _refuse_strays(log, real, low / _DAY, high / _DAY)
    if not lone:
        return False
    count = days.filter(number.is_in(lone))["rows"].sum()
    log.notes.append(
        f"In column {log.names['timestamp']!r}, placeholder times such as {_shown(lone[0])} left "
        f"{count:,} of the rows undated."
    )
    log.events = log.events.pipe(lambda rows: rows.with_columns(pl.when(~day.is_in(lone)).then(time)))
    return True


def _refuse_strays(log: Log, days: pl.DataFrame, low: float, high: float) -> None:
    """Times outside the usual years, and a decade from the bulk of the log."""
    day = pl.col("day")
    spans = days.group_by(span=(day.diff().fill_null(0) > _FAR).cum_sum()).agg(
        pl.sum("rows"), first=day.min(), last=day.max()
    )
    spans = spans.sort("rows", "first", descending=True)
    strays = spans[1:].filter((pl.col("last") < low) | (pl.col("first") >= high))
    if len(strays):
        first, last = spans["first"][0], spans["last"][0]
        raise InputError(
            f"Column {log.names['timestamp']!r} runs from {_shown(first)} to {_shown(last)}, except in "
            f"{strays['rows'].sum():,} of its rows, with times such as {_shown(strays['first'][0])}. Say "
            f"which are real, as in --valid-times {_shown(first)},{_shown(last + 1)}; the rest are undated. "
            f"Or leave them out, with --since {_shown(first)} --until {_shown(last + 1)}."
        )


def _shown(day: int) -> str:
    return str(np.datetime64(day, "D"))
