"""Run a list of parts over every block of a shard, tick after tick, on one thread or several."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from distsim.beliefs.parts.block import BLOCK, BLOCK_ROWS, Part
from distsim.compiled.jit import kernel
from distsim.compiled.memory import add_atomically
from distsim.compiled.records import Record
from distsim.compiled.vectors import intrinsic
from distsim.errors import InputError
from distsim.machine import in_threads

FOREVER = 2**62
_CLAIMS_PER_THREAD = 24


class When:
    """A run names the moments that it covers, and skips the parts of the others."""

    PREPARE = 1
    START = 2
    LISTEN = 4
    PAUSE = 8
    RESUME = 16
    SPEAK = 32


class Program:
    """Phases run one after another. Within a phase, each block passes through the parts in order."""

    def __init__(self, desks: list[Record]) -> None:
        self._desks = desks
        self._kept: list[Part] = []
        self._parts: list[tuple[int, ...]] = []
        self._phases: list[tuple[int, ...]] = []

    def add(self, when: int, part: Part, first_tick: int = 0, last_tick: int = FOREVER) -> range:
        """Returns the part's position, for a phase of its own."""
        self._kept.append(part)
        self._parts.append((when, first_tick, last_tick, part.entry, part.given.address))
        return range(len(self._parts) - 1, len(self._parts))

    def __len__(self) -> int:
        return len(self._parts)

    def add_phase(self, parts: range, blocks: range) -> None:
        moments = 0
        for index in parts:
            moments |= self._parts[index][0]
        self._phases.append((moments, parts.start, parts.stop, blocks.start, blocks.stop))

    def finish(self) -> None:
        self._part_table = np.array(self._parts, np.int64)
        self._phase_table = np.array(self._phases, np.int64)

    def run(self, when: int, first_tick: int, last_tick: int) -> None:
        if len(self._desks) == 1:
            desk = self._desks[0].address
            _check(_run(self._part_table, self._phase_table, desk, when, first_tick, last_tick, _ALONE, 0))
            return
        for tick in range(first_tick, last_tick + 1):
            for index, (moments, *_) in enumerate(self._phases):
                if moments & when:
                    self._share_out(self._phase_table[index : index + 1], when, tick)

    def _share_out(self, phase: np.ndarray, when: int, tick: int) -> None:
        blocks = int(phase[0, 4] - phase[0, 3])
        claim = max(1, blocks // (_CLAIMS_PER_THREAD * len(self._desks)))
        claimed = np.zeros(1, np.int64)

        def work(desk: Record) -> bool:
            return _run(self._part_table, phase, desk.address, when, tick, tick, claimed, claim)

        _check(all(in_threads(work, self._desks[:blocks], len(self._desks))))


_ALONE = np.zeros(0, np.int64)


def _check(succeeded: bool) -> None:
    if not succeeded:
        raise InputError(
            "Your rule raised an error, or did not return one finite log-belief for each hypothesis. "
            "Try it on plain NumPy arrays to see which."
        )


@intrinsic
def _block_at(_: Any, address: Any) -> Any:
    return BLOCK(address), lambda context, builder, _, values: builder.inttoptr(values[0], cgutils.voidptr_t)


@intrinsic
def _call_part(_: Any, entry: Any, given: Any, block: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(ir.IntType(8), [cgutils.voidptr_t] * 2)
        arguments = [builder.inttoptr(values[1], cgutils.voidptr_t), values[2]]
        return builder.call(builder.inttoptr(values[0], kind.as_pointer()), arguments)

    return types.uint8(entry, given, block), emit


@kernel
def _run(
    parts: np.ndarray,
    phases: np.ndarray,
    desk: int,
    when: int,
    first_tick: int,
    last_tick: int,
    claimed: np.ndarray,
    claim: int,
) -> bool:
    """With `claim`, threads take that many blocks at a time from the shared count in `claimed`."""
    block = _block_at(desk)
    for tick in range(first_tick, last_tick + 1):
        block.tick = tick
        for phase in range(len(phases)):
            if not phases[phase, 0] & when:
                continue
            index, stop = phases[phase, 3], phases[phase, 4]
            claimed_until = index if claim else stop
            while True:
                if claim and index == claimed_until:
                    index = phases[phase, 3] + add_atomically(claimed, 0, claim)
                    claimed_until = index + claim
                if index >= stop:
                    break
                block.index = index
                block.first = index * BLOCK_ROWS
                block.size = min(BLOCK_ROWS, block.rows - block.first)
                for part in range(phases[phase, 1], phases[phase, 2]):
                    is_due = parts[part, 0] & when != 0 and parts[part, 1] <= tick <= parts[part, 2]
                    if is_due and not _call_part(parts[part, 3], parts[part, 4], block):
                        return False
                index += 1
    return True
