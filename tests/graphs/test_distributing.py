import numpy as np
import polars as pl
import pytest

from distsim.collective import Rank, run_together
from distsim.graphs import partitioning
from distsim.graphs.adjacency import Graph
from distsim.graphs.building import from_arcs
from distsim.graphs.distributing import distribute
from distsim.graphs.generators import generate
from distsim.graphs.settings import GraphSettings

COMMUNITIES = {"kind": "block-model", "nodes": 20_000, "blocks": 8, "mixing": 0.05, "shuffled": True}


def spread_over(count, whole=None, ticks=0, **keys):
    settings = GraphSettings.parse(keys)
    places = [Rank(index, count) for index in range(count)]
    results = run_together([distribute(settings, 1, at, None if at.index else whole, ticks) for at in places])
    for index, (graph, _) in enumerate(results):
        assert (np.diff(graph.agents.astype(int)) > 0).all()
        assert all((layout.owner_of(graph.agents) == index).all() for _, layout in results)
    return [graph for graph, _ in results], results[0][1].partitioner


def assert_make_up(parts, whole):
    stacked = Graph.stacked(parts)
    joined = stacked.rows(np.argsort(stacked.agents))
    for field in ("nodes", "agents", "starts", "speakers", "weights", "loop_weights", "ids"):
        np.testing.assert_array_equal(getattr(joined, field), getattr(whole, field))


def imbalance(parts):
    work = [len(part.speakers) + len(part.agents) for part in parts]
    return max(work) / np.mean(work)


def remote_speakers(parts):
    return sum(len(np.setdiff1d(part.speakers, part.agents)) for part in parts)


@pytest.mark.parametrize("partitioner", ["ranges", "metis"])
@pytest.mark.parametrize("kind", ["erdos-renyi", "barabasi-albert", "watts-strogatz", "complete"])
def test_parts_are_balanced_and_make_up_the_graph(kind, partitioner):
    parts, _ = spread_over(5, kind=kind, nodes=10_000, partitioner=partitioner)
    assert_make_up(parts, generate(GraphSettings(kind=kind, nodes=10_000), 1))
    assert imbalance(parts) < 1.08


@pytest.mark.parametrize("partitioner", ["ranges", "metis"])
@pytest.mark.parametrize("nodes", [1, 3, 12, 500])
def test_a_handed_graph_keeps_its_weights_and_ids(nodes, partitioner, capfd):
    random = np.random.default_rng(1)
    whole = from_arcs(
        nodes, *random.integers(nodes, size=(2, 3 * nodes)), random.random(3 * nodes), both_ways=False
    )
    whole.ids = pl.Series([f"user {node}" for node in range(nodes)])
    assert_make_up(spread_over(5, whole, partitioner=partitioner)[0], whole)
    assert capfd.readouterr().out == ""


@pytest.mark.parametrize("coarsened", [False, True])
def test_a_star_is_split_evenly_and_quietly(coarsened, monkeypatch, capfd):
    if coarsened:
        monkeypatch.setattr(partitioning, "_MOST_GATHERED_LINKS", 1000)
        monkeypatch.setattr(partitioning, "_CLUSTERS", 500)
    star = from_arcs(5000, np.arange(5000), np.zeros(5000), both_ways=False)
    assert imbalance(spread_over(4, star, partitioner="metis")[0]) < 1.1
    mutual = from_arcs(5000, np.arange(5000), np.zeros(5000), both_ways=True)
    assert_make_up(spread_over(16, mutual, partitioner="metis")[0], mutual)
    assert capfd.readouterr().out == ""


@pytest.mark.parametrize("coarsened", [False, True])
def test_hidden_communities_are_found(coarsened, monkeypatch):
    if coarsened:
        monkeypatch.setattr(partitioning, "_MOST_GATHERED_LINKS", 20_000)
        monkeypatch.setattr(partitioning, "_CLUSTERS", 500)
    parts, _ = spread_over(4, partitioner="metis", **COMMUNITIES)
    assert_make_up(parts, generate(GraphSettings.parse(COMMUNITIES), 1))
    assert imbalance(parts) < 1.05
    assert remote_speakers(spread_over(4, partitioner="ranges", **COMMUNITIES)[0]) > 5 * remote_speakers(
        parts
    )


def test_by_default_metis_is_used_only_when_it_pays():
    assert spread_over(4, ticks=150, **COMMUNITIES)[1] == "ranges"
    assert spread_over(4, ticks=10**6, **COMMUNITIES)[1] == "metis"
    in_order = generate(GraphSettings.parse({**COMMUNITIES, "shuffled": False}), 1)
    assert spread_over(4, in_order, ticks=10**6)[1] == "ranges"
