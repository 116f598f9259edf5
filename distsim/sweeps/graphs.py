"""The graphs that a study does not generate: each is read once, and shared by all its runs."""

from typing import Any

from distsim.errors import InputError
from distsim.graphs.adjacency import Graph
from distsim.graphs.settings import GraphSettings
from distsim.storage.fingerprint import fingerprint

Graphs = dict[tuple[Any, ...], Graph]


def graph_key(settings: GraphSettings) -> tuple[Any, ...]:
    return settings.path, settings.directed, settings.reverse


class GraphStore:
    def __init__(self, given: Any, threads: int) -> None:
        self._given, self._threads = given, threads
        self.loaded: Graphs = {}

    def measure(self, settings: GraphSettings) -> tuple[int, float]:
        """A graph's nodes and links, reading it if it is not synthetic."""
        if self._given is None and settings.path is None:
            return settings.nodes, settings.expected_links
        if (key := graph_key(settings)) not in self.loaded:
            from distsim.graphs.reading import read_graph

            source = settings.path if self._given is None else self._given
            self.loaded[key] = read_graph(
                source, directed=settings.directed, reverse=settings.reverse, threads=self._threads
            )
        return self.loaded[key].nodes, len(self.loaded[key].speakers)

    def inputs(self) -> dict[str, str]:
        return {} if self._given is None else {"graph": fingerprint(self._given)}
