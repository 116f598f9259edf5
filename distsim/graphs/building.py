"""Turn links into rows: count each row, then drop every link straight into its final place."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from distsim.compiled.jit import kernel
from distsim.graphs.adjacency import Graph
from distsim.graphs.arrays import frozen
from distsim.graphs.tidying import tidy
from distsim.machine import in_threads, require_memory

NO_WEIGHTS = frozen(np.empty(0, np.float32))
_NO_ROOM = np.empty(0, np.uint32), np.empty(0, np.float32)
_BATCH = 512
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
        def scatter_lane(task: tuple[Sequence[Links], int]) -> None:
            for links in task[0]:
                _scatter(*links, both_ways, rows.start, task[1], lanes, cursors, speakers, weights)

        for wave in waves():
            in_threads(scatter_lane, [(wave, lane) for lane in range(lanes)], threads)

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
    rows = np.empty(2 * _BATCH + 1, np.uint64)
    picked = np.empty(2 * _BATCH + 1, np.uint64)
    one, row_count = np.uint64(1), np.uint64(len(cursors))
    for start in range(0, len(listeners), _BATCH):
        # Picking without branches first leaves a tight loop in which the cache misses overlap.
        found = np.uint64(0)
        for link in range(np.uint64(start), np.uint64(min(start + _BATCH, len(listeners)))):
            listener, speaker = np.int64(listeners[link]), np.int64(speakers[link])
            real = (listener != speaker) & (len(weights) == 0 or weights[link] != 0)
            row = np.uint64(listener - first_row)
            rows[found], picked[found] = row, link << one
            found += np.uint64(real & (row < row_count) & ((listener >> _STRIPE_BITS) & (lanes - 1) == lane))
            if both_ways:
                row = np.uint64(speaker - first_row)
                rows[found], picked[found] = row, (link << one) | one
                found += np.uint64(
                    real & (row < row_count) & ((speaker >> _STRIPE_BITS) & (lanes - 1) == lane)
                )
        for at in range(found):
            row = rows[at]
            rows[at] = cursors[row]
            cursors[row] += 1
        if len(placed):
            for at in range(found):
                link = picked[at] >> one
                listener, speaker = listeners[link], speakers[link]
                placed[rows[at]] = listener if picked[at] & one else speaker
        if len(placed_weights):
            for at in range(found):
                placed_weights[rows[at]] = weights[picked[at] >> one]
