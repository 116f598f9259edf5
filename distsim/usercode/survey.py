"""Follow a user's code to everything that it reads, and hash it on the way."""

from collections import ChainMap
from collections.abc import MutableMapping
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
import xxhash

from distsim.usercode import libraries
from distsim.usercode.bytecode import Import, Read, read_bytecode
from distsim.usercode.contents import GLOBAL_GENERATOR, array_digest, content_of, is_generator, library_name
from distsim.usercode.libraries import Hazard, hazard_of, is_own, package_of
from distsim.usercode.members import (
    Members,
    Reach,
    caches_of,
    imported_by,
    library_base,
    members_of,
    variable_of,
)
from distsim.usercode.wrappers import overloads_of, recipe_of

_PLAIN = {type(None), bool, int, float, complex, str, bytes, range, type(...)}
_ENTRY_POINTS = {"log_likelihoods"}


class Survey:
    """Which object an attribute is taken from shows only at run time. So a member of any class, instance
    or module that is reached counts as read when its name is among the attributes of any code reached.
    """

    def __init__(self, root: Any) -> None:
        self._root = root
        self.hazards: list[Hazard] = []
        self.is_whole = False
        self.opaque: list[Any] = []
        self.attributes = set(_ENTRY_POINTS)
        self._hash = xxhash.xxh3_128()
        self._seen: MutableMapping[int, tuple[int, Any]] = {}  # keeping a value keeps its id its own
        self._count = 0
        self._waiting: list[Members] = []
        self._members: set[str] = set()
        self._libraries: list[ModuleType] = []
        self._is_in_library = False

    @classmethod
    def of(cls, code: Any) -> "Survey":
        survey = cls(code)
        try:
            survey._add(code)
            survey._add_members()
            survey.is_whole = True
        except RecursionError:
            survey.hazards.append(Hazard("its objects are nested too deeply to follow"))
        except Exception as error:  # following an object can run its code, which may do anything
            survey.hazards.append(Hazard(f"reading its objects raised {type(error).__name__}"))
        return survey

    @property
    def digest(self) -> str:
        return f"xxh3:{self._hash.hexdigest()}"

    def _write(self, *plain: Any) -> None:
        self._hash.update(ascii(plain).encode())

    def _add_members(self) -> None:
        self._add_waiting(Reach.NAMED)
        self.hazards += libraries.hazards_among(self.attributes, self._libraries)
        self.hazards += libraries.hazards_of_methods(self.attributes - self._members)
        sure = len(self.hazards)
        self._add_waiting(Reach.POSSIBLE)
        possible = [*self.hazards[sure:], *libraries.hazards_among(self.attributes, self._libraries)]
        self._add_waiting(Reach.UNNAMED)
        # Code is refused only for what it surely does.
        self.hazards[sure:] = [hazard._replace(is_unrepeatable=False) for hazard in possible]

    def _add_waiting(self, reach: Reach) -> None:
        added = True
        while added:
            added = False
            for number, members in enumerate(self._waiting):  # which grows meanwhile
                for name, value in members.take(self.attributes, reach):
                    added = True
                    self._members.add(name)
                    self._write(number, name)
                    self._add(value)

    def _add(self, value: Any) -> None:
        kind = type(value)
        if kind in _PLAIN:
            self._write(value)
        elif kind is tuple:
            self._add_items(value)
        elif kind in (np.ndarray, np.memmap) and not value.dtype.hasobject:
            self._write(array_digest(value))
        elif isinstance(value, np.generic | np.dtype) and package_of(kind) == "numpy":
            self._write(array_digest(np.asarray(value)) if isinstance(value, np.generic) else repr(value))
        elif known := self._seen.get(id(value)):
            self._write("again", known[0])
        else:
            self._count += 1
            self._seen[id(value)] = self._count, value
            self._add_object(value)

    def _add_items(self, items: Any) -> None:
        self._write(type(items).__name__, len(items))
        if _PLAIN.issuperset(map(type, items)):
            self._write(*items)
        else:
            for item in items:
                self._add(item)

    def _add_object(self, value: Any) -> None:
        kind = type(value)
        if kind is list:
            self._add_items(value)
        elif kind is dict:
            self._add_items(list(value))
            self._add_items(list(value.values()))
        elif kind in (set, frozenset):
            self._add((kind.__name__, *sorted(value, key=self._rank)))
        elif isinstance(value, ModuleType):
            self._add_module(value)
        elif recipe := recipe_of(value):
            self._add(recipe[1])
        elif isinstance(value, type):
            self._add_class(value, is_called=not self._is_in_library)
        elif kind is FunctionType:
            self._add_function(value)
        elif is_own(kind):
            self._add_instance(value)
        elif name := library_name(value):
            self._add_library_name(name)
        else:
            self._add_class(kind)
            self._add_content(value)

    def _rank(self, item: Any) -> str:
        """An order for the items of a set, whose own order changes from process to process."""
        if type(item) in _PLAIN:
            return repr(item)
        aside = Survey(self._root)
        aside._seen = ChainMap({}, self._seen)
        aside._add(item)
        aside._add_members()
        return aside.digest

    def _add_module(self, module: ModuleType) -> None:
        if is_own(module):
            self._write("module")
            self._waiting.append(members_of(module))
        else:
            self._write("library", module.__name__)
            self._libraries.append(module)

    def _add_class(self, kind: type, is_called: bool = False) -> None:
        if is_own(type(kind)):
            self._add_class(type(kind))
        for base in kind.__mro__ if is_own(kind) else [kind]:
            if not is_own(base):
                self._add_library_name(f"{base.__module__}.{base.__qualname__}")
                continue
            self._write(base.__name__)
            members = next((members for members in self._waiting if members.owner is base), None)
            if members is None:
                self._waiting.append(members := members_of(base))
            members.is_called |= is_called
            members.is_entry |= kind is self._root
            if library_base(kind) or self._is_in_library:
                members.methods = Reach.POSSIBLE
            elif kind not in type(self._root).__mro__:  # a helper object may be handed to a library
                members.methods = min(members.methods, Reach.UNNAMED)

    def _add_instance(self, value: Any) -> None:
        self._add_class(type(value))
        self._waiting.append(members_of(value))
        if library_base(type(value)):
            self._add_content(value)

    def _add_content(self, value: Any) -> None:
        if is_generator(value) and not self._is_in_library:
            self.hazards.append(libraries.OWN_GENERATOR)
        if value is GLOBAL_GENERATOR:
            return  # SciPy's distributions all hold NumPy's global generator
        self._waiting.append(caches_of(value))  # first, since looking may give the object a __dict__
        try:
            content = content_of(value)
        except Exception:
            self.opaque.append(value)
            self.hazards.append(Hazard(f"it uses a {type(value).__name__}, whose state cannot be read"))
            return
        outer = self._is_in_library
        self._is_in_library = outer or type(value).__module__ not in ("builtins", "functools", "types")
        self._add(content)
        self._is_in_library = outer

    def _add_function(self, function: FunctionType) -> None:
        bytecode, own = read_bytecode(function.__code__), is_own(function)
        if own:
            self._write(bytecode.digest)
            self.attributes |= bytecode.attributes
        elif name := library_name(function):
            self._add_library_name(name)
            return
        else:
            self._add_library_name(f"{function.__globals__.get('__name__')}.{function.__code__.co_qualname}")
        outer, self._is_in_library = self._is_in_library, not own
        for read in bytecode.reads:
            if own or not read.is_global:
                self._add_read(function, read)
        for statement in bytecode.imports if own else ():
            self._add_import(function, statement)
        self._add((function.__defaults__, function.__kwdefaults__, *(overloads_of(function) if own else ())))
        self._waiting.append(members_of(function))
        self._is_in_library = outer

    def _add_read(self, function: FunctionType, read: Read) -> None:
        name, value = variable_of(function, read)
        if isinstance(value, type) and is_own(value) and (read.attributes or read.variable == "__class__"):
            self._add_class(value)  # it is not called here
        elif name and not isinstance(value, ModuleType) and hazard_of(name):
            self._add_library_name(name)
        else:
            self._add(value)
        if read.is_called_bare and (hazard := libraries.hazard_of_bare_call(value)):
            self.hazards.append(hazard)
        if value is type:
            self.attributes.add("__class__")

    def _add_import(self, function: FunctionType, statement: Import) -> None:
        self.attributes.update(statement.names, statement.module.split("."))
        self._add(imported_by(function, statement))

    def _add_library_name(self, name: str) -> None:
        self._write(name)
        if (hazard := hazard_of(name)) and not (self._is_in_library and hazard.is_unrepeatable):
            self.hazards.append(hazard)
