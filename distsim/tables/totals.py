"""Whether a table's last row holds totals, or is a row whose first cell happens to be `total`."""

import re
from collections.abc import Callable

import polars as pl

from distsim.errors import InputError
from distsim.tables.cells import MISSING
from distsim.tables.header import Row, is_value
from distsim.tables.layout import Layout
from distsim.tables.numbers import spelt_number
from distsim.tables.options import TableOptions

_TOTAL = re.compile(r"((grand |overall )?totals?|sum)( ?\(.*\))?:?", re.IGNORECASE)
_PERHAPS_TOTAL = re.compile(
    r"(all|overall|totale?s?\b.*|summe|gesamt\w*|suma|somme|合计|总计|итого):?", re.IGNORECASE
)
_DATE = re.compile(r"\d+([-/.])\d+\1\d+\b(?!\d*\1)|\d:\d\d")


def holds_totals(last: Row, layout: Layout, cells: Callable[[], pl.LazyFrame], options: TableOptions) -> bool:
    """Also notes the choice in `layout`. `cells` gives every row as text, the last included."""
    position, label = next(((index, cell) for index, cell in enumerate(last) if cell), (0, ""))
    if options.totals is not None:
        is_total = options.totals
    elif _TOTAL.fullmatch(label) or _PERHAPS_TOTAL.fullmatch(label):
        is_total = _judge(last, position, layout, cells, options)
    else:
        return label == "```"  # the code fence that the table was copied with
    layout.choices["totals"] = is_total
    if is_total:
        layout.notes.append(f"The last row of {layout.file}, {label[:40]!r}, was left out as totals.")
    return is_total


def _judge(
    last: Row, position: int, layout: Layout, cells: Callable[[], pl.LazyFrame], options: TableOptions
) -> bool:
    body = [row for row in layout.rows if list(row) != list(last)]

    def above(column: int) -> list[str]:
        return [row[column] for row in body if len(row) > column and row[column]]

    label, is_usual = last[position], bool(_TOTAL.fullmatch(last[position]))
    others = {index: cell for index, cell in enumerate(last) if index > position and cell not in MISSING}
    is_row = any(
        cell in above(index) if not is_value(cell) else _DATE.search(cell) and cell[-4:-3] != "."
        for index, cell in others.items()
    )
    if is_row or label in above(position):
        return False
    if is_usual and (not others or 2 * sum(map(is_value, above(position))) > len(above(position))):
        return True
    if _adds_up({index: cell for index, cell in others.items() if index < len(layout.columns)}, cells()):
        return True
    if not is_usual:
        return False
    raise InputError(
        f"The last row of {layout.file} starts with {label!r}, but its numbers are not the columns' sums. "
        + options.either("totals", "to leave it out", "if it is a row of data")
    )


def _adds_up(claims: dict[int, str], cells: pl.LazyFrame) -> bool:
    """Whether some cell of the last row is the sum of two or more cells above it."""
    tests = []
    for index, cell in claims.items():
        for mark in ".,":
            claim, column = spelt_number(pl.lit(cell), mark), spelt_number(pl.nth(index), mark)
            is_sum = (column.sum() - 2 * claim).abs() <= 1e-4 * claim.abs()
            tests.append(is_sum & ((column != 0).sum() > 2))
    return bool(tests and cells.select(pl.any_horizontal(tests)).collect().item())
