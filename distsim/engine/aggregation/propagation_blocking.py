"""Copy voices into the order in which row blocks will hear them. For voices far beyond the cache's size.

Each chunk of speakers streams one run of voices into every row block's part of a buffer, and each row block
then adds up its own part from end to end. The buffer holds some of them, so a tick takes several rounds.
"""

from collections.abc import Callable
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
from numba import float32, int64, uint16, uint32, uint64

from distsim.compiled.memory import fence, load, prefetch_once, store, stream
from distsim.engine.aggregation.cache_blocking import ROW_BLOCK_SUMS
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
    even_cuts,
    offsets,
)
from distsim.engine.aggregation.trust import TALLY, Trust
from distsim.graphs.adjacency import Graph
from distsim.graphs.halo import Halo
from distsim.models.block import StageKind, aligned_zeros, stage

_CACHED_BYTES = 2**18
_MEAN_RUN = 96  # links from one chunk to one row block
_ROOMY_BUFFER = 2**25
_STREAM_AHEAD = 256  # floats
_FIELDS = SORTED_LINKS | {"buffer": float32[::1], "bin_starts": int64[::1], "round_starts": int64[::1]}
own_function: Any = None


def buffer_rows(rows: float, heard: float) -> int:
    """Every round reads all the voices, so the buffer is as large as memory can fairly spare."""
    return int(max(1.5 * rows, 0.75 * heard, min(2.1 * heard, _ROOMY_BUFFER)))


def plan_propagation_blocking(
    graph: Graph, halo: Halo, is_deaf: np.ndarray, width: int, threads: int, trust: Trust | None
) -> SortedLinks:
    rows, heard, cached_rows = len(graph.agents), halo.bounds[-1], min(_CACHED_BYTES // (4 * width), 2**15)
    block_rows = _MEAN_RUN * heard // cached_rows * rows // max(len(halo.slots), 1)
    chunks = Chunks.of(halo, cached_rows if block_rows < 2 * cached_rows else min(2 * cached_rows, 2**15))
    block_rows = block_rows * cached_rows // chunks.rows
    size = min(ROW_BLOCK_SUMS, max(cached_rows // (2 * TALLY if trust else 1), block_rows))
    row_blocks = RowBlocks(graph, halo, is_deaf, chunks, size, threads)

    line = max(4, 16 // width)  # whole cache lines can be written without being read first
    lengths = -(-row_blocks.counts // line) * line
    targets, sources = offsets(lengths), np.empty_like(lengths)
    bin_starts = np.append(targets[:, 0], total := lengths.sum())
    round_blocks = even_cuts(bin_starts[row_blocks.bins], max(1, -(-total // buffer_rows(rows, heard))))
    round_bins = row_blocks.bins[round_blocks]
    for first, stop in pairwise(round_bins):
        sources[first:stop] = bin_starts[first] + offsets(lengths[first:stop].T).T
    picks, links, pooling = row_blocks.sort(targets, sources, total, width, trust)

    round_starts = np.repeat(bin_starts[round_bins[:-1]], np.diff(round_bins))
    buffer = aligned_zeros(1, int(np.diff(bin_starts[round_bins]).max()) * width)[0]
    stagings, origins = aligned_zeros(threads, (chunks.rows + 16) * width), chunks.new_origins()
    if trust:
        stagings[:] = np.nan  # a place that no link takes must be silent, where elsewhere 0 adds nothing
    shared = {"buffer": buffer, "picks": picks, "cuts": chunks.cuts, "origins": origins, "stagings": stagings}
    rounds = []
    for (first, stop), (low, high) in zip(pairwise(round_bins), pairwise(round_blocks), strict=True):
        runs = np.stack([(targets[first:stop] - bin_starts[first]).T, lengths[first:stop].T], axis=2)
        post = _post(width)(
            **shared, runs=np.ascontiguousarray(runs, np.uint32), first_picks=sources[first].copy()
        )
        rounds.append(Round(row_blocks.blocks[low : high + 1], post, len(chunks)))
    values = links | {"buffer": buffer, "bin_starts": bin_starts, "round_starts": round_starts}
    add_up = adding_up(_add_up(width, graph.weights is not None, bool(trust)), _FIELDS, trust, values)
    return SortedLinks(add_up, pooling, rounds, origins)


@cache
def _post(width: int) -> StageKind:
    @stage(
        runs=uint32[:, :, ::1],  # [chunk, bin]: the first row in the buffer, and the length
        picks=uint16[::1],  # rows within their chunk, run after run
        first_picks=int64[::1],
        cuts=int64[:, ::1],
        origins=int64[:, ::1],
        stagings=float32[:, ::1],  # each thread's chunk, then a row of zeros
        buffer=float32[::1],
    )
    def post(parameters: Any, block: Any) -> bool:
        """Here the block's index is that of a chunk."""
        chunk, picks, buffer = block.index, parameters.picks, parameters.buffer
        staging = parameters.stagings[block.thread]
        voices, staged = block.voices, 0
        for partition in range(parameters.cuts.shape[1]):
            first, stop = parameters.cuts[chunk, partition], parameters.cuts[chunk + 1, partition]
            origin = parameters.origins[block.tick & 1, partition]
            for slot in range(first, stop):
                store(staging, (staged + slot - first) * width, load(voices, origin + slot * width, width))
            staged += stop - first
        pick = parameters.first_picks[chunk]
        for own_bin in range(parameters.runs.shape[1]):
            target = int64(parameters.runs[chunk, own_bin, 0])
            for row in range(target, target + parameters.runs[chunk, own_bin, 1], 4):
                for step in range(4):
                    said = load(staging, int64(picks[uint64(pick + step)]) * width, width)
                    stream(buffer, (row + step) * width, said)
                pick += 4
        fence()
        return True

    return post


@cache
def _add_up(width: int, weighted: bool, trusts: bool) -> Callable[..., bool]:
    def add_up(parameters: Any, block: Any) -> bool:
        homes, weights, buffer = parameters.homes, parameters.weights, parameters.buffer
        first_bin = parameters.block_bins[block.index]
        for own_bin in range(first_bin, parameters.block_bins[block.index + 1]):
            sums = parameters.sums[block.thread][(own_bin - first_bin) * BIN_SUMS * width :]
            tallies = parameters.tallies[block.thread][(own_bin - first_bin) * BIN_SUMS * TALLY :]
            round_start = parameters.round_starts[own_bin]
            for first in range(parameters.bin_starts[own_bin], parameters.bin_starts[own_bin + 1], 4):
                prefetch_once(buffer, (first - round_start) * width + _STREAM_AHEAD)
                for link in range(first, first + 4):
                    said = load(buffer, (link - round_start) * width, width)
                    if trusts:
                        add_trusted_link(own_function, tallies, homes, weights, link, said, weighted)
                    else:
                        add_link(sums, homes, weights, link, said, width, weighted)
        return True

    return add_up
