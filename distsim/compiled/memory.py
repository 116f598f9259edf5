"""Move vectors between arrays and registers, and steer the caches."""

from typing import Any

from llvmlite import ir
from numba import types

from distsim.compiled.internals import cast, data_and_shape, declare, items_of
from distsim.compiled.vectors import BYTE_POINTER, INT32, Vector, intrinsic


def _address(context: Any, builder: Any, array_type: Any, array: Any, index: Any, index_type: Any) -> Any:
    """The address of an item of a C-contiguous array. An integer index counts through all of its axes."""
    data, shape = data_and_shape(context, builder, array_type, array)
    if isinstance(index_type, types.Tuple | types.UniTuple):
        row, column = (
            cast(context, builder, part, kind, types.intp)
            for part, kind in zip(items_of(builder, index), index_type.types, strict=True)
        )
        return builder.gep(data, [builder.add(builder.mul(row, builder.extract_value(shape, 1)), column)])
    return builder.gep(data, [cast(context, builder, index, index_type, types.intp)])


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """`lanes` consecutive items. There is no bounds check."""
    vector = Vector(array.dtype, lanes.literal_value)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = _address(context, builder, array, values[0], values[1], index)
        return builder.load(builder.bitcast(pointer, context.get_value_type(vector).as_pointer()), align=1)

    return vector(array, index, lanes), emit


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    assert array.dtype == vector.dtype

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointer = _address(context, builder, array, values[0], values[1], index)
        builder.store(values[2], builder.bitcast(pointer, values[2].type.as_pointer()), align=1)

    return types.void(array, index, vector), emit


@intrinsic
def stream(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Store past the caches, aligned to the vector's size or to 64 bytes. Call `fence` afterwards."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointer = _address(context, builder, array, values[0], values[1], index)
        aligned = min(64, vector.lanes * vector.dtype.bitwidth // 8)
        written = builder.store(
            values[2], builder.bitcast(pointer, values[2].type.as_pointer()), align=aligned
        )
        written.set_metadata("nontemporal", builder.module.add_metadata([INT32(1)]))

    return types.void(array, index, vector), emit


@intrinsic
def fence(_: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.fence("seq_cst")

    return types.void(), emit


@intrinsic
def add_atomically(_: Any, array: Any, index: Any, amount: Any) -> Any:
    """Add to an integer that other threads share, and return what it held before."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = _address(context, builder, array, values[0], values[1], index)
        return builder.atomic_rmw(
            "add", pointer, cast(context, builder, values[2], amount, array.dtype), "monotonic"
        )

    return array.dtype(array, index, amount), emit


@intrinsic
def look_up(_: Any, array: Any, indices: Any) -> Any:
    """One item per lane, from a C-contiguous array."""
    vector = Vector(array.dtype, indices.lanes)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        found = ir.Constant(context.get_value_type(vector), ir.Undefined)
        for lane in map(INT32, range(vector.lanes)):
            index = builder.extract_element(values[1], lane)
            item = builder.load(_address(context, builder, array, values[0], index, indices.dtype))
            found = builder.insert_element(found, item, lane)
        return found

    return vector(array, indices), emit


def _prefetcher(locality: int) -> Any:
    @intrinsic
    def fetch(_: Any, array: Any, index: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
            pointer = _address(context, builder, array, values[0], values[1], index)
            kind = ir.FunctionType(ir.VoidType(), [BYTE_POINTER, INT32, INT32, INT32])
            function = declare(builder, "llvm.prefetch.p0", kind)
            builder.call(function, [builder.bitcast(pointer, BYTE_POINTER), *map(INT32, (0, locality, 1))])

        return types.void(array, index), emit

    return fetch


prefetch = _prefetcher(3)
"""Start to fetch `array[index]` into the cache. The index may lie outside the array."""
prefetch_once = _prefetcher(0)
"""The same for data that is used once, and should not push other data out of the shared cache."""
