"""The total of the voices that each agent hears. Sums of integers are the same in any order.

So a speaker whose voice has changed can push the change to its listeners, and the others cost nothing. Where
voices are fleeting, the totals start from 0 at each tick instead, which saves taking each voice back.
"""

from functools import cache
from typing import Any

import numpy as np
from numba import float32, int64, uint32, uint64

from distsim.compiled.jit import inlined, kernel
from distsim.compiled.memory import add_atomically, load, prefetch, store
from distsim.compiled.vectors import (
    LANES,
    convert,
    filled,
    lane_bits,
    lowest_bit,
    opaque,
    reinterpret,
    total,
    where,
)
from distsim.engine.aggregation.pooling import LINKS, hear, look_ahead
from distsim.graphs.adjacency import Graph
from distsim.graphs.arrays import frozen
from distsim.models.block import StageKind, padded, stage
from distsim.models.pooling import Mean, Pooling, Total

_UNIT = 2.0**32
_EXACT_COUNTS = 2**24
_PIECE = 8192  # slots that a thread takes at a time
_WORD = 64  # slots whose changes are found at once
_BATCH = 2048  # links
_SPEAKERS_AHEAD = 12
_LINKS_AHEAD = 48


def can_push(way: Pooling, graph: Graph) -> bool:
    """A mean of zeros and ones is a ratio of counts, on which all routes agree while float32 holds them."""
    if isinstance(way, Mean) and way.is_binary and not (way.own_voice or way.trust) and graph.weights is None:
        return graph.nodes <= _EXACT_COUNTS or bool(np.diff(graph.starts).max(initial=0) <= _EXACT_COUNTS)
    return isinstance(way, Total)


class Pushing:
    def __init__(
        self, way: Pooling, starts: np.ndarray, slots: np.ndarray, slot_count: int, threads: int
    ) -> None:
        is_fleeting, is_mean = way == Total(is_fleeting=True), isinstance(way, Mean)
        self._slots, rows = padded(slot_count), padded(len(starts) - 1)
        self._totals, self._degrees = np.zeros(rows, np.int64), np.zeros(rows * is_mean, np.uint32)
        self._pushed = np.zeros(0 if is_fleeting else self._slots, np.float32)
        self.blocks = -(-self._slots // _PIECE)
        room = _BATCH + LANES + _LINKS_AHEAD
        self.push = _push(is_fleeting, is_mean, threads > 1)(
            **self._by_speaker(starts, slots),
            pushed=self._pushed,
            totals=self._totals,
            speakers=np.zeros((threads, min(_PIECE, self._slots) + _SPEAKERS_AHEAD), np.uint32),
            targets=np.zeros((threads, room), np.uint32),
            changes=np.zeros((threads, room), np.int64),
        )._replace(complaint="A voice of your model is neither 0 nor 1. Take is_binary out of its Mean().")
        read = _read_means if is_mean else _read_totals
        self.read = read(totals=self._totals, is_fleeting=is_fleeting, degrees=self._degrees)

    def restart(self, graph: Graph | None) -> None:
        """Forget what was said and, given another whole graph of as many agents, push along that."""
        self._totals[:], self._pushed[:] = 0, 0
        if graph:
            self.push.parameters.update(self._by_speaker(graph.starts, graph.speakers))

    def _by_speaker(self, starts: np.ndarray, slots: np.ndarray) -> dict[str, np.ndarray]:
        firsts, listeners = np.zeros(self._slots + 2, np.int64), np.zeros(len(slots) + LANES, np.uint32)
        _transpose(frozen(starts), frozen(slots), firsts, listeners)
        if len(self._degrees):
            self._degrees[: len(starts) - 1] = starts[1:] - starts[:-1]
        return {"firsts": firsts[:-1], "listeners": listeners}


@inlined
def _in_units(said: float, counts_silence: bool) -> Any:
    """Zeros and ones leave a total's low half free to count the speakers who are removed."""
    return np.int64(said * _UNIT) if said == said else np.int64(counts_silence)


@stage(**LINKS)
def pull(parameters: Any, block: Any) -> bool:
    """The same totals from every link, for links that change."""
    starts, slots, spoken = parameters.starts, parameters.slots, block.voices[block.tick & 1]
    ahead, link, heard = look_ahead(parameters, block), starts[block.first], block.heard[0]
    for at in range(block.size):
        stop, whole = starts[uint64(block.first + at + 1)], 0
        while link < stop:
            whole += _in_units(total(hear(spoken, slots, link, ahead, 1, True)), False)
            link = opaque(link + 1)
        heard[uint64(at)] = float32(whole) * float32(1 / _UNIT)
    return True


@cache
def _push(is_fleeting: bool, is_mean: bool, is_shared: bool) -> StageKind:
    """Here a block is a piece of the slots.

    Speakers are listed, then their links, and only then is anything added. Each loop is then so simple that
    its branches are foreseen and its cache misses overlap.
    """

    @stage(
        firsts=int64[::1],
        listeners=uint32[::1],
        pushed=float32[::1],
        totals=int64[::1],
        speakers=uint32[:, ::1],
        targets=uint32[:, ::1],
        changes=int64[:, ::1],
    )
    def push(parameters: Any, block: Any) -> bool:
        firsts, listeners, pushed = parameters.firsts, parameters.listeners, parameters.pushed
        spoken, speakers = block.voices[block.tick & 1], parameters.speakers[block.thread]
        targets, changes = parameters.targets[block.thread], parameters.changes[block.thread]
        first, totals, waiting = block.index * _PIECE, parameters.totals, 0
        stop = min(first + _PIECE, len(firsts) - 1)
        for at in range(_list_changed(spoken, pushed, firsts, first, stop, speakers, is_fleeting)):
            coming = firsts[speakers[uint64(at + _SPEAKERS_AHEAD)]]
            prefetch(listeners, coming)
            prefetch(listeners, coming + LANES - 1)
            slot = uint64(speakers[uint64(at)])
            change, link, end = _in_units(spoken[slot], is_mean), firsts[slot], firsts[slot + uint64(1)]
            if is_mean and abs(spoken[slot] * (spoken[slot] - 1)) > 0:
                return False
            if not is_fleeting:
                change -= _in_units(pushed[slot], is_mean)
                pushed[slot] = spoken[slot]
            while link < end:
                store(targets, waiting, load(listeners, link, LANES))
                store(changes, waiting, filled(change, int64, LANES))
                waiting, link = waiting + min(end - link, LANES), link + LANES
                if waiting >= _BATCH:
                    _add(totals, targets, changes, waiting, is_shared)
                    waiting = 0
        _add(totals, targets, changes, waiting, is_shared)
        return True

    return push


@inlined
def _list_changed(
    spoken: Any, pushed: Any, firsts: Any, first: int, stop: int, speakers: Any, is_fleeting: bool
) -> int:
    count = 0
    for word in range(first, stop, _WORD):
        changed = uint64(0)
        for at in range(word, min(word + _WORD, stop), LANES):
            before = filled(0, float32, LANES) if is_fleeting else load(pushed, at, LANES)
            differs = reinterpret(load(spoken, at, LANES), uint32) != reinterpret(before, uint32)
            changed |= lane_bits(differs) << uint64(at - word)
        while changed:
            slot = word + lowest_bit(changed)
            prefetch(firsts, slot)
            speakers[uint64(count)] = slot
            count, changed = count + 1, changed & (changed - uint64(1))
    return count


@inlined
def _add(totals: Any, targets: Any, changes: Any, count: int, is_shared: bool) -> None:
    for at in range(count):
        prefetch(totals, targets[uint64(at + _LINKS_AHEAD)])
        if is_shared:
            add_atomically(totals, targets[uint64(at)], changes[uint64(at)])
        else:
            totals[targets[uint64(at)]] += changes[uint64(at)]


@stage(totals=int64[::1], is_fleeting=int64)
def _read_totals(parameters: Any, block: Any) -> bool:
    totals, heard, is_fleeting = parameters.totals[block.first :], block.heard[0], parameters.is_fleeting
    for at in range(0, block.size, LANES):
        store(heard, at, convert(load(totals, at, LANES), float32) * (1 / _UNIT))
        if is_fleeting:
            store(totals, at, filled(0, int64, LANES))
    return True


@stage(totals=int64[::1], degrees=uint32[::1])
def _read_means(parameters: Any, block: Any) -> bool:
    totals, degrees = parameters.totals[block.first :], parameters.degrees[block.first :]
    spoken, heard = block.voices[block.tick & 1][block.first :], block.heard[0]
    for at in range(0, block.size, LANES):
        counts = load(totals, at, LANES)
        present = convert(load(degrees, at, LANES) - convert(counts, uint32), float32)
        mean = convert(convert(counts >> 32, uint32), float32) / present
        store(heard, at, where(present > 0.0, mean, load(spoken, at, LANES)))
    return True


@kernel
def _transpose(starts: np.ndarray, slots: np.ndarray, firsts: np.ndarray, listeners: np.ndarray) -> None:
    """List the listeners by speaker. Counted two places along, the cursors end up as the firsts."""
    counts, cursors, last = firsts[2:], firsts[1:], len(slots) - 1
    for link in range(len(slots)):
        prefetch(counts, slots[min(link + _LINKS_AHEAD, last)])
        counts[slots[link]] += 1
    for slot in range(len(counts)):
        counts[slot] += cursors[slot]
    for row in range(len(starts) - 1):
        for link in range(starts[row], starts[row + 1]):
            prefetch(cursors, slots[min(link + 2 * _LINKS_AHEAD, last)])
            prefetch(listeners, cursors[slots[min(link + _LINKS_AHEAD, last)]])
            listeners[uint64(cursors[slots[link]])] = row
            cursors[slots[link]] += 1
