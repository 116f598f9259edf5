"""Place each group's members: exact head counts, the same for any partitioning."""

from collections.abc import Callable
from functools import partial
from zlib import crc32

import numpy as np
import polars as pl

from distsim.collective import Collective, Rank, all_gather
from distsim.compiled.jit import kernel
from distsim.compiled.random import Stream, stream_key, subkey
from distsim.errors import InputError
from distsim.graphs.adjacency import Graph
from distsim.graphs.arrays import frozen
from distsim.graphs.centrality import listener_counts, pagerank
from distsim.graphs.layout import Ownership
from distsim.scenarios.attributes import Attributes, Eligible, attributes_of
from distsim.scenarios.matching import find_listed, first_id
from distsim.scenarios.scenario import Believers, Scenario

REGULAR = 0
ROLES = pl.Enum(["regular", "conspirator", "debunker", "bot"])
_RANKINGS = {"degree": listener_counts, "pagerank": pagerank}
_UNRANKED = np.zeros(0, np.uint32)
_AT_ONCE = 128


def assign_groups(
    scenario: Scenario,
    seed: int,
    graph: Graph,
    layout: Ownership,
    rank: Rank,
    attributes: Attributes | None = None,
) -> Collective[np.ndarray]:
    """Each own agent's group code.

    Listed agents come first. Then each group takes its pick of those left, debunkers last, so that adding
    debunkers moves nobody else.
    """
    groups = [entry for entry in enumerate(scenario.groups.items(), 1) if not entry[1][1].is_empty]
    if attributes is None and any(group.where for _, (_, group) in groups):
        attributes = yield from attributes_of(scenario, seed, graph, rank)
    eligible = attributes.eligible if attributes else {}
    codes, counts = np.zeros(len(graph.agents), np.uint8), {}
    for code, (key, group) in groups:
        if group.nodes:
            rows, counts[key] = yield from _listed(scenario, key, eligible.get(key), graph, rank)
            if (node := (yield from first_id(graph, rows[codes[rows] != REGULAR], rank))) is not None:
                raise InputError(f"{key}.nodes lists {node}, who already has a role. Give each agent one.")
            codes[rows] = code
        elif group.fraction:
            counts[key] = group.head_count(eligible[key].agents if group.where else graph.nodes)
    if sum(counts.values()) >= graph.nodes:
        scenario.require_regular_agents(graph.nodes, counts)
    rankings = {"random": _UNRANKED}
    for code, (key, group) in sorted(groups, key=lambda entry: entry[1][0] == "debunkers"):
        if group.fraction and (count := counts[key]):
            if group.placement not in rankings:
                scores = yield from _RANKINGS[group.placement](graph, layout, rank)
                rankings[group.placement] = ~scores.astype(np.float32).view(np.uint32)
            barred, free = codes, graph.nodes
            if group.where:
                barred = codes | ~eligible[key].rows
                free = sum((yield from all_gather(len(barred) - int(np.count_nonzero(barred)), rank)))
                if free < count:
                    raise InputError(
                        f"{key} needs {count:,} of the {eligible[key].agents:,} agents of {key}.where, but "
                        f"other groups leave only {free:,}. Lower {key}.fraction, or give them a where too."
                    )
            draw = partial(_draw_tickets, stream_key(seed, Stream.ROLES), crc32(key.encode()))
            ranks = rankings[group.placement]
            # Random tickets are spread evenly, so only those below a limit need be kept.
            share = (count + 4 * count**0.5 + 8) / free if group.placement == "random" else 1
            codes[(yield from _winners(draw, frozen(graph.agents), ranks, barred, count, share, rank))] = code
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


def _listed(
    scenario: Scenario, key: str, eligible: Eligible | None, graph: Graph, rank: Rank
) -> Collective[tuple[np.ndarray, int]]:
    """The own rows of a group's listed members, and how many all partitions have."""
    rows, count, _ = yield from find_listed(scenario, f"{key}.nodes", graph, rank)
    if eligible:
        rows = rows[eligible.rows[rows]]
        if not (count := sum((yield from all_gather(len(rows), rank)))):
            raise InputError(f"Nobody in {key}.nodes meets {key}.where. Change or remove one of them.")
    return rows, count


def _winners(
    draw: Callable[..., int],
    agents: np.ndarray,
    ranks: np.ndarray,
    barred: np.ndarray,
    count: int,
    share: float,
    rank: Rank,
) -> Collective[np.ndarray]:
    """The own rows among the `count` lowest tickets, which are likely to lie in that share of the range."""
    rows, tickets = np.empty(len(agents), np.uint32), np.empty(len(agents), np.uint64)
    while True:
        kept = draw(agents, ranks, barred, np.uint64(min(int(share * 2**64), 2**64 - 1)), rows, tickets)
        if share >= 1 or sum((yield from all_gather(kept, rank))) >= count:
            return rows[:kept][tickets[:kept] <= (yield from _smallest(tickets[:kept], count, rank))]
        share *= 4


@kernel
def _draw_tickets(
    key: int,
    group: int,
    agents: np.ndarray,
    ranks: np.ndarray,
    barred: np.ndarray,
    limit: np.uint64,
    rows: np.ndarray,
    tickets: np.ndarray,
) -> int:
    """Distinct numbers, lowest for the best placed. Keeps and counts the free agents' up to the limit."""
    key, kept = subkey(key, group), 0
    for first in range(0, len(agents), _AT_ONCE):
        some, lowest = agents[first : first + _AT_ONCE], ~np.uint64(0)
        if not len(ranks):
            for at in range(len(some)):  # with no branch, so on many lanes at once
                lowest = min(lowest, subkey(key, some[at]))
            if lowest > limit:
                continue
        for row in range(first, first + len(some)):
            if len(ranks):
                # An odd multiplier permutes 32-bit numbers: ties break evenly, and no two tickets are equal.
                tie_break = ((agents[row] ^ key) * np.uint64(0x9E3779B1)) & np.uint64(0xFFFFFFFF)
                ticket = np.uint64(ranks[row]) << np.uint64(32) | tie_break
            else:
                ticket = subkey(key, agents[row])
            rows[kept], tickets[kept] = row, ticket
            kept += (ticket <= limit) & (barred[row] == REGULAR)
    return kept


def _smallest(tickets: np.ndarray, count: int, rank: Rank) -> Collective[np.uint64]:
    """The count-th smallest of all partitions' tickets, found a byte at a time."""
    if rank.count == 1:
        (ordered := tickets.copy()).partition(count - 1)
        return ordered[count - 1]
    ordered, prefix = np.sort(tickets), 0
    for shift in range(56, -1, -8):
        limits = np.array([prefix + ((byte + 1) << shift) - 1 for byte in range(256)], np.uint64)
        counts = yield from all_gather(ordered.searchsorted(limits, "right"), rank)
        prefix += int(np.sum(counts, axis=0).searchsorted(count)) << shift
    return np.uint64(prefix)
