"""`distsim.sweep`."""

import os
from typing import Any

import polars as pl

from distsim.beliefs.loading import Overrides, ScenarioSource
from distsim.jobs.folder import ResultFolder
from distsim.jobs.job import dotted, open_job
from distsim.machine import require_memory
from distsim.progress import notice
from distsim.sweeps.ledger import Ledger
from distsim.sweeps.result import SweepResult
from distsim.sweeps.running import Workers, complete, is_precise
from distsim.sweeps.store import FAILURES, RUNS, Store, holds_only_runs_of
from distsim.sweeps.study import Study

_BYTES_PER_TRAJECTORY_TICK = 300


def sweep(
    study: ScenarioSource = None,
    *,
    overrides: Overrides = None,
    graph: Any = None,
    out: str | os.PathLike[str] | None = None,
    threads: int | None = None,
    address: str | None = None,
) -> SweepResult:
    """Run a scenario many times at each of many settings.

    `study` is a TOML file or a dict: a scenario with a `sweep` table. `graph` takes what `simulate` takes.
    With `out`, the same call resumes, and one with more points or replicates makes only the new runs.
    Runs that fail are listed in the result's `failures`; if all of them fail, the cause is raised.
    """
    workers = Workers.choose(threads, address)
    checked = Study.read(study, overrides, graph, workers.threads)
    if checked.sweep.trajectories:
        needed = _BYTES_PER_TRAJECTORY_TICK * sum(point.ticks for point in checked.points)
        require_memory(needed, "Keeping these trajectories", "Use fewer points or ticks.")
    settings, inputs = checked.record()
    ledger = Ledger(checked)
    if out is None:
        store = Store(ledger, None)
        complete(ledger, workers, store.add)
        summary, tables = _summarise(ledger, store), ledger.tables()
        rows = {kind: pl.concat(frames).lazy() for kind, frames in store.in_memory.items()}
        curves = tables.get("trajectories"), tables.get("histograms")
        return SweepResult(settings, summary, tables["summary"], *curves, rows)

    with open_job(out, "sweep", settings, inputs, lambda old: _extends(checked, settings, old, out)) as job:
        if not job.finished:
            store = Store(ledger, job.folder)
            store.restore()
            if kept := sum(tally.count for tally in ledger.tallies):
                notice(f"Keeping the {kept:,} runs that are already in {job.folder}.")
            complete(ledger, workers, store.add)
            if not job.folder.names(RUNS):
                job.folder.remove(FAILURES)  # the cause is raised next, and the folder is free for its fix
            summary = _summarise(ledger, store)
            for name, table in ledger.tables().items():
                job.folder.write_table(f"{name}.parquet", table)
            if summary["failed"]:  # left unfinished, so that the same command tries them again
                job.record["summary"] = summary
                job.save()
            else:
                job.finish(summary)
        return SweepResult.load(job.folder)


def _summarise(ledger: Ledger, store: Store) -> dict[str, Any]:
    tallies, goal, failure = ledger.tallies, ledger.study.sweep.standard_error, store.first_failure
    runs, failed = sum(tally.count for tally in tallies), sum(tally.failed for tally in tallies)
    if failure and not runs:
        raise failure.as_error()
    if failure:
        notice(f"{failed:,} of the runs failed; the result's failures table gives each cause.")
    return {
        "keys": ledger.study.labels.columns,
        "points": len(tallies),
        "runs": runs,
        "failed": failed,
        "cause": failure.cause if failure else None,
        "imprecise": sum(not is_precise(tally, goal) for tally in tallies) if goal else 0,
    }


def _extends(study: Study, asked: dict[str, Any], stored: dict[str, Any], out: Any) -> bool:
    def fixed(settings: dict[str, Any]) -> dict[str, Any]:
        same_in_sweep = ("sweep.trajectories", "sweep.histogram_bins")
        return {
            key: value
            for key, value in dotted(settings).items()
            if key in same_in_sweep or not (key.startswith("sweep.") or key in study.keys)
        }

    folder, before, now = ResultFolder(out), stored["sweep"], asked["sweep"]
    return not folder.names(RUNS) or (
        fixed(stored) == fixed(asked)
        and now["replicates"] >= before["replicates"]
        and (now["standard_error"] or 0) <= (before["standard_error"] or float("inf"))
        and holds_only_runs_of(folder, study)
    )
