"""Whom a group's `where` holds for."""

from typing import Any

import numpy as np
import polars as pl

from distsim.collective import Collective, Rank, all_gather
from distsim.errors import InputError
from distsim.progress import counted
from distsim.settings import as_toml

_MOST_LISTED = 20
_TRUTHS = {"true": 1, "false": 0}


def holds(key: str, column: pl.Series, wanted: Any, rank: Rank) -> Collective[tuple[np.ndarray, list[str]]]:
    """Which cells have the value, or one of a tuple of them, and notes. Each value must be some agent's."""
    values = wanted if isinstance(wanted, tuple) else (wanted,)
    cells = _comparable(column)
    typed = pl.Series([_like(value, cells.dtype) for value in values], dtype=cells.dtype, strict=False)
    if len(typed) == typed.count() == 1:  # much the quicker
        rows = cells.eq_missing(typed).to_numpy()
        present = rows.any(keepdims=True)
    else:
        rows = cells.is_in(typed.implode()).fill_null(False).to_numpy()
        present = typed.is_in(cells.filter(rows).unique().implode()).fill_null(False).to_numpy()
    present = np.any((yield from all_gather(present, rank)), axis=0)
    if not present.all():
        raise InputError(
            f"{key} asks for {column.name} = {as_toml(values[present.argmin()])}, which no agent has. "
            + (yield from _choices(column, rank))
        )
    is_near = _bare(cells).is_in(_bare(typed).implode()) if cells.dtype == pl.String else None
    if is_near is not None and (near := sum((yield from all_gather(is_near.sum() - int(rows.sum()), rank)))):
        return rows, [
            f"{key} leaves out {counted(int(near), 'agent')} whose {column.name!r} differs from a wanted "
            "value only in letter case or punctuation."
        ]
    return rows, []


def _choices(column: pl.Series, rank: Rank) -> Collective[str]:
    own = column.drop_nulls().unique().sort().head(_MOST_LISTED + 1)
    values = pl.concat((yield from all_gather(own, rank))).unique().sort()
    values = values if values.dtype == pl.Boolean else _comparable(values)
    listed = ", ".join(map(as_toml, values.head(_MOST_LISTED))) + ", …" * (len(values) > _MOST_LISTED)
    return f"Choose from: {listed}." if listed else "That column is empty."


def _bare(texts: pl.Series) -> pl.Series:
    return texts.str.normalize("NFKC").str.to_lowercase().str.strip_chars(" .,;")


def _comparable(column: pl.Series) -> pl.Series:
    """Integers, floats or text."""
    if column.dtype == pl.Boolean:
        return column.cast(pl.Int8)
    if column.dtype.is_decimal():
        return column.cast(pl.Float64)
    return column if column.dtype.is_numeric() else column.cast(pl.String)


def _like(value: bool | int | float | str, kind: pl.DataType) -> Any:
    """The value as a cell of that type, since a file does not say whether 1 is a number or a name."""
    if kind == pl.String:
        return value if isinstance(value, str) else as_toml(value)
    if isinstance(value, str):
        try:
            value = _TRUTHS.get(value.lower(), value)
            value = int(value) if str(value).lstrip("-").isdecimal() else float(value)
        except ValueError:
            return None
    if not abs(value) < 2**127:
        return None
    return float(value) if kind.is_float() else int(value) if value == int(value) else None
