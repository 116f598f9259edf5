"""The one reader of users' tables."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from distsim.errors import InputError, suggest
from distsim.machine import require_memory
from distsim.tables.cells import Conversion
from distsim.tables.header import key, match
from distsim.tables.json_lines import HEAD_ROWS
from distsim.tables.lists import POOL
from distsim.tables.options import TableOptions, TimeOptions
from distsim.tables.parts import Part, open_file, open_frame, readable, share_fields
from distsim.tables.settling import Kind as Kind
from distsim.tables.settling import Settler
from distsim.tables.sources import find_files, is_location

IN_MEMORY_BYTES = 256 << 20
"""Text up to this size is parsed once and kept. Larger files are checked in one pass, and stay lazy."""
_MOST_NOTES = 5


class Table:
    """A file, glob, folder, URL or frame. Opening one reads only its head.

    A table that often has no header is opened with `usual_names`: the keys of the names that would mark one.
    """

    def __init__(
        self,
        source: Any,
        usual_names: Collection[str] | None = None,
        options: TableOptions | None = None,
        times: TimeOptions | None = None,
    ) -> None:
        self.options, self.times = options or TableOptions(), times or TimeOptions.model_construct()
        self.source = source
        self.files = find_files(source) if is_location(source) else []
        if self.files:
            self.name = self.files[0] if isinstance(source, list | tuple) else str(source)
            hive = any(re.search(r"=[^/]*/", file.removeprefix(self.name)) for file in self.files)
            room = IN_MEMORY_BYTES // len(self.files)
            self._parts = [open_file(file, usual_names, room, hive, self.options) for file in self.files]
            share_fields(self._parts)
        else:
            self._parts = [source if isinstance(source, Part) else open_frame(source)]
            self.name = self._parts[0].name
        self.first = self._parts[0]
        self._layouts = [part.layout for part in self._parts if part.layout]
        self._text_bytes = sum(part.text.size for part in self._parts if part.text)
        self._conversions: dict[str, Conversion] = {}
        self.columns = self.first.data_columns()

    @property
    def choices(self) -> dict[str, Any]:
        """The value that each option took, where it applies and is the same for every file and column."""
        found: dict[str, set[Any]] = {}
        for choices in [one.choices for one in self._layouts] + [
            one.choices for one in self._conversions.values()
        ]:
            for name, value in choices.items():
                found.setdefault(name, set()).add(value)
        taken = {name: values.pop() for name, values in found.items() if len(values) == 1}
        for options, kind in (self.options, TableOptions), (self.times, TimeOptions):
            taken |= {
                name: value for name, value in options if name in kind.model_fields and value is not None
            }
        return taken | {
            name: value for name, value in self.options if name in self.options.RECORDED and value
        }

    @property
    def notes(self) -> list[str]:
        """Sentences on what was left out or converted. Some are known only once the table has been read."""
        notes = [note for layout in self._layouts for note in layout.notes]
        if len(notes) > _MOST_NOTES:
            notes[_MOST_NOTES:] = [f"The like holds for other files of {self.name}."]
        applied = (
            {"totals", "skip_lines", *self.first.layout.choices} if self.first.layout else self.first.applied
        )
        for name in ("header", "separator", "quoting", "skip_lines", "totals", "sheet"):
            if (value := getattr(self.options, name)) is not None and name not in applied:
                notes.append(f"{self.options.setting(name, value)} does not apply to {self.name}.")
        return notes + [f"Column {name!r} {one.note}." for name, one in self._conversions.items() if one.note]

    @property
    def is_on_this_host(self) -> bool:
        """Whether some of what was read is in temporary files, which other hosts cannot see."""
        return any(part.lines and part.lines.is_on_disk for part in self._parts)

    def find(self, *names: str) -> str | None:
        """The column with the first of these names, whatever its letter case, spaces, _ and -."""
        return next(filter(None, (match(name, self.first.columns, self.name) for name in names)), None)

    def reach(self, name: str) -> str | None:
        """Like `find`, and also `a|b`, or a field of records held as text, for which a column is searched."""
        if found := self.find(name) or (name if name in self.first.reached else None):
            return found
        if POOL in name:
            pool = [one for each in name.split(POOL) if (one := self.reach(each.strip()))]
            if len(pool) <= name.count(POOL):
                return None
            for part in self._parts:
                part.pools[POOL.join(pool)] = pool
            return POOL.join(pool)
        for dot in reversed([at for at, letter in enumerate(name) if letter == "."]):
            if column := self.find(name[:dot]):
                if not any(part.may_be_text(column) for part in self._parts):
                    return None
                field = rf"^\s*[\[{{](?s).*[\"']{pl.escape_regex(name.rpartition('.')[2])}[\"']\s*:"
                with readable(self.name):
                    texts = (part for part in self._parts if part.may_be_text(column))
                    cells = pl.concat(part.scan([column], {}).select(column) for part in texts)
                    if cells.filter(pl.col(column).str.contains(field)).head(1).collect().is_empty():
                        return None
                for part in self._parts:
                    part.reached[name] = column, name[dot + 1 :]
                return name
        return None

    def require(self, *names: str, fix: str = "") -> str:
        if found := self.find(*names) or self.reach(names[0]):
            return found
        advice = [suggest(names[0], self.columns), fix, self._layout_advice(names[0])]
        raise InputError(" ".join([f"{self.name} has no column {names[0]!r}.", *filter(None, advice)]))

    def require_id(self, name: str, fix: str = "") -> list[str]:
        """The column of an id or, for a name such as `channel+message`, its columns."""
        return [
            self.require(part.strip(), fix=fix) for part in ([name] if self.find(name) else name.split("+"))
        ]

    def join_times(self, date: str, clock: str) -> str:
        """The name under which a column of dates and one of clock times can be read as one."""
        for part in self._parts:
            part.joined[f"{date}+{clock}"] = [date, clock]
        return f"{date}+{clock}"

    def sample(self, *names: str) -> pl.DataFrame:
        """The first cells of some columns, as they are stored."""
        settler = self._settler(dict.fromkeys(names, "text"))
        with readable(self.name):
            # This spares parsing the head of every file of JSON Lines.
            if self.first.lines and len(head := replace(settler, parts=[self.first]).sample()) >= HEAD_ROWS:
                return head
            return settler.sample()

    def scan(self, kinds: Mapping[str, Kind] | None = None, *, raw_ids: bool = False) -> pl.LazyFrame:
        """The given columns as the given kinds. Every fault in their cells is raised here, not later.

        With `raw_ids`, ids that are text are not cleaned: `resolve_ids` does that, to the distinct ones.
        """
        keep = bool(self._layouts) and self._text_bytes <= IN_MEMORY_BYTES
        return pl.concat(self._settle(kinds, keep, raw_ids))

    def read(self, kinds: Mapping[str, Kind], raw_ids: bool = False) -> pl.DataFrame:
        """Like `scan`, in one pass and into memory."""
        with readable(self.name):
            typed = (part.scan(kinds, {}) for part in self._parts if not part.text)
            rows = sum(frame.select(pl.len()).collect().item() for frame in typed) if self.files else 0
            needed = 2 * self._text_bytes + 12 * len(kinds) * rows
            require_memory(
                needed, f"Reading {self.name}", "Use a smaller table, or a machine with more memory."
            )
            return pl.concat(self._settle(kinds, True, raw_ids)).collect()

    def parts(self, kinds: Mapping[str, Kind] | None = None, *, raw_ids: bool = False) -> list[pl.LazyFrame]:
        """Like `scan`, as one picklable frame for each file."""
        return self._settle(kinds, False, raw_ids)

    def rewrite(self) -> bool:
        """Pass text files through the patient parser, which also drops comments. False if all had been."""
        return self._settler({}).rewrite()

    def _settler(self, kinds: Mapping[str, Kind], raw_ids: bool = False) -> Settler:
        return Settler(self._parts, self.name, kinds, self.options, self.times, raw_ids)

    def _settle(self, kinds: Mapping[str, Kind] | None, keep: bool, raw_ids: bool) -> list[pl.LazyFrame]:
        frames, conversions = self._settler(kinds or dict.fromkeys(self.columns, "auto"), raw_ids).settle(
            keep
        )
        self._conversions |= conversions
        return frames

    def _layout_advice(self, wanted: str) -> str:
        """Which choice of the reader may be why a column is not found."""
        layout, setting = self.first.layout, self.options.setting
        if layout is None:
            return ""
        if not layout.header and self.options.header is None:
            return (
                f"It seems to have no header: its first row, {', '.join(layout.rows[0])[:60]!r}, looks like "
                f"data. If that row is the header, say so with {setting('header', True)}."
                if layout.rows
                else ""
            )
        if layout.header and re.fullmatch(r"column\d+", key(wanted)):
            return f"If its first row is data and not a header, say so with {setting('header', False)}."
        for index, line in enumerate(layout.preamble[:-1]):
            if key(wanted) in key(line):
                return f"If line {index + 1} is the header, say so with {setting('skip_lines', index)}."
        if "sheet" in layout.choices:
            return f"This is the sheet {layout.choices['sheet']!r}; {setting('sheet', 'NAME')} takes another."
        return f"If it has several columns, give their separator: {setting('separator', ';')}." * (
            len(layout.columns) == 1
        )


def scan_table(source: Any, kinds: Mapping[str, Kind] | None = None) -> pl.LazyFrame:
    return Table(source).scan(kinds)


def comparable_ids(
    one: pl.LazyFrame, one_column: str, other: pl.LazyFrame, other_column: str
) -> tuple[pl.LazyFrame, pl.LazyFrame]:
    """Two frames whose id columns have one type, so that they can be joined."""
    shared = shared_id_type(one.collect_schema()[one_column], other.collect_schema()[other_column])
    return one.cast({one_column: shared}), other.cast({other_column: shared})


def shared_id_type(one: pl.DataType, other: pl.DataType) -> pl.DataType:
    if one == other:
        return one
    fit_int64 = all(kind.is_integer() and kind not in (pl.UInt64, pl.Int128) for kind in (one, other))
    return (
        pl.Int64() if fit_int64 else pl.Int128() if one.is_integer() and other.is_integer() else pl.String()
    )
