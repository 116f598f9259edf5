"""The compiled tick of one partition's agents, for any model."""

import numpy as np

from distsim.compiled.records import Record
from distsim.engine.aggregation.aggregator import Aggregator, Outlook
from distsim.engine.membership import Membership
from distsim.engine.stages.binding import Binder
from distsim.engine.stages.campaigns import Campaigns
from distsim.engine.stages.program import Program, When
from distsim.engine.stages.rewiring import rewiring_stage, rewiring_values
from distsim.engine.stages.tick import StepOptions, TickStages
from distsim.engine.sums import Sums
from distsim.graphs.adjacency import Graph
from distsim.graphs.halo import Halo, most_slots
from distsim.models.block import (
    BLOCK,
    BLOCK_ROWS,
    FOREVER,
    HEARD,
    RESTLESS,
    VOICE,
    aligned_zeros,
    padded,
    row_width,
)
from distsim.models.columns import read_columns, write_columns
from distsim.models.interface import Model, Snapshot

_LEAST_WORK_PER_THREAD = 150_000  # links and components; less is not worth waking a thread
_ROWS_BETWEEN_LOOKS_FOR_REST = 50_000


class Stepper:
    """A tick normally ends by speaking the next tick's voices. A paused tick stops before that, so that
    what was said and what was heard can both be read. `arrays` is then all the state that there is.
    """

    def __init__(
        self,
        model: Model,
        seed: int,
        agents: np.ndarray,
        graph: Graph,
        halo: Halo,
        members: Membership,
        sums: Sums,
        options: StepOptions,
    ) -> None:
        """`agents` are the graph's, padded."""
        self.model, self._seed, self._sums, self._options = model, seed, sums, options
        scenario, self.rows = model.scenario, len(graph.agents)
        self.components = model.components(scenario) or 1
        self.width = row_width(self.components)
        work = int(graph.starts[-1]) + self.rows * self.components
        threads = max(1, min(options.threads, work // _LEAST_WORK_PER_THREAD))

        self._binder = Binder(model, self.rows)
        self._agents = agents
        self.agents = self._agents[: self.rows]
        self._campaigns = Campaigns(self._binder, members)
        has_removals = any(group.is_ever_removed for group in scenario.groups.values())
        outlook = Outlook(options.links_move, options.is_open, has_removals, options.route)
        self.aggregator = Aggregator(model, graph, halo, self._campaigns.is_deaf, outlook, threads)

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
        if self.aggregator.leaves_out_links or not (
            self._campaigns.replace(members) and self.aggregator.restart(graph)
        ):
            return False
        self._seed = seed
        for scratch in self._scratches:
            scratch.update({"seed": seed})
        self._clear_state()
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
        needs_voice = (
            self.model.rereads_voice or self.model.scenario.agents.activity != 1 or self._options.is_open
        )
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

    @property
    def has_removed(self) -> bool:
        return self._campaigns.has_removed

    def take_members(self, members: Membership) -> None:
        self._campaigns = Campaigns(self._binder, members)
        self._compose()

    def regroup(self, members: Membership, paused_tick: int) -> None:
        """From the next tick on. Those who change group leave their campaign and join the new one now."""
        before, program = self._campaigns, Program(self._scratches)
        self.take_members(members)
        for lag, plane in (0, VOICE), (1, HEARD):
            program.add(When.PAUSE, read_columns(self.voices, lag, self.width, plane))
        if not self._campaigns.add_moves(program, before, paused_tick):
            return
        if paused_tick == 0:  # the old campaign never ran, so having joined it must leave no trace
            initial = self._sums.by_tick[0].copy()
            self._clear_state()
            self.begin()
            self._sums.by_tick[0] = initial
            return
        program.add(When.PAUSE, write_columns(self.voices, 1, self.width, HEARD))
        program.add_phase(range(len(program)), -(-self.rows // BLOCK_ROWS))
        program.finish()
        program.run(When.PAUSE, paused_tick, paused_tick)

    def _clear_state(self) -> None:
        for column in self._binder.state.values():
            column[:] = 0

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
        return Record(BLOCK, values | {"agents": self._agents, "groups": self._campaigns.acting})

    def _compose(self) -> None:
        model, campaigns, origins = self.model, self._campaigns, self.aggregator.origins
        self._hears_in_place = origins is not None and not campaigns.has_removed
        if origins is not None:
            origins[:] = [[0], [0 if self._hears_in_place else self.voices.shape[1]]]
            origins[1, self._own_partition] = self.voices.shape[1]
        for scratch in self._scratches:
            scratch.update({"groups": campaigns.acting})

        self._program = program = Program(self._scratches)
        memory = self.voices, self.beliefs, self._sums.columns
        TickStages(self._binder, self.aggregator, campaigns, *memory, self._options).add_to(program)
        if self._rewire:
            program.add_phase(program.add(When.LISTEN, self._rewire), 1)
        program.finish()

        self._may_rest = model.comes_to_rest and model.says_its_state and not self._options.links_move
        self._may_rest &= not (self._campaigns.has_drawn_voices or model.before_tick)
        self.most_ticks_at_once = 1 if model.before_tick else self._sums.most_ticks_at_once
        if self._may_rest:
            between_looks = min(max(_ROWS_BETWEEN_LOOKS_FOR_REST // (self.rows + 1), 1), 16)
            self.most_ticks_at_once = min(self.most_ticks_at_once, between_looks)
