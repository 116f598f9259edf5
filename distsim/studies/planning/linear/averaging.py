"""Sparse passes over the graph: with the flow of beliefs and, for the adjoint, against it."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from distsim.compiled.jit import kernel
from distsim.compiled.memory import load, prefetch, store
from distsim.compiled.vectors import filled, maximum, multiply_add, total
from distsim.engine.aggregation.pooling import own_weight
from distsim.graphs.adjacency import Graph
from distsim.graphs.arrays import frozen
from distsim.graphs.building import NO_WEIGHTS
from distsim.machine import in_threads
from distsim.studies.planning.linear.expectations import RIVALS
from distsim.studies.planning.situation import Situation

_ROWS_PER_TASK = 1 << 16
_LOOK_AHEAD = 64
_CONVINCED = -15.0  # log-odds below this no longer matter, though they may fall for ever


class SparseRows(NamedTuple):
    starts: np.ndarray
    ends: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, graph: Graph) -> "SparseRows":
        weights = NO_WEIGHTS if graph.weights is None else frozen(graph.weights)
        return cls(frozen(graph.starts), frozen(graph.speakers), weights)


class AveragingMatrix:
    """Row i of the averaging matrix is `scale[i]` × (`loops[i]` on itself, and its links' weights)."""

    def __init__(self, situation: Situation, self_weight: float | None) -> None:
        graph, self.size, self.is_large = situation.speakers, situation.size, situation.is_large
        self.nodes, self._threads = graph.nodes, situation.threads
        self.speakers, self.listeners = SparseRows.of(graph), SparseRows.of(situation.listeners)
        self.loops = np.empty(graph.nodes, np.float32)
        given = NO_WEIGHTS if graph.loop_weights is None else frozen(graph.loop_weights)
        _own_weights(
            self.speakers, given, -1.0 if self_weight is None else self_weight / (1 - self_weight), self.loops
        )

    def scale(self, present: np.ndarray) -> np.ndarray:
        """What normalises each row, once removed accounts are left out of it."""
        heard = self.sum_over(self.speakers, np.repeat(present, RIVALS).reshape(-1, RIVALS))[:, 0]
        return np.divide(1, heard, out=np.zeros_like(heard), where=heard > 0)

    def sum_over(self, rows: SparseRows, values: np.ndarray) -> np.ndarray:
        return self.settle(rows, np.zeros(self.nodes, np.float32), values, 1)

    def settle(self, rows: SparseRows, gate: np.ndarray, source: np.ndarray, ticks: int) -> np.ndarray:
        """From x = source, repeat z = (loops + links) x, x = gate z + source. Returns the last z.

        Stops early once x is still, or moves in a straight line, as it does where no fixed belief is heard.
        The result is the same on any number of threads.
        """
        source = np.ascontiguousarray(source, np.float32)
        now, then = source.copy(), np.zeros_like(source)
        tolerance = 1e-3 if self.is_large else 2e-5
        spans = list(pairwise([*range(0, self.nodes, _ROWS_PER_TASK), self.nodes]))

        def advance(gate: np.ndarray, source: np.ndarray) -> Iterator[float]:
            def step(span: tuple[int, int]) -> tuple[float, float, float]:
                return _step(*rows, self.loops, gate, source, now, then, *span)

            return map(sum, zip(*in_threads(step, spans, self._threads), strict=True))

        for left in reversed(range(ticks - 1)):
            change, bend, size = advance(gate, source)
            now, then = then, now
            if change <= tolerance * size:
                break
            if bend * left <= tolerance * size:
                now += left * (now - then)
                break
        advance(np.ones_like(gate), np.zeros_like(source))
        return then


@kernel
def _own_weights(rows: SparseRows, given: np.ndarray, self_odds: float, loops: np.ndarray) -> None:
    for row in range(len(loops)):
        links = rows.starts[row + 1] - rows.starts[row]
        weight = 0.0 if len(rows.weights) else float(links)
        for link in rows.weights[rows.starts[row] : rows.starts[row + 1]]:
            weight += link
        # Never quite 0, so that an agent whose speakers are all removed falls back on itself.
        own = own_weight(self_odds, given[row] if len(given) else -1.0, links, weight)
        loops[row] = max(own, 1e-6 * weight)


@kernel
def _step(
    starts: np.ndarray,
    ends: np.ndarray,
    weights: np.ndarray,
    loops: np.ndarray,
    gate: np.ndarray,
    source: np.ndarray,
    now: np.ndarray,
    then: np.ndarray,
    first: int,
    stop: int,
) -> tuple[float, float, float]:
    """`then` holds the step before `now`, and receives the step after it."""
    change = bend = size = filled(0, np.float32, RIVALS)
    ahead = np.uint64(min(_LOOK_AHEAD, len(ends) - starts[stop]))
    for row in range(first, stop):
        old = load(now, row * RIVALS, RIVALS)
        heard = old * loops[row]
        for link in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            prefetch(now, np.int64(ends[link + ahead]) * RIVALS)
            said = load(now, np.int64(ends[link]) * RIVALS, RIVALS)
            heard = multiply_add(said, weights[link], heard) if len(weights) else heard + said
        new = multiply_add(heard, gate[row], load(source, row * RIVALS, RIVALS))
        bend += abs((new - old) - (old - load(then, row * RIVALS, RIVALS)))
        store(then, row * RIVALS, new)
        change += abs(maximum(new, _CONVINCED) - maximum(old, _CONVINCED))
        size += abs(maximum(new, _CONVINCED))
    return total(change), total(bend), total(size)
