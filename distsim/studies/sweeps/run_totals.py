"""Which runs are done, and their running sums. It grows with the points, and not with the runs."""

import math
from bisect import bisect
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from distsim.scenarios.settling import MEASURES, still_moving
from distsim.studies.sweeps.batches import CURVE_UNIT, FinishedBatch
from distsim.studies.sweeps.study import Study

_UNIT = 2**62
_MOVEMENT_UNIT = 2.0**32


@dataclass(slots=True)
class PointTotals:
    """One point's sums. They are exact integers, so that no order of arrival can change a bit."""

    edges: list[int] = field(default_factory=list)
    """The replicates that are done, as start, stop, start, stop."""
    count: int = 0
    failed: int = 0
    sums: tuple[int, ...] = (0,) * 2 * len(MEASURES)
    """Of each measure, then of each one's square."""
    curves: np.ndarray | None = None
    movement: Any = 0
    """Summed over the `watched` runs, whose movement is known."""
    watched: int = 0

    def add(self, start: int, stop: int, sums: list[int]) -> None:
        place = bisect(self.edges, start)
        assert place % 2 == 0 and stop <= [*self.edges, stop][place], "a run was made twice"
        self.edges = sorted(set(self.edges) ^ {start, stop})
        self.count += stop - start
        self.sums = tuple(before + more for before, more in zip(self.sums, sums, strict=True))

    def missing(self, replicates: int) -> list[range]:
        bounds = [0, *(min(edge, replicates) for edge in self.edges), replicates]
        return [range(*gap) for gap in zip(bounds[::2], bounds[1::2], strict=True) if gap[0] < gap[1]]

    def moving(self) -> list[str]:
        """The measures whose means are not known to have settled."""
        if not self.watched:
            return list(MEASURES)
        return still_moving(self.movement / (self.watched * _MOVEMENT_UNIT), self.watched)

    def statistics(self) -> dict[str, float | None]:
        """Each measure's mean and standard error."""
        count, found = self.count, {}
        for name, total, squares in zip(MEASURES, self.sums, self.sums[len(MEASURES) :], strict=False):
            found[name] = total / (count * _UNIT) if count else None
            spread = count * squares - total * total
            found[f"{name}_se"] = math.sqrt(spread / (count - 1)) / (count * _UNIT) if count > 1 else None
        return found


class RunTotals:
    def __init__(self, study: Study) -> None:
        self.study = study
        self.tallies = [PointTotals() for _ in study.points]

    def add(self, outcome: FinishedBatch) -> None:
        points, replicates = outcome.points, outcome.replicates
        if len(points):
            starts = np.flatnonzero(np.r_[True, (np.diff(points) != 0) | (np.diff(replicates) != 1)])
            exact = (outcome.measures * _UNIT).astype(np.int64).astype(object)
            sums = np.add.reduceat(np.hstack([exact, exact * exact]), starts).tolist()
            stops = replicates[np.r_[starts[1:], len(points)] - 1] + 1
            spans = zip(
                points[starts].tolist(), replicates[starts].tolist(), stops.tolist(), sums, strict=True
            )
            for point, *span in spans:
                self.tallies[point].add(*span)
            if outcome.movements is not None:
                units = np.rint(np.nan_to_num(outcome.movements, nan=1) * _MOVEMENT_UNIT).astype(np.int64)
                for point, piece in zip(points[starts].tolist(), np.split(units, starts[1:]), strict=True):
                    self.tallies[point].movement += piece.sum(axis=0)
                    self.tallies[point].watched += len(piece)
        for point, curves in outcome.curves:
            tally = self.tallies[point]
            tally.curves = curves if tally.curves is None else tally.curves + curves
        for failure in outcome.failures:
            self.tallies[failure.point].failed += 1

    def labelled(self, points: np.ndarray | list[int], table: pl.DataFrame) -> pl.DataFrame:
        """The table, after the varied keys of the point that each of its rows belongs to."""
        labels = self.study.labels
        return labels[points].hstack(table) if labels.width else table

    def tables(self) -> dict[str, pl.DataFrame]:
        """The summary, and the trajectories and histograms if the study asks for them."""
        rows = [{"replicates": t.count, **t.statistics(), "failed": t.failed} for t in self.tallies]
        schema = {name: pl.Int64 if name in ("replicates", "failed") else pl.Float64 for name in rows[0]}
        tables = {"points": self.labelled(np.arange(len(rows)), pl.DataFrame(rows, schema=schema))}
        bins = self.study.sweep.histogram_bins
        curves = {point: _mean_and_error(t) for point, t in enumerate(self.tallies) if t.curves is not None}
        if curves and self.study.sweep.trajectories:
            by_tick = [c[:, : c.shape[1] - bins].reshape(2, -1, len(MEASURES)) for c in curves.values()]
            lengths = [piece.shape[1] for piece in by_tick]
            ticks = np.concatenate([np.arange(1, length + 1) for length in lengths])
            columns = {"tick": ticks, **_columns(MEASURES, np.concatenate(by_tick, axis=1))}
            tables["trajectories"] = self.labelled(np.repeat(list(curves), lengths), _frame(columns))
        if curves and bins:
            edges = np.tile(np.arange(bins), len(curves))
            shares = np.concatenate([c[:, -bins:, None] for c in curves.values()], axis=1)
            columns = {"low": edges / bins, "high": (edges + 1) / bins, **_columns(("share",), shares)}
            tables["histograms"] = self.labelled(np.repeat(list(curves), bins), _frame(columns))
        return tables


def _mean_and_error(tally: PointTotals) -> np.ndarray:
    assert tally.curves is not None
    mean, mean_square = tally.curves / (CURVE_UNIT * tally.count)
    return np.array([mean, np.sqrt(np.maximum(mean_square - mean * mean, 0) / (tally.count - 1 or np.nan))])


def _columns(names: tuple[str, ...], values: np.ndarray) -> dict[str, np.ndarray]:
    """From [(mean, standard error), row, name]."""
    return {
        name + suffix: values[kind, :, index]
        for index, name in enumerate(names)
        for kind, suffix in enumerate(("", "_se"))
    }


def _frame(columns: dict[str, np.ndarray]) -> pl.DataFrame:
    return pl.DataFrame(columns, nan_to_null=True)
