"""What can be known about a run before the long work starts."""

import math

from distsim.engine.aggregation.propagation_blocking import buffer_rows
from distsim.engine.specification import RunSpecification
from distsim.engine.sums import SumColumns
from distsim.errors import InputError
from distsim.graphs.adjacency import Graph
from distsim.models.block import row_width
from distsim.models.catalogue import model_of
from distsim.progress import notice
from distsim.scenarios.rosters import Roster
from distsim.scenarios.scenario import Scenario

_BYTES_PER_SIGHTING = 200  # of a story, while its tick is written


def check_before_running(scenario: Scenario, whole: Graph | None) -> None:
    """A graph from a file is checked against the scenario as soon as it has been read."""
    if pair := scenario.signals.lookalikes():
        notice(f"No agent's signals can tell hypothesis {pair[0]} from hypothesis {pair[1]}.")
    if whole is not None or scenario.graph.path:
        return
    nodes = scenario.graph.nodes
    scenario.require_regular_agents(nodes)
    for key, listed in scenario.id_lists.items():
        for node in listed.ids if isinstance(listed, Roster) else listed:
            if not (str(node).isdecimal() and int(node) < nodes):
                raise InputError(
                    f"{key} lists {node!r}, but the graph's nodes run from 0 to {nodes - 1:,}. "
                    "If these are real accounts, give their graph as graph.path."
                )


def bytes_per_partition(specification: RunSpecification, whole: Graph | None, partitions: int) -> float:
    """An estimate, which takes the links to be cut at random. 0 for a graph that is yet to be read."""
    scenario = specification.scenario
    if whole is None and scenario.graph.path:
        return 0
    nodes, links = (
        (whole.nodes, len(whole.speakers)) if whole else (scenario.graph.nodes, scenario.graph.expected_links)
    )
    model = model_of(scenario)
    components = model.components(scenario) or 1
    rows, links, row = nodes / partitions, links / partitions, 4 * row_width(components)
    halo = (nodes - rows) * -math.expm1(-links / nodes)
    stored = links * (8 if whole and whole.weights is not None else 4) + rows * 18 + halo * 4
    beliefs = (2 * rows + halo + min(links, buffer_rows(rows, rows + halo))) * row
    beliefs += rows * 4 * len(model.state) + stored * specification.is_open
    # Links are held twice while they are sorted, which is before any belief is.
    needed = stored + max(stored, beliefs) + scenario.ticks * SumColumns(scenario).width * 24
    needed += rows * scenario.shares.stories * scenario.shares.reach * (_BYTES_PER_SIGHTING + 4 * row)
    if specification.folder is None:
        snapshots = scenario.ticks // (scenario.record.snapshot_every or math.inf)
        reported = rows * (1 + snapshots) + len(scenario.record.trajectories) * scenario.ticks
        needed += reported * (17 + 8 * components)
        needed += rows * scenario.ticks * scenario.shares.stories * scenario.shares.reach * 30
    return needed
