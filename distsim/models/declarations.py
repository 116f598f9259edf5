"""Refuse a user's model that is declared wrongly or lacks a rule, before it can give a wrong answer."""

import inspect
from collections.abc import Iterator

from distsim.errors import InputError, suggest
from distsim.models.block import Stage
from distsim.models.interface import Model, Parameter
from distsim.models.lanes import RESERVED
from distsim.models.pooling import Mean, Pooling
from distsim.models.rules import Moment, Steps, each
from distsim.usercode.libraries import is_own


def check_class(model: type[Model]) -> None:
    _refuse(model, _class_faults(model))


def check_instance(model: Model) -> None:
    """`__init__` may choose the rules and the pooling."""
    if is_own(type(model)):
        _refuse(type(model), _instance_faults(model))


def _refuse(model: type[Model], faults: Iterator[str]) -> None:
    for fault in faults:
        raise InputError(f"In the model {model.__name__}, {fault}")


def _class_faults(model: type[Model]) -> Iterator[str]:
    for key, given in ("state", model.state), ("measures", model.measures):
        if not isinstance(given, tuple) or not all(str(name).isidentifier() for name in given):
            yield f'{key} = {given!r} must be a tuple of names, such as ("first",) or ("first", "second").'
    if not isinstance(model.parameters, dict) or {*map(type, model.parameters.values())} - {Parameter}:
        yield 'parameters must be a dict such as {"rate": Parameter(0.1)}.'
    taken = *RESERVED, *Moment._fields, "name"
    names = [*taken, *model.parameters, *model.state, *model.measures]
    for name in (name for name in names if names.count(name) > 1):
        yield (
            f"the name {name!r} is taken. Its parameters, state and measures need names of their own, and "
            f"none of {', '.join(taken)}."
        )
    if model.measures[:1] != ("truthfulness",):
        yield "measures must start with 'truthfulness'."
    if model.stated_measure not in model.measures:
        yield f"stated_measure must be one of its measures. {suggest(model.stated_measure, model.measures)}"
    if inspect.isfunction(make := model.__init__) and is_own(make):
        if (
            make.__code__.co_argcount - len(make.__defaults__ or ()) > 2
            or len(inspect.signature(make).parameters) < 2
        ):
            yield "__init__ must take (self, population). Give it settings through `parameters`."
        if "__init__" not in make.__code__.co_names:
            yield "__init__ must first call super().__init__(population)."


def _instance_faults(model: Model) -> Iterator[str]:
    way = model.pooling
    if not isinstance(way, Pooling):
        yield f"pooling = {way!r} must be Mean(), OneVoice(), Total() or LogPooling(), with the brackets."
    if isinstance(way, Mean) and way.scale is not None and way.scale not in model.values:
        yield f"Mean(scale={way.scale!r}) must name a parameter. {suggest(way.scale, model.values)}"
    for name in model.values.keys() & {*RESERVED, *Moment._fields, *model.state, *model.measures}:
        yield f"values[{name!r}] has the name of something else that rules can read. Rename it."
    if model.says_its_state and not any(each(model.update)):
        yield "no rule changes the state. Give it `@rule def update(me)`."
    for key, needed in ("say", ["voice"]), ("measure", model.measures):
        for name in needed:
            if not _may_set(getattr(model, key), name):
                yield f"no rule sets me.{name}. Set it in `@rule def {key}(me)`."


def _may_set(steps: Steps, name: str) -> bool:
    from distsim.usercode.survey import Survey

    return any(
        isinstance(step.action, Stage)
        or (
            callable(step.action)
            and name in {*step.action.__code__.co_names, *Survey.of(step.action).attributes}
        )
        for step in each(steps)
    )
