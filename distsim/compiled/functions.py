"""exp, log and random variates on float32 vectors, right to a few units in the last place."""

import math
from typing import Any

import numpy as np
from numba import float32, int32, uint32

from distsim.compiled.jit import inlined
from distsim.compiled.vectors import convert, maximum, multiply_add, reinterpret, sqrt

LOWEST_EXPONENT = -60.0
"""`exp` treats anything lower, and NaN, as this, which keeps products of its results clear of denormals."""

_LN2 = math.log(2)
_ROUNDER = 1.5 * 2**23  # adding it leaves the nearest integer in the lowest bits
_SQRT_HALF_BITS = int(np.float32(math.sqrt(0.5)).view(np.int32))


@inlined
def exp(x: Any) -> Any:
    x = maximum(x, LOWEST_EXPONENT)
    rounded = multiply_add(x, 1 / _LN2, _ROUNDER)
    rest = multiply_add(rounded - _ROUNDER, -_LN2, x)
    square = rest * rest  # Estrin's scheme: a shorter chain than Horner's
    series = multiply_add(square, 1 / 720, multiply_add(rest, 1 / 120, 1 / 24))
    series = multiply_add(series, square, multiply_add(rest, 1 / 6, 1 / 2))
    series = multiply_add(series, square, rest + 1.0)
    return reinterpret(reinterpret(series, uint32) + (reinterpret(rounded, uint32) << 23), float32)


@inlined
def log(x: Any) -> Any:
    """For positive, finite x."""
    power_bits = (reinterpret(x, uint32) - _SQRT_HALF_BITS) & 0xFF800000
    near_one = reinterpret(reinterpret(x, uint32) - power_bits, float32)
    ratio = (near_one - 1.0) / (near_one + 1.0)
    square = ratio * ratio
    series = multiply_add(multiply_add(multiply_add(square, 2 / 7, 2 / 5), square, 2 / 3), square, 2.0)
    return multiply_add(convert(power_bits, float32), _LN2 / 2**23, ratio * series)


@inlined
def unit_interval(random_bits: Any) -> Any:
    """A uniform number in (0, 1], from the top 31 of 64 bits."""
    return convert(convert(random_bits >> 33, uint32) | 1, float32) * 2.0**-31


@inlined
def sine(angle: Any) -> Any:
    """For angles between −π/2 and π/2."""
    square = angle * angle
    series = multiply_add(multiply_add(square, -1 / 39916800, 1 / 362880), square, -1 / 5040)
    series = multiply_add(multiply_add(multiply_add(series, square, 1 / 120), square, -1 / 6), square, 1.0)
    return angle * series


@inlined
def normal_radius(uniform: Any) -> Any:
    return sqrt(log(uniform) * -2.0)


@inlined
def normal_angle(random_bits: Any) -> Any:
    return convert(convert(random_bits, int32), float32) * (math.pi * 2.0**-32)


@inlined
def normal(random_bits: Any) -> Any:
    """A standard normal by Box and Muller's method: the radius from the top bits, the angle from the rest."""
    return normal_radius(unit_interval(random_bits)) * sine(normal_angle(random_bits))
