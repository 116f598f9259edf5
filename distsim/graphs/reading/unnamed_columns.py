"""A table with no header is two ids and perhaps a weight, unless its cells suggest another shape."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from distsim.errors import InputError
from distsim.graphs.options import GraphOptions
from distsim.graphs.reading.arcs import Arcs
from distsim.graphs.reading.attributes import ATTENTION, are_amounts, are_times, filled, mostly
from distsim.tables.header import is_number
from distsim.tables.table import Table

_SHAPES = (
    'If it is an adjacency list or matrix, or SIF, set graph.format = "adjacency-list", "adjacency-matrix" '
    'or "sif". If names hold spaces, quote them or put tabs between them. If a row is one link, set '
    "graph.source = 1, graph.target = 2, and graph.weight to a position or to false. If its first row "
    "names the columns, set graph.header = true."
)
_LEAST_TIME = 1000


def check_unnamed(table: Table, columns: Mapping[str, pl.Series], options: GraphOptions) -> None:
    """From the first rows, before any is read as a link."""
    first, second, *rest = (filled(cells) for cells in columns.values())
    rest = [cells for cells in rest if cells and not are_times(cells)]
    if not rest:
        return
    third, ids = rest[0], {*first, *second}
    is_ragged = len(rest) > 1 and len(rest[-1]) < len(first)
    if mostly(is_number, first) and mostly(is_number, third) and not any(map(_is_numeric, second)):
        seen = "words between two numbers"
    elif len(first) > 3 and {*ids, *third} == {"0", "1"}:
        seen = "only zeros and ones"
    elif mostly(_is_numeric, third):
        is_square = len(first) == len(columns)
        are_nodes = len(set(first)) == len(first) and all(map(ids.issuperset, rest))
        is_settled = options.weight or (options.weight is False and not is_square and not are_nodes)
        if not is_ragged and (is_settled or sum(map(are_amounts, rest)) < 2):
            return
        seen = f"up to {len(columns)} cells in a row"
    elif len(rest) > 1:
        seen = f"up to {len(columns)} words in a row"
    elif not ids.isdisjoint(third):
        seen = f"the id {min(ids.intersection(third))!r} in its third column"
    elif second and (all(map(ATTENTION.fullmatch, second)) or len(set(second)) == 1 < len(set(third))):
        seen = f"{second[0]!r} between two names"
    elif _is_spaced(table) and not mostly(is_number, first) and not all(map(ATTENTION.fullmatch, third)):
        seen = "three words in a row"
    else:
        return
    raise _other_shape(table.name, seen)


def unnamed_attributes(
    table: Table, others: Mapping[str, pl.Series], options: GraphOptions
) -> tuple[str | None, list[str]]:
    """Among the columns that are no ends: the weight, and those that may hold a relation."""
    cells = {name: column.drop_nulls().to_list() for name, column in others.items()}
    words = [
        name for name, some in cells.items() if some and not mostly(_is_numeric, some) and not are_times(some)
    ]
    if not table.first.rows:
        words = [name for name in words if not set(cells[name]) <= {"true", "false"}]  # typed, so 1 and 0
    if options.weight is not None or not others:
        return None, words
    third = next(iter(others))
    amounts = [name for name, some in cells.items() if name not in words and are_amounts(some)]
    if amounts in ([], [third]):
        # Typed numbers are never passed over: if they are large enough to be times, the user is asked.
        is_time = are_times(cells[third]) and (table.first.rows or not mostly(str.isdigit, cells[third][:1]))
        return (None if third in words or is_time else third), words
    raise InputError(
        f"{table.name} has no header, and numbers in {', '.join(amounts[:8])}. Set graph.weight to the "
        "position of the weights, or to false."
    )


def check_third_column(arcs: Arcs, options: GraphOptions) -> None:
    """Whether numbers that were taken for weights, by their place alone, could be ids or times."""
    weights = arcs.weights
    if weights is None or len(weights) < 2 or not np.isfinite(weights).all():
        return
    if options.source is None and options.format is None and (seen := _as_ids(arcs, weights)):
        raise _other_shape(arcs.name, seen)
    low, high = weights.min(), weights.max()
    if low == 0 and _count_repeats(arcs, weights):
        raise InputError(
            f"The third column of {arcs.name} numbers the repeats of each link from 0, as a multigraph's "
            "keys do. Set graph.weight = false if so, or graph.weight = 3 if they are weights."
        )
    if low == high or low < 0:
        return
    if 2 * np.count_nonzero(weights >= _LEAST_TIME) > len(weights):
        seen = "are mostly large"
    elif low == 0 and high >= 60:
        seen = "include 0, which would be no link"
    elif (weights[:999][1:] >= weights[:999][:-1]).all() and _rises_like_time(weights):
        seen = "never fall"
    else:
        return
    raise InputError(
        f"The numbers in the third column of {arcs.name} {seen}, and run from {low:g} to {high:g}: they "
        "could be times. Set graph.weight = 3 if they are weights, or graph.weight = false."
    )


def check_counts_line(arcs: Arcs, options: GraphOptions) -> None:
    """Some lists start with their numbers of nodes and links."""
    links = len(arcs.listeners) - 1
    if links < 4 or not arcs.ids.dtype.is_integer():
        return
    nodes, second = (arcs.ids[int(ends[0])] for ends in (arcs.listeners, arcs.speakers))
    third = None if arcs.weights is None else arcs.weights[0]
    if second != links and (second, third) != (nodes, links):
        return
    named = arcs.ids.gather(np.union1d(arcs.listeners[1:], arcs.speakers[1:]))
    # In a short list, a first link can pass for counts by chance.
    is_telling = links > 9 or links > named[-1] or second == nodes
    if is_telling and (nodes == len(named) or nodes - named[-1] in (0, 1)):
        raise InputError(
            f"The first row of {arcs.name} could be a link, or count its {nodes:,} nodes and {links:,} "
            "links. Delete it if it counts them, or set graph.header = false if it is a link."
        )


def _as_ids(arcs: Arcs, weights: np.ndarray) -> str | None:
    """Why the third column seems to hold nodes, if it does."""
    links = len(weights)
    if links < 4 or (weights[:999] % 1).any():
        return None
    is_one_each = links <= len(arcs.ids)
    if not is_one_each and np.isin(arcs.listeners[:9999], arcs.speakers[:9999]).any():
        return None
    listens, speaks = (
        np.bincount(ends, minlength=len(arcs.ids)) > 0 for ends in (arcs.listeners, arcs.speakers)
    )
    is_one_each = listens.sum() == links
    are_apart = listens.sum() > 2 and not (listens & speaks).any()
    if not is_one_each and not are_apart:
        return None
    ids, values = arcs.ids.cast(pl.Float64, strict=False).to_numpy(), np.unique(weights)
    if (weights == ids[arcs.speakers]).any() or len(values) < 3:
        return None
    if are_apart and 2 * np.isin(values, ids[speaks]).sum() >= max(len(values), speaks.sum()):
        return "the same ids in its second and third columns, and others in its first"
    if is_one_each and 2 * len(values) > links and np.isin(values, ids).all():
        return (
            None if (weights == ids[arcs.listeners]).any() else "one row for each node, with two others in it"
        )
    return None


def _count_repeats(arcs: Arcs, weights: np.ndarray) -> bool:
    links = pl.DataFrame({"u": arcs.listeners[:9999], "v": arcs.speakers[:9999], "key": weights[:9999]})
    return bool(links.select((pl.col("key") == pl.int_range(pl.len()).over("u", "v")).all()).item())


def _rises_like_time(weights: np.ndarray) -> bool:
    steps = np.diff(weights)
    rises = np.count_nonzero(steps)
    return bool(
        (steps >= 0).all() and (rises >= 10 or (rises > 2 and (weights[0] == 0 or weights[-1] >= 100)))
    )


def _is_numeric(cell: str) -> bool:
    return is_number(cell) or cell.lower() in ("inf", "nan", "na")


def _is_spaced(table: Table) -> bool:
    return bool(table.first.text and table.first.text.separator == " ")


def _other_shape(name: str, seen: str) -> InputError:
    return InputError(f"{name} may not be an edge list: it has no header, and {seen}. {_SHAPES}")
