"""Two signs in a window's stories: more of them are fake, or the fake ones are larger.

Chance acts on stories, so each counts once, however often it was shared.
"""

import math
from functools import cache

import numpy as np

from distsim.sharelogs.changes.scores import NO_DATA, TRIFLE, Sign, fisher_score, student_score
from distsim.sharelogs.changes.tally import Tally

FEWEST_STORIES = 10
_FEWEST_OF_A_LABEL = 5
_UNEQUAL = 1.5


class Cohorts:
    """The stories of each period, as chosen among the tally's cells."""

    def __init__(self, tally: Tally, is_chosen: np.ndarray) -> None:
        periods, born = tally.periods[is_chosen], tally.born[tally.stories[is_chosen]]
        self._classes = 2 * periods + tally.is_fake[is_chosen]
        self._log_sizes = np.log(tally.shares[is_chosen])
        last = np.full(len(tally.totals), np.iinfo(np.int64).min)
        np.maximum.at(last, periods, born)
        self._ages = np.where(tally.is_new[is_chosen], last[periods] - born, 0)
        self.spans = np.zeros_like(last)
        """The time from each period's first new story to its last."""
        np.maximum.at(self.spans, periods, self._ages)
        self._moments = cache(self._find_moments)
        self.counts = self._moments(math.inf)[0].astype(np.int64)
        """The real and the fake stories of each period."""

    def compare(self, period: int, others: np.ndarray) -> np.ndarray:
        """A column for each sign."""
        scores, effects, _ = signs = np.transpose([self._number(period, others), self._size(period, others)])
        scores[scores * np.nansum(effects) < 0] = 0  # twice the stories at a third of the size is no gain
        return signs

    def _number(self, period: int, others: np.ndarray) -> Sign:
        """Are more of the stories fake?"""
        table = np.array([self.counts[period], self.counts[others].sum(axis=0)])
        if table.sum(axis=1).min() < FEWEST_STORIES:
            return NO_DATA
        now, usual = np.diff(np.log(table + 0.5)).ravel()
        variance = (1 / (table + 0.5)).sum()
        score = fisher_score(*table.ravel().tolist())
        return score * math.sqrt(variance / (variance + TRIFLE**2)), now - usual, variance

    def _size(self, period: int, others: np.ndarray) -> Sign:
        """Did fake stories gain on real ones in size? Growth of the platform lifts both alike."""
        others = others[self.counts[others].min(axis=1) > 0]
        if not len(others):
            return NO_DATA
        # Slow stories look small in a short window, so only stories that had about as long are compared.
        spans = self.spans
        shorter, longer = sorted((spans[period], spans[others].max()))
        others = others[spans[others] * _UNEQUAL >= shorter]
        is_uneven = 0 < shorter * _UNEQUAL < longer
        counts, means, squares = self._moments(
            2 ** (round(4 * math.log2(shorter)) / 4) if is_uneven else math.inf
        )
        others = others[counts[others].min(axis=1) > 0]
        own, theirs = counts[period], counts[others]
        freedom = (theirs - 1).sum(axis=0)
        if min(*own, *theirs.sum(axis=0)) < _FEWEST_OF_A_LABEL:
            return NO_DATA
        # A viral story raises its own side's variance, and a few like-sized ones cannot lower it.
        pooled = (squares[period] + squares[others].sum(axis=0)) / (own - 1 + freedom)
        noise = np.maximum(pooled, squares[period] / (own - 1)) / own
        weights = theirs.prod(axis=1) / theirs.sum(axis=1)
        weights /= weights.sum()
        usual_noise = np.maximum(pooled, squares[others].sum(axis=0) / np.maximum(freedom, 1))
        usual_noise *= (weights[:, None] ** 2 / theirs).sum(axis=0)
        gaps = means[:, 1] - means[:, 0]
        effect, variances = gaps[period] - (weights * gaps[others]).sum(), noise + usual_noise + TRIFLE**2 / 2
        satterthwaite = variances.sum() ** 2 / (variances**2 / (own - 1 + freedom)).sum()
        return student_score(effect / math.sqrt(variances.sum()), satterthwaite), effect, variances.sum()

    def _find_moments(self, oldest: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """By period and label: the count, mean and squared deviations of the log sizes."""
        is_young = self._ages <= oldest
        classes, sizes = self._classes[is_young], self._log_sizes[is_young]
        # Whole units add up alike in any order.
        counts, sums, squares = (
            np.bincount(classes, np.round(sizes**power * 2**20), 2 * len(self.spans)).reshape(-1, 2) / 2**20
            for power in range(3)
        )
        means = sums / np.maximum(counts, 1)
        return counts, means, np.maximum(squares - means * sums, 0)
