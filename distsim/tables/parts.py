"""A table's parts: each file, or the one frame in memory, before its cells are interpreted."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from distsim.errors import InputError
from distsim.tables.delimited import SURPLUS, DelimitedFile
from distsim.tables.header import unnamed
from distsim.tables.options import TableOptions
from distsim.tables.sources import as_polars, is_url
from distsim.tables.text import first_bytes
from distsim.tables.workbook import Sheet, is_workbook

Types = Mapping[str, type[pl.DataType]]


@dataclass
class Part:
    name: str
    columns: list[str]
    content: pl.LazyFrame | DelimitedFile
    first_line: int | None = None
    """The line or spreadsheet row of the first data. None for typed sources, whose cells need no cleaning."""
    has_header: bool = True
    preamble: list[str] = field(default_factory=list)
    rows: Sequence[Sequence[str]] = ()
    """The first rows as text, for untyped sources."""
    index: Collection[str] = ()
    """The columns that were a pandas index."""
    sheet: str | None = None

    def data_columns(self) -> list[str]:
        """Without an index, the row numbers that pandas and R save, and a spreadsheet's empty margins."""
        names = []
        for position, name in enumerate(self.columns):
            if self.rows and name == unnamed(position):
                cells = [row[position] for row in self.rows if len(row) > position and row[position]]
                if not cells or (position == 0 and self.has_header and all(map(str.isdigit, cells))):
                    continue
            if name not in self.index:
                names.append(name)
        return names

    @property
    def text(self) -> DelimitedFile | None:
        return self.content if isinstance(self.content, DelimitedFile) else None

    def scan(self, own_names: Mapping[str, str], types: Types, head_only: bool = False) -> pl.LazyFrame:
        """The table's columns, which this part may spell in its own way, and for text `SURPLUS`."""
        wanted = [pl.col(own).alias(name) for name, own in own_names.items()]
        if isinstance(self.content, DelimitedFile):
            frame = self.content.scan({own_names[name]: kind for name, kind in types.items()}, head_only)
            return frame.select(*wanted, SURPLUS)
        return self.content.select(wanted)

    def place(self, row: int) -> str:
        if self.first_line is None:
            return f"row {row + 1:,} of {self.name}"
        return f"{'line' if self.text else 'row'} {row + self.first_line:,} of {self.name}"


def open_file(
    file: str, usual_names: Collection[str] | None, room: int, hive: bool, options: TableOptions | None = None
) -> Part:
    with readable(file):
        if (frame := _scan_typed(file, hive)) is not None:
            return Part(file, frame.collect_schema().names(), frame)
        if not is_url(file) and is_workbook(file):
            sheet = Sheet(file, usual_names, options or TableOptions())
            layout = (sheet.first_line, sheet.has_header, sheet.preamble, sheet.rows)
            return Part(file, sheet.frame.columns, sheet.frame.lazy(), *layout, sheet=sheet.name)
        return text_part(DelimitedFile(file, usual_names, room, options=options))


def text_part(text: DelimitedFile) -> Part:
    return Part(text.file, text.columns, text, text.first_line, text.has_header, text.preamble, text.rows)


@contextmanager
def readable(name: str) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = str(error).splitlines()[0].rstrip(".")
        raise InputError(
            f"Cannot read {name}: {cause:.300}. Is it truncated, damaged or out of reach?"
        ) from None


def _scan_typed(file: str, hive: bool) -> pl.LazyFrame | None:
    if is_url(file):
        is_text = re.search(r"\.(csv|tsv|txt|edges)(\.gz|\.zst)?(\?|$)", file, re.IGNORECASE)
        return None if is_text else pl.scan_parquet(file, hive_partitioning=hive or None)
    start = first_bytes(file, 6)
    if start.startswith(b"PAR1") or Path(file).suffix.lower() == ".parquet":
        return pl.scan_parquet(file, glob=False, hive_partitioning=hive)
    if start == b"ARROW1":
        return pl.scan_ipc(file, glob=False)
    if start[:1] == b"\x80" or start == b"\x93NUMPY":
        raise InputError(f"{file} is a pickle or a NumPy file, which are never opened. Save it as Parquet.")
    return None


def open_frame(source: Any) -> Part:
    try:
        frame = pl.LazyFrame(source, strict=False) if isinstance(source, dict) else as_polars(source)
        if frame is None:
            raise InputError(
                f"{source!r:.40} is not a table. Give a path, or a Polars, pandas or Arrow table."
            )
        index = set(source.index.names) - set(source.columns) if hasattr(source, "iloc") else set()
        columns = frame.collect_schema().names()
        return Part("the table", columns, frame, has_header=columns[:2] != ["0", "1"], index=index)
    except pl.exceptions.PolarsError as error:
        raise InputError(f"The table cannot be used: {str(error).splitlines()[0]}") from None
