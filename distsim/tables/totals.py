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
    position, label = next(((i, cell) for i, cell in enumerate(last) if cell and not is_value(cell)), (0, ""))
    if options.totals is not None:
        is_total = options.totals
    elif _TOTAL.fullmatch(label) or _PERHAPS_TOTAL.fullmatch(label):
        is_total = _judge(last, position, layout, cells, options)
    else:
        return label == "```"  # the code fence that the table was copied with
    layout.choices["totals"] = is_total
    if is_total:
        layout.notes.append(f"The last row of {layout.file} was left out as totals.")
    return is_total


def _judge(
    last: Row, position: int, layout: Layout, cells: Callable[[], pl.LazyFrame], options: TableOptions
) -> bool:
    body = [row for row in layout.rows if list(row) != list(last)]

    def above(column: int) -> list[str]:
        return [row[column] for row in body if len(row) > column and row[column]]

    label, is_usual = last[position], bool(_TOTAL.fullmatch(last[position]))
    others = {index: cell for index, cell in enumerate(last) if index != position and cell not in MISSING}
    is_row = any(
        cell in above(index) if not is_value(cell) else _DATE.search(cell) and cell[-4:-3] != "."
        for index, cell in others.items()
    )
    is_among_numbers = 2 * sum(map(is_value, above(position))) > len(above(position))
    if (is_row and not is_among_numbers) or label in above(position):
        return False
    if is_usual and not is_row and (not others or is_among_numbers):
        return True
    if _adds_up({index: cell for index, cell in others.items() if index < len(layout.columns)}, cells()):
        return True
    if not is_usual:
        return False
    raise InputError(
        f"The last row of {layout.file} says {label!r}, but its numbers are not the columns' sums. "
        + options.either("totals", "to leave it out", "if it is a row of data")
    )


def _adds_up(claims: dict[int, str], cells: pl.LazyFrame) -> bool:
    """Whether the last row's numbers are the sums, means or counts of their columns, and one is a sum."""
    sums, others = [], []
    for index, cell in claims.items():
        if is_value(cell):
            tests = [
                _compare(cell.strip("$€£% "), pl.nth(index).str.strip_chars("$€£% "), mark) for mark in ".,"
            ]
            sums.append(pl.any_horizontal(is_sum for is_sum, _ in tests))
            others.append(pl.any_horizontal(fits for _, fits in tests))
    return bool(sums and cells.select(pl.any_horizontal(sums) & pl.all_horizontal(others)).collect().item())


def _compare(cell: str, column: pl.Expr, mark: str) -> tuple[pl.Expr, pl.Expr]:
    """Whether a cell is the sum of two or more above it; and whether it is their sum, mean or count."""
    claim, numbers = spelt_number(pl.lit(cell), mark), spelt_number(column, mark)
    total, count = numbers.sum() - claim, numbers.count() - 1
    is_sum, is_mean = ((one - claim).abs() <= 1e-3 * claim.abs() + 0.005 for one in (total, total / count))
    return is_sum & ((numbers != 0).sum() > 2), is_sum | is_mean | (claim == count)
