"""`np.empty` for a user's code: an item that was never set is NaN or 0, not whatever the memory held."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import overload


def empty(*arguments: Any, **options: Any) -> np.ndarray:
    return _blanked(np.empty(*arguments, **options))


def empty_like(*arguments: Any, **options: Any) -> np.ndarray:
    return _blanked(np.empty_like(*arguments, **options))


def _blanked(array: np.ndarray) -> np.ndarray:
    if not array.dtype.hasobject:
        array[...] = np.nan if array.dtype.kind in "fc" else np.zeros((), array.dtype)
    return array


@overload(_blanked, strict=False)
def _compiled_blanked(array: Any) -> Any:
    if not isinstance(array.dtype, types.Number | types.Boolean):
        return lambda array: array
    blank = np.nan if isinstance(array.dtype, types.Float | types.Complex) else 0

    def fill(array: Any) -> Any:
        for at in range(array.size):
            array.flat[at] = blank
        return array

    return fill


@overload(empty, strict=False)
def _compiled_empty(shape: Any, dtype: Any = None) -> Any:
    return lambda shape, dtype=None: _blanked(np.empty(shape, dtype))


@overload(empty_like, strict=False)
def _compiled_empty_like(prototype: Any, dtype: Any = None) -> Any:
    return lambda prototype, dtype=None: _blanked(np.empty_like(prototype, dtype))
