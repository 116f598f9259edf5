from itertools import combinations

import numpy as np
import pytest
from scipy import sparse

from distsim.engine.run import Run
from distsim.graphs.building import from_arcs
from distsim.scenarios.scenario import Scenario
from distsim.studies.planning.linear import choosing
from distsim.studies.planning.linear.harm import exposure_and_harm
from distsim.studies.planning.linear.marginal_gain import MarginalGains
from distsim.studies.planning.linear.planner import LinearPlanner
from distsim.studies.planning.situation import Situation


def situation(removing=False, seed=1, nodes=40, weighted=True, **settings):
    random = np.random.default_rng(seed)
    ends = (random.random((2, 5 * nodes)) ** [[1], [2]] * nodes).astype(int)
    graph = from_arcs(nodes, *ends, random.random(5 * nodes) if weighted else None, both_ways=False)
    scenario = Scenario.parse({"seed": seed, "conspirators": {"fraction": 0.2}, **settings})
    return Situation(scenario, graph, removing, 1)


def choose(given, count):
    return LinearPlanner(given).choose(count)


def exact_gain(baseline, picks):
    return baseline.after(picks).gain_over(baseline)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"weighted": False, "graph": {"self_weight": 0.6}, "learning": {"memory": 0.8, "evidence": 0.5}},
        {"signals": {"tables": [[[0.5, 0.5], [0.2, 0.8], [0.7, 0.3]], [[0.9, 0.1], [0.5, 0.5], [0.5, 0.5]]]}},
        {"signals": {"means": [[0], [1], [0.5]]}},
        {"signals": {"hypotheses": 7}, "debunkers": {"fraction": 0.1}},
        {"bots": {"fraction": 0.1, "concentration": [1, 2, 3, 4]}},
        {"campaigns": {"gone": {"fraction": 0.2, "stop": 0, "after": "removed"}}},
    ],
)
def test_expected_log_odds_are_the_mean_of_simulated_ones(settings):
    given = situation(ticks=5, **settings)
    forecast, runs = LinearPlanner(given).baseline, []
    for seed in range(150):
        logs = np.log(
            Run.in_memory(given.scenario, seed, given.graph, groups=given.groups)
            .advance()
            .agents.select(r"^private_\d+$")
            .to_numpy()
            .T
        )
        runs.append((logs[:-1] - logs[-1]).sum(axis=0)[forecast.measured])
    expected = (forecast.log_odds @ forecast.expected.multiplicity)[forecast.measured]
    sampled_signals = 0.8 if "means" in settings.get("signals", {}) else 0
    assert (
        abs(np.mean(runs, axis=0) - expected) <= 4 * np.std(runs, axis=0) / 150**0.5 + sampled_signals
    ).all()


def test_tracing_back_is_the_adjoint_of_spreading():
    forecast = LinearPlanner(situation(ticks=12)).baseline
    source, stakes = np.random.default_rng(1).random((2, 40, 4), np.float32)
    assert (forecast.spread(source) * stakes).sum() == pytest.approx(
        (forecast.trace_back(stakes) * source).sum(), 1e-4
    )


@pytest.mark.parametrize("removing", [False, True])
def test_marginal_gains_give_the_gain_of_solving_again(removing):
    given = situation(removing)
    baseline, candidates = LinearPlanner(given).baseline, given.candidates(1).tolist()
    marginal = MarginalGains(baseline.matrix)
    estimates = [marginal.gain(baseline, baseline, agent) for agent in candidates]
    assert estimates == pytest.approx(
        [exact_gain(baseline, [agent]) for agent in candidates], rel=0.04, abs=0.02
    )


@pytest.mark.parametrize("removing", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_three_picks_come_close_to_the_best_three(removing, seed):
    given = situation(removing, seed, nodes=24, conspirators={"fraction": 0.35})
    baseline, candidates = LinearPlanner(given).baseline, given.candidates(3)
    best = max(exact_gain(baseline, picks) for picks in combinations(candidates, 3))
    assert exact_gain(baseline, choose(given, 3)) >= 0.95 * best


@pytest.mark.parametrize("removing", [False, True])
def test_picking_in_batches_loses_little(removing, monkeypatch):
    given = situation(removing, nodes=1000)
    baseline = LinearPlanner(given).baseline
    one_by_one = choose(given, 30)
    monkeypatch.setattr(choosing, "_LINKS_SOLVED", 0)
    batched = choose(given, 30)
    assert len(set(batched)) == 30
    assert exact_gain(baseline, batched) > 0.97 * exact_gain(baseline, one_by_one)


def test_harm_adds_up_to_the_gain_of_removing_every_conspirator():
    given = situation(removing=True, weighted=False)
    baseline = LinearPlanner(given).baseline
    _, harm = exposure_and_harm(baseline, given.conspirators)
    assert harm.sum() == pytest.approx(exact_gain(baseline, given.conspirators) / 32, rel=1e-3)


@pytest.mark.parametrize("ticks", [1, 2, 40, 3000])
def test_stopping_early_gives_what_every_pass_would(ticks):
    given = situation(weighted=False, nodes=600, ticks=ticks)
    graph, forecast = given.graph, LinearPlanner(given).baseline
    assert (np.diff(graph.starts)[forecast.measured] == 0).any()  # these drift for ever
    heard = sparse.csr_array((np.ones(len(graph.speakers)), graph.speakers, graph.starts), (600, 600))
    heard += sparse.eye_array(600)
    matrix, pooled = heard / heard.sum(axis=1)[:, None], np.zeros((600, 4))
    for _ in range(forecast.expected.tick):
        pooled = matrix @ (forecast.gate[:, None] * pooled + forecast.expected.source)
    np.testing.assert_allclose(forecast.truthfulness, 1 / (1 + np.exp(pooled[:, :3]).sum(axis=1)), atol=0.005)
