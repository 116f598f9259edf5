"""One partition's whole run, from its rows of the graph to its files. A local run is the only partition."""

import time
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from distsim.collective import Collective, Control, Rank, all_gather
from distsim.engine.aggregation.routes import ready_graph
from distsim.engine.checkpoints import Checkpoints
from distsim.engine.exchange import Exchange
from distsim.engine.results.recording import Recorder
from distsim.engine.results.result import MOST_NODES_WITH_LINKS
from distsim.engine.step import Shard
from distsim.graphs.adjacency import Graph
from distsim.graphs.distributing import distribute
from distsim.graphs.halo import plan_halo
from distsim.graphs.layout import Layout
from distsim.graphs.shared_rewiring import prepare_partition, rewire_partition
from distsim.jobs.folder import ResultFolder
from distsim.scenarios.matching import find_listed, listing_notes, node_ids
from distsim.scenarios.roles import assign_groups
from distsim.scenarios.scenario import Scenario

_WORK_BETWEEN_REPORTS = 30_000_000  # links and agents: about a tenth of a second


@dataclass(frozen=True)
class RunSpecification:
    """What every partition is asked to do."""

    scenario: Scenario
    folder: ResultFolder | None
    checkpoint_every: int | None
    """None leaves it to the clock; 0 turns checkpoints off."""


@dataclass
class Outcome:
    tick: int
    """The last one run: short of the scenario's if the run was interrupted."""
    resumed_from: int
    sums: np.ndarray
    group_sizes: np.ndarray
    links: int
    cut_links: int
    bytes_per_tick: int
    partitioner: str
    tick_seconds: float
    checkpoint_seconds: float
    tables: dict[str, pl.DataFrame]
    """By file name, whatever the partition has not written itself."""
    graph_notes: list[str]
    graph_choices: dict[str, Any]
    tracked: int


class _Wishes(NamedTuple):
    checkpoint: bool
    stop: bool


def run_partition(
    order: RunSpecification, whole: Graph | None, rank: Rank, control: Control
) -> Collective[Outcome]:
    """`whole` is the graph that the driver read, for the first partition only."""
    scenario = order.scenario
    ticks_of_locality = 0 if scenario.rewiring.fraction else scenario.ticks
    graph, layout = yield from distribute(scenario.graph, scenario.seed, rank, whole, ticks_of_locality)
    del whole
    run = _Run(order, graph, layout, rank, control)
    yield from run.set_up()
    return (yield from run.run())


class _Run:
    def __init__(
        self, order: RunSpecification, graph: Graph, layout: Layout, rank: Rank, control: Control
    ) -> None:
        self.order, self.graph, self.layout, self.rank, self.control = order, graph, layout, rank, control
        self.scenario, self.graph_notes = order.scenario, graph.notes
        self.graph_choices = graph.choices
        self.is_split = rank.count > 1
        self.rewires_together = self.is_split and self.scenario.rewiring.fraction > 0

    def set_up(self) -> Collective[None]:
        scenario, rank, folder = self.scenario, self.rank, self.order.folder
        groups = yield from assign_groups(scenario, scenario.seed, self.graph, self.layout, rank)
        tracked, self.tracked = np.zeros(0, np.int64), 0
        notes: list[str] = []
        if scenario.record.trajectories:
            tracked, self.tracked, notes = yield from find_listed(
                scenario, "record.trajectories", self.graph, rank
            )
        self.graph_notes = [
            *self.graph_notes,
            *(yield from listing_notes(scenario, self.graph, rank)),
            *notes,
        ]
        self.small_graph = yield from _links_table(self.graph, rank)
        self.graph = graph = ready_graph(self.graph, scenario)
        halo = yield from plan_halo(graph, self.layout, rank, keep_speakers=self.rewires_together)
        self.cut_links = halo.cut_links
        self.shard = Shard(scenario, scenario.seed, graph, groups, halo, rank.threads)
        graph.agents = self.shard.agents  # one copy is enough
        self.recorder = Recorder(folder, self.shard, graph, tracked, rank.index)
        self.checkpoints = folder and Checkpoints(folder, self.shard, graph, rank)
        self.first_tick = (yield from self.checkpoints.restore()) if self.checkpoints else 0
        if rank.index == 0:
            self.recorder.discard_after(self.first_tick)
        if self.is_split:
            self.exchange = Exchange(self.shard, rank)
            yield from self.exchange.follow(halo)
        if self.rewires_together:
            self.rewiring = yield from prepare_partition(
                graph, scenario.rewiring.fraction, scenario.seed, rank
            )

    def run(self) -> Collective[Outcome]:
        shard, tick, every = self.shard, self.first_tick, self.order.checkpoint_every
        stride = max(1, _WORK_BETWEEN_REPORTS // (int(self.graph.starts[-1]) + shard.rows + 1))
        stride = 1 if self.is_split else min(stride, shard.most_ticks_at_once)
        shard.begin(tick)
        began = time.perf_counter()
        while True:
            self.control.report(tick)
            wishes = yield from self._prepare_tick(tick + 1)
            pause = self.recorder.next_pause(tick)
            last = min(tick + stride, pause, (tick // every + 1) * every if every else pause)
            saves = last < self.scenario.ticks and (wishes.checkpoint or bool(every and last % every == 0))
            shard.advance(tick + 1, last, pause=saves or last == pause)
            tick = last
            if self.rewires_together:
                refused = yield from rewire_partition(self.graph, self.rewiring, tick, self.rank)
                shard.sums[tick, -1] = refused if self.rank.index == 0 else 0
            seconds = time.perf_counter() - began
            if tick == pause:
                self.recorder.record(tick)
            if saves and self.checkpoints:
                self.recorder.flush(tick)
                yield from self.checkpoints.save(tick, self.recorder.take_written())
            if wishes.stop or tick == self.scenario.ticks:
                return self._outcome(tick, seconds)
            if saves or tick == pause:
                shard.resume(tick)

    def _prepare_tick(self, tick: int) -> Collective[_Wishes]:
        """Fill the halo, and agree with the first partition on whether to save or stop after this stride."""
        every, stop = self.order.checkpoint_every, self.control.interrupted
        is_due = bool(
            self.checkpoints and every != 0 and (stop or (every is None and self.checkpoints.is_due))
        )
        if self.rewires_together:
            halo = yield from plan_halo(self.graph, self.layout, self.rank, keep_speakers=True)
            self.shard.listening.slots[:] = halo.slots
            yield from self.exchange.follow(halo)
        if self.is_split:
            return _Wishes(*(yield from self.exchange.swap(tick, (is_due, stop))))
        return _Wishes(is_due, stop)

    def _outcome(self, tick: int, seconds: float) -> Outcome:
        shard, graph = self.shard, self.graph
        return Outcome(
            tick=tick,
            resumed_from=self.first_tick,
            sums=shard.sums,
            group_sizes=np.array(
                [np.count_nonzero(shard.groups == code) for code in range(len(self.scenario.groups) + 1)]
            ),
            links=shard.rows * (graph.nodes - 1) if graph.complete else int(graph.starts[-1]),
            cut_links=shard.rows * (graph.nodes - shard.rows) if graph.complete else self.cut_links,
            bytes_per_tick=self.exchange.bytes_per_tick if self.is_split else 0,
            partitioner=self.layout.partitioner,
            tick_seconds=seconds / (tick - self.first_tick),
            checkpoint_seconds=self.checkpoints.seconds if self.checkpoints else 0,
            tables=self.recorder.kept | self.small_graph,
            graph_notes=self.graph_notes,
            graph_choices=self.graph_choices,
            tracked=self.tracked,
        )


def _links_table(graph: Graph, rank: Rank) -> Collective[dict[str, pl.DataFrame]]:
    """The starting links of a graph small enough to draw, on the first partition."""
    if graph.nodes > MOST_NODES_WITH_LINKS:
        return {}
    pieces = yield from all_gather(replace(graph, speakers=graph.speakers.copy()), rank)
    if rank.index:
        return {}
    agents = np.concatenate([piece.agents for piece in pieces])
    ids = pl.concat([node_ids(piece, slice(None)) for piece in pieces]).gather(agents.argsort())
    listeners = np.concatenate([np.repeat(piece.agents, np.diff(piece.starts)) for piece in pieces])
    speakers = np.concatenate([piece.speakers for piece in pieces])
    if graph.complete:
        listeners, speakers = np.nonzero(~np.eye(graph.nodes, dtype=bool))
    order = listeners.argsort(kind="stable")
    return {
        "links": pl.DataFrame({"source": ids.gather(listeners[order]), "target": ids.gather(speakers[order])})
    }
