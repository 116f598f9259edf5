"""What runs is a private copy of a user's code, which has compiled and cached nothing under old values."""

import pickle
from functools import cache
from io import BytesIO
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from distsim.usercode.definitions import ByValue
from distsim.usercode.keeping import kept, values_of
from distsim.usercode.libraries import is_own
from distsim.usercode.members import library_base
from distsim.usercode.wrappers import jitted_recipe_of, recipe_of

_LARGEST_COPIED_BYTES = 2**24
# Other libraries' objects are shared with the original. Those of these may hold the user's functions.
_HOLDERS = {"builtins", "functools", "types", "collections", "argparse", "dataclasses", ByValue.__module__}


def private_copy(code: Any, is_rule: bool) -> Any:
    """In it, `np.empty` gives NaN, and a rule's helpers check indices, round exactly and use one thread."""
    return _Copier(code, is_rule, is_compiled=is_rule).copy()


class _Copier(ByValue):
    """What it does not pickle, it hands over through a list."""

    def __init__(self, root: Any, is_rule: bool, is_compiled: bool, keeps_jitted: bool = True) -> None:
        super().__init__(root)
        self._is_rule, self._is_compiled, self._keeps_jitted = is_rule, is_compiled, keeps_jitted
        self._handed: dict[int, tuple[Any, Any]] = {}

    def copy(self) -> Any:
        reader: Any = _Reader(BytesIO(self.dumps()))
        reader.handed = self._handed
        return reader.load()

    def persistent_id(self, value: Any) -> int | None:
        if type(value) in (str, int, float, bytes, tuple, list, dict):
            return None
        if id(value) not in self._handed and (twin := self._twin(value)) is not None:
            self._handed[id(value)] = value, twin
        return id(value) if id(value) in self._handed else None

    def reducer_override(self, value: Any) -> Any:
        recipe = super().reducer_override(value)
        if self._is_rule and jitted_recipe_of(value) and recipe[1][1] == "jit":
            recipe[1][3].update(parallel=False, boundscheck=True, fastmath=False)
        return recipe

    def is_copied_raw(self, kind: Any) -> bool:
        """How the user's class pickles itself is for other processes, and may leave something out."""
        return library_base(kind) is None and is_own(kind)

    def can_copy(self, value: Any) -> bool:
        return True

    def _twin(self, value: Any) -> Any:
        if jitted_recipe_of(value):
            if not self._keeps_jitted:
                return None
            key = "helper", self._is_rule, values_of(value)
            return kept(key, _Copier(value, self._is_rule, is_compiled=True, keeps_jitted=False).copy)
        if type(value) is np.ndarray and not value.dtype.hasobject:
            # Compiled code reads a large array where it lies, so must have its own.
            return value.copy("K") if self._is_compiled or value.nbytes <= _LARGEST_COPIED_BYTES else value
        if value is np or value is np.empty or value is np.empty_like:
            return self._without_garbage(value)
        if isinstance(value, type):
            return value if not is_own(value) or issubclass(value, BaseException) else None
        if (
            isinstance(value, FunctionType | ModuleType | np.vectorize)
            or is_own(type(value))
            or recipe_of(value)
        ):
            return None
        is_holder = type(value).__module__ in _HOLDERS and super().can_copy(value)
        return None if is_holder else value

    def _without_garbage(self, value: Any) -> Any:
        if value is not np:
            return getattr(_careful_numpy(), value.__name__)
        return np if self.survey.attributes.isdisjoint({"empty", "empty_like"}) else _careful_numpy()


class _Reader(pickle.Unpickler):
    handed: dict[int, tuple[Any, Any]]

    def persistent_load(self, key: int) -> Any:
        return self.handed[key][1]


@cache
def _careful_numpy() -> ModuleType:
    from distsim.usercode import blanks

    module = ModuleType("numpy")
    vars(module).update(vars(np), empty=blanks.empty, empty_like=blanks.empty_like)
    return module
