"""Find the row of column names among a table's first rows, and match the names however they are spelt."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from statistics import median_high

from distsim.errors import InputError
from distsim.tables.cells import MISSING
from distsim.tables.options import TableOptions

Row = Sequence[str]

_NUMBER_OR_DATE = re.compile(r"[-+−]?[.,]?\d[\d\s.,:/+\-TZeE]*")
_DATE = re.compile(r"\d{4}-\d\d|\d+/\d+/\d+")
_SEARCHED_ROWS = 50
_COMPARED_COLUMNS = 200
MAX_COLUMNS = 100_000


def key(name: str) -> str:
    """What `User ID`, `user_id` and `userId` have in common."""
    return re.sub(r"[\s_\-]|^[#%]+(?=.)", "", name).casefold()


def is_number(cell: str) -> bool:
    return bool(_NUMBER_OR_DATE.fullmatch(cell))


def find_header(
    rows: Sequence[Row], usual_names: Collection[str] | None, options: TableOptions
) -> tuple[int, bool]:
    """The first row that is no title, and whether it names the columns.

    `usual_names` is given for tables that often have no header: the keys that would mark one.
    """
    is_placed = options.skip_lines is not None
    named = _named_row(rows, usual_names) if usual_names and options.header is not False else None
    if named is not None and not (is_placed and named):
        return named, True
    start = 0 if is_placed else _below_titles(rows)
    first, below = rows[start], rows[start + 1 :]
    if options.header is not None:
        has_header = options.header
    elif usual_names is None:
        has_header = not is_data(first, below)
    else:  # pandas numbers the columns that have no name
        has_header = list(first[:3]) == ["", "0", "1"] or _names_numbers(first, below)
        has_header = has_header or _is_over_row_numbers(first, below)
    above = rows[start - 1] if start else []
    could_name = usual_names is None and options.header is not False and len(above) == len(first)
    if could_name and any(above[1:]) and not _has_numbers(above) and is_data(first, below):
        return start - 1, True  # a header that names few columns
    while not has_header and start and _may_be_data(rows[start - 1], len(first)):
        start -= 1
    return start, has_header


def _is_over_row_numbers(row: Row, below: Sequence[Row]) -> bool:
    """pandas and R leave the cell above their row numbers empty."""
    numbers = "".join(other[0] for other in below[:3] if other)
    return len(row) > 2 and not row[0] and numbers in ("012", "123") and not _has_numbers(row)


def _may_be_data(row: Row, width: int) -> bool:
    """With no header below it, a row with gaps is no title."""
    return _size(row) > 1 or (len(row) == width and _has_numbers(row))


def _below_titles(rows: Sequence[Row]) -> int:
    sizes = [_size(row) for row in rows]
    typical = median_high([size for size in sizes if size] or [0])
    searched = range(min(len(rows), _SEARCHED_ROWS))
    start = next((i for i in searched if sizes[i] >= typical or sizes[i] > max(2, typical / 2)), 0)
    for index in searched[start + 1 :]:
        if rows[index] == rows[start] or (sizes[index] > 2 and _has_numbers(rows[index])):
            break
        # Names above numbers outrank what went before, if that was shorter or stood apart.
        is_names = sizes[index] >= typical and _names_numbers(rows[index], rows[index + 1 :])
        is_outranked = sizes[index] > sizes[start] or (sizes[start] <= 2 and not sizes[index - 1])
        if is_names and is_outranked and not is_data(rows[index], rows[index + 1 :]):
            return index
        if sizes[index] >= typical and all(map(is_number, filter(None, rows[index]))):
            break
    return start


def is_data(row: Row, below: Sequence[Row]) -> bool:
    """Whether a row looks like those below it, rather than like their names."""
    if not _has_numbers(row):
        below = [other for other in below if not is_same_header(other, row)]
    numbers, over_numbers, alike, unlike = [], 0, 0, 0
    for position, cell in enumerate(row[:_COMPARED_COLUMNS]):
        column = [other[position] for other in below if len(other) > position]
        column = [one for one in column if one not in MISSING]
        if cell in MISSING or not column:
            continue
        if 2 * sum(map(is_value, column)) <= len(column):
            is_alike = cell in column or (_shape(cell) != cell and _shape(cell) in map(_shape, column))
            alike += is_alike
            unlike += not is_alike and 2 * len(set(column)) <= len(column)
        elif is_value(cell) and not _is_date_over_amounts(cell, column):
            numbers.append((cell, cell in column))
        else:
            over_numbers += 1
    if over_numbers:
        return alike > over_numbers and bool(numbers)
    if numbers and not (
        _are_numbered([cell for cell, _ in numbers]) and (unlike or not all(seen for _, seen in numbers))
    ):
        return True
    return alike >= max(unlike, 1)


def _is_date_over_amounts(cell: str, column: list[str]) -> bool:
    """As in a table with a column for each day."""
    return bool(_DATE.match(cell)) and not any(re.search(r"\d[-/:]|\d{8}|\..*\.", one) for one in column)


def is_value(cell: str) -> bool:
    """A number, a date, or an amount such as $5 or 1.2K."""
    return is_number(cell.strip("$€£%KMk ()")) or cell.lower() in ("nan", "inf", "-inf")


def is_same_header(row: Row, header: Row) -> bool:
    """Whether a row repeats the header, as in files that were joined end to end."""
    return name_keys(row) == name_keys(header)


def name_keys(row: Row) -> list[str]:
    return [key(cell.lstrip("\ufeff").strip('"')) for cell in row if cell.strip()]


def _shape(cell: str) -> str:
    return re.sub(r"\d+", "\0", cell)


def _are_numbered(names: list[str]) -> bool:
    """Names such as 0, 1, 2, or years in order."""
    if not all(name.isdecimal() and len(name) < 5 for name in names):
        return False
    numbers = list(map(int, names))
    are_years = all(1900 <= number <= 2100 for number in numbers) and numbers == sorted(set(numbers))
    return len(names) > 1 and (are_years or numbers == list(range(len(names))))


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
    check_width(width, table)
    cells = [" ".join(cell.split()) for cell in header[:width]] + [""] * (width - len(header))
    names = [cell or unnamed(position) for position, cell in enumerate(cells)]
    if len(set(names)) < len(names):
        ((repeated, _),) = Counter(names).most_common(1)
        raise InputError(f"{table} has two columns named {repeated!r}. Rename or delete one.")
    return names


def check_width(width: int, table: str) -> None:
    if width > MAX_COLUMNS:
        raise InputError(f"{table} has over {MAX_COLUMNS:,} columns, which is the limit.")


def unnamed(position: int) -> str:
    return f"column_{position + 1}"


def _size(row: Row) -> int:
    filled = sum(map(bool, row))
    return filled + (
        filled > 0 and not row[0] and (filled > 1 or len(row) == 2)
    )  # pandas leaves its index unnamed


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
