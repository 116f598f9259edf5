"""Randomness as a pure function of (seed, stream, tick, index), so that no schedule can change a draw.

A key picks a starting point in the SplitMix64 sequence, and `bits(key, index)` jumps to its index-th value.
"""

from enum import IntEnum
from typing import Any

import numpy as np

from distsim.compiled.jit import brief_kernel, inlined

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_FIRST_MIXER = np.uint64(0xBF58476D1CE4E5B9)
_SECOND_MIXER = np.uint64(0x94D049BB133111EB)


class Stream(IntEnum):
    """One stream per purpose, so that scenarios differ only in what was changed. Never renumber."""

    GRAPH = 1
    ROLES = 2
    FIRST_BELIEF = 3
    SIGNAL_SPLIT = 4
    SIGNAL_DISTANCE = 5
    SIGNAL = 6
    BOTS = 7
    REWIRING = 8
    REPLICATE = 9
    STORIES = 11
    ACTIVITY = 12
    SAYING = 13
    UPDATING = 14
    ONE_VOICE = 15
    UNFOLLOWING = 16
    POLICY = 17
    UPDATE_RULE = 18
    POOLING_RULE = 19
    AFTERWARDS = 20


@inlined
def bits(key: Any, index: Any) -> Any:
    """64 random bits. The key and the index must be uint64, or vectors of them."""
    mixed = key + (index + np.uint64(1)) * _GOLDEN
    mixed = (mixed ^ (mixed >> np.uint64(30))) * _FIRST_MIXER
    mixed = (mixed ^ (mixed >> np.uint64(27))) * _SECOND_MIXER
    return mixed ^ (mixed >> np.uint64(31))


@inlined
def subkey(key: Any, index: Any) -> Any:
    """`bits` for scalars of any integer type. The result serves as the key of a further sequence."""
    return bits(np.uint64(key), np.uint64(index))


@inlined
def uniform(key: Any, index: Any) -> Any:
    """A float64 strictly between 0 and 1."""
    return (np.int64(subkey(key, index) >> np.uint64(12)) + 0.5) * 2.0**-52


@inlined
def run_key(seed: Any, stream: Any) -> Any:
    """`stream_key` for compiled code, which passes `Stream.NAME.value`."""
    return subkey(subkey(0, seed), stream)


@brief_kernel
def _stream_key(seed: int, stream: int) -> int:
    return run_key(seed, stream)


def stream_key(seed: int, stream: Stream) -> np.uint64:
    """The key of one stream. Seeds run from 0 to 2⁶³ − 1."""
    return np.uint64(_stream_key(seed, int(stream)))
