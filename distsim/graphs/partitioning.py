"""Keep agents in the same partition as those they listen to, so that fewer beliefs cross the network.

Partitions start from ranges of agents. A graph too large to gather is coarsened into clusters grown from
random seeds; METIS splits the coarse graph; then agents move to where most of their speakers are.
"""

import math

import numpy as np

from distsim.collective import Collective, Rank, all_gather
from distsim.compiled.jit import kernel
from distsim.graphs.adjacency import Graph
from distsim.graphs.arrays import frozen
from distsim.graphs.building import from_arcs

_MOST_GATHERED_LINKS = 600_000
_CLUSTERS = 10_000
_GROWING_ROUNDS = 12
_REFINING_ROUNDS = 8
_SLACK = 1.03
_NO_CLUSTER = np.uint32(2**32 - 1)

# Rough costs in seconds, used only to decide whether to try.
_PER_REMOTE_SPEAKER_AND_TICK = 1e-8
_PER_LINK_PARTITIONED = 1e-7
_FOR_METIS = 0.5


def could_pay(graph: Graph, ticks: int, rank: Rank) -> Collective[bool]:
    """Whether halving what ranges exchange would save more time than partitioning takes."""
    others = max(graph.nodes - len(graph.agents), 1)
    sample = graph.speakers[:: len(graph.speakers) // 100_000 + 1]
    cut = 0.0
    if len(sample):
        cut = len(graph.speakers) * np.mean((sample < graph.agents[0]) | (sample > graph.agents[-1]))
    saved = -math.expm1(-cut / others) * others / 2 * ticks * _PER_REMOTE_SPEAKER_AND_TICK
    spent = _FOR_METIS + len(graph.speakers) * _PER_LINK_PARTITIONED
    return sum((yield from all_gather(saved - spent, rank))) > 0


def cut_links(graph: Graph, owners: np.ndarray, rank: Rank) -> Collective[int]:
    """Links of the whole graph whose ends have different owners."""
    cut = _count_cut(*_rows(graph), owners.astype(np.uint16, copy=False))
    return sum((yield from all_gather(cut, rank)))


def choose_owners(graph: Graph, rank: Rank) -> Collective[np.ndarray]:
    """Every agent's partition. The partitions must hold consecutive ranges of rows."""
    work = np.diff(graph.starts) + 1
    links = sum((yield from all_gather(len(graph.speakers), rank)))
    if links + graph.nodes <= _MOST_GATHERED_LINKS:
        count, clusters, sample = graph.nodes, np.arange(graph.nodes), np.arange(len(graph.speakers))
    else:
        count = min(graph.nodes, max(_CLUSTERS, 64 * rank.count))
        clusters = yield from _grow_clusters(graph, count, rank)
        size = len(graph.speakers) * min(links, _MOST_GATHERED_LINKS) // max(links, 1)
        sample = np.sort(np.random.default_rng(rank.index).integers(max(len(graph.speakers), 1), size=size))
    own = clusters[graph.agents]
    listeners = own[graph.starts.searchsorted(sample, "right") - 1]
    piece = listeners, clusters[graph.speakers[sample]], np.bincount(own, work, count)
    pieces = yield [piece, *[None] * (rank.count - 1)]
    split = (yield from all_gather(None if rank.index else _split(pieces, rank.count), rank))[0]
    return (yield from _refine(graph, split[clusters], work, rank))


def _rows(graph: Graph) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return frozen(graph.agents), frozen(graph.starts), frozen(graph.speakers)


def _everyones(values: np.ndarray, rank: Rank) -> Collective[np.ndarray]:
    return np.concatenate((yield from all_gather(values, rank)))


def _grow_clusters(graph: Graph, count: int, rank: Rank) -> Collective[np.ndarray]:
    clusters = np.full(graph.nodes, _NO_CLUSTER)
    clusters[np.random.default_rng(0).choice(graph.nodes, count, replace=False)] = np.arange(count)
    # Bounded, so that a seed beside a hub cannot outgrow a partition.
    room = np.full(count, (len(graph.speakers) + len(graph.agents)) // (16 * rank.count) + 1)
    own = clusters[graph.agents]
    for _ in range(_GROWING_ROUNDS):
        joined = _join_clusters(*_rows(graph), clusters, room, own)
        clusters = yield from _everyones(own.copy(), rank)
        if sum((yield from all_gather(joined, rank))) < min(count, graph.nodes / 100):
            break
    left_over = np.flatnonzero(clusters == _NO_CLUSTER)
    clusters[left_over] = left_over * count // graph.nodes
    return clusters


def _split(pieces: list[tuple[np.ndarray, np.ndarray, np.ndarray]], parts: int) -> np.ndarray:
    import pymetis

    listeners, speakers, work = zip(*pieces, strict=True)
    sizes, ends = np.sum(work, axis=0), (np.concatenate(listeners), np.concatenate(speakers))
    coarse = from_arcs(len(sizes), *ends, np.ones(len(ends[0])), both_ways=True)
    assert coarse.weights is not None
    if len(sizes) < 2 * parts:  # METIS prints complaints when a part would be empty
        return (np.arange(len(sizes)) % parts).astype(np.uint16)
    _, owners = pymetis.part_graph(
        parts,
        pymetis.CSRAdjacency(coarse.starts, coarse.speakers.astype(np.int64)),
        vweights=sizes.astype(np.int64),
        eweights=coarse.weights.astype(np.int64),
        recursive=False,
    )
    return np.array(owners, np.uint16)


def _refine(graph: Graph, owners: np.ndarray, work: np.ndarray, rank: Rank) -> Collective[np.ndarray]:
    for _ in range(_REFINING_ROUNDS):
        loads = np.sum(
            (yield from all_gather(np.bincount(owners[graph.agents], work, rank.count), rank)), axis=0
        )
        moved = _follow_speakers(*_rows(graph), owners, (loads.mean() * _SLACK - loads) / rank.count)
        owners = yield from _everyones(owners[graph.agents], rank)
        if sum((yield from all_gather(moved, rank))) <= graph.nodes / 1000:
            break
    return owners


@kernel
def _join_clusters(
    agents: np.ndarray,
    starts: np.ndarray,
    speakers: np.ndarray,
    clusters: np.ndarray,
    room: np.ndarray,
    own: np.ndarray,
) -> int:
    joined = 0
    for row in range(len(agents)):
        if own[row] == _NO_CLUSTER:
            for link in range(starts[row], starts[row + 1]):
                cluster = clusters[speakers[link]]
                if cluster != _NO_CLUSTER and room[cluster] > 0:
                    own[row] = cluster
                    room[cluster] -= starts[row + 1] - starts[row] + 1
                    joined += 1
                    break
    return joined


@kernel
def _follow_speakers(
    agents: np.ndarray, starts: np.ndarray, speakers: np.ndarray, owners: np.ndarray, room: np.ndarray
) -> int:
    """Move agents to where most of their speakers are, as far as each partition's `room` allows."""
    votes, moved = np.zeros(len(room), np.int64), 0
    for row in range(len(agents)):
        links, work = range(starts[row], starts[row + 1]), starts[row + 1] - starts[row] + 1
        for link in links:
            votes[owners[speakers[link]]] += 1
        best = home = owners[agents[row]]
        most = votes[home]
        for link in links:
            owner = owners[speakers[link]]
            if votes[owner] > most and room[owner] >= work:
                best, most = owner, votes[owner]
            votes[owner] = 0
        owners[agents[row]] = best
        room[home] += work
        room[best] -= work
        moved += best != home
    return moved


@kernel
def _count_cut(agents: np.ndarray, starts: np.ndarray, speakers: np.ndarray, owners: np.ndarray) -> int:
    cut = 0
    for row in range(len(agents)):
        for link in range(starts[row], starts[row + 1]):
            cut += owners[speakers[link]] != owners[agents[row]]
    return cut
