"""`distsim.sweep`."""

import os
from functools import partial
from typing import Any

import polars as pl

from distsim.jobs.folder import ResultFolder
from distsim.jobs.job import Job
from distsim.jobs.record import JobRecord
from distsim.jobs.result import Tables
from distsim.machine import require_memory
from distsim.parallel.executor import Executor
from distsim.progress import notice
from distsim.scenarios.loading import Overrides, ScenarioSource
from distsim.simulation.migrations import default_settings
from distsim.studies.sweeps.effects import flat_lines
from distsim.studies.sweeps.result import SweepResult
from distsim.studies.sweeps.run_totals import RunTotals
from distsim.studies.sweeps.running import complete, is_precise
from distsim.studies.sweeps.settings import SweepSettings
from distsim.studies.sweeps.store import FAILURES, BatchStore, holds_only_runs_of
from distsim.studies.sweeps.study import Study

_BYTES_PER_TRAJECTORY_ENTRY = 100
_MAY_GROW = (
    "vary",
    "points",
    "ranges",
    "samples",
    "sampler",
    "replicates",
    "standard_error",
    "max_replicates",
)


def sweep(
    study: ScenarioSource = None,
    *,
    overrides: Overrides = None,
    graph: Any = None,
    agents: Any = None,
    out: str | os.PathLike[str] | None = None,
    threads: int | None = None,
    address: str | None = None,
) -> SweepResult:
    """Run a scenario many times at each of many settings.

    `study` is a TOML file or a dict: a scenario with a `sweep` table. `graph` and `agents` are as for
    `simulate`.
    With `out`, the same call resumes, and one with more points or replicates makes only the new runs.
    Runs that fail are listed in the result's `failures`; if all of them fail, the cause is raised.
    """
    executor = Executor.choose(threads, address)
    checked = Study.read(study, overrides, graph, executor.threads, agents)
    if checked.sweep.trajectories:
        needed = (
            _BYTES_PER_TRAJECTORY_ENTRY * len(checked.measures) * sum(point.ticks for point in checked.points)
        )
        require_memory(needed, "Keeping these trajectories", "Use fewer points or ticks.")
    settings, inputs = checked.record()
    compute, extends = partial(_run, checked, executor), partial(_extends, checked)
    return Job(SweepResult, compute, settings, inputs, _implied, checked.migrate, extends).run(out)


def _run(study: Study, executor: Executor, folder: ResultFolder | None) -> tuple[dict[str, Any], Tables]:
    totals = RunTotals(study)
    store = BatchStore(totals, folder)
    if kept := store.restore():
        notice(f"Keeping the {kept:,} runs that were made before.")
    complete(totals, executor, store.add)
    by_point, goal, failure = totals.by_point, study.sweep.standard_error, store.first_failure
    runs, failed = (
        sum(point_totals.count for point_totals in by_point),
        sum(point_totals.failed for point_totals in by_point),
    )
    if failure and not runs:
        if folder:
            folder.remove(FAILURES)  # so that the folder is free for the mended study
        raise failure.as_error()
    if failure:
        notice(f"{failed:,} of the runs failed; the result's failures table gives each cause.")
    tables = totals.tables()
    summary = {
        "keys": study.labels.columns,
        "points": len(by_point),
        "runs": runs,
        "failed": failed,
        "cause": failure.cause if failure else None,
        "imprecise": sum(not is_precise(point_totals, goal) for point_totals in by_point) if goal else 0,
        "moving": [point for point, point_totals in enumerate(by_point) if point_totals.is_moving],
        "notes": study.notes
        + totals.notes()
        + flat_lines(tables["points"], study.labels.columns, study.measures),
        **study.account_mark,
    }
    return summary, tables | {kind: pl.concat(frames) for kind, frames in store.in_memory.items()}


def _implied(stored: JobRecord) -> dict[str, Any]:
    return default_settings(stored) | {"sweep": SweepSettings().model_dump()}


def _extends(study: Study, stored: JobRecord, folder: ResultFolder, changed: list[str]) -> bool:
    before, now = stored.settings["sweep"], study.sweep
    may_differ = (*(f"sweep.{key}" for key in _MAY_GROW), *study.keys)
    # Replicates that were asked for and never made need not be made.
    is_larger = now.replicates >= before["replicates"] or not (stored.summary or now.standard_error)
    return (
        all(any(f"{key}.".startswith(f"{allowed}.") for allowed in may_differ) for key in changed)
        and is_larger
        and (now.standard_error or 0) <= (before["standard_error"] or float("inf"))
        and holds_only_runs_of(folder, study)
    )
