"""How to read a column as instants in UTC, chosen from a sample of its cells as in `cells`."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import polars as pl

from distsim.tables.cells import (
    BadCell,
    Conversion,
    checked,
    column,
    either,
    first_fit,
    first_misfit,
    tidied,
    values,
)
from distsim.tables.epochs import ASK_ORDER, ROUNDED, from_numbers, parsed
from distsim.tables.options import TimeOptions
from distsim.tables.zones import INSTANT, localised, offsets

CLOCK = r"(?i)^(\d{1,3}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?(?: ?([ap])m)?$"

_CLEAR_DATES = [
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d.%m.%y", "%d %B %Y", "%B %d %Y", "%d-%B-%Y"),
    *("%d-%B-%y", "%d %B %y", "%d/%B/%Y", "%A %d %B %Y", "%A %B %d %Y", "%Y%m%d"),
]
_TIMES = [" %H:%M:%S%.f", "T%H:%M:%S%.f", "", " %H:%M", "T%H:%M", " %I:%M:%S %p", " %I:%M %p", "T%H%M%S"]
_WHOLE_FORMATS = [
    "%a %b %d %H:%M:%S %z %Y",
    "%a %b %d %H:%M:%S %Y",
    "%a %b %d %Y %H:%M:%S %z",
    "%Y-%m",
    "%B %Y",
]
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
_NO_TIME = (
    r"^(-1|0|(0000[-/.]0[01][-/.]0[01]|0001-01-01|00?[-/.]00?[-/.]0+)([ T].*)?|(?i:nan|unknown|never))$"
)
_ROUNDED = r"^\d([.,]\d{1,5})?E\+\d+$"
_SHORT_DATE = r"^(\d\d)([-/.])\d\d[-/.](\d\d)(?:[ T]|$)"


def as_time(sample: pl.Series, times: TimeOptions) -> Conversion:
    cell, form = column(sample), times.time_format or ""
    if sample.dtype in (pl.Datetime, pl.Date, pl.Null):
        instant = cell if sample.dtype == INSTANT else cell.cast(INSTANT)
        is_zoned = getattr(sample.dtype, "time_zone", None)
        return Conversion(instant if is_zoned else localised(instant, times.time_zone))
    if "%" in form:
        return _in_format(sample, form, times.time_zone)
    if sample.dtype.is_numeric():
        number = Conversion(cell.fill_nan(None) if sample.dtype.is_float() else cell)
        if sample.dtype == pl.Float32 and not form and (sample > 2**24).any():
            raise BadCell(
                sample.max(), "is a time that lost its last digits as a 32-bit number. Export it again."
            )
        return from_numbers(sample, number, times)
    cell = cell.cast(pl.String)
    fraction = checked(tidied(cell), tidied(cell).str.replace(",", ".").cast(pl.Float64, strict=False))
    is_rounded = cell.str.contains(_ROUNDED) & (not form)
    if (rounded := first_misfit(sample, Conversion(cell, is_rounded))) is not None:
        raise BadCell(rounded, ROUNDED)
    numbers = [
        checked(cell, cell.cast(pl.Int64, strict=False)),
        Conversion(fraction.value.fill_nan(None), fraction.unfit | is_rounded),
    ]
    if sample.count() and (found := first_fit(sample, numbers)):
        return from_numbers(sample, found, times)
    commonest = (checked(cell, _in_zone(cell, one, times.time_zone)) for one in _COMMONEST)
    return first_fit(sample, commonest) or _in_any_format(sample, times)


def _in_format(sample: pl.Series, form: str, zone: str | None) -> Conversion:
    cell = column(sample).cast(pl.Int64, strict=False) if sample.dtype.is_float() else column(sample)
    cell = _without_placeholders(tidied(cell.cast(pl.String)))
    if form[::2].strip("%") == "" and set(form[1::2]) <= set("YymdHMS"):  # a number has lost its leading zero
        cell = cell.str.zfill(len(form) + 2 * form.count("Y"))
    conversion = checked(cell, _in_zone(cell, form, zone))
    try:
        unread = first_misfit(sample, conversion)
    except pl.exceptions.PolarsError:
        unread = sample.drop_nulls()[0]
    if unread is not None:
        raise BadCell(unread, f"does not fit --time-format {form!r}.")
    return conversion


def _in_any_format(sample: pl.Series, times: TimeOptions) -> Conversion:
    orders = (True, False) if times.day_first is None else (times.day_first,)
    rivals = [_from_text(sample, order, times.time_zone) for order in orders]
    conversion = either(sample, rivals[0], rivals[-1], ASK_ORDER)
    if conversion is None:
        unread = max((first_misfit(sample, one) for one in rivals), key=sample.to_list().index)
        alone = pl.Series(sample.name, [unread])
        if first_fit(alone, (_from_text(alone, order, None) for order in orders)) and times.time_zone:
            raise BadCell(unread, f"is a time that clocks in {times.time_zone} skipped. Check --time-zone.")
        is_date = first_fit(alone, (_from_text(alone, order, None) for order in (True, False)))
        problem = (
            "has its day and month in another order than expected" if is_date else "is not a date or time"
        )
        raise BadCell(unread, f"{problem}. Write it as 2024-01-31 14:30:00, or give --time-format.")
    return conversion if times.day_first is not None else _unless_year_first(sample, conversion)


def _unless_year_first(sample: pl.Series, conversion: Conversion) -> Conversion:
    """24-01-13 could be of 2013 or of 2024. In a column, days vary more than years do."""
    cell = column(sample).cast(pl.String).str.strip_chars()
    fields = values(sample, cell.str.extract_groups(_SHORT_DATE)).struct.unnest()
    if (
        fields.null_count().row(0)[0] > values(sample, tidied(cell)).null_count()
        or fields.drop_nulls().is_empty()
    ):
        return conversion
    first, marks, last = fields.drop_nulls()
    mark, firsts, lasts = marks[0], first.n_unique(), last.n_unique()
    if values(sample, parsed(cell.str.head(8), mark.join(["%y", "%m", "%d"]))).count() < len(first):
        return conversion
    if firsts > max(3, lasts) or (mark == "." and lasts <= max(3, firsts)):  # dots are day-first by custom
        return conversion
    problem = (
        "could start with the year. Pass --day-first or --month-first if it does not, or its pattern if it "
        f"does, as in --time-format {mark.join(['%y', '%m', '%d'])}."
    )
    is_new = ~cell.str.extract(_SHORT_DATE).is_in(first.unique().implode())
    doubt = BadCell(sample.filter(fields[:, 0].is_not_null())[0], problem)
    return replace(conversion, misfit=conversion.unfit | is_new, doubt=doubt)


def _from_text(sample: pl.Series, day_first: bool, zone: str | None) -> Conversion:
    """As many formats as the sample needs. Cells are tidied, which is slow, only if some need it."""
    raw = column(sample).cast(pl.String)
    for is_tidied in (False, True):
        cell = _plain(raw, offsets(sample.cast(pl.String), zone)) if is_tidied else raw
        left = values(sample, cell).drop_nulls().alias("left")
        instants = []
        while len(left):
            fits = (
                form for form in _formats(day_first) if values(left[:1], parsed(column(left), form)).count()
            )
            if (form := next(fits, None)) is None:
                break
            left = left.filter(values(left, parsed(column(left), form)).is_null())
            instants.append(_in_zone(cell, form, zone))
        if left.is_empty():
            break
    conversion = checked(cell, pl.coalesce(instants or [parsed(cell, "%Y-%m-%d")]))
    return replace(conversion, choices={"day_first": day_first})


def _in_zone(cell: pl.Expr, form: str, zone: str | None) -> pl.Expr:
    names_zone = "z" in form or form.endswith(("Z", "+00:00", "+0000"))
    return localised(parsed(cell, form), None if names_zone else zone)


def _formats(day_first: bool) -> Iterator[str]:
    order = "%d/%m/" if day_first else "%m/%d/"
    ordered = [(order + year).replace("/", mark) for mark in "/-" for year in ("%Y", "%y")]
    for date, time, zone in product([_CLEAR_DATES[0], *ordered, *_CLEAR_DATES[1:]], _TIMES, ("", "%#z")):
        if time or not zone:
            yield date + time + zone
    yield from _WHOLE_FORMATS


def _without_placeholders(cell: pl.Expr) -> pl.Expr:
    return cell.str.replace(_NO_TIME, "").replace("", None)


def _plain(cell: pl.Expr, zones: dict[str, str]) -> pl.Expr:
    words = _without_placeholders(tidied(cell)).str.replace_all(r", *| +at +| {2,}", " ")
    words = words.str.replace(r"(\d)(st|nd|rd|th)\b", "${1}").str.replace(
        r"([-+]\d\d:?\d\d) \(?[A-Z][\w ]+\)?$", "${1}"
    )
    for abbreviation, offset in zones.items():
        words = words.str.replace(rf"\b{abbreviation}\b", offset)
    return words.str.replace(r"(UTC|GMT)([-+]\d)", "${2}").str.replace(r"Z$|\b(UTC|GMT)\b", "+0000")
