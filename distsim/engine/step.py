"""One shard's step. Threads, Ray actors and sweep tasks all run this; a local run is the one-shard case."""

import numpy as np

from distsim.compiled.jit import kernel
from distsim.compiled.records import Record
from distsim.engine.aggregation import complete
from distsim.engine.aggregation.routes import Listening
from distsim.engine.stages.campaigns import add_group_beliefs, add_group_privacy
from distsim.engine.stages.learning import first_belief, update
from distsim.engine.stages.measures import measure
from distsim.engine.stages.program import Program, When
from distsim.graphs.adjacency import Graph
from distsim.graphs.halo import Halo, most_slots
from distsim.models.block import (
    BLOCK,
    BLOCK_ROWS,
    HEARD,
    PADDING,
    VOICE,
    Stage,
    aligned_zeros,
    padded,
    row_width,
)
from distsim.models.columns import normalise, read_columns, write_columns
from distsim.models.signals.drawing import add_evidence
from distsim.scenarios.attributes import Attributes
from distsim.scenarios.scenario import Scenario

_MOST_TICKS_AT_ONCE = 1024
_LEAST_WORK_PER_THREAD = 150_000  # links and belief entries; less is not worth waking a thread
_NOTHING = np.zeros(0, np.float32)


class Shard:
    """Some agents, their rows of the graph, and the program that moves their beliefs on.

    A tick normally ends by speaking the next tick's public beliefs. A paused tick stops before that, so
    that both beliefs can be read; the private ones are then all the state that there is.
    """

    def __init__(
        self,
        scenario: Scenario,
        seed: int,
        graph: Graph,
        groups: np.ndarray,
        halo: Halo,
        threads: int,
        first_measured_tick: int = 1,
    ) -> None:
        """The shard may take the links out of the graph and the halo."""
        self.scenario, self._seed, self.rows = scenario, seed, len(groups)
        self.hypotheses = scenario.signals.hypotheses
        self.width = row_width(self.hypotheses)
        self.sums = np.zeros((scenario.ticks + 1, sum_columns(scenario)), np.int64)
        """By tick: three sums for the truth and for each recorded hypothesis, then the swaps refused."""
        self.totals = complete.new_totals(self.hypotheses) if graph.complete else None

        self.listening = Listening(scenario, graph, groups, halo, threads)
        slots = most_slots(graph, halo) if scenario.rewiring.fraction else halo.bounds[-1]
        self.beliefs = aligned_zeros(2, padded(slots + 1) * self.width)
        if self.listening.origins is not None:
            self.listening.origins[1, halo.own_index] = self.beliefs.shape[1]
        needs_last = scenario.pooling.confirmation_scale is not None or callable(scenario.pooling.rule)
        self.last_private = aligned_zeros(1, padded(self.rows) * self.width)[0] if needs_last else _NOTHING

        work = int(graph.starts[-1]) + self.rows * self.hypotheses
        threads = max(1, min(threads, work // _LEAST_WORK_PER_THREAD))
        ring = min(scenario.ticks, _MOST_TICKS_AT_ONCE) + 1
        self._thread_sums = np.zeros((threads, ring, self.sums.shape[1]), np.int64)
        agents, groups = _padded_with(graph.agents, 0), _padded_with(groups, PADDING)
        self.agents, self.groups = agents[: self.rows], groups[: self.rows]
        self._scratches = [self._scratch(number, agents, groups) for number in range(threads)]

        self._program = Program(self._scratches)
        self._add_listening(graph, first_measured_tick)
        self._add_speaking(threads)
        self.listening.add_phases(self._program, graph, seed)
        self._program.finish()

    def reuse(self, seed: int, graph: Graph, groups: np.ndarray) -> None:
        """Get ready for another run on a small, whole graph like the first, far quicker than a new shard."""
        self._seed, self.groups[:], self.sums[:] = seed, groups, 0
        if self.totals is not None:
            self.totals[:] = 0
        for thread in self._scratches:
            thread.update({"seed": seed})
        self.listening.swap_graph(graph, seed)

    @property
    def most_ticks_at_once(self) -> int:
        return _MOST_TICKS_AT_ONCE if self._draw_evidence is None else 1

    def begin(self, tick: int) -> None:
        """Start at tick 0, or at a later one whose private beliefs have been put in place."""
        self._speak(When.PREPARE | (When.RESUME if tick else When.START), tick, tick)

    def advance(self, first: int, last: int, pause: bool) -> None:
        """Run these ticks, at most `most_ticks_at_once`. After a pause, call `resume` to go on."""
        if first <= last - pause:
            self._speak(When.LISTEN, first, last - pause)
        if pause:
            self._program.run(When.LISTEN | When.PAUSE, last, last)
        _collect(self._thread_sums, self.sums, first, last)

    def resume(self, tick: int) -> None:
        self._speak(When.RESUME, tick, tick)

    def public(self, tick: int) -> np.ndarray:
        """Own agents' padded log-beliefs, not normalised, for the tick that is next or paused."""
        return self.beliefs[tick % 2].reshape(-1, self.width)[: self.rows]

    def private(self, paused_tick: int) -> np.ndarray:
        return self.public(paused_tick + 1)

    def halo_home(self, tick: int) -> np.ndarray:
        """The rows, by slot, in which that tick looks for other partitions' beliefs."""
        return self.beliefs[tick % 2 if self.listening.origins is None else 0].reshape(-1, self.width)

    def hear_in_place(self, partition: int, first_slot: int, rows: np.ndarray) -> bool:
        """Read a partition's beliefs where they lie, if the route can. The caller keeps them alive."""
        if self.listening.origins is None:
            return False
        floats, misfit = divmod(rows.ctypes.data - self.beliefs.ctypes.data, 4)
        self.listening.origins[:, partition] = 0 if misfit else floats - first_slot * self.width
        return not misfit

    def _speak(self, when: int, first: int, last: int) -> None:
        if self._draw_evidence:
            self._draw_evidence(self._seed, first + 1)
        self._program.run(when | When.SPEAK, first, last)

    def _scratch(self, number: int, agents: np.ndarray, groups: np.ndarray) -> Record:
        length = min(BLOCK_ROWS, len(agents)) + 16  # the extra line staggers the columns' cache sets
        planes = aligned_zeros(3, max(self.width, 4), length)
        values: dict[str, object] = dict.fromkeys(BLOCK.fields, 0) | dict(
            zip(("heard", "voice", "signal"), planes, strict=True)
        )
        values |= {"seed": self._seed, "rows": self.rows, "components": self.hypotheses}
        values |= {"thread": number, "sums": self._thread_sums[number]}
        return Record(
            BLOCK, values | {"planes": planes, "voices": self.beliefs, "agents": agents, "groups": groups}
        )

    def _write(self, halves: np.ndarray, plane: int) -> Stage:
        return write_columns(min(self.width, 4))(halves=halves, lag=1, width=self.width, plane=plane)

    def _add_listening(self, graph: Graph, first_measured_tick: int) -> None:
        program, scenario, rows = self._program, self.scenario, {"halves": self.beliefs, "width": self.width}
        if self.totals is None:
            self.listening.add_pooling(program, graph, self.last_private)
            program.add(When.LISTEN, read_columns(**rows, lag=0, plane=VOICE), first_measured_tick)
        else:
            own = 1 / graph.nodes if scenario.graph.self_weight is None else scenario.graph.self_weight
            each = (1 - own) / max(graph.nodes - 1, 1)
            program.add(When.LISTEN, read_columns(**rows, lag=0, plane=VOICE))
            program.add(
                When.LISTEN, complete.pool_everyone(totals=self.totals, own_weight=own, link_weight=each)
            )
            program.add(When.LISTEN, self._write(self.beliefs, HEARD))
        add_group_privacy(program, scenario, self.width)
        program.add(When.LISTEN | When.RESUME, read_columns(**rows, lag=1, plane=HEARD))
        for first, last, truth in scenario.epochs:
            program.add(
                When.LISTEN, measure(hypothesis=truth, column=0), max(first, first_measured_tick), last
            )
        for index, hypothesis in enumerate(scenario.record.hypotheses, 1):
            program.add(
                When.LISTEN, measure(hypothesis=hypothesis - 1, column=3 * index), first_measured_tick
            )

    def _add_speaking(self, threads: int) -> None:
        program, scenario, learning = self._program, self.scenario, self.scenario.learning
        program.add(When.START, first_belief(spread=scenario.initial == "random"))
        if len(self.last_private):
            program.add(When.SPEAK, normalise(True)(plane=HEARD))
            program.add(When.SPEAK, self._write(self.last_private[None], VOICE))
        self._draw_evidence = add_evidence(program, scenario, self.agents, threads)
        exponents = {"evidence": learning.evidence, "memory": learning.memory}
        if learning.rule is None:
            program.add(When.SPEAK, update(**exponents))
        else:
            from distsim.models.user_rules import user_update

            program.add(When.SPEAK, user_update(learning.rule, self.hypotheses, Attributes(), **exponents))
        add_group_beliefs(program, scenario)
        program.add(When.SPEAK, normalise(not scenario.pooling.is_plain)(plane=VOICE))
        if self.totals is not None:
            program.add(When.SPEAK, complete.tally(totals=self.totals))
        program.add(When.SPEAK, self._write(self.beliefs, VOICE))


def sum_columns(scenario: Scenario) -> int:
    return 3 * (1 + len(scenario.record.hypotheses)) + 1


def _padded_with(values: np.ndarray, filler: int) -> np.ndarray:
    longer = np.empty(padded(len(values)), values.dtype)
    longer[: len(values)], longer[len(values) :] = values, filler
    return longer


@kernel
def _collect(thread_sums: np.ndarray, sums: np.ndarray, first: int, last: int) -> None:
    threads, ring, columns = thread_sums.shape
    for thread in range(threads):
        for tick in range(first, last + 1):
            for column in range(columns):
                sums[tick, column] += thread_sums[thread, tick % ring, column]
                thread_sums[thread, tick % ring, column] = 0
