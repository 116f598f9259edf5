"""The graphs that a study does not generate: each is read once, and shared by all its runs."""

import os
from typing import Any

from distsim.beliefs.loading import read_settings
from distsim.errors import InputError
from distsim.graphs.adjacency import Graph
from distsim.graphs.settings import KEYS_OF_ANY_GRAPH, GraphSettings
from distsim.jobs.fingerprint import fingerprint

Graphs = dict[tuple[Any, ...], Graph]


def graph_key(settings: GraphSettings) -> tuple[Any, ...]:
    return settings.path, *settings.reading.values()


def with_graph(settings: dict[str, Any], graph: Any) -> tuple[dict[str, Any], Any]:
    if graph is None:
        return settings, None
    kept = {key: value for key, value in settings.get("graph", {}).items() if key in KEYS_OF_ANY_GRAPH}
    if isinstance(graph, str | os.PathLike):
        return read_settings(settings | {"graph": kept | {"path": graph}}), None
    return settings | {"graph": kept}, graph


class GraphStore:
    def __init__(self, given: Any, threads: int) -> None:
        self._given, self._threads = given, threads
        self.loaded: Graphs = {}

    def measure(self, settings: GraphSettings) -> tuple[int, float]:
        """A graph's nodes and links, reading it if it is not synthetic."""
        if self._given is None and settings.path is None:
            return settings.nodes, settings.expected_links
        if self._given is not None and (unused := settings.model_fields_set - KEYS_OF_ANY_GRAPH):
            raise InputError(
                f"graph.{min(unused)} has no effect on the graph that was passed in. Remove one of them."
            )
        if (key := graph_key(settings)) not in self.loaded:
            from distsim.graphs.reading import read_graph

            source = settings.path if self._given is None else self._given
            self.loaded[key] = read_graph(source, threads=self._threads, **settings.reading)
        return self.loaded[key].nodes, len(self.loaded[key].speakers)

    def record(self) -> tuple[dict[str, str], dict[str, str]]:
        """The setting and the hash that stand for a graph that was passed in."""
        if self._given is None:
            return {}, {}
        digest = fingerprint(self.loaded[min(self.loaded, key=str)])
        return {"graph.path": f"<{type(self._given).__name__}>"}, {"graph": digest}
