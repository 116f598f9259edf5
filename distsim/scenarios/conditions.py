"""Whom a group's `where` holds for."""

from typing import Any

import numpy as np
import polars as pl

from distsim.collective import Collective, Rank, all_gather
from distsim.errors import InputError
from distsim.settings import as_toml

_MOST_LISTED = 20
_TRUTHS = {"true": 1, "false": 0}


def holds(key: str, column: pl.Series, wanted: Any, rank: Rank) -> Collective[np.ndarray]:
    """Which cells have the value, or one of a tuple of them. Each value must be some agent's."""
    values = wanted if isinstance(wanted, tuple) else (wanted,)
    cells = _comparable(column)
    typed = pl.Series([_like(value, cells.dtype) for value in values], dtype=cells.dtype, strict=False)
    rows = cells.is_in(typed.implode()).fill_null(False)
    present = typed.is_in(cells.filter(rows).unique().implode()).fill_null(False).to_numpy()
    present = np.any((yield from all_gather(present, rank)), axis=0)
    if not present.all():
        own = column.drop_nulls().unique().sort().head(_MOST_LISTED + 1)
        others = pl.concat((yield from all_gather(own, rank))).unique().sort()
        others = others if others.dtype == pl.Boolean else _comparable(others)
        listed = ", ".join(map(as_toml, others.head(_MOST_LISTED))) + ", …" * (len(others) > _MOST_LISTED)
        raise InputError(
            f"{key} asks for {column.name} = {as_toml(values[present.argmin()])}, which no agent has. "
            + (f"Choose from: {listed}." if listed else "That column is empty.")
        )
    return rows.to_numpy()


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
