"""Which of a table's columns hold times, by their cells."""

import re

import polars as pl

from distsim.errors import InputError
from distsim.tables.cells import BadCell, values
from distsim.tables.dates import CLOCK, as_time
from distsim.tables.header import key
from distsim.tables.table import Table

_TIME_WORD = r"timestamp|datetime|time|date|day|when|utc|epoch|at|on|ts"
SHARE_TIME = re.compile(
    r"(timestamp|datetime|time|date)(of)?(shared?|post(ed)?|(re)?tweet|event|utc|ms)"
    rf"|(re)?(shared?|post(ed)?|tweet(ed)?|event|sent)({_TIME_WORD})|ts|createdutc"
)
"""The keys of names that can only mean the time of the share."""


def time_like(table: Table, names: list[str]) -> list[str]:
    """Those that hold times. Numbers need a name that says so, or else the size of seconds since 1970."""
    found = []
    for cells in table.sample(*names) if names else ():
        if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary, pl.Boolean):
            continue
        is_named = re.search(rf"time|date|({_TIME_WORD})$", key(cells.name))
        numbers = cells.cast(pl.String).cast(pl.Float64, strict=False).drop_nulls()
        if 2 * len(numbers) > cells.count():
            is_large = numbers.is_between(2e7, 2.1e7).all() or 2 * (numbers > 6e8).sum() > len(numbers)
            is_time = is_named or (is_large and not key(cells.name).endswith("id"))
        else:
            has_dates = cells.cast(pl.String).str.contains(r"\d[-/.]\d\d?[-/.]\d|\d:\d\d")
            is_time = (is_named and has_dates.any()) or 2 * _instants(table, cells).count() > cells.count()
            is_time = is_time or cells.cast(pl.String).str.contains(r"^\d\d?[-/.]\d\d?[-/.]\d{4}\b").any()
        found += [cells.name] * bool(is_time)
    return found


def distinct_times(table: Table, names: list[str]) -> list[str]:
    """The candidates that say different things. A clock alone is none, but completes a date."""
    if not names:
        return names
    sample = table.sample(*names)
    clocks = [name for name in names if _is_clock(sample[name])]
    dated = [name for name in names if name not in clocks]
    if not dated:
        raise InputError(
            f"Column {clocks[0]!r} of {table.name} holds only times of day. Name the full time with "
            f"--column timestamp=NAME, or add its date, as in --column 'timestamp=DATE+{clocks[0]}'."
        )
    if len(names) == 1:
        return names
    instants = {name: _instants(table, sample[name]) for name in dated}
    days = [name for name in dated if _are_days(sample[name], instants[name])]
    if key(dated[0]) == "timestamp":
        dated = dated[:1]
    dated.sort(key=lambda name: name in days)
    kept = dated[:1] + [
        name for name in dated[1:] if not _agree(instants[dated[0]], instants[name], name in days)
    ]
    if len(kept) == len(clocks) == 1 and kept[0] in days:
        return [table.join_times(kept[0], clocks[0])]
    return kept


def _instants(table: Table, sample: pl.Series) -> pl.Series:
    try:
        return values(sample, as_time(sample, table.times).value)
    except BadCell:
        return pl.Series([None] * len(sample), dtype=pl.Datetime("us", "UTC"))


def _is_clock(sample: pl.Series) -> bool:
    cells = sample.drop_nulls().cast(pl.String).str.strip_chars().str.replace(r"^1899-12-3\d ", "")
    return 2 * cells.str.contains(CLOCK).sum() > len(cells)


def _are_days(sample: pl.Series, instants: pl.Series) -> bool:
    has_clock = (
        sample.cast(pl.String)
        .str.replace(r"[ T]00:00:00.*", "")
        .str.contains(r"\d:\d\d|^\d{9}|\.\d{6}")
        .any()
    )
    return instants.count() > 0 and not has_clock


def _agree(instants: pl.Series, other: pl.Series, is_day: bool) -> bool:
    """Whether `other` is the same time or its date, perhaps in another zone."""
    hours = (instants - other).dt.total_seconds().drop_nulls() / 3600
    return len(hours) > 0 and (hours.is_between(-14, 38).all() if is_day else (hours == 0).all())
