"""Named scalars and arrays behind one pointer, which compiled code reads as attributes."""

import ctypes
from functools import cache
from struct import Struct
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from distsim.compiled.internals import array_at, cast, give_attributes, hold_as_pointer

_INT64 = ir.IntType(64)
_CODES = {types.int64: "q", types.uint64: "Q", types.float64: "d"}
_address: Any = ctypes.addressof
_from_buffer: Any = ctypes.c_char.from_buffer


class RecordType(types.Type):
    """Fields are 64-bit scalars or C-contiguous arrays. An array is its address, then its shape."""

    def __init__(self, **fields: Any) -> None:
        self.fields = fields
        self.offsets, self.size = {}, 0
        for name, kind in fields.items():
            self.offsets[name] = self.size
            self.size += 8 * (1 + getattr(kind, "ndim", 0))
        super().__init__(f"Record({', '.join(fields)})")

    @property
    def key(self) -> Any:
        return tuple(self.fields.items())

    def __hash__(self) -> int:
        return hash(self.name)  # hashing each field's type would cost more than a small run's tick


class Record:
    """Values laid out as a `RecordType` says, at `address`. It keeps its arrays alive."""

    def __init__(self, kind: RecordType, values: dict[str, Any]) -> None:
        self._layouts, whole = _layouts(kind)
        self._values = {name: values[name] for name in kind.fields}
        words: list[Any] = []
        for name, (_, _, form) in self._layouts.items():
            words += _array_words(name, values[name], form) if form else (values[name],)
        self._memory = bytearray(whole.pack(*words) or 8)
        self.address = _address(_from_buffer(self._memory))

    def update(self, values: dict[str, Any]) -> None:
        for name, value in values.items():
            layout, offset, form = self._layouts[name]
            if form is None:
                layout.pack_into(self._memory, offset, value)
            elif value is not self._values.get(name):
                layout.pack_into(self._memory, offset, *_array_words(name, value, form))
        self._values |= values


def _array_words(name: str, array: np.ndarray, form: Any) -> tuple[int, ...]:
    assert (array.dtype, array.ndim) == form and array.flags.c_contiguous, name
    return address_of(array), *array.shape


def address_of(array: np.ndarray) -> int:
    if array.flags.writeable and array.size:  # thrice as quick, which counts in a sweep of small runs
        return _address(_from_buffer(array))
    return array.ctypes.data


@cache
def _layouts(record: RecordType) -> tuple[dict[str, tuple[Struct, int, Any]], Struct]:
    """Of each field, and of the whole record."""
    layouts = {
        name: (Struct("q" * (1 + kind.ndim)), record.offsets[name], (np.dtype(str(kind.dtype)), kind.ndim))
        if isinstance(kind, types.Array)
        else (Struct(_CODES[kind]), record.offsets[name], None)
        for name, kind in record.fields.items()
    }
    return layouts, Struct("".join(layout.format for layout, _, _ in layouts.values()))


def _slot(context: Any, builder: Any, pointer: Any, offset: int, kind: Any) -> Any:
    return builder.bitcast(builder.gep(pointer, [_INT64(offset)]), context.get_value_type(kind).as_pointer())


def get_field(context: Any, builder: Any, record: RecordType, pointer: Any, name: str) -> Any:
    kind, first = record.fields[name], record.offsets[name]
    if not isinstance(kind, types.Array):
        return builder.load(_slot(context, builder, pointer, first, kind))
    shape = [
        builder.load(_slot(context, builder, pointer, first + 8 * (1 + axis), types.intp))
        for axis in range(kind.ndim)
    ]
    strides = [_INT64(np.dtype(str(kind.dtype)).itemsize)]
    for length in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], length))
    data = builder.load(_slot(context, builder, pointer, first, types.CPointer(kind.dtype)))
    return array_at(context, builder, kind, data, shape, strides)


def _set_scalar(context: Any, builder: Any, signature: Any, values: Any, name: str) -> None:
    record, given = signature.args
    kind = record.fields[name]
    value = cast(context, builder, values[1], given, kind)
    builder.store(value, _slot(context, builder, values[0], record.offsets[name], kind))


hold_as_pointer(RecordType)
give_attributes(RecordType, lambda record, name: record.fields.get(name), get_field, _set_scalar)
