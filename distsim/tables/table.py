"""The one reader of users' tables."""

import re
from collections.abc import Collection, Mapping
from functools import cached_property
from typing import Any, Literal

import polars as pl

from distsim.errors import InputError, suggest
from distsim.machine import require_memory
from distsim.tables import cells
from distsim.tables.cells import BadCell, Reading
from distsim.tables.dates import as_time
from distsim.tables.delimited import SURPLUS
from distsim.tables.header import match
from distsim.tables.options import TableOptions
from distsim.tables.parts import Part, Types, open_file, open_frame, readable
from distsim.tables.sources import find_files, is_location

Kind = Literal["auto", "id", "number", "text", "time"]

IN_MEMORY_BYTES = 256 << 20
"""Text up to this size is parsed once and kept. Larger files are checked in one pass, and stay lazy."""
_SAMPLE_ROWS = 1000
_MISFIT = "\0misfit"


class Table:
    """A file, glob, folder, URL or frame. Opening one reads only its head.

    A table that may have no header is opened with `usual_names`: the keys of the names that would mark one.
    """

    def __init__(
        self, source: Any, usual_names: Collection[str] | None = None, options: TableOptions | None = None
    ) -> None:
        self.options = options = options or TableOptions()
        self.files = find_files(source) if is_location(source) else []
        if self.files:
            self.name = self.files[0] if isinstance(source, list | tuple) else str(source)
            hive = any(re.search(r"=[^/]*/", file.removeprefix(self.name)) for file in self.files)
            room = IN_MEMORY_BYTES // len(self.files)
            self._parts = [open_file(file, usual_names, room, hive, options) for file in self.files]
        else:
            self._parts = [source if isinstance(source, Part) else open_frame(source)]
            self.name = self._parts[0].name
        self.first = self._parts[0]
        self._is_typed = all(part.first_line is None for part in self._parts)
        self._text_bytes = sum(part.text.size for part in self._parts if part.text)
        self.columns = self.first.data_columns()

    @property
    def choices(self) -> dict[str, Any]:
        """The value that each option took, for those that apply to this kind of table."""
        first, text = self.first, self.first.text
        taken = {name: getattr(self.options, name) for name in TableOptions.model_fields}
        if not self._is_typed:
            taken |= {"header": first.has_header, "sheet": first.sheet}
        if text:
            taken |= {"separator": text.separator, "quoting": text.quoting}
        return {name: value for name, value in taken.items() if value is not None}

    @property
    def notes(self) -> list[str]:
        """Sentences on what was left out. Some are known only once the table has been read."""
        return [note for part in self._parts if part.text for note in part.text.notes]

    def find(self, *names: str) -> str | None:
        """The column with the first of these names, whatever its letter case, spaces, _ and -."""
        return next(filter(None, (match(name, self.first.columns, self.name) for name in names)), None)

    def require(self, *names: str, fix: str = "") -> str:
        if found := self.find(*names):
            return found
        raise InputError(
            f"{self.name} has no column {names[0]!r}. {suggest(names[0], self.columns)} {fix}".strip()
        )

    def require_id(self, name: str, fix: str = "") -> list[str]:
        """The column of an id or, for a name such as `channel+message`, its columns."""
        return [
            self.require(part.strip(), fix=fix) for part in ([name] if self.find(name) else name.split("+"))
        ]

    def scan(self, kinds: Mapping[str, Kind] | None = None, *, day_first: bool | None = None) -> pl.LazyFrame:
        """The given columns as the given kinds. Every fault in their cells is raised here, not later."""
        keep = not self._is_typed and self._text_bytes <= IN_MEMORY_BYTES
        return pl.concat(self._settle(kinds, day_first, keep))

    def read(self, kinds: Mapping[str, Kind], raw_ids: bool = False) -> pl.DataFrame:
        """Like `scan`, in one pass and into memory. With `raw_ids`, ids are left for `resolve_ids`."""
        with readable(self.name):
            typed = (part.content for part in self._parts if isinstance(part.content, pl.LazyFrame))
            rows = sum(frame.select(pl.len()).collect().item() for frame in typed) if self.files else 0
            needed = 2 * self._text_bytes + 12 * len(kinds) * rows
            require_memory(
                needed, f"Reading {self.name}", "Use a smaller table, or a machine with more memory."
            )
            return pl.concat(self._settle(kinds, None, True, raw_ids)).collect()

    def parts(
        self, kinds: Mapping[str, Kind] | None = None, *, day_first: bool | None = None
    ) -> list[pl.LazyFrame]:
        """Like `scan`, as one picklable frame for each file."""
        return self._settle(kinds, day_first, keep=False)

    def rewrite(self) -> bool:
        """Pass text files through the patient parser, which also drops comments. False if all had been."""
        return bool([part for part in self._parts if part.text and part.text.rewrite()])

    def _locate(self, name: str, test: pl.Expr) -> str:
        """In words, where a column's raw cells first pass a test."""
        for part in self._parts:
            rows = self._raw(part, [name], {}).with_row_index("\0row").filter(test).head(1).collect()
            if rows.height:
                return part.place(rows.item(0, "\0row"))
        return self.name

    def _settle(
        self, kinds: Mapping[str, Kind] | None, day_first: bool | None, keep: bool, raw_ids: bool = False
    ) -> list[pl.LazyFrame]:
        kinds = kinds or dict.fromkeys(self.columns, "auto")
        for name in kinds:
            if re.fullmatch(r"\*|\^.*\$", name):  # Polars would take it for a pattern
                raise InputError(f"{name!r} cannot be the name of a column of {self.name}. Rename it.")
        natively = True
        misfits: dict[str, pl.Series] = {}
        while True:
            try:
                head = pl.concat(self._frames(kinds, {}, head_only=True)).head(_SAMPLE_ROWS).collect()
                samples = head.to_dict()
                samples |= {name: pl.concat([head[name], more]) for name, more in misfits.items()}
                readings = {name: self._choose(samples[name], kinds[name], day_first) for name in kinds}
                for name, reading in readings.items():
                    if (
                        raw_ids
                        and kinds[name] == "id"
                        and reading.misfit is None
                        and head[name].dtype == pl.String
                    ):
                        reading.value = cells.column(head[name])
                types = self._native_types(readings, kinds) if natively else {}
                frames, unfit = self._try(readings, types, keep)
            except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
                if natively:
                    natively = False
                    continue
                if self.rewrite():
                    continue
                with readable(self.name):
                    raise
            if not unfit:
                break
            for name in unfit:
                found = pl.concat(self._frames([name], {})).filter(readings[name].unfit)
                found = (
                    found.select(cells.column(samples[name])).head(_SAMPLE_ROWS).unique(maintain_order=True)
                )
                misfits[name] = pl.concat(
                    [misfits.get(name, head[name][:0]), found.head(20).collect().to_series()]
                )
        for name, reading in readings.items():
            if reading.doubt:
                raise self._refusal(name, reading.doubt)
        if pl.concat(frames).head(1).collect().is_empty():
            raise InputError(f"{self.name} is empty: it has no rows of data.")
        return frames

    def _try(
        self, readings: dict[str, Reading], types: Types, keep: bool
    ) -> tuple[list[pl.LazyFrame], list[str]]:
        """The frames as read, and the columns in which some cell does not fit its reading."""
        values = [pl.col(name) if name in types else one.value.alias(name) for name, one in readings.items()]
        checks = {
            name: one.misfit for name, one in readings.items() if one.misfit is not None and name not in types
        }
        raw = self._frames(readings, types)
        if any(part.text for part in self._parts):
            checks[SURPLUS] = pl.col(SURPLUS).is_not_null()
        flags = [check.alias(name + _MISFIT) for name, check in checks.items()]
        frames = [frame.select(values) for frame in raw]
        if keep:
            whole = pl.concat(frame.select(*values, *flags) for frame in raw).collect()
            found = {name: whole[name + _MISFIT].any() for name in checks}
            whole = whole[list(readings)]
            frames, has_gaps = [whole.lazy()], all(column.has_nulls() for column in whole)
        elif flags:
            gaps = pl.all_horizontal(value.is_null() for value in values).any().alias("")
            *unfit, has_gaps = pl.concat(raw).select(*(flag.any() for flag in flags), gaps).collect().row(0)
            found = dict(zip(checks, unfit, strict=True))
        else:
            found, has_gaps = {}, True
        if found.pop(SURPLUS, False):
            raise pl.exceptions.ComputeError("a row has more cells than there are columns")
        if has_gaps and not self._is_typed:
            frames = [frame.filter(pl.any_horizontal(pl.all().is_not_null())) for frame in frames]
        return frames, [name for name, unfit in found.items() if unfit]

    def _choose(self, sample: pl.Series, kind: Kind, day_first: bool | None) -> Reading:
        if sample.dtype.is_nested() or sample.dtype in (pl.Object, pl.Binary):
            raise InputError(
                f"Column {sample.name!r} of {self.name} holds {sample.dtype.base_type()} values. "
                "Make it one number or one text per row, or leave it out."
            )
        try:
            if kind == "time":
                return as_time(sample, day_first)
            if kind == "id":
                return cells.as_id(sample, self._is_typed)
            if kind == "text":
                return cells.as_text(sample, self._is_typed)
            is_european = bool(self.first.text and self.first.text.separator == ";")
            dotted = self._decimal_mark == "," or (is_european and self._decimal_mark is None)
            if kind == "number":
                return cells.as_number(sample, self._decimal_mark, dotted)
            return cells.as_found(sample, self._is_typed, self._decimal_mark, dotted)
        except BadCell as bad:
            raise self._refusal(sample.name, bad) from None

    def _refusal(self, name: str, bad: BadCell) -> InputError:
        place = self._locate(name, pl.col(name) == pl.lit(bad.cell))
        return InputError(f"In column {name!r}, at {place}: {bad.cell!r:.80} {bad.problem}")

    def _native_types(self, readings: dict[str, Reading], kinds: Mapping[str, Kind]) -> Types:
        texts = [part.text for part in self._parts if part.text]
        if len(texts) < len(self._parts):
            return {}
        return {
            name: one.native
            for name, one in readings.items()
            if one.native
            and (
                kinds[name] == "number" or one.native != pl.Int64 or all(t.has_plain_integers for t in texts)
            )
        }

    def _frames(self, names: Collection[str], types: Types, head_only: bool = False) -> list[pl.LazyFrame]:
        """Each part's raw cells, with one schema for all."""
        frames = [self._raw(part, names, types, head_only) for part in self._parts]
        if len(frames) == 1:
            return frames
        shared = pl.concat(
            [pl.DataFrame(schema=frame.collect_schema()) for frame in frames], how="diagonal_relaxed"
        )
        return [
            frame
            if frame.collect_schema() == shared.schema
            else pl.concat([shared.lazy(), frame], how="diagonal_relaxed")
            for frame in frames
        ]

    def _raw(self, part: Part, names: Collection[str], types: Types, head_only: bool = False) -> pl.LazyFrame:
        own_names = {}
        for name in names:
            if (own := match(name, part.columns, part.name)) is None:
                raise InputError(
                    f"{part.name} has no column {name!r}. Every file of a table needs the same columns."
                )
            own_names[name] = own
        return part.scan(own_names, types, head_only)

    @cached_property
    def _decimal_mark(self) -> str | None:
        if self.options.decimal:
            return self.options.decimal
        marked = [
            cell for row in self.first.rows for cell in row if len(cell) < 40 and ("," in cell or "." in cell)
        ]
        return cells.decimal_mark(pl.Series("cell", marked[:5000], pl.String)) if marked else None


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
