"""The bounds hold the C library's result, and nearly always meet."""

import math

import numba
import numpy as np
import pytest

from distsim.compiled.doubles import LOWEST_EXPONENT, exp_bounds, log_bounds
from distsim.compiled.memory import load, store

COUNT = 2**20
UNIFORM = np.random.default_rng(0).random(COUNT)
CASES = {
    "exp": (exp_bounds, math.exp, UNIFORM * LOWEST_EXPONENT),
    "exp near 0": (exp_bounds, math.exp, -(10 ** (20 * UNIFORM - 19.5))),
    "log": (log_bounds, math.log, 1024**UNIFORM),
    "log near 1": (log_bounds, math.log, 1 + 10 ** (-17 * UNIFORM)),
}


def bounds_of(function, values):
    @numba.njit
    def each(values, low, high):
        for at in range(0, len(values), 8):
            least, most = function(load(values, at, 8))
            store(low, at, least)
            store(high, at, most)

    each(values, *(found := np.empty((2, len(values)))))
    return found


@pytest.mark.parametrize("case", CASES)
def test_the_bounds_hold_the_librarys_result(case):
    function, library, values = CASES[case]
    low, high = bounds_of(function, values)
    expected = np.array([library(value) for value in values])
    assert ((expected == low) | (expected == high)).all()
    assert (high <= np.nextafter(low, np.inf)).all() and (low == high).mean() > 0.9
