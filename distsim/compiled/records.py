"""Named scalars and arrays behind one pointer, which compiled code reads as attributes."""

import ctypes
from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.imputils import lower_setattr_generic
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, lower_getattr_generic, models, register_model
from numba.np.arrayobj import populate_array
from numba.np.numpy_support import as_dtype

_SLOT = {types.int64: ctypes.c_int64, types.uint64: ctypes.c_uint64, types.float64: ctypes.c_double}


class RecordType(types.Type):
    """Fields are 64-bit scalars or C-contiguous arrays. An array takes a slot, and one more per axis."""

    def __init__(self, **fields: Any) -> None:
        self.fields = fields
        self.slots: dict[str, int] = {}
        count = 0
        for name, kind in fields.items():
            self.slots[name] = count
            count += 1 + getattr(kind, "ndim", 0)
        super().__init__(f"Record({', '.join(fields)})")

    @property
    def key(self) -> Any:
        return tuple(self.fields.items())


class Packer:
    """Lays values out as a `RecordType` says."""

    def __init__(self, kind: RecordType) -> None:
        self._arrays = [
            (name, (as_dtype(field.dtype), field.ndim) if isinstance(field, types.Array) else None)
            for name, field in kind.fields.items()
        ]
        slots = [
            _SLOT.get(field, ctypes.c_int64)
            for field in kind.fields.values()
            for _ in range(1 + getattr(field, "ndim", 0))
        ]
        fields = [(f"slot{index}", slot) for index, slot in enumerate(slots)]
        self._layout = type("Layout", (ctypes.Structure,), {"_fields_": fields})

    def pack(self, values: dict[str, Any]) -> ctypes.Structure:
        """The record keeps its arrays alive."""
        slots = []
        for name, form in self._arrays:
            value = values[name]
            if form is None:
                slots.append(value)
            else:
                assert (value.dtype, value.ndim) == form and value.flags.c_contiguous, name
                slots += [value.ctypes.data, *value.shape]
        record = self._layout(*slots)
        record.values = values
        return record


register_model(RecordType)(models.OpaqueModel)


@infer_getattr
class _FieldTypes(AttributeTemplate):
    key = RecordType

    def generic_resolve(self, record: RecordType, name: str) -> Any:
        return record.fields.get(name)


def _slot(context: Any, builder: Any, pointer: Any, index: int, kind: Any) -> Any:
    return builder.bitcast(
        builder.gep(pointer, [cgutils.intp_t(8 * index)]), context.get_value_type(kind).as_pointer()
    )


@lower_getattr_generic(RecordType)
def _get_field(context: Any, builder: Any, record: RecordType, pointer: Any, name: str) -> Any:
    kind, first = record.fields[name], record.slots[name]
    if not isinstance(kind, types.Array):
        return builder.load(_slot(context, builder, pointer, first, kind))
    shape = [
        builder.load(_slot(context, builder, pointer, first + 1 + axis, types.intp))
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
    builder.store(value, _slot(context, builder, values[0], record.slots[name], kind))
