"""A table's parts: each file, or the one frame in memory, before its cells are interpreted."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from distsim.errors import InputError
from distsim.tables.cells import tidied
from distsim.tables.delimited import SURPLUS, DelimitedFile
from distsim.tables.formats import read_declared
from distsim.tables.header import key, match, unnamed
from distsim.tables.json_lines import JsonLines
from distsim.tables.layout import Layout
from distsim.tables.lists import pooled
from distsim.tables.nested import field_of_text, flattened
from distsim.tables.options import TableOptions
from distsim.tables.sources import as_polars, is_url
from distsim.tables.text import first_bytes
from distsim.tables.workbook import is_workbook, read_sheet

Types = Mapping[str, type[pl.DataType]]


@dataclass
class Part:
    name: str
    columns: list[str]
    content: pl.LazyFrame | DelimitedFile
    layout: Layout | None = None
    """None for typed sources, whose cells need no cleaning."""
    has_header: bool = True
    index: Collection[str] = ()
    """The columns that were a pandas index."""
    joined: dict[str, list[str]] = field(default_factory=dict)
    """Further columns, each made of a date's and a clock's."""
    reached: dict[str, tuple[str, str]] = field(default_factory=dict)
    """Further columns, each a field of the records that a column holds as text."""
    pools: dict[str, list[str]] = field(default_factory=dict)
    """Further columns, each with the values of several."""
    applied: Collection[str] = ()
    """The options that a source with no layout heeds."""
    lines: JsonLines | None = None
    """What `content` comes from, if it is parsed only as columns are asked for."""

    def __post_init__(self) -> None:
        if self.layout:
            self.has_header = bool(self.layout.header)

    @property
    def first_line(self) -> int | None:
        return self.layout.first_line if self.layout else None

    @property
    def preamble(self) -> list[str]:
        return self.layout.preamble if self.layout else []

    @property
    def rows(self) -> Sequence[Sequence[str]]:
        """The first rows as text, for untyped sources."""
        return self.layout.rows if self.layout else ()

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

    def scan(self, names: Collection[str], types: Types, head_only: bool = False) -> pl.LazyFrame:
        """The table's columns, which this part may spell in its own way, and for text `SURPLUS`."""
        if pools := {name: self.pools[name] for name in names if name in self.pools}:
            plain = [name for name in names if name not in pools]
            frame = self.scan(dict.fromkeys(chain(plain, *pools.values())), types, head_only)
            kinds = frame.collect_schema()
            made = {name: pooled({one: kinds[one] for one in pool}) for name, pool in pools.items()}
            return frame.with_columns(**made).select(*names, *{SURPLUS} & kinds.keys())
        own = {name: self._own_name(name) for name in names if name not in self.joined | self.reached}
        wanted = [pl.col(own[name]).alias(name) if name in own else self._made(name) for name in names]
        if isinstance(self.content, DelimitedFile):
            frame = self.content.scan({own[name]: kind for name, kind in types.items()}, head_only)
            return frame.select(
                *wanted, self.content.surplus([own[name] for name in own if name not in types])
            )
        if self.lines:
            used = dict.fromkeys(column for one in wanted for column in one.meta.root_names())
            return self.lines.scan(used, head_only).select(wanted)
        return self.content.select(wanted)

    def may_be_text(self, name: str) -> bool:
        content = self.content
        return (
            not isinstance(content, pl.LazyFrame)
            or content.collect_schema()[self._own_name(name)] == pl.String
        )

    def place(self, row: int) -> str:
        if self.layout is None:
            return f"row {row + 1:,} of {self.name}"
        return f"{'line' if self.text else 'row'} {row + self.layout.first_line:,} of {self.name}"

    def _own_name(self, name: str) -> str:
        if (own := match(name, self.columns, self.name)) is None:
            raise InputError(
                f"{self.name} has no column {name!r}. Every file of a table needs the same columns."
            )
        return own

    def _made(self, name: str) -> pl.Expr:
        if name in self.reached:
            column, path = self.reached[name]
            return field_of_text(self._own_name(column), path).alias(name)
        date, clock = (pl.col(self._own_name(one)).cast(pl.String) for one in self.joined[name])
        # A spreadsheet keeps a date with a time of midnight, and a clock on a day of 1899.
        date, clock = date.str.replace(r" 00:00:00(\.0+)?$", ""), clock.str.replace(r"^1899-12-3\d ", "")
        return pl.coalesce(date + " " + tidied(clock), date).alias(name)


def open_file(
    file: str, usual_names: Collection[str] | None, room: int, hive: bool, options: TableOptions | None = None
) -> Part:
    with readable(file):
        frame, applied = _scan_typed(file, hive), []
        if frame is None and not is_url(file):
            if is_workbook(file):
                sheet, layout = read_sheet(file, usual_names, options or TableOptions())
                return Part(file, sheet.columns, sheet.lazy(), layout)
            declared, applied = (
                read_declared(file, options.skip_lines if options else None, room),
                ["skip_lines"],
            )
            if isinstance(declared, JsonLines):
                return Part(file, list(declared.schema), declared.frame(), applied=applied, lines=declared)
            frame = declared
        if frame is None:
            return text_part(DelimitedFile(file, usual_names, room, options=options))
        frame = flattened(frame, file)
        return Part(file, frame.collect_schema().names(), frame, applied=applied)


def share_fields(parts: list[Part]) -> None:
    """JSON leaves out a nested field or a list that no row of a file has, so there it is empty."""
    frames = [
        (part, part.content) for part in parts if isinstance(part.content, pl.LazyFrame) and part.applied
    ]
    nested = {
        name: None
        for _, frame in frames
        for name, kind in frame.collect_schema().items()
        if "." in name or kind == pl.List
    }
    for part, frame in frames:
        own = set(map(key, part.columns))
        if absent := [name for name in nested if key(name) not in own]:
            part.content = frame.with_columns(**dict.fromkeys(absent))
            part.columns += absent


def text_part(text: DelimitedFile) -> Part:
    return Part(text.file, text.layout.columns, text, text.layout)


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
    if isinstance(source, dict) and not all(isinstance(name, str) for name in source):
        raise InputError(
            "A dict is read as a table, so its keys must be the names of columns. Give a graph's "
            "neighbours as a list of pairs, or as a NetworkX graph."
        )
    try:
        frame = pl.LazyFrame(source, strict=False) if isinstance(source, dict) else as_polars(source)
        if frame is None:
            raise InputError(
                f"{source!r:.40} is not a table. Give a path, or a Polars, pandas or Arrow table."
            )
        index = set(source.index.names) - set(source.columns) if hasattr(source, "iloc") else set()
        frame = flattened(frame, "The table")
        columns = frame.collect_schema().names()
        return Part("the table", columns, frame, has_header=columns[:2] != ["0", "1"], index=index)
    except pl.exceptions.PolarsError as error:
        raise InputError(f"The table cannot be used: {str(error).splitlines()[0]}") from None
