"""Named scalars and arrays behind one pointer, which compiled code reads as attributes."""

import ctypes
from functools import cache
from struct import Struct
from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.imputils import lower_setattr_generic
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, lower_getattr_generic, models, register_model
from numba.np.arrayobj import populate_array
from numba.np.numpy_support import as_dtype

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
            else:
                assert (value.dtype, value.ndim) == form and value.flags.c_contiguous, name
                layout.pack_into(self._memory, offset, value.ctypes.data, *value.shape)
        self._values |= values


@cache
def _layouts(record: RecordType) -> dict[str, tuple[Struct, int, Any]]:
    return {
        name: (Struct("q" * (1 + kind.ndim)), record.offsets[name], (as_dtype(kind.dtype), kind.ndim))
        if isinstance(kind, types.Array)
        else (Struct(_CODES[kind]), record.offsets[name], None)
        for name, kind in record.fields.items()
    }


register_model(RecordType)(models.OpaqueModel)


@infer_getattr
class _FieldTypes(AttributeTemplate):
    key = RecordType

    def generic_resolve(self, record: RecordType, name: str) -> Any:  # type: ignore[override]
        return record.fields.get(name)


def _slot(context: Any, builder: Any, pointer: Any, offset: int, kind: Any) -> Any:
    return builder.bitcast(
        builder.gep(pointer, [cgutils.intp_t(offset)]), context.get_value_type(kind).as_pointer()
    )


@lower_getattr_generic(RecordType)
def _get_field(context: Any, builder: Any, record: RecordType, pointer: Any, name: str) -> Any:
    kind, first = record.fields[name], record.offsets[name]
    if not isinstance(kind, types.Array):
        return builder.load(_slot(context, builder, pointer, first, kind))
    shape = [
        builder.load(_slot(context, builder, pointer, first + 8 * (1 + axis), types.intp))
        for axis in range(kind.ndim)
    ]
    strides = [cgutils.intp_t(as_dtype(kind.dtype).itemsize)]
    for length in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], length))
    array = context.make_array(kind)(context, builder)
    data = builder.load(_slot(context, builder, pointer, first, types.CPointer(kind.dtype)))
    populate_array(array, data=data, shape=shape, strides=strides, itemsize=strides[-1], meminfo=None)
    return array._getvalue()


@lower_setattr_generic(RecordType)
def _set_scalar(context: Any, builder: Any, signature: Any, values: Any, name: str) -> None:
    record, given = signature.args
    kind = record.fields[name]
    value = context.cast(builder, values[1], given, kind)
    builder.store(value, _slot(context, builder, values[0], record.offsets[name], kind))
