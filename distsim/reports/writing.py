"""Write a report's files: over nothing but its own earlier ones, and with none of those left stale."""

import re
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from distsim.errors import InputError, suggest
from distsim.jobs.fingerprint import content_digest, fingerprint
from distsim.jobs.folder import Out, ResultFolder
from distsim.jobs.record import RECORD, JobRecord
from distsim.machine import require_live_threads
from distsim.progress import printable
from distsim.reports.export import write_csv
from distsim.reports.result import Result
from distsim.reports.standins import StandIns

PAGE = "report.html"
_MARK = re.compile(rb'<meta name="generator" content="distsim (\S+)( with [^"]*)?">')
_AT_HOME = "result"  # the mark of a page in its own result's folder
_WRITING = threading.Lock()

Writers = dict[str, Callable[[Path], object]]


@dataclass(repr=False)
class Report:
    finding: str
    html: str
    files: list[str]
    """The paths or URLs written, with the page first."""

    def __str__(self) -> str:
        return printable("\n".join([self.finding, *(f"Wrote {file}" for file in self.files)]))

    __repr__ = __str__


def make_report(result: Result, out: Out | None, figures: str | None, csv: bool, show_ids: bool) -> Report:
    from distsim.reports.drawing import FORMATS, drawn, encoded
    from distsim.reports.page import page

    require_live_threads()
    if figures and (figures := figures.lower()) not in FORMATS:
        raise InputError(f"Figures cannot be saved as {figures!r}. {suggest(figures, FORMATS)}")
    if out is None and (figures or csv):
        raise InputError("Figures and CSV files need a folder to go in: give out=.")
    content = result.content(StandIns(show_ids))
    if out is None:
        return Report(content.finding, page(content, result, "distsim"), [])

    def draw(chart: Any, form: str, path: Path) -> None:
        path.write_bytes(encoded(drawn(chart), form))

    possible = _csv_writers(result, "csv/")
    for form in FORMATS:
        possible |= {f"figures/{chart.name}.{form}": partial(draw, chart, form) for chart in content.charts}
    endings = {figures, "csv" if csv else None}
    folder = ResultFolder(out)
    is_home = result.folder and result.folder.is_same(folder) and JobRecord.find(folder) == result.record
    mark = _AT_HOME if is_home else _mark(result)
    with _WRITING:
        earlier = _earlier_files(folder, result, mark, possible)
        endings |= {name.rpartition(".")[2] for name in earlier}
        writers = {name: write for name, write in possible.items() if name.rpartition(".")[2] in endings}
        html = page(content, result, " ".join(["distsim", mark, "with", PAGE, *writers]))
        writers = {PAGE: lambda path: path.write_bytes(html.encode(errors="replace")), **writers}
        return Report(content.finding, html, _write(folder, writers, earlier))


def write_tables(result: Result, out: Out) -> list[str]:
    with _WRITING:
        return _write(ResultFolder(out), _csv_writers(result, ""), [])


def _csv_writers(result: Result, prefix: str) -> Writers:
    return {f"{prefix}{name}.csv": partial(write_csv, result.scan(name)) for name in _tables(result)}


def _mark(result: Result) -> str:
    """By content, since a job in memory has no hashes of its inputs."""
    return fingerprint(
        [result.COMMAND, result.settings, sorted(map(content_digest, _tables(result).values()))]
    )


def _tables(result: Result) -> dict[str, Any]:
    return {name: table for name, table in result.tables.items() if not name.startswith("_")}


def _earlier_files(folder: ResultFolder, result: Result, mark: str, possible: Writers) -> list[str]:
    """What this job's earlier report wrote there."""
    is_home = mark == _AT_HOME
    if not is_home and folder.exists(RECORD):
        raise InputError(f"{folder} is another job's result folder. Choose another for this report.")
    found = _MARK.search(folder.read_bytes(PAGE)) if folder.exists(PAGE) else None
    if not found or not (is_home or found[1].decode() == mark):
        return []
    # A page from the first release lists no files.
    listed = (
        found[2].decode().split() if found[2] else [PAGE, *possible, *(f"csv/{t}.csv" for t in result.TABLES)]
    )
    return [
        name
        for name in listed
        if re.fullmatch(r"report\.html|(csv|figures)/\w[\w.-]*", name) and folder.exists(name)
    ]


def _write(folder: ResultFolder, writers: Writers, earlier: list[str]) -> list[str]:
    if taken := next((name for name in writers if name not in earlier and folder.exists(name)), None):
        raise InputError(f"{folder} already has a file {taken}. Move it, or choose another folder.")
    for name in set(earlier) - {PAGE}:  # first, so that a stop leaves none of them beside the new page
        folder.remove(name)
    for name, write in writers.items():
        folder.write_with(name, write)
    return [f"{folder.location.rstrip('/')}/{name}" for name in writers]
