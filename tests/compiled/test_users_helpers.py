"""Each private part of numba that shows us a user's compiled helpers still does its job."""

import numba
import numpy as np
import pytest
from numba import float32, float64
from numba.experimental import jitclass
from numba.extending import intrinsic, overload

from distsim.compiled.internals import decorate, decoration_of, overloads_of


def third(x):
    return x / 3


def thirds(x, out):
    out[:] = x / 3


def doubled(_, x):
    return x(x), lambda context, builder, signature, values: builder.fadd(values[0], values[0])


class Holder:
    def __init__(self, x):
        self.x = x


SINGLE = float(np.float32(1 / 3))
HELPERS = {
    "Dispatcher._can_compile": (lambda: numba.njit("f4(f8)")(third), lambda f: f(1), SINGLE),
    "Dispatcher.locals": (lambda: numba.njit(locals={"x": float32})(lambda x: x), lambda f: f(1 / 3), SINGLE),
    "Dispatcher.targetoptions": (
        lambda: numba.njit(error_model="numpy")(lambda x: 1 / x),
        lambda f: f(0.0),
        np.inf,
    ),
    "DUFunc._frozen": (lambda: numba.vectorize(["f4(f8)"])(third), lambda f: f(1.0), SINGLE),
    "GUFunc.gufunc_builder": (
        lambda: numba.guvectorize(["f8[:], f4[:]"], "(n)->(n)")(thirds),
        lambda f: f(np.ones(1))[0],
        SINGLE,
    ),
    "CFunc._sig": (lambda: numba.cfunc("f4(f8)")(third), lambda f: f.ctypes(1), SINGLE),
    "JitClassType": (lambda: jitclass([("x", float32)])(Holder), lambda f: f(1 / 3).x, SINGLE),
    "_Intrinsic._defn": (lambda: intrinsic(doubled), lambda f: numba.njit(float64())(lambda: f(2.0))(), 4),
}


@pytest.mark.parametrize("name", HELPERS)
def test_a_helper_is_made_again_as_it_was_declared(name):
    make, use, expected = HELPERS[name]
    helper = make()
    again = decorate(*decoration_of(helper))
    assert again is not helper and float(use(again)) == expected


def test_builtin_registry_lists_overloads():
    def stub():
        pass

    def implementation():
        return lambda: 1

    assert overloads_of(stub) == []
    overload(stub, jit_options={"fastmath": True}, strict=False)(implementation)
    [(found, options)] = overloads_of(stub)
    assert found is implementation and options["jit_options"]["fastmath"] and options["strict"] is False
