"""What a worker does: some replicates of some points."""

import time
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from distsim.compiled.random import Stream, bits, stream_key
from distsim.engine.run import Run
from distsim.errors import InputError, RunError
from distsim.models.catalogue import with_checked_model
from distsim.scenarios.loading import with_values
from distsim.scenarios.scenario import Scenario
from distsim.scenarios.settling import MEASURES, STATISTICS, first_watched_tick, movement
from distsim.simulation.inputs import Graphs, graph_key
from distsim.studies.replicating import run_replicate

CURVE_UNIT = 2.0**36  # curves are summed as integers, so that the order of the runs cannot matter
_TICKS_HELD = 50_000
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


def run_batch(recipe: BatchSettings, batch: list[PointReplicates], graphs: Graphs) -> FinishedBatch:
    started = time.perf_counter()
    rows: list[tuple[int, int, int]] = []
    measures = np.empty((sum(len(span.replicates) for span in batch), len(MEASURES)))
    curves: list[tuple[int, np.ndarray]] = []
    failures, bins = [], recipe.histogram_bins
    movements = np.empty((len(measures), STATISTICS, len(MEASURES)), np.float32)
    for point, values, replicates in batch:
        scenario = with_checked_model(Scenario.parse(with_values(recipe.base, values)))
        graph = graphs.get(graph_key(scenario.graph))
        agents = (graph or scenario.graph).nodes * recipe.replicates
        first_tick = 1 if recipe.trajectories else first_watched_tick(scenario.ticks, agents)
        skipped, sums, first_row = scenario.long_run_start - first_tick, 0, len(rows)
        windows: list[np.ndarray] = []
        run = None
        options: dict[str, Any] = {"first_measured_tick": first_tick, "keeps_beliefs": bins > 0}
        for replicate, seed in zip(
            replicates, replicate_seeds(scenario.seed, replicates).tolist(), strict=True
        ):
            try:
                run = run_replicate(scenario, seed, graph, recipe.threads, run, **options)
                curve = run.measures(first_tick)[:, :3]
            except Exception as error:
                is_bad_input = isinstance(error, InputError)
                cause = str(error) if is_bad_input else f"{type(error).__name__}: {error}"
                failures.append(FailedRun(point, replicate, seed, cause, is_bad_input))
                continue
            np.add.reduce(curve[skipped:], axis=0, out=measures[len(rows)])
            if len(windows) * len(curve) > _TICKS_HELD:
                _take_movements(windows, scenario.ticks, movements[: len(rows)])
            windows.append(curve)
            rows.append((point, replicate, seed))
            if recipe.trajectories or bins:
                sums = sums + _curve_terms(run, curve, recipe)
        if windows:
            _take_movements(windows, scenario.ticks, movements[: len(rows)])
        measures[first_row : len(rows)] /= scenario.ticks - scenario.long_run_start + 1
        if isinstance(sums, np.ndarray):
            curves.append((point, sums))
    points, numbers, seeds = np.array(rows, np.int64).reshape(-1, 3).T
    done, seconds = len(rows), time.perf_counter() - started
    return FinishedBatch(points, numbers, seeds, measures[:done], movements[:done], curves, failures, seconds)


def warm_up() -> None:
    run_batch(
        BatchSettings({}, False, 0, 1),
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
    return FinishedBatch(nothing, nothing, nothing, np.zeros((0, len(MEASURES))), failures=failures)


def _take_movements(windows: list[np.ndarray], ticks: int, movements: np.ndarray) -> None:
    """Fill the last rows from the waiting runs' measures, all at once, and let those go."""
    movements[-len(windows) :] = movement(np.array(windows), ticks)
    windows.clear()


def _curve_terms(run: Run, measures: np.ndarray, recipe: BatchSettings) -> np.ndarray:
    pieces = [measures.ravel()] if recipe.trajectories else []
    if recipe.histogram_bins:
        beliefs, bins = run.beliefs_in_truth(), recipe.histogram_bins
        places = np.minimum((beliefs.astype(np.float64) * bins).astype(np.int64), bins - 1)
        pieces.append(np.bincount(places, minlength=bins) / len(beliefs))
    curve = np.concatenate(pieces)
    return np.rint(np.array([curve, curve * curve]) * CURVE_UNIT).astype(np.int64)
