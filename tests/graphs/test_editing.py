from copy import deepcopy

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from distsim.errors import InputError
from distsim.graphs.building import from_arcs
from distsim.graphs.editing import with_links, without_links
from distsim.graphs.generators import generate
from distsim.graphs.settings import GraphSettings
from tests.graphs.changing import by_row, random_graph, shuffle_rows, split


def links_of(graph):
    """Each (listener, speaker) with its weight, self-loops included."""
    if graph.complete:
        return {(a, b): 1.0 for a in graph.agents.tolist() for b in range(graph.nodes) if a != b}
    pairs = zip(graph.agents.repeat(np.diff(graph.starts)).tolist(), graph.speakers.tolist(), strict=True)
    if graph.weights is None:
        return dict.fromkeys(pairs, 1.0)
    loops = zip(graph.agents.tolist(), graph.loop_weights.tolist(), strict=True)
    loops = {(agent, agent): weight for agent, weight in loops if not np.isnan(weight)}
    return dict(zip(pairs, graph.weights.tolist(), strict=True)) | loops


def plainly_edited(graph, edit, pairs, weights):
    old = links_of(graph)
    if edit == "remove":
        links = {pair: weight for pair, weight in old.items() if pair not in pairs}
    elif edit == "weigh":
        links = old | dict(zip(pairs, weights, strict=True))
    else:
        rows = {a: [weight for (c, d), weight in old.items() if c == a != d] for a, _ in pairs}
        links = {(a, b): np.mean(rows[a] or 1) for a, b in pairs if a != b} | old
    weights = np.array([*links.values()]) if edit == "weigh" or graph.weights is not None else None
    return from_arcs(graph.nodes, *np.reshape([*links], (-1, 2)).T, weights, both_ways=False)


def assert_same(graph, other):
    for name in "agents", "starts", "speakers", "weights", "loop_weights":
        np.testing.assert_array_equal(getattr(graph, name), getattr(other, name), strict=True)


@given(
    nodes=st.integers(1, 25),
    kind=st.sampled_from(["plain", "weighted", "complete"]),
    edit=st.sampled_from(["add", "weigh", "remove"]),
    size=st.integers(0, 80),
    count=st.integers(1, 3),
    is_sorted=st.booleans(),
    seed=st.integers(0, 999),
)
def test_an_edit_gives_the_graph_built_afresh(nodes, kind, edit, size, count, is_sorted, seed):
    rng = np.random.default_rng(seed)
    whole = random_graph(nodes, 4 * nodes, rng, kind == "weighted")
    if kind == "complete":
        whole = generate(GraphSettings(kind="complete", nodes=nodes + 1), 1)
    if not is_sorted:
        shuffle_rows(whole, rng)
    ends, weights = (rng.random((2, size)) ** 2 * nodes).astype(int), rng.integers(4, size=size) / 2
    afresh = plainly_edited(whole, edit, [*zip(*ends.tolist(), strict=True)], weights)
    forms = set()
    for part in split(whole, count, seed % 2, rng)[0]:
        before, expected = deepcopy(part), afresh.rows(part.agents)
        if edit == "remove":
            edited = without_links(part, *ends)
        else:
            edited = with_links(part, *ends, weights if edit == "weigh" else None)
        assert links_of(edited) == links_of(expected)
        if is_sorted and not edited.complete:
            assert_same(edited, expected)
        assert_same(part, before)
        assert not np.shares_memory(edited.speakers, part.speakers)
        forms.add((edited.complete, edited.weights is None))
    assert len(forms) == 1


def test_the_other_links_keep_their_order():
    graph = from_arcs(9, [0, 0, 0], [2, 4, 6], both_ways=False)
    graph.speakers[:] = 4, 6, 2
    graph.notes = ["kept"]
    edited = without_links(with_links(graph, [0, 0, 0], [8, 5, 2]), [0], [6])
    assert by_row(edited)[0] == [4, 5, 2, 8] and edited.notes == ["kept"]


@pytest.mark.parametrize(
    ("speaker", "weight", "message"),
    [
        (3, 1, "agent 3"),
        (-1, 1, "agent -1"),
        (1, -2, "is -2"),
        (1, np.nan, "is nan"),
        (1, 1e39, r"is 1e\+39"),
    ],
)
def test_a_bad_link_is_refused_by_partitions_that_do_not_hold_it_too(speaker, weight, message):
    with pytest.raises(InputError, match=message):
        with_links(from_arcs(3, [0], [1], both_ways=False).rows(slice(1, 3)), [0], [speaker], [weight])


def test_a_complete_graph_too_large_to_store_is_refused():
    with pytest.raises(InputError, match="complete graph of 1,000,000 nodes"):
        without_links(generate(GraphSettings(kind="complete", nodes=10**6), 1), [0], [1])
