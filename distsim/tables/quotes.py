"""Rows of delimited text in which a quote may be only a character, as in `"so true" they said` or `27"`."""

import csv
from collections.abc import Iterable, Iterator

import polars as pl

from distsim.errors import InputError
from distsim.tables.cells import MISSING
from distsim.tables.header import is_value
from distsim.tables.layout import Layout
from distsim.tables.options import TableOptions
from distsim.tables.separators import split_rows


class RowSplitter:
    """Quotes are honoured, except where they would break or swallow lines that are whole rows."""

    def __init__(self, layout: Layout, options: TableOptions) -> None:
        self._layout, self._options = layout, options
        self._separator, self._width = layout.choices["separator"], len(layout.columns)
        self.strays = 0
        whole = [row for row in layout.rows if len(row) == self._width]
        filled = ([cell for cell in column if cell not in MISSING] for column in zip(*whole, strict=True))
        self._numeric = [i for i, cells in enumerate(filled) if cells and all(map(is_value, cells))]

    def rows(self, lines: Iterable[str]) -> Iterator[tuple[int, list[str]]]:
        """Each row with its line number."""
        taken: list[str] = []

        def watched() -> Iterator[str]:
            for line in lines:
                taken.append(line)
                yield line

        may_stray = self._options.quoting is None
        reader = split_rows(watched(), self._separator, self._options.quoting is not False, strict=True)
        number = self._layout.first_line
        while True:
            try:
                row = next(reader, None)
            except csv.Error as error:
                is_unclosed = "end of data" in str(error)
                is_cut_off = is_unclosed and len(taken) == 1 and self._separator != "\t"
                if not may_stray or is_cut_off or not (apart := self._as_rows(taken)):
                    raise self.fault(
                        number, "a quote opens there and never closes" if is_unclosed else error
                    ) from None
            else:
                if row is None:
                    return
                apart = self.swallowed(taken, number) if len(taken) > 1 and may_stray else None
            if apart:
                self.strays += 1
                yield from enumerate(apart, number)
            elif row is not None:
                yield number, row
            number += len(taken)
            taken.clear()

    def swallowed(self, lines: list[str], number: int) -> list[list[str]] | None:
        """The rows that these lines are, if they only seem to be one row with a cell of several lines."""
        rows = self._as_rows(lines)
        if rows and not self._numeric and self._separator != "\t":
            raise InputError(
                f"Line {number:,} of {self._layout.file} opens a quote that spans {len(lines):,} lines, each "
                "of which could be a row. "
                + self._options.either("quoting", "if it is one cell", "if quotes are only characters")
            )
        return rows

    def may_swallow(self, lines: pl.LazyFrame) -> bool:
        """Whether some quote spans only lines that could be rows. Quick, and errs towards yes."""
        line = pl.nth(0)
        is_odd = line.str.count_matches('"', literal=True) % 2 == 1
        is_full = (line.str.count_matches(self._separator, literal=True) >= self._width - 1) | (line == "")
        spans = (
            lines.with_columns(odd=is_odd, full=is_full)
            .with_columns(quotes=pl.col("odd").cum_sum())
            .filter(pl.col("odd") | (pl.col("quotes") % 2 == 1))
            .group_by(span=(pl.col("quotes") + 1) // 2)
            .agg(line, pl.col("full").all())
            .filter("full")
        )
        return any(self._as_rows(span) for span in spans.collect()[:, 1].to_list())

    def fault(self, number: int, cause: object) -> InputError:
        return InputError(
            f"Line {number:,} of {self._layout.file} cannot be read: {cause}. Put text that holds "
            f"{self._separator!r} or a quote in double quotes, and double each quote inside it. If quotes "
            f"are only characters in this file, say so with {self._options.setting('quoting', False)}."
        )

    def _as_rows(self, lines: list[str]) -> list[list[str]] | None:
        rows = []
        for line in lines:
            if (row := self._alone(line) if line.strip() else []) is None:
                return None
            rows.append(row)
        return rows

    def _alone(self, line: str) -> list[str] | None:
        """A line's cells, if it is a whole row."""
        try:
            row = next(split_rows([line], self._separator, strict=True))
        except csv.Error:
            row = []
        if len(row) != self._width:
            row = next(split_rows([line], self._separator, quoting=False))
            row = [cell[1:-1] if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell for cell in row]
        if len(row) != self._width:
            return None
        cells = (row[index].strip() for index in self._numeric)
        return row if all(cell in MISSING or is_value(cell) for cell in cells) else None
