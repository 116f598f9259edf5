"""Times written as bare numbers: a calendar's digits, a spreadsheet's days, or time since 1970."""

from dataclasses import replace

import polars as pl

from distsim.tables.cells import BadCell, Conversion, either, first_misfit, values
from distsim.tables.options import TIME_UNITS, TimeOptions
from distsim.tables.zones import INSTANT, localised

ASK_ORDER = (
    "could be day-first or month-first. Pass --day-first or --month-first (day_first=True or False), "
    "or write dates as 2024-01-31."
)
ROUNDED = "is a time that a spreadsheet rounded. Export times as text. If it is exact, give --time-format."

_YEAR_1000 = -30_610_224_000 * 10**6
_EXCEL_DAYS_AT_1970 = 25569
_EXCEL_DAYS = 30_000, 60_000
_EPOCH_SECONDS = 1e8, 4.2e9  # 1973 to 2103
_USUAL_SECONDS = 6.3e8, 2**31  # 1990 to 2038
_CALENDARS = {4: "%Y", 6: "%Y%m", 8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_CALENDARS[17] = "%Y%m%d%H%M%S%3f"
_MISSING_FIELDS = {"%m": "01", "%d": "01"}


def parsed(cell: pl.Expr, form: str) -> pl.Expr:
    """Text in a format, as UTC unless it has an offset. Null where it does not fit."""
    if "%H" in form and "%M" not in form:
        cell, form = cell + " 00", form + " %M"
    if form == "%Y" or form.endswith(("%Y%m", "%Y-%m")):
        for field in [field for field in _MISSING_FIELDS if field not in form]:
            cell, form = cell + f" {_MISSING_FIELDS[field]}", f"{form} {field}"
    instant = cell.str.to_datetime(form, time_unit="us", time_zone="UTC", strict=False, cache=False)
    if "%y" in form:  # the parser's century runs to 2068, which would move births of the 1950s there
        instant = pl.when(instant.dt.year() >= 2038).then(instant.dt.offset_by("-100y")).otherwise(instant)
    # %Y also takes two digits, as a year of the first century.
    return instant.to_physical().clip(_YEAR_1000).replace(_YEAR_1000, None).cast(INSTANT)


def from_numbers(sample: pl.Series, number: Conversion, times: TimeOptions) -> Conversion:
    """The reading that most of the sample has. 0, -1 and 99999999 stand for no time, and have no say."""
    cell = number.value
    if times.time_format:
        return Conversion(_in_unit(cell, times.time_format, times), number.misfit)
    is_real = (cell > 0) & ~cell.cast(pl.Float64).is_in([10.0**digits - 1 for digits in range(4, 15)])
    real = sample.filter(values(sample, is_real))
    if real.is_empty():
        return Conversion(pl.when(is_real).then(pl.lit(None, INSTANT)), number.unfit | is_real)
    found = values(real, cell)
    size = float(found.quantile(0.5, "lower") or 0)
    digits = len(str(int(min(size, 1e30))))
    text = pl.when(cell % 1 == 0).then(cell.cast(pl.Int64, strict=False).cast(pl.String))

    def calendar(form: str, width: int = digits) -> Conversion:
        instant = parsed(text.str.zfill(width), form)
        value = pl.when(instant.dt.year().is_between(1900, 2100)).then(localised(instant, times.time_zone))
        return Conversion(value, number.unfit | (is_real & value.is_null()), choices={"time_format": form})

    def share(conversion: Conversion) -> float:
        return values(real, conversion.value).count() / len(real)

    if digits in _CALENDARS and share(dated := calendar(_CALENDARS[digits])) > 0.5:
        # Seconds since 1970 look like this from 2030 on, but few are also valid dates.
        return _or_refuse(sample, dated)
    if _EXCEL_DAYS[0] <= size <= _EXCEL_DAYS[1]:
        value = pl.when(cell.is_between(*_EXCEL_DAYS)).then(_in_unit(cell, "excel", times))
        unfit = number.unfit | (is_real & value.is_null())
        return _or_refuse(sample, Conversion(value, unfit, choices={"time_format": "excel"}))
    if digits in (7, 8):
        orders = {True: calendar("%d%m%Y", 8), False: calendar("%m%d%Y", 8)}
        if max(map(share, orders.values())) > 0.5:
            if times.day_first is not None:
                return _or_refuse(sample, orders[times.day_first])
            return either(sample, orders[True], orders[False], ASK_ORDER) or _or_refuse(sample, orders[True])
    units = [unit for unit in ("s", "ms", "us", "ns") if _is_epoch(size * TIME_UNITS[unit] / 1e9)]
    short = _CALENDARS.get(digits + 2, "").replace("%Y", "%y")
    is_short = digits in (6, 10, 12) and share(calendar(short)) == 1
    is_usual = units and _USUAL_SECONDS[0] < size * TIME_UNITS[units[0]] / 1e9 < _USUAL_SECONDS[1]
    if not units or (is_short and (not is_usual or _vary_freely(found))):
        example = short if is_short else "%d%m%y"
        raise BadCell(
            real[0],
            "could be a count of time or the digits of a date. Give its unit or pattern, as in "
            f"--time-format s (or ms, days) or --time-format {example}.",
        )
    if found.n_unique() > 2 and (found % 10 ** (digits - 6) == 0).all() and (found % 3600 != 0).any():
        raise BadCell(real[0], ROUNDED)
    return replace(_since_1970(cell, found.dtype, number.misfit), choices={"time_format": units[0]})


def _is_epoch(seconds: float) -> bool:
    return _EPOCH_SECONDS[0] <= seconds < _EPOCH_SECONDS[1]


def _vary_freely(found: pl.Series) -> bool:
    """Whether so many counts of time would hardly all be valid dates by chance."""
    return (found % 10**4).n_unique() >= 8 and (found // 10**4).n_unique() >= 4


def _or_refuse(sample: pl.Series, conversion: Conversion) -> Conversion:
    if (odd := first_misfit(sample, conversion)) is not None:
        raise BadCell(odd, "is not a date or time like the others. Correct it, or give --time-format.")
    return conversion


def _in_unit(count: pl.Expr, unit: str, times: TimeOptions) -> pl.Expr:
    if unit == "excel":
        millis = ((count - _EXCEL_DAYS_AT_1970) * 86_400_000.0).round()
        return localised((millis * 1000).cast(pl.Int64, strict=False).cast(INSTANT), times.time_zone)
    micros = count // 1000 if unit == "ns" else (count * (TIME_UNITS[unit] / 1000)).round()
    return micros.clip(-(10**17), 25 * 10**16).cast(pl.Int64, strict=False).cast(INSTANT)


def _since_1970(count: pl.Expr, kind: pl.DataType, misfit: pl.Expr | None) -> Conversion:
    """In the unit that each cell's size implies, since logs that were joined may differ in it."""
    wide = count.cast(pl.Int64 if kind.is_integer() else pl.Float64, strict=False)
    size = wide.abs()
    coarse = pl.when(size < 10**11).then(wide * 10**6).when(size < 10**14).then(wide * 1000)
    micros = coarse.when(size < 10**17).then(wide).otherwise(wide // 1000)
    return Conversion(micros.round().cast(pl.Int64, strict=False).cast(INSTANT), misfit)
