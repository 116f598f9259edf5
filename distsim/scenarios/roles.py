"""Place each group's members: exact head counts, the same for any partitioning."""

from zlib import crc32

import numpy as np
import polars as pl

from distsim.collective import Collective, Rank, all_gather
from distsim.compiled.jit import kernel
from distsim.compiled.random import Stream, stream_key, subkey
from distsim.errors import InputError
from distsim.graphs.adjacency import Graph
from distsim.graphs.centrality import listener_counts, pagerank
from distsim.graphs.layout import Layout
from distsim.scenarios.matching import find_listed, node_ids
from distsim.scenarios.scenario import Believers, Scenario

REGULAR = 0
ROLES = pl.Enum(["regular", "conspirator", "debunker", "bot"])
_RANKINGS = {"degree": listener_counts, "pagerank": pagerank}
_UNRANKED = np.zeros(0, np.uint32)


def assign_groups(
    scenario: Scenario, seed: int, graph: Graph, layout: Layout, rank: Rank
) -> Collective[np.ndarray]:
    """Each own agent's group code.

    Listed agents come first. Then each group takes its pick of those left, debunkers last, so that adding
    debunkers moves nobody else.
    """
    listed = {}
    codes = np.zeros(len(graph.agents), np.uint8)
    groups = list(enumerate(scenario.groups.items(), 1))
    for code, (key, group) in groups:
        if group.nodes:
            rows, listed[key], _ = yield from find_listed(scenario, f"{key}.nodes", graph, rank)
            taken = yield from all_gather(
                [str(node) for node in node_ids(graph, rows[codes[rows] != REGULAR][:1])], rank
            )
            if any(taken):
                raise InputError(
                    f"{key}.nodes lists {max(taken)[0]}, who already has a role. Give each agent one."
                )
            codes[rows] = code
    scenario.require_regular_agents(graph.nodes, listed)
    rankings = {"random": _UNRANKED}
    agents, tickets = np.require(graph.agents, None, "W"), np.empty(len(codes), np.uint64)
    for code, (key, group) in sorted(groups, key=lambda entry: entry[1][0] == "debunkers"):
        if group.fraction and (count := group.head_count(graph.nodes)):
            if group.placement not in rankings:
                scores = yield from _RANKINGS[group.placement](graph, layout, rank)
                rankings[group.placement] = ~scores.astype(np.float32).view(np.uint32)
            ranks = rankings[group.placement]
            _draw_tickets(stream_key(seed, Stream.ROLES), crc32(key.encode()), agents, ranks, codes, tickets)
            codes[tickets <= (yield from _smallest(tickets, count, rank))] = code
    return codes


def role_names(scenario: Scenario) -> list[str]:
    """By group code. A campaign debunks if its belief favours the hypothesis that is true when it starts."""
    names = ["regular", "conspirator", "debunker", "bot"]
    for group in list(scenario.groups.values())[len(names) - 1 :]:
        assert isinstance(group, Believers)
        truth = scenario.truth_at(group.start)
        debunks = group.belief_vector(scenario.signals.hypotheses, 0).argmax() == truth
        names.append("debunker" if debunks else "conspirator")
    return names


@kernel
def _draw_tickets(
    key: int, group: int, agents: np.ndarray, ranks: np.ndarray, codes: np.ndarray, tickets: np.ndarray
) -> None:
    """Distinct numbers, lowest for the best placed. Agents who have a role get the highest there is."""
    key = subkey(key, group)
    for row in range(len(agents)):
        if codes[row] != REGULAR:
            tickets[row] = ~np.uint64(0)
        elif len(ranks):
            # An odd multiplier permutes 32-bit numbers: ties break evenly, and no two tickets are equal.
            tie_break = ((agents[row] ^ key) * np.uint64(0x9E3779B1)) & np.uint64(0xFFFFFFFF)
            tickets[row] = np.uint64(ranks[row]) << np.uint64(32) | tie_break
        else:
            tickets[row] = subkey(key, agents[row])


def _smallest(tickets: np.ndarray, count: int, rank: Rank) -> Collective[np.uint64]:
    """The count-th smallest of all partitions' tickets, found a byte at a time."""
    if rank.count == 1:
        return np.partition(tickets, count - 1)[count - 1]
    ordered, prefix = np.sort(tickets), 0
    for shift in range(56, -1, -8):
        limits = np.array([prefix + ((byte + 1) << shift) - 1 for byte in range(256)], np.uint64)
        counts = yield from all_gather(ordered.searchsorted(limits, "right"), rank)
        prefix += int(np.sum(counts, axis=0).searchsorted(count)) << shift
    return np.uint64(prefix)
