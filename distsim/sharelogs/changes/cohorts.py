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
_FAINT, _CLEAR = 0.75, 2
_UNITS = 2**20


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
        counts, sums, squares = (self._sums(self._log_sizes**power).sum(axis=1) for power in range(3))
        means = sums / (counts := np.maximum(counts, 1))
        caps = means + 2 * np.sqrt(np.maximum(squares / counts - means**2, 0))
        sizes = np.exp(np.minimum(self._log_sizes, caps[periods]))
        sizes /= (self._sums(sizes).sum(axis=1) / counts)[periods]
        self._volumes = self._sums(sizes), self._sums(sizes**2)
        self._singles = self._sums(self._log_sizes == 0)

    def compare(self, period: int, others: np.ndarray) -> np.ndarray:
        """A column for each sign."""
        signs = np.transpose([self._number(period, others), self._size(period, others)])
        (number, size), volume = signs[0], self._volume(period, others)
        # A flood of tiny fake stories makes the typical one smaller. So the shares must bear a sign out.
        is_flooded = number * np.sign(size) < -_CLEAR or self._has_widened(period, others)
        if volume * np.sign(size) < (_CLEAR if is_flooded else _FAINT):
            signs[0, 1] = 0
        if volume * np.sign(number) < -_CLEAR and size * number < 0:
            signs[0, 0] = 0
        return signs

    def _has_widened(self, period: int, others: np.ndarray) -> bool:
        """Whether either label's sizes are spread much more widely than usual."""
        counts, _, squares = self._moments(math.inf)
        usual = squares[others].sum(axis=0) / np.maximum(counts[others] - 1, 0).sum(axis=0).clip(1)
        return (squares[period] > _UNEQUAL * usual * counts[period] + TRIFLE).any()

    def _leeway(self, period: int, others: np.ndarray) -> float:
        """A variance for drift that is no change: as a platform grows, its least stories come into view."""
        counts, means, _ = self._moments(math.inf)
        usual = counts[others].sum(axis=0).clip(1)
        growth = means[period, 0] - (counts[others, 0] * means[others, 0]).sum() / usual[0]
        singles = self._singles[others].sum(axis=0) / usual
        return TRIFLE**2 + (growth * singles.max() * (counts[period, 0] > 0)) ** 2

    def _volume(self, period: int, others: np.ndarray) -> float:
        """The score of the change in fake shares beside real ones, with the largest stories cut down."""
        sums, squares = (np.array([part[period], part[others].sum(axis=0)]) + 0.5 for part in self._volumes)
        now, usual = np.diff(np.log(sums)).ravel()
        return (now - usual) / math.sqrt((squares / sums**2).sum())

    def _number(self, period: int, others: np.ndarray) -> Sign:
        """Are more of the stories fake?"""
        table = np.array([self.counts[period], self.counts[others].sum(axis=0)])
        if table.sum(axis=1).min() < FEWEST_STORIES:
            return NO_DATA
        now, usual = np.diff(np.log(table + 0.5)).ravel()
        variance = (1 / (table + 0.5)).sum()
        score = fisher_score(*table.ravel().tolist())
        return score * math.sqrt(variance / (variance + self._leeway(period, others))), now - usual, variance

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
        effect, variances = (
            gaps[period] - (weights * gaps[others]).sum(),
            noise + usual_noise + self._leeway(period, others) / 2,
        )
        satterthwaite = variances.sum() ** 2 / (variances**2 / (own - 1 + freedom)).sum()
        return student_score(effect / math.sqrt(variances.sum()), satterthwaite), effect, variances.sum()

    def _find_moments(self, oldest: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """By period and label: the count, mean and squared deviations of the log sizes."""
        is_young = self._ages <= oldest
        counts, sums, squares = (self._sums(is_young * self._log_sizes**power) for power in range(3))
        means = sums / np.maximum(counts, 1)
        return counts, means, np.maximum(squares - means * sums, 0)

    def _sums(self, values: np.ndarray) -> np.ndarray:
        """By period and label, in whole units, which add up alike in any order."""
        return (
            np.bincount(self._classes, np.round(values * _UNITS), 2 * len(self.spans)).reshape(-1, 2) / _UNITS
        )
