"""How much each agent is heard. Sums are of integers, so no partitioning can change a bit."""

from itertools import pairwise

import numpy as np

from distsim.collective import Collective, Place, share
from distsim.compiled.jit import kernel
from distsim.graphs.adjacency import Graph
from distsim.graphs.arrays import balanced_bounds, frozen
from distsim.graphs.building import NO_WEIGHTS, threads_for
from distsim.graphs.layout import Layout
from distsim.machine import in_threads

_DAMPING = 0.85
_TOLERANCE = 1e-6
_WHOLE_RANK = 2**61
_MOST_TALLIES = 4


def listener_counts(graph: Graph, layout: Layout, place: Place) -> Collective[np.ndarray]:
    if graph.complete:
        return np.full(len(graph.agents), graph.nodes - 1)
    flow = yield from _Flow.plan(graph, layout, place)
    return (yield from flow.to_speakers(np.diff(graph.starts), NO_WEIGHTS))


def pagerank(graph: Graph, layout: Layout, place: Place) -> Collective[np.ndarray]:
    """Rank flows from listener to speaker by link weight; an agent who listens to no one gives to all."""
    if graph.complete:
        return np.full(len(graph.agents), 1 / graph.nodes)
    flow = yield from _Flow.plan(graph, layout, place)
    weights = NO_WEIGHTS if graph.weights is None else frozen(graph.weights)
    deaf = np.flatnonzero(graph.starts[1:] == graph.starts[:-1])
    rank, change = np.full(len(graph.agents), _WHOLE_RANK // graph.nodes), _WHOLE_RANK
    while True:
        totals = yield from share((int(rank[deaf].sum()), change), place)
        unspent, change = map(sum, zip(*totals, strict=True))
        if change < _TOLERANCE * _WHOLE_RANK:
            return rank / _WHOLE_RANK
        received = yield from flow.to_speakers(rank, weights)
        floor = int(((1 - _DAMPING) * _WHOLE_RANK + _DAMPING * unspent) / graph.nodes)
        change = _damp(received, floor, rank)


class _Flow:
    """Hands integer amounts from listeners to their speakers, wherever those live."""

    def __init__(
        self, graph: Graph, place: Place, slots: np.ndarray, asked: list[np.ndarray], heard: list[np.ndarray]
    ) -> None:
        self._starts, self._slots = frozen(graph.starts), frozen(slots, np.uint32)
        self._asked, self._heard = asked, heard
        self._threads = min(threads_for(len(slots), place.threads), _MOST_TALLIES)

    @classmethod
    def plan(cls, graph: Graph, layout: Layout, place: Place) -> Collective["_Flow"]:
        if place.count == 1:
            return cls(graph, place, graph.speakers, [], [])
        distinct, slots = np.unique(graph.speakers, return_inverse=True)
        owners = layout.owner_of(distinct)
        asked = [np.flatnonzero(owners == other) for other in range(place.count)]
        heard: list[np.ndarray] = yield [distinct[some] for some in asked]
        return cls(graph, place, slots, asked, [np.searchsorted(graph.agents, some) for some in heard])

    def to_speakers(self, amounts: np.ndarray, weights: np.ndarray) -> Collective[np.ndarray]:
        size = sum(map(len, self._asked)) if self._asked else len(amounts)

        def tally(span: tuple[int, int]) -> np.ndarray:
            received = np.zeros(size, np.int64)
            _hand_out(self._starts, self._slots, weights, amounts, *span, received)
            return received

        bounds = balanced_bounds(self._starts, self._threads)
        received, *others = in_threads(tally, pairwise(bounds), self._threads)
        for other in others:
            received += other
        if not self._asked:
            return received
        inbox = yield [received[some] for some in self._asked]
        received = np.zeros(len(amounts), np.int64)
        for rows, amount in zip(self._heard, inbox, strict=True):
            received[rows] += amount
        return received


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
def _damp(received: np.ndarray, floor: int, rank: np.ndarray) -> int:
    change = 0
    for row in range(len(rank)):
        updated = floor + np.int64(_DAMPING * received[row])
        change += abs(updated - rank[row])
        rank[row] = updated
    return change
