"""The table in an Excel workbook."""

import logging
import re
import zipfile
import zlib
from collections.abc import Collection
from pathlib import Path
from typing import Any

import polars as pl

from distsim.errors import InputError, suggest
from distsim.tables.header import column_names, find_header, is_same_header, key, match
from distsim.tables.layout import Layout
from distsim.tables.options import TableOptions
from distsim.tables.text import BLOCK, check_ratio, first_bytes
from distsim.tables.totals import TAIL_ROWS, footer_size

MAX_CELLS = 100_000_000


def is_workbook(file: str) -> bool:
    start = first_bytes(file, 2048)
    is_zip = start.startswith(b"PK\x03\x04")
    is_named = Path(file).suffix.lower() in (".xlsx", ".xlsm")
    return start.startswith(b"\xd0\xcf\x11\xe0") or (is_zip and (is_named or b"[Content_Types].xml" in start))


def read_sheet(
    file: str, usual_names: Collection[str] | None, options: TableOptions
) -> tuple[pl.DataFrame, Layout]:
    """The sheet that `options` names, or else the one that holds the table."""
    import fastexcel

    logging.getLogger("fastexcel").setLevel(logging.ERROR)  # it warns of every empty column
    try:
        _check_size(file)
        book = fastexcel.read_excel(Path(file).read_bytes())
        cells, layout = _choose_sheet(book, file, usual_names, options)
        # Read again with types, since numbers that pass through text lose digits.
        body = book.load_sheet(
            layout.choices["sheet"], header_row=None, skip_rows=layout.first_line - 1, schema_sample_rows=None
        )
        frame, cells = body.to_polars(), cells[layout.first_line - 1 :]
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error) as error:
        cause = str(error).splitlines()[0]
        raise InputError(
            f"{file} is truncated, damaged or locked by a password: {cause}. Save it again."
        ) from None
    frame.columns = layout.columns
    filled = cells.select(pl.any_horizontal(pl.all() != "").arg_true()).to_series()

    def above(footer: int) -> pl.LazyFrame:
        return cells.lazy().head(filled[-footer] if footer else cells.height)

    if footer := footer_size(cells.tail(TAIL_ROWS).rows(), layout, above, options):
        frame, cells = frame.head(filled[-footer]), cells.head(filled[-footer])
    if named := [position for position, name in enumerate(layout.header) if name]:
        alike = cells.with_row_index("\0row").filter(pl.nth(named[-1] + 1) == layout.header[named[-1]])
        repeats = [row for row, *texts in alike.rows() if is_same_header(texts, layout.header)]
        frame = frame.filter(~pl.int_range(pl.len()).is_in(repeats))
        layout.note_repeats(len(repeats))
    return frame, layout


def _choose_sheet(
    book: Any, file: str, usual_names: Collection[str] | None, options: TableOptions
) -> tuple[pl.DataFrame, Layout]:
    found = []
    for name in _candidates(book.sheet_names, options, file):
        sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        if options.sheet is not None or (sheet.visible == "visible" and sheet.width > 1):
            cells = sheet.to_polars().select(pl.all().fill_null("").str.strip_chars())
            skipped = options.skip_lines or 0
            if rows := cells[skipped:].head(200).rows():
                first, has_header = find_header(rows, usual_names, options)
                found.append((name, cells, skipped + first, rows[first] if has_header else ()))
    if not found:
        raise InputError(f"{file} is empty: no sheet has two columns of data.")
    if usual_names:
        found = [one for one in found if sum(key(name) in usual_names for name in one[3]) > 1] or found
    name, cells, start, header = found[0]
    # A sheet of notes or sums is no rival; one with the same columns could as well be the table.
    keys = {key(cell) for cell in header if cell}
    for other, _, _, names in found[1:]:
        if usual_names or 2 * len(keys & set(map(key, names))) > len(keys) or not keys:
            raise InputError(
                f"{file} has tables on the sheets {name!r} and {other!r}. "
                + options.either("sheet", "for the first", "for the second", (name, other))
            )
    above = start + bool(header)
    layout = Layout(
        file,
        column_names(header, cells.width, file),
        header,
        above + 1,
        [" ".join(row).strip() for row in cells.head(above).rows()],
        cells[above:].head(200).rows(),
        {"sheet": name},
    )
    if len(book.sheet_names) > 1 and options.sheet is None:
        layout.notes.append(f"Only the sheet {name!r} of {file} was read.")
    return cells, layout


def _candidates(names: list[str], options: TableOptions, file: str) -> list[str]:
    if options.sheet is None:
        return names
    by_position = {str(position): name for position, name in enumerate(names, 1)}
    named = match(options.sheet, names, file) if isinstance(options.sheet, str) else None
    if found := named or by_position.get(str(options.sheet)):
        return [found]
    raise InputError(f"{file} has no sheet {options.sheet!r}. {suggest(str(options.sheet), names)}")


def _check_size(file: str) -> None:
    """A sheet is read into a full rectangle, so one stray cell far away could take all the memory."""
    if not zipfile.is_zipfile(file):
        return
    with zipfile.ZipFile(file) as archive:
        members = archive.infolist()
        check_ratio(file, Path(file).stat().st_size, sum(member.file_size for member in members))
        for member in members:
            letters, rows, block = b"Z", 1, b""
            with archive.open(member) as stream:
                while more := stream.read(BLOCK):
                    block = block[-32:] + more
                    wide = set(re.findall(rb' r="([A-Z]{2,7})\d', block))
                    letters = max([letters, *wide], key=lambda column: (len(column), column))
                    rows = max([rows, *map(int, re.findall(rb' r="[A-Z]*(\d{4,12})"', block))])
            width = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))
            if width * rows > MAX_CELLS:
                raise InputError(
                    f"A sheet of {file} spans over {MAX_CELLS:,} cells, which is the limit. "
                    "Delete its stray cells, or save it as CSV."
                )
