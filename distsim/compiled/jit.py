"""Compile with numba, and cache the result safely."""

import hashlib
import inspect
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any

import numba

from distsim.compiled.internals import NO_C_WRAPPER, ONLY_INLINED, c_function, use_disk_cache
from distsim.progress import notice

_PACKAGE = Path(__file__).parent.parent
_IMPORT = re.compile(r"^from distsim\.([\w.]+) import", re.MULTILINE)

# No fastmath: results must not depend on how the compiler orders arithmetic.
_ARITHMETIC: dict[str, Any] = {"error_model": "numpy"}


def kernel(function: Callable[..., Any], releases_gil: bool = True) -> Any:
    """A compiled function that Python calls: it releases the GIL and is cached on disk."""
    dispatcher = numba.njit(nogil=releases_gil, **NO_C_WRAPPER, **_ARITHMETIC)(function)
    _keep_on_disk(dispatcher, function)
    return dispatcher


def brief_kernel(function: Callable[..., Any]) -> Any:
    """One that keeps the GIL, since handing it to another thread would take longer than the work."""
    return kernel(function, releases_gil=False)


def inlined(function: Callable[..., Any], **options: Any) -> Any:
    """A helper that only compiled code calls, merged into its callers. It cannot allocate arrays."""
    return numba.njit(**ONLY_INLINED, **NO_C_WRAPPER, **_ARITHMETIC, **options)(function)


def callback(function: Callable[..., Any], signature: Any, runs_user_code: bool) -> Any:
    """Code that is called through its `address`. Ours is cached on disk, and only a user's may allocate."""
    compiled = c_function(function, signature, allocates=runs_user_code, **_ARITHMETIC)
    if not runs_user_code:
        _keep_on_disk(compiled, function)
    compiled.compile()
    return compiled


def around(template: Any, name: str, function: Any, **options: Any) -> Callable[..., Any]:
    """A copy of the template whose global `name` is the function. Unlike a closure, it can be cached."""
    scope = template.__globals__ | {name: inlined(function, **options)}
    copy: Any = FunctionType(template.__code__, scope, closure=template.__closure__)
    copy.__qualname__ = f"{template.__name__}.{function.__module__}.{function.__qualname__}"
    copy.inner = function
    return copy


def _keep_on_disk(compiled: Any, function: Callable[..., Any]) -> None:
    """numba's own cache goes stale when a callee in another file changes; this one follows imports.

    A closure may hold only integers and booleans.
    """
    # Variants of one closure need their own symbols, or code cached by two processes can clash.
    function.__qualname__ += "".join(f"_{cell.cell_contents:d}" for cell in function.__closure__ or ())
    sources = {function: None, getattr(function, "inner", function): None}
    stamp = b"".join(_fingerprint(Path(inspect.getfile(source))) for source in sources)
    with suppress(RuntimeError):  # no writable cache folder: compile in every process instead
        use_disk_cache(compiled, function, stamp, _announce_compiling)


@cache
def _announce_compiling() -> None:
    notice("Compiling for this machine. That happens once; later runs start at once.")


@cache
def _fingerprint(source: Path) -> bytes:
    text = source.read_text(encoding="utf-8")
    digest = hashlib.sha256(text.encode())
    for module in _IMPORT.findall(text):
        path = _PACKAGE.joinpath(*module.split("."))
        imported = path.with_suffix(".py") if "." in module else path / "__init__.py"
        if imported.exists():  # top-level modules hold no compiled code
            digest.update(_fingerprint(imported))
    return digest.digest()
