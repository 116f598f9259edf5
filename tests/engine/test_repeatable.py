"""Threads, routes through memory and partitions cannot change a bit."""

import networkx as nx
import numpy as np
import polars as pl
import pytest

import distsim
from distsim.engine.aggregation import routes as listening
from distsim.engine.aggregation.routes import Route
from distsim.engine.run import Run
from distsim.graphs.building import from_arcs
from distsim.scenarios.scenario import Scenario
from tests.engine.comparing import CROWD, MEASURES, assert_identical, random_links
from tests.engine.test_model import Coins
from tests.engine.test_variants import EVERYTHING, bayes

RECORDS = {
    "record": {"trajectories": [3, 41], "snapshot_every": 7, "log_beliefs": True, "hypotheses": [1]},
    "shares": {"stories": 2, "reach": 0.1},
}
RANKED = {
    "conspirators": {"fraction": 0.05, "placement": "degree"},
    "debunkers": {"fraction": 0.05, "placement": "pagerank"},
}
SCENARIOS = {
    "plain": {"graph": {"nodes": 9000}, **CROWD, **RECORDS},
    "hubs": {"graph": {"nodes": 5000, "kind": "barabasi-albert"}, **RANKED},
    "complete": {"graph": {"nodes": 1500, "kind": "complete"}, **CROWD},
    "tiny": {"graph": {"nodes": 3}, "conspirators": {"nodes": [2]}},
    "rewired": {"graph": {"nodes": 400}, "rewiring": {"fraction": 0.3}, **CROWD},
    "variants": {"graph": {"nodes": 900}, **CROWD, **EVERYTHING, "learning": {"rule": bayes}},
    "own signals": {"graph": {"nodes": 900}, "signals": {"model": Coins()}},
    "metis": {
        "graph": {"nodes": 3000, "kind": "block-model", "shuffled": True, "partitioner": "metis"},
        **RANKED,
        **RECORDS,
    },
}


@pytest.mark.parametrize(
    "extra", [CROWD, {"graph": {"nodes": 90_000, "kind": "complete"}}, {"pooling": EVERYTHING["pooling"]}]
)
def test_threads(extra):
    scenario = {"ticks": 5, "graph": {"nodes": 40_000}} | extra
    assert_identical(distsim.simulate(scenario, threads=1), distsim.simulate(scenario, threads=2))


@pytest.mark.parametrize("name", SCENARIOS)
@pytest.mark.parametrize("partitions", [2, 5])
def test_partitions(partitioned, name, partitions):
    scenario = {"ticks": 30} | SCENARIOS[name]
    assert_identical(distsim.simulate(scenario), partitioned(scenario, partitions=partitions))


def test_a_halo_sent_in_several_rounds(partitioned, monkeypatch):
    monkeypatch.setattr("distsim.engine.exchange._BYTES_PER_ROUND", 5000)
    assert_identical(distsim.simulate({"ticks": 5}), partitioned({"ticks": 5}, partitions=3))


@pytest.mark.parametrize("route", [Route.PREFETCHED, Route.CACHE_BLOCKED, Route.PROPAGATION_BLOCKED])
@pytest.mark.parametrize("case", ["hubs", "weighted", "metis"])
def test_routes_through_memory(partitioned, monkeypatch, route, case):
    campaign = {"campaigns": {"late": {"fraction": 0.1, "start": 3, "stop": 5}}}
    scenario, graph = {"ticks": 8} | SCENARIOS.get(case, {"graph": {"directed": True}}) | campaign, None
    if case == "weighted":
        scenario, graph = scenario | CROWD | {"signals": {"hypotheses": 2}}, random_links(7000, 1, degree=50)
    expected = distsim.simulate(scenario, graph=graph)
    monkeypatch.setattr(listening, "choose_route", lambda *_: route)
    small = {
        "cache_blocking.ROW_BLOCK_SUMS": 900,
        "propagation_blocking._CACHED_BYTES": 4096,
        "propagation_blocking.buffer_rows": lambda *_: 9000,
    }
    for name, value in small.items():
        monkeypatch.setattr(f"distsim.engine.aggregation.{name}", value)
    assert_identical(expected, distsim.simulate(scenario, graph=graph))
    assert_identical(expected, partitioned(scenario, graph=graph, partitions=3))


def test_a_hub_with_more_sums_than_a_bin_holds(monkeypatch):
    nodes, others = 4_300_000, np.arange(1, 4_300_000, dtype=np.uint32)
    star = from_arcs(nodes, others * 0, others, both_ways=True)
    beliefs = []
    for route in Route.PREFETCHED, Route.CACHE_BLOCKED, Route.PROPAGATION_BLOCKED:
        monkeypatch.setattr(listening, "choose_route", lambda *_, route=route: route)
        beliefs.append(
            Run.in_memory(Scenario.parse({"ticks": 2}), 1, star, 2, keeps_beliefs=True)
            .advance()
            .beliefs_in_truth()
        )
    assert (beliefs[0] == beliefs[1]).all() and (beliefs[0] == beliefs[2]).all()


@pytest.mark.parametrize("name", ["plain", "complete", "rewired", "variants", "own signals"])
def test_a_reused_shard_forgets_its_last_run(name):
    scenario = {"ticks": 30, "initial": "uniform"} | SCENARIOS[name]
    parsed = Scenario.parse(scenario)
    run = Run.in_memory(parsed, 7).advance()
    assert (
        run.restart(1).advance().measures(1)[:, :3] == distsim.simulate(scenario).metrics[MEASURES].to_numpy()
    ).all()


def test_recording_changes_nothing_and_agrees_with_shorter_runs():
    recorded = distsim.simulate({"ticks": 15, **CROWD, **RECORDS})
    plain = distsim.simulate({"ticks": 14, **CROWD, "record": {"log_beliefs": True}})
    assert recorded.metrics[MEASURES][:14].equals(plain.metrics[MEASURES])
    assert recorded.snapshots.filter(tick=14).drop("tick").equals(plain.agents)
    assert recorded.trajectories.filter(tick=14).drop("tick").equals(plain.agents[[3, 41]])
    assert recorded.trajectories["tick"].to_list() == np.repeat(np.arange(1, 16), 2).tolist()


def test_only_heard_beliefs_are_exchanged(partitioned):
    ring = nx.cycle_graph(1000)
    assert partitioned({"ticks": 2}, graph=ring, partitions=2).summary["bytes_per_tick"] == 4 * 16


@pytest.mark.parametrize("partitions", [1, 2, 5])
def test_on_real_ray(embedded_ray, tmp_path, partitions):
    scenario = {"ticks": 20, "graph": {"nodes": 40_000}, **CROWD, **RECORDS}
    on_ray = distsim.simulate(scenario, partitions=partitions, out=tmp_path / "ray")
    assert on_ray.summary["partitions"] == partitions
    assert_identical(distsim.simulate(scenario, out=tmp_path / "here"), on_ray)


def test_text_ids_rewiring_and_variants_on_real_ray(embedded_ray):
    links = random_links(300, 4).tocoo()
    edges = pl.DataFrame({"source": links.row, "target": links.col, "weight": links.data})
    edges = edges.with_columns(pl.format("user {}", name).alias(name) for name in ("source", "target"))
    scenario = {"ticks": 30, "graph": {"directed": True}, "rewiring": {"fraction": 0.2}, **EVERYTHING}
    scenario["conspirators"] = {"nodes": ["user 50", "user 299"]}
    assert_identical(
        distsim.simulate(scenario, graph=edges), distsim.simulate(scenario, graph=edges, partitions=2)
    )
