"""Small array helpers that the graph algorithms share."""

from bisect import bisect_left

import numpy as np
from numpy.typing import DTypeLike

from distsim.compiled.jit import kernel
from distsim.compiled.memory import prefetch

_LOOK_AHEAD = 48


def frozen(values: np.ndarray, dtype: DTypeLike | None = None) -> np.ndarray:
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


@kernel
def renumber(numbers: np.ndarray, table: np.ndarray) -> np.ndarray:
    """Replace each number, in place, by its entry in the table."""
    for index in range(len(numbers)):
        prefetch(table, numbers[min(index + _LOOK_AHEAD, len(numbers) - 1)])
        numbers[index] = table[numbers[index]]
    return numbers
