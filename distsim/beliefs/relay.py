"""Copy beliefs into the order in which they will be heard, so that pooling never waits for main memory.

Once the beliefs outgrow the processor's cache, each link fetches a whole cache line from a random address.
The relay replaces that with two sequential passes. Listeners are cut into bands and speakers into chunks,
both small enough for the cache. Each chunk streams one run of beliefs into every band's part of a buffer,
and each band then pools from its own part. The buffer holds some of the bands, so a tick takes several
rounds. Every link still gets the same number in the same order: the relay cannot change a result.
"""

import math
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numba import float32, int64, uint16, uint32, uint64

from distsim.beliefs.parts.block import BLOCK_ROWS, Part, PartKind, aligned_zeros, part
from distsim.compiled.jit import kernel
from distsim.compiled.memory import fence, load, prefetch, stream
from distsim.graphs.arrays import frozen, spans
from distsim.graphs.halo import Halo
from distsim.machine import in_threads

_MEAN_RUN = 48
_SMALLEST_BAND = 12_000
_ROOMY_BUFFER = 2**24


class Round(NamedTuple):
    post: Part
    chunks: range
    blocks: range


@dataclass
class Relay:
    slots: np.ndarray
    """Where in the buffer each link's belief arrives."""
    buffer: np.ndarray
    ahead: np.ndarray
    """For each block, what to add to a link's number to get a slot about one band further on."""
    rounds: list[Round]


def plan_relay(starts: np.ndarray, halo: Halo, width: int, threads: int) -> Relay:
    """The relay takes over the memory of the halo's slots."""
    slots, rows, heard = np.require(halo.slots, requirements="W"), len(starts) - 1, halo.bounds[-1]
    chunk_bits = min(16, round(math.log2(32 * heard) / 2))
    chunks = -(-heard >> chunk_bits)
    block_starts = np.append(starts[:-1:BLOCK_ROWS], starts[-1])
    band_blocks = _cut(block_starts, max(_SMALLEST_BAND, _MEAN_RUN * chunks))
    band_starts = block_starts[band_blocks]
    round_bands = _cut(band_starts, max(rows, min(heard + heard // 4, _ROOMY_BUFFER)))
    line = max(4, 16 // width)  # whole cache lines can be written without being read first

    plans = [
        _plan_round(slots, frozen(band_starts[first : stop + 1]), chunks, chunk_bits, line, threads)
        for first, stop in pairwise(round_bands)
    ]
    buffer = aligned_zeros(1, max(len(plan["picks"]) for plan in plans) * width)
    ahead = np.repeat(
        np.concatenate([plan["band_ends"] for plan in plans]) - band_starts[:-1], np.diff(band_blocks)
    )
    shared = {"buffer": buffer[0], "chunk_rows": 1 << chunk_bits, "first_remote": halo.bounds[0]}
    rounds = [
        Round(_post(width)(**plan, **shared), range(chunks), range(band_blocks[first], band_blocks[stop]))
        for plan, (first, stop) in zip(plans, pairwise(round_bands), strict=True)
    ]
    return Relay(slots, buffer, ahead, rounds)


def _plan_round(
    slots: np.ndarray, bounds: np.ndarray, chunks: int, chunk_bits: int, line: int, threads: int
) -> dict[str, np.ndarray]:
    """Route the links of the bands between these bounds, pointing their slots into the buffer."""
    pieces = spans(len(bounds) - 1, threads)
    counts = np.zeros((len(bounds) - 1, chunks), np.int64)
    in_threads(lambda span: _count(slots, bounds, *span, chunk_bits, counts), pieces, threads)
    lengths = -(-counts // line) * line
    targets, sources = _offsets(lengths), np.ascontiguousarray(_offsets(lengths.T).T)
    picks = np.zeros(lengths.sum(), np.uint16)
    plan = {
        "runs": np.ascontiguousarray(np.stack([targets.T, lengths.T], axis=2), np.uint32),
        "picks": picks,
        "first_picks": np.append(sources[0], len(picks)),
        "band_ends": targets[:, 0] + lengths.sum(axis=1),
    }
    in_threads(
        lambda span: _route(slots, bounds, *span, chunk_bits, targets, sources, picks), pieces, threads
    )
    return plan


def _cut(starts: np.ndarray, size: int) -> np.ndarray:
    """Indices into `starts`, first and last included, that cut it into even pieces of about that size."""
    marks = np.linspace(0, starts[-1], -(-starts[-1] // size) + 1)[1:-1]
    return np.unique([0, *starts.searchsorted(marks), len(starts) - 1])


def _offsets(lengths: np.ndarray) -> np.ndarray:
    return np.cumsum(lengths).reshape(lengths.shape) - lengths


@kernel
def _count(
    slots: np.ndarray, bounds: np.ndarray, first: int, stop: int, bits: int, lengths: np.ndarray
) -> None:
    for band in range(first, stop):
        for link in range(uint64(bounds[band]), uint64(bounds[band + 1])):
            lengths[band, uint64(slots[link] >> bits)] += 1


@kernel
def _route(
    slots: np.ndarray,
    bounds: np.ndarray,
    first: int,
    stop: int,
    bits: int,
    targets: np.ndarray,
    sources: np.ndarray,
    picks: np.ndarray,
) -> None:
    for band in range(first, stop):
        for link in range(uint64(bounds[band]), uint64(bounds[band + 1])):
            chunk = uint64(slots[link] >> bits)
            picks[uint64(sources[band, chunk])] = slots[link] & ((1 << bits) - 1)
            slots[link] = targets[band, chunk]
            sources[band, chunk] += 1
            targets[band, chunk] += 1


@cache
def _post(width: int) -> PartKind:
    @part(
        runs=uint32[:, :, ::1],  # [chunk, band]: the first slot in the buffer, and the length
        picks=uint16[::1],  # rows within their chunk, run after run
        first_picks=int64[::1],
        buffer=float32[::1],
        chunk_rows=int64,
        first_remote=int64,
    )
    def post(given: Any, block: Any) -> bool:
        """Here the block's index is that of a chunk of speakers. A halo is kept in the first half only."""
        chunk, picks, buffer = block.index, given.picks, given.buffer
        first_row, pick = chunk * given.chunk_rows, given.first_picks[chunk]
        beliefs = block.beliefs[block.tick & 1 if first_row < given.first_remote else 0][first_row * width :]
        # Fetch the next chunk meanwhile, at the pace that ends together with this one.
        upcoming = given.chunk_rows * width
        pace = min(16, 2 * upcoming // max(1, given.first_picks[chunk + 1] - pick) + 1)
        for band in range(given.runs.shape[1]):
            target = int64(given.runs[chunk, band, 0])
            for slot in range(target, target + given.runs[chunk, band, 1], 4):
                prefetch(beliefs, upcoming)
                prefetch(beliefs, upcoming + pace)
                upcoming += 2 * pace
                for step in range(4):
                    stream(
                        buffer,
                        (slot + step) * width,
                        load(beliefs, int64(picks[uint64(pick + step)]) * width, width),
                    )
                pick += 4
        fence()
        return True

    return post
