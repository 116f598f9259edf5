"""The totals and notes that a report puts below its rows, told from data that only looks like them."""

import re
from collections.abc import Callable, Sequence

import polars as pl

from distsim.errors import InputError
from distsim.tables.cells import MISSING
from distsim.tables.header import Row, is_value
from distsim.tables.layout import Layout
from distsim.tables.numbers import spelt_number
from distsim.tables.options import TableOptions
from distsim.tables.separators import RULE

_TOTAL = re.compile(r"((grand |overall )?totals?|sum)( ?\(.*\))?:?", re.IGNORECASE)
_PERHAPS_TOTAL = re.compile(
    r"(all|overall|totale?s?\b.*|summe|gesamt\w*|suma|somme|合计|总计|итого):?", re.IGNORECASE
)
_DATE = re.compile(r"\d+([-/.])\d+\1\d+\b(?!\d*\1)|\d:\d\d")
_SUBTOTAL = r"(?i)\b(sub-?)?totals?\b|^(sum|zwischensumme)$"
_MEAN = re.compile(r"(mean|average|avg\.?):?", re.IGNORECASE)
_STATISTIC = re.compile(rf"{_MEAN.pattern}|(median|min|max|minimum|maximum|count|std|sd):?", re.IGNORECASE)
_NOTE = re.compile(
    r"((data )?sources?|(foot)?notes?|quelle|fonte|fuente) ?: |\*+ ?\w+ \w|\* \w|©|\(\d+ rows?( affected)?\)$"
    r"|\d+ rows in set|(exported|generated|downloaded|retrieved) (on|at|by|from) ",
    re.IGNORECASE,
)
TAIL_ROWS = 30
_TRIED_SUBTOTALS = 5

Cells = Callable[[int], pl.LazyFrame]
"""Every row as text, but for so many of the last ones that are not empty."""


def footer_size(tail: Sequence[Row], layout: Layout, cells: Cells, options: TableOptions) -> int:
    """How many of the last rows, empty ones aside, are totals or notes. Says so in `layout`."""
    rows = [row for row in tail if any(row)]
    if options.totals is False or not rows:
        return 0
    notes = _count_notes(tail, len(layout.columns))
    if notes >= min(len(rows), sum(map(any, layout.rows))):
        notes = 0
    size = _with_totals(rows, notes, layout, cells, options)
    _refuse_subtotals(layout, lambda: cells(size), size > notes, options)
    head = [row for row in layout.rows if any(row)]
    if size and list(map(list, head[-size:])) == list(map(list, rows[-size:])):
        layout.rows = head[:-size]
    if size > notes:
        layout.choices["totals"] = True
        layout.notes.append(f"The last row of {layout.file} was left out as totals.")
    if notes and re.search(r"\w", text := " ".join(filter(None, rows[-notes]))):
        layout.notes.append(f"What stands below the table in {layout.file} was left out: {text[:60]!r}.")
    return size


def _count_notes(tail: Sequence[Row], width: int) -> int:
    """The rows from the first that reads like a note, if none below it could be data."""
    count = below = 0
    for index in reversed(range(len(tail))):
        if not (filled := list(filter(None, tail[index]))):
            continue
        below += 1
        text, is_apart = " ".join(filled), index > 0 and not any(tail[index - 1])
        is_alone = width > 1 and filled == [tail[index][0]]
        if text.count('"') % 2:  # the end of a cell of several lines
            break
        if (
            text == "```"
            or (RULE.fullmatch(text) and len(tail[index]) == 1 < width)
            or (_NOTE.match(text) and (is_alone or (is_apart and width > 1) or len(tail[index]) < width))
            or (is_alone and is_apart and len(text.split()) > 4)
        ):
            count = below
        elif not is_alone or _names_totals(text):
            break
    return count


def _with_totals(rows: list[Row], notes: int, layout: Layout, cells: Cells, options: TableOptions) -> int:
    """`notes`, and more if a row of totals stands above them, perhaps with means or a remark between."""
    last, below = rows[-notes - 1], notes
    while below + 1 < len(rows) and _may_follow_totals(rows[-below - 1], len(layout.columns)):
        below += 1
    row = rows[-below - 1]
    position, label = _label(row)
    if _names_totals(label):
        body = [one for one in layout.rows if list(one) not in map(list, rows[-below - 1 :])]
        if options.totals or _judge(row, position, body, layout, lambda: cells(below), options):
            return below + 1
        layout.choices["totals"] = False
    is_mean = (
        _MEAN.fullmatch(_label(last)[1]) and sum(bool(cell) and not is_value(cell) for cell in last) == 1
    )
    if options.totals or (is_mean and _adds_up(last, cells(notes), as_means=True)):
        return notes + 1
    return notes


def _label(row: Row) -> tuple[int, str]:
    return next(((i, cell) for i, cell in enumerate(row) if cell and not is_value(cell)), (0, ""))


def _names_totals(label: str) -> bool:
    return bool(_TOTAL.fullmatch(label) or _PERHAPS_TOTAL.fullmatch(label))


def _may_follow_totals(row: Row, width: int) -> bool:
    is_remark = width > 1 and " " in row[0] and not any(row[1:]) and not _names_totals(row[0])
    return is_remark or bool(_STATISTIC.fullmatch(_label(row)[1]))


def _refuse_subtotals(
    layout: Layout, cells: Callable[[], pl.LazyFrame], has_totals: bool, options: TableOptions
) -> None:
    """Rows among the data that add up others. Only a table that ends in totals is searched to its end."""
    head = [row for row in layout.rows if len(row) == len(layout.columns) and any(row)]
    labelled = [at for at, row in enumerate(head) if re.search(_SUBTOTAL, "\n".join(row), re.MULTILINE)]
    if not has_totals and not labelled:
        return
    is_on_top = labelled[:1] == [0] and _TOTAL.fullmatch(_label(head[0])[1])
    if has_totals or is_on_top:
        table = cells().select(pl.all().fill_null("").str.strip_chars()).collect()
    else:
        table = pl.DataFrame(head, layout.columns, orient="row")
    found = table.select(pl.any_horizontal(pl.all().str.contains(_SUBTOTAL)).arg_true()).to_series()
    start = 0
    for at in found.head(_TRIED_SUBTOTALS):
        row, before = table.row(at), table.row(max(at - 1, 0))
        # A subtotal may repeat what its group shares, such as a year.
        claims = ["" if at and cell == other else cell for cell, other in zip(row, before, strict=True)]
        if _adds_up(claims, (table if is_on_top and not start else table[start : at + 1]).lazy()):
            raise InputError(
                f"The row {', '.join(row)[:60]!r} of {layout.file} adds up other rows. Delete the totals "
                f"among the data or, if they are data, say so with {options.setting('totals', False)}."
            )
        start = at + 1


def _judge(
    last: Row,
    position: int,
    body: list[Row],
    layout: Layout,
    cells: Callable[[], pl.LazyFrame],
    options: TableOptions,
) -> bool:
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
    if _adds_up(last, cells()):
        return True
    if not is_usual:
        return False
    _refuse_subtotals(layout, cells, True, options)
    raise InputError(
        f"The last row of {layout.file} says {label!r}, but its numbers are not the columns' sums. "
        + options.either("totals", "to leave it out", "if it is a row of data")
    )


def _adds_up(row: Row, cells: pl.LazyFrame, as_means: bool = False) -> bool:
    """Whether the numbers in one of the rows are the others' sums, means or counts, and one is a sum."""
    sums, others = [], []
    for index, cell in enumerate(row[: len(cells.collect_schema())]):
        if is_value(cell):
            tests = [
                _compare(cell.strip("$€£% "), pl.nth(index).str.strip_chars("$€£% "), mark) for mark in ".,"
            ]
            sums.append(pl.any_horizontal(fits if as_means else is_sum for is_sum, fits in tests))
            others.append(pl.any_horizontal(fits for _, fits in tests))
    return bool(sums and cells.select(pl.any_horizontal(sums) & pl.all_horizontal(others)).collect().item())


def _compare(cell: str, column: pl.Expr, mark: str) -> tuple[pl.Expr, pl.Expr]:
    """Whether a cell is the sum of two or more above it; and whether it is their sum, mean or count."""
    claim, numbers = spelt_number(pl.lit(cell), mark), spelt_number(column, mark)
    total, count = numbers.sum() - claim, numbers.count() - 1
    is_sum, is_mean = ((one - claim).abs() <= 1e-3 * claim.abs() + 0.005 for one in (total, total / count))
    return is_sum & ((numbers != 0).sum() > 2), is_sum | is_mean | (claim == count)
