"""`plan`: choose accounts, check the choice by simulation, and record both."""

import os
import time
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from distsim.collective import Rank, run_alone
from distsim.errors import InputError, suggest
from distsim.jobs.job import Job
from distsim.jobs.result import Tables
from distsim.parallel.executor import Executor
from distsim.progress import notice
from distsim.scenarios.loading import Overrides, ScenarioSource
from distsim.scenarios.matching import listing_notes, node_ids
from distsim.scenarios.roles import REGULAR
from distsim.settings import whole_number
from distsim.simulation.inputs import Inputs
from distsim.simulation.migrations import default_settings, migrate
from distsim.simulation.unused import as_notes, unused_keys
from distsim.studies.planning.cascade.planner import CascadePlanner
from distsim.studies.planning.checking import Trial, compare, usual_replicates
from distsim.studies.planning.coverage import beyond_forecast, forecast_of
from distsim.studies.planning.heuristics import heuristics, role_heuristics
from distsim.studies.planning.linear.planner import LinearPlanner
from distsim.studies.planning.result import Plan
from distsim.studies.planning.situation import Situation

_PLANNERS: dict[str, type[LinearPlanner | CascadePlanner]] = {
    "linear": LinearPlanner,
    "reverse-reachable": CascadePlanner,
}


def plan(
    scenario: ScenarioSource = None,
    *,
    debunkers: int | None = None,
    remove: int | None = None,
    overrides: Overrides = None,
    graph: Any = None,
    agents: Any = None,
    signals: Any = None,
    replicates: int | None = None,
    out: str | os.PathLike[str] | None = None,
    threads: int | None = None,
) -> Plan:
    """Choose the accounts whose conversion or removal raises long-run truthfulness most.

    scenario, overrides, graph, agents, signals: as for `simulate`. The seed fixes the graph and the roles.
    debunkers: how many regular accounts to turn into debunkers.
    remove: how many conspirators to remove instead.
    replicates: runs of each strategy in the check. By default 20, or 200 for the other models than the
        papers', and down to 3 on large graphs.
    out: a folder or an s3:// URL. Without it the results stay in memory.
    """
    if (debunkers is None) == (remove is None):
        raise InputError(
            "Give either --debunkers K, to convert K accounts, or --remove K, to remove K conspirators."
        )
    threads = Executor.choose(threads, None).threads
    asked = {"debunkers": whole_number("debunkers", debunkers), "remove": whole_number("remove", remove)}
    asked["replicates"] = whole_number("replicates", replicates, least=2)
    inputs = Inputs(scenario, overrides, graph, signals, threads, agents)
    group = inputs.base.get("debunkers")
    only_limits_picks = debunkers and isinstance(group, dict) and not {"fraction", "nodes"} & group.keys()
    parsed = inputs.scenario({"debunkers.fraction": 0} if only_limits_picks else {})
    if parsed.policy.rule is not None:
        raise InputError(
            "A plan is made once, before the first tick, and policy.rule would change the run under it. "
            "Remove policy.rule; to try the picks beside it, give them to simulate."
        )

    def compute(_: object) -> tuple[dict[str, Any], Tables]:
        whole = inputs.graph(parsed.graph)
        situation = Situation(parsed, whole, remove is not None, threads)
        summary, tables = _make(situation, int(remove or debunkers or 0), asked["replicates"])
        unused = unused_keys(
            parsed,
            summary["agents"],
            len(situation.graph.speakers),
            whole is None,
            "plan" if debunkers else "removal",
        )
        listed = run_alone(listing_notes(parsed, situation.graph, Rank()))
        summary["notes"] = [
            *situation.graph.notes,
            *listed,
            *inputs.notes,
            *situation.attributes.notes,
            *as_notes(unused),
        ]
        summary |= inputs.account_mark([situation.graph.choices])
        if summary.get("accounts") and "harm" in tables and (tables["harm"]["harm"] == 0).all():
            summary["notes"].append(
                "The conspirators do no harm in this graph, as when no regular agent listens to them, so "
                "any gain has other causes."
            )
        return summary, tables

    settings, sources = inputs.describe(parsed)
    migration = partial(migrate, inputs, [parsed])
    return Job(Plan, compute, settings | {"plan": asked}, sources, default_settings, migration).run(out)


def _make(
    situation: Situation, count: int, replicates: int | None
) -> tuple[dict[str, Any], dict[str, pl.DataFrame]]:
    graph, rivals = situation.graph, heuristics(situation, count)
    began, forecast = time.perf_counter(), forecast_of(situation.scenario)
    planner = _planner(forecast.method, situation) if forecast else None
    method = forecast.method if forecast else None
    replicates = replicates or usual_replicates(situation, method)
    features = beyond_forecast(situation.scenario, forecast) if forecast else []
    if planner and method:
        picks = {"plan": np.array(planner.choose(count, rivals.values()))} | rivals
        trial, basis, choosing_seconds = Trial(situation, picks), str(method), time.perf_counter() - began
        if features:
            notice(
                f"The {method} forecast leaves out {' and '.join(features)}, so simulation decides the plan."
            )
            if (best := trial.winner(picks, replicates)) != "plan":
                picks["plan"], basis = picks[best], best
    else:
        notice("This model declares no forecast, so simulation decides the plan.")
        candidates = rivals | role_heuristics(situation, count)
        basis = Trial(situation, candidates).winner(candidates, replicates)
        picks, choosing_seconds = {"plan": candidates[basis]} | rivals, time.perf_counter() - began
        trial = Trial(situation, picks)
    gains = compare(trial, picks, replicates)

    tables = {
        "plan": pl.DataFrame({"rank": np.arange(1, count + 1), "node": node_ids(graph, picks["plan"])}),
        "strategies": gains.filter(budget=count).drop("budget"),
        "gains": gains,
        **(_harm_tables(situation, *planner.exposure_and_harm()) if planner else {}),
    }
    summary = {
        "action": "remove" if situation.removing else "debunk",
        "picks": count,
        "agents": graph.nodes,
        "conspirators": len(situation.conspirators),
        "scored_agents": trial.scored_agents,
        "replicates": replicates,
        "baseline": float(gains["truthfulness"][0]),
        "moving": trial.is_moving,
        "unmodelled": features,
        "basis": basis,
        "choosing_seconds": choosing_seconds,
        "seconds": time.perf_counter() - began,
    }
    return summary | ({} if method == "linear" else {"forecast": method}), tables


def _planner(method: str, situation: Situation) -> LinearPlanner | CascadePlanner:
    if method not in _PLANNERS:
        raise InputError(f"The model's forecast has the method {method!r}. {suggest(method, _PLANNERS)}")
    return _PLANNERS[method](situation)


def _harm_tables(situation: Situation, exposure: np.ndarray, harm: np.ndarray) -> dict[str, pl.DataFrame]:
    graph, regular = situation.graph, np.flatnonzero(situation.groups == REGULAR)
    shares = {
        "node": node_ids(graph, situation.conspirators),
        "harm": harm,
        "share": harm / (harm.sum() or 1),
    }
    return {
        "harm": pl.DataFrame(shares).sort("harm", descending=True, maintain_order=True),
        "exposure": pl.DataFrame({"node": node_ids(graph, regular), "exposure": exposure[regular]}),
    }
