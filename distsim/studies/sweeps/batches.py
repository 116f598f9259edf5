"""What a worker does: some replicates of some points."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from distsim.compiled.random import Stream, bits, stream_key
from distsim.engine.sums import measure_names
from distsim.errors import InputError, RunError
from distsim.graphs.adjacency import Graph
from distsim.models.catalogue import with_checked_model
from distsim.scenarios.loading import with_values
from distsim.scenarios.scenario import Scenario
from distsim.scenarios.settling import STATISTICS, first_watched_tick, long_run_start, movement
from distsim.simulation.inputs import Graphs, graph_key
from distsim.studies.replicating import run_replicate
from distsim.studies.sweeps.curves import added, curve_sums

_ENTRIES_HELD = 20_000
_SEED_BITS = 49  # at most 15 digits, which spreadsheets and JSON readers keep


class PointReplicates(NamedTuple):
    point: int
    values: dict[str, Any]
    replicates: range


class FailedRun(NamedTuple):
    point: int
    replicate: int
    seed: int | None
    cause: str
    is_bad_input: bool = False

    def as_error(self) -> Exception:
        if self.is_bad_input:
            return InputError(self.cause)
        return RunError(f"Replicate {self.replicate} (seed {self.seed}) failed: {self.cause}")


@dataclass
class BatchSettings:
    """What every batch of a study needs, besides its graphs."""

    base: dict[str, Any]
    measures: tuple[str, ...]
    trajectories: bool
    histogram_bins: int
    replicates: int
    threads: int = 1


@dataclass
class FinishedBatch:
    """The finished runs of a batch, in its order."""

    points: np.ndarray
    replicates: np.ndarray
    seeds: np.ndarray
    measures: np.ndarray
    """[run, the study's measure], and NaN where a run has none."""
    movements: np.ndarray | None = None
    """Each run's `movement`, as float32. Batches of format 1 have none."""
    curves: list[tuple[int, np.ndarray]] = field(default_factory=list)
    """By point: the sums and the sums of squares of its trajectories, followed by its histogram."""
    failures: list[FailedRun] = field(default_factory=list)
    seconds: float = 0


def replicate_seeds(seed: int, replicates: range) -> np.ndarray:
    """The same at every point, so that points differ only in their settings."""
    numbers = np.arange(replicates.start, replicates.stop, dtype=np.uint64)
    return (bits.py_func(stream_key(seed, Stream.REPLICATE), numbers) >> np.uint64(64 - _SEED_BITS)).view(
        np.int64
    )


def run_batch(settings: BatchSettings, batch: list[PointReplicates], graphs: Graphs) -> FinishedBatch:
    started, most = time.perf_counter(), sum(len(span.replicates) for span in batch)
    rows: list[tuple[int, int, int]] = []
    failures: list[FailedRun] = []
    curves: list[tuple[int, np.ndarray]] = []
    measures = np.full((most, len(settings.measures)), np.nan)
    movements = np.full((most, STATISTICS, len(settings.measures)), np.nan, np.float32)
    held: list[np.ndarray] = []
    form: tuple[Any, ...] = ()

    def sum_up() -> None:
        """Many runs at once cost little more than one, even if they are of many points."""
        if held:
            (ticks, own, _), places = form, slice(len(rows) - len(held), len(rows))
            by_tick, fifth = np.array(held), ticks - long_run_start(ticks) + 1
            measures[places, own] = np.add.reduce(by_tick[:, -fifth:], axis=1) / fifth
            movements[places, :, own] = movement(by_tick, ticks)
            held.clear()

    for span in batch:
        scenario = with_checked_model(Scenario.parse(with_values(settings.base, span.values)))
        own, sums = list(map(settings.measures.index, measure_names(scenario))), None
        runs = _runs(settings, scenario, span, graphs.get(graph_key(scenario.graph)), failures)
        at_once = 1 + _ENTRIES_HELD // (scenario.ticks + settings.histogram_bins)
        while some := list(islice(runs, at_once)):
            names, windows, histograms = zip(*some, strict=True)
            if len(held) + len(some) > at_once or form != (scenario.ticks, own, len(windows[0])):
                sum_up()
            form = scenario.ticks, own, len(windows[0])
            rows += names
            held += windows
            pieces = [np.reshape(windows, (len(some), -1))] if settings.trajectories else []
            if pieces := pieces + [histograms] * bool(settings.histogram_bins):
                sums = added(sums, curve_sums(np.hstack(pieces)))
        if sums is not None:
            curves.append((span.point, sums))
    sum_up()
    points, numbers, seeds = np.array(rows, np.int64).reshape(-1, 3).T
    done, seconds = len(rows), time.perf_counter() - started
    return FinishedBatch(points, numbers, seeds, measures[:done], movements[:done], curves, failures, seconds)


def _runs(
    settings: BatchSettings,
    scenario: Scenario,
    span: PointReplicates,
    graph: Graph | None,
    failures: list[FailedRun],
) -> Iterator[tuple[tuple[int, int, int], np.ndarray, np.ndarray | None]]:
    """Each run's point, replicate and seed, its measures by tick, and its histogram. Adds to `failures`."""
    agents, bins = (graph or scenario.graph).nodes * settings.replicates, settings.histogram_bins
    first_tick = 1 if settings.trajectories else first_watched_tick(scenario.ticks, agents)
    options: dict[str, Any] = {"first_measured_tick": first_tick, "keeps_beliefs": bins > 0}
    run, seeds = None, replicate_seeds(scenario.seed, span.replicates).tolist()
    for replicate, seed in zip(span.replicates, seeds, strict=True):
        try:
            run = run_replicate(scenario, seed, graph, settings.threads, run, **options)
            found = run.measures(first_tick), _histogram(run.beliefs_in_truth(), bins) if bins else None
        except Exception as error:
            is_bad_input = isinstance(error, InputError)
            cause = str(error) if is_bad_input else f"{type(error).__name__}: {error}"
            failures.append(FailedRun(span.point, replicate, seed, cause, is_bad_input))
        else:
            yield (span.point, replicate, seed), *found


def warm_up() -> None:
    run_batch(
        BatchSettings({}, measure_names(Scenario()), False, 0, 1),
        [PointReplicates(0, {"graph.nodes": 20, "conspirators.fraction": 0.1}, range(1))],
        {},
    )


def lost_batch(batch: list[PointReplicates], cause: str) -> FinishedBatch:
    """The outcome of a batch that never came back."""
    nothing = np.zeros(0, np.int64)
    failures = [
        FailedRun(span.point, replicate, None, f"Its batch was lost: {cause}.")
        for span in batch
        for replicate in span.replicates
    ]
    return FinishedBatch(nothing, nothing, nothing, np.zeros((0, 0)), failures=failures)


def _histogram(beliefs: np.ndarray, bins: int) -> np.ndarray:
    places = np.minimum((beliefs.astype(np.float64) * bins).astype(np.int64), bins - 1)
    return np.bincount(places, minlength=bins) / len(beliefs)
