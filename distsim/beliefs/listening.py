"""Choose the pooling that a scenario asks for, and keep its links moving when it rewires."""

from dataclasses import replace
from functools import cache
from typing import Any

import numba
import numpy as np

from distsim.beliefs.parts import pooling
from distsim.beliefs.parts.block import PartKind, part, row_width
from distsim.beliefs.parts.program import Program, When
from distsim.beliefs.relay import Relay
from distsim.beliefs.scenario import Scenario
from distsim.graphs import rewiring
from distsim.graphs.adjacency import Graph
from distsim.graphs.rewiring import rewire
from distsim.machine import require_memory

_NO_WEIGHTS, _NO_RELAY = np.zeros(0, np.float32), np.zeros(0, np.int64)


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
        return replace(
            graph, starts=np.arange(len(graph.agents) + 1) * len(others), speakers=speakers, complete=False
        )
    if scenario.rewiring.fraction:
        return replace(graph, speakers=np.require(graph.speakers, requirements="W"))
    return graph


def add_pooling(
    program: Program,
    scenario: Scenario,
    graph: Graph,
    slots: np.ndarray,
    beliefs: np.ndarray,
    relay: Relay | None,
    last_private: np.ndarray,
) -> None:
    rule, scale = scenario.pooling.rule, scenario.pooling.confirmation_scale
    width, share = row_width(scenario.signals.hypotheses), scenario.graph.self_weight
    form = width, graph.weights is not None, relay is not None
    given = {
        "starts": graph.starts,
        "slots": slots,
        "heard": relay.buffer if relay else beliefs,
        "weights": _NO_WEIGHTS if graph.weights is None else graph.weights,
        "loop_weights": _NO_WEIGHTS if graph.loop_weights is None else graph.loop_weights,
        "self_odds": -1 if share is None else share / (1 - share),
        "relay_ahead": relay.ahead if relay else _NO_RELAY,
        "last_private": last_private,
        "sharpness": 0 if scale is None else scale**-2,
        "width": width,
    }
    if callable(rule):
        from distsim.beliefs.parts.user_rules import user_pooling

        kind = user_pooling(rule)
    elif scenario.pooling.is_plain and not any(group.is_ever_removed for group in scenario.groups.values()):
        kind = pooling.geometric(*form, share is not None)
    else:
        kind = pooling.selective(*form, rule == "linear", scale is not None)
    program.add(When.LISTEN, kind(**given))


def add_rewiring(program: Program, graph: Graph, scenario: Scenario, seed: int) -> range:
    """For a graph held whole. Partitions rewire together, between ticks."""
    work = rewiring.prepare(graph, scenario.rewiring.fraction, seed)
    given = {"starts": graph.starts, "speakers": graph.speakers, **work._asdict()}
    return program.add(When.LISTEN, _rewiring_part()(**given))


@cache
def _rewiring_part() -> PartKind:
    nobody = Graph(1, np.zeros(1, np.uint32), np.zeros(2, np.int64), np.zeros(0, np.uint32))
    fields = {name: numba.typeof(value) for name, value in rewiring.prepare(nobody, 0, 0)._asdict().items()}

    @part(starts=numba.int64[::1], speakers=numba.uint32[::1], **fields)
    def rewire_after_tick(given: Any, block: Any) -> bool:
        block.sums[block.tick % len(block.sums), -1] += rewire(
            given.starts, given.speakers, given, block.tick
        )
        return True

    return rewire_after_tick
