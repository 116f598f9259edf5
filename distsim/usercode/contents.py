"""The content of libraries' objects, without the caches and addresses that come and go as they are used."""

import copyreg
import logging
import sys
import threading
from collections.abc import Iterator
from functools import cached_property
from types import BuiltinFunctionType, MappingProxyType, MethodDescriptorType, MethodType, ModuleType
from typing import Any

import numpy as np
import xxhash

from distsim.usercode.libraries import is_from_library, package_of

GLOBAL_GENERATOR = np.random.random.__self__  # type: ignore[attr-defined]
_WITHOUT_CONTENT = (type(threading.Lock()), type(threading.RLock()), logging.Logger)


def array_digest(array: np.ndarray) -> str:
    """For an array that holds no Python objects. Its order in memory can change the bits of a sum."""
    form = f"{array.dtype}{array.shape}{array.flags.c_contiguous}{array.flags.f_contiguous}"
    if array.dtype.names:  # the bytes between fields are arbitrary, as are a long double's last ones
        return form + "".join(array_digest(array[name]) for name in array.dtype.names)
    if array.dtype.char in "gG":
        array = array.astype(str)
    flat = np.ascontiguousarray(array.T if array.flags.f_contiguous else array).reshape(-1)
    return form + xxhash.xxh3_128_hexdigest(flat.view(np.uint8).data)


def content_of(value: Any) -> Any:
    """Values that stand for the object's state. Raises if it does not show its state."""
    package = package_of(type(value))
    if isinstance(value, _WITHOUT_CONTENT):
        return None
    if isinstance(value, np.ndarray) and type(value) in (np.ndarray, np.memmap):
        return value.shape, value.tolist()
    if package == "numpy" and isinstance(value, np.ma.MaskedArray):
        return np.asarray(value), np.ma.getmaskarray(value), value.fill_value
    if isinstance(value, MethodType):
        return value.__func__, value.__self__
    if isinstance(value, staticmethod | classmethod):
        return value.__func__
    if isinstance(value, property):
        return value.fget, value.fset
    if isinstance(value, MappingProxyType):
        return dict(value)
    if isinstance(value, memoryview):
        return np.asarray(value)
    if isinstance(value, np.vectorize):
        return value.pyfunc, value.otypes, value.excluded, value.signature
    if package == "numba" and isinstance(value, _numba_descriptions()):
        return str(value)
    if package == "numba" and callable(value):
        raise TypeError(value)
    if package == "scipy" and hasattr(value, "tocoo"):
        matrix = value.tocoo()
        return matrix.shape, matrix.coords, matrix.data
    if package in ("pandas", "polars") and (columns := _columns(value, sys.modules[package])) is not None:
        return columns
    return _pickled_state(value)


def _numba_descriptions() -> tuple[type, ...]:
    from numba import types

    return types.Type, type(types.void())


def _columns(value: Any, library: ModuleType) -> Any:
    """A frame by its values, whatever blocks or chunks they lie in."""
    is_pandas = library.__name__ == "pandas"
    if isinstance(value, library.DataFrame):
        if is_pandas:
            return value.index, value.columns, value.attrs, [column for _, column in value.items()]
        return value.get_columns()
    if isinstance(value, library.Series) and not is_pandas:
        is_plain = (value.dtype.is_integer() or value.dtype.is_float()) and not value.has_nulls()
        return value.name, str(value.dtype), value.to_numpy() if is_plain else value.to_list()
    if is_pandas and isinstance(value, library.Series):
        return value.name, value.index, value.dtype, np.ascontiguousarray(value.to_numpy())
    return None


def _pickled_state(value: Any) -> Any:
    reduce: Any = copyreg.dispatch_table.get(type(value))
    recipe: Any = reduce(value) if reduce else value.__reduce_ex__(4)
    if isinstance(recipe, str):  # a name in its module
        if getattr(sys.modules[getattr(value, "__module__", "builtins")], recipe) is not value:
            raise TypeError(recipe)
        return recipe
    maker, arguments, state, *items = list(recipe) + [None] * (6 - len(recipe))
    if isinstance(state, dict):
        state = without_caches(type(value), state)
        if all(isinstance(name, str) for name in state):  # a copy may set its attributes in another order
            state = dict(sorted(state.items()))
    return maker.__name__, arguments, state, [list(some) for some in items if isinstance(some, Iterator)]


def is_cache(name: Any) -> bool:
    return str(name).rstrip("_").endswith("_cache")


def without_caches(kind: type, state: dict[Any, Any]) -> dict[Any, Any]:
    """A library's object fills these as it is used."""
    return {
        name: value
        for name, value in state.items()
        if not is_cache(name) and not isinstance(getattr(kind, str(name), None), cached_property)
    }


def library_name(value: Any) -> str | None:
    """For a library's function that holds no state."""
    if isinstance(value, MethodDescriptorType):
        return f"{value.__objclass__.__module__}.{value.__qualname__}"
    owner = getattr(value, "__self__", None)
    if owner is GLOBAL_GENERATOR:
        return f"numpy.random.{value.__name__}"
    if isinstance(value, BuiltinFunctionType) and isinstance(owner, type):
        return f"{owner.__module__}.{value.__qualname__}"
    if isinstance(value, np.ufunc):
        homes = ("numpy", "scipy.special._ufuncs")
        found = (home for home in homes if getattr(sys.modules.get(home), value.__name__, None) is value)
        return next((f"{home}.{value.__name__}" for home in found), None)
    if callable(value) and is_from_library(value):
        return f"{value.__module__}.{value.__qualname__}"
    return None


def is_generator(value: Any) -> bool:
    kinds = {f"{base.__module__}.{base.__name__}" for base in type(value).__mro__}
    return "_random.Random" in kinds or isinstance(
        value, np.random.Generator | np.random.RandomState | np.random.BitGenerator
    )
