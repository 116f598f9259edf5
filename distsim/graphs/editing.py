"""Add links to a graph and take them away. Each edit gives a new graph, for the cost of about one copy.

Every partition is given all the pairs, in the whole graph's agent numbers, and keeps those of its listeners.
"""

from dataclasses import replace

import numpy as np

from distsim.compiled.jit import kernel
from distsim.errors import InputError
from distsim.graphs.adjacency import Graph
from distsim.graphs.arrays import frozen
from distsim.machine import require_memory

_BYTES_PER_EDITED_LINK = 16  # a speaker and a weight, before and after


def with_links(
    graph: Graph, listeners: np.ndarray, speakers: np.ndarray, weights: np.ndarray | None = None
) -> Graph:
    """The graph in which each listener also hears the speaker beside it.

    Without `weights`, a link that exists stays as it is and a new one weighs as its row's mean link. With
    them, a repeated pair takes its last weight, 0 drops a link, and a self-loop weighs the agent's own voice.
    """
    rows, heard, picks = _own_pairs(graph, listeners, speakers)
    if weights is not None:
        weights = _checked(weights, len(listeners))[picks]
        graph = _weighted(spelt_out(graph, _BYTES_PER_EDITED_LINK))
    elif graph.complete:
        return replace(graph)
    is_loop = graph.agents[rows] == heard
    places, exists = _locate(frozen(graph.starts), frozen(graph.speakers), rows, heard)
    is_new = ~(exists | is_loop)
    vacancies = _vacancies(frozen(graph.starts), frozen(graph.speakers), rows[is_new], heard[is_new])
    edited = replace(
        graph,
        starts=_shifted(graph.starts, rows[is_new], 1),
        speakers=_inserted(graph.speakers, vacancies, heard[is_new]),
    )
    if graph.weights is None:
        return edited
    if weights is None:
        means = _mean_weights(frozen(graph.starts), frozen(graph.weights), rows[is_new])
        return replace(edited, weights=_inserted(graph.weights, vacancies, means))
    edited.weights = _inserted(graph.weights, vacancies, weights[is_new])
    edited.weights[places[exists] + vacancies.searchsorted(places[exists], "right")] = weights[exists]
    edited.loop_weights = _with_loops(graph, rows[is_loop], weights[is_loop])
    is_void = (weights == 0) & ~is_loop
    return without_links(edited, graph.agents[rows[is_void]], heard[is_void]) if is_void.any() else edited


def without_links(graph: Graph, listeners: np.ndarray, speakers: np.ndarray) -> Graph:
    """The graph in which no listener hears the speaker beside it."""
    rows, heard, _ = _own_pairs(graph, listeners, speakers)
    if np.not_equal(listeners, speakers).any():
        graph = spelt_out(graph, _BYTES_PER_EDITED_LINK)
    places, exists = _locate(frozen(graph.starts), frozen(graph.speakers), rows, heard)
    places = np.sort(places[exists])
    edited = replace(
        graph, starts=_shifted(graph.starts, rows[exists], -1), speakers=_deleted(graph.speakers, places)
    )
    if graph.weights is not None:
        edited.weights = _deleted(graph.weights, places)
        edited.loop_weights = _with_loops(graph, rows[graph.agents[rows] == heard], np.nan)
    return edited


def spelt_out(graph: Graph, bytes_per_link: float = 5) -> Graph:
    """With its links stored, which a complete graph's are not."""
    if not graph.complete:
        return graph
    require_memory(
        bytes_per_link * graph.nodes * len(graph.agents),
        f"On a complete graph of {graph.nodes:,} nodes, this weighs every pair of agents, which",
        "Use fewer nodes or another kind of graph. Only a plain weighted mean, such as geometric pooling "
        "without confirmation bias, can do without the links.",
    )
    others = np.arange(graph.nodes - 1, dtype=np.uint32)
    speakers = np.add(others, others >= graph.agents[:, None], dtype=np.uint32).ravel()
    starts = np.arange(len(graph.agents) + 1) * len(others)
    return replace(graph, starts=starts, speakers=speakers, complete=False)


def _own_pairs(graph: Graph, listeners: np.ndarray, speakers: np.ndarray) -> tuple[np.ndarray, ...]:
    """The distinct pairs of own listeners, in order: their rows, speakers and last places among the pairs."""
    ends = np.array([listeners, speakers], np.int64)
    if (strays := ends[(ends < 0) | (ends >= graph.nodes)]).size:
        raise InputError(f"A link names agent {strays[0]}. Use agent numbers from 0 to {graph.nodes - 1}.")
    listeners, speakers = ends.astype(np.uint32)
    rows = graph.agents.searchsorted(listeners)
    own = np.flatnonzero(rows < len(graph.agents))
    own = own[graph.agents[rows[own]] == listeners[own]][::-1]
    pairs = listeners[own].astype(np.uint64) << np.uint64(32) | speakers[own]
    picks = own[np.unique(pairs, return_index=True)[1]]
    return rows[picks], speakers[picks], picks


def _checked(weights: np.ndarray, pairs: int) -> np.ndarray:
    given = np.broadcast_to(np.asarray(weights, np.float64), pairs)
    if (wrong := given[~((given >= 0) & (given <= np.finfo(np.float32).max))]).size:
        raise InputError(f"A link's weight is {wrong[0]:g}. Give weights from 0 to 3e38.")
    return given.astype(np.float32)


def _weighted(graph: Graph) -> Graph:
    if graph.weights is not None:
        return graph
    return replace(graph, weights=np.ones(len(graph.speakers), np.float32))


def _with_loops(graph: Graph, rows: np.ndarray, weights: np.ndarray | float) -> np.ndarray:
    loops = np.empty(len(graph.agents), np.float32)
    loops[:] = np.nan if graph.loop_weights is None else graph.loop_weights
    loops[rows] = weights
    return loops


def _shifted(starts: np.ndarray, rows: np.ndarray, step: int) -> np.ndarray:
    """The starts once each of the ascending rows has grown by a step."""
    shifted = np.repeat(np.arange(len(rows) + 1) * step, np.diff(rows, prepend=-1, append=len(starts) - 1))
    shifted += starts
    return shifted


def _inserted(values: np.ndarray, places: np.ndarray, new: np.ndarray) -> np.ndarray:
    """`np.insert` at ascending places, without its mask of every item."""
    spliced = np.empty(len(values) + len(places), values.dtype)
    _copy_around(frozen(values).view(np.uint32), places, 0, spliced.view(np.uint32))
    spliced[places + np.arange(len(places))] = new
    return spliced


def _deleted(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    spliced = np.empty(len(values) - len(places), values.dtype)
    _copy_around(frozen(values).view(np.uint32), places, 1, spliced.view(np.uint32))
    return spliced


@kernel
def _copy_around(values: np.ndarray, places: np.ndarray, skipped: int, spliced: np.ndarray) -> None:
    """At each place, either skip an item or leave room for one."""
    read = written = 0
    for at in range(len(places) + 1):
        stop = places[at] if at < len(places) else len(values)
        source, target = values[read:stop], spliced[written:]
        for item in range(len(source)):
            target[item] = source[item]
        read, written = stop + skipped, written + len(source) + 1 - skipped


@kernel
def _locate(
    starts: np.ndarray, speakers: np.ndarray, rows: np.ndarray, heard: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Where each pair's link is, and whether it is. The pairs are in order, but a row need not be."""
    places, first = np.full(len(rows), -1), 0
    for stop in range(1, len(rows) + 1):
        if stop == len(rows) or rows[stop] != rows[first]:
            wanted = heard[first:stop]
            for link in range(starts[rows[first]], starts[rows[first] + 1]):
                at = np.searchsorted(wanted, speakers[link])
                if at < len(wanted) and wanted[at] == speakers[link]:
                    places[first + at] = link
            first = stop
    return places, places >= 0


@kernel
def _vacancies(starts: np.ndarray, speakers: np.ndarray, rows: np.ndarray, heard: np.ndarray) -> np.ndarray:
    """Each new link goes before the first of its row with a higher speaker, so a sorted row stays sorted."""
    places, link = np.empty(len(rows), np.int64), 0
    for at, row in enumerate(rows):
        link = max(link, starts[row])
        while link < starts[row + 1] and speakers[link] < heard[at]:
            link += 1
        places[at] = link
    return places


@kernel
def _mean_weights(starts: np.ndarray, weights: np.ndarray, rows: np.ndarray) -> np.ndarray:
    means = np.ones(len(rows), np.float32)
    for at, row in enumerate(rows):
        if at and row == rows[at - 1]:
            means[at] = means[at - 1]
        elif starts[row + 1] > starts[row]:
            means[at] = weights[starts[row] : starts[row + 1]].astype(np.float64).mean()
    return means
