"""A study, checked and spelt out: its points, their columns in the results, and what a run of each costs."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from distsim.collective import Rank, run_alone
from distsim.engine.sums import measure_names
from distsim.errors import InputError
from distsim.graphs.settings import KEYS_OF_ANY_GRAPH
from distsim.jobs.record import JobRecord
from distsim.models.catalogue import model_of
from distsim.scenarios.loading import PATH_KEYS, Overrides, ScenarioSource, located, with_values
from distsim.scenarios.matching import listing_notes
from distsim.scenarios.rosters import is_id_key
from distsim.scenarios.scenario import Scenario
from distsim.settings import dotted, plain
from distsim.simulation.inputs import CODE_KEYS, Inputs, graph_key
from distsim.simulation.migrations import migrate
from distsim.simulation.preflight import check_before_running
from distsim.studies.sweeps.effects import READING_KEYS, EffectCheck
from distsim.studies.sweeps.labels import Labels, shortened, value_of
from distsim.studies.sweeps.measures import all_measures
from distsim.studies.sweeps.points import Values, expand
from distsim.studies.sweeps.settings import StudyTables, SweepSettings

_INFERRED = ("signals.kind", "signals.hypotheses")
_SETUP_WORK = 200_000
_SWAP_WORK = 20


@dataclass(frozen=True, slots=True)
class Point:
    values: Values
    ticks: int
    measures: tuple[str, ...]
    size: float
    """Links and belief entries: what one tick touches."""
    work: float
    """One run's cost, in units of about a nanosecond."""


class Study:
    def __init__(self, inputs: Inputs, sweep: SweepSettings) -> None:
        self.inputs, self.sweep = inputs, sweep
        listed = expand(sweep, Scenario.parse({"seed": inputs.base.get("seed", 1)}).seed)
        self.keys = list(dict.fromkeys(key for values in listed for key in values))
        for key in self.keys:
            table, _, name = key.partition(".")
            if table in ("record", "shares"):
                raise InputError(f"{key} changes only what `simulate` writes, so a sweep cannot vary it.")
            if table == "graph" and name not in KEYS_OF_ANY_GRAPH and inputs.given is not None:
                raise InputError(f"{key} has no effect on the graph that was passed in. Remove one of them.")
        self._labels, effects = Labels(), EffectCheck(inputs, self.keys)
        self._listing_notes: dict[tuple[Any, ...], list[str]] = {}
        self._by_graph: dict[tuple[Any, ...], Scenario] = {}
        by_labels: dict[tuple[Any, ...], Point] = {}  # a point that is given twice runs once
        for values in listed:
            scenario, point = self._check(values)
            effects.add(scenario, *self.size(scenario))
            self._by_graph.setdefault(graph_key(scenario.graph), scenario)
            by_labels.setdefault(self._labels.of(scenario, self.keys), point)
        self.points = list(by_labels.values())
        self.measures = all_measures((point.measures for point in self.points), self.keys)
        self.first_scenario = next(iter(self._by_graph.values()))
        self.labels = self._labels.table(self.keys, list(by_labels))
        """A row for each point and a column for each varied key."""
        self.notes = effects.judge(self.labels)
        self.notes += dict.fromkeys(note for notes in self._listing_notes.values() for note in notes)
        self.account_mark = inputs.account_mark(graph.choices for graph in inputs.graphs.values())

    @classmethod
    def read(
        cls,
        source: ScenarioSource,
        overrides: Overrides,
        graph: Any,
        threads: int,
        agents: Any = None,
        sweep: Any = None,
    ) -> "Study":
        """`graph`, `agents` and `sweep` replace the source's own."""
        inputs = Inputs(source, overrides, graph, None, threads, agents)
        own = inputs.base.pop("sweep", {})
        table = StudyTables.parse({"sweep": own if sweep is None else sweep}).sweep
        folder = Path(source).parent if isinstance(source, str | os.PathLike) else Path()
        paths = {key: _located(key, getattr(table, key), folder) for key in ("vary", "points")}
        study = cls(inputs, table.model_copy(update=paths))
        check_before_running(study.first_scenario, inputs.graph(study.first_scenario.graph))
        return study

    def at(self, values: Values) -> "Study":
        """The same scenario and graphs at one other point."""
        return Study(self.inputs, SweepSettings.parse({"points": [values]}))

    def size(self, scenario: Scenario) -> tuple[int, float]:
        """Its graph's nodes and stored links."""
        if graph := self.inputs.graph(scenario.graph):
            return graph.nodes, len(graph.speakers)
        return scenario.graph.nodes, scenario.graph.expected_links

    def record(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """The resolved settings, which repeat the study when given as one, and the inputs that they name."""
        described, inputs = self.inputs.describe(self.first_scenario)
        of_points = dict(self._labels.inputs)  # naming a value that no point has would add to them
        given, named = dotted(self.inputs.base), self._labels.named
        varied = [*self.keys, *(_INFERRED if {"signals.tables", "signals.means"} & {*self.keys} else ())]
        if "model.name" in self.keys:  # the first point's defaults are not the others'
            varied += [f"model.{name}" for name in described["model"]]
        settings = {key: value for key, value in dotted(described).items() if key not in varied}
        # A point that leaves a varied key alone has the scenario's value.
        settings |= {key: named(key, given[key]) for key in varied if key in given}
        sweep = self.sweep.model_dump(exclude={"vary", "points"})
        sweep["vary"] = {key: self._labels.axis(key, values) for key, values in self.sweep.vary.items()}
        sweep["points"] = [named("", point) for point in self.sweep.points]
        inputs = {key: source for key, source in inputs.items() if key not in varied} | of_points
        if self.inputs.given is not None and (keys := sorted(READING_KEYS.intersection(self.keys))):
            del inputs["graph"]  # each reading may use other parts of it
            for scenario in self._by_graph.values():
                how = ", ".join(f"{key} = {value_of(scenario, key)}" for key in keys)
                inputs[f"graph, with {how}"] = self.inputs.graph(scenario.graph)
        return plain({**with_values({}, settings), "sweep": sweep}), inputs

    def migrate(self, stored: JobRecord, asked: JobRecord) -> str | None:
        stored.settings = self._labels.migrated(stored.settings)
        for table, name in (key.split(".") for key in _INFERRED):
            if name not in asked.settings.get(table, {}):
                stored.settings.get(table, {}).pop(name, None)
        doubt = migrate(self.inputs, list(self._by_graph.values()), stored, asked)
        if readings := {name: digest for name, digest in asked.inputs.items() if name.startswith("graph, ")}:
            if stored.inputs.pop("graph", None) in readings.values():
                stored.inputs |= readings
            return "an earlier version recorded only one reading of the graph"
        return doubt

    def relabelled(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Stored rows, with today's names for users' code and long lists of ids."""
        for key in (key for key in rows.columns if is_id_key(key) and rows.schema[key] == pl.String):
            rows = rows.with_columns(pl.col(key).replace(shortened(rows[key])))
        keys = [key for key in CODE_KEYS if rows.schema.get(key) == pl.String]
        return rows.with_columns(pl.col(keys).replace(self._labels.released_names)) if keys else rows

    def _check(self, values: Values) -> tuple[Scenario, Point]:
        try:
            scenario = self.inputs.scenario(values)
            nodes, links = self.size(scenario)
            scenario.require_regular_agents(nodes)
            self._match_ids(scenario)
        except InputError as error:
            if not values or str(error).startswith("Unknown key"):
                raise
            where = ", ".join(f"{key} = {value!r:.60}" for key, value in values.items())
            raise InputError(f"At the point {where}: {error}") from None
        size = links + nodes * (model_of(scenario).components(scenario) or 1)
        work = _SETUP_WORK + scenario.ticks * (size + _SWAP_WORK * links * scenario.rewiring.fraction)
        return scenario, Point(values, scenario.ticks, measure_names(scenario), size, work)

    def _match_ids(self, scenario: Scenario) -> None:
        """Before any run, and once for each graph and its lists."""
        if notes := self.inputs.agent_notes(scenario):
            self._listing_notes[tuple(notes)] = notes
        if graph := self.inputs.graph(scenario.graph):
            lists = ((key, group.nodes, group.drop_unknown) for key, group in scenario.groups.items())
            if (known := (id(graph), *lists)) not in self._listing_notes:
                self._listing_notes[known] = run_alone(listing_notes(scenario, graph, Rank()))


def _located(key: str, value: Any, folder: Path) -> Any:
    """Paths among the varied values, made absolute as those of the scenario are."""
    if isinstance(value, Mapping):
        prefix = "" if key in ("vary", "points") else f"{key}."
        return {name: _located(prefix + name, inner, folder) for name, inner in value.items()}
    if isinstance(value, list):
        return [_located(key, inner, folder) for inner in value]
    return located(value, folder) if key in PATH_KEYS else value
