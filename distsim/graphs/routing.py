"""Send each item of some arrays to a partition of its own, and bring the answers back."""

import numpy as np

from distsim.collective import Collective, Rank


class Route:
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
