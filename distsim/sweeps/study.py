"""A study, checked and spelt out: its points, their columns in the results, and what a run of each costs."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from distsim.beliefs.loading import PATH_KEYS, Overrides, ScenarioSource, describe, read_settings, with_values
from distsim.beliefs.preflight import check_before_running
from distsim.beliefs.scenario import Scenario
from distsim.errors import InputError
from distsim.jobs.job import dotted, plain
from distsim.sweeps.graphs import GraphStore, with_graph
from distsim.sweeps.points import Values, expand, is_whole
from distsim.sweeps.settings import StudyTables, SweepSettings

_COLUMNS = {"seed": "study_seed"}  # the column `seed` holds each run's own
_SETUP_WORK = 200_000
_SWAP_WORK = 20


@dataclass(frozen=True, slots=True)
class Point:
    values: Values
    ticks: int
    size: float
    """Links and belief entries: what one tick touches."""
    work: float
    """One run's cost, in units of about a nanosecond."""


class Study:
    def __init__(self, base: dict[str, Any], sweep: SweepSettings, graphs: GraphStore) -> None:
        self.base, self.sweep, self.graphs = base, sweep, graphs
        listed = expand(sweep, Scenario.parse({"seed": base.get("seed", 1)}).seed)
        self.keys = list(dict.fromkeys(key for values in listed for key in values))
        for key in self.keys:
            if key.partition(".")[0] in ("record", "shares"):
                raise InputError(f"{key} changes only what `simulate` writes, so a sweep cannot vary it.")
        self.inputs: dict[str, str] = {}
        self._described: dict[tuple[str, Any], Any] = {}
        by_labels: dict[tuple[Any, ...], Point] = {}  # a point that is given twice runs once
        for values in listed:
            scenario, point = self._check(values)
            by_labels.setdefault(tuple(self._label(scenario, key) for key in self.keys), point)
        self.points = list(by_labels.values())
        self.labels = pl.DataFrame(
            [
                _column(key, column)
                for key, column in zip(self.keys, zip(*by_labels, strict=True), strict=True)
            ]
        )
        """A row for each point and a column for each varied key."""

    @classmethod
    def read(
        cls, source: ScenarioSource, overrides: Overrides, graph: Any, threads: int, sweep: Any = None
    ) -> "Study":
        """`graph` and `sweep` replace the source's own."""
        base, given = with_graph(read_settings(source, overrides), graph)
        own = base.pop("sweep", {})
        table = StudyTables.parse({"sweep": own if sweep is None else sweep}).sweep
        folder = Path(source).parent if isinstance(source, str | os.PathLike) else Path()
        paths = {key: _located(key, getattr(table, key), folder) for key in ("vary", "points")}
        study = cls(base, table.model_copy(update=paths), GraphStore(given, threads))
        check_before_running(study.first_scenario, next(iter(study.graphs.loaded.values()), None))
        return study

    def at(self, values: Values) -> "Study":
        """The same scenario and graphs at one other point."""
        return Study(self.base, SweepSettings.parse({"points": [values]}), self.graphs)

    @property
    def first_scenario(self) -> Scenario:
        return Scenario.parse(with_values(self.base, self.points[0].values))

    def record(self) -> tuple[dict[str, Any], dict[str, str]]:
        """The resolved settings, which repeat the study when given as one, and the hashes of its inputs."""
        described, inputs = describe(self.first_scenario)
        given = dotted(self.base)
        settings = {key: value for key, value in dotted(described).items() if key not in self.keys}
        # A point that leaves a varied key alone has the scenario's value.
        settings |= {key: self._name(key, given[key]) for key in self.keys if key in given}
        sweep = self.sweep.model_dump(exclude={"vary", "points"})
        sweep["vary"] = {key: self._name(key, values) for key, values in self.sweep.vary.items()}
        sweep["points"] = self._name("", self.sweep.points)
        inputs = {key: digest for key, digest in inputs.items() if key not in self.keys}
        graph_name, graph_hash = self.graphs.record()
        nested = with_values({}, settings | graph_name)
        return plain({**nested, "sweep": sweep}), inputs | self.inputs | graph_hash

    def _check(self, values: Values) -> tuple[Scenario, Point]:
        try:
            scenario = Scenario.parse(with_values(self.base, values))
            nodes, links = self.graphs.measure(scenario.graph)
            scenario.require_regular_agents(nodes)
        except InputError as error:
            if not values or str(error).startswith("Unknown key"):
                raise
            where = ", ".join(f"{key} = {value!r:.60}" for key, value in values.items())
            raise InputError(f"At the point {where}: {error}") from None
        size = links + nodes * scenario.signals.hypotheses
        work = _SETUP_WORK + scenario.ticks * (size + _SWAP_WORK * links * scenario.rewiring.fraction)
        return scenario, Point(values, scenario.ticks, size, work)

    def _label(self, scenario: Scenario, key: str) -> Any:
        """The value that the scenario resolved, or text that stands for it."""
        value: Any = scenario
        for name in key.split("."):
            value = value.get(name) if isinstance(value, Mapping) else getattr(value, name, None)
        if type(value) is int and not is_whole(key):
            return float(value)  # a default written as 0
        if isinstance(value, tuple):
            return json.dumps(value)
        if (
            value is None
            or isinstance(value, int | float)
            or (isinstance(value, str) and key not in PATH_KEYS)
        ):
            return value
        if (known := (key, value if isinstance(value, str) else id(value))) not in self._described:
            settings, inputs = describe(scenario)
            label = dotted(settings)[key]
            if key not in inputs:
                label = json.dumps(label)
            elif isinstance(value, str):
                self.inputs[f"{key} = {value}"] = inputs[key]
            else:
                label = f"{label} {inputs[key][-8:]}"  # two functions may share a name
            self._described[known] = label, value  # keeping the value keeps its id its own
        return self._described[known][0]

    def _name(self, key: str, value: Any) -> Any:
        """Plain values, with the user's functions and objects named as in the results."""
        if isinstance(value, Mapping):
            return {name: self._name(f"{key}.{name}".lstrip("."), inner) for name, inner in value.items()}
        if isinstance(value, list):
            return [self._name(key, inner) for inner in value]
        return self._described.get((key, id(value)), [value])[0]


def _located(key: str, value: Any, folder: Path) -> Any:
    """Paths among the varied values, made absolute as those of the scenario are."""
    if isinstance(value, Mapping):
        prefix = "" if key in ("vary", "points") else f"{key}."
        return {name: _located(prefix + name, inner, folder) for name, inner in value.items()}
    if isinstance(value, list):
        return [_located(key, inner, folder) for inner in value]
    if key in PATH_KEYS and isinstance(value, str | os.PathLike) and "://" not in str(value):
        return str((folder / Path(value).expanduser()).absolute())
    return value


def _column(key: str, labels: tuple[Any, ...]) -> pl.Series:
    name, kinds = _COLUMNS.get(key, key), {type(label) for label in labels if label is not None}
    if len(kinds) == 1:
        return pl.Series(name, labels)
    return pl.Series(name, [None if label is None else str(label) for label in labels], pl.String)
