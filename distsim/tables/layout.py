"""Where a table lies in a file: its separator, its header, and the lines above it."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from distsim.errors import InputError
from distsim.tables.header import Row, column_names, find_header, is_data, is_number, is_value, key
from distsim.tables.options import TableOptions
from distsim.tables.separators import COMMENT, RULE, find_separator, split_rows

_HEAD_ROWS = 200


@dataclass
class Layout:
    file: str
    columns: list[str]
    header: Row
    """The names as they are written. Empty if there are none."""
    first_line: int
    """The line or spreadsheet row of the first data."""
    preamble: list[str]
    rows: Sequence[Row]
    """The first rows of data, as text."""
    choices: dict[str, Any]
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        above = self.preamble[: -1 if self.header else None]
        self.choices["header"] = bool(self.header)
        # A comment is worth a word only if it could have been a row.
        shown = (line for line in above if not COMMENT.match(line) or re.search(r"\S[,;]\S", line))
        if titles := [line for line in shown if re.search(r"\w", line)]:
            self.choices["skip_lines"] = len(above)
            self.notes.append(f"What stands above the table in {self.file} was left out: {titles[0][:60]!r}.")

    def note_repeats(self, count: int) -> None:
        if count:
            self.notes.append(f"Repeats of the header in {self.file} were left out: {count:,}.")


def text_layout(head: str, file: str, usual_names: Collection[str] | None, options: TableOptions) -> Layout:
    """The layout of delimited text, from its first lines."""
    lines, quoting = head.split("\n"), options.quoting is not False
    is_placed = options.skip_lines is not None
    filled = (i for i in range(options.skip_lines or 0, len(lines)) if lines[i].strip())
    start = next((i for i in filled if not COMMENT.match(lines[i].strip())), None)
    if start is None:
        raise InputError(f"{file} is empty: it has no rows. Export it again.")
    del lines[start + _HEAD_ROWS :]
    if usual_names is not None:
        lines[start:] = ["" if COMMENT.match(line) else line for line in lines[start:]]
    separator, width = find_separator(lines[start:], options.separator, quoting)
    reader = split_rows((f"{line}\n" for line in lines[start:]), separator, quoting)
    rows, ends = [], [start]
    for row in reader:
        rows.append([cell.strip() for cell in row])
        ends.append(start + reader.line_num)
    first, has_header = find_header(rows, usual_names, options)
    if options.header is None and _is_rule(rows[first + 1 :]):
        has_header = True
    header, body = (rows[first], rows[first + 1 :]) if has_header else ([], rows[first:])
    above = ends[first + has_header]
    if start > (options.skip_lines or 0) and not first:
        marked = _marked_row(lines[start - 1], separator)
        if len(marked) == len(rows[0]):
            is_named = _is_header(marked, rows, usual_names, has_header)
            if options.header is not False and (is_placed or is_named):
                header, body, above = marked, rows, start
            elif usual_names is None and not has_header and separator != " " and is_data(marked, rows):
                body, above = [marked, *rows], start - 1  # its first cell only starts like a comment
    is_short = header and header[-1] and len(header) == width - 1
    if is_short and sum(bool(row[-1]) for row in body if row) > len(body) / 2:
        header = ["", *header]  # R gives its row names no heading
    columns = column_names(header, len(header) or max(width, *map(len, body)), file)
    preamble = [line.strip() for line in lines[:above]]
    if header and _is_rule(body):
        body, above = body[1:], above + 1
    return Layout(
        file, columns, header, above + 1, preamble, body, {"separator": separator, "quoting": quoting}
    )


def _is_rule(rows: Sequence[Row]) -> bool:
    """Whether the first of them is."""
    return bool(rows and RULE.fullmatch(" ".join(rows[0])))


def _marked_row(comment: str, separator: str) -> list[str]:
    """The cells behind a comment mark, where SNAP and NumPy put the names. `# of posts` keeps its mark."""
    is_name = separator != " " and re.match(r"[#%] of ", comment)
    cells: list[str] = next(split_rows([comment if is_name else comment.lstrip("#% \t")], separator), [])
    return [cell.strip() for cell in cells]


def _is_header(
    marked: Row, rows: list[list[str]], usual_names: Collection[str] | None, has_header: bool
) -> bool:
    if any(map(is_number, marked)):
        return False
    if usual_names is not None:
        return not has_header and sum(key(name) in usual_names for name in marked) > 1
    return not any(map(is_value, marked)) and (is_data(rows[0], rows[1:]) or marked[0][1:5] == " of ")
