import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from distsim.graphs.building import from_arcs
from distsim.graphs.generators import generate
from distsim.graphs.routing import everyones
from distsim.graphs.settings import GraphSettings
from distsim.graphs.unfollowing import unfollow
from tests.graphs.changing import by_row, on_each, plain_unfollowing, random_graph, shuffle_rows, split

REPLACEMENTS = ["random", "friend-of-friend", "similar"]


def unfollowed(whole, believed, stated, rate, distance, *rest, count=1, contiguous=True, threads=1):
    """The rows afterwards, and the changes that each partition reports."""
    parts, layout = split(whole, count, contiguous, np.random.default_rng(count))

    def partition(part, rank):
        numbers = (value[part.agents] if np.ndim(value) else value for value in (rate, distance))
        heard = yield from everyones(stated[part.agents], part, rank)
        return (yield from unfollow(part, layout, believed[part.agents], heard, *numbers, *rest, rank))

    changes = on_each(parts, partition, threads)
    rows = {agent: row for part in parts for agent, row in zip(part.agents, by_row(part), strict=False)}
    return [rows[agent] for agent in range(whole.nodes)], changes


@given(
    nodes=st.integers(1, 60),
    degree=st.integers(0, 20),
    replacement=st.sampled_from(REPLACEMENTS),
    count=st.integers(1, 4),
    contiguous=st.booleans(),
    seed=st.integers(0, 2**63 - 1),
)
def test_any_partitions_follow_the_rule(nodes, degree, replacement, count, contiguous, seed):
    rng = np.random.default_rng(seed)
    graph = random_graph(nodes, degree * nodes, rng)
    shuffle_rows(graph, rng)
    believed, stated = rng.random((2, nodes), np.float32).round(rng.choice([0, 1, 7]))
    believed[rng.random(nodes) < 0.2] = stated[rng.random(nodes) < 0.2] = np.nan
    rate, distance = (rng.random(nodes if rng.random() < 0.5 else None) ** power for power in (0.3, 2))
    given = believed, stated, rate, distance, replacement, seed, int(rng.integers(1, 100))
    rows, changes = unfollowed(graph, *given, count=count, contiguous=contiguous)
    assert rows == plain_unfollowing(by_row(graph), *given)
    assert changes == [sum(new != old for new, old in zip(rows, by_row(graph), strict=True))] * count
    assert all(len({agent, *row}) == len(row) + 1 for agent, row in enumerate(rows))


@pytest.mark.parametrize("replacement", REPLACEMENTS)
def test_threads_give_the_same_bits(replacement):
    rng = np.random.default_rng(1)
    graph, beliefs = random_graph(20_000, 500_000, rng), rng.random(20_000, np.float32)
    given = graph, beliefs, beliefs, 0.3, 0.2, replacement, 1, 1
    rows, (changes,) = unfollowed(*given)
    assert changes == pytest.approx(0.3 * 20_000, rel=0.05)
    assert unfollowed(*given, threads=3)[0] == unfollowed(*given, count=2, threads=2)[0] == rows


def test_ties_and_replacements_are_fair():
    graph = from_arcs(12, np.zeros(4), np.arange(1, 5), both_ways=False)
    beliefs = np.float32(np.arange(12) > 0)
    seen = np.zeros((12, 12))
    for tick in range(1500):
        row = set(unfollowed(graph, beliefs, beliefs, 1, 0.5, "random", 1, tick)[0][0])
        seen[({1, 2, 3, 4} - row).pop(), max(row)] += 1
    assert seen[1:5, 5:].sum() == 1500
    assert stats.chisquare(seen[1:5, 5:].ravel()).pvalue > 0.001


def test_the_most_similar_of_five_lies_a_sixth_of_the_way():
    nodes, agents = 20_000, np.arange(20_000)
    graph = from_arcs(nodes, agents, (agents + 1) % nodes, both_ways=False)
    stated = np.random.default_rng(1).random(nodes, np.float32)
    rows, _ = unfollowed(graph, np.zeros(nodes, np.float32), stated, 1, 0, "similar", 1, 1)
    assert stated[np.ravel(rows)].mean() == pytest.approx(1 / 6, abs=0.005)


def test_a_gap_of_just_the_distance_is_borne():
    graph, beliefs = from_arcs(3, [0], [1], both_ways=False), np.float32([0.25, 0.75, 0])
    assert unfollowed(graph, beliefs, beliefs, 1, 0.5, "random", 1, 1)[0][0] == [1]
    assert unfollowed(graph, beliefs, beliefs, 1, 0.49, "random", 1, 1)[0][0] == [2]


def test_a_complete_graph_has_nobody_else_to_follow():
    graph, beliefs = generate(GraphSettings(kind="complete", nodes=4), 1), np.float32([0, 1, 0, 1])
    assert unfollowed(graph, beliefs, beliefs, 1, 0, "random", 1, 1, count=2)[1] == [0, 0]
