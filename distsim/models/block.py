"""A block of agents on one thread's desk, and how a function becomes a part that works on it.

Log-beliefs live in memory as one padded row per agent, which suits gathering. On the desk they are one
column per hypothesis, which suits vector arithmetic. `beliefs[tick % 2]` holds the rows that are heard at
that tick; the other half receives first the pooled private beliefs and then the next public ones.
"""

import ctypes
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numba import float32, int64, uint8, uint32, uint64

from distsim.compiled.jit import callback, inlined
from distsim.compiled.memory import load
from distsim.compiled.random import bits, run_key, subkey
from distsim.compiled.records import Record, RecordType
from distsim.compiled.vectors import LANES, convert

BLOCK_ROWS = 512
HEARD, VOICE, SIGNAL = range(3)
UNMEASURED, PADDING = 254, 255
"""Group codes: of an agent who is in no group but not measured, and of the rows after the last agent."""

BLOCK = RecordType(
    thread=int64,
    seed=int64,
    tick=int64,  # listening parts finish this tick, speaking parts begin the next
    index=int64,
    first=int64,  # the block's first row
    size=int64,
    rows=int64,  # in the whole shard
    components=int64,  # of a voice
    voices=float32[:, ::1],
    agents=uint32[::1],
    groups=uint8[::1],
    planes=float32[:, :, ::1],  # the next three, as one array
    heard=float32[:, ::1],
    voice=float32[:, ::1],
    signal=float32[:, ::1],
    sums=int64[:, ::1],  # this thread's measures for the latest ticks, as a ring
)


def row_width(hypotheses: int) -> int:
    """Floats per agent: a power of two up to a cache line, then whole cache lines."""
    return 1 << (hypotheses - 1).bit_length() if hypotheses <= 16 else -(-hypotheses // 16) * 16


def padded(rows: int) -> int:
    """The length of a per-agent array, so that the last vector stays inside it."""
    return -(-rows // LANES) * LANES


def aligned_zeros(*shape: int) -> np.ndarray:
    """float32 zeros that start on a cache line. Pages that are never written take no memory."""
    count = shape[0] * shape[1] * (shape[2] if len(shape) > 2 else 1)
    memory = np.zeros(count + 16, np.float32)
    start = -ctypes.addressof(ctypes.c_char.from_buffer(memory.data)) % 64 // 4
    return memory[start : start + count].reshape(shape)


@inlined
def tick_key(block: Any, stream: Any) -> Any:
    """The key of a stream's draws for the tick that is being begun."""
    return subkey(run_key(block.seed, stream), block.tick + 1)


@inlined
def agent_bits(key: Any, block: Any, at: int) -> Any:
    """64 random bits for each agent of a vector."""
    return bits(key, convert(load(block.agents, block.first + at, LANES), uint64))


class Stage(NamedTuple):
    """Compiled code, and the record that it is given."""

    code: Any
    parameters: Record


class StageKind:
    """A function of (given, block) that returns True. It compiles on first use; calling it binds `given`."""

    def __init__(self, function: Callable[..., bool], parameters: RecordType, runs_user_code: bool) -> None:
        self._function, self._parameters, self._runs_user_code = function, parameters, runs_user_code

    def __call__(self, **values: Any) -> Stage:
        return Stage(self._compiled, Record(self._parameters, values))

    @cached_property
    def _compiled(self) -> Any:
        return callback(self._function, uint8(self._parameters, BLOCK), self._runs_user_code)


def stage(runs_user_code: bool = False, **fields: Any) -> Callable[[Callable[..., bool]], StageKind]:
    return lambda function: StageKind(function, RecordType(**fields), runs_user_code)
