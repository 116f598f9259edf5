import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from distsim.graphs.echo_chamber import ECHO_SUMS, echo_correlation, echo_sums
from distsim.graphs.generators import generate
from distsim.graphs.settings import GraphSettings
from tests.graphs.changing import by_row, on_each, plain_echo, random_graph, split


def summed(whole, believed, is_measured, count=1, contiguous=True, threads=1):
    def partition(part, rank):
        return echo_sums(part, believed[part.agents], is_measured[part.agents], rank)

    return sum(on_each(split(whole, count, contiguous, np.random.default_rng(1))[0], partition, threads))


def expected(graph, believed, is_measured):
    weights = np.ones(len(graph.speakers)) if graph.weights is None else graph.weights
    return plain_echo(by_row(graph), by_row(graph, weights), believed, is_measured)


@given(
    nodes=st.integers(1, 80),
    degree=st.integers(0, 8),
    weighted=st.booleans(),
    count=st.integers(2, 4),
    contiguous=st.booleans(),
    seed=st.integers(0, 999),
)
def test_any_partitions_give_the_correlation(nodes, degree, weighted, count, contiguous, seed):
    rng = np.random.default_rng(seed)
    graph, believed = random_graph(nodes, degree * nodes, rng, weighted), rng.random(nodes, np.float32)
    believed[rng.random(nodes) < 0.2] = np.nan
    given = graph, believed, rng.random(nodes) < 0.8
    np.testing.assert_array_equal(summed(*given, count, contiguous), summed(*given))
    np.testing.assert_allclose(echo_correlation(summed(*given)), expected(*given), atol=1e-6)


@pytest.mark.parametrize("centre", [0, 0.3, 0.999])
@pytest.mark.parametrize("spread", [0, 1e-7, 2e-5, 1e-3])
def test_beliefs_that_are_nearly_alike_give_the_correlation_or_nan(centre, spread):
    graph = generate(GraphSettings(kind="watts-strogatz", nodes=2000), 1)
    believed = np.float32(centre + spread * np.linspace(0, 1, 2000))
    given = graph, believed, np.ones(2000, bool)
    sums = summed(*given)
    # Copies of the graph, four billion agents in all, have the same correlation.
    found = echo_correlation(np.stack([sums, sums * 2_000_000]))
    np.testing.assert_allclose(found, expected(*given), atol=1e-5)
    assert np.isnan(found).all() == (spread < 1e-6)


def test_threads_give_the_same_bits():
    rng = np.random.default_rng(1)
    given = random_graph(30_000, 300_000, rng, True), rng.random(30_000, np.float32), np.ones(30_000, bool)
    np.testing.assert_array_equal(summed(*given, threads=3), summed(*given))


@pytest.mark.parametrize("nodes", [5, 1_000_000])
def test_on_a_complete_graph_the_others_mean_falls_as_ones_own_belief_rises(nodes):
    graph = generate(GraphSettings(kind="complete", nodes=nodes), 1)
    believed = np.random.default_rng(1).random(nodes, np.float32)
    believed[0] = np.nan
    assert echo_correlation(summed(graph, believed, np.ones(nodes, bool), 2)) == pytest.approx(-1)


def test_nobody_has_no_correlation():
    found = echo_correlation(np.zeros((2, 3, ECHO_SUMS), np.int64))
    assert found.shape == (2, 3) and np.isnan(found).all()
