"""What a sweep returns."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import polars as pl

from distsim.jobs.folder import ResultFolder
from distsim.jobs.job import read_record
from distsim.jobs.result import Result
from distsim.progress import counted

_MOST_ROWS_SHOWN = 20


@dataclass(repr=False)
class SweepResult(Result):
    settings: dict[str, Any]
    summary: dict[str, Any]
    """`keys` (the varied columns), the numbers of `points`, `runs`, `failed` runs and `imprecise` points."""
    points: pl.DataFrame
    """A row for each point, with means and standard errors: summary.parquet."""
    trajectories: pl.DataFrame | None
    histograms: pl.DataFrame | None
    _rows: dict[str, pl.LazyFrame] = field(default_factory=dict)

    @classmethod
    def load(cls, folder: ResultFolder) -> Self:
        record = read_record(folder)
        trajectories, histograms = (
            folder.scan(name).collect() if folder.exists(name) else None
            for name in ("trajectories.parquet", "histograms.parquet")
        )
        rows = {kind: folder.scan(f"{kind}/*.parquet") for kind in ("runs", "failures") if folder.names(kind)}
        points = folder.scan("summary.parquet").collect()
        return cls(record["settings"], record["summary"], points, trajectories, histograms, rows)

    @cached_property
    def runs(self) -> pl.DataFrame:
        """A row for each finished run, by point and replicate. It is read when first asked for."""
        return self._sorted("runs")

    @cached_property
    def failures(self) -> pl.DataFrame | None:
        """A row for each run that failed, with its `cause`."""
        return self._sorted("failures") if "failures" in self._rows else None

    def _sorted(self, kind: str) -> pl.DataFrame:
        order = [*self.summary["keys"], "replicate"]
        return self._rows[kind].select(*order, pl.exclude(order)).sort(order).collect()

    def __str__(self) -> str:
        facts, keys = self.summary, self.summary["keys"]
        shown = self.points.head(_MOST_ROWS_SHOWN).rows(named=True)
        cells = [[*keys, "replicates", "truthfulness", "dissonance"]]
        cells += [
            [*(_text(row[key]) for key in keys), f"{row['replicates']:,}"]
            + [_estimate(row[name], row[f"{name}_se"]) for name in ("truthfulness", "dissonance")]
            for row in shown
        ]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        lines = [
            f"{counted(facts['runs'], 'run')} at {counted(facts['points'], 'point')}: long-run mean ± SE"
        ]
        lines += ["  ".join(map(str.rjust, row, widths)) for row in cells]
        if facts["points"] > len(shown):
            lines.append(f"… and {counted(facts['points'] - len(shown), 'more point')} in the summary table.")
        if facts["imprecise"]:
            lines.append(
                f"{counted(facts['imprecise'], 'point')} did not reach sweep.standard_error: "
                "raise sweep.max_replicates."
            )
        if facts["failed"]:
            lines.append(f"Left out: {counted(facts['failed'], 'failed run')}. The first: {facts['cause']}")
        return "\n".join(lines)

    __repr__ = __str__


def _text(label: Any) -> str:
    text = f"{label:.6g}" if isinstance(label, float) else "–" if label is None else str(label)
    return text if len(text) <= 40 else f"…{text[-39:]}"


def _estimate(mean: float | None, error: float | None) -> str:
    return "–" if mean is None else f"{mean:.4f}" if error is None else f"{mean:.4f} ± {error:.4f}"
