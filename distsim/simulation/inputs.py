"""A scenario with its graphs and code, from any of the forms that the API takes, and what identifies them."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, cast

import numpy as np
import polars as pl

from distsim.collective import Rank, run_alone
from distsim.errors import InputError
from distsim.graphs.account_columns import are_accounts
from distsim.graphs.adjacency import Graph
from distsim.graphs.generators import generate
from distsim.graphs.settings import KEYS_OF_ANY_GRAPH, GraphSettings
from distsim.jobs.fingerprint import NODE_ATTRIBUTES
from distsim.models.catalogue import with_checked_model
from distsim.scenarios.agent_tables import AgentTable, read_agents
from distsim.scenarios.attributes import attributes_of
from distsim.scenarios.loading import (
    PATH_KEYS,
    Overrides,
    ScenarioSource,
    located,
    read_settings,
    with_values,
)
from distsim.scenarios.roster_reading import read_ids
from distsim.scenarios.rosters import Roster, with_agent_tables, with_id_lists
from distsim.scenarios.scenario import AgentSettings, Scenario, lacks_column
from distsim.scenarios.signal_settings import ARRAY_KEYS
from distsim.simulation.unused import refuse_reading_keys
from distsim.tables.options import FileOptions
from distsim.usercode.identity import identify

Graphs = dict[tuple[Any, ...], Graph]

CODE_KEYS = ("signals.model", "learning.rule", "pooling.rule", "policy.rule", "model.name")
_LARGEST_RECORDED_ARRAY = 10_000


def graph_key(settings: GraphSettings) -> tuple[Any, ...]:
    return settings.path, *settings.reading.values()


class Inputs:
    """`base` holds the nested settings. A given graph replaces their own, and each graph is read once."""

    def __init__(
        self,
        source: ScenarioSource,
        overrides: Overrides,
        graph: Any,
        signals: Any,
        threads: int,
        agents: Any = None,
    ) -> None:
        self.base, self.notes, self._threads = read_settings(source, overrides), [], threads
        self.given = None if isinstance(graph, str | os.PathLike) else graph
        self.graphs: Graphs = {}
        self._agent_notes: dict[tuple[Any, ...], list[str]] = {}
        if signals is not None:
            self.base = with_values(self.base, {"signals.model": signals})
        if graph is not None and isinstance(own := self.base.get("graph", {}), Mapping):
            defaults = GraphSettings().model_dump(exclude=KEYS_OF_ANY_GRAPH)
            unused = [key for key in defaults if own.get(key, defaults[key]) != defaults[key]]
            self.notes = [f"graph.{key} is not used, since a graph was given." for key in unused]
            kept = {key: value for key, value in own.items() if key not in defaults}
            path = graph if self.given is None else None
            self.base = read_settings(self.base | {"graph": kept | {"path": path}})
        self._rosters: dict[tuple[str, Any], Roster] = {}
        if agents is not None:
            self.base = with_values(self.base, {"agents.path": None})  # a dict would be merged, not replaced
            self.base = with_values(self.base, {"agents.path": located(agents, Path())})
        self.base = with_agent_tables(with_id_lists(self.base, self._read_ids), self._read_agents)

    def _read_ids(self, key: str, given: Any) -> Any:
        """Once for each file or object, however many points name it."""
        if (known := (key, given if isinstance(given, str) else id(given))) in self._rosters:
            return self._rosters[known]
        if isinstance(ids := read_ids(key, given), Roster):
            self._rosters[known] = ids
            self.notes += ids.notes
        return ids

    def _read_agents(self, key: str, given: Any) -> AgentTable | None:
        if given is None:
            return None
        if (known := (key, given if isinstance(given, str) else id(given))) not in self._rosters:
            own = self.base.get("agents")
            options = Scenario.parse({"agents": {**own, "path": None}}).agents if own else AgentSettings()
            self._rosters[known] = read_agents(given, options)
            self.notes += self._rosters[known].notes
        return cast(AgentTable, self._rosters[known])

    def account_mark(self, choices: Iterable[Mapping[str, Any]]) -> dict[str, bool]:
        """For the summary, given each graph's `choices`: whether a page must hide the nodes' ids."""
        is_listed = any(roster.are_accounts for roster in self._rosters.values())
        return {"accounts": True} if is_listed or any(map(are_accounts, choices)) else {}

    def scenario(self, values: dict[str, Any]) -> Scenario:
        """With some dotted keys set."""
        scenario = with_checked_model(Scenario.parse(with_values(self.base, values)))
        if self.is_synthetic(scenario.graph):
            refuse_reading_keys(scenario)
            if scenario.agents.path is None and scenario.graph.kind != "block-model":
                _refuse_columns(scenario)
        if table := scenario.agents.path:
            for name in FileOptions.model_fields:
                if getattr(scenario.agents, name) != getattr(table.options, name):
                    raise InputError(f"agents.{name} cannot be varied. Vary agents.path among several files.")
        return scenario

    def is_synthetic(self, settings: GraphSettings) -> bool:
        return self.given is None and settings.path is None

    def graph(self, settings: GraphSettings) -> Graph | None:
        """None for a synthetic one."""
        if self.is_synthetic(settings):
            return None
        if (key := graph_key(settings)) not in self.graphs:
            from distsim.graphs.reading import read_graph

            self.graphs[key] = read_graph(
                settings.path or self.given, threads=self._threads, **settings.reading
            )
        return self.graphs[key]

    def agent_notes(self, scenario: Scenario) -> list[str]:
        """Raises, before any run, what the table or a named column would raise in each."""
        conditions = [
            (key, group.where, group.fraction) for key, group in scenario.groups.items() if group.where
        ]
        if not (scenario.agents.path or scenario.columns or conditions):
            return []
        settings = scenario.graph
        nodes = graph_key(settings), settings.kind, settings.nodes, settings.blocks
        known = (
            nodes,
            scenario.agents.path,
            scenario.agents.drop_unknown,
            repr((scenario.columns, conditions)),
        )
        if known not in self._agent_notes:
            graph = self.graph(settings) or generate(
                settings.model_copy(update={"mean_degree": 0}), scenario.seed
            )
            self._agent_notes[known] = run_alone(attributes_of(scenario, scenario.seed, graph, Rank())).notes
        return self._agent_notes[known]

    def take_graph(self, settings: GraphSettings) -> Graph | None:
        """The same, no longer kept here, so that its memory is freed with its last use."""
        self.graph(settings)
        return self.graphs.pop(graph_key(settings), None)

    def describe(self, scenario: Scenario) -> tuple[dict[str, Any], dict[str, Any]]:
        """The resolved settings as plain values, and each input that they only name."""
        settings = scenario.model_dump(exclude={"signals": {"model", *ARRAY_KEYS}, "agents": {"path"}})
        table, inputs = scenario.agents.path, {}
        settings["agents"]["path"], inputs["agents.path"] = table and repr(table), table and table.content
        for key, given in named_inputs(scenario).items():
            value, inputs[key] = stand_in(key, given)
            settings = with_values(settings, {key: value})
        settings = with_id_lists(settings, lambda _, ids: ids.recorded if isinstance(ids, Roster) else ids)
        inputs |= {key: ids.path for key, ids in scenario.id_lists.items() if isinstance(ids, Roster)}
        if self.given is not None:
            settings["graph"]["path"] = f"<{type(self.given).__name__}>"
            inputs["graph"] = graph = self.graph(scenario.graph)
            if graph and isinstance(graph.attributes, pl.DataFrame):
                inputs[NODE_ATTRIBUTES] = graph.attributes
        return settings, inputs


def _refuse_columns(scenario: Scenario) -> None:
    """Where the agents can have none, before any long work."""
    named: dict[str, str] = {
        key: name for key, name in scenario.columns.items() if not key.startswith("model.")
    }
    named |= {f"{key}.where": name for key, group in scenario.groups.items() for name in group.where}
    for key, name in named.items():
        raise lacks_column(key, name)


def stand_in(key: str, value: Any) -> tuple[Any, Any]:
    """How the settings give a file, an array or a user's code, and the input that they then only name."""
    if value is None or isinstance(value, str):
        return value, value if key in PATH_KEYS else None
    if key not in PATH_KEYS:
        from distsim.usercode.refusals import refuse_unrepeatable

        refuse_unrepeatable(value, key)
        return (identity := identify(value)).name, identity
    if (array := np.asarray(value, np.float64)).size > _LARGEST_RECORDED_ARRAY:
        return f"<an array of shape {array.shape}>", array
    return array.tolist(), None


def named_inputs(scenario: Scenario) -> dict[str, Any]:
    named = {f"signals.{key}": getattr(scenario.signals, key) for key in ("model", *ARRAY_KEYS)}
    rules: dict[str, Any] = {"learning.rule": scenario.learning.rule, "pooling.rule": scenario.pooling.rule}
    rules |= {"policy.rule": scenario.policy.rule, "model.name": scenario.model.name}
    return {"graph.path": scenario.graph.path, **named, **rules}
