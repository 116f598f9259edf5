"""The table in an Excel workbook."""

import logging
import re
import zipfile
import zlib
from collections.abc import Collection
from pathlib import Path

import polars as pl

from distsim.errors import InputError, suggest
from distsim.progress import notice
from distsim.tables.header import column_names, find_header, is_footer, match
from distsim.tables.options import TableOptions
from distsim.tables.text import BLOCK, check_ratio, first_bytes

MAX_CELLS = 100_000_000


def is_workbook(file: str) -> bool:
    start = first_bytes(file, 2048)
    is_zip = start.startswith(b"PK\x03\x04")
    is_named = Path(file).suffix.lower() in (".xlsx", ".xlsm")
    return start.startswith(b"\xd0\xcf\x11\xe0") or (is_zip and (is_named or b"[Content_Types].xml" in start))


class Sheet:
    """A workbook's first visible sheet that has two columns or more."""

    def __init__(self, file: str, usual_names: Collection[str] | None, options: TableOptions) -> None:
        import fastexcel

        logging.getLogger("fastexcel").setLevel(logging.ERROR)  # it warns of every empty column
        try:
            _check_size(file)
            book = fastexcel.read_excel(Path(file).read_bytes())
            sheets = (
                book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
                for name in _candidates(book.sheet_names, options, file)
            )
            sheet = next(
                (one for one in sheets if (one.visible == "visible" or options.sheet) and one.width > 1), None
            )
            if sheet is None:
                raise InputError(f"{file} is empty: no sheet has two columns of data.")
            cells = sheet.to_polars().select(pl.all().fill_null("").str.strip_chars())
            self.rows = cells.head(200).rows()
            first, self.has_header = find_header(self.rows, usual_names, options.header)
            self.name = sheet.name
            self.first_line = first + self.has_header + 1
            # Read again with types, since numbers that pass through text lose digits.
            body = book.load_sheet(
                sheet.name, header_row=None, skip_rows=self.first_line - 1, schema_sample_rows=None
            )
            self.frame = body.to_polars()
        except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error) as error:
            cause = str(error).splitlines()[0]
            raise InputError(
                f"{file} is truncated, damaged or locked by a password: {cause}. Save it again."
            ) from None
        if len(book.sheet_names) > 1 and options.sheet is None:
            notice(f"Reading the sheet {sheet.name!r} of {file}, and none of the others.")
        self.preamble = [" ".join(row).strip() for row in self.rows[: self.first_line - 1]]
        self.frame.columns = column_names(self.rows[first] if self.has_header else [], sheet.width, file)
        self.rows = self.rows[self.first_line - 1 :]
        if self.frame.height and is_footer(cells.row(-1), self.rows, file):
            self.frame = self.frame.head(-1)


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
