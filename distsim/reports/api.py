"""`load` and `report`, and what stands behind every result's `plot`, `to_csv` and notebook display."""

import os
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from distsim.errors import InputError, suggest
from distsim.jobs.fingerprint import fingerprint
from distsim.jobs.folder import ResultFolder
from distsim.jobs.job import read_record
from distsim.jobs.result import Result
from distsim.reports.export import tables_of, write_csv
from distsim.reports.repeating import instructions

if TYPE_CHECKING:
    from distsim.reports.content import Content

PAGE = "report.html"

# Each command's result class and report, by name, so that only the pair in use is imported.
_KINDS = {
    "simulate": ("beliefs.result.Simulation", "reports.simulation.content"),
    "sweep": ("sweeps.result.SweepResult", "reports.sweep.content"),
    "tipping": ("planning.tipping.Tipping", "reports.sweep.tipping_content"),
    "plan": ("planning.result.Plan", "reports.plan.content"),
    "approximate": ("roughsets.result.ApproximateResult", "reports.approximation.content"),
    "disorder": ("sharelogs.result.DisorderResult", "reports.disorder.content"),
}


@dataclass(repr=False)
class Report:
    finding: str
    html: str
    files: list[str]
    """The paths or URLs written, with the page first."""

    def __str__(self) -> str:
        return "\n".join([self.finding, *(f"Wrote {file}" for file in self.files)])

    __repr__ = __str__


def load(folder: str | os.PathLike[str]) -> Any:
    """The result in a folder or under an s3:// URL, as the function that wrote it returned it."""
    record = read_record(folder)
    if record["command"] not in _KINDS:
        raise InputError(f"{folder} was written by a command that this version lacks. Upgrade distsim.")
    if not record["finished"] and not record.get("summary"):
        raise InputError(
            f"The job in {folder} has not finished. Run the same {record['command']} command to go on."
        )
    return _imported(_KINDS[record["command"]][0]).load(ResultFolder(folder))


def report(
    source: str | os.PathLike[str] | Result,
    *,
    out: str | os.PathLike[str] | None = None,
    figures: str | None = None,
    csv: bool = False,
) -> Report:
    """Make one self-contained page from a result folder or a result.

    out: the folder for report.html. By default the result folder; for a result, the page stays in memory.
    figures: png, svg or pdf, to save each figure under figures/ too.
    csv: also write each table under csv/.
    """
    from distsim.reports.drawing import FORMATS, drawn, encoded
    from distsim.reports.page import page

    if figures and (figures := figures.lower()) not in FORMATS:
        raise InputError(f"Figures cannot be saved as {figures!r}. {suggest(figures, FORMATS)}")
    if isinstance(source, Result):
        result, record = source, {}
        if out is None and (figures or csv):
            raise InputError("Figures and CSV files need a folder to go in: give out=.")
    else:
        result, record, out = load(source), read_record(source), out or source
    content = _content(result)
    mark = f"distsim {fingerprint(result.settings)}"
    html = page(content, instructions(_command(result), result.settings), record, mark)
    if out is None:
        return Report(content.finding, html, [])

    folder = ResultFolder(out)
    writers: dict[str, Any] = {PAGE: lambda path: path.write_bytes(html.encode(errors="replace"))}
    for chart in content.charts if figures else []:
        writers[f"figures/{chart.name}.{figures}"] = lambda path, chart=chart: path.write_bytes(
            encoded(drawn(chart), str(figures))
        )
    for name, table in tables_of(result).items() if csv else []:
        writers[f"csv/{name}.csv"] = partial(write_csv, table)
    is_ours = out is source or (folder.exists(PAGE) and mark.encode() in folder.read_bytes(PAGE)[:300])
    return Report(content.finding, html, _write(folder, writers, may_replace=is_ours))


def plot(result: Result, name: str | None) -> Any:
    from distsim.reports.drawing import drawn

    charts = {chart.name: chart for chart in _content(result).charts}
    if name is not None and name not in charts:
        raise InputError(f"This result has no figure {name!r}. {suggest(name, charts)}")
    return drawn(charts[name or next(iter(charts))], for_user=True)


def to_csv(result: Result, folder: str | os.PathLike[str]) -> list[Path]:
    writers = {f"{name}.csv": partial(write_csv, table) for name, table in tables_of(result).items()}
    return list(map(Path, _write(ResultFolder(folder), writers, may_replace=False)))


def notebook_html(result: Result) -> str:
    from distsim.reports.page import fragment

    return fragment(_content(result))


def _write(folder: ResultFolder, writers: dict[str, Any], may_replace: bool) -> list[str]:
    if not may_replace and (taken := next(filter(folder.exists, writers), None)):
        raise InputError(f"{folder} already has a file {taken}. Move it, or choose another folder.")
    for name, write in writers.items():
        folder.write_with(name, write)
    return [f"{folder.location.rstrip('/')}/{name}" for name in writers]


def _command(result: Result) -> str:
    names = {f"{kind.__module__}.{kind.__name__}" for kind in type(result).__mro__}
    return next(command for command, (kind, _) in _KINDS.items() if f"distsim.{kind}" in names)


def _content(result: Result) -> "Content":
    return _imported(_KINDS[_command(result)][1])(result)


def _imported(dotted: str) -> Any:
    module, _, name = dotted.rpartition(".")
    return getattr(import_module(f"distsim.{module}"), name)
