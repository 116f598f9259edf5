"""The hash that version 0.1.0 recorded for a user's code, so that its folders can still be continued."""

import inspect
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
import xxhash

from distsim.usercode.bytecode import read_bytecode
from distsim.usercode.identity import identify
from distsim.usercode.libraries import is_own
from distsim.usercode.members import variable_of

_PLAIN = (type(None), bool, int, float, complex, str, bytes)


def released_digest(code: Any) -> str | None:
    """None unless that hash, of the source and the outermost variables, covered all that the code reads."""
    function = getattr(code, "py_func", code)
    if not isinstance(function, FunctionType) or function.__kwdefaults__ or vars(function):
        return None
    try:
        used, source = inspect.getclosurevars(function), inspect.getsource(function)
        if not _is_compiled_from_its_file(function):
            return None
    except (OSError, TypeError, ValueError, SyntaxError):
        return None
    state = {**used.globals, **used.nonlocals, "defaults": function.__defaults__}
    values = {
        name: value for name, value in state.items() if not (callable(value) or inspect.ismodule(value))
    }
    bytecode = read_bytecode(function.__code__)
    for read in bytecode.reads:
        value = variable_of(function, read._replace(attributes=()))[1]
        is_hashed = read.variable in values and values[read.variable] is value
        if not is_hashed and not _is_named_library(read.variable, value):
            return None
    if bytecode.imports or not _is_plain(values) or identify(function).unknown:
        return None
    digest = xxhash.xxh3_128()
    _add(digest, [source, values])
    return f"xxh3:{digest.hexdigest()}"


def _is_compiled_from_its_file(function: FunctionType) -> bool:
    """The file may have been edited since. Lambdas that share a line share their source."""
    code = function.__code__
    whole = compile("".join(inspect.findsource(function)[0]), "", "exec", dont_inherit=True)
    there = [inner for inner in _nested(whole) if inner.co_firstlineno == code.co_firstlineno]
    return [read_bytecode(inner).digest for inner in there if inner.co_name == code.co_name] == [
        read_bytecode(code).digest
    ]


def _nested(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _nested(constant)


def _is_named_library(variable: str, value: Any) -> bool:
    """The source must say which it is: `squash = np.tanh` outside the function could have been another."""
    if isinstance(value, ModuleType):
        return not is_own(value)
    package = (getattr(value, "__module__", None) or type(value).__module__).partition(".")[0]
    is_library = package in ("builtins", "math", "numpy", "numba", "scipy")
    return is_library and callable(value) and getattr(value, "__name__", None) == variable


def _is_plain(value: Any) -> bool:
    if type(value) is dict:
        return all(type(key) in _PLAIN for key in value) and _is_plain(list(value.values()))
    if type(value) in (list, tuple):
        return all(map(_is_plain, value))
    if type(value) is np.ndarray or isinstance(value, np.generic):
        return value.dtype.kind in "biufc"
    return type(value) in _PLAIN


def _add(digest: Any, value: Any) -> None:
    if isinstance(value, np.ndarray):
        digest.update(f"{value.dtype}{value.shape}".encode() + value.tobytes())
    elif isinstance(value, dict):
        digest.update(repr(list(value)).encode())
        _add(digest, list(value.values()))
    elif isinstance(value, list | tuple):
        digest.update(f"[{len(value)}".encode())
        for item in value:
            _add(digest, item)
    else:
        digest.update(f"{value!r},".encode())
