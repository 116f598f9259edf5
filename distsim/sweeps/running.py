"""Make the runs that a ledger lacks: on threads, on processes or as Ray tasks."""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import dataclass, replace
from itertools import count, islice
from typing import Any

from distsim.errors import InputError
from distsim.machine import available_memory, cores
from distsim.progress import bar
from distsim.sweeps.batches import Outcome, Shared, Span, lost_batch, run_batch
from distsim.sweeps.ledger import Ledger, Tally
from distsim.sweeps.processes import helpers_for, run_with_helpers
from distsim.sweeps.schedule import Schedule
from distsim.sweeps.settings import SweepSettings

_THREADED_SIZE = 100_000  # per thread: above it, a run's set-up in Python is too short to hold others up
_BYTES_PER_ENTRY = 16
_LARGE_BYTES = 5e8

Finished = Iterator[tuple[list[Span], Outcome]]


@dataclass(frozen=True)
class Workers:
    """Where runs are made: on this machine's threads, or on the Ray at an address."""

    threads: int
    address: str | None = None

    @classmethod
    def choose(cls, threads: int | None, address: str | None) -> "Workers":
        if threads is not None and threads < 1:
            raise InputError(f"threads = {threads} is not valid: use 1 or more.")
        if threads and address:
            raise InputError(
                "threads limits a run on this machine; on Ray every core is used. Give one of them."
            )
        return cls(threads or cores(), address)

    def connected(self) -> AbstractContextManager[Any]:
        if self.address is None:
            return nullcontext()
        from distsim.parallel.session import connect

        return connect(self.address)


def complete(ledger: Ledger, workers: Workers, keep: Callable[[Outcome], None]) -> None:
    """Make every run that the study asks for, adding replicates until its standard error is reached."""
    sweep, tallies = ledger.study.sweep, ledger.tallies
    targets = [_resumed_target(tally, sweep) for tally in tallies]
    with (
        workers.connected(),
        bar("Sweeping", sum(targets), "runs", sum(t.count for t in tallies)) as progress,
    ):

        def on_outcome(outcome: Outcome) -> None:
            keep(outcome)
            progress.update(len(outcome.points) + len(outcome.failures))

        while True:
            run_up_to(ledger, targets, workers, on_outcome)
            before, targets = (
                targets,
                [_next_target(*pair, sweep) for pair in zip(tallies, targets, strict=True)],
            )
            if targets == before:
                return
            progress.total = sum(targets)


def run_up_to(ledger: Ledger, targets: list[int], workers: Workers, keep: Callable[[Outcome], None]) -> None:
    """Bring each point to its number of replicates. A point with a failed run gets no more."""
    study = ledger.study
    missing = [
        (point, gap)
        for point, (tally, target) in enumerate(zip(ledger.tallies, targets, strict=True))
        if not tally.failed
        for gap in tally.missing(target)
    ]
    if not missing:
        return
    schedule = Schedule(study)
    shared = Shared(study.base, study.graphs.loaded, study.sweep.trajectories, study.sweep.histogram_bins)
    size = max(study.points[point].size for point, _ in missing)
    place = _on_ray if workers.address else _on_this_machine
    with closing(place(schedule, missing, shared, size, workers)) as finished:  # type: ignore[type-var]
        for batch, outcome in finished:
            schedule.observe(batch, outcome)
            keep(outcome)
            ledger.add(outcome)


def _on_this_machine(
    schedule: Schedule, missing: list[tuple[int, range]], shared: Shared, size: float, workers: Workers
) -> Finished:
    threads = workers.threads
    batches = schedule.batches(missing, lambda: threads)
    if size < _THREADED_SIZE * threads:
        return run_with_helpers(batches, shared, helpers_for(threads), lambda: schedule.seconds_left)
    runs = sum(len(gap) for _, gap in missing)
    if runs < 2 * threads or threads * size * _BYTES_PER_ENTRY > available_memory() / 2:
        return ((batch, run_batch(batch, replace(shared, threads=threads))) for batch in batches)
    return _on_threads(batches, shared, threads)


def _on_threads(batches: Iterator[list[Span]], shared: Shared, threads: int) -> Finished:
    with ThreadPoolExecutor(threads) as pool:
        in_flight: dict[Future[Outcome], list[Span]] = {}
        done: list[tuple[list[Span], Outcome]] = []
        while True:
            for batch in islice(batches, threads - len(in_flight)):
                in_flight[pool.submit(run_batch, batch, shared)] = batch
            yield from done
            if not in_flight:
                return
            done = [(in_flight.pop(f), f.result()) for f in wait(in_flight, None, FIRST_COMPLETED).done]


def _on_ray(
    schedule: Schedule, missing: list[tuple[int, range]], shared: Shared, size: float, workers: Workers
) -> Finished:
    from distsim.parallel.capacity import live_nodes
    from distsim.parallel.tasks import map_unordered

    memory = size * _BYTES_PER_ENTRY
    return map_unordered(
        run_batch,
        schedule.batches(missing, lambda: max(2, int(sum(node.cpus for node in live_nodes())))),
        address=workers.address,
        shared=shared,
        memory=memory if memory > _LARGE_BYTES else 0,
        if_lost=lost_batch,
    )


def _ladder(above: int, sweep: SweepSettings) -> int:
    """Replicates grow in fixed steps, so that a resumed study stops where an undisturbed one would."""
    rungs = (math.ceil(2 ** (step / 3)) for step in count())
    return min(next(rung for rung in rungs if rung > above), sweep.most_replicates)


def _resumed_target(tally: Tally, sweep: SweepSettings) -> int:
    reached = tally.edges[-1] if tally.edges else 0
    return sweep.replicates if reached <= sweep.replicates else _ladder(reached - 1, sweep)


def _next_target(tally: Tally, target: int, sweep: SweepSettings) -> int:
    if not sweep.standard_error or tally.failed or is_precise(tally, sweep.standard_error):
        return target
    return _ladder(target, sweep)


def is_precise(tally: Tally, standard_error: float) -> bool:
    found = tally.statistics()
    return max(found["truthfulness_se"] or 0, found["dissonance_se"] or 0) <= standard_error
