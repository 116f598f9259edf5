"""Carry arrays between partitions: every agent's value to all, or each item to one and its answer back."""

import numpy as np

from distsim.collective import Collective, Rank, all_gather
from distsim.graphs.adjacency import Graph


def everyones(values: np.ndarray, graph: Graph, rank: Rank) -> Collective[np.ndarray]:
    """All agents' values by agent number, from each partition's by row. A lone partition's are not copied."""
    if rank.count == 1:
        return values
    whole = np.empty((graph.nodes, *values.shape[1:]), values.dtype)
    for agents, part in (yield from all_gather((graph.agent_range or graph.agents, values), rank)):
        whole[agents] = part
    return whole


class Delivery:
    """Items arrive in the order of the partitions that sent them, each sender's in its own order."""

    def __init__(self, destinations: np.ndarray, rank: Rank) -> None:
        destinations = destinations.astype(np.min_scalar_type(rank.count), copy=False)
        self._order = np.argsort(destinations, kind="stable")
        self._cuts = destinations[self._order].searchsorted(
            np.arange(1, rank.count, dtype=destinations.dtype)
        )
        self._arrival_cuts = np.empty(0, np.int64)

    def send(self, values: np.ndarray) -> Collective[np.ndarray]:
        inbox = yield np.split(values[self._order], self._cuts)
        self._arrival_cuts = np.cumsum([len(part) for part in inbox[:-1]], dtype=np.int64)
        return np.concatenate(inbox)

    def answer(self, answers: np.ndarray) -> Collective[np.ndarray]:
        """Takes one answer per item that arrived; gives one per item that was sent."""
        received = np.concatenate((yield np.split(answers, self._arrival_cuts)))
        in_order = np.empty_like(received)
        in_order[self._order] = received
        return in_order
