"""The fake shares beside the real ones. They are too noisy to show much, but check what the stories show."""

import math

import numpy as np

from distsim.sharelogs.changes.scores import Sign
from distsim.sharelogs.changes.tally import Tally


class Volumes:
    """Of some cells, with each window's largest cut down, and its mean size made 1."""

    def __init__(self, tally: Tally, is_chosen: np.ndarray) -> None:
        counts, means, squares = tally.moments(is_chosen)
        caps = np.exp(means + 2 * np.sqrt(squares / counts.clip(1))).max(axis=1)
        sizes = is_chosen * np.minimum(tally.shares, caps[tally.periods])
        sizes /= (tally.sums(sizes).sum(axis=1) / counts.sum(axis=1).clip(1)).clip(1)[tally.periods]
        self._parts = tally.sums(sizes), tally.sums(sizes**2)

    def compare(self, period: int, others: np.ndarray) -> Sign:
        sums, squares = (np.array([part[period], part[others].sum(axis=0)]) + 0.5 for part in self._parts)
        (now, usual), variance = np.diff(np.log(sums)).ravel(), (squares / sums**2).sum()
        return (now - usual) / math.sqrt(variance), now - usual, variance
