"""Adjacency matrices written as tables, with labels on both sides, on one, or on neither."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import dropwhile, islice
from typing import Any

import numpy as np
import polars as pl

from distsim.errors import InputError
from distsim.graphs.options import GraphOptions
from distsim.graphs.reading.arcs import Arcs
from distsim.graphs.reading.ends import USUAL_NAMES
from distsim.graphs.reading.formats import data_lines
from distsim.graphs.reading.networks import Network, to_arcs
from distsim.graphs.reading.numbering import plain_ids
from distsim.tables.header import is_number, key, unnamed
from distsim.tables.parts import readable
from distsim.tables.separators import find_separator, split_rows
from distsim.tables.table import Table

Rows = Callable[[], Iterator[Sequence[str]]]
"""The cells as text, a row at a time, since a large matrix would not fit in memory as strings."""
_SPARE_LINES = 20
_MARKS = {"": "0", "true": "1", "false": "0", "x": "1", "-": "0", ".": "0"}


@dataclass
class _Layout:
    row_labels: list[str] | None
    column_labels: list[str] | None
    size: int
    """How many rows of numbers."""
    is_sure: bool = False
    """Whether the labels alone show a matrix."""


def could_be_matrix(block: bytes) -> bool:
    """Whether a file's first block has no more rows than columns. Quick to say of a long edge list."""
    lines = re.split(rb"[\r\n]+", block, maxsplit=_SPARE_LINES)[:_SPARE_LINES]
    width = max(sum(line.count(mark) for mark in b" \t,;|") for line in lines)
    return width > 0 and all(block.count(end) <= 2 * width + _SPARE_LINES for end in b"\n\r")


def text_rows(file: str, options: GraphOptions) -> Rows:
    lines = data_lines(file, options)
    quoting = options.quoting is not False
    separator, _ = find_separator(lines[:_SPARE_LINES], options.separator, quoting)

    def rows() -> Iterator[Sequence[str]]:
        return dropwhile(_is_title, split_rows(lines, separator, quoting))

    return rows


def table_rows(table: Table, source: Any, options: GraphOptions) -> Rows | None:
    """Those of a frame, a Parquet file or a sheet, if it could be a matrix."""
    part, width = table.first, len(table.first.columns)
    is_asked = options.format == "adjacency-matrix"
    if len(table.files) > 1 or not isinstance(part.content, pl.LazyFrame):
        if is_asked:
            raise InputError(f"{table.name} is not one local file, as an adjacency matrix must be.")
        return None
    if options.wants_edge_list or (width < 3 and not is_asked):
        return None
    if any(
        kind.is_nested() or kind in (pl.Object, pl.Binary) for kind in part.content.collect_schema().values()
    ):
        return None
    with readable(table.name):
        frame = (part.content if is_asked else part.content.head(width + 2)).collect()
        if len(frame) > width + 1 and not is_asked:
            return None
        frame = frame.cast(pl.String).fill_null("")
    top = ["" if name == unnamed(at) else name for at, name in enumerate(part.columns)]
    has_top = part.has_header and any(top)
    if hasattr(source, "iloc") and not any(part.index) and type(source.index).__name__ != "RangeIndex":
        side = [str(label) for label in source.index]
        if options.two_mode or set(side) == set(top):
            frame, top, has_top = frame.insert_column(0, pl.Series("\0side", side)), ["", *top], True

    def rows() -> Iterator[Sequence[str]]:
        yield from [top] * has_top
        yield from frame.iter_rows()

    return rows


def read_grid(name: str, rows: Rows, options: GraphOptions, threads: int) -> Arcs | None:
    """None if the table is no matrix, and the user has not said that it is."""
    is_asked = options.format == "adjacency-matrix"
    layout = _find_layout(name, rows, options)
    try:
        if layout is None:
            raise ValueError("it is not square, or its rows and columns have different labels")
        ends, weights = _links(rows, layout)
    except ValueError as error:
        if is_asked or (layout and layout.is_sure and layout.size > 2):
            fix = " If it has another shape, set graph.format."
            if layout is None:
                fix = " If they are different kinds of thing, set graph.two_mode = true."
            raise InputError(f"{name} cannot be read as an adjacency matrix: {error}.{fix}") from None
        return None
    if not (is_asked or layout.is_sure or _is_like_matrix(name, ends, weights, layout.size)):
        return None
    labels = layout.row_labels or layout.column_labels
    if options.two_mode and layout.row_labels and layout.column_labels:
        labels = [f"source:{one}" for one in layout.row_labels] + [
            f"target:{one}" for one in layout.column_labels
        ]
        ends[1] += layout.size
    elif layout.row_labels and layout.column_labels:
        positions = {label: at for at, label in enumerate(layout.row_labels)}
        ends[1] = np.array([positions[label] for label in layout.column_labels])[ends[1]]
    nodes = plain_ids(labels) if labels else pl.int_range(layout.size, eager=True)
    network = Network(name, "adjacency-matrix", nodes, ends, {}, {"weight": weights.tolist}, directed=True)
    arcs = to_arcs(network, options, threads)
    arcs.choices |= {"header": bool(layout.column_labels)} | (
        {"two_mode": True} if len(nodes) > layout.size else {}
    )
    arcs.saw(table=True)
    naming = "" if labels else " Ids count from 0."
    arcs.notes[0] = f"Read as an adjacency matrix: a row listens to the columns.{naming}"
    return arcs


def _is_title(row: Sequence[str]) -> bool:
    return not any(row[1:]) and not is_number(row[0].strip())


def _find_layout(name: str, rows: Rows, options: GraphOptions) -> _Layout | None:
    top = [cell.strip() for cell in next(rows(), [])]
    shapes = [(row[0].strip(), len(row), bool(row[-1].strip())) for row in islice(rows(), 1, None)]
    if not shapes:
        return None
    side, width, height = [first for first, _, _ in shapes], max(size for _, size, _ in shapes), len(shapes)
    if len(top) == width and not top[-1] and not any(is_filled for _, _, is_filled in shapes):
        top, width = top[:-1], width - 1  # every line ends in a separator
    labels = top[-(width - 1) :]
    if options.header is not False and len(top) in (width - 1, width) and _are_labels(side):
        if options.two_mode and options.format and _are_labels(labels):
            return _Layout(side, labels, height)
        if sorted(labels) == sorted(side) and height > 1:
            if len(top) < width or not is_number(top[0]) or options.header:
                return _Layout(side, labels, height, is_sure=True)
            if height > 2 and _count_up(labels):
                raise InputError(
                    f"{name} looks like an adjacency matrix whose first row and column could be labels. "
                    + options.either("header", "if they are", "if they are links")
                )
    if len(top) != width:
        return None
    if height == width and options.header is not False and _are_labels(top):
        are_words = (
            not any(map(is_number, top)) and sum(key(one) in USUAL_NAMES for one in top if one[1:]) < 2
        )
        if are_words or options.header or (_count_up(top) and (width > 3 or options.format)):
            return _Layout(None, top, height)
    side = [top[0], *side]
    is_named = _are_labels(side) and (options.format or not any(map(is_number, side)))
    if height + 2 == width and is_named and not options.header:
        return _Layout(side, None, height + 1)
    return _Layout(None, None, width) if height + 1 == width and not options.header else None


def _are_labels(cells: Sequence[str]) -> bool:
    return all(cells) and len(set(cells)) == len(cells)


def _count_up(cells: Sequence[str]) -> bool:
    return any(list(cells) == [str(first + at) for at in range(len(cells))] for first in (0, 1))


def _links(rows: Rows, layout: _Layout) -> tuple[np.ndarray, np.ndarray]:
    """The positions of the cells that are not zero, and their values."""
    first, width = bool(layout.row_labels), len(layout.column_labels or range(layout.size))
    speakers, weights = [], []
    for at, row in enumerate(islice(rows(), bool(layout.column_labels), None)):
        cells = list(row[first : first + width])
        if len(cells) < width:
            raise ValueError(f"row {at + 1:,} has {len(cells):,} of its {width:,} cells")
        try:
            numbers = np.fromiter(map(float, cells), np.float64)
        except ValueError:
            numbers = np.fromiter(_spelt_numbers(cells, at), np.float64)
        speakers.append(np.flatnonzero(numbers))
        weights.append(numbers[speakers[-1]])
    listeners = np.repeat(np.arange(layout.size), [len(heard) for heard in speakers])
    return np.stack([listeners, np.concatenate(speakers)]), np.concatenate(weights)


def _spelt_numbers(cells: Iterable[str], row: int) -> Iterator[float]:
    for column, cell in enumerate(cells):
        text = cell.strip().lower()
        if column == row and text in ("na", "x"):
            text = ""  # a diagonal that is marked as not applying
        if re.fullmatch(r"\d+,\d+", text) and not re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
            text = text.replace(",", ".")
        try:
            yield float(_MARKS.get(text, text))
        except ValueError:
            raise ValueError(f"{cell!r:.40} in row {row + 1:,} is not a plain number") from None


def _is_like_matrix(name: str, ends: np.ndarray, weights: np.ndarray, size: int) -> bool:
    """Whether a square of numbers can only be a matrix. Three short rows may as well be three links."""
    is_hollow = size > 2 and not (ends[0] == ends[1]).any()
    if (size > 2 and (weights == 1).all()) or (size > 3 and (is_hollow or 2 * len(weights) <= size**2)):
        return True
    if is_hollow or (size < 4 and (np.modf(weights[ends[1] < 2])[0] > 0).any()):  # fractions are seldom ids
        raise InputError(
            f"{name} looks like an adjacency matrix, but each row could be a link. "
            'Set graph.format = "adjacency-matrix" or "edge-list".'
        )
    return False
