"""Exact nearest-member distances and connected components, by a plain scan or by trees."""

import sys
from typing import Any

import numpy as np
import polars as pl

from distsim.machine import cores, in_threads, require_memory
from distsim.parallel.executor import Executor
from distsim.roughsets.metrics import CHEBYSHEV, MANHATTAN, Space
from distsim.roughsets.table import distinct_rows

_SCAN_BLOCK = 1 << 15
_scan_allowance = 1e8
"""Coordinate differences that NumPy takes in the time that numba takes to load."""


def _scan_suffices(differences: float) -> bool:
    """Both ways give the same bits, so scan until loading the compiled trees would have been quicker."""
    global _scan_allowance
    if "distsim.roughsets.tree" in sys.modules or differences > _scan_allowance:
        return False
    _scan_allowance -= differences
    return True


def distances_to_classes(space: Space, is_member: list[np.ndarray], address: str | None = None) -> np.ndarray:
    """By class and point, the distance to the class's nearest member, capped at the space's reach."""
    points, metric, reach = space
    require_memory(
        8.0 * len(is_member) * len(points),
        f"Relating {len(points):,} distinct rows to {len(is_member):,} classes",
        "Round the numeric columns, merge classes, or use rs or prs.",
    )
    distances = np.zeros((len(is_member), len(points)))
    sizes = [np.count_nonzero(members) for members in is_member]
    if _scan_suffices(sum(size * (len(points) - size) for size in sizes) * points.shape[1]):
        for row, members in zip(distances, is_member, strict=True):
            row[~members] = np.minimum(_scan(points[~members], points[members], metric), reach)
        return distances

    from distsim.roughsets.tree import LEAF, plant

    threads = cores() if len(points) > 5000 else 1
    sets: list[Any] = [slice(None), *map(np.flatnonzero, is_member)]
    queries, *trees = in_threads(lambda chosen: plant(points[chosen]), sets, threads)
    step = max(64, len(queries.leaves) * len(trees) // 64)
    shares = [
        (index, slice(first, first + step))
        for index in range(len(trees))
        for first in range(0, len(queries.leaves), step)
    ]
    slots = queries.order.reshape(-1, LEAF)
    shared = trees, queries.leaves, slots, is_member, metric, reach
    # Some at a time, so that the answers are never all held twice.
    for first in range(0, len(shares), batch := len(shares) if address else 64):
        some = shares[first : first + batch]
        for (index, leaves), best in zip(
            some, Executor(address).map(_search, some, shared, "Searching neighbours"), strict=True
        ):
            distances[index, slots[leaves].ravel()] = best
    return distances


def _search(share: tuple[int, slice], shared: tuple[Any, ...]) -> np.ndarray:
    from distsim.roughsets.tree_search import find_nearest

    (index, leaves), (trees, queries, slots, is_member, metric, reach) = share, shared
    best = ~is_member[index][slots[leaves].ravel()] * reach
    find_nearest(trees[index], queries[leaves], metric, best)
    return best


def components(space: Space) -> np.ndarray:
    """Each point's connected component, numbered in order of appearance."""
    points, metric, reach = space
    if len(points) < 2 or _scan_suffices(points.size * (len(points) / 2 + 2000)):
        labels, waiting = np.arange(len(points)), np.arange(len(points))
        while len(waiting):
            seed, frontier, waiting = waiting[0], waiting[:1], waiting[1:]
            while len(frontier) and len(waiting):
                is_near = _scan(points[waiting], points[frontier], metric) < reach
                frontier, waiting = waiting[is_near], waiting[~is_near]
                labels[frontier] = seed
    elif (settled := _components_of_squares(space)) is not None:
        labels = settled
    else:
        from distsim.roughsets.tree_search import find_components

        labels = find_components(points, metric, reach)
    firsts = np.full(len(points), len(points))
    np.minimum.at(firsts, labels, np.arange(len(points)))
    return (np.cumsum(firsts[labels] == np.arange(len(points))) - 1)[firsts[labels]]


def _components_of_squares(space: Space) -> np.ndarray | None:
    """With a wide radius, one point from each small square of a grid often settles the components.

    Linking those points at the radius can only miss links, and linking them two diagonals further can only
    add some. If both give as many components, they are the true ones.
    """
    points, metric, reach = space
    diagonal = np.sqrt(reach) / 2
    side, axes = diagonal / np.sqrt(points.shape[1]), np.ascontiguousarray(points.T)
    if np.log(np.ptp(axes, axis=1) / side + 2).sum() > np.log(len(points) / 4):
        return None
    steps = {str(index): ((axis - axis.min()) / side).astype(int) for index, axis in enumerate(axes)}
    squares, positions = distinct_rows(pl.DataFrame(steps))
    chosen = np.empty(len(squares), np.intp)
    chosen[positions] = np.arange(len(points))
    fewest, most = (components(Space(points[chosen], metric, at)) for at in ((4.01 * diagonal) ** 2, reach))
    return most[positions] if fewest.max() == most.max() else None


def _scan(queries: np.ndarray, targets: np.ndarray, metric: int) -> np.ndarray:
    nearest, axes = np.empty(len(queries)), np.ascontiguousarray(targets.T)
    step = 1 + _SCAN_BLOCK // len(targets)
    for first in range(0, len(queries), step):
        block = queries[first : first + step]
        total = np.zeros((len(block), len(targets)))
        for own, others in zip(block.T, axes, strict=True):
            gap = own[:, None] - others
            (np.abs if metric in (MANHATTAN, CHEBYSHEV) else np.square)(gap, out=gap)
            (np.maximum if metric == CHEBYSHEV else np.add)(total, gap, out=total)
        nearest[first : first + step] = total.min(axis=1)
    return nearest
