"""Let each row block walk through the speakers, a tile at a time. For voices a few times the cache."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numba import int64, uint16, uint64

from distsim.compiled.memory import load, prefetch
from distsim.compiled.vectors import opaque
from distsim.engine.aggregation.row_blocks import (
    BIN_SUMS,
    SORTED_LINKS,
    Chunks,
    Round,
    RowBlocks,
    SortedLinks,
    add_link,
    add_trusted_link,
    adding_up,
    offsets,
)
from distsim.engine.aggregation.trust import TALLY, Trust
from distsim.graphs.adjacency import Graph
from distsim.graphs.halo import Halo

ROW_BLOCK_SUMS = 64_000
_TILE_ROWS = 512
_LOOK_AHEAD = 32
_FIELDS = SORTED_LINKS | {
    "picks": uint16[::1],
    "origins": int64[:, ::1],
    "tiles": int64[:, ::1],  # each one's partition and first slot
    "tile_starts": int64[::1],
}
own_function: Any = None


def plan_cache_blocking(
    graph: Graph, halo: Halo, is_deaf: np.ndarray, width: int, threads: int, trust: Trust | None
) -> SortedLinks | None:
    """None if the partitions' agents interleave, so that no tile lies in one place."""
    tiles = Chunks.of(halo, _TILE_ROWS)
    if np.count_nonzero(tiles.lengths) > len(tiles):
        return None
    row_blocks = RowBlocks(graph, halo, is_deaf, tiles, ROW_BLOCK_SUMS // (2 if trust else 1), threads)
    firsts, total = offsets(row_blocks.counts), row_blocks.counts.sum()
    picks, links, pooling = row_blocks.sort(firsts, firsts, total, width, trust)
    origins = tiles.new_origins()
    places = np.stack([tiles.lengths.argmax(axis=1), tiles.cuts[:-1][tiles.lengths > 0]], axis=1)
    values = links | {
        "picks": picks,
        "origins": origins,
        "tiles": places,
        "tile_starts": np.append(firsts, total),
    }
    add_up = adding_up(_add_up(width, graph.weights is not None, bool(trust)), _FIELDS, trust, values)
    return SortedLinks(add_up, pooling, [Round(row_blocks.blocks)], origins)


@cache
def _add_up(width: int, weighted: bool, trusts: bool) -> Callable[..., bool]:
    def add_up(parameters: Any, block: Any) -> bool:
        homes, picks, weights = parameters.homes, parameters.picks, parameters.weights
        tiles = len(parameters.tiles)
        voices, first_bin = block.voices, parameters.block_bins[block.index]
        for own_bin in range(first_bin, parameters.block_bins[block.index + 1]):
            sums = parameters.sums[block.thread][(own_bin - first_bin) * BIN_SUMS * width :]
            tallies = parameters.tallies[block.thread][(own_bin - first_bin) * BIN_SUMS * TALLY :]
            link = parameters.tile_starts[own_bin * tiles]
            for tile in range(tiles):
                heard = (
                    parameters.origins[block.tick & 1, parameters.tiles[tile, 0]]
                    + parameters.tiles[tile, 1] * width
                )
                end, upcoming = parameters.tile_starts[own_bin * tiles + tile + 1], heard + _TILE_ROWS * width
                # Fetch the next tile meanwhile, at the pace that ends together with this one.
                pace = min(16, _TILE_ROWS * width // max(1, end - link) + 1)
                while link < end:
                    prefetch(voices, upcoming)
                    home = int64(homes[uint64(link + _LOOK_AHEAD)])
                    said = load(voices, heard + int64(picks[uint64(link)]) * width, width)
                    if trusts:
                        prefetch(tallies, home * TALLY)
                        add_trusted_link(own_function, tallies, homes, weights, link, said, weighted)
                    else:
                        prefetch(sums, home * width)
                        add_link(sums, homes, weights, link, said, width, weighted)
                    link, upcoming = opaque(link + 1), upcoming + pace
        return True

    return add_up
