"""Slow statements of rewiring, unfollowing and the echo chamber, and graphs to try them on."""

from collections import Counter

import numpy as np

from distsim.collective import Rank, run_together
from distsim.compiled.random import Stream
from distsim.graphs.building import from_arcs
from distsim.graphs.layout import Ownership
from distsim.graphs.rewiring import pick


def keyed(*indices):
    """The 64 bits that SplitMix64 gives at the end of a path of indices."""
    key = 0
    for index in indices:
        key = (key + (int(index) + 1) * 0x9E3779B97F4A7C15) % 2**64
        key = (key ^ key >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        key = (key ^ key >> 27) * 0x94D049BB133111EB % 2**64
        key ^= key >> 31
    return key


def keyed_uniform(*indices):
    return ((keyed(*indices) >> 12) + 0.5) / 2**52


def paired_links(work, tick):
    count = pick(work, tick)
    assert sorted(work.ranks[:count]) == list(range(2 * work.pairs))
    return work.picks[:count][np.argsort(work.ranks[:count])].reshape(-1, 2).tolist()


def plain_rewiring(graph, pairs):
    links = list(
        zip(np.repeat(graph.agents, np.diff(graph.starts)).tolist(), graph.speakers.tolist(), strict=True)
    )
    existing, passed = set(links), {}
    for first, second in pairs:
        (a, b), (c, d) = links[first], links[second]
        if len({a, b, c, d}) == 4 and not {(a, d), (c, b)} & existing:
            passed[first, second] = (a, d), (c, b)
    makers = Counter(link for made in passed.values() for link in made)
    refused = len(pairs)
    for (first, second), made in passed.items():
        if makers[made[0]] == makers[made[1]] == 1:
            links[first], links[second] = made
            refused -= 1
    return links, refused


def plain_unfollowing(rows, believed, stated, rate, distance, replacement, seed, tick):
    """The next rows, where `rows[i]` lists the speakers of agent i."""
    nodes, path = len(rows), (seed, Stream.UNFOLLOWING, tick)
    rate, distance = np.broadcast_to(rate, nodes), np.broadcast_to(distance, nodes)
    present = {agent for agent in range(nodes) if not np.isnan(stated[agent])}

    def tried(agent, attempt):
        drawn = keyed(*path, 2, agent, attempt)
        if replacement != "friend-of-friend":
            return drawn % nodes
        friend = rows[agent][(drawn >> 32) * len(rows[agent]) >> 32]
        if friend in present and rows[friend]:
            return rows[friend][drawn % 2**32 * len(rows[friend]) >> 32]
        return None

    def changed(agent, row):
        def gap(other):
            return abs(float(stated[other]) - float(believed[agent]))

        far = [other for other in row if gap(other) > distance[agent]]
        if not far or keyed_uniform(*path, 0, agent) >= rate[agent]:
            return list(row)
        dropped = max(far, key=lambda other: (gap(other), keyed(*path, 1, agent, other)))
        tries = (tried(agent, attempt) for attempt in range(32))
        allowed = [other for other in tries if other in present and other != agent and other not in row]
        found = min(allowed[: 5 if replacement == "similar" else 1], key=gap, default=dropped)
        return [found if other == dropped else other for other in row]

    return [changed(agent, row) for agent, row in enumerate(rows)]


def plain_echo(rows, weights, believed, is_measured):
    points = []
    for agent in np.flatnonzero(is_measured & ~np.isnan(believed)):
        heard = np.array(believed[rows[agent]], float)
        if (present := ~np.isnan(heard)).any():
            mean = np.average(heard[present], weights=np.array(weights[agent], float)[present])
            points.append((float(believed[agent]), mean))
    if len(points) < 2 or np.std(points, axis=0).min() < 1e-6:
        return np.nan
    return np.corrcoef(np.transpose(points))[0, 1]


def by_row(graph, values=None):
    values = graph.speakers if values is None else values
    return [row.tolist() for row in np.split(values, graph.starts[1:-1])]


def random_graph(nodes, arcs, rng, weighted=False):
    ends = (rng.random((2, arcs)) ** 2 * nodes).astype(int)
    return from_arcs(nodes, *ends, rng.random(arcs) + 0.1 if weighted else None, both_ways=False)


def shuffle_rows(graph, rng):
    for row in np.split(graph.speakers, graph.starts[1:-1]):
        rng.shuffle(row)


def split(whole, count, contiguous, rng):
    """Random parts, of which some may be empty, and their layout."""
    owners = rng.integers(count, size=whole.nodes)
    if contiguous:
        owners.sort()
    layout = Ownership(owners.searchsorted(np.arange(count + 1))) if contiguous else Ownership(owners=owners)
    return [whole.rows(np.flatnonzero(owners == index)) for index in range(count)], layout


def on_each(parts, collective, threads=1):
    ranks = [Rank(index, len(parts), threads) for index in range(len(parts))]
    return run_together([collective(parts[rank.index], rank) for rank in ranks])
