"""One shard's step. Threads, Ray actors and sweep tasks all run this; a local run is the one-shard case."""

import numpy as np

from distsim.beliefs.listening import add_pooling, add_rewiring
from distsim.beliefs.parts import complete
from distsim.beliefs.parts.block import (
    BLOCK,
    BLOCK_ROWS,
    PADDING,
    PRIVATE,
    PUBLIC,
    Part,
    aligned_zeros,
    padded,
    row_width,
)
from distsim.beliefs.parts.columns import normalise, read_columns, write_columns
from distsim.beliefs.parts.learning import random_first_belief, update
from distsim.beliefs.parts.measures import measure
from distsim.beliefs.parts.program import Program, When
from distsim.beliefs.relay import plan_relay, relay_pays
from distsim.beliefs.scenario import Scenario
from distsim.beliefs.signals import add_evidence
from distsim.beliefs.speaking import add_group_beliefs, add_group_privacy
from distsim.compiled.random import Stream, stream_key
from distsim.compiled.records import Packer
from distsim.graphs.adjacency import Graph
from distsim.graphs.halo import Halo

_DESK = Packer(BLOCK)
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
        """The shard may overwrite the halo's slots, unless they are read-only."""
        self.scenario, self.rows = scenario, len(groups)
        self.hypotheses = scenario.signals.hypotheses
        self.width = row_width(self.hypotheses)
        self.sums = np.zeros((scenario.ticks + 1, sum_columns(scenario)), np.int64)
        """By tick: three sums for the truth and for each recorded hypothesis, then the swaps refused."""
        self.totals = complete.new_totals(self.hypotheses) if graph.complete else None

        is_whole, rewires = self.rows == graph.nodes, scenario.rewiring.fraction > 0
        room = halo.bounds[0] + graph.nodes - self.rows if rewires else halo.bounds[-1]
        self.beliefs = aligned_zeros(2, padded(room + 1) * self.width)
        self.relay = None
        if not rewires and relay_pays(graph.starts, halo, self.width, scenario.ticks):
            self.relay = plan_relay(graph.starts, halo, self.width, threads)
        self.slots = self.relay.slots if self.relay else halo.slots
        needs_last = scenario.pooling.confirmation_scale is not None or callable(scenario.pooling.rule)
        self.last_private = aligned_zeros(1, padded(self.rows) * self.width)[0] if needs_last else _NOTHING

        work = len(halo.slots) + self.rows * self.hypotheses
        threads = max(1, min(threads, work // _LEAST_WORK_PER_THREAD))
        ring = min(scenario.ticks, _MOST_TICKS_AT_ONCE) + 1
        self._thread_sums = np.zeros((threads, ring, self.sums.shape[1]), np.int64)
        agents, groups = _padded_with(graph.agents, 0), _padded_with(groups, PADDING)
        self.agents, self.groups = agents[: self.rows], groups[: self.rows]
        self._program = program = Program([self._desk(agents, groups, sums) for sums in self._thread_sums])

        self._add_listening(graph, first_measured_tick)
        self._add_speaking(seed, threads)
        each_block = range(len(program))
        for post, chunks, blocks in self.relay.rounds if self.relay else ():
            program.add_phase(program.add(When.LISTEN, post), chunks)
            program.add_phase(each_block, blocks)
        if not self.relay:
            program.add_phase(each_block, range(-(-self.rows // BLOCK_ROWS)))
        if rewires and is_whole:
            program.add_phase(add_rewiring(program, graph, scenario, seed), range(1))
        program.finish()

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
        ticks = np.arange(first, last + 1) % self._thread_sums.shape[1]
        self.sums[first : last + 1] += self._thread_sums[:, ticks].sum(axis=0)
        self._thread_sums[:, ticks] = 0

    def resume(self, tick: int) -> None:
        self._speak(When.RESUME, tick, tick)

    def public(self, tick: int) -> np.ndarray:
        """Own agents' padded log-beliefs, not normalised, for the tick that is next or paused."""
        return self.beliefs[tick % 2].reshape(-1, self.width)[: self.rows]

    def private(self, paused_tick: int) -> np.ndarray:
        return self.public(paused_tick + 1)

    def halo_home(self, tick: int) -> np.ndarray:
        """The rows, by slot, in which that tick looks for other partitions' beliefs."""
        return self.beliefs[0 if self.relay else tick % 2].reshape(-1, self.width)

    def _speak(self, when: int, first: int, last: int) -> None:
        if self._draw_evidence:
            self._draw_evidence(first + 1)
        self._program.run(when | When.SPEAK, first, last)

    def _desk(self, agents: np.ndarray, groups: np.ndarray, sums: np.ndarray) -> object:
        planes = aligned_zeros(
            3, max(self.width, 4), min(BLOCK_ROWS, len(agents)) + 16
        )  # +16 staggers cache sets
        state = {
            "tick": 0,
            "index": 0,
            "first": 0,
            "size": 0,
            "rows": self.rows,
            "hypotheses": self.hypotheses,
        }
        desk = {
            "planes": planes,
            "private": planes[0],
            "public": planes[1],
            "evidence": planes[2],
            "sums": sums,
        }
        return _DESK.pack({**state, **desk, "beliefs": self.beliefs, "agents": agents, "groups": groups})

    def _write(self, halves: np.ndarray, plane: int) -> Part:
        return write_columns(min(self.width, 4))(halves=halves, lag=1, width=self.width, plane=plane)

    def _add_listening(self, graph: Graph, first_measured_tick: int) -> None:
        program, scenario, rows = self._program, self.scenario, {"halves": self.beliefs, "width": self.width}
        if self.totals is None:
            add_pooling(program, scenario, graph, self.slots, self.beliefs, self.relay, self.last_private)
            program.add(When.LISTEN, read_columns(**rows, lag=0, plane=PUBLIC), first_measured_tick)
        else:
            own = 1 / graph.nodes if scenario.graph.self_weight is None else scenario.graph.self_weight
            each = (1 - own) / max(graph.nodes - 1, 1)
            program.add(When.LISTEN, read_columns(**rows, lag=0, plane=PUBLIC))
            program.add(
                When.LISTEN, complete.pool_everyone(totals=self.totals, own_weight=own, link_weight=each)
            )
            program.add(When.LISTEN, self._write(self.beliefs, PRIVATE))
        add_group_privacy(program, scenario, self.width)
        program.add(When.LISTEN | When.RESUME, read_columns(**rows, lag=1, plane=PRIVATE))
        for first, last, truth in scenario.epochs:
            program.add(
                When.LISTEN, measure(hypothesis=truth, column=0), max(first, first_measured_tick), last
            )
        for index, hypothesis in enumerate(scenario.record.hypotheses, 1):
            program.add(
                When.LISTEN, measure(hypothesis=hypothesis - 1, column=3 * index), first_measured_tick
            )

    def _add_speaking(self, seed: int, threads: int) -> None:
        program, scenario, learning = self._program, self.scenario, self.scenario.learning
        if scenario.initial == "random":  # the desk starts out as zeros, which is the uniform belief
            program.add(When.START, random_first_belief(key=stream_key(seed, Stream.FIRST_BELIEF)))
        if len(self.last_private):
            program.add(When.SPEAK, normalise(True)(plane=PRIVATE))
            program.add(When.SPEAK, self._write(self.last_private[None], PUBLIC))
        self._draw_evidence = add_evidence(program, scenario, seed, self.agents, threads)
        exponents = {"evidence": learning.evidence, "memory": learning.memory}
        if learning.rule is None:
            program.add(When.SPEAK, update(**exponents))
        else:
            from distsim.beliefs.parts.user_rules import user_update

            program.add(When.SPEAK, user_update(learning.rule)(**exponents))
        add_group_beliefs(program, scenario, seed)
        program.add(When.SPEAK, normalise(not scenario.pooling.is_plain)(plane=PUBLIC))
        if self.totals is not None:
            program.add(When.SPEAK, complete.tally(totals=self.totals))
        program.add(When.SPEAK, self._write(self.beliefs, PUBLIC))


def sum_columns(scenario: Scenario) -> int:
    return 3 * (1 + len(scenario.record.hypotheses)) + 1


def _padded_with(values: np.ndarray, filler: int) -> np.ndarray:
    if len(values) == padded(len(values)):
        return np.ascontiguousarray(values)
    longer = np.full(padded(len(values)), filler, values.dtype)
    longer[: len(values)] = values
    return longer
