"""The groups and the pairs of ids that a run's methods are given."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from distsim.errors import InputError, suggest
from distsim.scenarios.roster_reading import read_ids
from distsim.scenarios.scenario import Scenario

_ENDS = ("source", "target"), ("listener", "speaker")


def group_code(scenario: Scenario, name: Any) -> int:
    codes = {"regular": 0} | {key: code for code, key in enumerate(scenario.groups, 1)}
    for key in str(name), f"campaigns.{name}", str(name).lower(), f"{name}s".lower():
        if key in codes:
            return codes[key]
    raise InputError(f"assign() knows no group {name!r}. {suggest(str(name), codes)}")


def read_pairs(what: str, pairs: Any) -> tuple[Any, Any, np.ndarray | None]:
    """The listeners' ids, the speakers' ids and any weights."""
    fault = InputError(
        f"{what} takes (listener, speaker) pairs, such as [(3, 5)], or a table with the columns source and "
        "target. A third item, or a column weight, is the link's weight."
    )
    if isinstance(pairs, pl.LazyFrame):
        pairs = pairs.collect()
    if hasattr(pairs, "columns"):
        names = {str(name).lower(): name for name in getattr(pairs, "column_names", pairs.columns)}
        if ends := next((ends for ends in _ENDS if set(ends) <= names.keys()), None):
            columns = [pairs[names[name]] for name in (*ends, "weight") if name in names]
            if what == "add_links()" and "weight" not in names and (others := names.keys() - set(ends)):
                raise InputError(
                    f"{what} does not know the column {names[min(others)]!r}. Name it weight, or drop it."
                )
        elif len(names) == 2 and names.keys().isdisjoint(sum(_ENDS, ("weight",))):
            columns = [pairs[name] for name in names.values()]
        else:
            raise fault
    elif isinstance(pairs, np.ndarray) and pairs.ndim == 2 and pairs.dtype.kind in "iu":
        columns = list(pairs.T)
    elif isinstance(pairs, np.ndarray) and pairs.ndim == 2 and _has_whole_ids(pairs):
        columns = [*pairs.T[:2].astype(np.int64), *pairs.T[2:]]
    else:
        rows: list[Any] = (
            list(pairs) if isinstance(pairs, Iterable) and not isinstance(pairs, str | dict) else [None]
        )
        if not all(isinstance(row, tuple | list | np.ndarray) and len(row) == len(rows[0]) for row in rows):
            raise fault
        columns = [list(column) for column in zip(*rows, strict=True)] if rows else [[], []]
    if len(columns) not in (2, 3):
        raise fault
    try:
        weights = np.array(columns[2], np.float64) if len(columns) == 3 else None
    except (TypeError, ValueError):
        raise fault from None
    return read_ids(what, columns[0]), read_ids(what, columns[1]), weights


def _has_whole_ids(pairs: np.ndarray) -> bool:
    """An array with weights holds its ids as floats, which are exact only up to 2⁵³."""
    ids = pairs[:, :2]
    return pairs.dtype == np.float64 and bool(np.all((np.abs(ids) < 2**53) & (ids == np.floor(ids))))
