"""How to read a column as instants in UTC, chosen from a sample of its cells as in `cells`."""

from collections.abc import Iterator
from itertools import product

import polars as pl

from distsim.tables.cells import (
    BadCell,
    Reading,
    checked,
    column,
    either,
    first_fit,
    first_misfit,
    tidied,
    values,
)

INSTANT = pl.Datetime("us", "UTC")

_CLEAR_DATES = [
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d.%m.%y", "%d %B %Y", "%B %d %Y", "%d-%B-%Y"),
    *("%d-%B-%y", "%d %B %y", "%d/%B/%Y", "%A %d %B %Y", "%A %B %d %Y", "%Y%m%d"),
]
_TIMES = [" %H:%M:%S%.f", "T%H:%M:%S%.f", "", " %H:%M", "T%H:%M", " %I:%M:%S %p", " %I:%M %p", "T%H%M%S"]
_WHOLE_FORMATS = ["%a %b %d %H:%M:%S %z %Y", "%a %b %d %H:%M:%S %Y", "%Y-%m"]
_COMMONEST = [
    "%Y-%m-%dT%H:%M:%SZ",
    "%Y-%m-%d %H:%M:%S",
    "%Y-%m-%d %H:%M:%S+00:00",
    "%Y-%m-%d",
    "%Y-%m-%dT%H:%M:%S%.6f+0000",
    "%Y-%m-%dT%H:%M:%S%.3fZ",
    "%Y-%m-%dT%H:%M:%S%.f%#z",
    "%Y-%m-%d %H:%M:%S%.f%#z",
]
_YEAR_1000 = -30_610_224_000 * 10**6
_EXCEL_DAYS_AT_1970 = 25569


def as_time(sample: pl.Series, day_first: bool | None) -> Reading:
    cell = column(sample)
    if sample.dtype in (pl.Datetime, pl.Date, pl.Null):
        return Reading(cell if sample.dtype == INSTANT else cell.cast(INSTANT))
    if sample.dtype.is_numeric():
        return _from_numbers(sample, cell.fill_nan(None) if sample.dtype.is_float() else cell, None)
    cell = cell.cast(pl.String)
    numbers = (
        checked(cell, cell.cast(pl.Int64, strict=False)),
        checked(
            tidied(cell), tidied(cell).str.replace(",", ".").cast(pl.Float64, strict=False).fill_nan(None)
        ),
    )
    if sample.count() and (number := first_fit(sample, numbers)):
        return _from_numbers(sample, number.value, number.misfit)
    if reading := first_fit(sample, (checked(cell, _parsed(cell, form)) for form in _COMMONEST)):
        return reading
    if day_first is not None:
        readings = [_from_text(sample, day_first)]
        reading = first_fit(sample, readings)
    else:
        readings = [_from_text(sample, True), _from_text(sample, False)]
        fix = "Pass --day-first or --month-first (day_first=True or False), or write dates as 2024-01-31."
        reading = either(sample, readings[0], readings[1], f"could be day-first or month-first. {fix}")
    if reading is None:
        unread = max((first_misfit(sample, one) for one in readings), key=sample.to_list().index)
        alone = pl.Series(sample.name, [unread])
        is_date = first_fit(alone, (_from_text(alone, order) for order in (True, False)))
        problem = (
            "has its day and month in another order than expected" if is_date else "is not a date or time"
        )
        raise BadCell(unread, f"{problem}. Write it as 2024-01-31 14:30:00.")
    return reading


def _from_numbers(sample: pl.Series, number: pl.Expr, misfit: pl.Expr | None) -> Reading:
    """Years, a spreadsheet's days, 20240131, or time since 1970 in the unit that the size implies."""
    digits = number.cast(pl.Int64, strict=False).cast(pl.String)
    calendars = [
        (1900, 2100, _parsed(digits + "0101", "%Y%m%d")),
        (
            30_000,
            60_000,
            (((number - _EXCEL_DAYS_AT_1970) * 86_400_000.0).round() * 1000).cast(pl.Int64, strict=False),
        ),
        (19_000_101, 21_000_101, _parsed(digits, "%Y%m%d")),
        (19e12, 21e12, _parsed(digits, "%Y%m%d%H%M%S")),
    ]
    found = values(sample, number).drop_nulls()
    for low, high, instant in calendars:
        if len(found) and found.is_between(low, high).all():
            value = pl.when(number.is_between(low, high)).then(instant.cast(INSTANT))
            unread = number.is_not_null() & value.is_null()
            if reading := first_fit(sample, [Reading(value, unread if misfit is None else unread | misfit)]):
                return reading
    wide = number.cast(pl.Int64 if found.dtype.is_integer() else pl.Float64)
    size = wide.abs()
    coarse = pl.when(size < 10**11).then(wide * 10**6).when(size < 10**14).then(wide * 1000)
    micros = coarse.when(size < 10**17).then(wide).otherwise(wide // 1000)
    return Reading(micros.round().cast(pl.Int64, strict=False).cast(INSTANT), misfit)


def _from_text(sample: pl.Series, day_first: bool) -> Reading:
    """As many formats as the sample needs. Cells are tidied, which is slow, only if some need it."""
    raw = column(sample).cast(pl.String)
    for cell in (raw, _plain(raw)):
        left = values(sample, cell).drop_nulls().alias("left")
        parsed = []
        while len(left):
            fits = (
                form
                for form in _formats(day_first)
                if values(left[:1], _parsed(pl.col("left"), form)).count()
            )
            if (form := next(fits, None)) is None:
                break
            left = left.filter(values(left, _parsed(pl.col("left"), form)).is_null())
            parsed.append(_parsed(cell, form))
        if left.is_empty():
            break
    return checked(cell, pl.coalesce(parsed or [_parsed(cell, "%Y-%m-%d")]))


def _formats(day_first: bool) -> Iterator[str]:
    order = "%d/%m/" if day_first else "%m/%d/"
    ordered = [(order + year).replace("/", mark) for mark in "/-" for year in ("%Y", "%y")]
    for date, time, zone in product([_CLEAR_DATES[0], *ordered, *_CLEAR_DATES[1:]], _TIMES, ("", "%#z")):
        if time or not zone:
            yield date + time + zone
    yield from _WHOLE_FORMATS


def _plain(cell: pl.Expr) -> pl.Expr:
    words = tidied(cell).str.replace_all(r", *| +at +| {2,}", " ").str.replace(r"(\d)(st|nd|rd|th)\b", "${1}")
    return words.str.replace(r"(UTC|GMT)([-+]\d)", "${2}").str.replace(r"Z$|\b(UTC|GMT)\b", "+0000")


def _parsed(cell: pl.Expr, form: str) -> pl.Expr:
    instant = cell.str.to_datetime(form, time_unit="us", time_zone="UTC", strict=False, cache=False)
    # %Y also takes two digits, as a year of the first century.
    return instant.to_physical().clip(_YEAR_1000).replace(_YEAR_1000, None).cast(INSTANT)
