"""How plans fare against the heuristics on real graphs: plan_gains.py FOLDER [PLACEMENTS] [cascade].

Graphs of over 500 nodes get 15% conspirators and 1% debunkers, averaged over random placements. On graphs of
at most 40 nodes, every choice of three is simulated. A file that does not say is taken to be undirected.
Cascades start from 1% of the accounts, and are met by 1% blockers or by removing a fifth of the seeds.
"""

import os
import sys
from itertools import combinations
from pathlib import Path

import numpy as np

from distsim.errors import InputError
from distsim.graphs.reading import read_graph
from distsim.machine import cores
from distsim.models.catalogue import with_checked_model
from distsim.scenarios.scenario import Scenario
from distsim.studies.planning.cascade.planner import CascadePlanner
from distsim.studies.planning.checking import NOBODY, Trial
from distsim.studies.planning.heuristics import heuristics
from distsim.studies.planning.linear.planner import LinearPlanner
from distsim.studies.planning.situation import Situation

TARGETS = {"facebook": 1.15, "ca-GrQc": 1.15}
FIRST_SEED = 1000
CASCADES = {
    "blockers, independent cascade": ({"transmission": 0.05}, False),
    "blockers, SIR": ({"transmission": 0.05, "recovery": 0.3}, False),
    "removal, independent cascade": ({"transmission": 0.05}, True),
}


def planned(graph, placement, count):
    scenario = Scenario.parse({"seed": FIRST_SEED + placement, "conspirators": {"fraction": 0.15}})
    situation = Situation(scenario, graph, False, cores())
    return situation, np.array(LinearPlanner(situation).choose(count))


def gains(situation, picks, replicates):
    """Each strategy's mean gain, on the agents whom none of them picks."""
    means = Trial(situation, picks).truthfulness([NOBODY, *picks.values()], replicates).mean(axis=1)
    return means[1:] - means[0]


def against_heuristics(name, graph, placements):
    count, found = round(0.01 * graph.nodes), []
    for placement in range(placements):
        situation, plan = planned(graph, placement, count)
        picks = {"plan": plan, **heuristics(situation, count)}
        found.append(gains(situation, picks, range(5)))
    target = next((ratio for start, ratio in TARGETS.items() if name.startswith(start)), 1)
    report_best(name, list(picks), np.array(found), target)


def cascades_against_heuristics(name, graph, placements):
    for case, (parameters, removing) in CASCADES.items():
        count, found = max(1, round((0.002 if removing else 0.01) * graph.nodes)), []
        for placement in range(placements):
            settings = {"model": {"name": "cascade", **parameters}, "conspirators": {"fraction": 0.01}}
            scenario = with_checked_model(Scenario.parse({"seed": FIRST_SEED + placement, **settings}))
            situation = Situation(scenario, graph, removing, cores())
            rivals = heuristics(situation, count)
            picks = {"plan": np.array(CascadePlanner(situation).choose(count, rivals.values())), **rivals}
            found.append(gains(situation, picks, range(200)))
        report_best(f"{name}, {case}", list(picks), np.array(found), 1)


def report_best(name, strategies, found, target):
    best = 1 + found[:, 1:].mean(axis=0).argmax()
    report(name, strategies[best], found[:, 0], found[:, best], target)


def against_every_choice(name, graph, placements):
    found = []
    for placement in range(placements):
        situation, plan = planned(graph, placement, 3)
        choices = np.array(list(combinations(situation.candidates(3), 3)))
        for kept, replicates in (100, range(2)), (10, range(2, 22)), (1, range(22, 222)):
            screened = [gains(situation, {"choice": choice}, replicates)[0] for choice in choices]
            choices = choices[np.argsort(screened)[-kept:]]
        found.append(gains(situation, {"plan": plan, "best": choices[0]}, range(222, 422)))
    report(name, "the best three", *np.transpose(found), 0.95)


def report(name, rival, ours, theirs, target):
    ratio = ours.mean() / theirs.mean()
    error = (ours - ratio * theirs).std(ddof=1) / np.sqrt(len(ours)) / abs(theirs.mean())
    verdict = "" if ratio >= target else " (within noise)" if ratio + 2 * error >= target else " MISSED"
    print(
        f"| {name} | {ours.mean():.4f} | {rival} {theirs.mean():.4f} | {ratio:.3f} ± {error:.3f}× "
        f"| ≥ {target:g}×{verdict} |",
        flush=True,
    )


def main(folder, placements="20", model="social-learning"):
    os.environ["DISTSIM_QUIET"] = "1"
    print("| Graph | Plan's gain | Rival's gain | Ratio | Target |\n|---|---|---|---|---|")
    for file in sorted(Path(folder).iterdir()):
        try:
            graph = read_graph(file)
        except InputError:
            graph = read_graph(file, directed=False)
        if model == "cascade":
            if graph.nodes > 500:
                cascades_against_heuristics(file.name, graph, int(placements))
        elif graph.nodes > 500:
            against_heuristics(file.name, graph, int(placements))
        elif graph.nodes <= 40:
            against_every_choice(file.name, graph, max(2, int(placements) // 4))


if __name__ == "__main__":
    main(*sys.argv[1:])
