import subprocess
import sys

import networkx as nx
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import distsim
from distsim.errors import InputError

SCENARIO = {"graph": {"kind": "barabasi-albert", "nodes": 300}, "conspirators": {"fraction": 0.15}}
TABLES = ("plan", "strategies", "gains", "harm", "exposure")


def gains(result):
    return dict(result.strategies.select("strategy", "gain").iter_rows())


def two_audiences():
    """A famous account whose followers hear no lie, and a lesser one whose followers are deceived."""
    graph = nx.DiGraph([(f"calm {n}", speaker) for n in range(60) for speaker in ("famous", "fact 1")])
    graph.add_edges_from((f"misled {n}", speaker) for n in range(30) for speaker in ("local", "liar"))
    graph.add_edges_from([("local", "liar"), ("famous", "fact 1")])
    graph.add_edges_from(
        (f"wise {n}", speaker) for n in range(40) for speaker in ("crank", "fact 1", "fact 2")
    )
    roles = {"conspirators": {"nodes": ["liar", "crank"]}, "debunkers": {"nodes": ["fact 1", "fact 2"]}}
    return {"scenario": roles, "graph": graph, "replicates": 4}


def test_the_plan_goes_where_the_harm_is():
    result = distsim.plan(**two_audiences(), debunkers=1)
    assert result.plan.rows() == [(1, "local")]
    assert gains(result)["plan"] > 0.03 > gains(result)["degree"]
    assert result.harm["node"].to_list() == ["liar", "crank"] and result.harm["share"][0] > 0.75
    exposure = dict(result.exposure.iter_rows())
    assert exposure["misled 0"] > 0.5 > exposure["wise 0"] > 0 and exposure["calm 5"] < 1e-4
    assert result.exposure["exposure"].mean() == pytest.approx(result.harm["harm"].sum(), rel=1e-3)


def test_removal_takes_the_most_harmful_rather_than_the_most_heard():
    result = distsim.plan(**two_audiences(), remove=1)
    assert result.plan["node"].to_list() == ["liar"]
    assert gains(result)["plan"] > 1.2 * gains(result)["degree"] > 0


def test_the_check_agrees_with_simulating_the_plan():
    result = distsim.plan(SCENARIO, debunkers=10)
    before = distsim.simulate(SCENARIO)
    roles = dict(before.agents.select("node", "role").iter_rows())
    assert {roles[node] for node in result.plan["node"]} == {"regular"}
    assert result.plan["rank"].to_list() == list(range(1, 11))
    after = distsim.simulate(SCENARIO, overrides={"debunkers.nodes": result.plan["node"].to_list()})
    assert after.agents.filter(role="conspirator")["node"].equals(result.harm["node"].sort())
    simulated = after.summary["truthfulness"] - before.summary["truthfulness"]
    assert gains(result)["plan"] == pytest.approx(simulated, abs=0.03)
    assert gains(result)["plan"] > 0.99 * max(gains(result).values())

    curve = result.gains.filter(strategy="plan")
    assert curve["budget"].to_list() == [0, 2, 4, 6, 8, 10]
    assert curve["gain"][0] == 0 and curve["gain"].is_sorted()
    assert 0 < curve["gain_se"][-1] < 0.01


def test_converting_those_whom_nobody_hears_gains_nothing():
    graph = nx.DiGraph([(n, 0) for n in range(1, 20)])
    graph.add_nodes_from(range(20, 40))
    result = distsim.plan({"conspirators": {"nodes": [0]}}, graph=graph, debunkers=5, replicates=2)
    assert set(gains(result).values()) == {0}


def test_simulation_decides_where_the_model_is_not_linear():
    result = distsim.plan(SCENARIO, debunkers=5, overrides={"rewiring.fraction": 0.5}, replicates=4)
    assert result.summary["unmodelled"] == ["rewiring"] and "Simulation decided" in str(result)
    assert (result.strategies["behind_plan"] >= -3 * result.strategies["behind_plan_se"]).all()


def test_a_heuristic_that_simulates_better_becomes_the_plan(monkeypatch):
    monkeypatch.setattr(
        "distsim.studies.planning.linear.planner.choose", lambda candidates, count, _: candidates[-count:]
    )
    result = distsim.plan(SCENARIO, debunkers=5, overrides={"debunkers.start": 20}, replicates=2)
    assert result.summary["basis"] in ("degree", "pagerank")
    assert gains(result)["plan"] == gains(result)[result.summary["basis"]] > 2 * gains(result)["random"]


def test_a_complete_graph_makes_all_strategies_equal():
    scenario = {**SCENARIO, "graph": {"kind": "complete", "nodes": 60}}
    found = gains(distsim.plan(scenario, debunkers=4, replicates=4))
    assert 0.1 < max(found.values()) < 1.1 * min(found.values())


def test_the_command_writes_a_folder_that_loads_again(tmp_path):
    settings = ["--set", "conspirators.fraction=0.2", "--set", "graph.nodes=200", "--replicates", "2"]
    command = [sys.executable, "-m", "distsim", "plan", *settings, "--debunkers", "3", "--out", tmp_path]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert all(strategy in printed for strategy in ("plan", "random", "degree", "pagerank"))
    assert pl.read_parquet(tmp_path / "plan.parquet").columns == ["rank", "node"]

    job = {"overrides": {"conspirators.fraction": 0.2, "graph.nodes": 200}, "replicates": 2}
    loaded, fresh = (
        distsim.plan(**job, debunkers=3, out=tmp_path),
        distsim.plan(**job, debunkers=3, threads=1),
    )
    assert f"{loaded}\n" == printed
    for table in TABLES:
        assert_frame_equal(getattr(loaded, table), getattr(fresh, table), check_exact=True)
    with pytest.raises(InputError):
        distsim.plan(**job, debunkers=4, out=tmp_path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either --debunkers"),
        ({"debunkers": 1, "remove": 1}, "either --debunkers"),
        ({"debunkers": 0}, "at least 1"),
        ({"debunkers": 0.01}, "whole number"),
        ({"debunkers": 1, "replicates": 1}, "at least 2"),
        ({"debunkers": 255}, "leaves none"),
        ({"debunkers": 254}, "none is left to score"),
        ({"remove": 46}, "45 conspirators"),
        ({"debunkers": 1, "overrides": {"conspirators.fraction": 0}}, "no conspirator"),
        ({"debunkers": 1, "overrides": {"graph.nodes": 4 * 10**9}}, "GB is free"),
        ({"debunkers": 1, "overrides": {"graph.kind": "complete", "graph.nodes": 10**6}}, "nothing to plan"),
    ],
)
def test_impossible_plans_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        distsim.plan(SCENARIO, **options)
