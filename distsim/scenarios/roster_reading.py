"""Read a list of ids from a file, a frame, a series or any iterable."""

import os
from collections.abc import Collection, Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from distsim.errors import InputError
from distsim.graphs.account_columns import names_accounts
from distsim.scenarios.rosters import LONGEST_RECORDED, Roster
from distsim.settings import in_order
from distsim.tables.header import is_number, key
from distsim.tables.options import TableOptions
from distsim.tables.sources import find_files

if TYPE_CHECKING:
    from distsim.tables.table import Table

ID_COLUMNS = "node", "user_id"
_HEADER_LINES = 10


def read_ids(setting: str, given: Any) -> Any:
    """A roster or a short list."""
    if isinstance(given, str | os.PathLike) and given:
        try:
            find_files(given)
        except InputError as error:
            raise InputError(f'{setting}: {error} To give the ids themselves, use a list: ["ann"].') from None
        return _from_table(os.fspath(given), setting)
    if isinstance(given, pl.Series) and _needs_no_reading(given):
        return _roster(
            given.gather(np.arange(len(given))), setting, None, []
        )  # the caller may change its own
    if hasattr(given, "to_frame"):  # a series, whose index is no part of it
        return _from_table(
            (given.reset_index(drop=True) if hasattr(given, "iloc") else given).to_frame(), setting
        )
    if isinstance(given, pl.LazyFrame) or hasattr(given, "columns"):
        return _from_table(given, setting)
    if (
        isinstance(given, str | bytes | Mapping)
        or not isinstance(given, Iterable)
        or getattr(given, "ndim", 1) != 1
    ):
        raise InputError(
            f"{setting} = {given!r:.60} is not valid: give a list of ids, such as [3], or a file."
        )
    if hasattr(given, "__array__"):
        ids = given.__array__().tolist()
    else:
        ids = in_order(given) if isinstance(given, Collection) else list(given)
    if len(ids) <= LONGEST_RECORDED:
        return ids
    return Roster(pl.Series([None if one is None else str(one) for one in ids], dtype=pl.String), setting)


def _from_table(source: Any, setting: str) -> Roster:
    path = source if isinstance(source, str) else None
    cells, heading, notes = pl.Series(dtype=pl.String), None, []
    try:
        table = _opened(source)
        cells = _column(table)
        if not table.first.has_header and table.first.layout:
            cells, heading = _below_header(cells)
        notes = table.notes
    except InputError as error:
        if " is empty: it has no rows" not in str(error):
            raise InputError(f"{setting}: {error}") from None
    roster = _roster(cells, setting, path, notes)
    roster.heading = heading
    return roster


def _needs_no_reading(ids: pl.Series) -> bool:
    """Integers, or text that is no record."""
    return ids.dtype.is_integer() or (
        ids.dtype == pl.String and not ids.str.contains("{", literal=True).any()
    )


def _roster(cells: pl.Series, setting: str, path: str | None, notes: list[str]) -> Roster:
    roster = Roster(cells, f"{setting} ({path})" if path else setting, path)
    roster.are_accounts = names_accounts(cells.name)
    roster.notes = notes if len(roster) else [f"{setting} lists nobody."]
    return roster


def _opened(source: Any) -> "Table":
    """A file of one column is opened as if it had no header, since its first line may well be an id."""
    from distsim.tables.table import Table

    table = Table(source)
    is_named = len(table.columns) > 1 and any(map(table.find, ID_COLUMNS))
    if is_named or not table.first.layout or (len(table.files) > 1 and table.first.has_header):
        return table
    has_spaces = table.first.text and table.first.text.separator == " "  # within names, then
    bare = Table(source, options=TableOptions(header=False, separator="," if has_spaces else None))
    return bare if len(bare.columns) == 1 else table


def _column(table: "Table") -> pl.Series:
    names = [name for name in map(table.find, ID_COLUMNS) if name] or table.columns
    if len(names) != 1 and not any(map(table.find, ID_COLUMNS)):
        raise InputError(
            f"{table.name} has the columns {table.columns[:9]}. Name the one with the ids node or user_id, "
            "or keep no other."
        )
    # With the other columns, or a row that lacks only its id would pass for an empty line.
    kinds: dict[str, Any] = dict.fromkeys(table.columns if table.first.layout else (), "text")
    columns = table.read(kinds | dict.fromkeys(names, "id"), raw_ids=True)
    if not columns[names[0]].cast(pl.String).equals(columns[names[-1]].cast(pl.String)):
        raise InputError(
            f"{table.name} has other ids in {names[0]!r} than in {names[1]!r}. Drop one of them."
        )
    return columns[names[-1]]


def _below_header(cells: pl.Series) -> tuple[pl.Series, str | None]:
    """The ids under their header's name, and the first line if it could be either."""
    lines = [(cell or "").strip() for cell in cells.head(_HEADER_LINES).cast(pl.String)]
    for row, line in enumerate(lines):
        if key(line) in map(key, ID_COLUMNS):
            return cells[row + 1 :].alias(line), None
        if line and " " not in line:  # it is no title
            break
    if not lines[0] or is_number(lines[0]) or len(cells) == 1:
        return cells, None
    return cells[1:].alias(lines[0]), lines[0]
