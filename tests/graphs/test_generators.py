import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats

from distsim.errors import InputError
from distsim.graphs import generators
from distsim.graphs.generators import attachment, generate
from distsim.graphs.settings import GraphSettings

KINDS = [
    {"kind": "erdos-renyi"},
    {"kind": "barabasi-albert"},
    {"kind": "watts-strogatz", "shortcuts": 0.3},
    {"kind": "block-model", "blocks": 7},
    {"kind": "block-model", "blocks": 7, "shuffled": True},
]


def make(seed=1, rows=None, threads=1, **keys):
    return generate(GraphSettings.parse(keys), seed, rows, threads)


def matrix(graph):
    shape = (len(graph.agents), graph.nodes)
    return sparse.csr_array((np.ones(len(graph.speakers)), graph.speakers, graph.starts), shape)


def assert_simple_and_mutual(graph):
    links = matrix(graph)
    assert links.has_canonical_format
    assert not links.diagonal().any()
    assert (links != links.T).nnz == 0


def assert_same(graph, other):
    for field in ("agents", "starts", "speakers"):
        np.testing.assert_array_equal(getattr(graph, field), getattr(other, field))


@pytest.mark.parametrize("keys", KINDS)
@given(nodes=st.integers(100, 3000), seed=st.integers(0, 2**63 - 1), cuts=st.tuples(*[st.floats(0, 1)] * 2))
def test_any_range_of_rows_is_part_of_one_simple_graph(keys, nodes, seed, cuts):
    whole = make(seed, nodes=nodes, **keys)
    assert_simple_and_mutual(whole)
    start, stop = sorted(int(cut * nodes) for cut in cuts)
    assert_same(make(seed, range(start, stop), nodes=nodes, **keys), whole.rows(slice(start, stop)))


@pytest.mark.parametrize("keys", KINDS)
def test_threads_and_spans_change_nothing(keys, monkeypatch):
    monkeypatch.setattr(attachment, "_MOST_KEPT_NODES", 3000)
    whole = make(nodes=20_000, **keys)
    assert_simple_and_mutual(whole)
    assert len(whole.speakers) == pytest.approx(200_000, rel=0.01)
    assert not np.array_equal(make(2, nodes=20_000, **keys).speakers[:1000], whole.speakers[:1000])
    monkeypatch.setattr(generators, "_LINKS_PER_SPAN", 7000)
    monkeypatch.setattr(generators, "_MOST_LINKS_DRAWN_ONCE", 0)
    assert_same(make(nodes=20_000, threads=2, **keys), whole)
    assert_same(make(rows=range(5001, 9000), nodes=20_000, threads=5, **keys), whole.rows(slice(5001, 9000)))


@pytest.mark.parametrize("kind", ["erdos-renyi", "barabasi-albert", "watts-strogatz"])
@pytest.mark.parametrize("nodes", range(1, 13))
def test_tiny_graphs_work_with_the_default_degree(kind, nodes):
    assert_simple_and_mutual(make(kind=kind, nodes=nodes))


def test_every_pair_is_linked_with_its_own_chance():
    sizes, draws = [150, 1, 49, 100], 400
    keys = {"kind": "block-model", "nodes": 300, "blocks": sizes, "mean_degree": 40, "mixing": 0.25}
    seen = sum(matrix(make(seed, **keys)).toarray() for seed in range(draws))
    block = np.repeat(range(4), sizes)
    below = np.tri(300, k=-1, dtype=bool)
    together = block[:, None] == block
    for pairs, share in ((below & together, 0.75), (below & ~together, 0.25)):
        chance = 300 * 20 * share / pairs.sum()
        scores = (seen[pairs] - draws * chance) / np.sqrt(draws * chance * (1 - chance))
        assert abs(scores.mean()) < 4 / np.sqrt(len(scores))
        assert scores.std() == pytest.approx(1, abs=0.02)
        assert abs(scores).max() < 5.5


def test_erdos_renyi_degrees_are_binomial():
    degrees = np.diff(make(nodes=50_000, mean_degree=7.5).starts)
    expected = stats.binom(49_999, 7.5 / 49_999).pmf(range(18)) * 50_000
    assert ((np.bincount(degrees)[:18] - expected) ** 2 / expected).sum() < stats.chi2(18).ppf(0.999)
    assert len(make(nodes=300, mean_degree=299).speakers) == 300 * 299
    assert len(make(nodes=300, mean_degree=0).speakers) == len(make(mean_degree=1e-300).speakers) == 0


def test_barabasi_albert_matches_networkx_node_by_node():
    ours = np.array([np.diff(make(seed, kind="barabasi-albert", nodes=30).starts) for seed in range(1500)])
    theirs = np.array([[d for _, d in nx.barabasi_albert_graph(30, 5, seed).degree] for seed in range(1500)])
    assert set(ours.sum(1)) == set(theirs.sum(1))
    noise = np.sqrt((ours.var(0) + theirs.var(0)) / 1500)
    assert (abs(ours.mean(0) - theirs.mean(0)) <= 4 * noise).all()


def test_recomputed_attachment_keeps_the_degree_law(monkeypatch):
    monkeypatch.setattr(attachment, "_MOST_KEPT_NODES", 2000)
    degrees = np.diff(make(kind="barabasi-albert", nodes=200_000).starts)
    assert degrees.sum() == 2 * 5 * (200_000 - 5)
    for k in (5, 6, 10, 30, 100):
        assert (degrees >= k).mean() == pytest.approx(5 * 6 / (k * (k + 1)), rel=0.08)


@pytest.mark.parametrize("shortcuts", [0, 0.2, 1])
def test_watts_strogatz_clusters_as_networkx_does(shortcuts):
    ours = nx.from_scipy_sparse_array(matrix(make(kind="watts-strogatz", nodes=3000, shortcuts=shortcuts)))
    assert ours.number_of_edges() == 15_000
    theirs = nx.watts_strogatz_graph(3000, 10, shortcuts, seed=1)
    assert nx.transitivity(ours) == pytest.approx(nx.transitivity(theirs), abs=0.015)


def test_shuffling_only_renames_the_nodes():
    plain, shuffled = (make(kind="block-model", shuffled=flag) for flag in (False, True))
    assert sorted(np.diff(plain.starts)) == sorted(np.diff(shuffled.starts))
    assert matrix(plain)[:500, 500:].sum() < 500 < 2200 < matrix(shuffled)[:500, 500:].sum()


def test_a_complete_graph_stores_no_link():
    graph = make(kind="complete", nodes=1_000_000)
    assert graph.complete and len(graph.speakers) == 0


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"nodes": 4_000_000_000, "mean_degree": 1000}, "GB is free"),
        ({"nodes": 20, "mean_degree": 30}, "at most 19"),
        ({"kind": "barabasi-albert", "mean_degree": 7}, "even"),
        ({"kind": "block-model", "blocks": [10, 20]}, "add up to 30"),
        ({"kind": "block-model", "blocks": []}, "add up to 0"),
        ({"kind": "block-model", "blocks": 500}, "within blocks"),
        ({"path": "links.csv", "nodes": 50}, "graph.nodes"),
    ],
)
def test_impossible_graphs_are_refused(keys, message):
    with pytest.raises(InputError, match=message):
        make(**keys)
