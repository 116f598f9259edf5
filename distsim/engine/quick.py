"""One whole run in memory, with none of a job's bookkeeping: what sweeps and plans repeat."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from distsim.collective import Rank, run_alone
from distsim.engine.aggregation.routes import ready_graph, weight_limits
from distsim.engine.results.tables import belief_columns
from distsim.engine.stages.measures import UNIT
from distsim.engine.step import Shard
from distsim.graphs.adjacency import Graph
from distsim.graphs.arrays import frozen
from distsim.graphs.generators import generate
from distsim.graphs.halo import Halo
from distsim.graphs.layout import Layout
from distsim.scenarios.roles import REGULAR, assign_groups
from distsim.scenarios.scenario import Scenario

# Building a shard costs more than a small run does. A spare keeps its scenario alive, and so its id unique.
_spare_shards: dict[tuple[Any, ...], Shard] = {}
_MOST_SPARES = 64
_LARGEST_SPARE = 200_000


@dataclass
class QuickRun:
    measures: np.ndarray
    """[tick, (truthfulness, public truthfulness, dissonance)], from the first measured tick on."""
    groups: np.ndarray
    """Each agent's group code: 0 is regular, then the order of `Scenario.groups`."""
    private: np.ndarray | None
    """[hypothesis, agent] at the last tick, if kept."""


def quick_run(
    scenario: Scenario,
    seed: int,
    graph: Graph | None = None,
    threads: int = 1,
    first_measured_tick: int = 1,
    keep_beliefs: bool = False,
    groups: np.ndarray | None = None,
    unmeasured: np.ndarray | None = None,
) -> QuickRun:
    """The same bits as `simulate` with that seed. A given graph is left as it is.

    `groups` replaces the scenario's placement; the groups that it uses must not be empty in the scenario.
    `unmeasured` lists agents who act as their group does, but are left out of the measures.
    """
    if graph is None:
        graph = generate(scenario.graph, seed, None, threads)
    else:
        graph = replace(graph, speakers=frozen(graph.speakers))
    if groups is None:
        groups = run_alone(
            assign_groups(scenario, seed, graph, Layout.whole(graph.nodes), Rank(threads=threads))
        )
    codes = groups
    if unmeasured is not None:
        codes = groups.copy()
        codes[unmeasured[groups[unmeasured] == REGULAR]] = len(scenario.groups) + 1
    graph = ready_graph(graph, scenario)
    form: tuple[Any, ...] = id(scenario), graph.nodes, graph.complete, graph.weights is None
    form += threads, first_measured_tick
    form += weight_limits(scenario, graph), *_values_of_own_code(scenario)
    if shard := _spare_shards.pop(form, None):
        shard.reuse(seed, graph, codes)
    else:
        shard = Shard(scenario, seed, graph, codes, Halo.empty(graph), threads, first_measured_tick)
    shard.begin(0)
    ticks, step = scenario.ticks, shard.most_ticks_at_once
    for done in range(0, ticks, step):
        shard.advance(done + 1, min(done + step, ticks), pause=done + step >= ticks)
    measures = shard.sums[first_measured_tick:, :3] / (UNIT * (len(codes) - np.count_nonzero(codes)))
    private = belief_columns(shard.private(ticks), shard.hypotheses)[0] if keep_beliefs else None
    if len(graph.speakers) + shard.beliefs.size + shard.sums.size < _LARGEST_SPARE:
        if len(_spare_shards) >= _MOST_SPARES:
            _spare_shards.clear()
        _spare_shards[form] = shard
    return QuickRun(measures, groups, private)


def _values_of_own_code(scenario: Scenario) -> list[object]:
    """A spare runs the code as it was when the spare was built. What cannot be known matches no spare."""
    given = scenario.learning.rule, scenario.pooling.rule, scenario.signals.model
    if not (own := [code for code in given if not isinstance(code, str | None)]):
        return []
    from distsim.usercode.identity import identify

    return [object() if identity.unknown else identity.digest for identity in map(identify, own)]
