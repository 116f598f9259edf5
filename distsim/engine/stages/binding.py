"""Turn a model's steps into stages of one program."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from distsim.compiled.random import Stream
from distsim.engine.stages.program import Program, When
from distsim.errors import InputError
from distsim.models.block import Stage, aligned_zeros, in_lanes, padded
from distsim.models.declarations import check_instance
from distsim.models.interface import Model
from distsim.models.lanes import RuleForm
from distsim.models.rules import FixedVoice, Moment, Step, Steps, as_stage, each

BEGINNING = Moment(Stream.FIRST_BELIEF, -1)
SAYING = Moment(Stream.SAYING, 1)
CAMPAIGNING = Moment(Stream.BOTS, 1)
UPDATING = Moment(Stream.UPDATING, 0, is_update=True)
AFTERWARDS = Moment(Stream.AFTERWARDS, 0)
_MOST_UNROLLED = 4


class Binder:
    """Holds a model's state for some rows, and binds its rules to it."""

    def __init__(self, model: Model, rows: int) -> None:
        check_instance(model)
        self.model, self.rows = model, rows
        self.state = {name: aligned_zeros(1, padded(max(rows, 1)))[0] for name in model.state}
        self._values = {
            name: self._in_lanes(name, value) for name, value in model.values.items()
        } | self.state
        components = model.components(model.scenario)
        self._components = components and (components if components <= _MOST_UNROLLED else 0)

    def add(self, program: Program, when: int, steps: Steps, moment: Moment, is_masked: bool = False) -> None:
        lead = when == When.SPEAK  # a stage that runs at tick t speaks for tick t + 1
        for step, stage in self.stages(steps, moment, is_masked):
            program.add(when, stage, step.first - lead, step.last - lead)

    def stages(self, steps: Steps, moment: Moment, is_masked: bool) -> Iterator[tuple[Step, Stage]]:
        for step in each(steps):
            if isinstance(step.action, FixedVoice):
                raise InputError("A FixedVoice belongs in a Campaign, as what its members say.")
            if isinstance(step.action, Stage):
                yield step, step.action
            else:
                form = RuleForm(self.model.state, self.model.measures, self._components, is_masked)
                own = {name: self._in_lanes(name, value) for name, value in step.values.items()}
                yield step, as_stage(step.action, self._values | own, form, moment)

    def _in_lanes(self, name: str, value: Any) -> Any:
        if isinstance(value, int | np.integer):
            return int(value)
        shape = () if isinstance(value, float) else np.shape(value)
        if len(shape) > 2 or shape[-1:] not in ((), (1,), (self.rows,)):
            raise InputError(f"me.{name} needs one number for everyone, or one for each of the agents.")
        return in_lanes(value)
