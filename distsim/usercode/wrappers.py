"""Functions that remember: compiled code and cached results hold the values of an earlier day."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

_CACHED_FUNCTION = type(lru_cache(print))


def recipe_of(value: Any) -> tuple[Callable[..., Any], tuple[Any, ...]] | None:
    """A call that makes the wrapper anew, with nothing remembered. What it wraps is the first argument."""
    if type(value) is _CACHED_FUNCTION:
        return _cached, (value.__wrapped__, value.cache_parameters())
    if type(value).__module__.startswith("numba."):
        from distsim.usercode.jitted import decorate, decoration_of

        if decoration := decoration_of(value):
            return decorate, decoration
    return None


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return lru_cache(**parameters)(function)
