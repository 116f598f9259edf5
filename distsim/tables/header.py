"""Find the row of column names among a table's first rows, and match the names however they are spelt."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from statistics import median_high

from distsim.errors import InputError

Row = Sequence[str]

_NUMBER_OR_DATE = re.compile(r"[-+−]?[.,]?\d[\d\s.,:/+\-TZeE]*")
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)
_SEARCHED_ROWS = 50
MAX_COLUMNS = 100_000


def key(name: str) -> str:
    """What `User ID`, `user_id` and `userId` have in common."""
    return re.sub(r"[\s_\-]|^[#%]+(?=.)", "", name).casefold()


def is_number(cell: str) -> bool:
    return bool(_NUMBER_OR_DATE.fullmatch(cell))


def find_header(
    rows: Sequence[Row], usual_names: Collection[str] | None, header: bool | None
) -> tuple[int, bool]:
    """Where the table starts, and whether with a header. `header` is the user's word on that."""
    start, is_named = _find_header(rows, usual_names if header is not False else ())
    return start, is_named if header is None else header


def _find_header(rows: Sequence[Row], usual_names: Collection[str] | None) -> tuple[int, bool]:
    """The first row that is no title, and whether it names the columns.

    `usual_names` is given for tables that may have no header: the keys that would mark one.
    """
    sizes = [_size(row) for row in rows]
    typical = median_high([size for size in sizes if size] or [0])
    searched = range(min(len(rows), _SEARCHED_ROWS))
    if usual_names and (named := _named_row(rows, usual_names)) is not None:
        return named, True
    start = next((i for i in searched if sizes[i] >= typical or sizes[i] > max(2, typical / 2)), 0)
    for index in searched[start + 1 :]:
        if rows[index] == rows[start] or (sizes[index] > 2 and _has_numbers(rows[index])):
            break
        # Names above numbers outrank what went before, if that was shorter or stood apart.
        is_names = sizes[index] >= typical and _names_numbers(rows[index], rows[index + 1 :])
        if is_names and (sizes[index] > sizes[start] or (sizes[start] <= 2 and not sizes[index - 1])):
            start = index
            break
        if sizes[index] >= typical and all(map(is_number, filter(None, rows[index]))):
            break
    if usual_names is None:
        return start, True
    if list(rows[start][:3]) == ["", "0", "1"] or _names_numbers(rows[start], rows[start + 1 :]):
        return start, True  # pandas numbers the columns that have no name
    while start and sizes[start - 1] > 1:  # with no header below it, a short row is data
        start -= 1
    return start, False


def _named_row(rows: Sequence[Row], usual_names: Collection[str]) -> int | None:
    """A row of usual names, unless they are only ids in a list of letters or words."""
    above: set[str] = set()
    for index, row in enumerate(rows[:10]):
        names = {cell for cell in row if key(cell) in usual_names and (len(cell) > 1 or not above)}
        if len(names) > 1:
            later = {cell for other in rows[index + 1 :] if other != row for cell in other}
            return None if (names | above) & later else index
        if len(row) > 1 and all(map(is_number, row[:2])):
            return None
        above.update(cell for cell in row if _size(row) > 1 and cell and not is_number(cell))
    return None


def column_names(header: Row, width: int, table: str) -> list[str]:
    """Unnamed columns are called column_1, column_2 and so on, by position."""
    if width > MAX_COLUMNS:
        raise InputError(f"{table} has over {MAX_COLUMNS:,} columns, which is the limit.")
    cells = [" ".join(cell.split()) for cell in header[:width]] + [""] * (width - len(header))
    names = [cell or unnamed(position) for position, cell in enumerate(cells)]
    if len(set(names)) < len(names):
        ((repeated, _),) = Counter(names).most_common(1)
        raise InputError(f"{table} has two columns named {repeated!r}. Rename or delete one.")
    return names


def unnamed(position: int) -> str:
    return f"column_{position + 1}"


def is_footer(last: Row, body: Sequence[Row], table: str) -> bool:
    """Whether the last row holds totals, or closes the code fence that the table was copied with."""
    position, first = next(((index, cell) for index, cell in enumerate(last) if cell), (0, ""))
    if not _TOTAL.fullmatch(first):
        return first == "```"
    above = [row[position] for row in body if len(row) > position and row[position]]
    if sum(bool(_TOTAL.fullmatch(cell)) for cell in above) > 1:
        return False
    if not all(last) or 2 * sum(map(is_number, above)) >= len(above):
        return True
    raise InputError(
        f"The last row of {table} starts with {first!r}. Delete it if it holds totals; if not, move it up."
    )


def _size(row: Row) -> int:
    filled = sum(map(bool, row))
    return filled + (filled > 1 and not row[0])  # pandas leaves its index column unnamed


def _has_numbers(row: Row) -> bool:
    return any(map(is_number, row))


def _names_numbers(row: Row, below: Sequence[Row]) -> bool:
    """Whether a row of words stands above a column of numbers."""
    filled = [other for other in below[:20] if any(other)]
    return not _has_numbers(row) and any(
        cell and 2 * sum(is_number(other[column]) for other in filled if len(other) > column) > len(filled)
        for column, cell in enumerate(row)
    )


def match(name: str, columns: list[str], table: str) -> str | None:
    """The column of that name, or else the one with its key."""
    if name in columns:
        return name
    matches = [column for column in columns if key(column) == key(name)]
    if len(matches) > 1:
        raise InputError(
            f"{name!r} could mean {matches[0]!r} or {matches[1]!r} in {table}. Rename one of them."
        )
    return matches[0] if matches else None
