"""What a sweep returns."""

from typing import TYPE_CHECKING, Any

import polars as pl

from distsim.jobs.result import StoredTable
from distsim.progress import counted
from distsim.reports.result import Result
from distsim.reports.standins import StandIns
from distsim.studies.sweeps.measures import leading

if TYPE_CHECKING:
    from distsim.reports.content import Content

_MOST_ROWS_SHOWN = 20


class SweepResult(Result):
    """`summary` has `keys` (the varied columns), the rows of `points` that are still `moving`, and the
    numbers of `points`, `runs`, `failed` runs and `imprecise` points."""

    COMMAND = "sweep"
    points = StoredTable(lambda study: study.summary["points"], file="summary")
    """A row for each point, with means and standard errors."""
    trajectories = StoredTable(lambda study: study.settings["sweep"]["trajectories"])
    histograms = StoredTable(lambda study: study.settings["sweep"]["histogram_bins"] > 0)
    runs = StoredTable(lambda study: study.summary["runs"], pieces=True, reusable=True)
    """A row for each finished run, by point and replicate."""
    failures = StoredTable(lambda study: study.summary["failed"], pieces=True)
    """A row for each run that failed, with its `cause`."""
    _curve_sums = StoredTable(lambda _: False, pieces=True, reusable=True, file="curve_sums")

    @property
    def is_complete(self) -> bool:
        return not self.summary["failed"]

    @property
    def measures(self) -> list[str]:
        """Those of all points. One that a point's model lacks is null there."""
        return [name for name in self.points.columns if f"{name}_se" in self.points.columns]

    @property
    def shown_measures(self) -> list[str]:
        """Two that every point has, and the echo chamber if any point has that."""
        points = self.points.filter(pl.col("replicates") > 0)
        everywhere = [name for name in self.measures if not points[name].has_nulls()]
        return [name for name in (*leading(everywhere), "echo_chamber") if name in self.measures]

    @property
    def means(self) -> str:
        """What the means are of, and whether they stand for the long run."""
        moving, over = self.summary.get("moving"), "over the regular agents and the last fifth of the ticks"
        if moving == []:
            return f"long-run means {over}"
        if moving is None:
            return f"means {over}"  # format 1 did not look
        return f"means {over}, still moving at {counted(len(moving), 'point')}"

    def scan(self, table: str) -> pl.LazyFrame:
        rows, order = super().scan(table), [*self.summary["keys"], "replicate"]
        return rows.select(*order, pl.exclude(order)).sort(order) if table in ("runs", "failures") else rows

    def content(self, accounts: StandIns) -> "Content":
        from distsim.studies.sweeps.report import content

        return content(self, accounts)

    def describe(self) -> list[str]:
        facts, keys, measures = self.summary, self.summary["keys"], self.shown_measures
        shown = self.points.head(_MOST_ROWS_SHOWN).rows(named=True)
        cells = [[*keys, "replicates", *measures]]
        cells += [
            [*(_text(row[key]) for key in keys), f"{row['replicates']:,}"]
            + [_estimate(row[name], row[f"{name}_se"]) for name in measures]
            for row in shown
        ]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        moving = {point + 1 for point in facts.get("moving", ())}
        lines = [
            f"{counted(facts['runs'], 'run')} at {counted(facts['points'], 'point')}: {self.means}, ± SE"
        ]
        lines += [
            "  ".join(map(str.rjust, row, widths)) + "  still moving" * (number in moving)
            for number, row in enumerate(cells)
        ]
        if facts["points"] > len(shown):
            lines.append(f"… and {counted(facts['points'] - len(shown), 'more point')} in the summary table.")
        if facts["imprecise"]:
            lines.append(
                f"{counted(facts['imprecise'], 'point')} did not reach sweep.standard_error: "
                "raise sweep.max_replicates."
            )
        if facts["failed"]:
            lines.append(f"Left out: {counted(facts['failed'], 'failed run')}. The first: {facts['cause']}")
        return lines


def _text(label: Any) -> str:
    text = f"{label:.6g}" if isinstance(label, float) else "–" if label is None else str(label)
    return text if len(text) <= 40 else f"…{text[-39:]}"


def _estimate(mean: float | None, error: float | None) -> str:
    return "–" if mean is None else f"{mean:.4f}" if error is None else f"{mean:.4f} ± {error:.4f}"
