"""The compiled tick of one partition's agents, for any model."""

from typing import NamedTuple

import numpy as np

from distsim.compiled.records import Record
from distsim.engine.aggregation.aggregator import Aggregator, Outlook
from distsim.engine.aggregation.routes import Route
from distsim.engine.membership import Membership
from distsim.engine.stages import masks, measures
from distsim.engine.stages.binding import AFTERWARDS, BEGINNING, SAYING, UPDATING, Binder
from distsim.engine.stages.campaigns import Campaigns
from distsim.engine.stages.program import Program, When
from distsim.engine.stages.rewiring import rewiring_stage, rewiring_values
from distsim.engine.sums import Sums
from distsim.graphs.adjacency import Graph
from distsim.graphs.halo import Halo, most_slots
from distsim.models.block import (
    BLOCK,
    BLOCK_ROWS,
    FOREVER,
    HEARD,
    PADDING,
    RESTLESS,
    SIGNAL,
    VOICE,
    Stage,
    aligned_zeros,
    in_lanes,
    padded,
    row_width,
)
from distsim.models.columns import read_columns, write_columns
from distsim.models.interface import Model, Snapshot
from distsim.models.rules import during

_LEAST_WORK_PER_THREAD = 150_000  # links and components; less is not worth waking a thread
_ROWS_BETWEEN_LOOKS_FOR_REST = 50_000
_NOBODY = np.zeros(0, np.uint8)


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


class Stepper:
    """A tick normally ends by speaking the next tick's voices. A paused tick stops before that, so that
    what was said and what was heard can both be read. `arrays` is then all the state that there is.
    """

    _members: Membership
    _roles: np.ndarray

    def __init__(
        self,
        model: Model,
        seed: int,
        graph: Graph,
        halo: Halo,
        members: Membership,
        sums: Sums,
        options: StepOptions,
    ) -> None:
        self.model, self._seed, self._sums, self._options = model, seed, sums, options
        scenario, self.rows = model.scenario, len(graph.agents)
        self.components = model.components(scenario) or 1
        self.width = row_width(self.components)
        work = int(graph.starts[-1]) + self.rows * self.components
        threads = max(1, min(options.threads, work // _LEAST_WORK_PER_THREAD))

        self._binder = Binder(model, self.rows)
        self._activity = in_lanes(model.numbers("agents.activity", scenario.agents.activity))
        self._may_be_inactive = scenario.agents.activity != 1
        self._agents = _padded_with(graph.agents, 0)
        self.agents = self._agents[: self.rows]
        self._place(members)
        has_removals = any(group.is_ever_removed for group in scenario.groups.values())
        outlook = Outlook(options.links_move, options.is_open, has_removals, options.route)
        self.aggregator = Aggregator(model, graph, halo, self._is_deaf, outlook, threads)

        slots = most_slots(graph, halo) if options.links_move else halo.bounds[-1]
        self.voices = aligned_zeros(2, padded(slots + 1) * self.width)
        self.beliefs = aligned_zeros(3, padded(self.rows)) if options.keeps_beliefs else None
        """By row: its belief in the truth, the one that it states, and 1 if it took part in the tick."""
        self._own_partition, self._rewire = halo.own_index, None
        if scenario.rewiring.fraction and self.rows == graph.nodes:  # partitions rewire together instead
            self._rewire = rewiring_stage()(**rewiring_values(graph, scenario.rewiring.fraction, seed))
        self._scratches = [self._scratch(thread) for thread in range(threads)]
        self._compose()

    def restart(self, seed: int, graph: Graph | None, members: Membership) -> bool:
        """Get ready for another run, far quicker than anew. `graph` is a whole one like the first, or None
        for the same links. False if that cannot be done.
        """
        is_alike = members.in_use == self._members.in_use and self._members.is_removed is None
        if not is_alike or self.aggregator.leaves_out_links or not self.aggregator.restart(graph):
            return False
        self._seed, self._members, self._roles[: self.rows] = seed, members, members.codes
        for scratch in self._scratches:
            scratch.update({"seed": seed})
        for column in self._binder.state.values():
            column[:] = 0
        if self._rewire and graph:
            self._rewire.parameters.update(
                rewiring_values(graph, self.model.scenario.rewiring.fraction, seed)
            )
        return True

    def begin(self) -> None:
        """Give the agents their first state, and pause at tick 0."""
        self._program.run(When.PREPARE | When.START | When.PAUSE, 0, 0)
        self._sums.collect(0, 0)

    def prepare(self) -> None:
        """In place of `begin`, for a run whose `arrays` come from elsewhere."""
        self._program.run(When.PREPARE, 0, 0)

    def resume(self, tick: int) -> None:
        self._speak(When.RESUME, tick, tick)

    def advance(self, first: int, last: int, pause: bool) -> None:
        """Run these ticks, at most `most_ticks_at_once`. After a pause, call `resume` to go on."""
        if first <= last - pause:
            self._speak(When.LISTEN, first, last - pause)
        if pause:
            self._program.run(When.LISTEN | When.PAUSE, last, last)
        self._sums.collect(first, last)

    def next_change(self, tick: int) -> int:
        """If no own agent could change at that tick: the first tick at which one might. Otherwise 0."""
        changes = self._program.changes
        if not self._may_rest or self._sums.by_tick[tick, RESTLESS] or tick in changes:
            return 0
        return min((change for change in changes if change > tick), default=FOREVER)

    def said(self, tick: int) -> np.ndarray:
        """Own agents' padded voices, for the tick that is next or paused."""
        return self.voices[tick % 2].reshape(-1, self.width)[: self.rows]

    def snapshot(self, paused_tick: int, rows: slice | np.ndarray = slice(None)) -> Snapshot:
        state = {name: column[: self.rows][rows] for name, column in self._binder.state.items()}
        heard, voice = (self.said(paused_tick + lag)[rows, : self.components] for lag in (1, 0))
        return Snapshot(state, heard, voice)

    def arrays(self, paused_tick: int) -> dict[str, np.ndarray]:
        """Views, by row, of all that later ticks depend on."""
        state, heard, voice = self.snapshot(paused_tick)
        needs_voice = self.model.rereads_voice or self._may_be_inactive or self._options.is_open
        arrays = {"heard": heard, **{f"state.{name}": column for name, column in state.items()}}
        return arrays | ({"voice": voice} if needs_voice else {})

    def halo_home(self, tick: int) -> np.ndarray:
        """The rows, by slot, in which that tick looks for other partitions' voices."""
        return self.voices[0 if self._hears_in_place else tick % 2].reshape(-1, self.width)

    def hear_in_place(self, partition: int, first_slot: int, rows: np.ndarray) -> bool:
        """Read a partition's voices where they lie, if the route can. The caller keeps them alive."""
        if not self._hears_in_place or self.aggregator.origins is None:
            return False
        floats, misfit = divmod(rows.ctypes.data - self.voices.ctypes.data, 4)
        self.aggregator.origins[:, partition] = 0 if misfit else floats - first_slot * self.width
        return not misfit

    def take_members(self, members: Membership) -> None:
        self._place(members)
        self._compose()

    def regroup(self, members: Membership, paused_tick: int) -> None:
        """From the next tick on. Those who change group leave their campaign and join the new one now."""
        before, left = self._members.codes, self._campaigns.spans
        self.take_members(members)
        moved, program = before != members.codes, Program(self._scratches)
        program.add(When.PAUSE, self._read(0, VOICE))
        program.add(When.PAUSE, self._read(1, HEARD))
        for codes, spans, event in (before, left, "leaves"), (members.codes, self._campaigns.spans, "joins"):
            for code, (start, stop, campaign) in spans.items():
                if start - 1 <= paused_tick < stop and (steps := getattr(campaign, event)) is not None:
                    flags = _padded_with((moved & (codes == code)).view(np.uint8), 0)
                    program.add(When.PAUSE, masks.choose(flags, [1]))
                    self._binder.add(program, When.PAUSE, steps, AFTERWARDS, is_masked=True)
        if len(program) > 2:
            program.add(When.PAUSE, write_columns(self.voices, 1, self.width, HEARD))
            program.add_phase(range(len(program)), -(-self.rows // BLOCK_ROWS))
            program.finish()
            program.run(When.PAUSE, paused_tick, paused_tick)

    def _place(self, members: Membership) -> None:
        self._members, self._roles = members, _padded_with(members.codes, PADDING)
        self._acting, self._is_removed = self._roles, _NOBODY
        if members.is_removed is not None:
            self._acting = _padded_with(members.acting_codes(), PADDING)
            self._is_removed = _padded_with(members.is_removed.view(np.uint8), 0)
        self._campaigns = Campaigns(self._binder, members, self._roles, self._acting)

    def _is_deaf(self) -> np.ndarray:
        """Who speaks for a cause throughout, so that nothing that it hears can matter."""
        flags = np.zeros(PADDING + 1, bool)
        if not self._options.is_open:
            flags[
                [
                    code
                    for code, first, last, _ in self._campaigns.speaking
                    if (first, last) == (1, FOREVER - 1)
                ]
            ] = True
        return flags[self._members.codes]

    def _speak(self, when: int, first: int, last: int) -> None:
        if self.model.before_tick:
            self.model.before_tick(self._seed, first + 1)
        self._program.run(when | When.SPEAK, first, last)

    def _scratch(self, thread: int) -> Record:
        length = min(BLOCK_ROWS, len(self._agents)) + 16  # the extra line staggers the columns' cache sets
        planes = aligned_zeros(3, max(self.width, 4), length)
        values: dict[str, object] = dict.fromkeys(BLOCK.fields, 0)
        values |= dict(zip(("heard", "voice", "signal"), planes, strict=True))
        extra = aligned_zeros(len(self.model.measures) + 1, length)
        values |= {"planes": planes, "measures": extra[1:], "mask": extra[0].view(np.uint32)}
        values |= {"seed": self._seed, "rows": self.rows, "components": self.components, "thread": thread}
        values |= {"sums": self._sums.rings[thread], "voices": self.voices}
        return Record(BLOCK, values | {"agents": self._agents, "groups": self._acting})

    def _read(self, lag: int, plane: int) -> Stage:
        return read_columns(self.voices, lag, self.width, plane)

    def _choose_active(self, ticks_ahead: int) -> Stage:
        return masks.choose_active(
            activity=self._activity, is_removed=self._is_removed, ticks_ahead=ticks_ahead
        )

    def _compose(self) -> None:
        model, groups = self.model, self._members.groups(self.model.scenario)
        self.has_removed = has_removed = self._members.is_removed is not None or any(
            group.is_ever_off_duty for *_, group in groups
        )
        self._hears_in_place = self.aggregator.origins is not None and not has_removed
        if self.aggregator.origins is not None:
            self.aggregator.origins[:] = [[0], [0 if self._hears_in_place else self.voices.shape[1]]]
            self.aggregator.origins[1, self._own_partition] = self.voices.shape[1]
        self._holds = self._may_be_inactive or self._members.is_removed is not None
        """Some agents keep their state through a tick."""
        self._holds |= has_removed and bool(model.state)
        is_kept = self._holds and not model.says_its_state
        self._last_heard = aligned_zeros(1, padded(self.rows + 1) * self.width) if is_kept else None
        for scratch in self._scratches:
            scratch.update({"groups": self._acting})

        self._program = program = Program(self._scratches)
        self._binder.add(program, When.PREPARE, model.prepare, BEGINNING)
        program.add(When.START, masks.start_blank())
        self._binder.add(program, When.START, model.begin, BEGINNING)
        self.aggregator.add_hearing(program, self.voices, has_removed)
        self._add_updating(program)
        self._add_measuring(program)
        self._add_pausing(program)
        self._add_speaking(program)
        self.aggregator.add_phases(program)
        if self._rewire:
            program.add_phase(program.add(When.LISTEN, self._rewire), 1)
        program.finish()

        self._may_rest = model.comes_to_rest and model.says_its_state and not self._options.links_move
        self._may_rest &= not (self._campaigns.has_drawn_voices or model.before_tick)
        self.most_ticks_at_once = 1 if model.before_tick else self._sums.most_ticks_at_once
        if self._may_rest:
            between_looks = min(max(_ROWS_BETWEEN_LOOKS_FOR_REST // (self.rows + 1), 1), 16)
            self.most_ticks_at_once = min(self.most_ticks_at_once, between_looks)

    def _add_updating(self, program: Program) -> None:
        model, read_voice = self.model, self._read(0, VOICE)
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
            program.add(When.LISTEN, read_columns(self._last_heard, 0, self.width, SIGNAL))
            program.add(When.LISTEN, masks.keep_unchosen(plane=HEARD))
        self._binder.add(program, When.LISTEN, model.update, UPDATING, self._holds)
        for when, first, last, choose in adoptions:
            if not model.rereads_voice:
                program.add(when, read_voice, first, last)
            program.add(when, choose, first, last)
            self._binder.add(program, when, during(first, last, model.adopt), AFTERWARDS, is_masked=True)
        self._campaigns.add_joining(program)

    def _add_measuring(self, program: Program) -> None:
        model, columns, categories = self.model, self._sums.columns, self._options.categories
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
            if self.beliefs is not None and step.first_column == 0:
                keep = measures.keep_each_agents(
                    kept=self.beliefs, stated=model.measures.index(model.stated_measure)
                )
                program.add(When.PAUSE, self._choose_active(0), *span)
                program.add(When.PAUSE, keep, *span)

    def _add_pausing(self, program: Program) -> None:
        program.add(When.PAUSE, write_columns(self.voices, 1, self.width, HEARD))
        if self._may_be_inactive:  # the first voice may be heard again
            self.aggregator.add_normalising(program, When.START)
        program.add(When.START, write_columns(self.voices, 0, self.width, VOICE))
        program.add(When.RESUME, self._read(1, HEARD))

    def _add_speaking(self, program: Program) -> None:
        model, holds_voice = self.model, self._may_be_inactive and not self.model.says_its_state
        if self._last_heard is not None:
            program.add(When.SPEAK, write_columns(self._last_heard, 0, self.width, HEARD))
        self.aggregator.add_remembering(program)
        if model.rereads_voice and not model.says_its_state:
            program.add(When.SPEAK, self._read(0, VOICE))
        self._binder.add(program, When.SPEAK, model.say, SAYING)
        draws_if_active = self._may_be_inactive and model.says_its_state
        self._campaigns.add_voices(program, self._choose_active(1) if draws_if_active else None)
        self.aggregator.add_normalising(program, When.SPEAK)
        if holds_voice:
            program.add(When.SPEAK, self._choose_active(1))
            self._campaigns.add_waking(program)
            program.add(When.SPEAK, self._read(0, SIGNAL))
            program.add(When.SPEAK, masks.keep_unchosen(plane=VOICE))
        if len(self._is_removed):
            silence = in_lanes(np.full((self.components, 1), np.nan))
            program.add(When.SPEAK, masks.say_fixed(groups=self._is_removed, code=1, voice=silence))
        self.aggregator.add_speaking(program, self.voices)


def _padded_with(values: np.ndarray, filler: int) -> np.ndarray:
    longer = np.empty(padded(len(values)), values.dtype)
    longer[: len(values)], longer[len(values) :] = values, filler
    return longer
