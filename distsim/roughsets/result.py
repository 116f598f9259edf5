"""Results made of named tables, and the one of `approximate`."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self

import polars as pl

from distsim.jobs.fingerprint import fingerprint
from distsim.jobs.folder import ResultFolder
from distsim.jobs.job import open_job, plain, read_record
from distsim.jobs.result import Result
from distsim.roughsets.work import watched

_LISTED = 12


@dataclass(repr=False, eq=False)
class TablesResult(Result):
    """Every further field is a table, stored under its name; None when the job did not make it."""

    settings: dict[str, Any]
    summary: dict[str, Any]

    COMMAND: ClassVar[str]
    LAZY: ClassVar[str]
    """The one table that is as long as the input. It stays lazy, and has a subfolder."""

    @classmethod
    def obtain(cls, compute: Callable[[], Self], settings: dict, sources: dict[str, Any], out: Any) -> Self:
        """Compute a result and store it in `out`, if given, unless that folder holds it already."""
        if out is None:
            result = compute()
            result.settings, result.summary = plain(settings), plain(result.summary)
            return result
        inputs = {name: fingerprint(source) for name, source in sources.items() if source is not None}
        with open_job(out, cls.COMMAND, settings, inputs) as job:
            if not job.finished:
                result = compute()
                result._save(job.folder)
                job.finish(result.summary)
            return cls.load(job.folder)

    @classmethod
    def load(cls, folder: ResultFolder) -> Self:
        folder = ResultFolder(folder)
        record, stored = read_record(folder), folder.names()
        tables: dict[str, Any] = {
            name: folder.scan(f"{name}.parquet").collect()
            for name in (field.name for field in fields(cls))
            if f"{name}.parquet" in stored
        }
        if cls.LAZY in stored:
            tables[cls.LAZY] = folder.scan(f"{cls.LAZY}/*.parquet")
        return cls(record["settings"], record["summary"], **tables)

    def _save(self, folder: ResultFolder) -> None:
        for name, table in vars(self).items():
            if isinstance(table, pl.DataFrame):
                folder.write_table(f"{name}.parquet", table)
            elif isinstance(table, pl.LazyFrame):
                with watched(table, f"Writing {name}") as rows:
                    folder.write_table(f"{name}/00000.parquet", rows, compression="lz4")

    def __repr__(self) -> str:
        return str(self)


@dataclass(repr=False, eq=False)
class ApproximateResult(TablesResult):
    """What `distsim.approximate` found. The manual's page on rough sets lists each table's columns."""

    complexity: pl.DataFrame
    parts: pl.DataFrame | None = None
    distribution: pl.DataFrame | None = None
    cuts: pl.DataFrame | None = None
    attributes: pl.DataFrame | None = None
    rules: pl.DataFrame | None = None
    memberships: pl.LazyFrame | None = None

    COMMAND = "approximate"
    LAZY = "memberships"

    def __str__(self) -> str:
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
        return "\n".join(lines + [f"Note: {note}" for note in summary["notes"]])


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
