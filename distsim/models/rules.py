"""A model's rules: functions of sixteen agents at once, and how they become stages of a tick."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple, Self, TypeAlias

import numba
import numpy as np
from numba import extending, float32, int64, types, uint8, uint32

from distsim.compiled.internals import ONLY_INLINED
from distsim.compiled.jit import around, callback, inlined
from distsim.compiled.memory import load
from distsim.compiled.random import run_key, subkey
from distsim.compiled.records import Record, RecordType
from distsim.compiled.vectors import LANES, any_lane, convert, filled
from distsim.errors import InputError
from distsim.models.block import BLOCK, FOREVER, PADDING, RESTLESS, Stage
from distsim.models.lanes import MASK, ParametersType, RuleForm, agents_of, moved_to

Agents: TypeAlias = Any
"""What a rule is given. Each attribute holds a number for each of sixteen agents."""


@dataclass(frozen=True)
class FixedVoice:
    """What a group's members say: a number for each component, or an array as [component, agent]."""

    voice: Any


@dataclass(frozen=True)
class Step:
    """A rule with values of its own, a stage or a fixed voice, and the ticks at which it holds."""

    action: Callable[..., Any] | Stage | FixedVoice
    values: Mapping[str, Any] = field(default_factory=dict)
    first: int = 0
    last: int = FOREVER
    first_column: int = 0
    """For a rule that measures: where its measures start among the model's `recorded_measures`."""

    def __call__(self, **values: Any) -> Self:
        """With more attributes: an int, a float, an array by agent, or one as [component, agent or 1]."""
        return type(self)(self.action, {**self.values, **values}, self.first, self.last, self.first_column)


Steps: TypeAlias = Step | Stage | FixedVoice | Sequence["Steps"] | None


def rule(function: Callable[[Agents], Any]) -> Step:
    """Mark a function of `me` as one of a model's rules."""
    return Step(function)


def during(first: int, last: int, steps: Steps) -> list[Step]:
    """The steps, at those ticks only."""
    return [
        Step(step.action, step.values, max(step.first, first), min(step.last, last), step.first_column)
        for step in each(steps)
    ]


def each(steps: Steps) -> Iterator[Step]:
    if isinstance(steps, Step):
        yield steps
    elif isinstance(steps, Stage | FixedVoice):
        yield Step(steps)
    elif isinstance(steps, list | tuple):
        inner: Any
        for inner in steps:
            yield from each(inner)
    elif steps is not None:
        raise InputError(f"A model's {getattr(steps, '__name__', steps)} is no rule. Put @rule above it.")


class Moment(NamedTuple):
    """When in a tick a rule runs."""

    draws_stream: int
    ticks_ahead: int
    """1 for the tick that is being begun, 0 for the one that is being finished, and −1 for the start."""
    is_update: bool = False


def as_stage(
    function: Callable[..., Any], values: Mapping[str, Any], form: RuleForm, moment: Moment
) -> Stage:
    """`values` are ints, or arrays `in_lanes`."""
    fields = tuple((name, getattr(value, "ndim", 0)) for name, value in values.items())
    kind = _parameters_type(form, fields)
    complaint = f"The rule {function.__qualname__} raised an error, such as an index out of range."
    return Stage(
        compile_around(_apply, function, kind), Record(kind, {**values, **moment._asdict()}), complaint
    )


@cache
def _parameters_type(form: RuleForm, fields: tuple[tuple[str, int], ...]) -> ParametersType:
    kinds = {name: (int64, float32[::1], float32[:, ::1])[axes] for name, axes in fields}
    return ParametersType(form, kinds | dict.fromkeys(Moment._fields, int64))


def compile_around(template: Callable[..., Any], function: Callable[..., Any], parameters: RecordType) -> Any:
    """The stage `template`, which calls a model's function as `own_function`."""
    if (function.__module__ or "").startswith("distsim."):
        return _compile_ours(template, function, parameters)
    from distsim.models.mistakes import cannot_compile
    from distsim.usercode.copying import private_copy
    from distsim.usercode.keeping import kept, values_of
    from distsim.usercode.refusals import refuse_unrepeatable

    def compile_theirs() -> Any:
        refuse_unrepeatable(function, "model.name")
        stage = around(template, "own_function", private_copy(function, is_rule=True), boundscheck=True)
        try:
            return callback(stage, uint8(parameters, BLOCK), runs_user_code=True)
        except Exception as error:  # a misused vector may fail anywhere in the compiler
            raise cannot_compile(function, error) from None

    return kept(("model", template, parameters, values_of(function)), compile_theirs)


@cache
def _compile_ours(template: Callable[..., Any], function: Callable[..., Any], parameters: RecordType) -> Any:
    return callback(
        around(template, "own_function", function), uint8(parameters, BLOCK), runs_user_code=False
    )


own_function: Any = None


def _apply(parameters: Any, block: Any) -> bool:
    key, tick = run_key(block.seed, parameters.draws_stream), 0
    if parameters.ticks_ahead >= 0:
        tick = block.tick + parameters.ticks_ahead
        key = subkey(key, tick)
    agents, groups = agents_of(parameters, block, tick, key), block.groups[block.first :]
    voices = block.voices[block.tick & 1][block.first :], block.components > 1
    is_restless = filled(0, uint32, LANES) == 1
    for at in range(0, block.size, LANES):
        is_restless |= _may_change(own_function(moved_to(agents, at)), agents, groups, voices, at)
    if any_lane(is_restless) and parameters.is_update:
        block.sums[block.tick % len(block.sums), RESTLESS] += 1
    return True


def _may_change(returned: Any, agents: Any, groups: Any, voices: Any, at: int) -> Any: ...


@extending.overload(_may_change, strict=False, jit_options=ONLY_INLINED)  # type: ignore[arg-type]
def _from_what_a_rule_returned(returned: Any, agents: Any, groups: Any, voices: Any, at: int) -> Any:
    if returned == MASK and agents.form.is_masked:
        return lambda returned, agents, groups, voices, at: (
            returned & _is_agent(groups, at) & _may_be_present(voices[0], voices[1], at)
        )
    if returned == MASK:
        return lambda returned, agents, groups, voices, at: returned & _is_agent(groups, at)
    if returned == types.none:
        return lambda returned, agents, groups, voices, at: filled(0, uint32, LANES) == 0
    raise numba.TypingError("A rule sets attributes of `me`, and returns nothing or a condition.")


@inlined
def _is_agent(groups: np.ndarray, at: int) -> Any:
    return convert(load(groups, at, LANES), uint32) < PADDING


@inlined
def _may_be_present(voices: np.ndarray, has_components: bool, at: int) -> Any:
    """A removed agent says NaN and cannot change, whatever its rule expects."""
    said = filled(0, float32, LANES) if has_components else load(voices, at, LANES)
    return said == said
