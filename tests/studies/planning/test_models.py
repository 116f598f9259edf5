"""Plans for each model: from its forecast as far as that is declared, and otherwise by simulation."""

import networkx as nx
import numpy as np
import polars as pl
import pytest

import distsim
from distsim.errors import InputError
from distsim.models.cascade import Cascade
from distsim.models.catalogue import with_checked_model
from distsim.scenarios.loading import read_settings
from distsim.scenarios.scenario import Learning, Scenario
from distsim.studies.planning.cascade import choosing
from distsim.studies.planning.coverage import beyond_forecast, forecast_of
from tests.studies.planning.test_plan import gains

SCENARIO = {
    "ticks": 30,
    "graph": {"kind": "barabasi-albert", "nodes": 200},
    "conspirators": {"fraction": 0.05},
}
CASCADE = {"model.name": "cascade"}


@pytest.fixture(autouse=True)
def few_samples(monkeypatch):
    monkeypatch.setattr(choosing, "_VISITS", 1e7)


def left_out(scenario):
    return beyond_forecast(scenario, forecast_of(scenario))


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"initial": "uniform", "learning.memory": 0.5, "bots.start": 9, "truth.schedule": [[1, 2]]}, []),
        ({"model.radius": 0.5, "campaigns.a.fraction": 0.1, "campaigns.a.belief": 0.8, "record.by": "x"}, []),
        ({"initial": 0.9, "agents.activity": 0.5}, ["initial", "agents.activity"]),
        ({"unfollowing.rate": 0.1, "debunkers.stop": 5}, ["timed groups", "unfollowing"]),
        ({"rewiring.fraction": 0.1, "pooling.rule": "linear"}, ["linear pooling", "rewiring"]),
        ({"signals.strength": "wit"}, ["each agent's own signals.strength"]),
        (CASCADE | {"model.transmission": "reach", "model.recovery": 0.5, "conspirators.start": 3}, []),
        (CASCADE | {"conspirators.start": 3, "campaigns.a.fraction": 0.1}, ["timed groups"]),
        (CASCADE | {"agents.activity": 0.5, "signals.strength": 2}, ["agents.activity"]),
    ],
)
def test_only_what_is_declared_counts_as_forecast(settings, expected):
    assert left_out(with_checked_model(Scenario.parse(read_settings(SCENARIO, settings)))) == expected


def test_a_new_key_does_not_count_as_forecast():
    class LaterLearning(Learning):
        fatigue: float = 0

    assert left_out(Scenario(learning=LaterLearning(fatigue=0.5))) == ["learning.fatigue"]


def test_columns_are_forecast_at_their_means_and_simulation_decides():
    people = pl.DataFrame({"node": range(200), "wit": [0.25, 0.75] * 100})
    keys = ("signals.strength", "learning.memory", "graph.self_weight", "campaigns.a.belief")

    def plan(value):
        overrides = dict.fromkeys(keys, value) | {"campaigns.a.fraction": 0.05}
        return distsim.plan(SCENARIO, overrides=overrides, agents=people, debunkers=3, replicates=2)

    own, common = plan("wit"), plan(0.5)
    assert own.exposure.equals(common.exposure) and own.summary["baseline"] != common.summary["baseline"]
    assert len(own.summary["unmodelled"]) == 4 and not common.summary["unmodelled"]


def test_only_those_who_meet_where_are_picked():
    people = pl.DataFrame({"node": range(200), "willing": np.arange(200) >= 190})
    job = {"overrides": {"debunkers": {"where": {"willing": True}}}, "agents": people}
    assert distsim.plan(SCENARIO, **job, debunkers=3, replicates=2).plan["node"].min() >= 190
    with pytest.raises(InputError, match=r"who meet debunkers\.where"):
        distsim.plan(SCENARIO, **job, debunkers=11)


@pytest.mark.parametrize(
    "settings",
    [{}, {"model.recovery": 0.3, "model.transmission": "reach", "ticks": 10, "conspirators.start": 4}],
)
def test_a_cascades_exposure_is_the_simulated_loss(settings):
    people = pl.DataFrame({"node": range(200), "reach": np.linspace(0.02, 0.3, 200)})
    scenario = SCENARIO | CASCADE | {"bots.nodes": [0, 1]} | settings
    result = distsim.plan(scenario, agents=people, debunkers=1, replicates=2)
    first = distsim.simulate(scenario, agents=people, overrides={"record.final_links": True})
    fixed = {"conspirators": {"nodes": result.harm["node"].to_list()}, "graph": {"directed": True}}
    study = scenario | fixed | {"sweep": {"replicates": 1500}}
    runs = distsim.sweep(study, graph=first.links, agents=people, threads=1).points
    lost, error = 1 - runs["truthfulness"][0], runs["truthfulness_se"][0]
    assert result.harm["harm"].sum() == pytest.approx(result.exposure["exposure"].mean(), rel=1e-5)
    assert lost > 0.1 and result.exposure["exposure"].mean() == pytest.approx(lost, abs=6 * error)


@pytest.mark.parametrize(("action", "pick"), [("debunkers", "bridge"), ("remove", "liar")])
def test_a_cascade_is_cut_where_it_would_pass(action, pick, tmp_path):
    graph = nx.DiGraph([("bridge", "liar"), ("hub", "bridge"), ("hub", "bridge 2"), ("bridge 2", "bridge")])
    graph.add_edges_from((f"misled {n}", "hub" if n % 4 else "bridge") for n in range(40))
    graph.add_edges_from((f"calm {n}", "famous") for n in range(60))
    graph.add_edges_from((f"bot {n}", "crank") for n in range(9))
    roles = {"conspirators.nodes": ["liar", "crank"], "bots.nodes": [f"bot {n}" for n in range(9)]}
    result = distsim.plan(
        CASCADE | roles | {"model.transmission": 0.8}, graph=graph, **{action: 1}, out=tmp_path
    )
    assert result.plan["node"].to_list() == [pick] and result.harm["share"].to_list() == [1, 0]
    assert (
        gains(result)["plan"] == pytest.approx(1 - result.summary["baseline"])
        and gains(result)["degree"] == 0
    )
    assert dict(result.exposure.iter_rows())["misled 0"] == pytest.approx(0.64, abs=0.03)
    assert result.summary["basis"] == "reverse-reachable" and "Simulation decided" not in str(result)
    assert distsim.report(tmp_path).finding


def test_a_cascades_plan_beats_the_heuristics_on_any_threads():
    job = {"overrides": CASCADE, "debunkers": 8, "replicates": 60}
    one, two = (distsim.plan(SCENARIO, **job, threads=threads) for threads in (1, 2))
    assert all(getattr(one, name).equals(getattr(two, name)) for name in one.tables)
    assert (one.strategies["behind_plan"] >= -2 * one.strategies["behind_plan_se"]).all()


class OwnCascade(Cascade):
    pass


@pytest.mark.parametrize("action", ["debunkers", "remove"])
@pytest.mark.parametrize(
    "model", ["friedkin-johnsen", "bounded-confidence", "voter", "threshold", OwnCascade]
)
def test_without_a_forecast_simulation_decides(model, action, tmp_path):
    overrides = {"model.name": model, "model.radius": 0.6}
    distsim.plan(SCENARIO, overrides=overrides, **{action: 4}, replicates=20, out=tmp_path)
    result = distsim.load(tmp_path)
    assert result.harm is result.exposure is result.summary["forecast"] is None
    assert f"Simulation decided the plan, and chose {result.summary['basis']} placement" in str(result)
    assert gains(result)["plan"] > 0
    assert (result.strategies["behind_plan"] >= -3 * result.strategies["behind_plan_se"]).all()
    if (model, action) == ("voter", "remove"):
        assert distsim.report(tmp_path).finding


def test_a_candidate_that_knows_the_roles_can_win():
    graph = nx.DiGraph([("bridge", "liar"), *((f"misled {n}", "bridge") for n in range(20))])
    graph.add_edges_from((f"calm {n}", "famous") for n in range(60))
    result = distsim.plan(
        {"model.name": "threshold", "conspirators.nodes": ["liar"]}, graph=graph, debunkers=1
    )
    assert (result.plan["node"][0], result.summary["basis"]) == ("bridge", "frontier")


def test_a_policy_is_refused():
    with pytest.raises(InputError, match=r"Remove policy\.rule"):
        distsim.plan(SCENARIO | {"policy.rule": lambda run: None}, debunkers=1)
