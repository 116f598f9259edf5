"""Fixed-length SIMD vectors for numba.

Every operation is exactly rounded and works lane by lane, so a result depends neither on an agent's position
in a vector nor on the processor. A scalar operand is copied into every lane.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.extending import lower_builtin, type_callable

from distsim.compiled.internals import cast, declare, hold_as_value, items_of, tuple_of

LANES = 16
"""Agents per vector: two AVX2 registers, whose independent chains of arithmetic overlap."""

intrinsic: Any = extending.intrinsic  # callers leave out the first parameter, which mypy cannot know
INT32 = ir.IntType(32)
BYTE_POINTER = ir.IntType(8).as_pointer()


class Vector(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype}, {lanes})")


hold_as_value(Vector, lambda vector, llvm_type: ir.VectorType(llvm_type(vector.dtype), vector.lanes))


def _shuffle(builder: Any, first: Any, second: Any, picks: Any) -> Any:
    picks = list(picks)
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(INT32, len(picks)), picks))


def _is_mask(kind: Any) -> bool:
    return isinstance(kind, Vector) and kind.dtype == types.boolean


def _common(*kinds: Any) -> Vector | None:
    """The type in which an operation works. Beside a number, a condition counts as 0 or 1."""
    vectors = [kind for kind in kinds if isinstance(kind, Vector)]
    if not vectors or not all(isinstance(kind, Vector | types.Number | types.Boolean) for kind in kinds):
        return None
    vector = next((one for one in vectors if not _is_mask(one)), Vector(types.float32, vectors[0].lanes))
    has_fractions = any(isinstance(kind, types.Float) for kind in kinds)
    return None if has_fractions and isinstance(vector.dtype, types.Integer) else vector


def broadcast(context: Any, builder: Any, value: Any, kind: Any, vector: Vector) -> Any:
    if _is_mask(kind) and vector.dtype == types.float32:
        return builder.uitofp(value, context.get_value_type(vector))
    if isinstance(kind, Vector):
        assert kind == vector, f"{kind} mixed with {vector}"
        return value
    empty = ir.Constant(context.get_value_type(vector), ir.Undefined)
    first = builder.insert_element(empty, cast(context, builder, value, kind, vector.dtype), INT32(0))
    return _shuffle(builder, first, empty, [0] * vector.lanes)


def _call(builder: Any, name: str, *values: Any, returns: Any = None) -> Any:
    kind = values[0].type
    suffix = f"v{kind.count}{kind.element.intrinsic_name}"
    signature = ir.FunctionType(returns or kind, [value.type for value in values])
    return builder.call(declare(builder, f"llvm.{name}.{suffix}", signature), values)


def _define_operator(symbols: list[Any], emit: Callable[..., Any], compares: bool = False) -> None:
    def common(*kinds: Any) -> Any:
        is_logic = symbols[0] in (operator.and_, operator.or_, operator.xor)
        if is_logic and all(_is_mask(kind) or isinstance(kind, types.Boolean) for kind in kinds):
            return next(filter(_is_mask, kinds), None)
        return _common(*kinds)

    def typer(left: Any, right: Any) -> Any:
        vector = common(left, right)
        return Vector(types.boolean, vector.lanes) if vector and compares else vector

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = common(*signature.args)
        operands = [
            broadcast(context, builder, *pair, vector) for pair in zip(values, signature.args, strict=True)
        ]
        return emit(builder, isinstance(vector.dtype, types.Float), *operands)

    for symbol in symbols:
        type_callable(symbol)(lambda _: typer)
        lower_builtin(symbol, Vector, Vector)(lower)
        for scalar in types.Number, types.Boolean:
            lower_builtin(symbol, Vector, scalar)(lower_builtin(symbol, scalar, Vector)(lower))


def _instruction(on_floats: str, on_integers: str) -> Callable[..., Any]:
    return lambda builder, floats, a, b: getattr(builder, on_floats if floats else on_integers)(a, b)


def _comparison(sign: str) -> Callable[..., Any]:
    return lambda builder, floats, a, b: (builder.fcmp_ordered if floats else builder.icmp_unsigned)(
        sign, a, b
    )


_define_operator([operator.add, operator.iadd], _instruction("fadd", "add"))
_define_operator([operator.sub, operator.isub], _instruction("fsub", "sub"))
_define_operator([operator.mul, operator.imul], _instruction("fmul", "mul"))
_define_operator([operator.truediv, operator.itruediv], _instruction("fdiv", ""))
_define_operator([operator.mod], _instruction("", "urem"))
_define_operator([operator.and_, operator.iand], _instruction("", "and_"))
_define_operator([operator.or_, operator.ior], _instruction("", "or_"))
_define_operator([operator.xor], _instruction("", "xor"))
_define_operator([operator.lshift], _instruction("", "shl"))
_define_operator([operator.rshift], _instruction("", "lshr"))
_define_operator([operator.lt], _comparison("<"), compares=True)
_define_operator([operator.gt], _comparison(">"), compares=True)
_define_operator([operator.le], _comparison("<="), compares=True)
_define_operator([operator.ge], _comparison(">="), compares=True)
_define_operator([operator.eq], _comparison("=="), compares=True)
_define_operator(
    [operator.ne], lambda builder, *rest: builder.not_(_comparison("==")(builder, *rest)), compares=True
)


def _define_unary(symbol: Any, emit: Callable[..., Any]) -> None:
    type_callable(symbol)(lambda _: lambda vector: vector if isinstance(vector, Vector) else None)
    lower_builtin(symbol, Vector)(lambda context, builder, _, values: emit(builder, values[0]))


_define_unary(operator.invert, lambda builder, value: builder.not_(value))
_define_unary(operator.neg, lambda builder, value: builder.fneg(value))
_define_unary(abs, lambda builder, value: _call(builder, "fabs", value))


@intrinsic(prefer_literal=True)
def filled(_: Any, value: Any, dtype: Any, lanes: Any) -> Any:
    vector = Vector(dtype.dtype, lanes.literal_value)
    return vector(value, dtype, lanes), lambda context, builder, _, values: broadcast(
        context, builder, values[0], value, vector
    )


@intrinsic
def convert(_: Any, vector: Any, dtype: Any) -> Any:
    """Change the lanes' type. Integers count as signed beside floats, and as unsigned among themselves."""
    source, target = vector.dtype, Vector(dtype.dtype, vector.lanes)
    widens = target.dtype.bitwidth > source.bitwidth
    instruction = {
        (True, True): "fpext" if widens else "fptrunc",
        (True, False): "fptosi",
        (False, True): "sitofp",
        (False, False): "zext" if widens else "trunc",
    }[isinstance(source, types.Float), isinstance(target.dtype, types.Float)]
    return target(vector, dtype), lambda context, builder, _, values: getattr(builder, instruction)(
        values[0], context.get_value_type(target)
    )


@intrinsic
def reinterpret(_: Any, vector: Any, dtype: Any) -> Any:
    target = Vector(dtype.dtype, vector.lanes)
    return target(vector, dtype), lambda context, builder, _, values: builder.bitcast(
        values[0], context.get_value_type(target)
    )


def _lanewise(emit: Callable[..., Any], *kinds: Any) -> Any:
    vector: Any = _common(*kinds)
    return vector and (
        vector(*kinds),
        lambda context, builder, _, values: emit(
            builder, *(broadcast(context, builder, *pair, vector) for pair in zip(values, kinds, strict=True))
        ),
    )


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a · b + c, rounded once."""
    return _lanewise(lambda builder, *values: _call(builder, "fma", *values), a, b, c)


@intrinsic
def sqrt(_: Any, vector: Any) -> Any:
    return _lanewise(lambda builder, value: _call(builder, "sqrt", value), vector)


@intrinsic
def maximum(_: Any, a: Any, b: Any) -> Any:
    """The larger float; `b` where either is NaN."""
    return _lanewise(lambda builder, x, y: builder.select(builder.fcmp_ordered(">", x, y), x, y), a, b)


@intrinsic
def minimum(_: Any, a: Any, b: Any) -> Any:
    """The smaller float; `b` where either is NaN."""
    return _lanewise(lambda builder, x, y: builder.select(builder.fcmp_ordered("<", x, y), x, y), a, b)


@intrinsic
def where(_: Any, mask: Any, a: Any, b: Any) -> Any:
    if not _is_mask(mask):
        return None
    vector: Any = a if _is_mask(a) and _is_mask(b) else _common(mask, a, b)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        chosen = broadcast(context, builder, values[1], a, vector)
        return builder.select(values[0], chosen, broadcast(context, builder, values[2], b, vector))

    return vector and (vector(mask, a, b), emit)


@intrinsic
def any_lane(_: Any, mask: Any) -> Any:
    return types.boolean(mask), lambda context, builder, _, values: _call(
        builder, "vector.reduce.or", values[0], returns=ir.IntType(1)
    )


@intrinsic
def lane_bits(_: Any, mask: Any) -> Any:
    """An integer with a bit for each lane, the first lane's lowest."""
    return types.uint64(mask), lambda context, builder, _, values: builder.zext(
        builder.bitcast(values[0], ir.IntType(mask.lanes)), ir.IntType(64)
    )


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """The position of the lowest bit that is set."""
    return types.int64(bits), lambda context, builder, _, values: builder.cttz(values[0], ir.IntType(1)(0))


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The lanes' sum, in a fixed order: halves are added until one lane is left."""
    add = "fadd" if isinstance(vector.dtype, types.Float) else "add"

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        value = values[0]
        while (lanes := value.type.count) > 1:
            zeros, half = ir.Constant(value.type, None), (lanes + 1) // 2
            halves = (_shuffle(builder, value, zeros, range(first, first + half)) for first in (0, half))
            value = getattr(builder, add)(*halves)
        return builder.extract_element(value, INT32(0))

    return vector.dtype(vector), emit


@intrinsic(prefer_literal=True)
def some_lanes(_: Any, vector: Any, first: Any, lanes: Any) -> Any:
    picks = range(first.literal_value, first.literal_value + lanes.literal_value)
    return Vector(vector.dtype, len(picks))(
        vector, first, lanes
    ), lambda context, builder, _, values: _shuffle(builder, values[0], values[0], picks)


@intrinsic
def joined(_: Any, low: Any, high: Any) -> Any:
    return Vector(low.dtype, 2 * low.lanes)(low, high), lambda context, builder, _, values: _shuffle(
        builder, values[0], values[1], range(2 * low.lanes)
    )


@intrinsic
def transposed(_: Any, vectors: Any) -> Any:
    """Four vectors of eight lanes, read as two 4×4 matrices side by side, each transposed."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        a, b, c, d = items_of(builder, values[0])
        interleaved = [
            [
                _shuffle(builder, low, high, [lane + half for lane in (0, 8, 1, 9, 4, 12, 5, 13)])
                for low, high in ((a, b), (c, d))
            ]
            for half in (0, 2)
        ]
        columns = [
            _shuffle(builder, low, high, [lane + half for lane in (0, 1, 8, 9, 4, 5, 12, 13)])
            for low, high in interleaved
            for half in (0, 2)
        ]
        return tuple_of(context, builder, vectors, columns)

    return vectors(vectors), emit


@intrinsic(prefer_literal=True)
def every_nth(_: Any, vector: Any, first: Any, step: Any) -> Any:
    picks = range(first.literal_value, vector.lanes, step.literal_value)
    return Vector(vector.dtype, len(picks))(
        vector, first, step
    ), lambda context, builder, _, values: _shuffle(builder, values[0], values[0], picks)


@intrinsic
def opaque(_: Any, counter: Any) -> Any:
    """The same integer, hidden from LLVM so that it leaves a loop rolled.

    Unrolling a short loop of unpredictable length doubles its mispredicted branches.
    """
    return counter(counter), lambda context, builder, _, values: builder.asm(
        ir.FunctionType(values[0].type, [values[0].type]), "", "=r,0", values, side_effect=False
    )
