"""How to read a column as ids, numbers or text, chosen from a sample of its cells.

Each chooser returns the cheapest reading that fits the whole sample. The table then tries it on every row,
adds the cells that do not fit to the sample, and asks again.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl

MISSING = ["", "NA", "na", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null", "None", "NaT", "\\N", "?", "-", "."]
ROUNDED = "is a long id that was rounded when it was stored as a number. Export ids as text."
_PLAIN_CHARACTERS = dict(zip("−’\xa0\u202f\u2009０１２３４５６７８９．－", "-'   0123456789.-", strict=True))
_GROUPED = (
    r"(?i)^[-+]?(([1-9]\d{{0,2}}([{group} ']\d{{3}})+|\d*)([{mark}]\d*)?(e[-+]?\d+)?|nan|inf|infinity)$"
)


@dataclass
class Reading:
    value: pl.Expr
    misfit: pl.Expr | None = None
    """True for cells that would change the choice. None if there can be none."""
    native: type[pl.DataType] | None = None
    """The type as which Polars' own parser would give the same values, faster."""
    doubt: "BadCell | None" = None
    """What is wrong unless some cell further down settles the matter."""

    @property
    def unfit(self) -> pl.Expr:
        return pl.lit(False) if self.misfit is None else self.misfit


class BadCell(Exception):
    """The table adds the file, the row and the column."""

    def __init__(self, cell: object, problem: str) -> None:
        self.cell, self.problem = cell, problem


def values(sample: pl.Series, expression: pl.Expr) -> pl.Series:
    return sample.to_frame().select(expression).to_series()


def first_misfit(sample: pl.Series, reading: Reading) -> object:
    misfits = sample.clear() if reading.misfit is None else sample.filter(values(sample, reading.misfit))
    return misfits[0] if len(misfits) else None


def first_fit(sample: pl.Series, readings: Iterable[Reading]) -> Reading | None:
    return next((reading for reading in readings if first_misfit(sample, reading) is None), None)


def column(sample: pl.Series) -> pl.Expr:
    return pl.col(sample.name)


def clean(cell: pl.Expr) -> pl.Expr:
    """Text without outer spaces, with one spelling of each accent and space, and null if nothing is left."""
    stripped = cell.str.strip_chars()
    # Normalising is slow, so only the cells that are not ASCII are passed to it.
    accented = pl.when(stripped.str.len_bytes() != stripped.str.len_chars()).then(stripped)
    return pl.when(stripped != "").then(
        pl.coalesce(accented.str.normalize("NFC").str.replace_all("\xa0", " "), stripped)
    )


def tidied(cell: pl.Expr) -> pl.Expr:
    """Plain spaces, digits and minus signs, and null for each way to say that a value is missing."""
    # No step uses its input twice, since Polars would then work it out twice.
    plain = cell.str.replace_many(_PLAIN_CHARACTERS).str.strip_chars()
    return plain.replace(MISSING, None)


def checked(cell: pl.Expr, value: pl.Expr, native: type[pl.DataType] | None = None) -> Reading:
    return Reading(value, cell.is_not_null() & value.is_null(), native)


def either(sample: pl.Series, one: Reading, other: Reading, problem: str) -> Reading | None:
    """The one of two rival readings that fits. If both do, cells further down must tell them apart."""
    fitting = [reading for reading in (one, other) if first_misfit(sample, reading) is None]
    if len(fitting) < 2:
        return fitting[0] if fitting else None
    differ = one.value.ne_missing(other.value)
    if len(unclear := sample.filter(values(sample, differ))):
        return Reading(one.value, one.unfit | other.unfit, doubt=BadCell(unclear[0], problem))
    return Reading(one.value, one.unfit | differ)


def as_text(sample: pl.Series, trusted: bool) -> Reading:
    """`trusted` cells come from a typed source, and are cleaned only if the sample shows a need."""
    cell = column(sample).cast(pl.String)
    return Reading(cell if trusted and values(sample, cell.eq_missing(clean(cell))).all() else clean(cell))


def as_id(sample: pl.Series, trusted: bool) -> Reading:
    cell = column(sample)
    if sample.dtype.is_integer():
        return Reading(cell)
    if sample.dtype.is_float():
        limit = 2**24 if sample.dtype == pl.Float32 else 2**53 if trusted else 10**15
        whole = Reading(cell.fill_nan(None).cast(pl.Int64, strict=False), cell.fill_nan(None).abs() >= limit)
        if (rounded := first_misfit(sample, whole)) is not None:
            raise _rounded_id(rounded)
        whole.misfit = whole.unfit | (cell.fill_nan(None) % 1 != 0)
        return first_fit(sample, [whole]) or as_text(sample, trusted)
    if sample.dtype != pl.String or trusted:
        return as_text(sample, trusted)
    if reading := first_fit(sample, [_plain_integers(cell), _spelt_integers(cell)]):
        return reading
    if len(lost := sample.filter(sample.str.contains(r"^\d[.,]\d+[eE]\+\d\d$"))):
        raise _rounded_id(lost[0])
    return as_text(sample, trusted)


def as_number(sample: pl.Series, mark: str | None, dotted: bool) -> Reading:
    """`mark` is the decimal mark that the table shows elsewhere; `dotted`, that 1.234 may mean 1234."""
    cell = column(sample)
    if sample.dtype.is_decimal() or sample.dtype in (pl.Boolean, pl.Null):
        return Reading(cell.cast(pl.Float64))
    if sample.dtype.is_numeric():
        return Reading(cell)
    cell = cell.cast(pl.String)
    plain = [checked(cell, cell.cast(kind, strict=False), kind) for kind in (pl.Int64, pl.Float64)]
    by_mark = {each: checked(tidied(cell), _spelt_number(cell, each)) for each in ".,"}
    whole = checked(tidied(cell), tidied(cell).cast(pl.Int64, strict=False))
    present = cell.replace(MISSING, None)
    gappy = [checked(present, present.cast(kind, strict=False)) for kind in (pl.Int64, pl.Float64)]
    comma = checked(cell, cell.str.replace_many([",", "."], [".", "!"]).cast(pl.Float64, strict=False))
    reading = (
        first_fit(
            sample,
            [plain[0], gappy[0], whole, *([comma] * (mark == ",") if dotted else [plain[1], gappy[1]])],
        )
        or (first_fit(sample, [by_mark[mark]]) if mark else None)
        or either(
            sample,
            by_mark["."],
            by_mark[","],
            "could have a decimal mark or a mark between thousands. Save the numbers without marks "
            "between thousands, or with another count of decimals.",
        )
    )
    if reading is None:
        raise BadCell(
            first_misfit(sample, checked(tidied(cell), pl.coalesce(one.value for one in by_mark.values())))
            or first_misfit(sample, by_mark[mark or "."]),
            "is not a number like the others. Correct that cell, or leave it empty.",
        )
    return reading


def as_found(sample: pl.Series, trusted: bool, mark: str | None, dotted: bool) -> Reading:
    """Numbers where most cells are numbers, and otherwise text."""
    cell = column(sample)
    if sample.dtype.is_float() and not trusted:  # a spreadsheet keeps whole numbers as floats
        whole = Reading(cell.cast(pl.Int64, strict=False), (cell % 1 != 0) | (cell.abs() > 2**53))
        return first_fit(sample, [whole]) or Reading(cell)
    if sample.dtype != pl.String:
        return Reading(cell)
    if not trusted and sample.cast(pl.Float64, strict=False).count() == sample.count():
        if not dotted and sample.str.contains(".", literal=True).any():
            return checked(cell, cell.cast(pl.Float64, strict=False), pl.Float64)
        if reading := first_fit(sample, [_plain_integers(cell)]):
            return reading
    cells = values(sample, tidied(cell)).drop_nulls()
    is_code = cells.str.contains(r"^(0\d+|\d{19,})$").any()
    if is_code or 2 * cells.str.contains(r"^[-+(]?[.,]?\d[\d.,' ]*([eE][-+]?\d+)?[)-]?$").sum() < len(cells):
        truth = cell.str.strip_chars().str.to_lowercase()
        truth = truth.replace_strict({"true": True, "false": False}, default=None)
        return first_fit(sample, [] if trusted else [checked(tidied(cell), truth)]) or as_text(
            sample, trusted
        )
    try:
        reading = as_number(sample, mark, dotted)
    except BadCell as bad:
        raise BadCell(bad.cell, f"{bad.problem} If these are categories, declare them nominal.") from None
    return Reading(as_text(sample, trusted).value, reading.misfit) if trusted else reading


def decimal_mark(cells: pl.Series) -> str | None:
    """The mark of those cells that can be read only one way, if they agree."""
    cell = column(cells)
    numbers = cells.to_frame().select(_spelt_number(cell, mark).is_not_null().alias(mark) for mark in ".,")
    shown = [mark for mark, other in (".,", ",.") if (numbers[mark] & ~numbers[other]).any()]
    return shown[0] if len(shown) == 1 else None


def _plain_integers(cell: pl.Expr) -> Reading:
    """Integers from 0 up that would be written back just as they were read."""
    number = cell.cast(pl.Int64, strict=False)
    padded = (cell < "1") & (cell != "0")
    return Reading(number, padded | (cell.is_not_null() & number.is_null()), pl.Int64)


def _spelt_integers(cell: pl.Expr) -> Reading:
    """Integers among spaces and gaps, or as pandas and R write them when they hold them as floats."""
    tidy = tidied(cell).replace(["nan", "NaN"], None)
    exact = tidy.str.extract(r"^(0|-?[1-9]\d*)([.,]00?)?$").cast(pl.Int64, strict=False)
    power = tidy.str.extract(r"^([1-9](\.\d+)?e\+0\d)$").cast(pl.Float64)
    return checked(tidy, pl.coalesce(exact, pl.when(power % 1 == 0).then(power.cast(pl.Int64))))


def _spelt_number(cell: pl.Expr, mark: str) -> pl.Expr:
    group = "," if mark == "." else "."
    signed = tidied(cell).str.replace(r"^\((.+)\)$|^(.+)-$", "-${1}${2}")
    valid = signed.str.extract(_GROUPED.format(group=group, mark=mark), 0)
    return valid.str.replace_many({group: "", " ": "", "'": "", mark: "."}).cast(pl.Float64, strict=False)


def _rounded_id(cell: object) -> BadCell:
    return BadCell(cell, ROUNDED)
