"""What every result can do."""

import os
from importlib import import_module
from pathlib import Path
from typing import Any, Self

from distsim.jobs.folder import ResultFolder


class Result:
    """Subclasses hold Polars frames as public attributes, and give the command's summary as `str()`."""

    settings: dict[str, Any]
    summary: dict[str, Any]

    @classmethod
    def load(cls, folder: ResultFolder) -> Self:
        raise NotImplementedError

    def plot(self, name: str | None = None) -> Any:
        """A matplotlib figure: the main one, or another of the report's by name."""
        return _reports().plot(self, name)

    def to_csv(self, folder: str | os.PathLike[str]) -> list[Path]:
        """Write each table as a CSV file that is safe to open in a spreadsheet."""
        return _reports().to_csv(self, folder)

    def _repr_html_(self) -> str:
        return _reports().notebook_html(self)


def _reports() -> Any:
    # By name: reports sit above every other layer, and nothing but these methods needs them.
    return import_module("distsim.reports.api")
