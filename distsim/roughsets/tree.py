"""A k-d tree whose leaves are SIMD vectors.

Node 1 is the root, node i has children 2i and 2i + 1, and the second half of the nodes are the leaves.
"""

from typing import Any, NamedTuple

import numpy as np

from distsim.compiled.jit import inlined, kernel

LEAF = 32


class Tree(NamedTuple):
    order: np.ndarray
    """The point in each slot. The last point repeats to fill its leaf."""
    leaves: np.ndarray
    """Coordinates by leaf, axis and slot."""
    lows: np.ndarray
    highs: np.ndarray
    axes: np.ndarray
    """The axis along which each inner node was split."""


def plant(points: np.ndarray) -> Tree:
    """A tree over one or more points, a point to a row."""
    count, dimensions = points.shape
    leaf_count = -(-count // LEAF)
    width = 1 << (leaf_count - 1).bit_length()
    tree = Tree(
        np.minimum(np.arange(leaf_count * LEAF), count - 1),
        np.empty((leaf_count, dimensions, LEAF)),
        np.full((2 * width, dimensions), np.inf),
        np.full((2 * width, dimensions), -np.inf),
        np.zeros(width, np.int64),
    )
    _grow(np.ascontiguousarray(points), np.empty(count), *tree)
    return tree


@inlined
def _select(keys: Any, order: Any, start: int, stop: int, middle: int) -> None:
    """Quickselect without branches: no key before `middle` ends up above one from there on."""
    while start < middle < stop:
        a, b, c = keys[start], keys[(start + stop) // 2], keys[start + (stop - start) * 3 // 4]
        pivot, split = max(min(a, b), min(max(a, b), c)), start
        for with_ties in range(2):  # a pivot that is the least key needs the second round
            for i in range(np.uint64(start), np.uint64(stop)):
                key, point, j = keys[i], order[i], np.uint64(split)
                keys[i], order[i] = keys[j], order[j]
                keys[j], order[j] = key, point
                split += (key < pivot) | ((key == pivot) & (with_ties == 1))
            if split > start:
                break
        if split <= middle:
            start = split
        elif with_ties:
            return
        else:
            stop = split


@kernel
def _grow(points: Any, keys: Any, order: Any, leaves: Any, lows: Any, highs: Any, axes: Any) -> None:
    count, dimensions = points.shape
    width, span, first = len(axes), len(axes) * LEAF, 1
    while first < width:
        for start in range(0, count - span // 2, span):
            node, stop, widest = first + start // span, min(start + span, count), -1.0
            for axis in range(dimensions):
                low, high = np.inf, -np.inf
                for i in range(start, stop, 1 + (stop - start) // 64):  # a few points tell the widest axis
                    low, high = min(low, points[order[i], axis]), max(high, points[order[i], axis])
                if high - low > widest:
                    widest, axes[node] = high - low, axis
            axis = axes[node]
            for i in range(start, stop):
                keys[i] = points[order[i], axis]
            _select(keys, order, start, stop, start + span // 2)
        first, span = 2 * first, span // 2
    for slot in range(len(order)):
        order[slot] = order[min(slot, count - 1)]
        node = width + slot // LEAF
        for axis in range(dimensions):
            value = leaves[slot // LEAF, axis, slot % LEAF] = points[order[slot], axis]
            lows[node, axis], highs[node, axis] = min(lows[node, axis], value), max(highs[node, axis], value)
    for node in range(width - 1, 0, -1):
        for axis in range(dimensions):
            lows[node, axis] = min(lows[2 * node, axis], lows[2 * node + 1, axis])
            highs[node, axis] = max(highs[2 * node, axis], highs[2 * node + 1, axis])
