"""Take a user's numba functions apart, and make them again with nothing compiled. This is private numba."""

# mypy: disable-error-code="attr-defined"

from collections.abc import Callable
from typing import Any

import numba
from numba.core.ccallback import CFunc
from numba.core.dispatcher import Dispatcher
from numba.np.ufunc.dufunc import DUFunc
from numba.np.ufunc.gufunc import GUFunc


def decoration_of(value: Any) -> tuple[Callable[..., Any], str, tuple[Any, ...], dict[str, Any]] | None:
    """The Python function, and the name, arguments and options of the decorator that was put on it."""
    if isinstance(value, Dispatcher):
        fixed = () if value._can_compile else (list(value.nopython_signatures),)
        return value.py_func, "jit", fixed, {**value.targetoptions, "locals": dict(value.locals)}
    if isinstance(value, DUFunc):
        inner = value._dispatcher
        fixed = ([result.signature for result in inner.overloads.values()],) if value._frozen else ()
        return inner.py_func, "vectorize", fixed, {**inner.targetoptions, "identity": value.identity}
    if isinstance(value, GUFunc):
        builder = value.gufunc_builder
        fixed = () if value.is_dynamic else (list(builder._sigs),)
        return builder.py_func, "guvectorize", (*fixed, builder.signature), dict(builder.targetoptions)
    if isinstance(value, CFunc):
        return value._pyfunc, "cfunc", (value._sig,), dict(value._compiler.targetoptions)
    return None


def decorate(function: Any, decorator: str, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
    return getattr(numba, decorator)(*arguments, **options)(function)
