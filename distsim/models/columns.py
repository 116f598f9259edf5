"""Move a block between rows in memory and columns in the scratch memory, and normalise it there."""

from functools import cache
from typing import Any

import numpy as np
from numba import float32, int64

from distsim.compiled.functions import exp, log
from distsim.compiled.jit import inlined
from distsim.compiled.memory import load, store
from distsim.compiled.vectors import LANES, every_nth, joined, maximum, some_lanes, transposed
from distsim.models.block import Stage, StageKind, stage

# The rows are `halves[(tick + lag) % len(halves)]`.
_ROWS: dict[str, Any] = {"halves": float32[:, ::1], "lag": int64, "width": int64, "plane": int64}


def read_columns(halves: np.ndarray, lag: int, width: int, plane: int) -> Stage:
    kind = {1: _read_one_column, 4: _read_four_columns}.get(width, _read_columns)
    return kind(halves=halves, lag=lag, width=width, plane=plane)


def write_columns(halves: np.ndarray, lag: int, width: int, plane: int) -> Stage:
    kind = _write_one_column if width == 1 else _write_columns(min(width, 4))
    return kind(halves=halves, lag=lag, width=width, plane=plane)


@stage(**_ROWS)
def _read_one_column(parameters: Any, block: Any) -> bool:
    rows = parameters.halves[(block.tick + parameters.lag) % len(parameters.halves)][block.first :]
    column = block.planes[parameters.plane, 0]
    for at in range(0, block.size, LANES):
        store(column, at, load(rows, at, LANES))
    return True


@stage(**_ROWS)
def _write_one_column(parameters: Any, block: Any) -> bool:
    rows = parameters.halves[(block.tick + parameters.lag) % len(parameters.halves)][block.first :]
    column = block.planes[parameters.plane, 0]
    for at in range(0, block.size, LANES):
        store(rows, at, load(column, at, LANES))
    return True


@stage(**_ROWS)
def _read_four_columns(parameters: Any, block: Any) -> bool:
    rows = parameters.halves[(block.tick + parameters.lag) % len(parameters.halves)][4 * block.first :]
    columns = block.planes[parameters.plane]
    for at in range(0, block.size, LANES):
        whole = load(rows, 4 * at, 64)
        store(columns, (0, at), every_nth(whole, 0, 4))
        store(columns, (1, at), every_nth(whole, 1, 4))
        store(columns, (2, at), every_nth(whole, 2, 4))
        store(columns, (3, at), every_nth(whole, 3, 4))
    return True


@stage(**_ROWS)
def _read_columns(parameters: Any, block: Any) -> bool:
    rows, width = parameters.halves[(block.tick + parameters.lag) % len(parameters.halves)], parameters.width
    columns, first = block.planes[parameters.plane], block.first
    for k in range(0, block.components, 4):
        for at in range(0, block.size, 8):
            low = (first + at) * width + k
            high = low + 4 * width
            a, b, c, d = transposed(
                (
                    joined(load(rows, low, 4), load(rows, high, 4)),
                    joined(load(rows, low + width, 4), load(rows, high + width, 4)),
                    joined(load(rows, low + 2 * width, 4), load(rows, high + 2 * width, 4)),
                    joined(load(rows, low + 3 * width, 4), load(rows, high + 3 * width, 4)),
                )
            )
            store(columns, (k, at), a)
            store(columns, (k + 1, at), b)
            store(columns, (k + 2, at), c)
            store(columns, (k + 3, at), d)
    return True


@cache
def _write_columns(lanes: int) -> StageKind:
    """`lanes` is four, or the width of narrower rows."""

    @stage(**_ROWS)
    def write(parameters: Any, block: Any) -> bool:
        rows, width = (
            parameters.halves[(block.tick + parameters.lag) % len(parameters.halves)],
            parameters.width,
        )
        columns, first = block.planes[parameters.plane], block.first
        for k in range(0, width, 4):  # the padding too, which must stay 0
            for at in range(0, block.size, 8):
                a, b, c, d = transposed(
                    (
                        load(columns, (k, at), 8),
                        load(columns, (k + 1, at), 8),
                        load(columns, (k + 2, at), 8),
                        load(columns, (k + 3, at), 8),
                    )
                )
                start = (first + at) * width + k
                store(rows, start, some_lanes(a, 0, lanes))
                store(rows, start + width, some_lanes(b, 0, lanes))
                store(rows, start + 2 * width, some_lanes(c, 0, lanes))
                store(rows, start + 3 * width, some_lanes(d, 0, lanes))
                store(rows, start + 4 * width, some_lanes(a, 4, lanes))
                store(rows, start + 5 * width, some_lanes(b, 4, lanes))
                store(rows, start + 6 * width, some_lanes(c, 4, lanes))
                store(rows, start + 7 * width, some_lanes(d, 4, lanes))
        return True

    return write


@inlined
def _highest(columns: Any, at: int, components: int) -> Any:
    top = load(columns, (0, at), LANES)
    for k in range(1, components):
        top = maximum(top, load(columns, (k, at), LANES))
    return top


@inlined
def _mass(columns: Any, at: int, components: int, top: Any) -> Any:
    """The sum of exp(column − top)."""
    total = exp(load(columns, (0, at), LANES) - top)
    for k in range(1, components):
        total += exp(load(columns, (k, at), LANES) - top)
    return total


@cache
def normalise(to_probabilities: bool) -> StageKind:
    """Shift log-probabilities into the voice, so that each agent's highest is 0, or they sum to 1.

    Either way the leading hypotheses stay near 0, where float32 is precise, however long the run.
    """

    @stage(plane=int64)
    def shift(parameters: Any, block: Any) -> bool:
        columns, voice, components = block.planes[parameters.plane], block.voice, block.components
        for at in range(0, block.size, LANES):
            top = _highest(columns, at, components)
            if to_probabilities:
                log_mass = log(_mass(columns, at, components, top))
            for k in range(components):
                shifted = load(columns, (k, at), LANES) - top
                store(voice, (k, at), shifted - log_mass if to_probabilities else shifted)
        return True

    return shift
