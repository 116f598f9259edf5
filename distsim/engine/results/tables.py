"""A paused shard's beliefs, and a run's measures, as the tables that users get."""

import numpy as np
import polars as pl

from distsim.scenarios.matching import node_ids
from distsim.engine.stages.measures import UNIT
from distsim.scenarios.roles import ROLES, role_names
from distsim.scenarios.scenario import Scenario
from distsim.scenarios.settling import MEASURES
from distsim.engine.step import Shard
from distsim.compiled.jit import kernel
from distsim.graphs.adjacency import Graph


def belief_columns(
    rows: np.ndarray, hypotheses: int, with_logs: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Probabilities and, if asked, their logarithms, as [hypothesis, agent]."""
    beliefs = np.empty((hypotheses, len(rows)), np.float32)
    logs = np.empty((hypotheses, len(rows) if with_logs else 0), np.float32)
    _normalise(rows, np.empty(hypotheses), beliefs, logs)
    return beliefs, logs


def agents_table(shard: Shard, graph: Graph, tick: int, rows: slice | np.ndarray) -> pl.DataFrame:
    scenario, codes = shard.scenario, shard.groups[rows]
    columns = [node_ids(graph, rows), pl.Series("role", role_names(scenario), ROLES).gather(codes)]
    if scenario.campaigns:
        names = [key.partition(".")[2] or None for key in ("", *scenario.groups)]
        columns.append(pl.Series("campaign", names, pl.String).gather(codes))
    degrees = graph.starts[1:][rows] - graph.starts[:-1][rows] + (graph.nodes - 1 if graph.complete else 0)
    columns.append(pl.Series("degree", degrees))
    public, private = shard.public(tick)[rows], shard.private(tick)[rows]
    if any(group.is_ever_removed for group in scenario.groups.values()):
        private = np.where(np.isnan(public), public, private)
    logs = []
    for name, raw in ("private", private), ("public", public):
        beliefs, log_beliefs = belief_columns(raw, shard.hypotheses, scenario.record.log_beliefs)
        columns += [pl.Series(f"{name}_{k}", values, nan_to_null=True) for k, values in enumerate(beliefs, 1)]
        logs += [
            pl.Series(f"log_{name}_{k}", values, nan_to_null=True) for k, values in enumerate(log_beliefs, 1)
        ]
    return pl.DataFrame(columns + logs if scenario.record.log_beliefs else columns)


def metrics_table(scenario: Scenario, sums: np.ndarray, regular_agents: int) -> pl.DataFrame:
    names = [*MEASURES]
    for hypothesis in scenario.record.hypotheses:
        names += [f"private_{hypothesis}", f"public_{hypothesis}", f"dissonance_{hypothesis}"]
    means = sums[1:, :-1] / (UNIT * regular_agents)
    columns = {"tick": np.arange(1, len(sums)), **dict(zip(names, means.T, strict=True))}
    if scenario.truth.schedule:
        firsts, lasts, truths = np.array(scenario.epochs).T
        columns["truth"] = np.repeat(truths + 1, lasts - firsts + 1)
    if scenario.rewiring.fraction:
        columns["refused_swaps"] = sums[1:, -1]
    return pl.DataFrame(columns)


@kernel
def _normalise(rows: np.ndarray, odds: np.ndarray, beliefs: np.ndarray, logs: np.ndarray) -> None:
    for row in range(len(rows)):
        top, mass = np.float64(rows[row, 0]), 0.0
        for k in range(1, len(odds)):
            top = max(top, rows[row, k])
        for k in range(len(odds)):
            odds[k] = np.exp(rows[row, k] - top)
            mass += odds[k]
        for k in range(len(odds)):
            beliefs[k, row] = odds[k] / mass
            if logs.shape[1]:
                logs[k, row] = rows[row, k] - top - np.log(mass)
