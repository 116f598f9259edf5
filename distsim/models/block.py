"""A block of agents in one thread's scratch memory, and how a function becomes a stage that works on it.

Voices live in memory as one padded row per agent, which suits gathering. In the scratch memory they are one
column per component, which suits vector arithmetic. `voices[tick % 2]` holds the rows that are heard at that
tick; the other half receives first what each agent has heard, and then what it says next.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numba import float32, int64, uint8, uint32, uint64

from distsim.compiled.jit import callback, inlined
from distsim.compiled.memory import load
from distsim.compiled.random import bits, run_key, subkey
from distsim.compiled.records import Record, RecordType, address_of
from distsim.compiled.vectors import LANES, convert

BLOCK_ROWS = 512
FOREVER = 2**62
HEARD, VOICE, SIGNAL = range(3)
RESTLESS, REFUSED_SWAPS = range(2)
"""The first columns of the sums."""
UNMEASURED, PADDING = 254, 255
"""Group codes: of an agent who is in no group but not measured, and of the rows after the last agent."""

BLOCK = RecordType(
    thread=int64,
    seed=int64,
    tick=int64,  # listening stages finish this tick, speaking stages begin the next
    index=int64,
    first=int64,  # the block's first row
    size=int64,
    rows=int64,  # in the whole partition
    components=int64,  # of a voice
    voices=float32[:, ::1],
    agents=uint32[::1],
    groups=uint8[::1],
    planes=float32[:, :, ::1],  # the next three, as one array
    heard=float32[:, ::1],
    voice=float32[:, ::1],
    signal=float32[:, ::1],
    measures=float32[:, ::1],
    mask=uint32[::1],  # 1 for the agents to whom a masked rule applies
    sums=int64[:, ::1],  # this thread's measures for the latest ticks, as a ring
)


def row_width(components: int) -> int:
    """Floats per agent: a power of two up to a cache line, then whole cache lines."""
    return 1 << (components - 1).bit_length() if components <= 16 else -(-components // 16) * 16


def padded(rows: int) -> int:
    """The length of a per-agent array, so that the last vector stays inside it."""
    return -(-rows // LANES) * LANES


def padded_with(values: np.ndarray, filler: int) -> np.ndarray:
    longer = np.empty(padded(len(values)), values.dtype)
    longer[: len(values)], longer[len(values) :] = values, filler
    return longer


def aligned_zeros(*shape: int) -> np.ndarray:
    """float32 zeros that start on a cache line. Pages that are never written take no memory."""
    count = shape[0] * shape[1] * (shape[2] if len(shape) > 2 else 1)
    memory = np.zeros(count + 16, np.float32)
    start = -address_of(memory) % 64 // 4
    return memory[start : start + count].reshape(shape)


def in_lanes(values: Any) -> np.ndarray:
    """One number, or one for each row along the last axis, as float32 that `lanes_of` reads."""
    values = np.array(values, np.float32, ndmin=1)
    rows = values.shape[-1]
    if rows <= 1:
        return values.repeat(LANES, axis=-1)
    return values.take(np.arange(padded(rows)), axis=-1, mode="clip")


@inlined
def lanes_of(values: Any, row: int) -> Any:
    return load(values, row if len(values) > LANES else 0, LANES)


@inlined
def of_row(values: Any, row: int) -> Any:
    """From an array that holds one number for everyone, or one for each row."""
    return values[uint64(row if len(values) > 1 else 0)]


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
    complaint: str = ""
    """What to tell the user if it fails."""


class StageKind:
    """A function of (parameters, block) that returns True. It compiles on first use; a call binds it."""

    def __init__(self, function: Callable[..., bool], parameters: RecordType, runs_user_code: bool) -> None:
        self._function, self._parameters, self._runs_user_code = function, parameters, runs_user_code

    def __call__(self, **values: Any) -> Stage:
        return Stage(self._compiled, Record(self._parameters, values))

    @cached_property
    def _compiled(self) -> Any:
        return callback(self._function, uint8(self._parameters, BLOCK), self._runs_user_code)


def stage(runs_user_code: bool = False, **fields: Any) -> Callable[[Callable[..., bool]], StageKind]:
    return lambda function: StageKind(function, RecordType(**fields), runs_user_code)
