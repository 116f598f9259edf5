"""What the user's classes, instances and modules hold, and what a function's variables stand for."""

import builtins
from argparse import Namespace
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from types import FunctionType, GetSetDescriptorType, MemberDescriptorType, ModuleType, SimpleNamespace
from typing import Any, cast

from distsim.usercode.bytecode import Import, Read
from distsim.usercode.contents import is_cache, without_caches
from distsim.usercode.libraries import hazard_of, is_own, is_written_in_python

_CONSTRUCTORS = {"__new__", "__init__", "__post_init__"}
_MAKE_INSTANCES = {"__class__", "replace"}
_IDLE = {"__repr__", "__hash__", "__setattr__", "__delattr__", "__getstate__", "__setstate__"}
_IDLE |= {"__reduce__", "__reduce_ex__", "__del__", "__init_subclass__", "__subclasshook__", "__annotate__"}
_BOOKKEEPING = {"_abc_impl", "_is_protocol", "_is_runtime_protocol", "_value2member_map_"}
_STATELESS_BASES = {"builtins.object", "abc.ABC", "typing.Generic", "typing.Protocol"}
UNBOUND = "<unbound>"


class Reach(IntEnum):
    """How sure it is that a member is used."""

    NAMED = 0
    POSSIBLE = 1
    """A constructor, what a library's base class may call, or a module's member with a name that is used."""
    UNNAMED = 2
    """Only a library could use it, as `astuple(self)` does."""
    NEVER = 3


@dataclass
class Members:
    """Those that a survey has yet to follow."""

    owner: Any
    left: dict[str, Any]
    methods: Reach = Reach.NEVER
    """For the methods of a class that no code names."""
    is_called: bool = False
    """The code may make an instance of this class. What other constructors did shows in the instances."""
    only_named: bool = False
    is_entry: bool = False
    """The class is itself the code: we make its instances, and use whatever it declares."""

    def take(self, attributes: set[str], reach: Reach) -> Iterator[tuple[str, Any]]:
        for name in sorted(name for name in self.left if self._reach(name, attributes) <= reach):
            value = self.left.pop(name)
            self.is_called |= isinstance(value, classmethod)
            yield name, value

    def _reach(self, name: str, attributes: set[str]) -> Reach:
        if isinstance(self.owner, ModuleType):
            return Reach.POSSIBLE if name in attributes or name == "__getattr__" else Reach.NEVER
        if name in attributes or name == "__wrapped__":
            return Reach.NAMED
        if self.is_entry and (name in _CONSTRUCTORS or not name.startswith("__")):
            return Reach.NAMED
        if self.only_named:
            return Reach.NEVER
        if name in _CONSTRUCTORS:
            return Reach.POSSIBLE if self.is_called or _MAKE_INSTANCES & attributes else Reach.NEVER
        is_method = isinstance(self.owner, type) and hasattr(type(self.left[name]), "__get__")
        if name.startswith("__") and name.endswith("__"):
            return Reach.NAMED if is_method and name not in _IDLE else Reach.NEVER
        return self.methods if is_method else Reach.UNNAMED


def members_of(owner: Any) -> Members:
    if isinstance(owner, ModuleType):
        return Members(owner, dict(vars(owner)))
    if isinstance(owner, FunctionType):
        return Members(owner, vars(owner) | {"__name__": owner.__name__})
    if isinstance(owner, type):
        slots = MemberDescriptorType | GetSetDescriptorType
        held = {name: value for name, value in vars(owner).items() if not isinstance(value, slots)}
        return Members(owner, {name: value for name, value in held.items() if name not in _BOOKKEEPING})
    for base in filter(is_own, type(owner).__mro__):
        for name, member in list(vars(base).items()):
            if isinstance(member, cached_property):  # so that its first use changes nothing
                with suppress(Exception):
                    getattr(owner, name)
    library = library_base(type(owner))
    return Members(owner, without_caches(library, state_of(owner)) if library else state_of(owner))


def caches_of(value: Any) -> Members:
    """What passes for a library's caches is the user's data if the user's code names it."""
    held = getattr(value, "__dict__", {})
    return Members(value, {name: held[name] for name in held if is_cache(name)}, only_named=True)


def state_of(instance: Any) -> dict[str, Any]:
    """Its `__dict__` and the slots that are set."""
    state = dict(vars(instance)) if type(instance).__dictoffset__ else {}
    for base in type(instance).__mro__:
        for name, member in vars(base).items() if "__slots__" in vars(base) else ():
            if isinstance(member, MemberDescriptorType):
                with suppress(AttributeError):
                    state[name] = member.__get__(instance)
    return state


def is_plain_class(kind: type) -> bool:
    """Whether `state_of` is all that an instance holds: no base is written in C."""
    return all(is_written_in_python(base) for base in kind.__mro__[:-1])


def library_base(kind: type) -> type | None:
    """A base class that may hold state and call methods out of our sight."""
    bases = (base for base in kind.__mro__ if not is_own(base))
    return next(
        (base for base in bases if f"{base.__module__}.{base.__name__}" not in _STATELESS_BASES), None
    )


def variable_of(function: FunctionType, read: Read) -> tuple[str | None, Any]:
    """The value, followed through modules and plain namespaces, with its dotted name if a library has it."""
    name, value = None, _bound_value(function, read)
    for attribute in read.attributes:
        if isinstance(value, ModuleType):
            name = None if is_own(value) else f"{value.__name__}.{attribute}"
            value = getattr(value, attribute, UNBOUND)
        elif type(value) in (Namespace, SimpleNamespace) and attribute in vars(value):
            name, value = None, vars(value)[attribute]
        else:
            is_library_class = isinstance(value, type) and not is_own(value)
            if is_library_class and hazard_of(method := f"{value.__module__}.{value.__name__}.{attribute}"):
                name = method
            break
    return name, value


def _bound_value(function: FunctionType, read: Read) -> Any:
    if read.is_global:
        return function.__globals__.get(read.variable, vars(builtins).get(read.variable, UNBOUND))
    return contents_of(function).get(read.variable, UNBOUND)


def contents_of(function: FunctionType) -> dict[str, Any]:
    """The variables of its closure that have a value."""
    contents = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):
            contents[name] = cell.cell_contents
    return contents


def library_modules_of(function: FunctionType, read: Read) -> Iterator[ModuleType]:
    """Those on the way to the value, such as `scipy.stats`, which a new process has yet to import."""
    value = _bound_value(function, read)
    for attribute in read.attributes:
        value = getattr(value, attribute, None) if isinstance(value, ModuleType) else None
        if isinstance(value, ModuleType) and not is_own(value):
            yield value


def imported_by(function: FunctionType, statement: Import) -> ModuleType | None:
    """What an import inside the function gives. None if it fails, as it will when the function runs."""
    importer = cast(Any, function).__builtins__["__import__"]
    try:
        return importer(statement.module, function.__globals__, None, statement.names, statement.level)
    except ImportError:
        return None
