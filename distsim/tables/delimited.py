"""One file of delimited text. A clean one goes straight to Polars; any other is first rewritten in memory."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import IO

import polars as pl

from distsim.errors import InputError
from distsim.machine import cores, in_threads
from distsim.progress import notice
from distsim.tables import text
from distsim.tables.formats import refuse_other_formats
from distsim.tables.header import is_same_header, key, name_keys
from distsim.tables.layout import text_layout
from distsim.tables.options import TableOptions
from distsim.tables.quotes import RowSplitter
from distsim.tables.separators import COMMENT, MAX_LINE_BYTES, has_padded_number, split_rows
from distsim.tables.sources import is_url
from distsim.tables.totals import TAIL_ROWS, footer_size

SURPLUS = "\0surplus"
"""A column past the last. It fails to parse, or is filled, where a row has too many cells or is a header."""

_HEAD_LINES = 5000  # allows for long comments
_BLOCK, _STRETCH, _TAIL = 1 << 18, 1 << 23, 4096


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
        self._has_comments, self._options = usual_names is not None, options or TableOptions()
        self._source: str | bytes = file if content is None else content
        self._is_rewritten = self._is_packed = False
        self._may_have_quotes = self._options.quoting is None
        self._tail = b""
        self.size = len(content) if content is not None else room + 1 if is_url(file) else 0
        if content is None and not is_url(file):
            self._unpack(room)
        head = self._head()
        if head is None or re.search("\r[^\n]", head):
            self._source = text.read_utf8(file)
            head = self._head() or ""
        refuse_other_formats(head, file)
        # Polars reads far ahead for a few rows. Without quotes, whole lines are sure to be whole rows.
        self._plain_head = head.encode() if self.size > 4 * text.BLOCK and '"' not in head else None
        self.layout = layout = text_layout(head, file, usual_names, self._options)
        self.separator, self.quoting = layout.choices["separator"], layout.choices["quoting"]
        self._splitter = RowSplitter(layout, self._options)
        *above, data = [*head.split("\n", layout.first_line - 1), ""][: layout.first_line]
        self._preamble_bytes = len("\n".join(above).encode())
        self._footer = self._footer_size()
        uneven = r"\t|  |^ " if self.separator == " " else re.escape(self.separator) + ' +"'
        has_repeats = layout.header and any(is_same_header(row, layout.header) for row in layout.rows)
        if self._footer or has_repeats or re.search(uneven, data[:_BLOCK], re.MULTILINE):
            self.rewrite()

    def scan(self, types: Mapping[str, type[pl.DataType]], head_only: bool = False) -> pl.LazyFrame:
        """Every column and `SURPLUS`, as text unless `types` says otherwise."""
        return pl.scan_csv(
            (head_only and not self._is_rewritten and self._plain_head) or self._source,
            has_header=False,
            skip_lines=0 if self._is_rewritten else self.layout.first_line - 1,
            separator="," if self._is_rewritten else self.separator,
            quote_char='"' if self.quoting or self._is_rewritten else None,
            schema={name: types.get(name, pl.String) for name in self.layout.columns} | {SURPLUS: pl.Boolean},
            missing_columns="insert",
            truncate_ragged_lines=True,
            raise_if_empty=False,
            glob=is_url(self.file),
        )

    def surplus(self, texts: list[str]) -> pl.Expr:
        """`SURPLUS`, filled too where a column that is read as text holds its own name or another's."""
        header = self.layout.header
        named = [name for name in texts if name in header]
        if self._is_rewritten or not named:
            return pl.col(SURPLUS)
        names = {spelling for name in header if name for spelling in (name, name.lower(), name.upper())}
        is_name = (pl.col(name).is_in([*names, f"\ufeff{name}", f" {name}"]) for name in named[-2:])
        return pl.when(pl.all_horizontal(is_name)).then(True).otherwise(SURPLUS).alias(SURPLUS)

    def check_quotes(self) -> None:
        """Polars lets a stray quote swallow the rows up to the next one."""
        if self._is_rewritten or not self._may_have_quotes:
            return
        self._may_have_quotes = False
        if self._is_seekable and not self._any_block(lambda block: b'"' in block):
            return
        lines, above = pl.scan_lines(self._source, glob=is_url(self.file)), self.layout.first_line - 1
        count, rows = (frame.select(pl.len()).collect().item() for frame in (lines, self.scan({})))
        if count - above != rows and self._splitter.may_swallow(lines.slice(above)) and not self.rewrite():
            raise InputError(
                f"{self.file} has a quote that spans lines which could be rows. "
                + self._options.either("quoting", "if it is one cell", "if quotes are only characters")
            )

    def rewrite(self) -> bool:
        """Parse with Python's more patient reader, which names the line at fault. False if that was done."""
        if self._is_rewritten or is_url(self.file):
            return False
        if self.size > 64 << 20:
            notice(f"{self.file} is not plain UTF-8 CSV throughout, so it is read the slow way.")
        self._source, self._is_rewritten = self._rewritten(self._footer), True
        return True

    def _rewritten(self, footer: int) -> bytes:
        layout, content = self.layout, self._source if isinstance(self._source, bytes) else None
        whole = text.read_utf8(self.file) if content is None else text.decode(content, self.file).encode()
        for _ in range(footer):
            whole = whole.rstrip(b" \t\n" + self.separator.encode())
            whole = whole[: whole.rfind(b"\n") + 1]
        whole = whole.rstrip(b"\n")
        lines: Iterator[str] = islice(
            io.TextIOWrapper(io.BytesIO(whole), "utf-8"), layout.first_line - 1, None
        )
        if self._has_comments:
            lines = ("\n" if COMMENT.match(line) else line for line in lines)
        clean, width, repeats = io.StringIO(), len(layout.columns), 0
        writer, names = csv.writer(clean, lineterminator="\n"), name_keys(layout.header)
        last = max((position for position, name in enumerate(layout.header) if name), default=0)
        initials = {name[-1:] for name in names}
        for line, row in self._splitter.rows(lines):
            if len(row) > width and any(map(str.strip, row[width:])):
                raise self._splitter.fault(
                    line, f"it has {len(row)} cells, and the table has {width} columns"
                )
            cell = row[min(last, len(row) - 1)] if row else ""
            if cell.rstrip()[-1:].lower() in initials and key(cell) in names:
                if is_same_header(row, layout.header):
                    repeats += 1
                    row = []  # an empty line keeps the numbers of those below
                elif sorted(name_keys(row)) == sorted(names):
                    raise InputError(
                        f"Line {line:,} of {self.file} repeats the header in another order. Save each part "
                        "as a file of its own, and name their folder."
                    )
            writer.writerow(row[:width])
        layout.note_repeats(repeats)
        if self._splitter.strays:
            del layout.choices["quoting"]
            layout.notes.append(f"In {self.file}, quotes that enclose no cell were read as characters.")
        return clean.getvalue().encode()

    @cached_property
    def has_plain_integers(self) -> bool:
        """No cell starts like 007 or +7, so that Polars' integer parser loses nothing."""
        separator = "," if self._is_rewritten else self.separator
        return self._is_seekable and not self._any_block(lambda block: has_padded_number(block, separator))

    def _any_block(self, test: Callable[[bytes], bool]) -> bool:
        def search(start: int) -> bool:
            with self._open() as stream:
                for offset in range(0, _STRETCH, _BLOCK):
                    stream.seek(start + offset)
                    if test((b"" if start + offset else b"\n") + stream.read(_BLOCK + 2)):
                        return True
            return False

        size = len(self._source) if isinstance(self._source, bytes) else self.size
        first = 0 if self._is_rewritten else max(self._preamble_bytes - 1, 0)
        return any(in_threads(search, range(first, size, _STRETCH), cores()))

    @property
    def _is_seekable(self) -> bool:
        return isinstance(self._source, bytes) or not (is_url(self.file) or self._is_packed)

    def _open(self) -> IO[bytes]:
        return io.BytesIO(self._source) if isinstance(self._source, bytes) else Path(self.file).open("rb", 0)

    def _unpack(self, room: int) -> None:
        self._is_packed = text.is_packed(self.file)
        if not self._is_packed:
            self.size = Path(self.file).stat().st_size
            return
        kept: list[bytes] = []
        line_bytes, is_kept, has_quotes = 0, True, False
        for block in text.blocks(self.file):
            if self.size <= room < self.size + len(block):
                is_kept = not _polars_unpacks(self.file, kept[0] if kept else block)
            self.size += len(block)
            line_bytes = 0 if b"\n" in block or b"\r" in block else line_bytes + len(block)
            self._check_line(line_bytes)
            self._tail = (self._tail + block[-_TAIL:])[-_TAIL:]
            kept += [block] * is_kept
            has_quotes = has_quotes or b'"' in block
        self._may_have_quotes &= has_quotes
        if is_kept:
            self._source = b"".join(kept)

    def _check_line(self, length: int) -> None:
        if length > MAX_LINE_BYTES:
            raise InputError(
                f"{self.file} has a line of over {MAX_LINE_BYTES >> 20} MB, which is the limit. "
                "Is it a table with one row per line?"
            )

    def _head(self) -> str | None:
        """The first whole lines; None if Polars cannot read them as they are."""
        count = _HEAD_LINES + (self._options.skip_lines or 0)
        if is_url(self.file):
            return "\n".join(pl.scan_lines(self.file).head(count).collect().to_series())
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
        lines = head.split(b"\n", count)
        if len(lines) > count or (len(head) < self.size and len(lines) > 1):
            head = b"\n".join(lines[:-1])
        decoded = text.as_text(head)
        return decoded if decoded is not None and head.endswith(decoded.encode()) else None

    def _footer_size(self) -> int:
        if self._is_seekable:
            with self._open() as stream:
                stream.seek(max(stream.seek(0, io.SEEK_END) - _TAIL, 0))
                self._tail = stream.read()
        lines = re.split(r"\r\n?|\n", self._tail.decode(errors="replace"))
        while lines and not lines[-1].strip(self.separator + " \t"):
            lines.pop()
        tail = [
            [cell.strip() for row in split_rows([line], self.separator) for cell in row]
            for line in lines[-TAIL_ROWS:]
        ]
        if not self.layout.rows or tail[-1:] == [list(self.layout.header)]:
            return 0
        return footer_size(tail, self.layout, self._all_cells, self._options)

    def _all_cells(self, footer: int) -> pl.LazyFrame:
        notes, choices = list(self.layout.notes), dict(self.layout.choices)
        content = self._rewritten(footer)
        self.layout.notes, self.layout.choices = notes, choices
        schema = dict.fromkeys(self.layout.columns, pl.String)
        return pl.scan_csv(content, has_header=False, schema=schema, missing_columns="insert")


def _polars_unpacks(file: str, start: bytes) -> bool:
    """Whether Polars can stream a packed file by itself. Its first line shows that."""
    try:
        first = pl.scan_lines(file, glob=False).head(1).collect().item()
    except (pl.exceptions.PolarsError, OSError, ValueError):
        return False
    return bool(first) and start.removeprefix(b"\xef\xbb\xbf").startswith(first.lstrip("\ufeff").encode())
