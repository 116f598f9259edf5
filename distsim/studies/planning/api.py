"""`plan`: choose accounts, check the choice by simulation, and record both."""

import os
import time
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from distsim.collective import Rank, run_alone
from distsim.errors import InputError
from distsim.jobs.job import Job
from distsim.jobs.result import Tables
from distsim.parallel.executor import Executor
from distsim.progress import notice
from distsim.scenarios.loading import Overrides, ScenarioSource
from distsim.scenarios.matching import listing_notes, node_ids
from distsim.settings import whole_number
from distsim.simulation.inputs import Inputs
from distsim.simulation.migrations import default_settings, migrate
from distsim.simulation.unused import as_notes, unused_keys
from distsim.studies.planning.checking import Trial, compare, heuristics
from distsim.studies.planning.linear.choosing import choose
from distsim.studies.planning.linear.expectations import unmodelled
from distsim.studies.planning.linear.harm import exposure_and_harm
from distsim.studies.planning.result import Plan
from distsim.studies.planning.situation import Situation


def plan(
    scenario: ScenarioSource = None,
    *,
    debunkers: int | None = None,
    remove: int | None = None,
    overrides: Overrides = None,
    graph: Any = None,
    signals: Any = None,
    replicates: int | None = None,
    out: str | os.PathLike[str] | None = None,
    threads: int | None = None,
) -> Plan:
    """Choose the accounts whose conversion or removal raises long-run truthfulness most.

    scenario, overrides, graph, signals: as for `simulate`. The scenario's seed fixes the graph and the roles.
    debunkers: how many regular accounts to turn into debunkers.
    remove: how many conspirators to remove instead.
    replicates: runs of each strategy in the check. By default 20, and down to 3 on large graphs.
    out: a folder or an s3:// URL. Without it the results stay in memory.
    """
    if (debunkers is None) == (remove is None):
        raise InputError(
            "Give either --debunkers K, to convert K accounts, or --remove K, to remove K conspirators."
        )
    threads = Executor.choose(threads, None).threads
    asked = {"debunkers": whole_number("debunkers", debunkers), "remove": whole_number("remove", remove)}
    asked["replicates"] = whole_number("replicates", replicates, least=2)
    inputs = Inputs(scenario, overrides, graph, signals, threads)
    parsed = inputs.scenario({})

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
        summary["notes"] = [*situation.graph.notes, *listed, *inputs.notes, *as_notes(unused)]
        summary |= inputs.account_mark([situation.graph.choices])
        if summary.get("accounts") and (tables["harm"]["harm"] == 0).all():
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
    began, graph = time.perf_counter(), situation.graph
    picks = {"plan": np.array(choose(situation, count))}
    choosing_seconds = time.perf_counter() - began
    picks |= heuristics(situation, count)

    trial, basis = Trial(situation, picks), "linear"
    replicates = replicates or trial.usual_replicates
    if features := unmodelled(situation.scenario):
        notice(f"The linear forecast leaves out {' and '.join(features)}, so simulation decides the plan.")
        # On other replicates than the check's, or the winner's luck would count as gain.
        means = trial.truthfulness(list(picks.values()), range(replicates, 2 * replicates)).mean(axis=1)
        if (best := list(picks)[means.argmax()]) != "plan":
            picks["plan"], basis = picks[best], best
    gains = compare(trial, picks, replicates)

    baseline = situation.forecast
    conspirators, regular = situation.conspirators, np.flatnonzero(baseline.measured)
    exposure, harm = exposure_and_harm(baseline, conspirators)
    shares = {"node": node_ids(graph, conspirators), "harm": harm, "share": harm / (harm.sum() or 1)}
    tables = {
        "plan": pl.DataFrame({"rank": np.arange(1, count + 1), "node": node_ids(graph, picks["plan"])}),
        "strategies": gains.filter(budget=count).drop("budget"),
        "gains": gains,
        "harm": pl.DataFrame(shares).sort("harm", descending=True, maintain_order=True),
        "exposure": pl.DataFrame({"node": node_ids(graph, regular), "exposure": exposure[regular]}),
    }
    summary = {
        "action": "remove" if situation.removing else "debunk",
        "picks": count,
        "agents": graph.nodes,
        "conspirators": len(conspirators),
        "scored_agents": trial.scored_agents,
        "replicates": replicates,
        "baseline": float(gains["truthfulness"][0]),
        "moving": trial.is_moving,
        "unmodelled": features,
        "basis": basis,
        "choosing_seconds": choosing_seconds,
        "seconds": time.perf_counter() - began,
    }
    return summary, tables
