"""exp and log on float64 vectors, with the bits that the C library gives.

Each returns the least and the greatest number that a C library can give if, like glibc and musl, it errs by
under 0.52 units in the last place. They nearly always agree; the caller asks the library where they do not.
"""

import math
from decimal import Decimal
from typing import Any

import numpy as np
from numba import float64, uint64

from distsim.compiled.jit import inlined
from distsim.compiled.vectors import maximum, multiply_add, reinterpret

LOWEST_EXPONENT = -200.0
"""`exp_bounds` treats anything lower, and NaN, as this."""

_LN2_HIGH = math.floor(math.log(2) * 2**40) / 2**40  # its multiples are exact
_LN2_LOW = float(Decimal(2).ln() - Decimal(_LN2_HIGH))
_ROUNDER = 1.5 * 2**52  # adding it leaves the nearest integer in the lowest bits
_ROUNDER_BITS = int(np.float64(_ROUNDER).view(np.int64))
_SQRT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
_EXPONENT_BITS = 0x7FF << 52
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(3, 15))
_LOG_SERIES = tuple(2 / power for power in range(3, 27, 2))


@inlined
def exp_bounds(x: Any) -> Any:
    """For x ≤ 0."""
    x = maximum(x, LOWEST_EXPONENT)
    rounded = multiply_add(x, 1 / math.log(2), _ROUNDER)
    power = rounded - _ROUNDER
    rest, slip = multiply_add(power, -_LN2_HIGH, x), power * -_LN2_LOW
    half, square = rest * 0.5, rest * rest
    linear, linear_error = _add_exactly(1.0, rest)
    head = multiply_add(half, rest, linear)
    head_error = multiply_add(half, rest, linear - head)
    tail = square * rest * _series(rest, square, _EXP_SERIES)
    errors = multiply_add(head + tail, slip, linear_error + head_error)
    low, high = _bounds(head, tail + errors, 0.012)
    scale = reinterpret(rounded, uint64) << 52
    return reinterpret(reinterpret(low, uint64) + scale, float64), reinterpret(
        reinterpret(high, uint64) + scale, float64
    )


@inlined
def log_bounds(x: Any) -> Any:
    """For finite x ≥ 1."""
    whole = (reinterpret(x, uint64) - _SQRT_HALF_BITS) >> 52
    power = reinterpret(whole + _ROUNDER_BITS, float64) - _ROUNDER
    excess = reinterpret(reinterpret(x, uint64) - (whole << 52), float64) - 1.0
    inverse = 1.0 / (excess + 2.0)
    ratio = excess * inverse
    ratio_error = multiply_add(ratio, 0.0 - excess, multiply_add(ratio, -2.0, excess)) * inverse
    square = ratio * ratio
    tail = square * ratio * _series(square, square * square, _LOG_SERIES)
    head, head_error = _add_exactly(power * _LN2_HIGH, ratio + ratio)
    errors = multiply_add(
        ratio_error, multiply_add(square, 2.0, 2.0), multiply_add(power, _LN2_LOW, head_error)
    )
    return _bounds(head, tail + errors, 0.021)


@inlined
def _add_exactly(larger: Any, smaller: Any) -> Any:
    rounded = larger + smaller
    return rounded, (larger - rounded) + smaller


@inlined
def _series(x: Any, square: Any, terms: Any) -> Any:
    """A polynomial of twelve terms, by Estrin's scheme."""
    fourth = square * square
    low = multiply_add(multiply_add(x, terms[3], terms[2]), square, multiply_add(x, terms[1], terms[0]))
    middle = multiply_add(multiply_add(x, terms[7], terms[6]), square, multiply_add(x, terms[5], terms[4]))
    high = multiply_add(multiply_add(x, terms[11], terms[10]), square, multiply_add(x, terms[9], terms[8]))
    return multiply_add(multiply_add(high, fourth, middle), fourth, low)


@inlined
def _bounds(head: Any, tail: Any, library_error: float) -> Any:
    """Round head + tail both ways, allowing for the tail's error and the library's, in last places."""
    last_place = reinterpret(reinterpret(head + tail, uint64) & _EXPONENT_BITS, float64)
    doubt = multiply_add(abs(tail), 2.0**-51, last_place * (library_error * 2.0**-52))
    return head + (tail - doubt), head + (tail + doubt)
