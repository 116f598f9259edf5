"""Functions that remember: compiled code and cached results hold the values of the day they were made."""

import sys
from collections.abc import Callable
from functools import cached_property, lru_cache
from types import FunctionType
from typing import Any

from distsim.usercode.libraries import is_from_library, package_of

Recipe = tuple[Callable[..., Any], tuple[Any, ...]]
_CACHED_FUNCTION = type(lru_cache(print))


def recipe_of(value: Any) -> Recipe | None:
    """A call that makes the wrapper anew, with nothing remembered. What it wraps is the first argument."""
    if type(value) is _CACHED_FUNCTION and not is_from_library(value):
        return _cached, (value.__wrapped__, value.cache_parameters())
    if type(value) is cached_property:
        return _cached_property, (value.func, value.attrname)
    return jitted_recipe_of(value)


def jitted_recipe_of(value: Any) -> Recipe | None:
    """For what numba compiles. One of a library's own needs none."""
    if package_of(type(value)) == "numba":  # only then is numba worth importing
        from distsim.compiled.internals import decorate, decoration_of

        if (decoration := decoration_of(value)) and not is_from_library(value):
            return decorate, decoration
    return None


def overloads_of(function: FunctionType) -> list[tuple[Any, dict[str, Any]]]:
    if "numba" not in sys.modules:
        return []
    from distsim.compiled import internals

    return internals.overloads_of(function)


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return lru_cache(**parameters)(function)


def _cached_property(function: Callable[..., Any], name: str) -> Any:
    made = cached_property(function)
    made.attrname = name
    return made
