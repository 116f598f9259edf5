"""Array code gives the same in a flattened loop as under numba alone, wherever its arrays end up."""

import ctypes
import re

import numba
import numpy as np
import pytest
from numba import float64, int64, types

from distsim.compiled import internals
from distsim.compiled.flattening import flattened, next_item


def expression(x, n):
    return (np.where(x > x.mean(), x, np.maximum(x, x.max() - 1)) + x).sum()


def temporary_in_a_loop(x, n):
    whole = np.zeros(len(x))
    for turn in range(n):
        whole += x * turn
    return whole.sum()


def carried_through_a_loop(x, n):
    older, newer = x, x
    for _ in range(n):
        older, newer = newer, newer[::-1] * 0.5 + older * 0.25
    return older[0] + newer[1]


def kept_in_a_list(x, n):
    rows = [x * turn for turn in range(n + 1)]
    numbers = [0.0]
    for row in rows:
        numbers.append(row[1])
    return rows[0][0] + rows[n // 2][2] + sum(numbers)


def of_any_size(x, n):
    small, large = np.arange(n + 1.0), np.arange(n * 7.0 + 1) * x[0]
    return (large + 1).sum() + np.median(small * x[1])


@numba.njit
def halve(x, depth):
    return x.copy() if depth == 0 else halve(x * 0.5, depth - 1) + x


def recursive(x, n):
    return halve(x + 1, n % 7).sum()


def products(x, n):
    matrix = np.outer(np.arange(n + 1.0), x)
    square = np.outer(np.arange(n % 40 + 1.0), np.arange(n % 40 + 1.0) + x[0])
    along, across = matrix[:, 1].copy() @ matrix, matrix @ x
    single = x.astype(np.float32)
    return along @ x + across @ across + (matrix.T @ across)[2] + (square @ square[0]).sum() + single @ single


def loop_of(function):
    with internals.left_unoptimised():
        compiled = numba.njit(boundscheck=True)(function)

        def loop(rows, counts, results, items):
            for item in range(items):
                next_item()
                x = np.empty(4)
                for k in range(4):
                    x[k] = rows[4 * item + k]
                results[item] = compiled(x, counts[item])
            return 1

        floats = types.CPointer(float64)
        return flattened(loop, int64(floats, types.CPointer(int64), floats, int64), across_items=True)


def run(loop, rows, counts):
    results = np.full(len(rows), np.nan)
    arrays = (np.ctypeslib.as_ctypes(array.ravel()) for array in (rows, counts, results))
    return loop.ctypes(*arrays, ctypes.c_int64(len(rows))), results


ROWS = np.random.default_rng(0).normal(size=(24, 4))
COUNTS = np.array([0, 1, 2, 3, 5, 30, 300, 700, 1100, 1200, 3000, 4] * 2)  # past the end of the arena


@pytest.mark.parametrize(
    "function",
    [
        expression,
        temporary_in_a_loop,
        carried_through_a_loop,
        kept_in_a_list,
        of_any_size,
        recursive,
        products,
    ],
)
def test_the_results_are_those_of_numpy(function):
    loop = loop_of(function)
    is_done, results = run(loop, ROWS, COUNTS)
    assert is_done
    expected = [function(row, count) for row, count in zip(ROWS, COUNTS, strict=True)]
    np.testing.assert_allclose(results, expected, rtol=1e-6 if function is products else 1e-12)


def test_small_arrays_need_neither_the_heap_nor_a_library():
    def function(x, n):
        return temporary(x, n) + (x + x.max()) @ x + (x @ matrix)[1]

    temporary, matrix = numba.njit(temporary_in_a_loop), ROWS[:4].copy()
    called = set(re.findall(r"call [^@\n]*@(\w+)\(", loop_of(function).inspect_llvm()))
    slow = internals.ALLOCATE_ARRAY, internals.RESHAPE, internals.BLAS_DOT, internals.BLAS_MATRIX_VECTOR
    assert called and called.isdisjoint(slow)


def test_what_goes_to_the_heap_is_freed():
    resource = pytest.importorskip("resource")
    loop = loop_of(lambda x, n: (np.ones(n) * x[0]).sum())
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    run(loop, np.ones((1000, 4)), np.full(1000, 100_000))  # 1.6 GB in all
    assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss < 1.1 * before + 100_000


def test_an_error_may_carry_an_array_out_of_the_loop(monkeypatch):
    def function(x, n):
        if n == 3:
            raise ValueError(x * 2)
        return 0.0

    raised = []
    monkeypatch.setattr("sys.unraisablehook", lambda error: raised.append(error.exc_value))
    loop = loop_of(function)
    assert not run(loop, ROWS, COUNTS)[0] and not run(loop, ROWS + 1, COUNTS)[0]
    np.testing.assert_array_equal([error.args[0] for error in raised], [ROWS[3] * 2, (ROWS[3] + 1) * 2])
