"""`plan`: choose accounts, check the choice by simulation, and record both."""

import os
import time
from contextlib import ExitStack
from typing import Any

import numpy as np
import polars as pl

from distsim.beliefs.inputs import Inputs
from distsim.beliefs.loading import Overrides, ScenarioSource
from distsim.beliefs.roles import node_ids
from distsim.errors import InputError
from distsim.jobs.job import open_job, plain
from distsim.machine import cores
from distsim.planning.blame import exposure_and_harm
from distsim.planning.checking import Trial, compare, heuristics
from distsim.planning.choosing import choose
from distsim.planning.expectations import unmodelled
from distsim.planning.result import Plan
from distsim.planning.situation import Situation
from distsim.progress import notice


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
    asked = {"debunkers": debunkers, "remove": remove, "replicates": replicates}
    for name, value in {**asked, "threads": threads}.items():
        least = 2 if name == "replicates" else 1
        if value is not None and not (isinstance(value, int | np.integer) and value >= least):
            raise InputError(f"--{name} must be a whole number, at least {least}, not {value!r}.")
    inputs = Inputs(scenario, overrides, graph, signals, threads)
    settings = inputs.settings | {"plan": {name: value and int(value) for name, value in asked.items()}}
    with ExitStack() as stack:
        job = None if out is None else stack.enter_context(open_job(out, "plan", settings, inputs.hashes))
        if job and job.finished:
            return Plan.load(job.folder)
        situation = Situation(inputs.scenario, inputs.whole_graph(), remove is not None, threads or cores())
        summary, tables = _make(situation, int(remove or debunkers or 0), replicates)
        if job:
            for name, table in tables.items():
                job.folder.write_table(f"{name}.parquet", table)
            job.finish(summary)
        return Plan(plain(settings), plain(summary), job.folder if job else None, **tables)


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
        "unmodelled": features,
        "basis": basis,
        "choosing_seconds": choosing_seconds,
        "seconds": time.perf_counter() - began,
    }
    return summary, tables
