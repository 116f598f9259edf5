"""Choose how a shard hears its speakers: the pooling rule, the way through memory, and any rewiring."""

from dataclasses import replace
from enum import Enum
from functools import cache
from typing import Any

import numba
import numpy as np

from distsim.engine.aggregation import extreme_weights, pooling
from distsim.engine.aggregation.cache_blocking import BAND_SUMS, plan_tiles
from distsim.engine.aggregation.propagation_blocking import plan_relay
from distsim.engine.aggregation.row_blocks import SortedLinks
from distsim.engine.stages.program import Program, When
from distsim.graphs import rewiring
from distsim.graphs.adjacency import Graph
from distsim.graphs.arrays import frozen
from distsim.graphs.halo import Halo
from distsim.graphs.rewiring import rewire
from distsim.machine import require_memory
from distsim.models.block import BLOCK_ROWS, Stage, StageKind, row_width, stage
from distsim.scenarios.attributes import Attributes
from distsim.scenarios.scenario import Scenario


class Route(Enum):
    """How speakers' beliefs reach the processor."""

    CACHED, PREFETCHED, TILED, RELAYED = range(4)


_NO_WEIGHTS = np.zeros(0, np.float32)

# Sizes of all the beliefs that a shard hears, from which each route is the fastest.
_PREFETCHED_BYTES = 2**18
_TILED_BYTES = 6 * 2**20
_RELAYED_BYTES = 24 * 2**20
_WIDEST_RELAYED_ROW = 8  # wider rows fill their cache lines anyway
_NEARBY_BYTES = 2**21
_FEWEST_TICKS_TO_PLAN = 10


def ready_graph(graph: Graph, scenario: Scenario) -> Graph:
    """The graph in the form that the scenario needs: with links that may be rewired, or spelt out."""
    if graph.complete and not scenario.pooling.is_plain:
        require_memory(
            5.0 * graph.nodes * len(graph.agents),
            "On a complete graph, this pooling rule weighs every pair of agents, which",
            "Use fewer nodes, another kind of graph, or geometric pooling without confirmation bias.",
        )
        others = np.arange(graph.nodes - 1, dtype=np.uint32)
        speakers = np.add(others, others >= graph.agents[:, None], dtype=np.uint32).ravel()
        starts = np.arange(len(graph.agents) + 1) * len(others)
        return replace(graph, starts=starts, speakers=speakers, complete=False)
    if scenario.rewiring.fraction:
        return replace(graph, speakers=np.require(graph.speakers, requirements="W"))
    return graph


def choose_route(scenario: Scenario, starts: np.ndarray, halo: Halo) -> Route:
    width, links = row_width(scenario.signals.hypotheses), len(halo.slots)
    size = halo.bounds[-1] * width * 4
    if size < _PREFETCHED_BYTES:
        return Route.CACHED
    is_plannable = _is_base_model(scenario) and links and not scenario.rewiring.fraction
    if size < _TILED_BYTES or not is_plannable or scenario.ticks < _FEWEST_TICKS_TO_PLAN:
        return Route.PREFETCHED
    sample = np.linspace(0, links - 1, 1000).astype(np.int64)
    rows = starts.searchsorted(sample, "right") - 1
    if np.median(np.abs(halo.slots[sample] - rows)) * width * 4 < _NEARBY_BYTES:
        return Route.PREFETCHED
    bands = (len(starts) - 1) / BAND_SUMS
    relay_bytes_per_link = 20 + 6 * width  # measured; with tiles, every band reads all the beliefs instead
    if bands >= 4 and size * bands < relay_bytes_per_link * links:
        return Route.TILED
    return Route.RELAYED if size >= _RELAYED_BYTES and width <= _WIDEST_RELAYED_ROW else Route.PREFETCHED


def weight_limits(scenario: Scenario, graph: Graph) -> extreme_weights.Limits | None:
    """If some rows' weights lie beyond what the usual pooling can add up. A user's rule gets float64."""
    rule, scale = scenario.pooling.rule, scenario.pooling.confirmation_scale
    if graph.complete or callable(rule) or (graph.weights is None and scenario.graph.self_weight is None):
        return None
    is_scaled = rule == "linear" or scale is not None
    limits = extreme_weights.SCALED_WEIGHTS if is_scaled else extreme_weights.FIXED_WEIGHTS
    links = _links(graph, graph.speakers)
    rows = *(frozen(links[name]) for name in ("starts", "weights", "loop_weights")), _self_odds(scenario)
    return limits if extreme_weights.has_extreme_rows(rows, tuple(limits)) else None


class Listening:
    def __init__(
        self, scenario: Scenario, graph: Graph, groups: np.ndarray, halo: Halo, threads: int
    ) -> None:
        """A route that sorts the links takes them out of the graph and the halo, to free their memory."""
        self._scenario, self._width = scenario, row_width(scenario.signals.hypotheses)
        self._blocks = -(-len(groups) // BLOCK_ROWS)
        self._limits = weight_limits(scenario, graph)
        self.route = Route.PREFETCHED if self._limits else choose_route(scenario, graph.starts, halo)
        self._plan: SortedLinks | None = None
        self._pools: list[Stage] = []
        self._rewire: Stage | None = None
        if planner := {Route.TILED: plan_tiles, Route.RELAYED: plan_relay}.get(self.route):
            never_listens = [group.start == 1 and group.stop is None for group in scenario.groups.values()]
            is_deaf = np.array([False, *never_listens, False])[groups]
            self._plan = planner(graph, halo, is_deaf, self._width, threads)
        if self._plan:
            graph.speakers = halo.slots = np.zeros(0, np.uint32)
            graph.weights = None if graph.weights is None else _NO_WEIGHTS
        self.slots, self.origins = halo.slots, self._plan.origins if self._plan else None

    def add_pooling(self, program: Program, graph: Graph, last_private: np.ndarray) -> None:
        rule, scale = self._scenario.pooling.rule, self._scenario.pooling.confirmation_scale
        share, form = self._scenario.graph.self_weight, (self._width, graph.weights is not None)
        prefetches = self.route != Route.CACHED
        if callable(rule):
            from distsim.engine.aggregation.user_pooling import user_pooling

            def kind(**links: Any) -> Stage:
                links |= {name: np.array([links[name]], np.float64) for name in ("self_odds", "sharpness")}
                return user_pooling(rule, self._scenario.signals.hypotheses, Attributes(), links)

        elif self._plan:
            program.add(When.LISTEN, self._plan.add_up)
            kind = pooling.geometric_of_band(*form, share is not None)
        elif _is_base_model(self._scenario):
            kind = pooling.geometric(*form, prefetches, share is not None)
        else:
            kind = pooling.selective(*form, prefetches, rule == "linear", scale is not None)
        parameters = {
            **_links(graph, self.slots),
            **(self._plan.pooling if self._plan else {}),
            "self_odds": _self_odds(self._scenario),
            "last_private": last_private,
            "sharpness": 0 if scale is None else scale**-2,
            "width": self._width,
        }
        self._pools = [kind(**parameters)]
        if self._limits:
            again = extreme_weights.pool_extreme_rows(self._width, rule == "linear")
            self._pools.append(again(**parameters, **self._limits._asdict()))
        for pool in self._pools:
            program.add(When.LISTEN, pool)

    def add_phases(self, program: Program, graph: Graph, seed: int) -> None:
        """Send every block through the parts added so far, with what must come before and after."""
        each_block = range(len(program))
        for bands, post, chunks in self._plan.rounds if self._plan else ():
            if post:
                program.add_phase(program.add(When.LISTEN, post), chunks)
            program.add_phase(each_block, bands)
        if not self._plan:
            program.add_phase(each_block, self._blocks)
        is_whole = len(graph.agents) == graph.nodes  # partitions rewire together instead
        if self._scenario.rewiring.fraction and is_whole:
            self._rewire = _rewiring_part()(**self._rewiring(graph, seed))
            program.add_phase(program.add(When.LISTEN, self._rewire), 1)

    def swap_graph(self, graph: Graph, seed: int) -> None:
        """Listen along another whole graph like the first. Not for a route that needs planning."""
        for pool in self._pools:
            pool.parameters.update(_links(graph, graph.speakers))
        if self._rewire:
            self._rewire.parameters.update(self._rewiring(graph, seed))

    def _rewiring(self, graph: Graph, seed: int) -> dict[str, Any]:
        work = rewiring.prepare(graph, self._scenario.rewiring.fraction, seed)
        return {"starts": graph.starts, "speakers": graph.speakers, **work._asdict()}


def _is_base_model(scenario: Scenario) -> bool:
    return scenario.pooling.is_plain and not any(group.is_ever_removed for group in scenario.groups.values())


def _self_odds(scenario: Scenario) -> float:
    share = scenario.graph.self_weight
    return -1.0 if share is None else share / (1 - share)


def _links(graph: Graph, slots: np.ndarray) -> dict[str, np.ndarray]:
    return {
        "starts": graph.starts,
        "slots": slots,
        "weights": _NO_WEIGHTS if graph.weights is None else graph.weights,
        "loop_weights": _NO_WEIGHTS if graph.loop_weights is None else graph.loop_weights,
    }


@cache
def _rewiring_part() -> StageKind:
    nobody = Graph(1, np.zeros(1, np.uint32), np.zeros(2, np.int64), np.zeros(0, np.uint32))
    fields = {name: numba.typeof(value) for name, value in rewiring.prepare(nobody, 0, 0)._asdict().items()}

    @stage(starts=numba.int64[::1], speakers=numba.uint32[::1], **fields)
    def rewire_after_tick(parameters: Any, block: Any) -> bool:
        refused = rewire(parameters.starts, parameters.speakers, parameters, block.tick)
        block.sums[block.tick % len(block.sums), -1] += refused
        return True

    return rewire_after_tick
