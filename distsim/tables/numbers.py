"""How to read a column as numbers, whatever its decimal mark, and as amounts such as 1.2K, 35% or $5."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import polars as pl

from distsim.tables.cells import (
    MISSING,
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
from distsim.tables.options import TableOptions

_GROUPED = (
    r"(?i)^[-+]?(([1-9]\d{{0,2}}([{group} ']\d{{3}})+|[1-9]\d?([{group}]\d\d)+[{group}]\d{{3}}|\d*)"
    r"([{mark}]\d*)?(e[-+]?\d+)?|nan|inf|infinity)$"
)
AMOUNT = (
    r"^(?<sign>[-+(]?)(?<currency>(?:[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF) ?)?"
    r"(?<digits>-?[.,]?\d(?:[\d.,' ]*\d)?)"
    r" ?(?<scale>[kKMB万亿]|m$|bn|thousand|[mb]illion)?"
    r"(?<unit> ?(?:[%‰]|\p{Sc}|°[CF]?)| \pL+|kg|cm|km|ms|min)?\)?$"
)
_SCALES = {
    "thousand": 1e3,
    "million": 1e6,
    "billion": 1e9,
    "k": 1e3,
    "K": 1e3,
    "m": 1e6,
    "M": 1e6,
    "B": 1e9,
    "bn": 1e9,
    "万": 1e4,
    "亿": 1e8,
}


@dataclass
class Marks:
    """What a table says of the decimal mark, for a column whose own cells, such as 1,234, do not."""

    options: TableOptions
    settled: str | None = None
    is_point_in_doubt: bool = False
    """Whether 1.234 may mean 1234."""

    @classmethod
    def of(
        cls,
        rows: Sequence[Sequence[str]],
        read: Collection[int],
        separator: str | None,
        options: TableOptions,
    ) -> "Marks":
        """Other columns settle it only where they agree with the separator, since 1,2 may also be a list.

        `read` are the positions of the columns that may be read as numbers.
        """
        if options.decimal:
            return cls(options, options.decimal, options.decimal == ",")
        marked = [
            (position, cell)
            for row in rows
            for position, cell in enumerate(row)
            if ("," in cell or "." in cell) and cell not in MISSING
        ]
        cells = pl.DataFrame(marked[:5000], {"position": pl.Int64, "cell": pl.String}, orient="row")
        cell = pl.col("cell")
        columns = cells.with_columns(spelt_number(cell, mark).is_not_null().alias(mark) for mark in ".,")
        columns = columns.group_by("position").agg(
            pl.col(".", ",").all(), fraction=cell.str.contains(r"^-?0,\d").any()
        )
        has_points = columns.select((pl.col(".") & ~pl.col(",")).any()).item()
        is_number = pl.col("position").is_in(list(read)) | pl.col("fraction")
        has_commas = columns.select((pl.col(",") & ~pl.col(".") & is_number).any()).item()
        if separator == ";":
            return cls(options, "," if has_commas and not has_points else None, has_commas or not has_points)
        return cls(options, "." if has_points and not has_commas else None, has_commas and not has_points)


def as_number(sample: pl.Series, marks: Marks) -> Conversion:
    cell = column(sample)
    if sample.dtype.is_decimal() or sample.dtype in (pl.Boolean, pl.Null):
        return Conversion(cell.cast(pl.Float64))
    if sample.dtype.is_numeric():
        return Conversion(cell)
    cell = cell.cast(pl.String)
    plain = [checked(cell, cell.cast(kind, strict=False), kind) for kind in (pl.Int64, pl.Float64)]
    whole = checked(tidied(cell), tidied(cell).cast(pl.Int64, strict=False))
    present = cell.replace(MISSING, None)
    gappy = [checked(present, present.cast(kind, strict=False)) for kind in (pl.Int64, pl.Float64)]
    comma = checked(cell, cell.str.replace_many([",", "."], [".", "!"]).cast(pl.Float64, strict=False))
    comma.choices["decimal"] = ","
    fractions = [comma] * (marks.settled == ",") if marks.is_point_in_doubt else [plain[1], gappy[1]]
    by_mark = {mark: checked(tidied(cell), spelt_number(cell, mark)) for mark in ".,"}
    conversion = (
        first_fit(sample, [plain[0], gappy[0], whole, *fractions])
        or _by_mark(sample, by_mark, marks)
        or _as_amount(sample, marks)
    )
    if conversion is None:
        raise BadCell(
            first_misfit(sample, checked(tidied(cell), pl.coalesce(one.value for one in by_mark.values())))
            or first_misfit(sample, by_mark[marks.settled or "."]),
            "is not a number like the others. Correct that cell, or leave it empty.",
        )
    return conversion


def spelt_number(cell: pl.Expr, mark: str) -> pl.Expr:
    group = "," if mark == "." else "."
    signed = tidied(cell).str.replace(r"^\((.+)\)$|^(.+)-$", "-${1}${2}")
    valid = signed.str.extract(_GROUPED.format(group=group, mark=mark), 0)
    return valid.str.replace_many({group: "", " ": "", "'": "", mark: "."}).cast(pl.Float64, strict=False)


def _by_mark(sample: pl.Series, by_mark: dict[str, Conversion], marks: Marks) -> Conversion | None:
    for mark, conversion in by_mark.items():
        conversion.choices["decimal"] = mark
    if marks.settled and (settled := first_fit(sample, [by_mark[marks.settled]])):
        return settled
    fix = marks.options.either("decimal", "if decimals follow a point", "if they follow a comma", (".", ","))
    return either(
        sample, by_mark["."], by_mark[","], f"could have a decimal mark or a mark between thousands. {fix}"
    )


def _as_amount(sample: pl.Series, marks: Marks) -> Conversion | None:
    """Numbers with a scale, and with one unit throughout, which is dropped: 35% is 35."""
    cell = tidied(column(sample).cast(pl.String))
    parts = cell.str.extract_groups(AMOUNT)
    sign, currency, digits, scale, unit = (
        parts.struct.field(name).fill_null("") for name in ("sign", "currency", "digits", "scale", "unit")
    )
    if not values(sample, scale.is_in(["k", "K"])).any():  # without thousands, m may be metres or minutes
        unit, scale = unit + scale.str.extract("^(m)$").fill_null(""), scale.replace("m", "")
    units = (currency + unit).str.strip_chars().str.replace(r"(\pL{3})s$", "${1}")
    found = values(sample, units.filter(units != ""))
    usual = found[0] if len(found) else ""
    if not usual and values(sample, scale == "").all():
        return None
    # Beside 35%, a bare 0.4 could be either; beside $5, a bare 7 is in dollars.
    is_money = pl.Series([usual]).str.contains(r"^(\w*\p{Sc}|[A-Z]{3})$").item()
    has_unit = (units == usual) | ((units == "") & ((digits == "0") | is_money))
    factor = scale.replace_strict(_SCALES, default=1.0) * pl.when(sign.is_in(["-", "("])).then(-1).otherwise(
        1
    )
    by_mark = {
        mark: checked(cell, pl.when(has_unit).then((spelt_number(digits, mark) * factor).round(9)))
        for mark in ".,"
    }
    if usual in ("$", "£") and not marks.settled and not marks.is_point_in_doubt:
        marks = replace(marks, settled=".")
    by_point = [] if marks.is_point_in_doubt or sample.cast(pl.String).str.contains(",").any() else ["."]
    conversion = first_fit(sample, [by_mark[mark] for mark in by_point]) or _by_mark(sample, by_mark, marks)
    if conversion is None:
        odd = first_misfit(sample, checked(cell, pl.coalesce(one.value for one in by_mark.values())))
        odd = odd or first_misfit(sample, by_mark["."])
        raise BadCell(odd, "is not an amount like the others. Write all in one unit, or leave it empty.")
    example = sample.to_frame().filter((units != "") | (scale != ""))
    written, read = example.item(0, 0), example.select(conversion.value).item(0, 0)
    return replace(conversion, note=f"holds amounts such as {written!r}, read as {read:,.12g}")
