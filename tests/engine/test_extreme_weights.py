"""Every pooling rule is right for all weights that a graph may have, from 1e-30 to 1e30."""

import numpy as np
import pytest
import scipy.sparse as sp

import distsim
from distsim.engine.aggregation import routes as listening
from distsim.engine.run import Run
from distsim.graphs.adjacency import Graph
from distsim.scenarios.scenario import Scenario
from tests.engine.comparing import assert_identical, assert_matches_reference, random_links
from tests.engine.test_variants import weighted_mean

POWERS = {"any": (-30, 30), "light": (-30, -28), "heavy": (28, 30), "just ordinary": (-12, 5)}
POOLING = {
    "geometric": {},
    "linear": {"rule": "linear"},
    "biased": {"confirmation_scale": 0.15},
    "biased linear": {"rule": "linear", "confirmation_scale": 0.15},
    "own": {"rule": weighted_mean},
}
REMOVED = {"conspirators": {"fraction": 0.3, "stop": 1, "after": "removed"}}


def links(powers):
    graph = random_links(300, 1, degree=3)
    graph.data = (10 ** np.random.default_rng(2).uniform(*powers, graph.nnz)).astype(np.float32).astype(float)
    return graph


@pytest.mark.parametrize("self_weight", [None, 0, 1e-25, 1 - 1e-12])
@pytest.mark.parametrize("pooling", POOLING)
@pytest.mark.parametrize("powers", POWERS)
def test_weights_match_the_reference(powers, pooling, self_weight):
    scenario = {
        "ticks": 3,
        "graph": {"directed": True, "self_weight": self_weight},
        "pooling": POOLING[pooling],
    }
    for more in {}, REMOVED:
        assert_matches_reference(scenario | more, links(POWERS[powers]))


def test_a_heavy_speaker_who_is_removed():
    removed = {"nodes": [1], "stop": 1, "after": "removed"}
    scenario = {"graph": {"directed": True, "self_weight": 0}, "pooling": {"rule": "linear"}}
    graph = sp.csr_array(([1e20, 1e-20, 3e-20], ([0, 0, 0], [1, 2, 3])), shape=(4, 4))
    result = assert_matches_reference(scenario | {"ticks": 3, "conspirators": removed}, graph)
    assert result.agents["private_4"][0] == pytest.approx(0.2026, abs=1e-4)


@pytest.mark.parametrize("hypotheses", [2, 3, 9])
@pytest.mark.parametrize("powers", ["any", "light"])
def test_a_faint_belief_is_right_when_the_truth_turns_to_it(powers, hypotheses):
    signals = {"hypotheses": hypotheses, "strength": 4}
    scenario = {"ticks": 60, "graph": {"directed": True}, "pooling": {"rule": "linear"}, "signals": signals}
    assert_matches_reference(scenario | REMOVED | {"truth": {"schedule": [[25, 1]]}}, links(POWERS[powers]))


def test_a_tiny_own_share_on_a_graph_without_weights():
    graph = {"nodes": 200, "mean_degree": 1.5, "self_weight": 1e-45}
    assert_matches_reference({"ticks": 3, "graph": graph, "pooling": {"rule": "linear"}, **REMOVED})


def test_no_route_changes_a_bit(monkeypatch):
    def run():
        return distsim.simulate({"ticks": 12, "graph.directed": True}, graph=links(POWERS["heavy"]))

    expected = run()
    monkeypatch.setattr(listening, "choose_route", lambda *_: listening.Route.CACHE_BLOCKED)
    assert_identical(run(), expected)


def test_a_restarted_run_does_not_miss_extreme_weights():
    def truthfulness(scenario, weight):
        starts, speakers = np.array([0, 2, 3, 4]), np.array([1, 2, 0, 0], np.uint32)
        weights = {"weights": np.full(4, weight, np.float32), "loop_weights": np.full(3, -1, np.float32)}
        graph = Graph(3, np.arange(3, dtype=np.uint32), starts, speakers, **weights)
        return Run.in_memory(scenario, 7, graph).advance().restart(1).advance().measures(1)

    scenario = Scenario.parse({"ticks": 3, "graph": {"self_weight": 1 - 1e-12}})
    np.testing.assert_allclose(truthfulness(scenario, 1), truthfulness(scenario, 1e30), atol=1e-4)
