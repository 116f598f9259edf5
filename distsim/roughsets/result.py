"""The result of `approximate`."""

from typing import TYPE_CHECKING, Any

import polars as pl

from distsim.jobs.result import StoredTable
from distsim.reports.result import Result
from distsim.reports.standins import StandIns

if TYPE_CHECKING:
    from distsim.reports.content import Content

_LISTED = 12


def _is_fuzzy(result: Result) -> bool:
    return result.settings["model"] in ("frs", "fvprs")


class ApproximateResult(Result):
    """What `distsim.approximate` found. The manual's page on rough sets lists each table's columns."""

    COMMAND = "approximate"
    complexity = StoredTable()
    parts = StoredTable(lambda result: not _is_fuzzy(result))
    distribution = StoredTable(_is_fuzzy)
    cuts = StoredTable(lambda result: result.settings["model"] in ("rs", "prs") or result.settings["rules"])
    attributes = StoredTable(lambda result: result.settings["reduct"])
    rules = StoredTable(lambda result: result.settings["rules"])
    memberships = StoredTable(lambda result: result.settings["memberships"], pieces=True, lazy=True)

    def content(self, accounts: StandIns) -> "Content":
        from distsim.roughsets.report import content

        return content(self)

    def describe(self) -> list[str]:
        summary, model = self.summary, self.settings["model"]
        points = "blocks" if model in ("rs", "prs") else "distinct points"
        lines = [
            f"{summary['rows']:,} rows in {summary['points']:,} {points} under {model}. "
            f"Dependency of {self.settings['decision']!r} on the conditions: {summary['dependency']:.3f}.",
            as_text(self.complexity.drop("boundary_size")),
        ]
        if self.attributes is not None:
            reduct = ", ".join(summary["reduct"]) or "empty: no condition raises the dependency"
            lines += [f"Reduct: {reduct}.", as_text(self.attributes)]
        if self.rules is not None:
            strongest = self.rules.sort("support", descending=True, maintain_order=True)
            lines += ["Rules, by support:", as_text(strongest.drop("rows", "coverage"))]
        return lines


def as_text(table: pl.DataFrame, most: int = _LISTED) -> str:
    """A table's first rows in aligned columns."""
    columns = []
    for series in table.head(most):
        cells = [series.name, *(_cell(value, series.name) for value in series)]
        width = max(map(len, cells))
        columns.append([(cell.rjust if series.dtype.is_numeric() else cell.ljust)(width) for cell in cells])
    lines = ["  " + "  ".join(row).rstrip() for row in zip(*columns, strict=True)]
    return "\n".join(lines + [f"  and {len(table) - most:,} more"] * (len(table) > most))


def _cell(value: Any, column: str) -> str:
    if value is None:
        return "-"
    if column == "class" or isinstance(value, bool) or not isinstance(value, int | float):
        return "".join(letter if letter.isprintable() else " " for letter in str(value))
    if column.endswith("_size") or isinstance(value, int):
        return f"{value:,.1f}".removesuffix(".0")
    return f"{value:.3f}"
