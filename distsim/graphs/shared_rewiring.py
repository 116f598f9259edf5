"""Rewiring when partitions share the graph, with the same result as `rewiring.rewire`."""

import numpy as np

from distsim.collective import Collective, Rank, all_gather
from distsim.graphs.adjacency import Graph
from distsim.graphs.rewiring import Swaps, pick, prepare, refuse_existing, refuse_repeats
from distsim.graphs.routing import Delivery


def prepare_partition(graph: Graph, fraction: float, seed: int, rank: Rank) -> Collective[Swaps]:
    """Number this partition's links as they are numbered in the whole graph."""
    agents = graph.agents
    first_rows = np.flatnonzero(np.diff(agents, prepend=agents[:1]) != 1)
    local = np.append(graph.starts[first_rows], len(graph.speakers))

    # Each partition adds up the runs of consecutive agents that begin in one range.
    delivery = Delivery(agents[first_rows].astype(np.int64) * rank.count // graph.nodes, rank)
    order = np.argsort((yield from delivery.send(agents[first_rows])))
    lengths = yield from delivery.send(np.diff(local))
    totals = yield from all_gather(int(lengths.sum()), rank)
    numbers = np.empty_like(lengths)
    numbers[order] = sum(totals[: rank.index]) + np.cumsum(lengths[order]) - lengths[order]
    numbers = yield from delivery.answer(numbers)
    return prepare(graph, fraction, seed, np.column_stack([local, np.append(numbers, sum(totals))]))


def rewire_partition(graph: Graph, work: Swaps, tick: int, rank: Rank) -> Collective[int]:
    """Rewire `graph.speakers` in place after that tick. Returns the refusals in the whole graph."""
    count = pick(work, tick)
    picks, ranks, allowed = work.picks[:count], work.ranks[:count], work.allowed[:count]

    # The two halves of a pair meet at the partition that holds their range of ranks.
    span = 2 * (work.pairs // rank.count + 1)
    delivery = Delivery(ranks // span, rank)
    met = (yield from delivery.send(ranks)) - rank.index * span
    arrival = np.empty(len(met), np.intp)
    arrival[met] = np.arange(len(met))
    partners = arrival[met ^ 1]

    def from_partner(values: np.ndarray) -> Collective[np.ndarray]:
        arrived = yield from delivery.send(values)
        return (yield from delivery.answer(arrived[partners]))

    work.offers[:count] = yield from from_partner(graph.speakers[picks])
    refuse_existing(graph.starts, graph.speakers, work, count)
    allowed &= yield from from_partner(allowed)
    refuse_repeats(work, count)
    allowed &= yield from from_partner(allowed)
    graph.speakers[picks[allowed]] = work.offers[:count][allowed]
    changed = yield from all_gather(int(allowed.sum()), rank)
    return work.pairs - sum(changed) // 2
