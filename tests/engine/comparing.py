"""Run a scenario through the package and through the reference."""

import numpy as np
import polars as pl
import scipy.sparse as sp
from polars.testing import assert_frame_equal

import distsim
from distsim.graphs.generators import generate
from distsim.graphs.settings import GraphSettings
from tests.engine import reference

MEASURES = ["truthfulness", "public_truthfulness", "dissonance"]
CROWD = {"conspirators": {"fraction": 0.1}, "debunkers": {"fraction": 0.03}, "bots": {"fraction": 0.05}}
TOLERANCE = 1e-4


def beliefs(table, kind):
    return table.select(pl.col(rf"^{kind}_\d+$")).to_numpy().astype(np.float64)


def links_of(graph):
    if graph.complete:
        return sp.csr_array(1 - np.eye(graph.nodes))
    weights = np.ones(len(graph.speakers)) if graph.weights is None else graph.weights
    return sp.csr_array((weights, graph.speakers.copy(), graph.starts), shape=(graph.nodes, graph.nodes))


def members_of(agents):
    keys = agents["role"].cast(pl.String) + "s"
    if "campaign" in agents.columns:
        keys = agents["campaign"].fill_null(keys)
    return {key: (keys == key).arg_true().to_numpy() for key in keys.unique() if key != "regulars"}


def assert_matches_reference(
    settings, graph=None, weights=None, log_likelihoods=None, expected_settings=None
):
    result = distsim.simulate(settings, graph=graph)
    graph_settings = settings.get("graph", {})
    if weights is None:
        links = (
            links_of(generate(GraphSettings.parse(graph_settings), settings.get("seed", 1)))
            if graph is None
            else graph
        )
        weights = reference.influence(links, graph_settings.get("self_weight"))
    private, public, measures = reference.run(
        weights, members_of(result.agents), expected_settings or settings, log_likelihoods
    )
    np.testing.assert_allclose(beliefs(result.agents, "private"), np.exp(private), rtol=0, atol=TOLERANCE)
    np.testing.assert_allclose(beliefs(result.agents, "public"), np.exp(public), rtol=0, atol=TOLERANCE)
    np.testing.assert_allclose(result.metrics[MEASURES].to_numpy(), measures, rtol=0, atol=TOLERANCE)
    return result


def assert_identical(first, second):
    for table in first.TABLES:
        if getattr(first, table) is None:
            assert getattr(second, table) is None
        else:
            assert_frame_equal(getattr(first, table), getattr(second, table), check_exact=True)


def random_links(nodes, seed, degree=6):
    """Directed and weighted, with some self-loops and some agents who listen to no one."""
    rng = np.random.default_rng(seed)
    listeners, speakers = (
        rng.integers(nodes // 10, nodes, nodes * degree),
        rng.integers(0, nodes, nodes * degree),
    )
    return sp.csr_array(
        (rng.integers(1, 64, nodes * degree) / 8, (listeners, speakers)), shape=(nodes, nodes)
    )
