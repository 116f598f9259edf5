"""Nodes' attributes as typed columns. No value is refused: what fits no other type is text."""

from collections.abc import Callable, Mapping, Sequence
from datetime import date, time, timedelta
from enum import Enum
from numbers import Integral, Number, Real
from types import NoneType
from typing import Any, Literal
from uuid import UUID

import numpy as np
import polars as pl

from distsim.graphs.reading.numbering import UNKNOWN

Declared = Literal["number", "real", "boolean", "text", "several"]
"""What a file says of an attribute. `several` is a list, a drawing, or a value that changes over time."""

_TRUTHS = bool, np.bool_
_SCALARS = str, Number, date, time, timedelta, Enum, UUID, np.datetime64, *_TRUTHS
_DECLARED: dict[str, Declared] = {
    **dict.fromkeys(("int", "integer", "long", "short", "byte", "biginteger"), "number"),
    **dict.fromkeys(("float", "double", "bigdecimal"), "real"),
    "boolean": "boolean",
}
_MOST_CELLS = 50_000_000
_ALWAYS_KEPT = 100


def declare(types: dict[str, Declared], name: str, written: str) -> None:
    """Note a type of GraphML or GEXF. NetworkX declares an attribute once for each type that it has."""
    kind = "several" if written.lower().startswith("list") else _DECLARED.get(written.lower(), "text")
    both = {kind, types.get(name, kind)}
    types[name] = kind if len(both) == 1 else "real" if both == {"number", "real"} else "text"


def node_table(
    columns: Mapping[str, Callable[[], Sequence[Any]]], types: Mapping[str, Declared] | None, nodes: int
) -> tuple[pl.DataFrame | None, list[str]]:
    """With `types` the cells are a file's text, and otherwise Python's objects. Also gives notes."""
    names, notes = list(columns), []
    # Where each node has attributes of its own, the table would grow with the square of the nodes.
    if len(names) > (most := max(_MOST_CELLS // max(nodes, 1), _ALWAYS_KEPT)):
        notes.append(f"The nodes have {len(names):,} attributes. Only the first {most:,} are kept.")
        del names[most:]
    typed = {}
    for name in names:
        cells = columns[name]()
        column = _from_objects(cells) if types is None else _from_text(cells, types.get(name, "number"))
        if column.count():
            typed[_text(name)] = column
    return pl.DataFrame(typed) if typed else None, notes


def renumbered(table: pl.DataFrame, numbers: np.ndarray) -> pl.DataFrame:
    """Row r becomes row `numbers[r]`, or goes if that is `UNKNOWN`. Merged rows keep their first values."""
    order = np.argsort(numbers, kind="stable")[: np.count_nonzero(numbers != UNKNOWN)]
    table, rows = table[order], pl.Series(numbers[order])
    if rows.n_unique() == len(rows):
        return table
    return table.select(pl.all().backward_fill().over(rows)).filter(rows.is_first_distinct())


def _from_text(cells: Sequence[str | None], declared: Declared) -> pl.Series:
    texts = pl.Series([] if declared == "several" else cells, dtype=pl.String).str.strip_chars()
    texts = texts.set(texts.eq_missing(""), None)
    if declared == "text":
        return texts
    if declared == "boolean":
        truths = {"true": True, "false": False, "1": True, "0": False}
        typed = texts.str.to_lowercase().replace_strict(truths, default=None, return_dtype=pl.Boolean)
    elif declared == "number" and texts.str.contains(r"^[-+]?\d+$").all():
        typed = texts.cast(pl.Int64, strict=False)
    else:
        typed = texts.cast(pl.Float64, strict=False)
    if typed.count() < texts.count():
        return texts
    return typed.fill_nan(None) if typed.dtype.is_float() else typed


def _from_objects(cells: Sequence[Any]) -> pl.Series:
    kinds = set(map(type, cells)) - {NoneType}
    if kinds == {float}:
        return pl.Series(cells, dtype=pl.Float64).fill_nan(None)
    if kinds not in ({int}, {str}, {bool}):
        scalars = {kind for kind in kinds if issubclass(kind, _SCALARS)}
        cells = [cell if type(cell) in scalars and not _is_nan(cell) else None for cell in cells]
        kinds = set(map(type, cells)) - {NoneType}

    def are(*wanted: type) -> bool:
        return all(issubclass(kind, wanted) for kind in kinds)

    def column(convert: Callable[[Any], Any], dtype: Any) -> pl.Series:
        if kinds == {convert}:
            return pl.Series(cells, dtype=dtype)
        return pl.Series([None if cell is None else convert(cell) for cell in cells], dtype=dtype)

    try:
        if are(*_TRUTHS):
            return column(bool, pl.Boolean)
        if are(Integral, *_TRUTHS):
            return column(int, pl.Int64)
        if are(Real, *_TRUTHS) and not any(
            isinstance(cell, Integral) and abs(int(cell)) > 2**53 for cell in cells
        ):
            return column(float, pl.Float64)
        if kinds == {date}:
            return pl.Series(cells, dtype=pl.Date)
        return column(str, pl.String)
    except (OverflowError, TypeError, ValueError):  # an integer beyond 64 bits, or text that is not Unicode
        return column(_text, pl.String)


def _is_nan(cell: Any) -> bool:
    """Which is how pandas marks a gap in a column of any type."""
    return isinstance(cell, float | np.floating | date) and cell != cell


def _text(cell: Any) -> str:
    text = hex(cell) if isinstance(cell, int) and cell.bit_length() > 2000 else str(cell)  # str() has a limit
    return text.encode(errors="backslashreplace").decode()
