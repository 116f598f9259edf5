"""Sort each row and merge its repeated links, in place."""

from itertools import pairwise

import numpy as np

from distsim.compiled.jit import kernel
from distsim.graphs.adjacency import Graph
from distsim.graphs.arrays import balanced_bounds
from distsim.machine import in_threads

_LONGEST_RANKED = 256
_NO_WEIGHTS = np.empty(0, np.float32)


def tidy(graph: Graph, threads: int) -> None:
    starts, speakers = graph.starts, graph.speakers
    weights = _NO_WEIGHTS if graph.weights is None else graph.weights

    def sort(span: tuple[int, int]) -> bool:
        row, stop = span
        repeats = False
        while True:
            row, found = _sort_short_rows(starts, speakers, weights, row, stop)
            repeats |= found
            if row == stop:
                return repeats
            links = slice(starts[row], starts[row + 1])
            if graph.weights is not None:
                weights[links] = weights[links][np.argsort(speakers[links], kind="stable")]
            speakers[links].sort()

    if any(in_threads(sort, pairwise(balanced_bounds(starts, threads)), threads)):
        kept = _merge_repeats(starts, speakers, weights)
        graph.speakers = speakers[:kept]
        if graph.weights is not None:
            graph.weights = weights[:kept]


@kernel
def _sort_short_rows(
    starts: np.ndarray, speakers: np.ndarray, weights: np.ndarray, first: int, stop: int
) -> tuple[int, bool]:
    """Sort rows up to the first long unsorted one. Returns that row, and whether any had repeats."""
    copied = np.empty(_LONGEST_RANKED, np.uint32)
    copied_weights = np.empty(_LONGEST_RANKED, np.float32)
    ranks = np.empty(_LONGEST_RANKED, np.uint32)
    repeats = False
    for row in range(first, stop):
        start, length = np.uint64(starts[row]), np.uint64(starts[row + 1] - starts[row])
        descents = ties = 0
        for at in range(start + np.uint64(1), start + length):
            descents += speakers[at] < speakers[at - np.uint64(1)]
            ties += speakers[at] == speakers[at - np.uint64(1)]
        if descents:
            if length > _LONGEST_RANKED:
                return row, repeats
            # Counting each link's rank has no branch to mispredict, and it vectorises.
            for at in range(length):
                copied[at] = speakers[start + at]
            for at in range(length):
                rank = 0
                for other in range(at):
                    rank += copied[other] <= copied[at]
                for other in range(at, length):
                    rank += copied[other] < copied[at]
                ranks[at] = rank
                speakers[start + np.uint64(rank)] = copied[at]
            if len(weights):
                for at in range(length):
                    copied_weights[ranks[at]] = weights[start + at]
                for at in range(length):
                    weights[start + at] = copied_weights[at]
            for at in range(start + np.uint64(1), start + length):
                ties += speakers[at] == speakers[at - np.uint64(1)]
        repeats |= ties > 0
    return stop, repeats


@kernel
def _merge_repeats(starts: np.ndarray, speakers: np.ndarray, weights: np.ndarray) -> int:
    kept = start = np.uint64(0)
    for row in range(1, len(starts)):
        stop, previous, total = np.uint64(starts[row]), -1, 0.0
        for link in range(start, stop):
            is_new = speakers[link] != previous
            previous = np.int64(speakers[link])
            kept += np.uint64(is_new)
            speakers[kept - np.uint64(1)] = previous
            if len(weights):
                total = weights[link] + (0.0 if is_new else total)
                weights[kept - np.uint64(1)] = total
        starts[row], start = kept, stop
    return np.int64(kept)
