"""A decision table reduced to its distinct points, which is all that any model depends on."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

# Beside the user's condition columns, under names that theirs will not have.
CLASS, COUNT = "<class>", "<count>"


@dataclass
class DecisionTable:
    """Distinct condition values (points), and cells: so many rows of one class at one point.

    Points are sorted, with their columns in name order, so the input's order cannot change a bit of any sum.
    """

    points: pl.DataFrame
    classes: pl.Series
    cell_points: np.ndarray
    cell_classes: np.ndarray
    cell_sizes: np.ndarray
    distances: dict[Any, np.ndarray] = field(default_factory=dict, init=False)
    """Finished neighbour searches, which models with the same metric share."""

    @classmethod
    def from_counts(cls, counts: pl.DataFrame) -> Self:
        """One cell for each row of conditions, CLASS and COUNT, in order. Rows may repeat."""
        conditions = pl.DataFrame([counts[name] for name in sorted(set(counts.columns) - {CLASS, COUNT})])
        points, cell_points = distinct_rows(conditions)
        classes, cell_classes = distinct_rows(counts[CLASS].to_frame())
        return cls(
            points, classes.to_series(), cell_points, cell_classes, counts[COUNT].cast(pl.Float64).to_numpy()
        )

    def only(self, names: list[str]) -> Self:
        """The table as some of its conditions see it."""
        points, merged = distinct_rows(pl.DataFrame([self.points[name] for name in sorted(names)]))
        return type(self)(points, self.classes, merged[self.cell_points], self.cell_classes, self.cell_sizes)

    @cached_property
    def sizes(self) -> np.ndarray:
        """Rows at each point."""
        return np.bincount(self.cell_points, self.cell_sizes, len(self.points))

    def members(self, index: int) -> np.ndarray:
        """Rows of one class at each point."""
        cells = self._cells_by_class[index]
        return np.bincount(self.cell_points[cells], self.cell_sizes[cells], len(self.points))

    @cached_property
    def _cells_by_class(self) -> list[np.ndarray]:
        narrow = self.cell_classes.astype(np.min_scalar_type(len(self.classes)))  # NumPy radix-sorts these
        ends = np.bincount(narrow, minlength=len(self.classes)).cumsum()
        return np.split(np.argsort(narrow, kind="stable"), ends[:-1])


def numeric_columns(schema: pl.Schema) -> list[str]:
    return [name for name, kind in schema.items() if kind.is_numeric() and name not in (CLASS, COUNT)]


def is_present(name: str, schema: pl.Schema) -> pl.Expr:
    return (
        pl.col(name).is_finite().fill_null(False) if schema[name].is_float() else pl.col(name).is_not_null()
    )


def distinct_rows(frame: pl.DataFrame) -> tuple[pl.DataFrame, np.ndarray]:
    """The distinct rows of a frame without nulls, sorted, and the position among them of each of its rows."""
    keys, span = np.zeros(len(frame), np.int64), 1
    for index, column in enumerate(frame, 1):
        # Each column adds a digit to one integer key, which is far quicker to sort than rows.
        digits, base = _ordinals(column)
        keys, span = keys * base + digits, span * base
        if span >= 1 << 30 or base >= len(frame) or index == frame.width:
            keys, span = _ranks(keys, span)
            if span == len(frame):
                break
    examples = np.empty(span, np.uint32)
    examples[keys] = np.arange(len(frame), dtype=np.uint32)
    return frame[examples], keys


def _ordinals(column: pl.Series) -> tuple[np.ndarray, int]:
    """Whole numbers in the order of a column's values, and a bound on them."""
    if column.dtype in (pl.Int64, pl.UInt32) and len(column):
        values = column.to_numpy().astype(np.int64, copy=False)
        if (span := int(values.max()) - int(least := values.min()) + 1) <= len(values):
            return values - least, span
    if column.dtype in (pl.Int64, pl.Float64):
        return _ranks(column.to_numpy(), None)
    distinct = column.unique().sort()
    return distinct.search_sorted(column).to_numpy(), len(distinct)


def _ranks(keys: np.ndarray, span: int | None) -> tuple[np.ndarray, int]:
    if span is None or span > 8 * len(keys):
        distinct, ranks = np.unique(keys, return_inverse=True)
        return ranks, len(distinct)
    occurs = np.zeros(span, bool)
    occurs[keys] = True
    return (np.cumsum(occurs) - 1).take(keys), int(occurs.sum())
