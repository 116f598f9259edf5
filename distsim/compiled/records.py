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


class Record:
    """Values laid out as a `RecordType` says, at `address`. It keeps its arrays alive."""

    def __init__(self, kind: RecordType, values: dict[str, Any]) -> None:
        self._layouts, self._memory = _layouts(kind), ctypes.create_string_buffer(kind.size)
        self.address = ctypes.addressof(self._memory)
        self._values: dict[str, Any] = {}
        self.update({name: values[name] for name in kind.fields})

    def update(self, values: dict[str, Any]) -> None:
        for name, value in values.items():
            layout, offset, form = self._layouts[name]
            if form is None:
                layout.pack_into(self._memory, offset, value)
            elif value is not self._values.get(name):
                assert (value.dtype, value.ndim) == form and value.flags.c_contiguous, name
                layout.pack_into(self._memory, offset, address_of(value), *value.shape)
        self._values |= values


def address_of(array: np.ndarray) -> int:
    if array.flags.writeable and array.size:  # thrice as quick, which counts in a sweep of small runs
        return ctypes.addressof(ctypes.c_char.from_buffer(array.data))
    return array.ctypes.data


@cache
def _layouts(record: RecordType) -> dict[str, tuple[Struct, int, Any]]:
    return {
        name: (Struct("q" * (1 + kind.ndim)), record.offsets[name], (np.dtype(str(kind.dtype)), kind.ndim))
        if isinstance(kind, types.Array)
        else (Struct(_CODES[kind]), record.offsets[name], None)
        for name, kind in record.fields.items()
    }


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
