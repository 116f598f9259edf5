"""Which stages make up a tick, and in what order: hear, update, measure, and speak for the next tick."""

from typing import NamedTuple

import numpy as np

from distsim.engine.aggregation.aggregator import Aggregator
from distsim.engine.aggregation.routes import Route
from distsim.engine.stages import masks, measures
from distsim.engine.stages.binding import AFTERWARDS, BEGINNING, SAYING, UPDATING, Binder
from distsim.engine.stages.campaigns import Campaigns
from distsim.engine.stages.program import Program, When
from distsim.engine.sums import SumColumns
from distsim.models.block import (
    FOREVER,
    HEARD,
    SIGNAL,
    VOICE,
    Stage,
    aligned_zeros,
    in_lanes,
    padded,
    row_width,
)
from distsim.models.columns import read_columns, write_columns
from distsim.models.rules import during


class StepOptions(NamedTuple):
    threads: int
    links_move: bool
    is_open: bool
    """Someone may look at the run, or intervene in it, between ticks."""
    first_measured_tick: int = 0
    keeps_beliefs: bool = False
    """A paused tick fills `Stepper.beliefs`."""
    categories: np.ndarray | None = None
    route: Route | None = None


class TickStages:
    def __init__(
        self,
        binder: Binder,
        aggregator: Aggregator,
        campaigns: Campaigns,
        voices: np.ndarray,
        beliefs: np.ndarray | None,
        columns: SumColumns,
        options: StepOptions,
    ) -> None:
        self._binder, self._aggregator, self._campaigns = binder, aggregator, campaigns
        self._voices, self._beliefs, self._columns, self._options = voices, beliefs, columns, options
        model, activity = binder.model, binder.model.scenario.agents.activity
        self._components = model.components(model.scenario) or 1
        self._width = row_width(self._components)
        self._activity, self._may_be_inactive = (
            in_lanes(model.numbers("agents.activity", activity)),
            activity != 1,
        )
        is_anyone_frozen = bool(len(campaigns.is_removed) or (campaigns.has_removed and model.state))
        self._holds = self._may_be_inactive or is_anyone_frozen
        """Some agents keep their state through a tick."""
        is_kept = self._holds and not model.says_its_state
        self._last_heard = aligned_zeros(1, padded(binder.rows + 1) * self._width) if is_kept else None

    def add_to(self, program: Program) -> None:
        model = self._binder.model
        self._binder.add(program, When.PREPARE, model.prepare, BEGINNING)
        program.add(When.START, masks.start_blank())
        self._binder.add(program, When.START, model.begin, BEGINNING)
        self._campaigns.add_joining(program, When.START)
        self._aggregator.add_hearing(program, self._voices, self._campaigns.has_removed)
        self._add_updating(program)
        self._add_measuring(program)
        self._add_pausing(program)
        self._add_speaking(program)
        self._aggregator.add_phases(program)

    def _add_updating(self, program: Program) -> None:
        model, read_voice = self._binder.model, self._read(0, VOICE)
        adoptions = list(self._campaigns.adoptions())
        if model.rereads_voice or not model.says_its_state:
            program.add(
                When.LISTEN, read_voice, 0 if model.rereads_voice else self._options.first_measured_tick
            )
        if self._holds:
            program.add(When.LISTEN, self._choose_active(0))
        if self._holds and model.state:
            self._campaigns.add_leaving_out(program)
        if self._last_heard is not None:
            program.add(When.LISTEN, read_columns(self._last_heard, 0, self._width, SIGNAL))
            program.add(When.LISTEN, masks.keep_unchosen(plane=HEARD))
        self._binder.add(program, When.LISTEN, model.update, UPDATING, self._holds)
        for when, first, last, choose in adoptions:
            if not model.rereads_voice:
                program.add(when, read_voice, first, last)
            program.add(when, choose, first, last)
            self._binder.add(program, when, during(first, last, model.adopt), AFTERWARDS, is_masked=True)
        self._campaigns.add_leaving(program)

    def _add_measuring(self, program: Program) -> None:
        model, columns, categories = self._binder.model, self._columns, self._options.categories
        steps, when = (
            during(self._options.first_measured_tick, FOREVER, model.measure),
            When.START | When.LISTEN,
        )
        complaint = (
            f"A measure of the model {type(model).__name__} is not a number from 0 to 1. Look for a division "
            "by 0 in its rules, and bound what `measure` sets, as in minimum(maximum(x, 0.0), 1.0)."
        )
        for step, stage in self._binder.stages(steps, AFTERWARDS, is_masked=False):
            span = step.first, step.last
            place = {"tally": columns.tally, "first_column": step.first_column, "count": len(model.measures)}
            program.add(when, stage, *span)
            program.add(when, measures.add_up(**place)._replace(complaint=complaint), *span)
            if categories is not None:
                by = measures.add_up_by_category(
                    **place, tally_width=columns.tally_width, categories=categories
                )
                program.add(when, by, *span)
            if self._beliefs is not None and step.first_column == 0:
                keep = measures.keep_each_agents(
                    kept=self._beliefs, stated=model.measures.index(model.stated_measure)
                )
                program.add(When.PAUSE, self._choose_active(0), *span)
                program.add(When.PAUSE, keep, *span)

    def _add_pausing(self, program: Program) -> None:
        program.add(When.PAUSE, write_columns(self._voices, 1, self._width, HEARD))
        if self._may_be_inactive:  # the first voice may be heard again
            self._aggregator.add_normalising(program, When.START)
        program.add(When.START, write_columns(self._voices, 0, self._width, VOICE))
        program.add(When.RESUME, self._read(1, HEARD))

    def _add_speaking(self, program: Program) -> None:
        model, holds_voice = (
            self._binder.model,
            self._may_be_inactive and not self._binder.model.says_its_state,
        )
        self._campaigns.add_joining(program, When.SPEAK)
        if self._last_heard is not None:
            program.add(When.SPEAK, write_columns(self._last_heard, 0, self._width, HEARD))
        self._aggregator.add_remembering(program)
        if model.rereads_voice and not model.says_its_state:
            program.add(When.SPEAK, self._read(0, VOICE))
        self._binder.add(program, When.SPEAK, model.say, SAYING)
        draws_if_active = self._may_be_inactive and model.says_its_state
        self._campaigns.add_voices(program, self._choose_active(1) if draws_if_active else None)
        self._aggregator.add_normalising(program, When.SPEAK)
        if holds_voice:
            program.add(When.SPEAK, self._choose_active(1))
            self._campaigns.add_waking(program)
            program.add(When.SPEAK, self._read(0, SIGNAL))
            program.add(When.SPEAK, masks.keep_unchosen(plane=VOICE))
        if len(self._campaigns.is_removed):
            silence = in_lanes(np.full((self._components, 1), np.nan))
            program.add(When.SPEAK, masks.say_fixed(groups=self._campaigns.is_removed, code=1, voice=silence))
        self._aggregator.add_speaking(program, self._voices)

    def _read(self, lag: int, plane: int) -> Stage:
        return read_columns(self._voices, lag, self._width, plane)

    def _choose_active(self, ticks_ahead: int) -> Stage:
        return masks.choose_active(
            activity=self._activity, is_removed=self._campaigns.is_removed, ticks_ahead=ticks_ahead
        )
