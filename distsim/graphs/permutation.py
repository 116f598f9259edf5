"""A keyed random permutation of range(size) that needs no table.

It is a Feistel network over a grid of `height` rows of 2**`low_bits` cells, only just larger than `size`;
a value that lands outside the range goes through again.
"""

from typing import Any

import numpy as np

from distsim.compiled.jit import inlined
from distsim.compiled.random import subkey
from distsim.compiled.vectors import any_lane, convert, where

SHUFFLED_AT_ONCE = 32
_DOUBLE_ROUNDS = 3
_MOST_ROWS = 1 << 16


@inlined
def shuffler(key: Any, size: int) -> Any:
    """The permutation of that key and size, to pass to `shuffle`."""
    low_bits = 1
    while 2 << 2 * low_bits < size or _MOST_ROWS << low_bits < size:
        low_bits += 1
    return np.uint64(key), np.uint64(size - 1), low_bits, ((size - 1) >> low_bits) + 1


@inlined
def shuffle(order: Any, values: Any) -> Any:
    """The images of a vector of uint64. Lanes past the range get some value within it."""
    key, last, low_bits, height = order
    mask = (1 << low_bits) - 1
    values = where(values > last, last, values)
    pending = values == values
    while any_lane(pending):
        high, low = convert(values >> low_bits, np.uint32), convert(values, np.uint32) & mask
        for step in range(_DOUBLE_ROUNDS):
            round_key = subkey(key, step)
            noise = _noise(high, round_key)
            low = (low + (noise ^ (noise >> 16))) & mask
            high += ((_noise(low, round_key >> np.uint64(32)) >> 16) * height) >> 16
            high = where(high < height, high, high - height)
        values = where(pending, (convert(high, np.uint64) << low_bits) | convert(low, np.uint64), values)
        pending = values > last
    return values


@inlined
def _noise(half: Any, key: Any) -> Any:
    mixed = (half + key) * 0x7FEB352D
    return (mixed ^ (mixed >> 15)) * 0x846CA68B
