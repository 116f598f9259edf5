"""Answers that need no simulation, and so share no draw with the package."""

import numpy as np
import polars as pl
import pytest
import scipy.sparse as sp
from scipy.optimize import brentq
from scipy.sparse.csgraph import dijkstra

import distsim
from distsim.engine.step import Stepper
from tests.engine.comparing import random_links
from tests.engine.reference import influence


def table(**columns):
    return pl.DataFrame(columns).with_row_index("node")


def chain(nodes):
    """Each agent listens to the one before it."""
    return sp.csr_array(sp.eye_array(nodes, k=-1))


@pytest.mark.parametrize("self_weight", [None, 0.4])
def test_friedkin_johnsen_settles_at_its_linear_solve(self_weight):
    links, (first, stubbornness) = random_links(200, 1), np.random.default_rng(1).uniform(0.05, 1, (2, 200))
    scenario = {"model": {"name": "friedkin-johnsen", "stubbornness": "s"}, "initial": "first", "ticks": 300}
    scenario |= {"conspirators.nodes": range(100, 120), "graph.self_weight": self_weight}
    result = distsim.simulate(scenario, graph=links, agents=table(first=first, s=stubbornness))
    first[100:120], stubbornness[100:120] = 0.03, 1
    listening = (1 - stubbornness[:, None]) * influence(links, self_weight).toarray()
    settled = np.linalg.solve(np.eye(200) - listening, stubbornness * first)
    np.testing.assert_allclose(result.agents["opinion"], settled, atol=1e-5)


@pytest.mark.parametrize(
    "model", [{"name": "friedkin-johnsen", "stubbornness": 0}, {"name": "bounded-confidence", "radius": 1}]
)
def test_without_stubbornness_or_bounds_it_is_degroots_model(model):
    links, first = random_links(100, 2), np.random.default_rng(2).random(100)
    result = distsim.simulate(
        {"model": model, "initial": "x", "ticks": 7}, graph=links, agents=table(x=first)
    )
    expected = np.linalg.matrix_power(influence(links).toarray(), 7) @ first
    np.testing.assert_allclose(result.agents["opinion"], expected, atol=1e-6)


def test_camps_beyond_the_radius_each_meet_at_their_own_mean():
    scenario = {"model.name": "bounded-confidence", "graph": {"kind": "complete", "nodes": 4}, "initial": "x"}
    result = distsim.simulate(scenario | {"model.radius": 0.25}, agents=table(x=[0.0, 0.25, 0.75, 1.0]))
    assert result.agents["opinion"].to_list() == [0.125, 0.125, 0.875, 0.875]
    assert result.summary["initial"]["polarisation"] == pytest.approx(0.625)
    assert result.metrics["polarisation"][-1] == pytest.approx(0.5625)


@pytest.mark.parametrize("is_weighted", [False, True])
def test_the_voters_mean_follows_degroots_recursion(is_weighted):
    """On many copies of one small graph, of which agent 3 is a conspirator, 4 a bot and 5 removed."""
    links, copies, ticks = random_links(12, 3, 3).toarray(), 20_000, 4
    links = links if is_weighted else (links > 0) * (1 - np.eye(12))
    first = np.random.default_rng(3).random(12)
    scenario = {"model.name": "voter", "initial": "x", "ticks": ticks}
    for agent, group in enumerate(["conspirators", "bots", "debunkers"], 3):
        scenario[f"{group}.nodes"] = range(agent, 12 * copies, 12)
    scenario |= {"debunkers.start": ticks + 1, "debunkers.before": "removed"}
    graph = sp.csr_array(sp.block_diag([sp.csr_array(links)] * copies))
    result = distsim.simulate(scenario, graph=graph, agents=table(x=np.tile(first, copies)))
    weights = influence(links).toarray() * (np.arange(12) != 5)
    expected, regular = first, ~np.isin(np.arange(12), [3, 4, 5])
    for _ in range(ticks):
        expected[3:5] = 0, 0.5
        expected = weights @ expected / weights.sum(axis=1)
    found = result.agents["opinion"].to_numpy().reshape(copies, 12).mean(axis=0)
    np.testing.assert_allclose(found[regular], expected[regular], atol=4 * 0.5 / copies**0.5)


@pytest.mark.parametrize(("beta", "gamma", "seeds"), [(0.2, 1, 0.01), (0.05, 0.2, 0.01), (0.05, 1, 0.1)])
def test_a_cascades_final_size_solves_its_equation(beta, gamma, seeds):
    model = {"name": "cascade", "transmission": beta, "recovery": gamma}
    result = distsim.simulate({"model": model, "graph.nodes": 100_000, "conspirators.fraction": seeds})
    transmissibility = beta / (1 - (1 - beta) * (1 - gamma))
    size = brentq(lambda z: 1 - (1 - seeds) * np.exp(-10 * transmissibility * z) - z, 0, 1)
    assert (result.agents["state"] == "done").mean() == pytest.approx(size, abs=0.008)
    assert result.metrics["truthfulness"][-1] == pytest.approx((1 - size) / (1 - seeds), abs=0.008)


@pytest.mark.parametrize(
    "model", [{"name": "cascade", "transmission": 1}, {"name": "threshold", "threshold": 0}]
)
def test_a_certain_contagion_moves_one_link_a_tick(model):
    links = random_links(3000, 4, 2)
    scenario = {"model": model, "conspirators": {"nodes": [500, 501, 502], "start": 3}, "ticks": 60}
    result = distsim.simulate(scenario, graph=links)
    steps = np.delete(
        dijkstra(links.T, indices=[500, 501, 502], unweighted=True, min_only=True), [500, 501, 502]
    )
    expected = [np.mean(steps > tick - 2) for tick in range(1, 61)]
    assert expected[-1] < 0.5
    np.testing.assert_allclose(result.metrics["truthfulness"], expected, atol=1e-7)


@pytest.mark.parametrize("spreading", range(1, 10))
def test_a_share_that_just_reaches_the_threshold_is_enough(spreading):
    links = sp.csr_array((np.ones(10), ([10] * 10, range(10))), shape=(11, 11))
    scenario = {"model.name": "threshold", "conspirators.nodes": range(spreading), "ticks": 1}
    for excess, state in (0, "spreading"), (1e-6, "untouched"):
        result = distsim.simulate(scenario | {"model.threshold": spreading / 10 + excess}, graph=links)
        assert result.agents["state"][10] == state


@pytest.mark.parametrize("name", ["cascade", "threshold"])
def test_a_run_at_rest_wakes_for_a_late_campaign(name):
    scenario = {"model.name": name, "ticks": 200_000, "conspirators": {"nodes": [0], "start": 150_000}}
    scenario |= {"model.transmission": 1} if name == "cascade" else {}
    untouched = distsim.simulate(scenario, graph=chain(5)).metrics["truthfulness"].to_numpy()
    np.testing.assert_array_equal(untouched, np.clip((150_003 - np.arange(1, 200_001)) / 4, 0, 1))


def test_activity_is_the_chance_of_taking_part():
    scenario = {
        "model": {"name": "threshold", "threshold": 0},
        "graph.nodes": 50_000,
        "graph.mean_degree": 30,
    }
    result = distsim.simulate(scenario | {"conspirators.fraction": 0.5, "agents.activity": 0.3, "ticks": 5})
    np.testing.assert_allclose(result.metrics["truthfulness"], 0.7 ** np.arange(1, 6), atol=0.01)


def test_uniform_first_opinions_have_a_polarisation_of_a_third():
    initial = distsim.simulate(
        {"model.name": "friedkin-johnsen", "graph.nodes": 100_000, "ticks": 1}
    ).summary["initial"]
    assert (initial["truthfulness"], initial["polarisation"]) == pytest.approx((1 / 2, 1 / 3), abs=0.004)


@pytest.mark.parametrize("name", ["friedkin-johnsen", "bounded-confidence"])
def test_a_bot_that_was_removed_and_stays_inactive_keeps_its_first_opinion(name):
    scenario = {"model.name": name, "initial": "x", "agents.activity": "busy", "ticks": 4}
    scenario["bots"] = {"nodes": range(1, 200), "start": 4, "before": "removed"}
    people = table(x=np.where(np.arange(200) > 0, 0.25, 0.375), busy=np.full(200, 0.5))
    links = sp.csr_array((np.ones(199), (range(1, 200), [0] * 199)), shape=(200, 200))
    opinions = distsim.simulate(scenario, graph=links, agents=people).agents["opinion"]
    assert (opinions == 0.25).mean() == pytest.approx(0.5, abs=0.15)


@pytest.mark.parametrize("by_hand", [False, True])
def test_a_removed_spreader_lets_the_run_rest(monkeypatch, by_hand):
    ticks, advance = [], Stepper.advance
    monkeypatch.setattr(
        Stepper, "advance", lambda *given: ticks.append(given[2] - given[1] + 1) or advance(*given)
    )
    scenario = {"model": {"name": "cascade", "recovery": 1e-9, "transmission": 1}, "conspirators.nodes": [4]}
    scenario |= {} if by_hand else {"conspirators.stop": 2, "conspirators.after": "removed"}
    run = distsim.start(scenario, graph=chain(5)).advance(2)
    run.remove([4] * by_hand).advance(10_000)
    assert run.tick == 10_002 and sum(ticks) < 100


@pytest.mark.parametrize(
    ("hypotheses", "pushed", "belief", "stated"),
    [(4, 4, 0.1, 0.1), (4, 4, 0.8, 0.8), (4, 1, 0.8, 0.2), (2, 1, 0.1, 0.9)],
)
def test_a_campaign_states_its_belief_in_the_truth_however_weak(hypotheses, pushed, belief, stated):
    campaign = {"nodes": [0], "hypothesis": pushed, "belief": belief}
    scenario = {"model.name": "friedkin-johnsen", "signals.hypotheses": hypotheses, "campaigns.x": campaign}
    assert distsim.simulate(scenario | {"ticks": 2}).agents["opinion"][0] == pytest.approx(stated)
