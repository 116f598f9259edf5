"""Small array helpers that the graph algorithms share."""

from bisect import bisect_left
from collections.abc import Callable
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from distsim.compiled.jit import kernel
from distsim.compiled.memory import prefetch
from distsim.machine import Outcome, in_threads

_LOOK_AHEAD = 48
_WORTH_THREADS = 200_000


def frozen(values: ArrayLike, dtype: DTypeLike | None = None) -> np.ndarray:
    """A contiguous read-only view, so that a kernel compiles once whoever made its input."""
    view = np.ascontiguousarray(values, dtype).view()
    view.setflags(write=False)
    return view


def spans(total: int, count: int) -> list[tuple[int, int]]:
    """`count` nearly equal (start, stop) pieces of range(total)."""
    return [(total * piece // count, total * (piece + 1) // count) for piece in range(count)]


def balanced_bounds(starts: np.ndarray, count: int) -> list[int]:
    """The bounds of `count` runs of rows with nearly equal work: a unit per row and per link."""
    rows = len(starts) - 1
    work = int(starts[-1]) + rows
    inner = [
        bisect_left(range(rows), work * piece // count, key=lambda row: int(starts[row]) + row)
        for piece in range(1, count)
    ]
    return [0, *inner, rows]


def in_row_spans(work: Callable[[int, int], Outcome], starts: np.ndarray, threads: int) -> list[Outcome]:
    """`work(first, stop)` on runs of rows that cover them all, in threads if there is enough to do."""
    if threads == 1 or len(starts) + starts[-1] < _WORTH_THREADS:
        return [work(0, len(starts) - 1)]
    return in_threads(lambda span: work(*span), pairwise(balanced_bounds(starts, threads)), threads)


@kernel
def renumber(numbers: np.ndarray, table: np.ndarray) -> np.ndarray:
    """Replace each number, in place, by its entry in the table."""
    for index in range(len(numbers)):
        prefetch(table, numbers[min(index + _LOOK_AHEAD, len(numbers) - 1)])
        numbers[index] = table[numbers[index]]
    return numbers
