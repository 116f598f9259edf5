"""How much each agent is heard. Sums are of integers, so no partitioning can change a bit."""

from itertools import pairwise

import numpy as np

from distsim.collective import Collective, Rank, all_gather
from distsim.compiled.jit import kernel
from distsim.graphs.adjacency import Graph
from distsim.graphs.arrays import balanced_bounds, frozen
from distsim.graphs.building import NO_WEIGHTS, threads_for
from distsim.graphs.halo import Halo, plan_halo
from distsim.graphs.layout import Ownership
from distsim.machine import in_threads

_DAMPING = 0.85
_TOLERANCE = 1e-6
_WHOLE_RANK = 2**61
_MOST_TALLIES = 4


def listener_counts(graph: Graph, layout: Ownership, rank: Rank) -> Collective[np.ndarray]:
    if graph.complete:
        return np.full(len(graph.agents), graph.nodes - 1)
    halo = yield from plan_halo(graph, layout, rank, keep_speakers=True)
    return (yield from _to_speakers(graph, halo, np.diff(graph.starts), NO_WEIGHTS, rank))


def pagerank(graph: Graph, layout: Ownership, rank: Rank) -> Collective[np.ndarray]:
    """Rank flows from listener to speaker by link weight; an agent who listens to no one gives to all."""
    if graph.complete:
        return np.full(len(graph.agents), 1 / graph.nodes)
    halo = yield from plan_halo(graph, layout, rank, keep_speakers=True)
    weights = NO_WEIGHTS if graph.weights is None else frozen(graph.weights)
    deaf = np.flatnonzero(graph.starts[1:] == graph.starts[:-1])
    scores, change = np.full(len(graph.agents), _WHOLE_RANK // graph.nodes), _WHOLE_RANK
    while True:
        totals = yield from all_gather((int(scores[deaf].sum()), change), rank)
        unspent, change = map(sum, zip(*totals, strict=True))
        if change < _TOLERANCE * _WHOLE_RANK:
            return scores / _WHOLE_RANK
        received = yield from _to_speakers(graph, halo, scores, weights, rank)
        floor = int(((1 - _DAMPING) * _WHOLE_RANK + _DAMPING * unspent) / graph.nodes)
        change = _damp(received, floor, scores)


def _to_speakers(
    graph: Graph, halo: Halo, amounts: np.ndarray, weights: np.ndarray, rank: Rank
) -> Collective[np.ndarray]:
    """What each own agent receives when everyone divides an integer amount among its speakers."""
    starts, slots = frozen(graph.starts), frozen(halo.slots)
    threads = min(threads_for(len(slots), rank.threads), _MOST_TALLIES)

    def tally(span: tuple[int, int]) -> np.ndarray:
        received = np.zeros(halo.bounds[-1], np.int64)
        _hand_out(starts, slots, weights, amounts, *span, received)
        return received

    received, *others = in_threads(tally, pairwise(balanced_bounds(starts, threads)), threads)
    for other in others:
        received += other
    if rank.count > 1:
        inbox = yield [received[start:stop] for start, stop in pairwise(halo.bounds)]
        for rows, amount in zip(halo.sends, inbox, strict=True):
            received[rows] += amount[: len(rows)]
    return received[: len(amounts)]


@kernel
def _hand_out(
    starts: np.ndarray,
    slots: np.ndarray,
    weights: np.ndarray,
    amounts: np.ndarray,
    first: int,
    stop: int,
    received: np.ndarray,
) -> None:
    for row in range(first, stop):
        links = range(np.uint64(starts[row]), np.uint64(starts[row + 1]))
        if len(weights):
            total = 0.0
            for link in links:
                total += weights[link]
            per_weight = amounts[row] / total
            for link in links:
                received[slots[link]] += np.int64(per_weight * weights[link])
        else:
            each = np.int64(amounts[row] / max(starts[row + 1] - starts[row], 1))
            for link in links:
                received[slots[link]] += each


@kernel
def _damp(received: np.ndarray, floor: int, scores: np.ndarray) -> int:
    change = 0
    for row in range(len(scores)):
        updated = floor + np.int64(_DAMPING * received[row])
        change += abs(updated - scores[row])
        scores[row] = updated
    return change
