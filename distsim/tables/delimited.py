"""One file of delimited text. A clean one goes straight to Polars; any other is first rewritten in memory."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import IO

import polars as pl

from distsim.errors import InputError
from distsim.machine import cores, in_threads
from distsim.progress import notice
from distsim.tables import text
from distsim.tables.header import column_names, find_header, is_footer, is_number, key
from distsim.tables.options import TableOptions
from distsim.tables.separators import MAX_LINE_BYTES, find_separator, has_padded_number, split_rows
from distsim.tables.sources import is_url

SURPLUS = "\0surplus"
"""A column past the last, which fails to parse, or is filled, where a row has too many cells."""

_HEAD_LINES, _HEAD_ROWS = 5000, 200  # the first allows for long comments
_BLOCK, _STRETCH = 1 << 18, 1 << 23
COMMENT = re.compile(r"[#%]([\s#%]|$)|sep=.$")


class DelimitedFile:
    """`content` stands in for the file's own; `room` is how many unpacked bytes may be kept in memory."""

    def __init__(
        self,
        file: str,
        usual_names: Collection[str] | None,
        room: int,
        content: bytes | None = None,
        options: TableOptions | None = None,
    ) -> None:
        self.file = file
        self._usual_names, self._options = usual_names, options or TableOptions()
        self.quoting = self._options.quoting is not False
        self.notes: list[str] = []
        self._source: str | bytes = file if content is None else content
        self._is_rewritten = False
        self.size = len(content) if content is not None else room + 1 if is_url(file) else 0
        if content is None and not is_url(file):
            self._unpack(room)
        head = self._head()
        if head is None or re.search("\r[^\n]", head):
            self._source = text.read_utf8(file)
            head = self._head() or ""
        # Polars reads far ahead for a few rows. Without quotes, whole lines are sure to be whole rows.
        self._plain_head = head.encode() if self.size > 4 * text.BLOCK and '"' not in head else None
        self._find_layout(head)

    def scan(self, types: Mapping[str, type[pl.DataType]], head_only: bool = False) -> pl.LazyFrame:
        """Every column and `SURPLUS`, as text unless `types` says otherwise."""
        return pl.scan_csv(
            (head_only and not self._is_rewritten and self._plain_head) or self._source,
            has_header=False,
            skip_lines=0 if self._is_rewritten else self.first_line - 1,
            separator="," if self._is_rewritten else self.separator,
            quote_char='"' if self.quoting or self._is_rewritten else None,
            schema={name: types.get(name, pl.String) for name in self.columns} | {SURPLUS: pl.Boolean},
            missing_columns="insert",
            truncate_ragged_lines=True,
            raise_if_empty=False,
            glob=is_url(self.file),
        )

    def rewrite(self) -> bool:
        """Parse with Python's more patient reader, which names the line at fault. False if that was done."""
        if self._is_rewritten or is_url(self.file):
            return False
        if self.size > 64 << 20:
            notice(f"{self.file} is not plain UTF-8 CSV throughout, so it is read the slow way.")
        content = self._source if isinstance(self._source, bytes) else None
        whole = text.read_utf8(self.file) if content is None else text.decode(content, self.file).encode()
        lines: Iterator[str] = islice(
            io.TextIOWrapper(io.BytesIO(whole.rstrip()), "utf-8"), self.first_line - 1, None
        )
        if self._has_footer:
            lines = iter(list(lines)[:-1])
        if self._usual_names is not None:
            lines = ("\n" if COMMENT.match(line) else line for line in lines)
        clean, width = io.StringIO(), len(self.columns)
        writer = csv.writer(clean, lineterminator="\n")
        reader, line = split_rows(lines, self.separator, self.quoting, strict=True), self.first_line
        try:
            for row in reader:
                if len(row) > width and any(map(str.strip, row[width:])):
                    raise csv.Error(f"it has {len(row)} cells, and the table has {width} columns")
                if row != self.columns:  # files that were joined end to end repeat their header
                    writer.writerow(row[:width])
                line = self.first_line + reader.line_num
        except csv.Error as error:
            cause = "a quote opens there and never closes" if "end of data" in str(error) else error
            raise InputError(
                f"Line {line:,} of {self.file} cannot be read: {cause}. Put text that holds "
                f"{self.separator!r} or a quote in double quotes, and double each quote inside it."
            ) from None
        self._source, self._is_rewritten = clean.getvalue().encode(), True
        return True

    @cached_property
    def has_plain_integers(self) -> bool:
        """No cell starts like 007 or +7, so that Polars' integer parser loses nothing."""
        if not self._is_seekable:
            return False
        separator = "," if self._is_rewritten else self.separator

        def is_padded(start: int) -> bool:
            with self._open() as stream:
                for offset in range(0, _STRETCH, _BLOCK):
                    stream.seek(start + offset)
                    if has_padded_number(
                        (b"" if start + offset else b"\n") + stream.read(_BLOCK + 2), separator
                    ):
                        return True
            return False

        size = len(self._source) if isinstance(self._source, bytes) else self.size
        first = 0 if self._is_rewritten else max(self._preamble_bytes - 1, 0)
        return not any(in_threads(is_padded, range(first, size, _STRETCH), cores()))

    @property
    def _is_seekable(self) -> bool:
        return isinstance(self._source, bytes) or not (is_url(self.file) or text.packing(self.file))

    def _open(self) -> IO[bytes]:
        return io.BytesIO(self._source) if isinstance(self._source, bytes) else Path(self.file).open("rb", 0)

    def _unpack(self, room: int) -> None:
        packing = text.packing(self.file)
        if not packing:
            self.size = Path(self.file).stat().st_size
            return
        kept: list[bytes] = []
        line_bytes = 0
        polars_unpacks = packing in ("gzip", "zstd")
        for block in text.blocks(self.file):
            self.size += len(block)
            line_bytes = 0 if b"\n" in block or b"\r" in block else line_bytes + len(block)
            self._check_line(line_bytes)
            if self.size <= room or not polars_unpacks:
                kept.append(block)
        if self.size <= room or not polars_unpacks:
            self._source = b"".join(kept)

    def _check_line(self, length: int) -> None:
        if length > MAX_LINE_BYTES:
            raise InputError(
                f"{self.file} has a line of over {MAX_LINE_BYTES >> 20} MB, which is the limit. "
                "Is it a table with one row per line?"
            )

    def _head(self) -> str | None:
        """The first whole lines; None if they are not UTF-8."""
        if is_url(self.file):
            return "\n".join(pl.scan_lines(self.file).head(_HEAD_LINES).collect().to_series())
        if isinstance(source := self._source, bytes):
            blocks: Iterable[bytes] = (
                source[at : at + text.BLOCK] for at in range(0, len(source), text.BLOCK)
            )
        else:
            blocks = text.blocks(self.file)
        head = b""
        for block in blocks:
            head += block
            self._check_line(len(head) - max(head.rfind(b"\n"), head.rfind(b"\r")))
            if head.count(b"\n") > 2 or head.count(b"\r") > 2:
                break
        lines = head.split(b"\n", _HEAD_LINES)
        is_cut = len(lines) > _HEAD_LINES or (len(head) < self.size and len(lines) > 1)
        return text.utf8_text(b"\n".join(lines[:-1]) if is_cut else head)

    def _find_layout(self, head: str) -> None:
        lines = head.split("\n")
        start = next(
            (i for i, line in enumerate(lines) if line.strip() and not COMMENT.match(line.strip())), None
        )
        if start is None:
            raise InputError(f"{self.file} is empty: it has no rows. Export it again.")
        if head.lstrip()[:2] in ('{"', "[{", "<?", "<!", "<h") or lines[start].strip() in ("{", "["):
            raise InputError(f"{self.file} looks like JSON, XML or HTML. Save the table as CSV or Parquet.")
        del lines[start + _HEAD_ROWS :]
        if self._usual_names is not None:
            lines[start:] = ["" if COMMENT.match(line) else line for line in lines[start:]]
        self.separator, width = find_separator(lines[start:], self._options.separator, self.quoting)
        reader = split_rows((f"{line}\n" for line in lines[start:]), self.separator, self.quoting)
        rows, ends = [], [start]
        for row in reader:
            rows.append([cell.strip() for cell in row])
            ends.append(start + reader.line_num)
        first, self.has_header = find_header(rows, self._usual_names, self._options.header)
        header = rows[first]
        if (
            start
            and not first
            and self._options.header is not False
            and (commented := self._commented_header(lines[start - 1], header))
        ):
            header, self.has_header, first = commented, True, -1
        elif not self.has_header:
            header, first = [], first - 1
        self.first_line = ends[first + 1] + 1
        self.preamble = [line.strip() for line in lines[: self.first_line - 1]]
        self._preamble_bytes = len("\n".join(lines[: self.first_line - 1]).encode())
        body = self.rows = rows[first + 1 :]
        if (
            header
            and header[-1]
            and len(header) == width - 1
            and sum(bool(r[-1]) for r in body if r) > len(body) / 2
        ):
            header = ["", *header]  # R gives its row names no heading
        width = len(header) or max(width, *(len(row) for row in body))
        self.columns = column_names(header, width, self.file)
        self._has_footer = self._ends_in_footer(body)
        self.notes += ["Its last row holds totals, and was left out."] * self._has_footer
        data = "\n".join(lines[self.first_line - 1 :])
        uneven = r"\t|  |^ " if self.separator == " " else re.escape(self.separator) + ' +"'
        if self._has_footer or re.search(uneven, data, re.MULTILINE):
            self.rewrite()

    def _commented_header(self, comment: str, first_row: list[str]) -> list[str] | None:
        """Column names behind a comment mark, as SNAP and NumPy write them."""
        names = [name.strip() for name in next(split_rows([comment.lstrip("#% \t")], self.separator), [])]
        if len(names) != len(first_row) or any(map(is_number, names)):
            return None
        if self._usual_names is None:
            return names if any(map(is_number, first_row)) else None
        return (
            names
            if not self.has_header and sum(key(name) in self._usual_names for name in names) > 1
            else None
        )

    def _ends_in_footer(self, body: list[list[str]]) -> bool:
        if not self._is_seekable:
            return False
        with self._open() as stream:
            stream.seek(max(stream.seek(0, io.SEEK_END) - 4096, 0))
            tail = stream.read().decode(errors="replace").splitlines()
        last = next((line for line in reversed(tail) if line.strip(self.separator + " \t")), "")
        return is_footer(
            [cell.strip() for cell in next(split_rows([last], self.separator), [])], body, self.file
        )
