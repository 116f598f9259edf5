"""Take a user's numba functions apart, and make them again with nothing compiled. This is private numba."""

# mypy: disable-error-code="attr-defined"

from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache
from operator import attrgetter
from typing import Any

import numba
from numba.core.ccallback import CFunc
from numba.core.dispatcher import Dispatcher
from numba.core.extending import _Intrinsic
from numba.core.typing.templates import builtin_registry
from numba.experimental.jitclass.base import JitClassType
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
    if isinstance(value, JitClassType):
        return value.__bases__[0], "experimental.jitclass", (list(value.class_type.struct.items()),), {}
    if isinstance(value, _Intrinsic):
        return value._defn, "extending.intrinsic", (), {"prefer_literal": value._prefer_literal}
    return None


def decorate(function: Any, decorator: str, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
    return attrgetter(decorator)(numba)(*arguments, **options)(function)


def overloads_of(function: Any) -> list[tuple[Any, dict[str, Any]]]:
    """What `overload` or `register_jitable` told numba to compile in a plain function's place, and how."""
    return [
        (template._overload_func, {"jit_options": template._jit_options, "strict": template._strict})
        for template in _templates(len(builtin_registry.globals)).get(id(function), ())
    ]


@lru_cache(maxsize=1)
def _templates(count: int) -> dict[int, list[Any]]:
    by_function = defaultdict(list)
    for function, kind in builtin_registry.globals[:count]:
        for template in getattr(kind, "templates", ()):
            if hasattr(template, "_overload_func"):
                by_function[id(function)].append(template)
    return by_function
