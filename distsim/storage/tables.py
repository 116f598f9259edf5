"""The one reader of users' tables."""

from collections.abc import Mapping
from typing import Any, Literal

import polars as pl

from distsim.errors import InputError, suggest
from distsim.storage.sources import as_polars, find_files

Kind = Literal["auto", "id", "number", "text", "time"]


class Table:
    def __init__(self, source: Any) -> None:
        frame = as_polars(source)
        self.files = [] if frame is not None else find_files(source)
        self.name = "the table" if frame is not None else str(source)
        if frame is None:
            parquet = self.files[0].endswith(".parquet")
            frame = pl.scan_parquet(self.files) if parquet else pl.scan_csv(self.files)
        self._frame = frame
        self.columns = frame.collect_schema().names()

    def find(self, *names: str) -> str | None:
        folded = {column.casefold(): column for column in self.columns}
        return next((folded[name.casefold()] for name in names if name.casefold() in folded), None)

    def require(self, *names: str, fix: str = "") -> str:
        if found := self.find(*names):
            return found
        raise InputError(f"{self.name} has no column {names[0]!r}. {suggest(names[0], self.columns)} {fix}")

    def scan(self, kinds: Mapping[str, Kind] | None = None, *, day_first: bool | None = None) -> pl.LazyFrame:
        kinds = kinds or dict.fromkeys(self.columns, "auto")
        schema = self._frame.collect_schema()
        times = [name for name, kind in kinds.items() if kind == "time" and schema[name] == pl.String]
        parsed = [pl.col(name).str.to_datetime(time_zone="UTC", time_unit="us") for name in times]
        return self._frame.select(list(kinds)).with_columns(parsed)


def scan_table(source: Any, kinds: Mapping[str, Kind] | None = None) -> pl.LazyFrame:
    return Table(source).scan(kinds)
