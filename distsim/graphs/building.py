"""Turn links into rows: count each row, then drop every link straight into its final place."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from distsim.compiled.jit import inlined, kernel
from distsim.compiled.memory import prefetch
from distsim.graphs.adjacency import Graph
from distsim.graphs.arrays import frozen
from distsim.graphs.tidying import tidy
from distsim.machine import in_threads, require_memory

NO_WEIGHTS = frozen(np.empty(0, np.float32))
_NO_ROOM = np.empty(0, np.uint32), np.empty(0, np.float32)
_BATCH = 1024
_AHEAD = 32
_STRIPE_BITS = 9
_MOST_LANES = 8
_LINKS_WORTH_THREADS = 100_000


class Links(NamedTuple):
    """Read-only uint32 ends and float32 weights."""

    listeners: np.ndarray
    speakers: np.ndarray
    weights: np.ndarray = NO_WEIGHTS


def from_arcs(
    nodes: int,
    listeners: np.ndarray,
    speakers: np.ndarray,
    weights: np.ndarray | None = None,
    *,
    both_ways: bool,
    threads: int = 1,
    rows: range | None = None,
) -> Graph:
    """The graph, or only its `rows`, in which each listener hears the speaker beside it.

    Repeats count once or, when weighted, add up in the order given. Links of zero weight are dropped.
    Self-loops go to `loop_weights`.
    """
    rows = range(nodes) if rows is None else rows
    require_room(len(rows), len(listeners) * (1 + both_ways) * (1 if weights is None else 2))
    links = Links(frozen(listeners, np.uint32), frozen(speakers, np.uint32))
    loop_weights = None
    if weights is not None:
        links = links._replace(weights=frozen(weights, np.float32))
        loop_weights = _loop_weights(links, rows)
    threads = threads_for(len(listeners), threads)
    graph = assemble(nodes, rows, lambda: [[links]], both_ways, threads, weighted=weights is not None)
    graph.loop_weights = loop_weights
    tidy(graph, threads)
    return graph


def require_room(rows: int, links: float) -> None:
    needed = 12 * rows + 4 * links
    if needed > 1e8:
        what = f"A graph of {rows:,} nodes and {links:,.0f} links"
        require_memory(needed, what, "Use a smaller graph, or spread it over a cluster with --address.")


def threads_for(links: float, threads: int) -> int:
    return threads if links >= _LINKS_WORTH_THREADS else 1


def assemble(
    nodes: int,
    rows: range,
    waves: Callable[[], Iterable[Sequence[Links]]],
    both_ways: bool,
    threads: int,
    weighted: bool = False,
) -> Graph:
    """Rows in the order in which their links come. `waves` is called twice and must repeat itself."""
    # Each thread reads every link and keeps those of its own stripes of rows, so none needs a lock.
    lanes = 1 << min(threads, _MOST_LANES).bit_length() - 1

    def scatter(cursors: np.ndarray, speakers: np.ndarray, weights: np.ndarray) -> None:
        def scatter_lane(lane: int) -> None:
            for links in wave:
                _scatter(*links, both_ways, rows.start, lane, lanes, cursors, speakers, weights)

        for wave in waves():  # noqa: B007
            in_threads(scatter_lane, range(lanes), threads)

    # Counted two places along, the cursors end up as the row starts once every link is placed.
    starts = np.zeros(len(rows) + 2, np.int64)
    scatter(starts[2:], *_NO_ROOM)
    np.add.accumulate(starts, out=starts)
    speakers = np.empty(starts[-1], np.uint32)
    weights = np.empty(len(speakers), np.float32) if weighted else _NO_ROOM[1]
    scatter(starts[1:-1], speakers, weights)
    agents = np.arange(rows.start, rows.stop, dtype=np.uint32)
    return Graph(nodes, agents, starts[:-1], speakers, weights if weighted else None)


def _loop_weights(links: Links, rows: range) -> np.ndarray:
    loops = np.flatnonzero(links.listeners == links.speakers)
    loops = loops[(links.listeners[loops] >= rows.start) & (links.listeners[loops] < rows.stop)]
    looped, which = np.unique(links.listeners[loops], return_inverse=True)
    loop_weights = np.full(len(rows), np.nan, np.float32)
    loop_weights[looped - rows.start] = np.bincount(which, links.weights[loops])
    return loop_weights


@kernel
def _scatter(
    listeners: np.ndarray,
    speakers: np.ndarray,
    weights: np.ndarray,
    both_ways: bool,
    first_row: int,
    lane: int,
    lanes: int,
    cursors: np.ndarray,
    placed: np.ndarray,
    placed_weights: np.ndarray,
) -> None:
    """Advance the cursor of each link's row and, when `placed` has room, write the link there."""
    wanted = np.empty((2, _BATCH), np.bool_)
    rows = np.empty(2 * _BATCH + _AHEAD, np.uint64)
    heard = np.empty(2 * _BATCH + 1, np.uint32)
    heard_weights = np.empty(2 * _BATCH + 1, np.float32)
    share = np.uint32(first_row), np.uint32(len(cursors)), np.uint32(lanes - 1), np.uint32(lane)
    for start in range(0, len(listeners), _BATCH):
        # Picking without branches first leaves tight loops in which the cache misses overlap.
        ours, theirs, sizes = listeners[start : start + _BATCH], speakers[start:], weights[start:]
        for at in range(len(ours)):
            wanted[0, at] = (ours[at] != theirs[at]) & _is_ours(ours[at], *share)
            wanted[1, at] = (ours[at] != theirs[at]) & _is_ours(theirs[at], *share) & both_ways
        if len(weights):
            found = np.uint64(0)
            for at in range(len(ours)):
                for side in range(2):
                    wanted[side, at] &= sizes[at] != 0
                    heard_weights[found] = sizes[at]
                    found += np.uint64(wanted[side, at])
        found = np.uint64(0)
        for at in range(len(ours)):
            listener, speaker, forward, backward = ours[at], theirs[at], wanted[0, at], wanted[1, at]
            rows[found], heard[found] = listener - first_row, speaker
            found += np.uint64(forward)
            if both_ways:
                rows[found], heard[found] = speaker - first_row, listener
                found += np.uint64(backward)
        count = np.int64(found)
        for at in range(count):
            prefetch(cursors, rows[at + _AHEAD])
            row = rows[at]
            rows[at] = cursors[row]
            cursors[row] += 1
        for at in range(count if len(placed) else 0):
            prefetch(placed, rows[at + _AHEAD])
            placed[rows[at]] = heard[at]
        for at in range(count if len(placed_weights) else 0):
            prefetch(placed_weights, rows[at + _AHEAD])
            placed_weights[rows[at]] = heard_weights[at]


@inlined
def _is_ours(agent: Any, first_row: Any, rows: Any, lane_mask: Any, lane: Any) -> Any:
    return (np.uint32(agent - first_row) < rows) & (np.uint32(agent >> _STRIPE_BITS) & lane_mask == lane)
