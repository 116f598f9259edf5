"""What unpickling calls, to put a user's definitions together again. Each is made empty and then filled, so
that it can refer to itself.
"""

import builtins
import sys
from importlib import import_module
from operator import attrgetter
from types import CellType, FunctionType, MemberDescriptorType, ModuleType
from typing import Any


def imported(module: str, name: str) -> Any:
    return attrgetter(name)(import_module(module))


class _Importer(dict[Any, ModuleType]):
    """Stands in for `__import__`, so that an import inside a function finds the copied module."""

    def __call__(self, name: str, home: Any = None, _: Any = None, names: Any = (), level: int = 0) -> Any:
        return self.get((name, level, tuple(names or ()))) or builtins.__import__(
            name, home, None, names, level
        )


def new_function(code: Any, namespace: dict[str, Any], cells: list[CellType]) -> FunctionType:
    if "__builtins__" not in namespace:
        namespace["__builtins__"] = vars(builtins) | {"__import__": _Importer()}
    function = FunctionType(code, namespace, closure=tuple(cells))
    if function.__module__ not in sys.modules:  # numba could not compile a recursive one
        function.__module__ = "__main__"
    return function


def fill_function(function: FunctionType, state: Any) -> None:
    function.__globals__.update(state.get("globals", {}))
    if imports := state.get("imports"):
        function.__globals__["__builtins__"]["__import__"].update(imports)
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        if name in state["cells"]:
            cell.cell_contents = state["cells"][name]
    set_attributes(function, state["attributes"])
    for implementation, options in state.get("overloads", ()):
        from numba.extending import overload

        overload(function, **options)(implementation)


def bind_to_itself(wrapper: Any, state: Any) -> None:
    function, names = state
    for name in names:
        function.__globals__[name] = wrapper


def new_class(metaclass: Any, name: str, bases: tuple[type, ...], shape: dict[str, Any]) -> type:
    namespace = metaclass.__prepare__(name, bases)
    for key, value in shape.items():
        namespace[key] = value
    return metaclass(name, bases, namespace)


def fill_class(kind: Any, state: Any) -> None:
    held, members = state
    set_attributes(kind, held)
    for name, attributes in members.items():
        vars(kind[name]).update(attributes)


def new_object(kind: type) -> Any:
    return object.__new__(kind)


def fill_object(value: Any, state: dict[str, Any]) -> None:
    for name, held in state.items():
        if isinstance(slot := getattr(type(value), name, None), MemberDescriptorType):
            slot.__set__(value, held)
        else:
            vars(value)[name] = held


def set_attributes(owner: Any, attributes: dict[str, Any]) -> None:
    for name, value in attributes.items():
        setattr(owner, name, value)
