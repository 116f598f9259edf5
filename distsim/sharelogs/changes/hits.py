"""A sign in the largest stories: too many of the largest fake ones so far are this window's."""

import math

import numpy as np

from distsim.sharelogs.changes.scores import normal_score
from distsim.sharelogs.changes.tally import Tally

_FEWEST, _MOST = 4, 20
_LOOKS = 5
"""The counts between those two overlap, and are worth about this many separate tests."""
_YARDSTICK = 10


class Hits:
    def __init__(self, tally: Tally) -> None:
        order = np.lexsort((-tally.shares.astype(np.int64), classes := 2 * tally.periods + tally.is_fake))
        places = np.arange(len(order)) - np.searchsorted(classes[order], classes[order])
        tops, leading = np.full((2 * len(tally.totals), _MOST), -np.inf), order[places < _MOST]
        tops[classes[leading], places[places < _MOST]] = np.log(tally.shares[leading])
        self._fake, self._scales = tops[1::2], tops[::2, :_YARDSTICK].clip(0).mean(axis=1)
        self._counts = tally.sums(np.ones(len(order)))[:, 1]

    def score(self, period: int, others: np.ndarray) -> float:
        others, ours = others[self._counts[others] > 0], self._fake[period]
        if not len(others):
            return 0
        # Earlier stories grow as the largest real ones have.
        growth = (self._scales[period] - self._scales[others]).clip(0)
        theirs = np.sort((self._fake[others] + growth[:, None]).ravel())
        ranks = np.arange(1, _MOST + 1) + len(theirs) - np.searchsorted(theirs, ours - 1e-9)
        count = self._counts[period]
        part = max(1 / (len(others) + 1), count / (count + self._counts[others].sum()))
        chances = (
            sum(math.comb(rank, k) * part**k * (1 - part) ** (rank - k) for k in range(hits, rank + 1))
            for hits, rank in enumerate(ranks.tolist(), 1)
            if hits >= _FEWEST and rank <= _MOST
        )
        return normal_score(_LOOKS * min(chances, default=1))
