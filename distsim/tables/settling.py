"""Choose how to read each column from a sample, try that on every row, and choose again until all fit."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import polars as pl

from distsim.errors import InputError
from distsim.tables import cells
from distsim.tables.cells import BadCell, Conversion
from distsim.tables.dates import as_time
from distsim.tables.delimited import SURPLUS
from distsim.tables.inference import as_found
from distsim.tables.lists import marked
from distsim.tables.numbers import Marks, as_number
from distsim.tables.options import TableOptions, TimeOptions
from distsim.tables.parts import Part, Types, readable

Kind = Literal["auto", "class", "id", "ids", "measure", "number", "text", "time"]
"""`auto` makes numbers of all that can be measured, dates and 1.2K included.

`measure` insists on that, and `class` leaves such cells as they are.
`ids` may be lists, which become text."""

_SAMPLE_ROWS = 1000
_MISFIT = "\0misfit"
_FAILURES = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)


@dataclass
class Settler:
    parts: list[Part]
    name: str
    kinds: Mapping[str, Kind]
    options: TableOptions
    times: TimeOptions
    raw_ids: bool

    def __post_init__(self) -> None:
        for name in self.kinds:
            if re.fullmatch(r"\*|\^.*\$", name):  # Polars would take it for a pattern
                raise InputError(f"{name!r} cannot be the name of a column of {self.name}. Rename it.")
        self._texts = [part.text for part in self.parts if part.text]
        self._is_typed = all(part.layout is None for part in self.parts)

    def settle(self, keep: bool) -> tuple[list[pl.LazyFrame], dict[str, Conversion]]:
        """A frame for each part or, with `keep`, one in memory; and how each column was read."""
        natively = True
        misfits: dict[str, pl.Series] = {}
        while True:
            try:
                self._check_quotes()
                for part in self.parts:
                    if part.lines:  # parsed whole first, so that the sample has the types of all rows
                        part.scan(self.kinds, {})
                head = self.sample()
                samples = head.to_dict() | {
                    name: pl.concat([head[name], more]) for name, more in misfits.items()
                }
                conversions = {name: self._choose(samples[name]) for name in self.kinds}
                types = self._native_types(conversions) if natively else {}
                frames, unfit = self._try(conversions, types, keep)
                for name in unfit:
                    found = pl.concat(self._frames([name], {})).filter(conversions[name].unfit).select(name)
                    found = found.head(_SAMPLE_ROWS).unique(maintain_order=True).head(20)
                    misfits[name] = pl.concat(
                        [misfits.get(name, head[name][:0]), found.collect().to_series()]
                    )
            except _FAILURES:
                if natively:
                    natively = False
                    continue
                if self.rewrite():
                    continue
                with readable(self.name):
                    raise
            if not unfit:
                break
        for name, conversion in conversions.items():
            if conversion.doubt:
                raise self._refusal(name, conversion.doubt)
        if pl.concat(frames).head(1).collect().is_empty():
            raise InputError(f"{self.name} is empty: it has no rows of data.")
        return frames, conversions

    def sample(self) -> pl.DataFrame:
        try:
            head = pl.concat(self._frames(self.kinds, {}, head_only=True)).head(_SAMPLE_ROWS).collect()
            _check_surplus(SURPLUS in head.columns and head[SURPLUS].count() > 0)
        except _FAILURES:
            if self.rewrite():
                return self.sample()
            raise
        return head.select(*self.kinds)

    def rewrite(self) -> bool:
        return bool([text for text in self._texts if text.rewrite()])

    def _check_quotes(self) -> None:
        for text in self._texts:
            # A table of nothing but numbers, such as most edge lists, need not be searched.
            if not all(cell.replace(".", "").isdigit() for row in text.layout.rows for cell in row) or len(
                text.layout.columns
            ) > len(self.kinds):
                text.check_quotes()

    def _try(
        self, conversions: dict[str, Conversion], types: Types, keep: bool
    ) -> tuple[list[pl.LazyFrame], list[str]]:
        """The frames as read, and the columns in which some cell does not fit its conversion."""
        values = [
            pl.col(name) if name in types else one.value.alias(name) for name, one in conversions.items()
        ]
        checks = {
            name: one.misfit
            for name, one in conversions.items()
            if one.misfit is not None and name not in types
        }
        raw = self._frames(conversions, types)
        if self._texts:
            checks[SURPLUS] = pl.col(SURPLUS).is_not_null()
        flags = [check.alias(name + _MISFIT) for name, check in checks.items()]
        frames = [frame.select(values) for frame in raw]
        may_be_filled = int(self.raw_ids)  # a line of spaces is an empty row, but a raw id keeps them
        if keep:
            whole = pl.concat(frame.select(*values, *flags) for frame in raw).collect()
            found = {name: whole[name + _MISFIT].any() for name in checks}
            whole = whole[list(conversions)]
            frames, has_gaps = (
                [whole.lazy()],
                sum(not column.has_nulls() for column in whole) <= may_be_filled,
            )
        elif flags:
            gaps = (
                (pl.sum_horizontal(value.is_not_null() for value in values) <= may_be_filled).any().alias("")
            )
            *unfit, has_gaps = pl.concat(raw).select(*(flag.any() for flag in flags), gaps).collect().row(0)
            found = dict(zip(checks, unfit, strict=True))
        else:
            found, has_gaps = {}, True
        _check_surplus(found.pop(SURPLUS, False))
        if has_gaps and not self._is_typed:
            is_filled = (
                pl.col(name).str.strip_chars() != "" if kind == pl.String else pl.col(name).is_not_null()
                for name, kind in frames[0].collect_schema().items()
            )
            is_row = pl.any_horizontal(is_filled)
            frames = [frame.filter(is_row) for frame in frames]
        return frames, [name for name, unfit in found.items() if unfit]

    def _choose(self, sample: pl.Series) -> Conversion:
        kind = self.kinds[sample.name]
        inner = getattr(sample.dtype, "inner", None)
        if kind == "ids" and inner is not None and not inner.is_nested():
            return Conversion(marked(cells.column(sample)).alias(sample.name))
        if inner == pl.Struct and kind in ("id", "ids"):
            paths = [name for name in self.parts[0].columns if name.startswith(f"{sample.name}.")]
            raise InputError(
                f"Column {sample.name!r} of {self.name} holds lists of records. Name one of their fields: "
                f"{', '.join(paths[:8])}."
            )
        if sample.dtype.is_nested() or sample.dtype in (pl.Object, pl.Binary):
            raise InputError(
                f"Column {sample.name!r} of {self.name} holds {sample.dtype.base_type()} values. "
                "Make it one number or one text per row, or leave it out."
            )
        try:
            if kind == "time":
                return as_time(sample, self.times)
            if kind in ("id", "ids"):
                keep_placeholders = self.raw_ids or self.options.placeholders is not None
                conversion = cells.as_id(sample, self._is_typed, keep_placeholders)
                is_raw = self.raw_ids and conversion.misfit is None and sample.dtype == pl.String
                return Conversion(cells.column(sample)) if is_raw else conversion
            if kind == "text":
                return cells.as_text(sample, self._is_typed)
            if kind != "number":
                found = as_found(sample, self._is_typed, self._marks, self.times, as_measure=kind != "class")
                if kind != "measure" or cells.values(sample, found.value).dtype.is_numeric():
                    return found
            return as_number(sample, self._marks)
        except BadCell as bad:
            raise self._refusal(sample.name, bad) from None

    @cached_property
    def _marks(self) -> Marks:
        first = self.parts[0]
        kinds = (self.kinds.get(name) for name in first.columns)
        read = [position for position, kind in enumerate(kinds) if kind in ("auto", "measure", "number")]
        return Marks.of(first.rows, read, first.text.separator if first.text else None, self.options)

    def _refusal(self, name: str, bad: BadCell) -> InputError:
        place = self.name
        for part in self.parts:
            rows = part.scan([name], {}).with_row_index("\0row").filter(pl.col(name) == pl.lit(bad.cell))
            if (first := rows.head(1).collect()).height:
                place = part.place(first.item(0, "\0row"))
                break
        return InputError(f"In column {name!r}, at {place}: {bad.cell!r:.80} {bad.problem}")

    def _native_types(self, conversions: dict[str, Conversion]) -> Types:
        if len(self._texts) < len(self.parts):
            return {}
        return {
            name: one.native
            for name, one in conversions.items()
            if one.native
            and (
                self.kinds[name] == "number"
                or one.native != pl.Int64
                or all(text.has_plain_integers for text in self._texts)
            )
        }

    def _frames(self, names: Collection[str], types: Types, head_only: bool = False) -> list[pl.LazyFrame]:
        """Each part's raw cells, with one schema for all."""
        frames = [part.scan(names, types, head_only) for part in self.parts]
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


def _check_surplus(is_found: bool) -> None:
    if is_found:
        raise pl.exceptions.ComputeError("a row has more cells than there are columns, or repeats the header")
