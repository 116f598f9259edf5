"""Pickle the user's functions, classes and modules by value, as they are now, and never by name.

cloudpickle does so only for `__main__`, and hands a worker the class or numba function that it had before.
"""

import pickle
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum
from functools import cached_property, lru_cache
from io import BytesIO
from operator import attrgetter
from types import CellType, FunctionType, GetSetDescriptorType, MemberDescriptorType, ModuleType
from typing import Any

import cloudpickle

from distsim.usercode import rebuilding
from distsim.usercode.bytecode import read_bytecode
from distsim.usercode.contents import GLOBAL_GENERATOR
from distsim.usercode.libraries import LOOK_UP, is_from_library, is_own
from distsim.usercode.members import (
    UNBOUND,
    contents_of,
    imported_by,
    is_plain_class,
    library_modules_of,
    state_of,
)
from distsim.usercode.survey import Survey
from distsim.usercode.wrappers import jitted_recipe_of, overloads_of, recipe_of

_PLACE = ("__name__", "__file__", "__package__")
_FUNCTION_STATE = ("__defaults__", "__kwdefaults__", "__dict__", "__name__", "__qualname__", "__doc__")
_CLASS_SHAPE = ("__module__", "__doc__", "__slots__", "__orig_bases__")
_NEVER_COPIED = {"__builtins__", "__loader__", "__spec__", "__path__", "_abc_impl", "__del__"}
_PICKLING = ("__reduce__", "__reduce_ex__", "__getstate__", "__setstate__", "__getnewargs__")
_READ_ANY_GLOBAL = {"globals", "eval", "exec"}


class ByValue(cloudpickle.Pickler):
    def __init__(self, root: Any) -> None:
        self._root, self._file = root, BytesIO()
        super().__init__(self._file, pickle.HIGHEST_PROTOCOL)
        self._twins: dict[int, Any] = {}
        self._wrappers: dict[int, Any] = {}

    @cached_property
    def survey(self) -> Survey:
        return Survey.of(self._root)

    def dumps(self) -> bytes:
        self.dump(self._root)
        return self._file.getvalue()

    def reducer_override(self, value: Any) -> Any:
        if recipe := jitted_recipe_of(value):
            # numba may compile at once, and knows a call of a function by itself only while that is unbound.
            wrapped = recipe[1][0]
            self._wrappers[id(wrapped)] = value
            names = [name for name, held in getattr(wrapped, "__globals__", {}).items() if held is value]
            return *recipe, (wrapped, names), None, None, rebuilding.bind_to_itself
        if recipe := recipe_of(value):
            return recipe
        if isinstance(value, FunctionType) and not is_own(value) and _is_action_of_a_rule(value):
            return rebuilding.imported, (value.__module__, f"{value.__qualname__}.action")
        if isinstance(value, FunctionType) and (is_own(value) or not is_from_library(value)):
            return self._function(value)
        if isinstance(value, ModuleType) and is_own(value):
            return self._module(value)
        if isinstance(value, type) and is_own(value) and not issubclass(value, BaseException):
            return self._class(value)  # an error must be the driver's own class when it comes back
        is_bare = type(value) is object or (not callable(value) and getattr(value, "__dict__", None) == {})
        if is_bare and (place := _markers(len(sys.modules)).get(id(value))):
            return rebuilding.imported, place[:2]
        if value is GLOBAL_GENERATOR:
            return rebuilding.imported, ("numpy.random", "random.__self__")
        if self.is_copied_raw(type(value)):
            return rebuilding.new_object, (type(value),), state_of(value), None, None, rebuilding.fill_object
        return super().reducer_override(value)

    def is_copied_raw(self, kind: Any) -> bool:
        """Past its `__new__`, which pickle calls with no arguments: SciPy's Normal would lose its mean."""
        is_usual = all(getattr(kind, name, None) is getattr(object, name, None) for name in _PICKLING)
        return is_usual and (is_own(kind) or isinstance(kind.__new__, FunctionType)) and is_plain_class(kind)

    def can_copy(self, value: Any) -> bool:
        """Not so for a lock, an open file or a generator."""
        if (
            callable(value)
            or isinstance(value, ModuleType)
            or type(value) in self.dispatch_table
            or recipe_of(value)
        ):
            return True
        try:
            return bool(value.__reduce_ex__(pickle.HIGHEST_PROTOCOL))
        except (TypeError, pickle.PicklingError):
            return False

    def _function(self, function: FunctionType) -> Any:
        """Functions that share globals or a cell do so again."""
        bytecode, home = read_bytecode(function.__code__), function.__globals__
        module = home.get("__name__", "__main__")
        cells = [self._twins.setdefault(id(cell), CellType()) for cell in function.__closure__ or ()]
        state: dict[str, Any] = {
            "cells": contents_of(function),
            "attributes": {name: getattr(function, name) for name in _FUNCTION_STATE},
        }
        namespace: Any = _Imported(module, "__dict__")  # a library's decorator keeps the library's globals
        if is_own(function):
            namespace = self._twins.setdefault(id(home), {key: home[key] for key in _PLACE if key in home})
            names = [read.variable for read in bytecode.reads if read.is_global]
            names = names if _READ_ANY_GLOBAL.isdisjoint(names) else list(home)
            wrapper = self._wrappers.get(id(function), UNBOUND)
            imports = {tuple(line): imported_by(function, line) for line in bytecode.imports}
            state |= {
                "libraries": [one for read in bytecode.reads for one in library_modules_of(function, read)],
                "globals": self._members(
                    home, [name for name in names if home.get(name) is not wrapper], module
                ),
                "imports": {line: found for line, found in imports.items() if found and is_own(found)},
                "overloads": overloads_of(function),
            }
        arguments = function.__code__, namespace, cells
        return rebuilding.new_function, arguments, state, None, None, rebuilding.fill_function

    def _module(self, module: ModuleType) -> Any:
        """Only what some code may read, since a module holds much else."""
        names = vars(module) if LOOK_UP in self.survey.hazards else sorted(self.survey.attributes)
        held = self._members(vars(module), [*names, "__getattr__", *_PLACE], module.__name__)
        return ModuleType, (module.__name__,), held, None, None, rebuilding.set_attributes

    def _members(self, home: Mapping[str, Any], names: Iterable[str], module: str, prefix: str = "") -> Any:
        return {
            name: home[name] if self.can_copy(home[name]) else _Imported(module, prefix + name)
            for name in names
            if name in home and name not in _NEVER_COPIED
        }

    def _class(self, kind: type) -> Any:
        slots = MemberDescriptorType | GetSetDescriptorType
        names = [name for name, value in vars(kind).items() if not isinstance(value, slots)]
        held = self._members(vars(kind), names, kind.__module__, f"{kind.__qualname__}.")
        shape = {name: held.pop(name) for name in _CLASS_SHAPE if name in held}
        shape["__qualname__"] = kind.__qualname__
        members = {}
        if issubclass(kind, Enum):
            shape |= {name: member.value for name, member in kind.__members__.items()}
            members = {name: vars(member) for name, member in kind.__members__.items()}
            is_enums = {name for name in held if name[0] == name[-1] == "_" and name[1] != "_"} | {"__new__"}
            held = {name: value for name, value in held.items() if name not in is_enums | members.keys()}
        return (
            rebuilding.new_class,
            (type(kind), kind.__name__, kind.__bases__, shape),
            (held, members),
            None,
            None,
            rebuilding.fill_class,
        )


def _is_action_of_a_rule(function: FunctionType) -> bool:
    """The name of a model's function leads to what `@rule` made of it."""
    with suppress(AttributeError, KeyError):
        return attrgetter(f"{function.__qualname__}.action")(sys.modules[function.__module__]) is function
    return False


@dataclass
class _Imported:
    """Stands for what cannot travel, such as a module's lock. A worker takes its own from the module."""

    module: str
    name: str

    def __reduce__(self) -> Any:
        if self.module == "__main__" or self.module not in sys.modules or "<locals>" in self.name:
            raise pickle.PicklingError(f"cannot pickle {self.name}")
        return rebuilding.imported, (self.module, self.name)


@lru_cache(maxsize=1)
def _markers(_modules: int) -> dict[int, tuple[str, str, object]]:
    """Where libraries keep each bare object that means "not given". A copy of it would mean nothing."""
    return {
        id(value): (module, name, value)
        for module, home in list(sys.modules.items())
        if isinstance(home, ModuleType) and not is_own(home)
        for name, value in list(vars(home).items())
        if type(value) is object or type(value).__module__ == module
    }
