import networkx as nx
import numpy as np
import pytest

from distsim.collective import Rank, run_together
from distsim.graphs.building import from_arcs
from distsim.graphs.centrality import listener_counts, pagerank
from distsim.graphs.distributing import distribute
from distsim.graphs.settings import GraphSettings


def scores(measure, whole, count, partitioner="ranges"):
    def partition(rank):
        settings = GraphSettings(partitioner=partitioner)
        graph, layout = yield from distribute(settings, 1, rank, None if rank.index else whole)
        return graph.agents, (yield from measure(graph, layout, rank))

    parts = run_together([partition(Rank(index, count, 2)) for index in range(count)])
    agents, values = map(np.concatenate, zip(*parts, strict=True))
    return values[np.argsort(agents)]


@pytest.mark.parametrize("weighted", [False, True])
def test_scores_match_networkx_on_any_partitioning(weighted):
    network = nx.gnm_random_graph(400, 900, seed=1, directed=True)
    listeners, speakers = np.array(network.edges).T
    weights = np.random.default_rng(1).random(900) if weighted else None
    if weighted:
        nx.set_edge_attributes(network, dict(zip(network.edges, weights, strict=True)), "weight")
    whole = from_arcs(400, listeners, speakers, weights, both_ways=False)

    ranks = scores(pagerank, whole, 1)
    np.testing.assert_allclose(ranks, list(nx.pagerank(network, tol=1e-12, max_iter=999).values()), rtol=1e-4)
    for count, partitioner in [(1, "ranges"), (2, "ranges"), (5, "ranges"), (3, "metis")]:
        np.testing.assert_array_equal(scores(pagerank, whole, count, partitioner), ranks)
        assert scores(listener_counts, whole, count, partitioner).tolist() == [
            d for _, d in network.in_degree
        ]
