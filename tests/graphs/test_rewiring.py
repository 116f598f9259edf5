import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from distsim.collective import Rank, run_together
from distsim.graphs.building import from_arcs
from distsim.graphs.generators import generate
from distsim.graphs.rewiring import prepare, rewire
from distsim.graphs.settings import GraphSettings
from distsim.graphs.shared_rewiring import prepare_partition, rewire_partition
from tests.graphs.changing import paired_links, plain_rewiring


def random_graph(nodes, arcs, seed, skew=2):
    ends = (np.random.default_rng(seed).random((2, arcs)) ** skew * nodes).astype(int)
    return from_arcs(nodes, *ends, both_ways=False)


def assert_follows_the_rule(graph, fraction, seed):
    work = prepare(graph, fraction, seed)
    assert work.pairs == round(fraction * len(graph.speakers)) // 2
    listeners = np.bincount(graph.speakers)
    for tick in (1, 2, 3):
        links, refused = plain_rewiring(graph, paired_links(work, tick))
        assert rewire(graph.starts, graph.speakers, work, tick) == refused
        assert graph.speakers.tolist() == [speaker for _, speaker in links]
        assert len(set(links)) == len(links) and all(a != b for a, b in links)
    np.testing.assert_array_equal(np.bincount(graph.speakers), listeners)


@given(nodes=st.integers(1, 80), arcs=st.integers(0, 600), fraction=st.floats(0, 1), seed=st.integers(0, 99))
def test_swaps_follow_the_rule(nodes, arcs, fraction, seed):
    assert_follows_the_rule(random_graph(nodes, arcs, seed), fraction, seed)


def test_swaps_follow_the_rule_among_hubs_in_a_large_graph():
    assert_follows_the_rule(random_graph(50_000, 40_000, 1, skew=4), 0.8, 1)


@pytest.mark.parametrize(("arcs", "fraction"), [(70, 1), (140, 0.5)])
def test_every_pair_of_links_is_equally_likely(arcs, fraction):
    graph = random_graph(1000, arcs, 1, skew=1)
    work, size = prepare(graph, fraction, 1), len(graph.speakers)
    seen = np.zeros((size, size))
    for tick in range(4000):
        np.add.at(seen, tuple(np.sort(paired_links(work, tick)).T), 1)
    assert stats.chisquare(seen[np.triu_indices(size, 1)]).pvalue > 0.001


def test_the_seed_and_the_tick_both_matter():
    graph = random_graph(100, 500, 1)
    draws = [paired_links(prepare(graph, 0.2, seed), tick) for seed, tick in [(1, 1), (1, 1), (1, 2), (2, 1)]]
    assert draws[0] == draws[1] != draws[2] != draws[3] != draws[0]


def test_a_complete_graph_refuses_every_swap():
    graph = generate(GraphSettings(kind="complete", nodes=10), 1)
    assert rewire(graph.starts, graph.speakers, prepare(graph, 1, 1), 1) == 45


@given(
    nodes=st.integers(1, 300),
    fraction=st.floats(0, 1),
    count=st.integers(1, 5),
    contiguous=st.booleans(),
    seed=st.integers(0, 99),
)
def test_partitions_give_the_same_bits(nodes, fraction, count, contiguous, seed):
    whole = random_graph(nodes, 8 * nodes, seed)
    owners = np.random.default_rng(seed).integers(count, size=nodes)
    if contiguous:
        owners.sort()
    parts = [whole.rows(np.flatnonzero(owners == index)) for index in range(count)]

    def partition(rank):
        work = yield from prepare_partition(parts[rank.index], fraction, seed, rank)
        refusals = []
        for tick in (1, 2, 3):
            refusals.append((yield from rewire_partition(parts[rank.index], work, tick, rank)))
        return refusals

    shared = run_together([partition(Rank(index, count)) for index in range(count)])
    work = prepare(whole, fraction, seed)
    assert shared == [[rewire(whole.starts, whole.speakers, work, tick) for tick in (1, 2, 3)]] * count
    for part in parts:
        np.testing.assert_array_equal(part.speakers, whole.rows(part.agents).speakers)
