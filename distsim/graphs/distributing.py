"""Give each partition its rows of the graph."""

from itertools import pairwise

import numpy as np

from distsim.collective import Collective, Rank
from distsim.graphs.adjacency import Graph
from distsim.graphs.arrays import balanced_bounds
from distsim.graphs.generators import generate
from distsim.graphs.layout import Ownership
from distsim.graphs.partitioning import choose_owners, could_pay, cut_links
from distsim.graphs.settings import GraphSettings

_WORTH_MOVING = 0.8


def needs_driver(settings: GraphSettings) -> bool:
    """Whether the driver must read the graph and hand it to partition 0."""
    if settings.path is None:
        return False
    if settings.format not in (None, "edge-list"):
        return True
    from distsim.tables.sources import find_files

    first, *others = find_files(settings.path)
    is_many = bool(others) or "*" in first  # Polars expands the globs of some stores
    return not (
        is_many and all(file.lower().endswith((".parquet", ".parq", ".pq")) for file in [first, *others])
    )


def distribute(
    settings: GraphSettings, seed: int, rank: Rank, whole: Graph | None = None, ticks: int = 0
) -> Collective[tuple[Graph, Ownership]]:
    """This partition's rows, and who owns the others. `ticks` tells how much a better layout is worth."""
    handed = (yield [None] * rank.count if whole is None else _cut(whole, rank.count))[0]
    del whole
    if handed is not None:
        graph, bounds = handed
    elif settings.path is not None:
        from distsim.graphs.shared_reading import read_rows

        graph, bounds = yield from read_rows(settings, rank)
    else:
        bounds = _expected_bounds(settings, rank.count)
        graph = generate(settings, seed, range(*bounds[rank.index : rank.index + 2].tolist()), rank.threads)

    # Other synthetic graphs have no communities, or number them one after another.
    may_hide_communities = bool(
        handed or settings.path or (settings.kind == "block-model" and settings.shuffled)
    )
    if rank.count == 1 or settings.partitioner == "ranges" or graph.complete:
        return graph, Ownership(bounds)
    if settings.partitioner == "metis":
        return (yield from _move_rows(graph, (yield from choose_owners(graph, rank)), rank))
    if may_hide_communities and (yield from could_pay(graph, ticks, rank)):
        owners = yield from choose_owners(graph, rank)
        in_ranges = np.arange(rank.count, dtype=owners.dtype).repeat(np.diff(bounds))
        before = yield from cut_links(graph, in_ranges, rank)
        if (yield from cut_links(graph, owners, rank)) < _WORTH_MOVING * before:
            return (yield from _move_rows(graph, owners, rank))
    return graph, Ownership(bounds)


def _move_rows(graph: Graph, owners: np.ndarray, rank: Rank) -> Collective[tuple[Graph, Ownership]]:
    destinations = owners[graph.agents]
    parts = yield [graph.rows(np.flatnonzero(destinations == other)) for other in range(rank.count)]
    return Graph.stacked(parts), Ownership(owners=owners)


def _cut(whole: Graph, count: int) -> list[tuple[Graph, np.ndarray]]:
    if count == 1:
        return [(whole, np.array([0, whole.nodes]))]
    bounds = balanced_bounds(whole.starts, count)
    return [(whole.rows(slice(start, stop)), np.array(bounds)) for start, stop in pairwise(bounds)]


def _expected_bounds(settings: GraphSettings, count: int) -> np.ndarray:
    """Ranges of equal expected work, a unit per row and per link."""
    if count == 1:
        return np.array([0, settings.nodes])
    shares = np.arange(count + 1) / count
    if settings.kind == "barabasi-albert":
        # The oldest share x of the nodes holds a share √x of the links.
        degree = settings.degree
        shares = ((np.sqrt(degree**2 + 4 * (degree + 1) * shares) - degree) / 2) ** 2
    return np.rint(shares * settings.nodes).astype(np.int64)
