"""A run in hand: advancing, forking and intervening, here and on partitions."""

import networkx as nx
import numpy as np
import polars as pl
import pytest
import scipy.sparse as sp
from polars.testing import assert_frame_equal
from scipy.special import log_softmax

import distsim
from distsim import InputError, RunError
from distsim.engine.aggregation import routes
from distsim.engine.step import Stepper
from distsim.models.catalogue import MODELS
from tests.engine import reference
from tests.engine.comparing import CROWD, assert_identical, beliefs, random_links

DIRECTED = {"graph.directed": True}
EXTRAS = {
    "rewiring.fraction": 0.1,
    "agents.activity": 0.7,
    "unfollowing": {"rate": 0.3, "distance": 0.1, "replacement": "friend-of-friend"},
    "campaigns.late": {"fraction": 0.05, "start": 4, "stop": 9},
    "record": {"snapshot_every": 4, "trajectories": [3, 50], "by": "block", "final_links": True},
    "graph.self_weight": 0.3,
}


def scenario_of(model, **more):
    return {"model.name": model, "ticks": 14, **CROWD, **more}


def meddle(run, random):
    """One intervention, chosen at random."""
    ids = random.choice(run.agents["node"], 6, replace=False)
    match random.integers(6):
        case 0:
            run.remove(ids)
        case 1:
            run.restore(run.agents.filter(pl.last().is_null() | pl.nth(-2).is_null())["node"][::2])
        case 2:
            run.assign(ids, random.choice(["conspirators", "debunkers", "bots", "regular"]))
        case 3:
            run.add_links(ids.reshape(3, 2))
        case 4:
            run.remove_links(run.links[::17])
        case 5:
            run.add_links([(ids[0], ids[1], 2.5)])


@pytest.mark.parametrize("model", MODELS)
def test_a_run_in_pieces_and_its_fork_are_the_simulation(model):
    scenario = scenario_of(model, graph={"kind": "block-model", "nodes": 600}) | EXTRAS
    expected, run = distsim.simulate(scenario), distsim.start(scenario)
    assert (run.tick, run.metrics.height, run.agents.height) == (0, 0, 600)
    fork = run.advance(1).advance(0).advance(4).fork()
    assert run.result().metrics.equals(expected.metrics[:5])
    for result in run.advance(9).result(), fork.advance().result():
        assert_identical(result, expected)
        assert result.groups.equals(expected.groups) and result.final_links.equals(expected.final_links)
        assert result.summary["initial"] == expected.summary["initial"]
    assert run.agents.equals(expected.agents) and run.links.equals(expected.final_links)


@pytest.mark.parametrize("model", MODELS)
def test_a_run_may_go_past_its_scenario(model):
    scenario = scenario_of(
        model, truth={"schedule": [[9, 2]]}, campaigns={"late": {"fraction": 0.1, "start": 7}}
    )
    assert_identical(distsim.start(scenario | {"ticks": 3}).advance(14).result(), distsim.simulate(scenario))


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("seed", range(3))
def test_any_interventions_give_the_same_bits_on_partitions_and_in_forks(partitioned, model, seed):
    extras = {
        key: value for key, value in EXTRAS.items() if np.random.default_rng([seed, len(key)]).random() < 0.4
    }
    scenario, results = (
        scenario_of(model, seed=seed, graph={"kind": "block-model", "nodes": 300}) | extras,
        [],
    )
    for partitions, forks in (None, False), (3, True):
        run, random = distsim.start(scenario, partitions=partitions), np.random.default_rng(seed)
        for _ in range(10):
            meddle(run, random)
            if forks:
                spoilt, run = run, run.fork()
                meddle(spoilt.advance(1), np.random.default_rng(0))
            run.advance(int(random.integers(3)))
        results.append(run.advance(2).result())
    assert_identical(*results)
    assert results[0].metrics["truthfulness"].is_between(0, 1).all()


@pytest.mark.parametrize("model", MODELS)
def test_an_intervention_changes_no_bit_of_those_whom_it_cannot_reach(model):
    graph = nx.disjoint_union(nx.gnm_random_graph(200, 900, 1), nx.gnm_random_graph(200, 900, 2))
    run = distsim.start(scenario_of(model), graph=graph).advance(1)
    other = run.fork().remove(range(20)).assign(range(20, 40), "conspirators").add_links([(50, 60), (61, 3)])
    assert other.metrics.equals(run.metrics)
    before, after = run.advance(8).agents, other.advance(8).agents
    assert before[200:].equals(after[200:])
    assert not before[40:200].drop("degree").equals(after[40:200].drop("degree"))
    assert other.metrics[:1].equals(run.metrics[:1])


@pytest.mark.parametrize("route", [routes.Route.CACHE_BLOCKED, routes.Route.PROPAGATION_BLOCKED])
@pytest.mark.parametrize("model", ["social-learning", "friedkin-johnsen", "threshold"])
def test_interventions_on_sorted_links(partitioned, monkeypatch, model, route):
    def result(partitions):
        run = distsim.start(
            scenario_of(model, **DIRECTED), graph=random_links(3000, 1), partitions=partitions
        )
        agents = run.advance(2).agents
        run.remove(range(0, 3000, 9)).assign(agents.filter(role="conspirator")["node"][::2], "regular")
        return run.advance(3).restore(range(0, 3000, 18)).add_links([(400, 7)]).advance(3).result()

    expected = result(None)
    monkeypatch.setattr(routes, "choose_route", lambda *_: route)
    assert_identical(result(None), expected)
    assert_identical(result(3), expected)


def test_removing_restoring_and_assigning_follow_the_equations():
    links, agents = random_links(200, 2), 200
    weights, signals = reference.influence(links), reference.gaussian_signals(1, agents, 4, 0.65)
    run = distsim.start({"initial": "uniform", **DIRECTED}, graph=links)
    private = log_softmax(np.zeros((agents, 4)), axis=1)
    is_present, debunks, truthfulness = np.ones(agents, bool), np.zeros(agents, bool), []
    for tick in range(1, 13):
        if tick == 3:
            run.remove(range(10, 60))
            is_present[10:60] = False
        if tick == 6:
            run.assign(range(50, 70), "debunkers")
            debunks[50:70] = True
        if tick == 9:
            run.restore(range(30, 55)).assign(range(65, 70), "regular")
            is_present[30:55], debunks[65:70] = True, False
        public = log_softmax(private + signals(tick, 3), axis=1)
        public[debunks] = np.log([0.01, 0.01, 0.01, 0.97])
        pooled = log_softmax(reference.pool(weights, public, private, is_present, None, None), axis=1)
        private = np.where(is_present[:, None], np.where(debunks[:, None], public, pooled), private)
        truthfulness.append(np.exp(private[is_present & ~debunks, 3]).mean())
        found = beliefs(run.advance(1).agents, "private")
        np.testing.assert_allclose(found, np.where(is_present[:, None], np.exp(private), np.nan), atol=1e-4)
    np.testing.assert_allclose(run.metrics["truthfulness"], truthfulness, atol=1e-5)
    assert run.result().summary["removed"] == 25


def test_a_cascade_stops_at_a_removed_account_and_goes_on_when_it_returns():
    scenario = {"model": {"name": "cascade", "transmission": 1}, "conspirators.nodes": [0]}
    run = distsim.start(scenario, graph=nx.path_graph(8)).advance(2)
    assert run.agents["state"].to_list() == ["done", "done", "spreading", *["untouched"] * 5]
    run.remove([2]).advance(50).restore([2]).assign([5], "debunkers").advance(50)
    assert run.agents["state"].to_list() == [*["done"] * 5, *["untouched"] * 3]
    assert run.assign([7], "conspirators").advance(9).agents["state"][5:].to_list() == [
        "untouched",
        "done",
        "done",
    ]


@pytest.mark.parametrize("model", ["cascade", "threshold"])
def test_a_run_at_rest_costs_no_further_ticks(monkeypatch, model):
    ticks, advance = [], Stepper.advance
    late = {"fraction": 0.2, "start": 50_001}
    scenario = scenario_of(model, ticks=100_000, campaigns={"late": late})
    monkeypatch.setattr(
        Stepper, "advance", lambda *call: ticks.append(call[2] - call[1] + 1) or advance(*call)
    )
    rested = distsim.simulate(scenario)
    assert sum(ticks) < 200
    assert rested.metrics["truthfulness"][-1] < rested.metrics["truthfulness"][49_999]
    monkeypatch.setattr(MODELS[model], "comes_to_rest", False)
    assert_identical(rested, distsim.simulate(scenario))


@pytest.mark.parametrize("model", MODELS)
def test_links_added_at_the_start_are_those_of_the_graph(model):
    graph = nx.relabel_nodes(nx.gnm_random_graph(80, 300, 1, directed=True), lambda node: f"user{node}")
    added, dropped = [("user1", "user2"), ("user79", "user0"), ("user1", "user40")], list(graph.edges)[::9]
    run = distsim.start(scenario_of(model), graph=graph).remove_links(dropped).add_links(iter(added))
    graph.remove_edges_from(dropped)
    graph.add_edges_from(added)
    assert run.links.rows() == sorted(graph.edges)
    assert_frame_equal(run.advance().agents, distsim.simulate(scenario_of(model), graph=graph).agents)


@pytest.mark.parametrize(
    "pairs",
    [pl.DataFrame({"speaker": [2], "weight": [0.5], "listener": [1]}), np.array([[1, 2, 0.5]])],
    ids=["named ends", "floats"],
)
def test_other_forms_of_links(pairs):
    run = distsim.start(graph=nx.empty_graph(3))
    assert run.add_links(pairs).links.rows() == [(1, 2, 0.5)]
    assert run.remove_links(pl.DataFrame({"speaker": [2], "listener": [1]})).links.is_empty()
    for unclear in np.array([[1.5, 2, 1]]), pl.DataFrame({"speaker": [2], "fan": [1]}):
        with pytest.raises(InputError):
            run.add_links(unclear)


@pytest.mark.parametrize("model", ["cascade", "threshold"])
def test_a_seed_that_is_taken_back_before_the_first_tick_never_spreads(partitioned, model):
    scenario = {"model.name": model, "ticks": 6}
    expected = distsim.simulate(scenario | {"conspirators.nodes": [2, 900], "debunkers.nodes": [1]})
    for partitions in None, 2:
        run = distsim.start(scenario | {"conspirators.nodes": [0, 1, 2]}, partitions=partitions).fork()
        run.assign([0], "regular").assign([1], "debunkers").assign([900, 901], "conspirators")
        result = run.assign([901], "regular").advance().result()
        assert_frame_equal(result.agents, expected.agents)
        assert_frame_equal(result.metrics, expected.metrics)
        assert result.summary["initial"] == expected.summary["initial"]


def test_a_complete_graph_can_lose_links():
    run = distsim.start({"graph": {"kind": "complete", "nodes": 30}}).advance(2).remove_links([(1, 2)])
    assert run.advance(2).links.height == 30 * 29 - 1 == run.agents["degree"].sum()


def test_a_policy_is_the_same_as_the_loop(partitioned):
    def moderate(run):
        seen.append(run.tick)
        run.remove(run.agents.bottom_k(5, by="public_4")["node"])
        run.assign([run.random.integers(1000)], "debunkers")

    seen, scenario = [], {"ticks": 25, **CROWD}
    run = distsim.start(scenario)
    for _ in range(2):
        moderate(run.advance(10))
    policed = scenario | {"policy": {"rule": moderate, "every": 10}}
    for result in distsim.simulate(policed), partitioned(policed, partitions=2):
        assert_identical(result, run.advance().result())
    assert seen == [10, 20] * 3 and result.summary["removed"] == 10


@pytest.mark.parametrize("place", ["in a closure", "on the run", "beside a run"])
def test_what_a_policy_remembers_in_a_fork_does_not_reach_its_parent(place):
    def started():
        calls = []
        other = distsim.start({"graph.nodes": 20}) if place == "beside a run" else None

        def escalate(run):
            seen = vars(run).setdefault("seen", []) if place == "on the run" else calls
            seen.append(other)
            run.remove([len(seen)])

        return distsim.start({"graph.nodes": 40, "policy.rule": escalate}).advance(3)

    run, expected = started(), started().advance(3).agents
    assert_frame_equal(run.fork().advance(3).agents, expected)
    assert_frame_equal(run.advance(3).agents, expected)


def test_a_policy_sees_in_a_sweep_what_it_sees_in_a_simulation():
    def by_forecast(run):
        ahead = run.fork().advance(2).result().summary["truthfulness"]
        run.remove([int(1000 * (ahead + run.groups["truthfulness"][-1])) % 40])

    scenario = {"graph": {"kind": "block-model", "nodes": 40, "blocks": 2}, "record.by": "block", "ticks": 6}
    scenario |= {"policy.rule": by_forecast, "policy.every": 2}
    result = distsim.sweep(scenario | {"sweep.replicates": 2}, threads=1)
    assert "record.by" not in str(result)
    for seed, found in result.runs["seed", "truthfulness"].rows():
        assert found == pytest.approx(distsim.simulate(scenario | {"seed": seed}).summary["truthfulness"])


def test_a_series_of_ids_may_change_after_the_call():
    ids = np.array([1, 2, 3])
    run, twin = (distsim.start({"graph.nodes": 40}).advance(1) for _ in range(2))
    run.remove(series := pl.Series(ids))
    ids += 3
    series.append(pl.Series([9]))
    assert run.result().settings == twin.remove([1, 2, 3]).result().settings


def test_a_policy_may_look_ahead_but_not_advance():
    def look_ahead(run):
        futures.append(run.fork().advance(4).metrics["truthfulness"][-1])

    futures = []
    result = distsim.simulate({"ticks": 8, "policy": {"rule": look_ahead, "every": 2}})
    assert futures[:2] == result.metrics["truthfulness"][5::2].to_list()
    with pytest.raises(InputError, match="fork"):
        distsim.simulate({"policy.rule": lambda run: run.advance(1)})
    with pytest.raises(InputError, match="yield"):
        distsim.simulate({"policy.rule": lambda run: (yield)})


def test_a_timed_seed_does_nothing_before_its_start():
    scenario = {"model": {"name": "cascade", "transmission": 1}, "conspirators": {"nodes": [0], "start": 3}}
    run = distsim.start(scenario, graph=nx.path_graph(3)).advance(2)
    assert (
        set(run.agents["state"])
        == set(run.fork().assign([0], "regular").advance(5).agents["state"])
        == {"untouched"}
    )
    assert run.advance(1).agents["state"].to_list() == ["done", "spreading", "untouched"]


def test_a_consensus_has_no_polarisation():
    result = distsim.simulate({"model.name": "friedkin-johnsen", "initial": 0.3, "ticks": 3})
    assert result.metrics["polarisation"].to_list() == [0, 0, 0]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda run: run.remove([5, 2000]), "2000"),
        (lambda run: run.remove([5, 5]), "twice"),
        (lambda run: run.remove([5, None]), "no id|None"),
        (lambda run: run.remove(range(1000)), "no regular agent"),
        (lambda run: run.assign([5], "debunkres"), "debunkers"),
        (lambda run: run.restore([1]), "keeps removed"),
        (lambda run: run.add_links([1, 2]), "pairs"),
        (lambda run: run.add_links([(1, 2, -1)]), "weight"),
        (lambda run: run.remove_links([(1, "ann")]), "ann"),
        (lambda run: run.add_links(pl.DataFrame({"source": [1], "target": [2], "w": [3]})), "'w'"),
        (lambda run: run.advance(-1), "whole number"),
        (lambda run: run.advance(1.5), "whole number"),
    ],
)
def test_a_refused_call_changes_nothing(call, message):
    scenario = {"ticks": 6, "conspirators": {"nodes": [1], "stop": 1, "after": "removed"}}
    run = distsim.start(scenario).advance(3)
    with pytest.raises(InputError, match=message):
        call(run)
    assert_identical(run.advance().result(), distsim.simulate(scenario))


def test_an_interrupted_run_goes_on_with_the_same_bits(monkeypatch):
    def interrupt(stepper, *span):
        advance(stepper, *span)
        raise KeyboardInterrupt

    advance, run = Stepper.advance, distsim.start(CROWD).advance(3).remove([4]).advance(2)
    expected = run.fork().advance(9).result()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Stepper, "advance", interrupt)
        run.advance(9)
    assert_identical(run.advance(9).result(), expected)


def test_what_a_run_was_given_and_what_it_gave_stay_as_they_were():
    links = sp.csr_array(random_links(300, 1))
    before = links.copy()
    with distsim.start(scenario_of("voter", rewiring={"fraction": 0.3}, **DIRECTED), graph=links) as run:
        tables = run.advance(1).agents, run.links, run.metrics, run.result().agents
        copies = [table.rows() for table in tables]
        run.advance(5)
    assert [table.rows() for table in tables] == copies and (links != before).nnz == 0
    with pytest.raises(RunError, match="closed"):
        run.advance(1)


def test_on_actors(embedded_ray):
    results = []
    for partitions in None, 2:
        scenario = scenario_of("bounded-confidence", graph={"kind": "block-model"}) | EXTRAS
        with distsim.start(scenario, partitions=partitions) as run:
            random = np.random.default_rng(1)
            for _ in range(8):
                meddle(run.advance(1), random)
            results.append(run.fork().advance(3).result())
            with pytest.raises(InputError):
                run.remove([-1])
            assert_identical(run.advance(3).result(), results[0])
    assert results[1].summary["on_ray"]
