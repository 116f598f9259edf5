"""Choosing debunkers, against the runs that simulating the same scenario takes."""

import sys

from timing import seconds, show

from distsim.beliefs.quick import quick_run
from distsim.beliefs.scenario import Scenario
from distsim.machine import cores
from distsim.planning.choosing import choose
from distsim.planning.situation import Situation

CASES = {
    "small": [("barabasi-albert", 100_000, 100, False)],
    "usual": [
        ("erdos-renyi", 1_000_000, 1000, False),
        ("barabasi-albert", 1_000_000, 1000, False),
        ("barabasi-albert", 1_000_000, 1000, True),
    ],
    "tenfold": [("barabasi-albert", 10_000_000, 10_000, False)],
}


def situation(kind, nodes, removing):
    scenario = Scenario.parse({"graph": {"kind": kind, "nodes": nodes}, "conspirators": {"fraction": 0.15}})
    return Situation(scenario, None, removing, cores())


def times(kind, nodes, count, removing):
    given = situation(kind, nodes, removing)
    return (
        seconds(lambda: choose(given, count), 1, warm=False),
        seconds(lambda: quick_run(given.scenario, 1, given.graph, cores()), 1, warm=False),
    )


def run(size: str) -> None:
    times("erdos-renyi", 200_000, 2, False)  # compiles
    for kind, nodes, count, removing in CASES[size]:
        picks = "conspirators to remove" if removing else "debunkers"
        case = f"Choose {count:,} {picks} among {nodes:,} agents, {kind}, against one run of 150 ticks"
        show(case, *times(kind, nodes, count, removing), at_most=20)


if __name__ == "__main__":
    run(sys.argv[1] if len(sys.argv) > 1 else "usual")
