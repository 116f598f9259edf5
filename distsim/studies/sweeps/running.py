"""Make the runs that the totals lack."""

import math
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import count

from distsim.machine import available_memory
from distsim.parallel.executor import Executor
from distsim.parallel.processes import Interpreted
from distsim.progress import bar
from distsim.studies.sweeps.batches import BatchSettings, FinishedBatch, lost_batch, run_batch, warm_up
from distsim.studies.sweeps.measures import leading
from distsim.studies.sweeps.run_totals import PointTotals, RunTotals
from distsim.studies.sweeps.schedule import Schedule
from distsim.studies.sweeps.settings import SweepSettings

_THREADED_SIZE = 100_000  # per thread: above it, a run's set-up in Python is too short to hold others up
_BYTES_PER_ENTRY = 16
_LARGE_BYTES = 5e8


def complete(totals: RunTotals, executor: Executor, keep: Callable[[FinishedBatch], None]) -> None:
    """Make every run that the study asks for, adding replicates until its standard error is reached."""
    sweep, by_point = totals.study.sweep, totals.by_point
    targets = [_resumed_target(point_totals, sweep) for point_totals in by_point]
    with (
        executor.connected(),
        bar("Sweeping", sum(targets), "runs", sum(t.count for t in by_point)) as progress,
    ):

        def on_finished(outcome: FinishedBatch) -> None:
            keep(outcome)
            progress.update(len(outcome.points) + len(outcome.failures))

        while True:
            run_up_to(totals, targets, executor, on_finished)
            before, targets = (
                targets,
                [_next_target(*pair, sweep) for pair in zip(by_point, targets, strict=True)],
            )
            if targets == before:
                return
            progress.total = sum(targets)


def run_up_to(
    totals: RunTotals, targets: list[int], executor: Executor, keep: Callable[[FinishedBatch], None]
) -> None:
    """Bring each point to its number of replicates. A point with a failed run gets no more."""
    study = totals.study
    missing = [
        (point, gap)
        for point, (point_totals, target) in enumerate(zip(totals.by_point, targets, strict=True))
        if not point_totals.failed
        for gap in point_totals.missing(target)
    ]
    if not missing:
        return
    schedule, sweep = Schedule(study), study.sweep
    settings = BatchSettings(
        study.inputs.base, study.measures, sweep.trajectories, sweep.histogram_bins, sweep.replicates
    )
    batches, threads = schedule.batches(missing, executor.cores), executor.threads
    size = max(study.points[point].size for point, _ in missing)
    is_small, memory = size < _THREADED_SIZE * threads, size * _BYTES_PER_ENTRY
    is_few = sum(len(gap) for _, gap in missing) < 2 * threads
    if executor.address is None and not is_small and (is_few or threads * memory > available_memory() / 2):
        settings, executor = (
            replace(settings, threads=threads),
            Executor(threads=1),
        )  # one run at a time, on all cores
    finished = executor.unordered(
        partial(run_batch, settings),
        batches,
        study.inputs.graphs,
        interpreted=Interpreted(warm_up, lambda: schedule.seconds_left) if is_small else None,
        memory=memory if memory > _LARGE_BYTES else 0,
        if_lost=lost_batch,
    )
    with closing(finished):
        for batch, outcome in finished:
            schedule.observe(batch, outcome)
            keep(outcome)
            totals.add(outcome)


def _ladder(above: int, sweep: SweepSettings) -> int:
    """Replicates grow in fixed steps, so that a resumed study stops where an undisturbed one would."""
    rungs = (math.ceil(2 ** (step / 3)) for step in count())
    return min(next(rung for rung in rungs if rung > above), sweep.most_replicates)


def _resumed_target(point_totals: PointTotals, sweep: SweepSettings) -> int:
    reached = point_totals.edges[-1] if point_totals.edges else 0
    return sweep.replicates if reached <= sweep.replicates else _ladder(reached - 1, sweep)


def _next_target(point_totals: PointTotals, target: int, sweep: SweepSettings) -> int:
    if not sweep.standard_error or point_totals.failed or is_precise(point_totals, sweep.standard_error):
        return target
    return _ladder(target, sweep)


def is_precise(point_totals: PointTotals, standard_error: float) -> bool:
    found = point_totals.statistics()
    return max(found[f"{name}_se"] or 0 for name in leading(point_totals.known)) <= standard_error
