"""The tick and the whole `simulate` command, beside SciPy.

python scripts/bench_simulate.py small|usual|tenfold [CASE...]
"""

import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numba
import numpy as np
from scipy_baseline import Baseline
from timing import DISTSIM, command_seconds, in_turns, run_command, seconds, show

import distsim
from distsim.compiled.memory import load, prefetch, store
from distsim.compiled.vectors import filled
from distsim.engine.run import Run
from distsim.graphs.adjacency import Graph
from distsim.graphs.arrays import spans
from distsim.graphs.generators import generate
from distsim.machine import cores, in_threads
from distsim.models.block import aligned_zeros
from distsim.parallel.session import connect
from distsim.scenarios.loading import with_values
from distsim.scenarios.scenario import Scenario

NODES = {"small": 10_000, "usual": 1_000_000, "tenfold": 10_000_000}
GRAPHS: dict[str, dict[str, Any]] = {"Erdős–Rényi": {}, "Barabási–Albert": {"graph.kind": "barabasi-albert"}}
OPTIONS: dict[str, dict[str, Any]] = {
    "weighted": {},
    "2 hypotheses": {"signals.hypotheses": 2},
    "8 hypotheses": {"signals.hypotheses": 8},
    "16 hypotheses": {"signals.hypotheses": 16},
    "20% bots": {"bots.fraction": 0.2},
    "categorical signals": {"signals.tables": np.random.default_rng(0).dirichlet(np.full(6, 5), 4)},
    "adaptive learning": {"learning.evidence": 0.5, "learning.memory": 0.9},
    "linear pooling": {"pooling.rule": "linear"},
    "confirmation bias": {"pooling.confirmation_scale": 0.5},
    "changing truth": {"truth.schedule": [[2, 2]]},
    "deplatforming": {"conspirators.stop": 0, "conspirators.after": "removed"},
    "one hub heard by all": {},
}


def settings_for(nodes: int, changes: dict[str, Any]) -> dict[str, Any]:
    return with_values({"graph": {"nodes": nodes}, "conspirators": {"fraction": 0.12}}, changes)


def graph_for(name: str, scenario: Scenario) -> Graph:
    graph = generate(scenario.graph, 1, None, cores())
    if name == "weighted":
        graph.weights = np.random.default_rng(0).uniform(0.5, 2, len(graph.speakers)).astype(np.float32)
        graph.loop_weights = np.full(graph.nodes, np.nan, np.float32)
    if name.startswith("one hub"):
        from distsim.graphs.building import from_arcs

        leaves = np.arange(1, graph.nodes, dtype=np.uint32)
        listeners = np.concatenate([np.repeat(graph.agents, np.diff(graph.starts)), leaves])
        speakers = np.concatenate([graph.speakers, leaves * 0])
        return from_arcs(graph.nodes, listeners, speakers, both_ways=True, threads=cores())
    return graph


def our_tick(scenario: Scenario, graph: Graph) -> Callable[[], None]:
    (partition,) = Run.in_memory(scenario, 1, graph, cores()).team.stores[0].values()
    stepper = partition.stepper
    stepper.resume(0)
    ticks = iter(range(1, scenario.ticks))

    def tick() -> None:
        stepper.advance(number := next(ticks), number, pause=False)

    return tick


@numba.njit(nogil=True)
def _gather(speakers: np.ndarray, beliefs: np.ndarray, first: int, stop: int, total: np.ndarray) -> None:
    sums = filled(0, numba.float32, 4)
    for link in range(np.uint64(first), np.uint64(stop)):
        prefetch(beliefs, speakers[link + np.uint64(160)] * 4)
        sums += load(beliefs, speakers[link] * 4, 4)
    store(total, 0, sums)


def bare_gather(graph: Graph) -> float:
    """Only fetching each link's 16 bytes, in link order: the limit of any tick that gathers directly."""
    beliefs, pieces = aligned_zeros(graph.nodes, 4), spans(len(graph.speakers) - 160, cores())
    beliefs += 1
    total = np.zeros(4, np.float32)
    return seconds(
        lambda: in_threads(lambda span: _gather(graph.speakers, beliefs, *span, total), pieces, cores()), 5
    )


def tick_case(name: str, changes: dict[str, Any], nodes: int, target: float | None) -> float:
    scenario = Scenario.parse(settings_for(nodes, changes))
    graph = graph_for(name, scenario)
    tick, scipy_tick = our_tick(scenario, graph), Baseline(scenario, graph).tick
    scipy_tick(), scipy_tick()
    ours, baseline = in_turns(
        lambda: seconds(tick, 9),
        lambda: seconds(scipy_tick, 1 if nodes > 1e5 else 9, warm=False),
        rounds=3 if nodes > 2e6 else 13,
    )
    show(f"Tick, {nodes:,} agents, {name}", ours, baseline, target)
    if name in GRAPHS and target:
        show("… the bare gather, against the same SciPy tick", bare_gather(graph), baseline)
    return baseline


def bayes(log_private: np.ndarray, log_likelihood: np.ndarray) -> np.ndarray:
    return log_private + log_likelihood


def cautious_update(log_private: np.ndarray, log_likelihood: np.ndarray) -> np.ndarray:
    return log_private + np.maximum(log_likelihood, log_likelihood.max() - np.log(3))


def distracted_update(log_private: np.ndarray, log_likelihood: np.ndarray, agent: Any) -> np.ndarray:
    return log_private + log_likelihood * (agent.uniform() < 0.5)


def mean_by_loops(heard: np.ndarray, weights: np.ndarray, last: np.ndarray) -> np.ndarray:
    pooled = np.zeros(heard.shape[1])
    for voice in range(len(weights)):
        for k in range(len(pooled)):
            pooled[k] += weights[voice] * heard[voice, k]
    return pooled


def mean_by_product(heard: np.ndarray, weights: np.ndarray, last: np.ndarray) -> np.ndarray:
    return weights @ heard


def mean_by_broadcasting(heard: np.ndarray, weights: np.ndarray, last: np.ndarray) -> np.ndarray:
    return (heard * weights[:, None]).sum(axis=0)


OWN_RULES: dict[str, tuple[float, list[Callable[..., np.ndarray]]]] = {
    "learning.rule": (2, [bayes, cautious_update, distracted_update]),
    "pooling.rule": (4, [mean_by_loops, mean_by_product, mean_by_broadcasting]),
}


def own_rules(nodes: int) -> None:
    scenario = Scenario.parse(settings_for(nodes, {"ticks": 1000}))
    graph = graph_for("", scenario)
    built_in = partial(seconds, our_tick(scenario, graph), 9)
    for key, (target, rules) in OWN_RULES.items():
        for rule in rules:
            tick = our_tick(Scenario.parse(settings_for(nodes, {"ticks": 1000, key: rule})), graph)
            times = in_turns(partial(seconds, tick, 9), built_in, rounds=7)
            show(f"Tick with {key} = {rule.__name__}, against the built-in tick", *times, at_most=target)


def command(nodes: int, ticks: int = 150) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        sets = [
            f"--set={pair}"
            for pair in (f"graph.nodes={nodes}", f"ticks={ticks}", "conspirators.fraction=0.12")
        ]
        return run_command([*DISTSIM, "simulate", *sets, "--out", Path(folder, "out")])


def whole_command(nodes: int, baseline: float) -> None:
    command(min(nodes, 3_000_000), 10)  # compiles
    if nodes == NODES["small"]:
        spent = command_seconds(lambda out: [*DISTSIM, "simulate", "--set=graph.nodes=100", "--out", out], 5)
        show("Command, 100 agents, against 1.5 s", spent, 1.5, at_most=1)
    usage = command(nodes)
    show(
        f"Command, {nodes:,} agents, against SciPy's 150 ticks alone",
        usage.seconds,
        150 * baseline,
        8 if nodes == NODES["usual"] else None,
    )
    if nodes == NODES["tenfold"]:
        for ticks, peak in (150, usage.peak_bytes), (20, command(nodes, 20).peak_bytes):
            print(
                f"| Peak memory of the command, {ticks} ticks | {peak / nodes:.0f} B an agent | | | ≤ 160 B |"
            )
    else:
        call = seconds(lambda: distsim.simulate(settings_for(nodes, {})), 1)
        show("… the same as a Python call", call, 150 * baseline)


def on_ray(nodes: int, target: float) -> None:
    settings = settings_for(nodes, {"ticks": 150})

    def tick(**how: Any) -> float:
        with tempfile.TemporaryDirectory() as folder:
            return distsim.simulate(settings, out=folder, checkpoint_every=0, **how).summary["tick_seconds"]

    with connect(None):
        pairs = [(tick(partitions=2), tick()) for _ in range(3 if nodes <= 1e6 else 1)]
    show(
        f"Tick on two Ray actors against threads, {nodes:,} agents", *np.median(pairs, axis=0), at_most=target
    )


def run(size: str, *only: str) -> None:
    nodes, is_small = NODES[size], size == "small"

    def is_wanted(name: str) -> bool:
        return not only or any(word in name for word in only)

    for name, changes in GRAPHS.items():
        if is_wanted(name):
            baseline = tick_case(name, changes, nodes, None if is_small else 15)
            if not changes and is_wanted("command"):
                whole_command(nodes, baseline)
    for name, changes in OPTIONS.items():
        if size == "usual" and is_wanted(name):
            tick_case(name, changes, nodes, 8)
    if size == "usual" and is_wanted("own rules"):
        own_rules(nodes)
    if not is_small and is_wanted("ray"):
        on_ray(nodes, 1.6 if size == "usual" else 1.3)


if __name__ == "__main__":
    run(*sys.argv[1:] or ["usual"])
