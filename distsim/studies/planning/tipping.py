"""The value of a scenario key at which a measure crosses a level, by noisy bisection over sweeps.

Every value runs the same replicates, so their means lie on one smooth curve that bisection can follow.
The interval holds the values whose mean cannot be told from the level.
"""

import math
import os
from collections.abc import Callable
from contextlib import suppress
from statistics import NormalDist
from typing import Any, Self

import polars as pl
from pydantic import Field, model_validator

from distsim.errors import InputError
from distsim.jobs.folder import ResultFolder
from distsim.jobs.job import Job
from distsim.jobs.result import Tables
from distsim.parallel.executor import Executor
from distsim.progress import bar
from distsim.scenarios.loading import Overrides, ScenarioSource
from distsim.settings import Settings
from distsim.simulation.migrations import default_settings
from distsim.studies.planning.result import Tipping
from distsim.studies.sweeps.batches import FinishedBatch
from distsim.studies.sweeps.points import is_whole
from distsim.studies.sweeps.run_totals import RunTotals
from distsim.studies.sweeps.running import run_up_to
from distsim.studies.sweeps.study import Study

_POINTS = "points.parquet"
_FIRST_LOOK = 32
_MOST_STEPS = 1e12  # values keep twelve digits
_SURE = 4  # standard errors


class TippingSettings(Settings):
    key: str
    low: float
    high: float
    step: float | None = Field(gt=0)
    level: float = Field(gt=-1, lt=1)
    measure: str
    replicates: int = Field(ge=_FIRST_LOOK, le=10**8)
    confidence: float = Field(ge=0.5, le=0.999)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.level <= 0 and self.measure != "echo_chamber":
            raise ValueError(f"level = {self.level:g} is not valid: it should be greater than 0.")
        if self.low >= self.high:
            raise ValueError(f"The range must run upwards, not from {self.low:g} to {self.high:g}.")
        if (
            self.high - self.low > _MOST_STEPS * (self.step or math.inf)
            or not 1e-290 < self.high - self.low < 1e290
        ):
            raise ValueError(
                f"The range must hold at most {_MOST_STEPS:.0e} steps. Use a larger step, or none."
            )
        if is_whole(self.key) and any(number % 1 for number in (self.low, self.high, self.step or 1)):
            raise ValueError(f"{self.key} takes whole numbers: give the range and the step as such.")
        return self

    @property
    def spacing(self) -> float:
        finest = 1 if is_whole(self.key) else 10 ** math.floor(math.log10((self.high - self.low) / 500))
        return self.step or finest

    @property
    def last_index(self) -> int:
        return max(1, math.ceil((self.high - self.low) / self.spacing - 1e-9))

    def value(self, index: int) -> float:
        value = min(self.low + index * self.spacing, self.high)
        return round(value) if is_whole(self.key) else float(f"{value:.12g}")


def tipping(
    scenario: ScenarioSource = None,
    *,
    key: str,
    between: tuple[float, float],
    level: float = 0.5,
    measure: str = "truthfulness",
    replicates: int = 500,
    confidence: float = 0.95,
    step: float | None = None,
    overrides: Overrides = None,
    graph: Any = None,
    agents: Any = None,
    out: str | os.PathLike[str] | None = None,
    threads: int | None = None,
    address: str | None = None,
) -> Tipping:
    """Find the value of `key`, `between` two others, at which the long-run mean of `measure` is `level`.

    A value gets up to `replicates` runs, and fewer where the answer is plain. The values that are tried
    lie `step` apart: by default 1 for whole numbers, and otherwise about a thousandth of the range, but
    for a group's fraction no less than one agent.
    """
    executor = Executor.choose(threads, address)
    if len(between) != 2:
        raise InputError(f"between needs two numbers, such as (0, 0.3), not {between!r}.")
    options = {"level": level, "measure": measure, "replicates": replicates, "confidence": confidence}
    search = TippingSettings.parse(
        {"key": key, "low": between[0], "high": between[1], "step": step, **options}
    )
    ends = {"vary": {key: [search.value(0), search.value(search.last_index)]}}
    study = Study.read(scenario, overrides, graph, executor.threads, agents, ends)
    search = search.model_copy(update={"measure": _measure_of(study, search.measure)})
    if step is None and key.removesuffix(".fraction") in study.first_scenario.groups:
        one_agent = 1 / study.size(study.first_scenario)[0]
        search = search.model_copy(update={"step": max(search.spacing, one_agent)})
    settings, inputs = study.record()
    del settings["sweep"]
    settings["tipping"] = search.model_dump()

    def compute(folder: ResultFolder | None) -> tuple[dict[str, Any], Tables]:
        with executor.connected(), bar("Searching", None, "runs") as progress:
            curve = _Curve(search, study, executor, folder, progress.update)
            try:
                summary = _locate(curve, search)
            except InputError:
                if folder:
                    folder.remove(_POINTS)  # frees the folder for the corrected command
                raise
            nearest = search.value(round((summary["value"] - search.low) / search.spacing))
            summary |= {"moving": curve.is_moving(nearest), "notes": study.notes} | study.account_mark
            return summary, {"points": curve.table()}

    return Job(Tipping, compute, settings, inputs, default_settings, study.migrate).run(out)


def _measure_of(study: Study, asked: str) -> str:
    shared = [name for name in study.measures if all(name in point.measures for point in study.points)]
    for name in shared:
        if name.lower() == asked.strip().lower():
            return name
    fix = (
        "Set record.echo_chamber = true." if asked == "echo_chamber" else f"Choose from {', '.join(shared)}."
    )
    raise InputError(f"measure = {asked!r} is not valid: this scenario does not measure it. {fix}")


class _Curve:
    """The measure's distance from the level at each index, made when first asked for."""

    def __init__(
        self,
        search: TippingSettings,
        study: Study,
        executor: Executor,
        folder: ResultFolder | None,
        on_runs: Callable[[int], object],
    ) -> None:
        self._search, self._study, self._executor = search, study, executor
        self._folder, self._on_runs = folder, on_runs
        self._rows: dict[float, pl.DataFrame] = {}
        if folder:
            with suppress(FileNotFoundError, pl.exceptions.PolarsError):  # what is lost is run again
                saved = pl.read_parquet(folder.read_bytes(_POINTS))
                self._rows = {row.item(0, 0): row for row in saved.iter_slices(1)}

    def is_moving(self, value: float) -> bool:
        totals = RunTotals(self._study.at({self._search.key: value}))
        run_up_to(totals, [_FIRST_LOOK], self._executor, self._check)
        return self._search.measure in totals.by_point[0].moving()

    def table(self) -> pl.DataFrame:
        return pl.concat([self._rows[value] for value in sorted(self._rows)], how="diagonal")

    def distance(self, index: int) -> tuple[float, float]:
        """With its standard error."""
        if (value := self._search.value(index)) not in self._rows:
            self._rows[value] = self._run(value)
            if self._folder:
                self._folder.write_table(_POINTS, self.table())
        return self._from_level(self._rows[value].row(0, named=True))

    def _from_level(self, row: dict[str, Any]) -> tuple[float, float]:
        if row[measure := self._search.measure] is None:
            raise InputError(
                f"In some runs {measure} has no value, as when no regular agent is left or all believe the "
                "same. Choose another range or measure; a sweep shows where."
            )
        return row[measure] - self._search.level, row[f"{measure}_se"]

    def _run(self, value: float) -> pl.DataFrame:
        totals, count = RunTotals(self._study.at({self._search.key: value})), _FIRST_LOOK
        while True:
            run_up_to(totals, [count], self._executor, self._check)
            distance, error = self._from_level(totals.by_point[0].statistics())
            # Outcomes too rare to have been seen could still move a mean by about 3 / count.
            if count == self._search.replicates or abs(distance) > _SURE * error + 3 / count:
                return totals.tables()["points"].drop("failed")
            count = min(4 * count, self._search.replicates)

    def _check(self, outcome: FinishedBatch) -> None:
        if outcome.failures:
            raise outcome.failures[0].as_error()
        self._on_runs(len(outcome.points))


def _locate(curve: _Curve, search: TippingSettings) -> dict[str, Any]:
    last, z = search.last_index, NormalDist().inv_cdf((1 + search.confidence) / 2)
    (at_low, _), (at_high, _) = curve.distance(0), curve.distance(last)
    if (at_low > 0) == (at_high > 0):
        raise InputError(
            f"The mean {search.measure} is {at_low + search.level:.4g} at {search.key} = {search.low:g} and "
            f"{at_high + search.level:.4g} at {search.high:g}, on the same side of {search.level:g}. "
            "Choose another range or level; a sweep shows the whole curve."
        )
    sign = 1 if at_low > 0 else -1

    def is_before(index: int, errors: float) -> bool:
        distance, error = curve.distance(index)
        return sign * distance > errors * error

    def last_before(errors: float) -> int:
        """The three searches share their first steps, and so their runs."""
        below, above = 0, last
        while above - below > 1:
            middle = (below + above) // 2
            below, above = (middle, above) if is_before(middle, errors) else (below, middle)
        return below

    index = last_before(0)
    (before, _), (after, _) = curve.distance(index), curve.distance(index + 1)
    left, right = search.value(index), search.value(index + 1)
    return {
        **search.model_dump(include={"key", "measure", "level", "confidence"}),
        "direction": "falls" if sign > 0 else "rises",
        "value": left + (right - left) * before / (before - after or 1),
        "low": search.value(last_before(z)),
        "high": search.value(last_before(-z) + 1),
        "is_cut_off": not is_before(0, z) or is_before(last, -z),
    }
