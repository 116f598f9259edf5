"""What every result can show. Matplotlib is imported only when one is drawn."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from distsim.errors import InputError, suggest
from distsim.jobs.result import StoredResult
from distsim.machine import require_live_threads
from distsim.progress import printable
from distsim.reports.standins import StandIns

if TYPE_CHECKING:
    from distsim.reports.content import Content


class Result(StoredResult):
    """Subclasses declare their tables, and say what their summary and their report hold."""

    def describe(self) -> list[str]:
        """The lines of the command's summary."""
        raise NotImplementedError

    def content(self, accounts: StandIns) -> "Content":
        raise NotImplementedError

    @property
    def notes(self) -> list[str]:
        return self.summary.get("notes", [])

    def __str__(self) -> str:
        return printable("\n".join([*self.describe(), *(f"Note: {note}" for note in self.notes)]))

    __repr__ = __str__

    def plot(self, name: str | None = None, *, show_ids: bool = False) -> Any:
        """A matplotlib figure: the main one, or another of the report's by name."""
        from distsim.reports.drawing import drawn

        require_live_threads()
        charts = {chart.name: chart for chart in self.content(StandIns(show_ids)).charts}
        if name is not None and name not in charts:
            raise InputError(f"This result has no figure {name!r}. {suggest(name, charts)}")
        return drawn(charts[name or next(iter(charts))], for_user=True)

    def to_csv(self, folder: str | os.PathLike[str]) -> list[Path]:
        """Write each table as a CSV file that is safe to open in a spreadsheet."""
        from distsim.reports.writing import write_tables

        return list(map(Path, write_tables(self, folder)))

    def _repr_html_(self) -> str:
        from distsim.reports.page import fragment

        return fragment(self.content(StandIns()), self.notes)
