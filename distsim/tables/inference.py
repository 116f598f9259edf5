"""How to read a column of no stated kind: as numbers, amounts, dates, truth values or categories."""

from dataclasses import replace

import polars as pl

from distsim.tables.cells import (
    BadCell,
    Conversion,
    as_text,
    checked,
    column,
    first_fit,
    plain_integers,
    tidied,
    values,
)
from distsim.tables.dates import CLOCK, as_time
from distsim.tables.numbers import AMOUNT, Marks, as_number
from distsim.tables.options import TimeOptions

_NUMBER = r"^[-+(]?[.,]?\d[\d.,' ]*([eE][-+]?\d+)?[)-]?$"
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = (
    r"(?i)^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/]\d\d?[-/]\d\d(\d\d)?"
    r"|\d\d?\.\d\d?\.\d{4}|\d\d\.[01]\d\.\d\d)([ T,]|$)"
    r"|^(19|20)\d\d-(0[1-9]|1[0-2])$"
    rf"|^(\w{{3,9}},? )?(\d\d?\w{{0,2}}[ /-]{_MONTH}[ ,/-]+\d\d|{_MONTH} (\d\d?\b.*)?\d{{4}})"
)
_DAY = 86_400 * 10**6


def as_found(
    sample: pl.Series, trusted: bool, marks: Marks, times: TimeOptions, as_measure: bool
) -> Conversion:
    """Numbers where most cells are numbers, and otherwise text. `as_measure` makes dates numbers too."""
    try:
        return _as_found(sample, trusted, marks, times, as_measure)
    except BadCell as bad:
        raise BadCell(bad.cell, f"{bad.problem} If these are categories, declare them --nominal.") from None


def _as_found(
    sample: pl.Series, trusted: bool, marks: Marks, times: TimeOptions, as_measure: bool
) -> Conversion:
    cell = column(sample)
    if sample.dtype.is_float() and not trusted:  # a spreadsheet keeps whole numbers as floats
        whole = Conversion(cell.cast(pl.Int64, strict=False), (cell % 1 != 0) | (cell.abs() > 2**53))
        return first_fit(sample, [whole]) or Conversion(cell)
    if as_measure and sample.dtype in (pl.Date, pl.Datetime):
        return _as_days(sample, times)
    if as_measure and sample.dtype in (pl.Time, pl.Duration):
        return Conversion(
            cell.cast(pl.Duration("us")).dt.total_microseconds() / 1e6, note="is read in seconds"
        )
    if sample.dtype != pl.String:
        return Conversion(cell)
    if not trusted and sample.cast(pl.Float64, strict=False).count() == sample.count():
        if not marks.is_point_in_doubt and sample.str.contains(".", literal=True).any():
            return checked(cell, cell.cast(pl.Float64, strict=False), pl.Float64)
        if conversion := first_fit(sample, [plain_integers(cell)]):
            return conversion
    cells = values(sample, tidied(cell)).drop_nulls()
    if _most(cells.str.contains(_DATE)):
        return _as_days(sample, times) if as_measure else as_text(sample, trusted)
    if as_measure and _most(cells.str.contains(CLOCK)):
        return _as_seconds(sample)
    is_number = cells.str.contains(_NUMBER)
    is_code = cells.str.contains(r"^(0\d+|\d{19,})$").any()
    has_amounts = as_measure and _are_amounts(cells.filter(~is_number), is_number.any(), len(cells))
    if is_code or not (has_amounts or 2 * is_number.sum() >= len(cells)):
        truth = cell.str.strip_chars().str.to_lowercase()
        truth = truth.replace_strict({"true": True, "false": False}, default=None)
        return first_fit(sample, [] if trusted else [checked(tidied(cell), truth)]) or as_text(
            sample, trusted
        )
    conversion = as_number(sample, marks)
    # Plain numbers that a typed table holds as text are codes. Others are text because its maker gave up.
    if trusted and not (as_measure and (has_amounts or conversion.choices or conversion.doubt)):
        note = "holds numbers as text, so they count as categories; --numeric would change that"
        return Conversion(
            as_text(sample, trusted).value, conversion.misfit, note=note if as_measure else None
        )
    return conversion


def _most(flags: pl.Series) -> bool:
    return 2 * flags.sum() > len(flags)


def _are_amounts(others: pl.Series, has_numbers: bool, count: int) -> bool:
    """Whether the cells that are not plain numbers are mostly like 1.2K or $5, and not like seat 12B."""
    parts = others.str.extract_groups(AMOUNT).struct.unnest().drop_nulls("digits")
    if parts.is_empty() or 2 * (len(others) - len(parts)) >= count or not _most(others.str.contains(AMOUNT)):
        return False
    words = parts["unit"].drop_nulls().str.strip_suffix("s")
    if (
        words.filter(words.str.contains(r"\pL")).n_unique() > 3
    ):  # addresses, or titles that start with a number
        return False
    is_bare = parts["unit"].is_null() & parts["currency"].is_null() & parts["digits"].str.contains(r"^\d+$")
    return has_numbers or not (is_bare & (parts["scale"] == "B")).all()


def _as_days(sample: pl.Series, times: TimeOptions) -> Conversion:
    time = as_time(sample, times)
    note = "holds dates, read as days since 1970 (1 January 2020 is 18,262)"
    return replace(time, value=time.value.to_physical() / _DAY, note=note)


def _as_seconds(sample: pl.Series) -> Conversion:
    cell = tidied(column(sample))
    parts = cell.str.extract_groups(CLOCK)
    hours, minutes, seconds = (parts.struct[index].cast(pl.Float64, strict=False) for index in range(3))
    half = parts.struct[3].str.to_lowercase()
    hours = pl.when(half.is_null()).then(hours).otherwise(hours % 12 + 12 * (half == "p"))
    conversion = checked(cell, hours * 3600 + minutes * 60 + seconds.fill_null(0))
    if not first_fit(sample, [conversion]):
        raise BadCell(sample.filter(values(sample, conversion.unfit))[0], "is not a time like the others.")
    return replace(conversion, note="holds hours and minutes, read as seconds")
