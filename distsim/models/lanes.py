"""The `me` that a rule is given: sixteen agents, whose attributes compile to vector loads and stores."""

import operator
from typing import Any, NamedTuple

from llvmlite import ir
from numba import extending, types

from distsim.compiled.functions import normal, unit_interval
from distsim.compiled.internals import ONLY_INLINED, cast, data_and_shape, give_attributes, hold_as_value
from distsim.compiled.jit import inlined
from distsim.compiled.random import bits, subkey
from distsim.compiled.records import RecordType, get_field
from distsim.compiled.vectors import LANES, Vector, broadcast, convert, intrinsic
from distsim.models.block import BLOCK

PLANES = ("heard", "voice", "signal")
NUMBERS, MASK = Vector(types.float32, LANES), Vector(types.boolean, LANES)
RESERVED = (*PLANES, "tick", "takes_part", "uniform", "normal", "draw_key", "agent_numbers")

_INT64 = ir.IntType(64)
_FLOATS = ir.FloatType().as_pointer()
_PLACE = ir.LiteralStructType([_FLOATS, _INT64, _INT64, _INT64])
_FIRST, _STEP, _STRIDE, _COUNT = range(4)
_AT, _TICK, _KEY, _AGENTS, _MASK, _PLACES = range(6)
_INLINED: dict[str, Any] = {"strict": False, "jit_options": ONLY_INLINED | {"error_model": "numpy"}}


class RuleForm(NamedTuple):
    """All that a rule's compiled code depends on, beside the fields of its parameters."""

    state: tuple[str, ...]
    measures: tuple[str, ...]
    components: int | None
    """Of a voice. 0 for more than are worth unrolling loops for."""
    is_masked: bool
    """The rule changes only the agents in the block's mask."""


class AgentsType(types.Type):
    def __init__(self, parameters: RecordType, form: RuleForm) -> None:
        self.parameters, self.form = parameters, form
        self.names = (*PLANES, *form.measures, *parameters.fields)
        super().__init__(f"Agents({', '.join(self.names)}; {parameters.name})")

    @property
    def key(self) -> Any:
        return self.parameters, self.form

    def kind_of(self, name: str) -> Any:
        fixed = {"tick": types.int64, "draw_key": types.uint64, "takes_part": MASK}
        if name not in self.names:
            return (fixed | {"agent_numbers": Vector(types.uint32, LANES)}).get(name)
        field = self.parameters.fields.get(name)
        if field == types.int64:
            return field
        has_components = field.ndim == 2 if field else name in PLANES and self.form.components is not None
        return ComponentsType(self, name) if has_components else NUMBERS


class ComponentsType(types.Type):
    """An attribute with several numbers for each agent, such as a belief in each hypothesis."""

    def __init__(self, agents: AgentsType, field: str) -> None:
        self.agents, self.field = agents, field
        super().__init__(f"Components({field})")

    @property
    def key(self) -> Any:
        return self.agents, self.field


def _struct(agents: AgentsType, *_: Any) -> Any:
    """Every address is worked out once for a block, so that the loop over its vectors reads no record."""
    pointers = [ir.IntType(32).as_pointer()] * 2
    return ir.LiteralStructType([*[_INT64] * 3, *pointers, ir.ArrayType(_PLACE, len(agents.names))])


hold_as_value(AgentsType, _struct)
hold_as_value(ComponentsType, lambda components, _: _struct(components.agents))


class ParametersType(RecordType):
    """A record that also tells the compiler the rule's form."""

    def __init__(self, form: RuleForm, fields: dict[str, Any]) -> None:
        self.form = form
        super().__init__(**fields)
        self.name += repr((*form, *map(str, fields.values())))  # it is part of the compiled symbols

    @property
    def key(self) -> Any:
        return self.form, super().key


extending.register_model(ParametersType)(extending.models.OpaqueModel)


@intrinsic
def agents_of(_: Any, parameters: Any, block: Any, tick: Any, key: Any) -> Any:
    agents = AgentsType(parameters, parameters.form)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def array(kind: RecordType, record: Any, name: str) -> tuple[Any, list[Any]]:
            held = get_field(context, builder, kind, record, name)
            data, shape = data_and_shape(context, builder, kind.fields[name], held)
            return data, [builder.extract_value(shape, axis) for axis in range(kind.fields[name].ndim)]

        def place(name: str) -> list[Any]:
            if name in PLANES:
                data, (_, length) = array(BLOCK, values[1], name)
                count = get_field(context, builder, BLOCK, values[1], "components")
                return [
                    data,
                    _INT64(1),
                    length,
                    _INT64(known) if (known := agents.form.components) else count,
                ]
            if name in parameters.form.measures:
                data, (_, length) = array(BLOCK, values[1], "measures")
                offset = builder.mul(length, _INT64(parameters.form.measures.index(name)))
                return [builder.gep(data, [offset]), _INT64(1), length, _INT64(1)]
            if parameters.fields[name] == types.int64:
                whole = get_field(context, builder, parameters, values[0], name)
                return [_FLOATS(None), _INT64(0), _INT64(0), whole]
            data, shape = array(parameters, values[0], name)
            step = builder.zext(builder.icmp_signed(">", shape[-1], _INT64(LANES)), _INT64)
            return [builder.gep(data, [builder.mul(first, step)]), step, shape[-1], shape[0]]

        first = get_field(context, builder, BLOCK, values[1], "first")
        numbers, mask = (array(BLOCK, values[1], name)[0] for name in ("agents", "mask"))
        me = ir.Constant(_struct(agents), ir.Undefined)
        for index, value in enumerate([_INT64(0), *values[2:], builder.gep(numbers, [first]), mask]):
            me = builder.insert_value(me, value, index)
        for index, name in enumerate(agents.names):
            for item, value in enumerate(place(name)):
                me = builder.insert_value(me, value, [_PLACES, index, item])
        return me

    return agents(parameters, block, types.int64, types.uint64), emit


@intrinsic
def moved_to(_: Any, agents: Any, at: Any) -> Any:
    return agents(agents, types.int64), lambda context, builder, _, values: builder.insert_value(
        values[0], values[1], _AT
    )


def _item(builder: Any, agents: AgentsType, me: Any, name: str, item: int) -> Any:
    return builder.extract_value(me, [_PLACES, agents.names.index(name), item])


def _vector_at(builder: Any, pointer: Any, offset: Any) -> Any:
    vector = ir.VectorType(pointer.type.pointee, LANES)
    return builder.bitcast(builder.gep(pointer, [offset]), vector.as_pointer())


def _address(builder: Any, agents: AgentsType, me: Any, name: str, component: Any) -> Any:
    first, step, stride = (_item(builder, agents, me, name, item) for item in (_FIRST, _STEP, _STRIDE))
    at = builder.extract_value(me, _AT)
    return _vector_at(builder, first, builder.add(builder.mul(at, step), builder.mul(component, stride)))


def _integers(builder: Any, me: Any, field: int) -> Any:
    pointer = _vector_at(builder, builder.extract_value(me, field), builder.extract_value(me, _AT))
    return builder.load(pointer, align=1)


def _takes_part(builder: Any, agents: AgentsType, me: Any) -> Any:
    if not agents.form.is_masked:
        return ir.Constant(ir.VectorType(ir.IntType(1), LANES), [1] * LANES)
    flags = _integers(builder, me, _MASK)
    return builder.icmp_unsigned("!=", flags, ir.Constant(flags.type, None))


def _get(context: Any, builder: Any, agents: AgentsType, me: Any, name: str) -> Any:
    kind = agents.kind_of(name)
    if name in ("tick", "draw_key"):
        return builder.extract_value(me, _TICK if name == "tick" else _KEY)
    if name == "takes_part":
        return _takes_part(builder, agents, me)
    if name == "agent_numbers":
        return _integers(builder, me, _AGENTS)
    if kind == types.int64:
        return _item(builder, agents, me, name, _COUNT)
    return builder.load(_address(builder, agents, me, name, _INT64(0)), align=1) if kind == NUMBERS else me


def _store(builder: Any, agents: AgentsType, me: Any, name: str, k: Any, value: Any) -> None:
    if name not in (*PLANES, *agents.form.state, *agents.form.measures):
        raise TypeError(f"me.{name} is fixed. A rule may set only the state, the voice and the measures")
    address = _address(builder, agents, me, name, k)
    if agents.form.is_masked:
        value = builder.select(_takes_part(builder, agents, me), value, builder.load(address, align=1))
        # Without the addition LLVM makes this a masked store, which is very slow on AMD processors.
        value = builder.fadd(value, ir.Constant(value.type, None))
    builder.store(value, address, align=1)


@extending.lower_cast(types.Number, Vector)
@extending.lower_cast(types.Boolean, Vector)
@extending.lower_cast(Vector, Vector)
def _as_numbers(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    """So that an attribute can be set to one number, or to a condition."""
    return broadcast(context, builder, value, source, target)


def _set(context: Any, builder: Any, signature: Any, values: Any, name: str) -> None:
    agents = signature.args[0]
    if isinstance(agents.kind_of(name), ComponentsType):
        raise TypeError(f"me.{name} has several components. Set each, as in me.{name}[k] = ...")
    _store(builder, agents, values[0], name, _INT64(0), values[1])


give_attributes(AgentsType, AgentsType.kind_of, _get, _set)


@intrinsic
def _count(_: Any, components: Any) -> Any:
    return types.int64(components), lambda context, builder, _, values: _item(
        builder, components.agents, values[0], components.field, _COUNT
    )


@intrinsic
def _component(_: Any, components: Any, k: Any) -> Any:
    return NUMBERS(components, types.int64), lambda context, builder, _, values: builder.load(
        _address(builder, components.agents, values[0], components.field, values[1]), align=1
    )


@intrinsic
def _set_component(_: Any, components: Any, k: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        numbers = cast(context, builder, values[2], value, NUMBERS)
        _store(builder, components.agents, values[0], components.field, values[1], numbers)

    return types.void(components, types.int64, value), emit


@extending.overload(len, **_INLINED)
def _length(components: Any) -> Any:
    return (lambda components: _count(components)) if isinstance(components, ComponentsType) else None


@extending.overload(operator.getitem, **_INLINED)
def _get_item(components: Any, k: Any) -> Any:
    def get_item(components: Any, k: Any) -> Any:
        if not 0 <= k < _count(components):
            raise IndexError
        return _component(components, k)

    return get_item if isinstance(components, ComponentsType) else None


@extending.overload(operator.setitem, **_INLINED)
def _set_item(components: Any, k: Any, value: Any) -> Any:
    def set_item(components: Any, k: Any, value: Any) -> None:
        if not 0 <= k < _count(components):
            raise IndexError
        _set_component(components, k, value)

    return set_item if isinstance(components, ComponentsType) else None


@extending.overload_method(AgentsType, "uniform", **_INLINED)
def _uniform(me: Any, draw: int = 0, attempt: int = -1) -> Any:
    return lambda me, draw=0, attempt=-1: unit_interval(_random_bits(me, draw, attempt))


@extending.overload_method(AgentsType, "normal", **_INLINED)
def _normal(me: Any, draw: int = 0, attempt: int = -1) -> Any:
    return lambda me, draw=0, attempt=-1: normal(_random_bits(me, draw, attempt))


@inlined
def _random_bits(me: Any, draw: int, attempt: int) -> Any:
    key = subkey(me.draw_key, draw)
    return bits(key if attempt < 0 else subkey(key, attempt), convert(me.agent_numbers, types.uint64))
