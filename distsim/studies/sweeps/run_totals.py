"""Which runs are done, and their running sums. It grows with the points, and not with the runs."""

import math
from bisect import bisect
from collections import Counter
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any

import numpy as np
import polars as pl

from distsim.progress import counted
from distsim.scenarios.settling import still_moving
from distsim.studies.sweeps.batches import FinishedBatch
from distsim.studies.sweeps.curves import added, mean_and_error
from distsim.studies.sweeps.measures import FIRST_MEASURES, leading
from distsim.studies.sweeps.study import Study

_UNIT = 2**62
_MOVEMENT_UNIT = 2.0**32


@dataclass(slots=True)
class PointTotals:
    """One point's sums. They are exact integers, so that no order of arrival can change a bit."""

    measures: tuple[str, ...]
    """The study's."""
    edges: list[int] = field(default_factory=list)
    """The replicates that are done, as start, stop, start, stop."""
    count: int = 0
    failed: int = 0
    sums: tuple[int, ...] = ()
    """Of each measure, of each one's square, and of the runs that lack each."""
    curves: np.ndarray | None = None
    movement: Any = 0
    """Summed over the `watched` runs, whose movement is known."""
    watched: int = 0

    def add(self, start: int, stop: int, sums: list[int]) -> None:
        place = bisect(self.edges, start)
        assert place % 2 == 0 and stop <= [*self.edges, stop][place], "a run was made twice"
        self.edges = sorted(set(self.edges) ^ {start, stop})
        self.count += stop - start
        self.sums = tuple(before + more for before, more in zip_longest(self.sums, sums, fillvalue=0))

    def missing(self, replicates: int) -> list[range]:
        bounds = [0, *(min(edge, replicates) for edge in self.edges), replicates]
        return [range(*gap) for gap in zip(bounds[::2], bounds[1::2], strict=True) if gap[0] < gap[1]]

    @property
    def known(self) -> list[str]:
        """The measures that every run has."""
        lacking = self.sums[2 * len(self.measures) :]
        return [name for name, runs in zip(self.measures, lacking, strict=False) if not runs]

    def moving(self) -> list[str]:
        """The measures whose means are not known to have settled."""
        if not self.watched:
            return self.known
        moving = still_moving(self.movement / (self.watched * _MOVEMENT_UNIT), self.watched, self.measures)
        return [name for name in self.known if name in moving]

    @property
    def is_moving(self) -> bool:
        return any(name != "polarisation" or name in leading(self.known) for name in self.moving())

    def statistics(self) -> dict[str, float | None]:
        """Each measure's mean and standard error: None unless every run has it."""
        count, known = self.count, self.known
        found: dict[str, float | None] = {name + end: None for name in self.measures for end in ("", "_se")}
        for name, total, squares in zip(
            self.measures, self.sums, self.sums[len(self.measures) :], strict=False
        ):
            if name in known:
                found[name] = total / (count * _UNIT)
                spread = count * squares - total * total
                found[f"{name}_se"] = math.sqrt(spread / (count - 1)) / (count * _UNIT) if count > 1 else None
        return found


class RunTotals:
    def __init__(self, study: Study) -> None:
        self.study = study
        self.by_point = [PointTotals(study.measures) for _ in study.points]

    def add(self, outcome: FinishedBatch) -> None:
        points, replicates = outcome.points, outcome.replicates
        if len(points):
            starts = np.flatnonzero(np.r_[True, (np.diff(points) != 0) | (np.diff(replicates) != 1)])
            lacking = np.isnan(outcome.measures)
            exact = (np.where(lacking, 0, outcome.measures) * _UNIT).astype(np.int64).astype(object)
            sums = np.add.reduceat(
                np.hstack([exact, exact * exact, lacking.astype(np.int64)]), starts
            ).tolist()
            stops = replicates[np.r_[starts[1:], len(points)] - 1] + 1
            spans = zip(
                points[starts].tolist(), replicates[starts].tolist(), stops.tolist(), sums, strict=True
            )
            for point, *span in spans:
                self.by_point[point].add(*span)
            if outcome.movements is not None:
                units = np.rint(np.nan_to_num(outcome.movements, nan=1) * _MOVEMENT_UNIT).astype(np.int64)
                for point, piece in zip(points[starts].tolist(), np.split(units, starts[1:]), strict=True):
                    self.by_point[point].movement += piece.sum(axis=0)
                    self.by_point[point].watched += len(piece)
        for point, curves in outcome.curves:
            point_totals = self.by_point[point]
            point_totals.curves = added(point_totals.curves, curves)
        for failure in outcome.failures:
            self.by_point[failure.point].failed += 1

    def labelled(self, points: np.ndarray | list[int], table: pl.DataFrame) -> pl.DataFrame:
        """The table, after the varied keys of the point that each of its rows belongs to."""
        labels = self.study.labels
        return labels[points].hstack(table) if labels.width else table

    def notes(self) -> list[str]:
        """On the means that are null although the point's model has the measure."""
        lacking: Counter[str] = Counter()
        for point, totals in zip(self.study.points, self.by_point, strict=True):
            if totals.count:
                known = totals.known
                lacking.update(name for name in point.measures if name not in known)
        return [
            f"At {counted(points, 'point')} some runs have no value for {name}, so its mean is null. "
            "The table of runs has the values of the others."
            for name, points in lacking.items()
        ]

    def tables(self) -> dict[str, pl.DataFrame]:
        """The summary, and the trajectories and histograms if the study asks for them."""
        rows = [{"replicates": t.count, **t.statistics(), "failed": t.failed} for t in self.by_point]
        measures = self.study.measures
        first = [name + end for name in FIRST_MEASURES if name in measures for end in ("", "_se")]
        order = dict.fromkeys(["replicates", *first, "failed", *rows[0]])
        schema = {name: pl.Int64 if name in ("replicates", "failed") else pl.Float64 for name in order}
        tables = {"points": self.labelled(np.arange(len(rows)), pl.DataFrame(rows, schema=schema))}
        bins = self.study.sweep.histogram_bins
        curves = {
            point: mean_and_error(totals.curves, totals.count)
            for point, totals in enumerate(self.by_point)
            if totals.curves is not None
        }
        if curves and self.study.sweep.trajectories:
            by_tick = [self._by_tick(point, c[:, : c.shape[1] - bins]) for point, c in curves.items()]
            lengths = [piece.shape[1] for piece in by_tick]
            ticks = np.concatenate([np.arange(1, length + 1) for length in lengths])
            columns = {"tick": ticks, **_columns(measures, np.concatenate(by_tick, axis=1))}
            tables["trajectories"] = self.labelled(np.repeat(list(curves), lengths), _frame(columns))
        if curves and bins:
            edges = np.tile(np.arange(bins), len(curves))
            shares = np.concatenate([c[:, -bins:, None] for c in curves.values()], axis=1)
            columns = {"low": edges / bins, "high": (edges + 1) / bins, **_columns(("share",), shares)}
            tables["histograms"] = self.labelled(np.repeat(list(curves), bins), _frame(columns))
        return tables

    def _by_tick(self, point: int, curves: np.ndarray) -> np.ndarray:
        """As [(mean, standard error), tick, the study's measure]."""
        own, measures = self.study.points[point], self.study.measures
        found = np.full((2, own.ticks, len(measures)), np.nan)
        found[..., list(map(measures.index, own.measures))] = curves.reshape(2, own.ticks, -1)
        return found


def _columns(names: tuple[str, ...], values: np.ndarray) -> dict[str, np.ndarray]:
    """From [(mean, standard error), row, name]."""
    return {
        name + suffix: values[kind, :, index]
        for index, name in enumerate(names)
        for kind, suffix in enumerate(("", "_se"))
    }


def _frame(columns: dict[str, np.ndarray]) -> pl.DataFrame:
    return pl.DataFrame(columns, nan_to_null=True)
