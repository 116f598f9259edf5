"""Read a Parquet edge list with every partition at once. Together they get the graph that `read_graph` gives.

Each reads a slice of the rows. They number the ids by a sample sort, then send each link to its listener.
"""

from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from distsim.collective import Collective, Rank, all_gather
from distsim.errors import InputError
from distsim.graphs.adjacency import Graph
from distsim.graphs.arrays import balanced_bounds, spans
from distsim.graphs.layout import Ownership
from distsim.graphs.reading.arcs import Arcs, are_agent_numbers, build_rows, check_weights
from distsim.graphs.reading.edge_columns import EdgeColumns
from distsim.graphs.reading.edge_lists import find_columns
from distsim.graphs.reading.ends import usual_names
from distsim.graphs.reading.links import (
    add_attributes,
    check_header,
    describe_columns,
    identify_ends,
    number_ends,
)
from distsim.graphs.settings import MOST_NODES, GraphSettings
from distsim.machine import require_memory
from distsim.tables.parts import readable
from distsim.tables.table import Table

_SAMPLES_PER_PARTITION = 256
_BYTES_PER_LINK = 48


class _Slice(NamedTuple):
    name: str
    columns: EdgeColumns
    frame: pl.LazyFrame
    choices: dict[str, Any]
    notes: list[str]


def read_rows(settings: GraphSettings, rank: Rank) -> Collective[tuple[Graph, np.ndarray]]:
    """This partition's range of rows, and the bounds of everyone's."""
    piece = (yield [None] * rank.count if rank.index else _slices(settings, rank))[0]
    name, arcs = piece.name, (yield from _read_slice(piece, settings, rank))
    numbers, held_ids, held_bounds = yield from _number_together(arcs.ids, rank)
    nodes = int(held_bounds[-1])
    if nodes > MOST_NODES:
        raise InputError(f"{name} has {nodes:,} nodes; the limit is {MOST_NODES:,}.")
    arcs = replace(arcs, listeners=numbers[arcs.listeners], speakers=numbers[arcs.speakers])

    bounds = held_bounds

    def gather(arcs: Arcs, both_ways: bool) -> Collective[tuple[Arcs, range]]:
        nonlocal bounds
        bounds = yield from _balance(arcs, both_ways, nodes, rank)
        rows = range(bounds[rank.index], bounds[rank.index + 1])
        return (yield from _shuffle(arcs, both_ways, Ownership(bounds), rank)), rows

    graph = yield from build_rows(arcs, nodes, settings, rank, gather)
    first = int(held_bounds[rank.index])
    if not all((yield from all_gather(are_agent_numbers(held_ids, first), rank))):
        cuts = (bounds - first).clip(0).tolist()
        graph.ids = pl.concat((yield [held_ids[start:stop] for start, stop in pairwise(cuts)])).alias("node")
    return graph, bounds


def _slices(settings: GraphSettings, rank: Rank) -> list[_Slice]:
    """Equally many rows for each partition, whatever the sizes of the files."""
    table = Table(settings.path, usual_names(settings), settings)
    columns = find_columns(table, settings)
    files = table.parts(columns.kinds(), raw_ids=True)
    choices, notes = describe_columns(table, columns, settings)
    ends = np.cumsum(
        [0, *(size.item() for size in pl.collect_all(file.select(pl.len()) for file in files))]
    ).tolist()
    fix = "Use more machines, or ones with more memory."
    require_memory(_BYTES_PER_LINK * ends[-1] / rank.count, f"Reading a share of {table.name}", fix)
    slices = []
    for start, stop in spans(ends[-1], rank.count):
        pieces = [
            file.slice(max(start - first, 0), min(stop, last) - max(start, first))
            for file, (first, last) in zip(files, pairwise(ends), strict=True)
            if max(start, first) < min(stop, last)
        ]
        slices.append(_Slice(table.name, columns, pl.concat(pieces or [files[0].clear()]), choices, notes))
    return slices


def _read_slice(piece: _Slice, settings: GraphSettings, rank: Rank) -> Collective[Arcs]:
    """Arcs among this slice's own ids."""
    with readable(piece.name):
        links, columns = piece.frame.collect(), piece.columns
    arcs = number_ends(piece.name, links[columns.listener[0]], links[columns.speaker[0]], rank.threads)
    arcs.choices, arcs.notes = dict(piece.choices), list(piece.notes)
    yield from check_header(arcs, columns, settings, rank, typed=True)
    yield from identify_ends(arcs, links, columns, settings, rank, typed=True)
    arcs = yield from add_attributes(arcs, links, columns, settings, rank)
    if arcs.weights is not None:
        check_weights(arcs.weights, arcs.describe)
    return arcs


def _number_together(ids: pl.Series, rank: Rank) -> Collective[tuple[np.ndarray, pl.Series, np.ndarray]]:
    """These ids' agent numbers; this partition's run of all ids in order; the bounds of all runs."""
    keys = ids.to_frame("id")
    if ids.dtype == pl.String:
        numbers = ids.cast(pl.Int128, strict=False).alias("number")
        if not any((yield from all_gather(numbers.has_nulls(), rank))):
            keys.insert_column(0, numbers)
    order = keys.columns
    samples = yield from all_gather(keys.gather_every(len(ids) // _SAMPLES_PER_PARTITION + 1), rank)
    sample = pl.concat(samples, how="vertical_relaxed").sort(order)
    splitters = sample[[start for start, _ in spans(sample.height, rank.count)[1:]]]

    # A splitter has no row number, so it sorts before an equal id.
    merged = pl.concat([keys.with_row_index("row"), splitters], how="diagonal_relaxed").sort(*order, "row")
    cuts = merged["row"].is_null().arg_true().to_numpy() - np.arange(splitters.height)
    merged = merged.drop_nulls("row")
    inbox = yield [
        merged[start:stop].select(order) for start, stop in pairwise([0, *cuts.tolist(), len(ids)])
    ]

    arrived = pl.concat(inbox).with_row_index("row").sort(order)
    is_new = arrived["id"].ne_missing(arrived["id"].shift())
    bounds = np.cumsum([0, *(yield from all_gather(is_new.sum(), rank))])
    ranks = np.empty(arrived.height, np.uint32)
    ranks[arrived["row"].to_numpy()] = is_new.cum_sum().to_numpy() + (bounds[rank.index] - 1)
    answers = yield np.split(ranks, np.cumsum([part.height for part in inbox[:-1]], dtype=np.int64))
    agents = np.empty(len(ids), np.uint32)
    agents[merged["row"].to_numpy()] = np.concatenate(answers)
    return agents, arrived["id"].filter(is_new), bounds


def _balance(arcs: Arcs, both_ways: bool, nodes: int, rank: Rank) -> Collective[np.ndarray]:
    """Bounds of ranges with equal work, from a histogram of listeners."""
    width = nodes // (_SAMPLES_PER_PARTITION * rank.count) + 1
    edges = np.append(np.arange(0, nodes, width), nodes)
    own = sum(
        np.bincount(ends // np.uint32(width), minlength=len(edges) - 1)
        for ends in [arcs.listeners, arcs.speakers][: 1 + both_ways]
    )
    work = np.sum((yield from all_gather(own, rank)), axis=0) + width - 1
    return edges[balanced_bounds(np.cumsum(np.append(0, work)), rank.count)]


def _shuffle(arcs: Arcs, both_ways: bool, layout: Ownership, rank: Rank) -> Collective[Arcs]:
    """Links keep the order of the files, in which the weights of repeats add up."""
    owners = [
        layout.owner_of(ends).astype(np.min_scalar_type(rank.count))
        for ends in [arcs.listeners, arcs.speakers][: 1 + both_ways]
    ]
    fields = [field for field in ("listeners", "speakers", "weights") if getattr(arcs, field) is not None]
    chosen = (np.flatnonzero((owners[0] == other) | (owners[-1] == other)) for other in range(rank.count))
    inbox = yield [{field: getattr(arcs, field)[links] for field in fields} for links in chosen]
    gathered: dict[str, Any] = {field: np.concatenate([part[field] for part in inbox]) for field in fields}
    return replace(arcs, **gathered)
