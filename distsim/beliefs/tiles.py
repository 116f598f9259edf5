"""Add up short rows in the order of their speakers, so that beliefs are read from memory in sequence.

This suits beliefs a few times larger than the processor's cache. Listeners are cut into bands whose running
sums stay in the cache, and each band walks once through all the speakers, a tile at a time. A row's links
are still added in their stored order, so tiles cannot change a result.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numba import float32, int64, uint32, uint64

from distsim.beliefs.parts.block import Part, PartKind, part
from distsim.beliefs.parts.pooling import SHORT_ROW
from distsim.compiled.jit import kernel
from distsim.compiled.memory import load, prefetch, store
from distsim.compiled.vectors import filled, multiply_add, opaque
from distsim.graphs.arrays import frozen, spans
from distsim.graphs.halo import SEGMENT_ALIGNMENT, Halo
from distsim.machine import in_threads

BAND_ROWS = 2**16
_TILE_ROWS = SEGMENT_ALIGNMENT
_LOOK_AHEAD = 32


class Tiles(NamedTuple):
    add_up: Part
    """Leaves each short row's sum where its private belief goes."""
    bands: range
    row_weights: np.ndarray


def plan_tiles(
    starts: np.ndarray, halo: Halo, weights: np.ndarray, is_deaf: np.ndarray, width: int, threads: int
) -> Tiles | None:
    """Rows that are `is_deaf` are left out. None if some row's speakers are not in the tiles' order."""
    rows, starts, slots = len(starts) - 1, frozen(starts), frozen(halo.slots)
    bands = spans(rows, -(-rows // (BAND_ROWS * threads)) * threads)
    first_slots = np.concatenate([np.arange(*segment, _TILE_ROWS) for segment in halo.segments(rows)])
    turns = np.empty(halo.bounds[-1] // _TILE_ROWS + 1, np.int64)
    turns[first_slots // _TILE_ROWS] = np.arange(len(first_slots))

    sizes = np.zeros((len(bands), len(first_slots)), np.int64)
    each = range(len(bands))
    if not all(
        in_threads(lambda b: _count(starts, slots, is_deaf, turns, *bands[b], sizes[b]), each, threads)
    ):
        return None
    tile_starts = np.append(0, np.cumsum(sizes))
    cursors = tile_starts[:-1].reshape(sizes.shape).copy()
    pairs = np.zeros(tile_starts[-1] + _LOOK_AHEAD, np.uint32)
    sorted_weights, row_weights = (
        np.zeros(size * bool(len(weights)), np.float32) for size in (len(pairs), rows)
    )
    inputs, outputs = (starts, slots, frozen(weights), is_deaf, turns), (pairs, sorted_weights, row_weights)
    in_threads(lambda b: _place(*inputs, *bands[b], cursors[b], *outputs), each, threads)
    add_up = _add_up(width, bool(len(weights)))(
        bands=np.array(bands),
        first_slots=first_slots,
        tile_starts=tile_starts,
        pairs=pairs,
        weights=sorted_weights,
    )
    return Tiles(add_up, each, row_weights)


@kernel
def _count(
    starts: np.ndarray,
    slots: np.ndarray,
    is_deaf: np.ndarray,
    turns: np.ndarray,
    first: int,
    stop: int,
    sizes: np.ndarray,
) -> bool:
    is_ordered = True
    for row in range(first, stop):
        if starts[row + 1] - starts[row] <= SHORT_ROW and not is_deaf[row]:
            previous = 0
            for link in range(uint64(starts[row]), uint64(starts[row + 1])):
                turn = turns[uint64(slots[link] // _TILE_ROWS)]
                sizes[uint64(turn)] += 1
                is_ordered, previous = is_ordered and turn >= previous, turn
    return is_ordered


@kernel
def _place(
    starts: np.ndarray,
    slots: np.ndarray,
    weights: np.ndarray,
    is_deaf: np.ndarray,
    turns: np.ndarray,
    first: int,
    stop: int,
    cursors: np.ndarray,
    pairs: np.ndarray,
    sorted_weights: np.ndarray,
    row_weights: np.ndarray,
) -> None:
    for row in range(first, stop):
        if starts[row + 1] - starts[row] <= SHORT_ROW and not is_deaf[row]:
            for link in range(uint64(starts[row]), uint64(starts[row + 1])):
                turn = uint64(turns[uint64(slots[link] // _TILE_ROWS)])
                at = uint64(cursors[turn])
                cursors[turn] += 1
                pairs[at] = (row - first) << 16 | slots[link] % _TILE_ROWS
                if len(weights):
                    sorted_weights[at] = weights[link]
                    row_weights[row] += weights[link]


@cache
def _add_up(width: int, weighted: bool) -> PartKind:
    @part(
        bands=int64[:, ::1],
        first_slots=int64[::1],  # of each tile, in the order of their turns
        tile_starts=int64[::1],
        pairs=uint32[::1],  # a row within the band, then a speaker within the tile, 16 bits each
        weights=float32[::1],
    )
    def add_up(given: Any, block: Any) -> bool:
        """Here the block's index is that of a band."""
        first, stop = given.bands[block.index, 0], given.bands[block.index, 1]
        sums, pairs, weights = block.beliefs[~block.tick & 1][first * width :], given.pairs, given.weights
        for row in range(stop - first):
            store(sums, row * width, filled(0, float32, width))
        tiles = len(given.first_slots)
        link = given.tile_starts[block.index * tiles]
        for tile in range(tiles):
            heard = block.beliefs[block.tick & 1][given.first_slots[tile] * width :]
            end, upcoming = given.tile_starts[block.index * tiles + tile + 1], _TILE_ROWS * width
            pace = min(16, upcoming // max(1, end - link) + 1)  # through the next tile, in step with this one
            while link < end:
                prefetch(heard, upcoming)
                prefetch(sums, int64(pairs[uint64(link + _LOOK_AHEAD)] >> 16) * width)
                pair = int64(pairs[uint64(link)])
                at, said = (pair >> 16) * width, load(heard, (pair & 0xFFFF) * width, width)
                before = load(sums, at, width)
                store(
                    sums, at, multiply_add(said, weights[uint64(link)], before) if weighted else before + said
                )
                link, upcoming = opaque(link + 1), upcoming + pace
        return True

    return add_up
