"""Erdős–Rényi graphs and block models, by tiles of the adjacency matrix's lower triangle.

Each tile has its own key, so a range of rows draws only the tiles that it touches. Within a tile the gaps
between links are geometric (Batagelj and Brandes, 2005).
"""

import math
from typing import Any

import numpy as np
import polars as pl

from distsim.compiled.jit import inlined, kernel
from distsim.compiled.memory import load, store
from distsim.compiled.random import Stream, stream_key, subkey, uniform
from distsim.compiled.vectors import convert
from distsim.graphs.building import Links
from distsim.graphs.generators.source import Source, as_links
from distsim.graphs.permutation import SHUFFLED_AT_ONCE, shuffle, shuffler
from distsim.graphs.settings import GraphSettings

_LINKS_PER_TILE = 256
_NARROWEST_TILE = 128
_WIDEST_TILE = 1 << 24
_RENUMBERED_AT_ONCE = 1 << 20


def block_model(settings: GraphSettings, key: np.uint64, rows: range) -> Source:
    nodes, degree = settings.nodes, settings.degree
    shuffled = settings.kind == "block-model" and settings.shuffled
    if settings.kind == "block-model":
        bounds, (inside, across) = _block_bounds(settings), settings.block_chances
    else:
        bounds, inside, across = np.array([0, nodes]), degree / (nodes - 1), 0.0
    tile = max(int(min(math.sqrt(_LINKS_PER_TILE * nodes / degree), _WIDEST_TILE)), _NARROWEST_TILE)
    wanted = range(nodes) if shuffled else rows

    def draw(start: int, stop: int) -> Links:
        block = int(bounds.searchsorted(start, "right")) - 1 if start else 0
        room = int((stop - start) * degree) + 16
        while True:
            ends = np.empty((2, room + SHUFFLED_AT_ONCE), np.uint32)
            count = _draw(
                key, bounds[block:], inside, across, tile, start, stop, wanted.start, wanted.stop, ends
            )
            if count <= room:
                break
            room = count
        if shuffled:
            _renumber(key, nodes, ends, count)
        return as_links(ends, count)

    return Source(draw, wanted.start, tile, in_order=not shuffled)


def blocks_of(settings: GraphSettings, seed: int, agents: np.ndarray) -> pl.DataFrame:
    """The block, from 0, of each of these ascending agents."""
    bounds = _block_bounds(settings)
    if not settings.shuffled:
        counts = np.diff(agents.searchsorted(bounds.astype(agents.dtype)))
        return pl.DataFrame({"block": np.arange(len(counts), dtype=np.int32).repeat(counts)})
    blocks = np.empty(settings.nodes, np.int32)
    for start in range(0, settings.nodes, _RENUMBERED_AT_ONCE):
        places = np.arange(start, min(start + _RENUMBERED_AT_ONCE, settings.nodes))
        numbers = np.zeros((1, len(places) + SHUFFLED_AT_ONCE), np.uint32)
        numbers[0, : len(places)] = places
        _renumber(stream_key(seed, Stream.GRAPH), settings.nodes, numbers, len(places))
        blocks[numbers[0, : len(places)]] = bounds.searchsorted(places, "right") - 1
    return pl.DataFrame({"block": blocks[agents]})


def _block_bounds(settings: GraphSettings) -> np.ndarray:
    if isinstance(settings.blocks, tuple):
        return np.cumsum([0, *settings.blocks])
    size, larger = divmod(settings.nodes, settings.blocks)
    blocks = np.arange(settings.blocks + 1)
    return blocks * size + np.minimum(blocks, larger)


@kernel
def _draw(
    key: np.uint64,
    bounds: np.ndarray,
    inside: float,
    across: float,
    tile: int,
    start: int,
    stop: int,
    first_wanted: int,
    stop_wanted: int,
    ends: np.ndarray,
) -> int:
    """Returns how many links there are, which may be more than `ends` could hold."""
    count, block, top = 0, 0, start
    inside_scale, across_scale = _gap_scale(inside), _gap_scale(across)
    while top < stop:
        # A strip of rows within one block and one band of tiles, cut into pieces from left to right.
        block += top == bounds[block + 1]
        bottom = min(bounds[block + 1], (top // tile + 1) * tile)
        left, last = 0, bottom
        if top >= stop_wanted or bottom <= first_wanted:
            left, last = first_wanted // tile * tile, min(top, stop_wanted)
        while left < last:
            within = left >= bounds[block]
            right = (
                bottom if left == top else min((left // tile + 1) * tile, top if within else bounds[block])
            )
            if (inside if within else across) > 0:
                scale = inside_scale if within else across_scale
                count = _draw_piece(
                    subkey(subkey(key, top), left), scale, top, bottom, left, right, ends, count
                )
            left = right
        top = bottom
    return count


@inlined
def _gap_scale(chance: float) -> float:
    return 1 / math.log1p(-chance) if chance < 1 else 0.0


@inlined
def _draw_piece(
    key: Any, scale: float, top: int, bottom: int, left: int, right: int, ends: Any, count: int
) -> int:
    """Walk the cells of a rectangle or, on the diagonal, of a triangle, row by row."""
    height, width = bottom - top, right - left
    triangle = left == top
    cells = height * (height - 1) // 2 if triangle else height * width
    cell, row, row_start, draws = -1, 0, 0, 0
    while True:
        cell += 1 + int(min(math.log(uniform(key, draws)) * scale, 2.0**60))
        draws += 1
        if cell >= cells:
            return count
        if triangle:
            row = int(0.5 + math.sqrt(2.0 * cell + 0.25))
            row_start = row * (row - 1) // 2
        else:
            row = int((cell + 0.5) / width)
            row_start = row * width
        if count < ends.shape[1]:
            ends[0, np.uint64(count)], ends[1, np.uint64(count)] = top + row, left + cell - row_start
        count += 1


@kernel
def _renumber(key: np.uint64, nodes: int, ends: np.ndarray, count: int) -> None:
    order = shuffler(subkey(key, nodes), nodes)
    for side in range(len(ends)):
        for link in range(0, count, SHUFFLED_AT_ONCE):
            agents = convert(load(ends, (side, link), SHUFFLED_AT_ONCE), np.uint64)
            store(ends, (side, link), convert(shuffle(order, agents), np.uint32))
