"""Sort links so that voices are read from memory in sequence, once they outgrow the processor's cache.

Listeners are cut into row blocks whose running sums stay in the cache, and speakers into chunks that do. A
row block adds up its links chunk by chunk. Each row's links still come in their stored order, and a long row
still has one sum for each `SHORT_ROW` of them, so row blocks cannot change a result.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numba import float32, float64, int64, uint16, uint64

from distsim.compiled.jit import inlined, kernel
from distsim.compiled.memory import load, store
from distsim.compiled.vectors import multiply_add, total
from distsim.engine.aggregation.pooling import SHORT_ROW
from distsim.engine.aggregation.trust import TALLY, Trust, add_to_tally, with_trust
from distsim.graphs.adjacency import Graph
from distsim.graphs.arrays import frozen, renumber
from distsim.graphs.halo import Halo
from distsim.machine import in_threads
from distsim.models.block import BLOCK_ROWS, Stage, StageKind, aligned_zeros, stage

BIN_SUMS = 2**16
"""Sums that 16 bits can number. A row block has one bin of them, or more if it holds a huge hub."""
SPARE_LINKS = 64
"""Room after the last link, for looking ahead."""

SORTED_LINKS: dict[str, Any] = {
    "sums": float32[:, ::1],  # each thread's row block
    "tallies": float64[:, ::1],  # the same memory, as a model's trust uses it
    "block_bins": int64[::1],  # a row block's bins belong to its first block
    "homes": uint16[::1],  # each link's sum, within its bin
    "weights": float32[::1],
}


class Round(NamedTuple):
    """Some row blocks, by the edges of their blocks, and what must be done for some chunks before them."""

    row_blocks: np.ndarray
    post: Stage | None = None
    chunks: int = 0


class SortedLinks(NamedTuple):
    add_up: Stage
    """Fills a thread's sums when it comes to a row block's first block."""
    pooling: dict[str, np.ndarray]
    rounds: list[Round]
    origins: np.ndarray
    """[tick % 2, partition]: how many floats after the own voices that partition's slot 0 would lie."""


@dataclass
class Chunks:
    """The speakers that a partition hears, in order of their numbers in the whole graph."""

    rows: int
    cuts: np.ndarray
    """[chunk, partition]: a chunk holds each partition's slots from here to the next chunk's."""

    @classmethod
    def of(cls, halo: Halo, rows: int) -> "Chunks":
        everyone = halo.agents[0] if len(halo.agents) == 1 else np.sort(np.concatenate(halo.agents))
        edges = np.unique(np.concatenate([everyone[::rows], *(agents[:1] for agents in halo.agents)]))
        cuts = [np.append(agents.searchsorted(edges), len(agents)) for agents in halo.agents]
        return cls(rows, np.stack(cuts, axis=1) + halo.first_slots)

    def __len__(self) -> int:
        return len(self.cuts) - 1

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.cuts, axis=0)

    def new_origins(self) -> np.ndarray:
        return np.zeros((2, self.cuts.shape[1]), np.int64)

    def places(self, halo: Halo, threads: int) -> np.ndarray:
        """Each link's chunk times `rows`, plus its speaker's row in it. Writable slots are overwritten."""
        if self.cuts.shape[1] == 1:
            return halo.slots
        lengths, place_of = self.lengths, np.empty(halo.bounds[-1], np.uint32)
        firsts = np.arange(len(self))[:, None] * self.rows + lengths.cumsum(axis=1) - lengths
        for cuts, counts, places in zip(self.cuts.T, lengths.T, firsts.T, strict=True):
            place_of[cuts[0] : cuts[-1]] = np.arange(cuts[0], cuts[-1], dtype=np.uint32)
            place_of[cuts[0] : cuts[-1]] += np.repeat((places - cuts[:-1]).astype(np.uint32), counts)
        places = np.require(halo.slots, requirements="W")
        in_threads(lambda piece: renumber(piece, place_of), np.array_split(places, threads), threads)
        return places


class RowBlocks:
    """Row blocks of about `size` sums. The links of rows that are `is_deaf` are left out."""

    def __init__(
        self, graph: Graph, halo: Halo, is_deaf: np.ndarray, chunks: Chunks, size: int, threads: int
    ) -> None:
        block_sums = _sums_before_blocks(frozen(graph.starts))
        self.blocks = even_cuts(block_sums, -(-block_sums[-1] // (size * threads)) * threads)
        """The edges of the row blocks, in blocks."""
        self._sizes = np.diff(block_sums[self.blocks])
        self.bins = np.append(0, np.cumsum(-(-self._sizes // BIN_SUMS)))
        """The edges of the row blocks, in bins."""
        self._first_sums = block_sums[:-1] - np.repeat(block_sums[self.blocks[:-1]], np.diff(self.blocks))
        self._chunk_rows, self._threads = chunks.rows, threads
        weights = np.zeros(0, np.float32) if graph.weights is None else graph.weights
        self._links = *map(frozen, (graph.starts, chunks.places(halo, threads), weights)), is_deaf
        self.counts = np.zeros((self.bins[-1], len(chunks)), np.int64)
        """[bin, chunk]: the links between them."""
        self._each_row_block(self.counts, self.counts, *self._outputs(0, 0))

    def sort(
        self, targets: np.ndarray, sources: np.ndarray, links: int, width: int, trust: Trust | None
    ) -> tuple[np.ndarray, dict[str, np.ndarray], dict[str, np.ndarray]]:
        """Each link's row in its chunk, the values of `SORTED_LINKS`, and what pooling needs.

        By [bin, chunk], `sources` tells where the rows start, and `targets` where the links do. A place that
        no link takes adds the row after its chunk's last to its bin's first sum.
        """
        outputs = picks, homes, weights, row_weights = self._outputs(links + SPARE_LINKS, len(self._links[3]))
        self._each_row_block(targets.copy(), sources.copy(), *outputs)
        sums = aligned_zeros(
            self._threads, -(-int(self._sizes.max()) // 16) * 16 * (2 * TALLY if trust else width)
        )
        block_bins = np.append(0, np.repeat(self.bins[1:], np.diff(self.blocks)))
        last_blocks = np.zeros(self.blocks[-1], np.int64)
        last_blocks[self.blocks[:-1]] = self.blocks[1:]
        memory = {"sums": sums, "tallies": sums.view(np.float64)}
        pooling = {"first_sums": self._first_sums, "row_weights": row_weights, "last_blocks": last_blocks}
        return (
            picks,
            memory | {"block_bins": block_bins, "homes": homes, "weights": weights},
            memory | pooling,
        )

    def _outputs(self, links: int, rows: int) -> tuple[np.ndarray, ...]:
        is_weighted = bool(len(self._links[2]))
        weights = (np.zeros(count * is_weighted, np.float32) for count in (links, rows))
        return np.full(links, self._chunk_rows, np.uint16), np.zeros(links, np.uint16), *weights

    def _each_row_block(self, targets: np.ndarray, sources: np.ndarray, *outputs: np.ndarray) -> None:
        rows = np.minimum(self.blocks * BLOCK_ROWS, len(self._links[3]))
        bits = self._chunk_rows.bit_length() - 1

        def sort(row_block: tuple[tuple[int, int], int]) -> None:
            span, first = row_block
            _sort(*self._links, *span, bits, targets[first:], sources[first:], *outputs)

        in_threads(sort, zip(pairwise(rows), self.bins, strict=False), self._threads)


def adding_up(
    template: Callable[..., bool], fields: dict[str, Any], trust: Trust | None, values: dict[str, Any]
) -> Stage:
    return (
        with_trust(template, trust, fields, values)
        if trust
        else _kind(template, tuple(fields.items()))(**values)
    )


@cache
def _kind(template: Callable[..., bool], fields: tuple[tuple[str, Any], ...]) -> StageKind:
    return stage(**dict(fields))(template)


@inlined
def add_link(sums: Any, homes: Any, weights: Any, link: int, said: Any, width: int, weighted: bool) -> None:
    at = int64(homes[uint64(link)]) * width
    before = load(sums, at, width)
    store(sums, at, multiply_add(said, weights[uint64(link)], before) if weighted else before + said)


@inlined
def add_trusted_link(
    trust: Any, tallies: Any, homes: Any, weights: Any, link: int, said: Any, weighted: bool
) -> None:
    weight = float64(weights[uint64(link)]) if weighted else 1.0
    add_to_tally(trust, tallies, int64(homes[uint64(link)]), total(said), weight)


def even_cuts(starts: np.ndarray, pieces: int) -> np.ndarray:
    """Indices into `starts`, first and last included, that cut it into at most so many even pieces."""
    return np.unique([0, *starts.searchsorted(np.linspace(0, starts[-1], pieces + 1)[1:-1]), len(starts) - 1])


def offsets(lengths: np.ndarray) -> np.ndarray:
    return np.cumsum(lengths).reshape(lengths.shape) - lengths


@kernel
def _sums_before_blocks(starts: np.ndarray) -> np.ndarray:
    sums, count = np.zeros((len(starts) - 2) // BLOCK_ROWS + 2, np.int64), 0
    for row in range(len(starts) - 1):
        count += max(starts[row + 1] - starts[row] - 1, 0) // SHORT_ROW + 1
        sums[row // BLOCK_ROWS + 1] = count
    return sums


@kernel
def _sort(
    starts: np.ndarray,
    places: np.ndarray,
    weights: np.ndarray,
    is_deaf: np.ndarray,
    first: int,
    stop: int,
    bits: int,
    targets: np.ndarray,
    sources: np.ndarray,
    picks: np.ndarray,
    homes: np.ndarray,
    sorted_weights: np.ndarray,
    row_weights: np.ndarray,
) -> None:
    """With no room in `homes`, this only counts."""
    home = 0
    for row in range(first, stop):
        start, end = starts[row], starts[row + 1]
        row_weight = float64(0)
        for run in range(start, max(end, start + 1), SHORT_ROW):
            own_bin, run_weight = uint64(home // BIN_SUMS), float32(0)
            for link in range(uint64(run), uint64(run if is_deaf[row] else min(end, run + SHORT_ROW))):
                chunk = uint64(places[link] >> bits)
                target = uint64(targets[own_bin, chunk])
                targets[own_bin, chunk] += 1
                if len(homes):
                    homes[target] = home % BIN_SUMS
                    picks[uint64(sources[own_bin, chunk])] = places[link] & (1 << bits) - 1
                    sources[own_bin, chunk] += 1
                    if len(weights):
                        sorted_weights[target] = weights[link]
                        run_weight += weights[link]
            home, row_weight = home + 1, row_weight + run_weight
        if len(row_weights):
            row_weights[row] = row_weight
