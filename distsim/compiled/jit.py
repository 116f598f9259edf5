"""Compile with numba, and cache the result safely."""

import hashlib
import inspect
import re
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

from distsim.progress import notice

_PACKAGE = Path(__file__).parent.parent
_IMPORT = re.compile(r"^from distsim\.([\w.]+) import", re.MULTILINE)

# No fastmath: results must not depend on how the compiler orders arithmetic.
OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}
_INLINED: dict[str, Any] = {"forceinline": True, "no_cpython_wrapper": True, "_nrt": False}


def kernel(function: Callable[..., Any]) -> Any:
    """A compiled function that Python calls: it releases the GIL and is cached on disk."""
    dispatcher = numba.njit(nogil=True, **OPTIONS)(function)
    keep_on_disk(dispatcher, function)
    return dispatcher


def inlined(function: Callable[..., Any]) -> Any:
    """A helper that only compiled code calls, merged into its callers. It cannot allocate arrays."""
    return numba.njit(**_INLINED, **OPTIONS)(function)


def keep_on_disk(compiled: Any, function: Callable[..., Any]) -> None:
    """Cache compiled code. A closure may hold only integers and booleans."""
    # Variants of one closure need their own symbols, or code cached by two processes can clash.
    function.__qualname__ += "".join(f"_{cell.cell_contents:d}" for cell in function.__closure__ or ())
    with suppress(RuntimeError):  # no writable cache folder: compile in every process instead
        compiled._cache = _ImportAwareCache(function)


class _ImportAwareCache(FunctionCache):
    """numba's own cache goes stale when a callee in another file changes; this one follows imports."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        files: Any = self._cache_file
        files._source_stamp = _fingerprint(Path(inspect.getfile(function)))
        # numba numbers a function's variants, so two processes compiling at once could swap their code.
        files._data_name = lambda _: f"{self._impl.filename_base}.{uuid.uuid4().hex[:12]}.nbc"

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # numba would first import its whole compiler, which takes half a second; loading needs only this.
        rtsys.initialize(target_context)
        loaded = self._load_overload(sig, target_context)
        if loaded is None:
            _announce_compiling()
        return loaded


@cache
def _announce_compiling() -> None:
    notice("Compiling for this machine. That happens once; later runs start at once.")


@cache
def _fingerprint(source: Path) -> bytes:
    text = source.read_text(encoding="utf-8")
    digest = hashlib.sha256(text.encode())
    for module in _IMPORT.findall(text):
        imported = _PACKAGE.joinpath(*module.split(".")).with_suffix(".py")
        if "." in module and imported.exists():  # top-level modules hold no compiled code
            digest.update(_fingerprint(imported))
    return digest.digest()
