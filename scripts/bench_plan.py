"""Choosing debunkers, against the runs that simulating the same scenario takes."""

import sys

import numpy as np
from timing import seconds, show

from distsim.engine.run import Run
from distsim.graphs.building import from_arcs
from distsim.machine import cores
from distsim.models.catalogue import with_checked_model
from distsim.scenarios.scenario import Scenario
from distsim.studies.planning.cascade.planner import CascadePlanner
from distsim.studies.planning.linear.planner import LinearPlanner
from distsim.studies.planning.situation import Situation

CASES = {
    "small": [("barabasi-albert", 100_000, 100, False)],
    "usual": [
        ("barabasi-albert", 1_000_000, 1000, False),
        ("barabasi-albert", 1_000_000, 1000, True),
        ("followers", 1_000_000, 1000, False),
    ],
    "tenfold": [("barabasi-albert", 10_000_000, 10_000, False)],
}


def followers(nodes):
    """Directed, with a few famous accounts, and a fifth who follow no one."""
    random = np.random.default_rng(1)
    listeners = random.choice(np.flatnonzero(random.random(nodes) < 0.8), 10 * nodes)
    return from_arcs(nodes, listeners, random.random(10 * nodes) ** 2 * nodes, both_ways=False)


def situation(kind, nodes, removing):
    roles = {"conspirators": {"fraction": 0.15}}
    if kind == "followers":
        return Situation(Scenario.parse(roles), followers(nodes), removing, cores())
    scenario = Scenario.parse({"graph": {"kind": kind, "nodes": nodes}, **roles})
    return Situation(scenario, None, removing, cores())


def times(kind, nodes, count, removing):
    given = situation(kind, nodes, removing)
    return (
        seconds(lambda: LinearPlanner(given).choose(count), 1, warm=False),
        seconds(
            lambda: Run.in_memory(given.scenario, 1, given.graph, cores()).advance(),
            1,
            warm=nodes <= 1_000_000,
        ),
    )


def cascade_times(nodes, count):
    """An independent cascade from one account in a thousand, which reaches about a third of them."""
    settings = {"graph": {"kind": "barabasi-albert", "nodes": nodes}, "conspirators": {"fraction": 0.001}}
    scenario = with_checked_model(Scenario.parse({"model": {"name": "cascade"}, **settings}))
    given = Situation(scenario, None, False, cores())
    return (
        seconds(lambda: CascadePlanner(given).choose(count), 1, warm=False),
        seconds(lambda: Run.in_memory(scenario, 1, given.graph, cores()).advance(), 1),
    )


def run(size: str) -> None:
    times("erdos-renyi", 200_000, 2, False)  # compiles
    for kind, nodes, count, removing in CASES[size]:
        picks = "conspirators to remove" if removing else "debunkers"
        case = f"Choose {count:,} {picks} among {nodes:,} agents, {kind}, against one run of 150 ticks"
        show(case, *times(kind, nodes, count, removing), at_most=20)
    cascade_times(1000, 2)
    _, nodes, count, _ = CASES[size][0]
    case = f"Choose {count:,} blockers among {nodes:,} agents, against one run of the cascade"
    show(case, *cascade_times(nodes, count))


if __name__ == "__main__":
    run(sys.argv[1] if len(sys.argv) > 1 else "usual")
