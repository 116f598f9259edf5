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
        conditions = counts.select(counts[name] for name in sorted(set(counts.columns) - {CLASS, COUNT}))
        points, cell_points = distinct_rows(conditions)
        classes = counts[CLASS].unique().sort()
        codes = classes.search_sorted(counts[CLASS]).to_numpy()
        return cls(points, classes, cell_points, codes, counts[COUNT].cast(pl.Float64).to_numpy())

    def only(self, names: list[str]) -> Self:
        """The table as some of its conditions see it."""
        points, merged = distinct_rows(self.points.select(self.points[name] for name in sorted(names)))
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
    """A frame's distinct rows in sorted order, and the position among them of each of its rows."""
    order = frame.select(pl.arg_sort_by(frame.columns)).to_series()
    ordered = frame[order]
    is_new = ordered.select(pl.any_horizontal(pl.all().ne_missing(pl.all().shift())).alias("new"))["new"]
    positions = np.empty(len(frame), np.intp)
    positions[order.to_numpy()] = is_new.cum_sum().to_numpy() - 1
    return ordered.filter(is_new), positions
