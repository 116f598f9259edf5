"""Let each band walk through all the speakers, a tile at a time. For beliefs a few times the cache's size."""

from functools import cache
from typing import Any

import numpy as np
from numba import int64, uint16, uint64

from distsim.beliefs.bands import BIN_SUMS, SORTED_LINKS, Bands, Chunks, Plan, Round, add_link, offsets
from distsim.beliefs.parts.block import PartKind, part
from distsim.compiled.memory import load, prefetch
from distsim.compiled.vectors import opaque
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
    origins = tiles.new_origins()
    add_up = _add_up(width, graph.weights is not None)(
        **links,
        picks=picks,
        origins=origins,
        tiles=np.stack([tiles.lengths.argmax(axis=1), tiles.cuts[:-1][tiles.lengths > 0]], axis=1),
        tile_starts=np.append(firsts, total),
    )
    return Plan(add_up, pooling, [Round(bands.blocks)], origins)


@cache
def _add_up(width: int, weighted: bool) -> PartKind:
    @part(
        **SORTED_LINKS,
        picks=uint16[::1],
        origins=int64[:, ::1],
        tiles=int64[:, ::1],  # each one's partition and first slot
        tile_starts=int64[::1],
    )
    def add_up(given: Any, block: Any) -> bool:
        homes, picks, weights, tiles = given.homes, given.picks, given.weights, len(given.tiles)
        beliefs, first_bin = block.beliefs, given.block_bins[block.index]
        for own_bin in range(first_bin, given.block_bins[block.index + 1]):
            sums = given.sums[block.desk][(own_bin - first_bin) * BIN_SUMS * width :]
            link = given.tile_starts[own_bin * tiles]
            for tile in range(tiles):
                heard = given.origins[block.tick & 1, given.tiles[tile, 0]] + given.tiles[tile, 1] * width
                end, upcoming = given.tile_starts[own_bin * tiles + tile + 1], heard + _TILE_ROWS * width
                # Fetch the next tile meanwhile, at the pace that ends together with this one.
                pace = min(16, _TILE_ROWS * width // max(1, end - link) + 1)
                while link < end:
                    prefetch(beliefs, upcoming)
                    prefetch(sums, int64(homes[uint64(link + _LOOK_AHEAD)]) * width)
                    said = load(beliefs, heard + int64(picks[uint64(link)]) * width, width)
                    add_link(sums, homes, weights, link, said, width, weighted)
                    link, upcoming = opaque(link + 1), upcoming + pace
        return True

    return add_up
