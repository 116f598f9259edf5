"""What an id means, in graphs and logs alike: one account, however it is spelt, or none if it is unknown.

`resolve_ids` is meant for the distinct ids, so that its cost does not grow with the rows.
"""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from distsim.errors import InputError
from distsim.tables.cells import MISSING, ROUNDED, clean
from distsim.tables.options import TableOptions

PLACEHOLDERS = (
    *filter(None, MISSING),
    *("nan", "NaN", "NAN", "none", "NONE", "Null", "undefined", "(null)", "(none)", "--", "#VALUE!", "#REF!"),
    *("#NAME?", "[deleted]", "[Deleted]", "[removed]", "(deleted)", "<deleted>", "[unknown]", "<unknown>"),
    *("unknown", "Unknown", "UNKNOWN", "anonymous", "Anonymous", "[anonymous]", "Deleted Account"),
    "Deleted User",
)
"""-1 is one too, where no other id is negative."""

_ID = pl.col("id")
_NUMBER_LIKE = r"^-?\d[\d.,' ]*([eE]\+\d+)?$"
_GROUPED = r"^-?[1-9]\d{{0,2}}([{marks}' ]\d{{3}})+$"
_EXACT_POWERS = 10**10  # R writes 100000 as 1e+05; spreadsheets round from twelve digits up
LONG_ID = 10**16
_SAME_LETTER = (26 * 4 + 10) / 62**2  # the chance that two base62 characters differ at most in case


def resolve_ids(ids: pl.Series, options: TableOptions, source: str) -> pl.Series:
    """Each id in its one spelling, in the same order, and null for a placeholder. Two may become equal.

    Give all the ids that are to be compared in one call. The result has integers if every id is one.
    `source` says in errors where the ids are from. Rounded ids are refused, and so are ids that differ
    only in letter case or a leading @, unless `fold_ids` says what they are.
    """
    name = ids.name
    if not ids.dtype.is_integer():
        text = _apply(ids.cast(pl.String), clean(_ID))
        listed = PLACEHOLDERS if options.placeholders is None else options.placeholders
        text = _settle_case(_without(text, listed), options, source)
        ids = _respell_numbers(text, options, source)
    _refuse_lost_digits(ids, source)
    if options.placeholders is not None:
        return _without(ids, options.placeholders).alias(name)
    is_marker = ids.dtype.is_signed_integer() and ids.min() == -1
    return (_without(ids, ["-1"]) if is_marker else ids).alias(name)


def respelling(ids: pl.Series, resolved: pl.Series) -> Callable[[pl.Expr], pl.Expr] | None:
    """What turns a column of the distinct `ids` into their `resolved` forms. None if they are the same."""
    if ids.dtype == resolved.dtype and ids.equals(resolved):
        return None
    changed = ids.cast(pl.String).ne_missing(resolved.cast(pl.String))
    wide = resolved.dtype if ids.dtype == resolved.dtype else pl.String
    old, new = ids.filter(changed).cast(wide), resolved.filter(changed).cast(wide)
    kind = resolved.dtype
    return lambda column: (column.cast(wide).replace(old, new) if len(old) else column).cast(kind)


def resolved_column(column: pl.Expr, ids: pl.Series, options: TableOptions, source: str) -> pl.Expr:
    """A column's ids, given the distinct ones, where no other column's are to be compared with them."""
    respell = respelling(ids, resolve_ids(ids, options, source))
    return respell(column) if respell else column


def placeholder_advice(options: TableOptions) -> str:
    """A sentence for the error about a missing id."""
    setting = options.setting("placeholders", [])
    return f"If such a value is a real id, list your own placeholders, or none: {setting}."


def combined_id(parts: Sequence[pl.Expr]) -> pl.Expr:
    """One id from several resolved ones, such as `channel/17`. It is missing if any of them is."""
    if len(parts) == 1:
        return parts[0]
    escaped = (part.cast(pl.String).str.replace_many({"\\": "\\\\", "/": "\\/"}) for part in parts)
    return pl.concat_str(escaped, separator="/")


def folded_id(ids: pl.Expr) -> pl.Expr:
    return ids.str.strip_prefix("@").str.to_lowercase()


def is_case_sensitive(ids: pl.Series) -> bool:
    """Whether ids are random codes of both cases, such as base62, whose twins can be put down to chance."""
    if ids.dtype != pl.String or len(ids := ids.drop_nulls().unique()) < 4:
        return False
    rest = ids.str.slice(1)
    upper, lower = (int(rest.str.count_matches(letters).sum()) for letters in ("[A-Z]", "[a-z]"))
    lengths = ids.str.len_chars()
    length = int(lengths.mode().min())  # type: ignore[arg-type]
    is_mixed = ids.str.contains("[A-Z]") & ids.str.contains("[a-z]")
    if not (
        0.25 * (upper + lower) < upper < 0.75 * (upper + lower)
        and ids.str.contains(r"\d.*[A-Za-z]|[a-z][A-Z].*[a-z][A-Z]").any()
        and 2 * is_mixed.sum() > len(ids)
        and ((lengths - length).abs() <= 1).sum() >= 0.9 * len(ids)
    ):
        return False
    # A program that changed the case of some ids leaves twins that are all of one case.
    flattened = (_apply(ids, _ID.str.to_lowercase().is_duplicated()) & ~is_mixed).sum()
    return flattened <= 5 * len(ids) ** 2 * _SAME_LETTER**length


def _apply(ids: pl.Series, expression: pl.Expr) -> pl.Series:
    return ids.to_frame("id").lazy().select(expression.alias("id")).collect().to_series()


def _without(ids: pl.Series, placeholders: Sequence[str]) -> pl.Series:
    listed = pl.Series(placeholders, dtype=pl.String).cast(ids.dtype, strict=False).drop_nulls()
    is_unknown = ids.is_in(listed.implode())
    return ids.set(is_unknown.fill_null(False), None) if is_unknown.any() else ids


def _refuse_lost_digits(ids: pl.Series, source: str) -> None:
    """A spreadsheet keeps 15 digits, or the 6 that it showed, and JavaScript 17. The rest become zeros."""
    if not ids.dtype.is_integer() or (ids.max() or 0) < LONG_ID:  # type: ignore[operator]
        return
    long = ids.filter(ids >= LONG_ID)
    if (long % 100 == 0).all() and long.n_unique() > 2:
        kept = long.cast(pl.String).str.strip_chars_end("0").str.len_bytes().max()
        if kept in (6, 14, 15, 16, 17):
            raise InputError(f"In {source}, every long id ends in zeros. {long[0]} {ROUNDED}")


def _settle_case(ids: pl.Series, options: TableOptions, source: str) -> pl.Series:
    if options.fold_ids is False or (folded := _apply(ids, folded_id(_ID))).equals(ids):
        return ids
    if options.fold_ids:
        return folded
    if _count_distinct(folded) == _count_distinct(ids):
        return ids
    spellings = ids.drop_nulls().unique().to_frame("id")
    same = _ID.str.strip_prefix("@") if is_case_sensitive(ids) else folded_id(_ID)
    twins = spellings.with_columns(same=same).filter(pl.col("same").is_duplicated()).sort("same", "id")
    if twins.is_empty():
        return ids
    raise InputError(
        f"In {source}, {len(twins):,} ids differ from another only in letter case or a leading @, such as "
        f"{twins['id'][0]!r} and {twins['id'][1]!r}. "
        + options.either("fold_ids", "if they are the same", "if they are not")
    )


def _count_distinct(ids: pl.Series) -> int:
    """By sorting hashes, which is ten times quicker than comparing texts."""
    return int(np.count_nonzero(np.diff(np.sort(ids.hash().to_numpy())))) + 1


def _respell_numbers(ids: pl.Series, options: TableOptions, source: str) -> pl.Series:
    """12.0, 1,000 and 1e+05 as plain integers, unless ids such as 1.5 show that the marks matter."""
    numbers = ids.filter(ids.str.contains(_NUMBER_LIKE))
    if len(marked := numbers.filter(numbers.str.contains(r"[.,' +]")).unique().sort()):
        if len(floats := marked.filter(marked.str.contains(r"^\d{17,}[.,]0$"))):
            raise InputError(f"In {source}, {floats[0]!r} {ROUNDED}")
        is_power = marked.str.contains("+", literal=True)
        powers, marked = marked.filter(is_power), marked.filter(~is_power)
        ids = ids.replace(powers, _whole_powers(powers, source))
        if (plain := _without_marks(marked, numbers, options, source)) is not None:
            ids = ids.replace(marked, plain)
    if len(numbers) < ids.count():
        return ids
    integers = ids.cast(pl.Int64, strict=False)
    return integers if integers.cast(pl.String).equals(ids) else ids


def _whole_powers(powers: pl.Series, source: str) -> pl.Series:
    values = powers.str.replace(",", ".").cast(pl.Float64, strict=False)
    if len(rounded := powers.filter(values.abs() >= _EXACT_POWERS)):
        raise InputError(f"In {source}, {rounded[0]!r} {ROUNDED}")
    whole = values.cast(pl.Int64, strict=False)
    return whole.cast(pl.String).zip_with((whole == values).fill_null(False), powers)


def _without_marks(
    marked: pl.Series, numbers: pl.Series, options: TableOptions, source: str
) -> pl.Series | None:
    readings = {}
    for mark in options.decimal or ".,":
        whole = marked.str.replace(rf"[{mark}]0+$", "")
        is_grouped = whole.str.contains(_GROUPED.format(marks=".,".replace(mark, "")))
        if (is_grouped | whole.str.contains(r"^(0|-?[1-9]\d*)$")).all():
            readings[mark] = whole.str.replace_all(r"[.,' ]", "")
    if len(readings) < 2 or readings["."].equals(readings[","]):
        return next(iter(readings.values()), None)
    # All are like 1.000 or 1,000. A program that writes decimals gives them to every id.
    if "," in marked[0] or numbers.n_unique() == len(marked):
        return readings["."]
    raise InputError(
        f"In {source}, the id {marked[0]!r} could be {readings['.'][0]} or {readings[','][0]}. Say which "
        f"with {options.setting('decimal', '.')} or {options.setting('decimal', ',')}."
    )
