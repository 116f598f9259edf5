"""The graph and the roles that a plan starts from."""

from functools import cached_property

import numpy as np

from distsim.collective import Rank, run_alone
from distsim.errors import InputError
from distsim.graphs.adjacency import Graph
from distsim.graphs.building import from_arcs
from distsim.graphs.generators import generate
from distsim.graphs.layout import Layout
from distsim.machine import require_memory
from distsim.scenarios.roles import REGULAR, assign_groups, role_names
from distsim.scenarios.scenario import Scenario
from distsim.studies.planning.linear.averaging import AveragingMatrix
from distsim.studies.planning.linear.expectations import expect
from distsim.studies.planning.linear.forecast import Forecast

_BYTES_PER_AGENT, _BYTES_PER_LINK = 420, 16
_LARGEST_COMPLETE = 2000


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
        self.graph = graph or generate(settings, scenario.seed, None, threads)
        self.groups = run_alone(
            assign_groups(scenario, scenario.seed, self.graph, Layout.whole(nodes), Rank(threads=threads))
        )
        self.conspirators = np.flatnonzero((np.array(role_names(scenario)) == "conspirator")[self.groups])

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
        return regular

    @cached_property
    def matrix(self) -> AveragingMatrix:
        graph = self.graph
        if graph.complete:
            listeners, speakers = np.triu_indices(graph.nodes, 1)
            graph = from_arcs(graph.nodes, listeners, speakers, both_ways=True)
        return AveragingMatrix(graph, self.scenario.graph.self_weight, self.threads)

    @cached_property
    def forecast(self) -> Forecast:
        """With nothing done."""
        return self.drawn_forecast(None)

    def drawn_forecast(self, draw: int | None) -> Forecast:
        return Forecast(self.matrix, expect(self.scenario, self.graph, self.groups, draw), [], self.removing)
