"""A scenario with its graph, from any of the forms that the API takes."""

import os
from typing import Any

from distsim.beliefs.loading import Overrides, ScenarioSource, describe, read_settings, with_values
from distsim.beliefs.scenario import Scenario
from distsim.graphs.adjacency import Graph
from distsim.graphs.settings import KEYS_OF_ANY_GRAPH
from distsim.jobs.fingerprint import fingerprint
from distsim.machine import cores


class Inputs:
    """`settings` and `hashes` are what `run.json` records. A given graph replaces the scenario's own."""

    def __init__(
        self, scenario: ScenarioSource, overrides: Overrides, graph: Any, signals: Any, threads: int | None
    ) -> None:
        settings, is_file = read_settings(scenario, overrides), isinstance(graph, str | os.PathLike)
        if signals is not None:
            settings = with_values(settings, {"signals.model": signals})
        if graph is not None:
            kept = Scenario.parse(settings).graph.model_dump(include=KEYS_OF_ANY_GRAPH)
            settings = read_settings(settings | {"graph": kept | {"path": graph if is_file else None}})
        self.scenario, self._threads = Scenario.parse(settings), threads or cores()
        self.settings, self.hashes = describe(self.scenario)
        self.given_graph = None if graph is None or is_file else self._read(graph)
        if self.given_graph:
            self.settings["graph"]["path"] = f"<{type(graph).__name__}>"
            self.hashes["graph"] = fingerprint(self.given_graph)

    def whole_graph(self) -> Graph | None:
        """Reads the file, if there is one. None for a synthetic graph."""
        path = self.scenario.graph.path
        return self._read(path) if path else self.given_graph

    def _read(self, source: Any) -> Graph:
        from distsim.graphs.reading import read_graph

        return read_graph(source, threads=self._threads, **self.scenario.graph.reading)
