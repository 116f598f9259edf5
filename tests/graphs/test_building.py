import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from distsim.graphs.building import from_arcs


def assert_built_right(nodes, listeners, speakers, weights, both_ways, threads=1):
    totals, loops = {}, {}
    given_weights = [1] * len(listeners) if weights is None else weights.tolist()
    for listener, speaker, weight in zip(listeners.tolist(), speakers.tolist(), given_weights, strict=True):
        if listener == speaker:
            loops[listener] = loops.get(listener, 0) + weight
        elif weight:
            for pair in [(listener, speaker), (speaker, listener)][: 1 + both_ways]:
                totals[pair] = totals.get(pair, 0) + weight

    graph = from_arcs(nodes, listeners, speakers, weights, both_ways=both_ways, threads=threads)
    rows = np.repeat(graph.agents, np.diff(graph.starts))
    assert list(zip(rows.tolist(), graph.speakers.tolist(), strict=True)) == sorted(totals)
    if weights is None:
        assert graph.weights is None and graph.loop_weights is None
    else:
        np.testing.assert_array_equal(graph.weights, np.float32([totals[pair] for pair in sorted(totals)]))
        expected_loops = np.float32([loops.get(node, np.nan) for node in range(nodes)])
        np.testing.assert_array_equal(graph.loop_weights, expected_loops)


@given(
    arcs=st.lists(st.tuples(st.integers(0, 7), st.integers(0, 7), st.integers(0, 3))),
    weighted=st.booleans(),
    both_ways=st.booleans(),
)
def test_small_lists_match_a_dictionary(arcs, weighted, both_ways):
    listeners, speakers, weights = np.array(arcs, int).reshape(-1, 3).T
    assert_built_right(9, listeners, speakers, weights / 4 if weighted else None, both_ways)


@pytest.mark.parametrize("weighted", [False, True])
def test_hubs_and_repeats_on_threads(weighted):
    random = np.random.default_rng(1)
    listeners, speakers = (random.random((2, 110_000)) ** 4 * 5000).astype(int)
    weights = random.random(110_000, np.float32) if weighted else None
    assert_built_right(5000, listeners, speakers, weights, both_ways=True, threads=3)
