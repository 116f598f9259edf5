"""The graph and the roles that a plan starts from."""

from functools import cached_property

import numpy as np

from distsim.collective import Rank, run_alone
from distsim.errors import InputError
from distsim.graphs.adjacency import Graph
from distsim.graphs.building import from_arcs
from distsim.graphs.generators import generate
from distsim.graphs.layout import Ownership
from distsim.machine import require_memory
from distsim.scenarios.attributes import attributes_of
from distsim.scenarios.roles import REGULAR, assign_groups, role_names
from distsim.scenarios.scenario import Scenario

_BYTES_PER_AGENT, _BYTES_PER_LINK = 420, 16
_LARGEST_COMPLETE = 2000
_LARGEST_SMALL = 1_000_000


class Situation:
    """The same graph and roles as `simulate` has for this scenario."""

    def __init__(self, scenario: Scenario, graph: Graph | None, removing: bool, threads: int) -> None:
        self.scenario, self.removing, self.threads = scenario, removing, threads
        settings = scenario.graph
        nodes, links = (
            (graph.nodes, len(graph.speakers)) if graph else (settings.nodes, settings.expected_links)
        )
        if graph is None and settings.kind == "complete" and nodes > _LARGEST_COMPLETE:
            raise InputError(
                "On a complete graph no account is better placed than another, so there is nothing to plan. "
                "Sweep debunkers.fraction instead."
            )
        needed = _BYTES_PER_AGENT * nodes + _BYTES_PER_LINK * links
        require_memory(needed, "This plan", "Use a smaller graph, or a machine with more memory.")
        self.graph, rank = graph or generate(settings, scenario.seed, None, threads), Rank(threads=threads)
        self.attributes = run_alone(attributes_of(scenario, scenario.seed, self.graph, rank))
        self.groups = run_alone(
            assign_groups(scenario, scenario.seed, self.graph, Ownership.whole(nodes), rank, self.attributes)
        )
        self.conspirators = np.flatnonzero((np.array(role_names(scenario)) == "conspirator")[self.groups])
        self.size = nodes + len(self.speakers.speakers)
        self.is_large = self.size > _LARGEST_SMALL

    def candidates(self, count: int) -> np.ndarray:
        """Those of whom `count` are to be picked."""
        if not len(self.conspirators):
            raise InputError(
                "There is no conspirator to plan against. Set conspirators.fraction or conspirators.nodes."
            )
        if self.removing:
            if count > len(self.conspirators):
                raise InputError(
                    f"--remove {count} is more than the {len(self.conspirators):,} conspirators."
                )
            return self.conspirators
        regular = np.flatnonzero(self.groups == REGULAR)
        if count >= len(regular):
            raise InputError(
                f"--debunkers {count} leaves none of the {len(regular):,} regular agents. Use fewer."
            )
        if eligible := self.attributes.eligible.get("debunkers"):
            regular = regular[eligible.rows[regular]]
            if count > len(regular):
                raise InputError(
                    f"--debunkers {count} is more than the {len(regular):,} regular agents who meet "
                    "debunkers.where. Use fewer, or change it."
                )
        return regular

    @cached_property
    def speakers(self) -> Graph:
        """The graph, with the links of a complete one written out."""
        if not self.graph.complete:
            return self.graph
        return from_arcs(self.graph.nodes, *np.triu_indices(self.graph.nodes, 1), both_ways=True)

    @cached_property
    def listeners(self) -> Graph:
        """The same links the other way: row i has those who hear agent i."""
        graph = self.speakers
        listeners = np.repeat(graph.agents, np.diff(graph.starts))
        return from_arcs(
            graph.nodes, graph.speakers, listeners, graph.weights, both_ways=False, threads=self.threads
        )
