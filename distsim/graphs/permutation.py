"""A keyed random permutation of range(size) that needs no table, and its inverse.

It is a Feistel network over a grid of `height` rows of 2**`low_bits` cells, only just larger than `size`;
a value that lands outside the range goes through again.
"""

from typing import Any

import numpy as np

from distsim.compiled.jit import inlined
from distsim.compiled.random import bits

_HALF = np.uint64(32)
_ONE = np.uint64(1)
_DOUBLE_ROUNDS = 2


@inlined
def shuffler(key: Any, size: Any) -> Any:
    low_bits = np.uint64(1)
    while _ONE << (low_bits + low_bits + _ONE) < np.uint64(size):
        low_bits += _ONE
    return np.uint64(key), np.uint64(size), low_bits, ((np.uint64(size) - _ONE) >> low_bits) + _ONE


@inlined
def _noise(key: Any, step: Any, half: Any) -> Any:
    return bits(key, (np.uint64(step) << _HALF) | half) >> _HALF


@inlined
def shuffle(order: Any, value: Any) -> Any:
    key, size, low_bits, height = order
    mask = (_ONE << low_bits) - _ONE
    high, low = np.uint64(value) >> low_bits, np.uint64(value) & mask
    while True:
        for step in range(_DOUBLE_ROUNDS):
            high += (_noise(key, 2 * step, low) * height) >> _HALF
            high = min(high, high - height)
            low = (low + _noise(key, 2 * step + 1, high)) & mask
        if (high << low_bits) | low < size:
            return (high << low_bits) | low
