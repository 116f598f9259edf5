"""Swap the speakers of randomly paired links, as a pure function of the seed and the tick.

A keyed permutation ranks every link of the whole graph; ranks 2t and 2t + 1 form the t-th pair. Each half of
a pair is judged in its own row, knowing only the speaker that its partner offers. So the same steps serve a
whole graph and, with messages between them, its partitions.
"""

from typing import Any, NamedTuple

import numpy as np

from distsim.compiled.jit import inlined, kernel
from distsim.compiled.memory import load, store
from distsim.compiled.random import Stream, stream_key, subkey
from distsim.graphs.adjacency import Graph
from distsim.graphs.arrays import frozen
from distsim.graphs.permutation import SHUFFLED_AT_ONCE, shuffle, shuffler
from distsim.machine import require_memory

_BATCH = 32 * SHUFFLED_AT_ONCE
_STEPS = np.arange(SHUFFLED_AT_ONCE, dtype=np.uint64)
_BYTES_PER_PICK = 32
_SMALLEST_TABLE = 4096
_SCATTER = np.uint64(0x9E3779B1)


class Swaps(NamedTuple):
    """What stays the same from tick to tick, and room to work in."""

    key: np.uint64
    links: int
    """In the whole graph."""
    pairs: int
    """Swaps tried after each tick."""
    agents: np.ndarray
    runs: np.ndarray
    """Links from `runs[r, 0]` up to `runs[r + 1, 0]` are numbered from `runs[r, 1]` in the whole graph."""
    picks: np.ndarray
    """The links that take part this tick, in order. The next four arrays lie beside it."""
    ranks: np.ndarray
    rows: np.ndarray
    offers: np.ndarray
    allowed: np.ndarray
    scratch: np.ndarray
    verdicts: np.ndarray
    """`allowed`, by rank."""
    table: np.ndarray
    """A hash table of (row and speaker, pick). It holds one row at a time: other rows' slots are free."""


def prepare(graph: Graph, fraction: float, seed: int, runs: np.ndarray | None = None) -> Swaps:
    """Set up `rewire` for a whole graph or, given its `runs`, a partition's part in it."""
    own = len(graph.speakers)
    if runs is None:
        runs = np.array([[0, 0], [own, own]])
    links = graph.nodes * (graph.nodes - 1) if graph.complete else int(runs[-1, 1])
    pairs = round(fraction * links) // 2
    require_memory(
        _BYTES_PER_PICK * fraction * own,
        "Rewiring this many links",
        "Lower rewiring.fraction or add machines.",
    )
    room = min(own, 2 * pairs) + _BATCH
    slots = _SMALLEST_TABLE
    if graph.nodes > slots:
        slots = max(slots, 4 * int(np.diff(graph.starts).max(initial=0)))
    return Swaps(
        stream_key(seed, Stream.REWIRING),
        links,
        pairs,
        frozen(graph.agents),
        runs,
        np.empty(room, np.uint64),
        np.empty(room, np.uint64),
        np.empty(room, np.uint32),
        np.empty(room, np.uint32),
        np.empty(room, np.bool_),
        np.empty(room, np.uint32),
        np.empty(room, np.bool_),
        np.empty((1 << min(slots - 1, graph.nodes).bit_length(), 2), np.uint64),
    )


@kernel
def rewire(starts: np.ndarray, speakers: np.ndarray, work: Swaps, tick: int) -> int:
    """Rewire a whole graph in place after that tick. Returns how many swaps were refused."""
    count = pick(work, tick)
    picks, ranks, offers, allowed, by_rank = work.picks, work.ranks, work.offers, work.allowed, work.scratch
    for at in range(count):
        by_rank[ranks[at]] = speakers[picks[at]]
    for at in range(count):
        offers[at] = by_rank[ranks[at] ^ np.uint64(1)]
    refuse_existing(starts, speakers, work, count)
    _agree(ranks, allowed, work.verdicts, count)
    refuse_repeats(work, count)
    _agree(ranks, allowed, work.verdicts, count)
    changed = 0
    for at in range(count):
        old = speakers[picks[at]]
        speakers[picks[at]] = old ^ ((old ^ offers[at]) * allowed[at])
        changed += allowed[at]
    return work.pairs - changed // 2


@inlined
def _agree(ranks: Any, allowed: Any, by_rank: Any, count: int) -> None:
    for at in range(count):
        by_rank[ranks[at]] = allowed[at]
    for at in range(count):
        allowed[at] &= by_rank[ranks[at] ^ np.uint64(1)]


@kernel
def pick(work: Swaps, tick: int) -> int:
    """Fill `picks` and `ranks`. Returns how many there are."""
    order = shuffler(subkey(work.key, tick), max(work.links, 1))
    runs, picks, ranks = work.runs, work.picks, work.ranks
    count = np.uint64(0)
    for run in range(len(runs) - 1):
        for first in range(runs[run, 0], runs[run + 1, 0], _BATCH):
            base, size = count, np.uint64(min(_BATCH, runs[run + 1, 0] - first))
            numbers = load(_STEPS, 0, SHUFFLED_AT_ONCE) + (runs[run, 1] + first - runs[run, 0])
            for at in range(base, base + size, np.uint64(SHUFFLED_AT_ONCE)):
                store(ranks, at, shuffle(order, numbers))
                numbers += SHUFFLED_AT_ONCE
            for at in range(size):
                rank = ranks[base + at]
                picks[count], ranks[count] = np.uint64(first) + at, rank
                count += np.uint64(rank < np.uint64(2 * work.pairs))
    return int(np.int64(count))


@kernel
def refuse_existing(starts: np.ndarray, speakers: np.ndarray, work: Swaps, count: int) -> None:
    """Fill `rows`, and allow the offers of speakers who are new to their row.

    That also refuses two links with the same listener or the same speaker.
    """
    table, picks, agents = work.table, work.picks, work.agents
    rows, offers, allowed = work.rows, work.offers, work.allowed
    _clear(table)
    row, stop = -1, np.uint64(0)
    for at in range(count):
        if picks[at] >= stop:
            while picks[at] >= stop:
                row += 1
                stop = np.uint64(starts[row + 1])
            _enter(table, row, agents[row])
            for link in range(np.uint64(starts[row]), stop):
                _enter(table, row, speakers[link])
        rows[at] = row
        allowed[at] = not _find(table, row, offers[at])[2]


@kernel
def refuse_repeats(work: Swaps, count: int) -> None:
    """Refuse all the allowed offers that would bring one speaker to one row."""
    table, rows, offers, allowed = work.table, work.rows, work.offers, work.allowed
    candidates = work.scratch
    _clear(table)
    found = np.uint64(0)
    for at in range(count):
        candidates[found] = at
        found += np.uint64(allowed[at])
    for at in candidates[:found]:
        slot, repeated = _enter(table, rows[at], offers[at])
        if repeated:
            allowed[at] = allowed[table[slot, 1]] = False
        table[slot, 1] = at


@inlined
def _clear(table: Any) -> None:
    for slot in range(len(table)):
        table[slot, 0] = 0


@inlined
def _find(table: Any, row: Any, speaker: Any) -> Any:
    stamp, mask = np.uint64(row) + np.uint64(1), np.uint64(len(table) - 1)
    entry, slot = (stamp << np.uint64(32)) | np.uint64(speaker), (np.uint64(speaker) * _SCATTER) & mask
    # True for another speaker of this row, in one comparison that is nearly always false.
    while (table[slot, 0] ^ entry) - np.uint64(1) < np.uint64(0xFFFFFFFF):
        slot = (slot + np.uint64(1)) & mask
    return slot, entry, table[slot, 0] == entry


@inlined
def _enter(table: Any, row: Any, speaker: Any) -> Any:
    slot, entry, found = _find(table, row, speaker)
    table[slot, 0] = entry
    return slot, found
