"""The keywords with which a command's user says how its tables are read."""

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from distsim.tables.options import TableOptions, TimeOptions
from distsim.tables.table import Table

FILE_OPTIONS = ("header", "separator", "quoting", "skip_lines", "totals", "sheet", "decimal")
"""Those that describe one file, and so do not pass from a command's main table to its others."""


class ReadingKeywords(TypedDict, total=False):
    header: bool | None
    separator: str | None
    quoting: bool | None
    skip_lines: int | None
    totals: bool | None
    sheet: int | str | None
    decimal: str | None
    placeholders: Sequence[str | int] | str | None
    fold_ids: bool | None
    day_first: bool | None
    time_format: str | None
    time_zone: str | None


class Reader(TableOptions, TimeOptions):
    def open(self, source: Any) -> Table:
        return Table(source, options=self, times=self)

    def for_other(self, table: str, options: Mapping[str, Any]) -> "Reader":
        """The reader of a further table, such as `stories`, which has `options` of its own."""
        shared = self.model_dump(include={*Reader.model_fields} - {*FILE_OPTIONS})
        reader = _OtherReader.parse(
            shared | {name.replace("-", "_"): value for name, value in options.items()}
        )
        reader._table = table
        return reader


class _OtherReader(Reader):
    _table: str = ""

    def setting(self, name: str, value: Any) -> str:
        if name not in FILE_OPTIONS:
            return super().setting(name, value)
        text = f"{name}={str(value).lower() if isinstance(value, bool) else value}"
        return f"--{self._table}-option {text if str(value).isalnum() else repr(text)}"
