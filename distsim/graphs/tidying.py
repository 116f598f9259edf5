"""Sort each row and merge its repeated links, in place."""

from itertools import pairwise

import numpy as np

from distsim.compiled.jit import kernel
from distsim.compiled.memory import load, store
from distsim.compiled.vectors import LANES, any_lane, filled, where
from distsim.graphs.adjacency import Graph
from distsim.graphs.arrays import balanced_bounds
from distsim.machine import in_threads

_LONGEST_RANKED = 256
_PLACES = np.arange(_LONGEST_RANKED, dtype=np.uint32)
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
        if length > _LONGEST_RANKED:
            for link in range(start + np.uint64(1), start + length):
                if speakers[link] < speakers[link - np.uint64(1)]:
                    return row, repeats
                repeats |= speakers[link] == speakers[link - np.uint64(1)]
            continue
        # Counting each link's rank, many at a time, has no branch to mispredict.
        for part in range(np.uint64(0), length, np.uint64(LANES)):
            if start + part + np.uint64(LANES) > len(speakers):
                for at in range(part, length):
                    copied[at] = speakers[start + at]
            else:
                store(copied, part, load(speakers, start + part, LANES))
            values, places = load(copied, part, LANES), load(_PLACES, part, LANES)
            smaller = twins = filled(0, np.uint32, LANES)
            for at in range(length):
                other = speakers[start + at]
                smaller = where(values > other, smaller + 1, smaller)
                twins = where((values == other) & (places > at), twins + 1, twins)
            store(ranks, part, smaller + twins)
            repeats |= any_lane((twins > 0) & (places < length))
        for at in range(length):
            speakers[start + np.uint64(ranks[at])] = copied[at]
        if len(weights):
            for at in range(length):
                copied_weights[ranks[at]] = weights[start + at]
            for at in range(length):
                weights[start + at] = copied_weights[at]
    return stop, repeats


@kernel
def _merge_repeats(starts: np.ndarray, speakers: np.ndarray, weights: np.ndarray) -> int:
    kept = start = np.uint64(0)
    for row in range(1, len(starts)):
        stop, previous, total = np.uint64(starts[row]), np.uint32(2**32 - 1), 0.0
        for link in range(start, stop):
            is_new = speakers[link] != previous
            previous = speakers[link]
            kept += np.uint64(is_new)
            speakers[kept - np.uint64(1)] = previous
            if len(weights):
                total = weights[link] + (0.0 if is_new else total)
                weights[kept - np.uint64(1)] = total
        starts[row], start = kept, stop
    return int(np.int64(kept))
