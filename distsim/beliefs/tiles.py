"""Let each band walk through all the speakers, a tile at a time. For beliefs a few times the cache's size."""

from functools import cache
from typing import Any

import numpy as np
from numba import int64, uint16, uint64

from distsim.beliefs.bands import BIN_SUMS, SORTED_LINKS, Bands, Chunks, Plan, Round, offsets
from distsim.beliefs.parts.block import PartKind, part
from distsim.compiled.memory import load, prefetch, store
from distsim.compiled.vectors import multiply_add, opaque
from distsim.graphs.adjacency import Graph
from distsim.graphs.halo import Halo

BAND_SUMS = 64_000
_TILE_ROWS = 512
_LOOK_AHEAD = 32


def plan_tiles(graph: Graph, halo: Halo, is_deaf: np.ndarray, width: int, threads: int) -> Plan | None:
    """None if the partitions' agents interleave, so that no tile lies in one place."""
    tiles = Chunks.of(halo, _TILE_ROWS)
    if np.count_nonzero(tiles.lengths) > len(tiles):
        return None
    bands = Bands(graph, halo, is_deaf, tiles, BAND_SUMS, threads)
    firsts, total = offsets(bands.counts), bands.counts.sum()
    picks, links, pooling = bands.sort(firsts, firsts, total, width)
    add_up = _add_up(width, graph.weights is not None)(
        **links,
        picks=picks,
        first_slots=tiles.cuts[:-1][tiles.lengths > 0],
        tile_starts=np.append(firsts, total),
    )
    return Plan(add_up, pooling, [Round(bands.blocks)])


@cache
def _add_up(width: int, weighted: bool) -> PartKind:
    @part(**SORTED_LINKS, picks=uint16[::1], first_slots=int64[::1], tile_starts=int64[::1])
    def add_up(given: Any, block: Any) -> bool:
        homes, picks, weights, tiles = given.homes, given.picks, given.weights, len(given.first_slots)
        first_bin = given.block_bins[block.index]
        for own_bin in range(first_bin, given.block_bins[block.index + 1]):
            sums = given.sums[block.desk][(own_bin - first_bin) * BIN_SUMS * width :]
            link = given.tile_starts[own_bin * tiles]
            for tile in range(tiles):
                heard = block.beliefs[block.tick & 1][given.first_slots[tile] * width :]
                end, upcoming = given.tile_starts[own_bin * tiles + tile + 1], _TILE_ROWS * width
                pace = min(16, upcoming // max(1, end - link) + 1)  # through the next tile, in step with this
                while link < end:
                    prefetch(heard, upcoming)
                    prefetch(sums, int64(homes[uint64(link + _LOOK_AHEAD)]) * width)
                    at = int64(homes[uint64(link)]) * width
                    said, before = (
                        load(heard, int64(picks[uint64(link)]) * width, width),
                        load(sums, at, width),
                    )
                    after = multiply_add(said, weights[uint64(link)], before) if weighted else before + said
                    store(sums, at, after)
                    link, upcoming = opaque(link + 1), upcoming + pace
        return True

    return add_up
