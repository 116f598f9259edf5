"""The base model against the reference, closed forms and independently simulated values."""

import networkx as nx
import numpy as np
import polars as pl
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import distsim
from distsim.engine.run import Run
from distsim.graphs import rewiring
from distsim.graphs.generators import generate
from distsim.graphs.settings import GraphSettings
from distsim.scenarios.scenario import Scenario
from tests.engine import reference
from tests.engine.comparing import (
    CROWD,
    MEASURES,
    assert_matches_reference,
    beliefs,
    links_of,
    random_links,
)


@pytest.mark.parametrize(
    "kind", ["erdos-renyi", "barabasi-albert", "watts-strogatz", "block-model", "complete"]
)
def test_each_kind_of_graph(kind):
    assert_matches_reference({"ticks": 60, "graph": {"kind": kind, "nodes": 530}, **CROWD})


@pytest.mark.parametrize("hypotheses", [2, 3, 5, 9, 35])
def test_any_number_of_hypotheses(hypotheses):
    assert_matches_reference(
        {"ticks": 40, "graph": {"nodes": 603}, "signals": {"hypotheses": hypotheses}, **CROWD}
    )


@given(
    nodes=st.integers(1, 70),
    seed=st.integers(0, 2**63 - 1),
    self_weight=st.sampled_from([None, 0, 0.3, 0.95]),
    initial=st.sampled_from(["random", "uniform"]),
    strength=st.sampled_from([0, 0.65, 30]),
    is_complete=st.booleans(),
)
@settings(max_examples=40)
def test_odd_small_graphs(nodes, seed, self_weight, initial, strength, is_complete):
    scenario = {"seed": seed, "ticks": 12, "initial": initial, "signals": {"strength": strength}, **CROWD}
    graph = {"kind": "complete", "nodes": nodes} if is_complete else {"directed": True}
    scenario["graph"] = graph | {"self_weight": self_weight}
    assert_matches_reference(scenario, None if is_complete else random_links(nodes, seed))


@pytest.mark.parametrize(
    ("name", "kind", "weighted"),
    [
        ("wiki-Vote.txt", nx.DiGraph, False),
        ("facebook_combined.txt.gz", nx.Graph, False),
        ("ca-GrQc.txt", nx.Graph, False),
        ("out.moreno_oz_oz", nx.DiGraph, True),
    ],
)
def test_real_graphs(shared_data, name, kind, weighted):
    path = shared_data / "graphs" / name
    graph = nx.read_edgelist(
        path,
        comments="%" if weighted else "#",
        create_using=kind,
        nodetype=int,
        data=[("weight", float)] * weighted or False,
    )
    weights = reference.influence(nx.to_scipy_sparse_array(graph, sorted(graph)), weighted=weighted)
    result = assert_matches_reference({"graph": {"directed": graph.is_directed()}, **CROWD}, path, weights)
    assert result.agents["node"].to_list() == sorted(graph)


def test_a_star_with_a_million_leaves():
    leaves = np.arange(1, 1_000_001)
    spokes = sp.csr_array((np.ones(len(leaves)), (leaves * 0, leaves)), shape=(len(leaves) + 1,) * 2)
    assert_matches_reference({"ticks": 8, "conspirators": {"fraction": 0.3}}, spokes + spokes.T)


@pytest.mark.parametrize("sets", [1, 3])
@pytest.mark.parametrize("symbols", [1, 2, 5])
def test_categorical_signals(sets, symbols):
    tables = np.random.default_rng(sets).dirichlet(np.full(symbols, 3), (sets, 3))
    assert_matches_reference(
        {"ticks": 40, "signals": {"tables": tables.squeeze(0) if sets == 1 else tables}, **CROWD}
    )


def test_gaussians_with_their_own_means_and_covariances():
    rng, agents = np.random.default_rng(0), 20
    means, roots = rng.normal(size=(agents, 4, 3)) / 3, rng.normal(size=(agents, 4, 3, 3)) / 5 + np.eye(3)
    covariances = roots @ roots.swapaxes(2, 3)

    def log_likelihoods(tick, truth):
        bits = np.array([reference.draw_bits(agents, 1, reference.SIGNAL, tick, call) for call in range(3)]).T
        noise = stats.norm.ppf(((bits >> np.uint64(12)) + 0.5) / 2**52)
        signals = means[:, truth] + np.einsum("aij,aj->ai", np.linalg.cholesky(covariances[:, truth]), noise)
        density = stats.multivariate_normal.logpdf
        return np.array(
            [[density(signals[a], means[a, k], covariances[a, k]) for k in range(4)] for a in range(agents)]
        )

    scenario = {
        "ticks": 10,
        "graph": {"nodes": agents},
        "signals": {"means": means, "covariances": covariances},
    }
    assert_matches_reference(scenario | CROWD, log_likelihoods=log_likelihoods)


class Coins:
    heads = np.array([0.3, 0.4, 0.5, 0.6])

    def log_likelihoods(self, agents, truth, draws):
        is_heads = draws.uniform() < self.heads[truth]
        return np.log(np.where(is_heads[:, None], self.heads, 1 - self.heads))


def test_a_users_signal_class_learns_at_its_divergence():
    scenario = {"ticks": 400, "initial": "uniform", "record": {"log_beliefs": True}}
    logs = beliefs(distsim.simulate(scenario, signals=Coins()).agents, "log_private")
    divergences = [stats.entropy([0.6, 0.4], [heads, 1 - heads]) for heads in Coins.heads]
    np.testing.assert_allclose(-logs.mean(axis=0) / 400, divergences, atol=0.005)


def test_the_learning_rate_is_the_stationary_mean_divergence():
    ticks, agents = 20_000, 40
    links = random_links(agents, 3) + sp.csr_array(np.roll(np.eye(agents), 1, axis=1))
    scenario = {"ticks": ticks, "graph": {"directed": True}, "record": {"log_beliefs": True}}
    rates = -beliefs(distsim.simulate(scenario, graph=links).agents, "log_private") / ticks
    stationary = np.linalg.matrix_power(reference.influence(links).toarray(), 4096)[0]
    in_half, distances = reference.gaussian_senses(1, agents, 4, 0.65)
    separations = distances[:, None] * (in_half != in_half[:, [3]])
    standard_errors = np.sqrt(stationary**2 @ separations**2 / ticks)
    assert (np.abs(rates - stationary @ separations**2 / 2) <= 4 * standard_errors + 10 / ticks).all()


@pytest.mark.parametrize(
    "scenario", [{}, CROWD, {"graph": {"kind": "complete", "nodes": 50}}, {"pooling": {"rule": "linear"}}]
)
def test_a_hundred_thousand_ticks_stay_finite(scenario):
    long = {"ticks": 100_000, "graph": {"nodes": 50, "mean_degree": 3}, "record": {"log_beliefs": True}}
    result = distsim.simulate(long | scenario)
    assert np.isfinite(result.metrics.to_numpy()).all()
    assert np.isfinite(result.agents.select(pl.col(pl.Float32)).to_numpy()).all()
    np.testing.assert_allclose(beliefs(result.agents, "private").sum(axis=1), 1, atol=1e-6)


def test_rewiring_moves_the_links_after_each_tick():
    scenario = {"ticks": 20, "graph": {"nodes": 300}, "rewiring": {"fraction": 0.3}, **CROWD}
    graph = generate(GraphSettings(nodes=300), 1)
    work, matrices, refused = rewiring.prepare(graph, 0.3, 1), {}, []
    for tick in range(1, 21):
        matrices[tick] = reference.influence(links_of(graph))
        refused.append(rewiring.rewire(graph.starts, graph.speakers, work, tick))
    assert (
        assert_matches_reference(scenario, weights=matrices.get).metrics["refused_swaps"].to_list() == refused
    )


def test_measures_on_another_hypothesis():
    result = distsim.simulate({"ticks": 9, "record": {"hypotheses": [1]}, **CROWD})
    regular = result.agents.filter(role="regular")
    private, public = regular["private_1"].to_numpy(), regular["public_1"].to_numpy()
    expected = [private.mean(), public.mean(), np.abs(private - public).mean()]
    np.testing.assert_allclose(
        result.metrics["private_1", "public_1", "dissonance_1"].row(-1), expected, atol=1e-6
    )


@pytest.mark.parametrize("concentration", [1, 0.05, 0.7, [1, 2, 3, 40]])
def test_bots_speak_dirichlet_beliefs(concentration):
    scenario = {"ticks": 2, "graph": {"nodes": 20_000}, "record": {"log_beliefs": True}}
    agents = distsim.simulate(scenario | {"bots": {"fraction": 0.5, "concentration": concentration}}).agents
    logs, shapes = beliefs(agents.filter(role="bot"), "log_public"), np.full(4, concentration)
    for k in range(4):
        chances = stats.beta.cdf(np.exp(logs[:, k]), shapes[k], shapes.sum() - shapes[k])
        # Near 1, a float32 belief cannot be told from 1.
        assert stats.kstest(chances[chances < 0.9] / 0.9, "uniform").pvalue > 1e-3


def test_a_quick_run_has_the_same_bits_and_leaves_its_graph_alone():
    scenario = {"seed": 5, "ticks": 1100, "graph": {"nodes": 90}, "rewiring": {"fraction": 0.2}, **CROWD}
    graph = generate(GraphSettings(nodes=90), 5)
    before = graph.speakers.copy()
    quick = Run.in_memory(Scenario.parse(scenario), 5, graph, first_measured_tick=1000).advance()
    result = distsim.simulate(scenario)
    assert (quick.measures(1000)[:, :3] == result.metrics[MEASURES].to_numpy()[999:]).all()
    assert quick.agents.equals(result.agents)
    assert (graph.speakers == before).all()
