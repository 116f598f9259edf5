"""Exact searches of a k-d tree: nearest distances, and connected components."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import float64

from distsim.compiled.jit import inlined, kernel
from distsim.compiled.memory import load, store
from distsim.compiled.vectors import any_lane, filled, intrinsic, maximum
from distsim.roughsets.metrics import CHEBYSHEV, MANHATTAN
from distsim.roughsets.tree import LEAF, Tree, plant

_MOST_LEVELS = 64


def find_nearest(tree: Tree, queries: np.ndarray, metric: int, best: np.ndarray) -> None:
    """Lower each query's `best` to its distance from the tree. `queries` are leaves of another tree."""
    # Arrays from Ray are read-only; making all of them so saves compiling a second signature.
    shared = [array.view() for array in (queries.reshape(-1), *tree[1:])]
    for array in shared:
        array.flags.writeable = False
    _find_nearest(*shared, metric, best, np.empty(_MOST_LEVELS + LEAF, np.int64), np.empty(LEAF))


def find_components(points: np.ndarray, metric: int, reach: float) -> np.ndarray:
    """A label for each point, shared by all those that steps shorter than `reach` connect."""
    tree, count = plant(points), len(points)
    tree.leaves[-1, 0, (count - 1) % LEAF + 1 :] = np.inf
    slots, labels = np.full(count, -1), np.empty(count, np.int64)
    stacks = np.empty(count, np.int64), np.empty(_MOST_LEVELS, np.int64)
    waiting = np.zeros(len(tree.lows), np.int64)
    _flood(points[tree.order].reshape(-1), *tree[1:4], metric, reach, slots, waiting, *stacks, np.empty(LEAF))
    labels[tree.order[:count]] = slots
    return labels


@inlined
def _distances(leaves: Any, leaf: int, points: Any, first: int, stride: int, metric: int) -> Any:
    """From each point of a leaf to the one whose coordinates are `stride` apart in `points`."""
    total, dimensions = filled(0.0, float64, LEAF), leaves.shape[1]
    for axis in range(dimensions):
        gap = load(leaves, (leaf * dimensions + axis) * LEAF, LEAF) - points[np.uint64(first + axis * stride)]
        total = _extend(total, abs(gap), metric)
    return total


@inlined
def _gap(values: Any, lows: Any, highs: Any, node: int, axis: int) -> Any:
    """How far outside a node's box the values lie, along one axis."""
    side = np.uint64(node), np.uint64(axis)
    return maximum(maximum(lows[side] - values, values - highs[side]), 0.0)


@intrinsic
def _least(_: Any, vector: Any) -> Any:
    """The least lane, found by halving."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        value = values[0]
        while half := value.type.count // 2:
            picks = (
                ir.VectorType(ir.IntType(32), half)([*range(first, first + half)]) for first in (0, half)
            )
            a, b = (builder.shuffle_vector(value, value, lanes) for lanes in picks)
            value = builder.select(builder.fcmp_ordered("<", a, b), a, b)
        return builder.bitcast(value, value.type.element)

    return vector.dtype(vector), emit


@inlined
def _extend(total: Any, gap: Any, metric: int) -> Any:
    if metric == MANHATTAN:
        return total + gap
    return maximum(total, gap) if metric == CHEBYSHEV else total + gap * gap


@kernel
def _find_nearest(
    queries: Any, leaves: Any, lows: Any, highs: Any, axes: Any, metric: int, best: Any, stack: Any, gaps: Any
) -> None:
    """A leaf of queries walks the tree together; only those that a leaf could improve scan it."""
    width, dimensions = len(axes), leaves.shape[1]
    for packet in range(len(best) // LEAF):
        first, own = packet * dimensions * LEAF, packet * LEAF
        stack[0], depth = 1, 1
        while depth:
            depth -= 1
            node = stack[depth]
            to_box = filled(0.0, float64, LEAF)
            for axis in range(dimensions):
                values = load(queries, first + axis * LEAF, LEAF)
                to_box = _extend(to_box, _gap(values, lows, highs, node, axis), metric)
            if not any_lane(to_box < load(best, own, LEAF)):
                continue
            if node < width:
                goes_right = queries[first + axes[node] * LEAF + LEAF // 2] > highs[2 * node, axes[node]]
                stack[depth], stack[depth + 1] = 2 * node + 1 - goes_right, 2 * node + goes_right
                depth += 2
                continue
            store(gaps, 0, to_box)
            end = _MOST_LEVELS
            for lane in range(LEAF):
                stack[np.uint64(end)] = lane
                end += gaps[lane] < best[np.uint64(own + lane)]
            for place in range(_MOST_LEVELS, end):
                lane = stack[np.uint64(place)]
                found = _least(_distances(leaves, node - width, queries, first + lane, LEAF, metric))
                best[np.uint64(own + lane)] = min(best[np.uint64(own + lane)], found)


@kernel
def _flood(
    points: Any,
    leaves: Any,
    lows: Any,
    highs: Any,
    metric: int,
    reach: float,
    labels: Any,
    waiting: Any,
    reached: Any,
    stack: Any,
    found: Any,
) -> None:
    """Labelled points leave the tree, so that a wide radius costs no more than a narrow one."""
    width, dimensions = len(lows) // 2, leaves.shape[1]
    for slot in range(len(labels)):
        waiting[width + slot // LEAF] += 1
    for node in range(width - 1, 0, -1):
        waiting[node] = waiting[2 * node] + waiting[2 * node + 1]
    for seed in range(len(labels)):
        reached[0], pending = seed, int(labels[seed] < 0)
        while pending:
            pending -= 1
            point = reached[pending]
            stack[0], depth = 1, 1
            while depth:
                depth -= 1
                node = stack[depth]
                if waiting[node] == 0:
                    continue
                to_box = filled(0.0, float64, 1)
                for axis in range(dimensions):
                    value = load(points, point * dimensions + axis, 1)
                    to_box = _extend(to_box, _gap(value, lows, highs, node, axis), metric)
                if not any_lane(to_box < reach):
                    continue
                if node < width:
                    stack[depth], stack[depth + 1] = 2 * node, 2 * node + 1
                    depth += 2
                    continue
                distances = _distances(leaves, node - width, points, point * dimensions, 1, metric)
                if not any_lane(distances < reach):
                    continue
                store(found, 0, distances)
                taken = 0
                for lane in range(LEAF):
                    if found[lane] < reach:
                        slot = (node - width) * LEAF + lane
                        labels[slot], leaves[node - width, 0, lane] = seed, np.inf
                        reached[pending] = slot
                        pending, taken = pending + (slot != point), taken + 1
                while node:
                    waiting[node] -= taken
                    node //= 2
