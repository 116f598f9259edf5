"""The total of the voices that each agent hears. Sums of integers are the same in any order.

So a speaker whose voice has changed can push the change to its listeners, and the others cost nothing.
"""

from typing import Any

import numpy as np
from numba import float32, int64, uint32, uint64

from distsim.compiled.jit import inlined, kernel
from distsim.compiled.memory import add_atomically, load, store
from distsim.compiled.vectors import LANES, any_lane, convert, opaque, reinterpret, total
from distsim.engine.aggregation.pooling import LINKS, hear, look_ahead
from distsim.graphs.arrays import frozen
from distsim.models.block import BLOCK_ROWS, padded, stage

_UNIT = 2.0**32


class Pushing:
    def __init__(self, starts: np.ndarray, slots: np.ndarray, slot_count: int, threads: int) -> None:
        self._totals = np.zeros(padded(len(starts) - 1), np.int64)
        self._pushed = np.zeros(padded(slot_count), np.float32)
        firsts, listeners = _by_speaker(frozen(starts), frozen(slots), len(self._pushed))
        self.blocks = -(-slot_count // BLOCK_ROWS)
        self.push = _push(
            firsts=firsts, listeners=listeners, pushed=self._pushed, totals=self._totals, threads=threads
        )
        self.read = _read(totals=self._totals)

    def clear(self) -> None:
        self._totals[:], self._pushed[:] = 0, 0


@inlined
def _in_units(said: float) -> Any:
    return np.int64(said * _UNIT) if said == said else 0


@stage(**LINKS)
def pull(parameters: Any, block: Any) -> bool:
    """The same totals from every link, for links that change."""
    starts, slots, spoken = parameters.starts, parameters.slots, block.voices[block.tick & 1]
    ahead, link, heard = look_ahead(parameters, block), starts[block.first], block.heard[0]
    for at in range(block.size):
        stop, whole = starts[uint64(block.first + at + 1)], 0
        while link < stop:
            whole += _in_units(total(hear(spoken, slots, link, ahead, 1, True)))
            link = opaque(link + 1)
        heard[uint64(at)] = float32(whole) * float32(1 / _UNIT)
    return True


@stage(firsts=int64[::1], listeners=uint32[::1], pushed=float32[::1], totals=int64[::1], threads=int64)
def _push(parameters: Any, block: Any) -> bool:
    """Here the block is one of slots."""
    firsts, listeners, pushed, totals = (
        parameters.firsts,
        parameters.listeners,
        parameters.pushed,
        parameters.totals,
    )
    spoken, is_shared = block.voices[block.tick & 1], parameters.threads > 1
    for first in range(block.first, min(block.first + BLOCK_ROWS, len(pushed)), LANES):
        if any_lane(
            reinterpret(load(spoken, first, LANES), uint32) != reinterpret(load(pushed, first, LANES), uint32)
        ):
            for slot in range(first, first + LANES):
                change = _in_units(spoken[uint64(slot)]) - _in_units(pushed[uint64(slot)])
                for link in range(firsts[uint64(slot)], firsts[uint64(slot + 1)] if change else 0):
                    if is_shared:
                        add_atomically(totals, listeners[uint64(link)], change)
                    else:
                        totals[listeners[uint64(link)]] += change
            store(pushed, first, load(spoken, first, LANES))
    return True


@stage(totals=int64[::1])
def _read(parameters: Any, block: Any) -> bool:
    totals, heard = parameters.totals[block.first :], block.heard[0]
    for at in range(0, block.size, LANES):
        store(heard, at, convert(load(totals, at, LANES), float32) * (1 / _UNIT))
    return True


@kernel
def _by_speaker(starts: np.ndarray, slots: np.ndarray, slot_count: int) -> tuple[np.ndarray, np.ndarray]:
    firsts, listeners = np.zeros(slot_count + 2, np.int64), np.empty(len(slots), np.uint32)
    for slot in slots:
        firsts[slot + 2] += 1
    for slot in range(slot_count):
        firsts[slot + 2] += firsts[slot + 1]
    for row in range(len(starts) - 1):
        for link in range(starts[row], starts[row + 1]):
            listeners[firsts[slots[link] + 1]] = row
            firsts[slots[link] + 1] += 1
    return firsts[:-1], listeners
