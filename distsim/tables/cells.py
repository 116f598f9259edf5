"""How to read a column as ids or text, chosen from a sample of its cells.

Each chooser returns the cheapest reading that fits the whole sample. The table then tries it on every row,
adds the cells that do not fit to the sample, and asks again.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

MISSING = ["", "NA", "na", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null", "None", "NaT", "\\N", "?", "-", "."]
ROUNDED = "is a long id that was rounded when it was stored as a number. Export ids as text."
_PLAIN_CHARACTERS = dict(zip("−’\xa0\u202f\u2009０１２３４５６７８９．－", "-'   0123456789.-", strict=True))


@dataclass
class Conversion:
    value: pl.Expr
    misfit: pl.Expr | None = None
    """True for cells that would change the choice. None if there can be none."""
    native: type[pl.DataType] | None = None
    """The type as which Polars' own parser would give the same values, faster."""
    doubt: "BadCell | None" = None
    """What is wrong unless some cell further down settles the matter."""
    choices: dict[str, Any] = field(default_factory=dict)
    """The options that the cells settled."""
    note: str | None = None
    """What a user should know of it, after the column's name."""

    @property
    def unfit(self) -> pl.Expr:
        return pl.lit(False) if self.misfit is None else self.misfit


class BadCell(Exception):
    """The table adds the file, the row and the column."""

    def __init__(self, cell: object, problem: str) -> None:
        self.cell, self.problem = cell, problem


def values(sample: pl.Series, expression: pl.Expr) -> pl.Series:
    return sample.to_frame().select(expression).to_series()


def first_misfit(sample: pl.Series, reading: Conversion) -> object:
    misfits = sample.clear() if reading.misfit is None else sample.filter(values(sample, reading.misfit))
    return misfits[0] if len(misfits) else None


def first_fit(sample: pl.Series, readings: Iterable[Conversion]) -> Conversion | None:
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


def checked(cell: pl.Expr, value: pl.Expr, native: type[pl.DataType] | None = None) -> Conversion:
    return Conversion(value, cell.is_not_null() & value.is_null(), native)


def either(sample: pl.Series, one: Conversion, other: Conversion, problem: str) -> Conversion | None:
    """The one of two rival readings that fits. If both do, cells further down must tell them apart."""
    fitting = [reading for reading in (one, other) if first_misfit(sample, reading) is None]
    if len(fitting) < 2:
        return fitting[0] if fitting else None
    differ = one.value.ne_missing(other.value)
    if len(unclear := sample.filter(values(sample, differ))):
        return Conversion(one.value, one.unfit | other.unfit, doubt=BadCell(unclear[0], problem))
    return replace(one, misfit=one.unfit | differ, choices={})


def as_text(sample: pl.Series, trusted: bool) -> Conversion:
    """`trusted` cells come from a typed source, and are cleaned only if the sample shows a need."""
    cell = column(sample).cast(pl.String)
    return Conversion(cell if trusted and values(sample, cell.eq_missing(clean(cell))).all() else clean(cell))


def as_id(sample: pl.Series, trusted: bool, keep_placeholders: bool) -> Conversion:
    """Integers where that is quick and sure. `ids.resolve_ids` has the last word on what they mean."""
    cell = column(sample)
    if sample.dtype.is_integer():
        return Conversion(cell)
    if sample.dtype.is_float():
        limit = 2**24 if sample.dtype == pl.Float32 else 2**53 if trusted else 10**15
        whole = Conversion(
            cell.fill_nan(None).cast(pl.Int64, strict=False), cell.fill_nan(None).abs() >= limit
        )
        if (rounded := first_misfit(sample, whole)) is not None:
            raise _rounded_id(rounded)
        whole.misfit = whole.unfit | (cell.fill_nan(None) % 1 != 0)
        return first_fit(sample, [whole]) or as_text(sample, trusted)
    if sample.dtype == pl.String:
        refuse_records(sample)
    if sample.dtype != pl.String or trusted:
        return as_text(sample, trusted)
    if reading := first_fit(sample, [plain_integers(cell), _spelt_integers(cell, keep_placeholders)]):
        return reading
    if len(lost := sample.filter(sample.str.contains(r"^\d[.,]\d+[eE]\+0*[1-9]\d+$"))):
        raise _rounded_id(lost[0])
    return as_text(sample, trusted)


def refuse_records(cells: pl.Series) -> None:
    """Taken whole, a record is a new id whenever any of its fields changes."""
    if len(records := cells.filter(cells.str.contains(r"""^\[?\s*\{\s*["'][^"']+["']\s*:"""))):
        raise BadCell(records[0], f"has fields of its own. Name the one to use, as in {cells.name}.FIELD.")


def plain_integers(cell: pl.Expr) -> Conversion:
    """Integers from 0 up that would be written back just as they were read."""
    number = cell.cast(pl.Int64, strict=False)
    padded = (cell < "1") & (cell != "0")
    return Conversion(number, padded | (cell.is_not_null() & number.is_null()), pl.Int64)


def _spelt_integers(cell: pl.Expr, keep_placeholders: bool) -> Conversion:
    """Integers among spaces and gaps, or as pandas and R write them when they hold them as floats."""
    tidy = clean(cell) if keep_placeholders else tidied(cell).replace(["nan", "NaN"], None)
    exact = (
        tidy.str.replace(r"^(-?\d{1,15})[.,]00?$", "${1}")
        .str.extract(r"^(0|-?[1-9]\d*)$")
        .cast(pl.Int64, strict=False)
    )
    power = tidy.str.extract(r"^([1-9](\.\d+)?e\+0\d)$").cast(pl.Float64)
    return checked(tidy, pl.coalesce(exact, pl.when(power % 1 == 0).then(power.cast(pl.Int64))))


def _rounded_id(cell: object) -> BadCell:
    return BadCell(cell, ROUNDED)
