"""Two signs in a window's new stories: more of them are fake, or the fake ones are larger.

Chance acts on stories, so each counts once, however often it was shared.
"""

import math
from functools import cache

import numpy as np

from distsim.sharelogs.changes.scores import NO_DATA, TRIFLE, Sign, fisher_score, student_score
from distsim.sharelogs.changes.tally import DAY, Tally
from distsim.sharelogs.changes.volumes import Volumes

FEWEST_STORIES = 10
_FEWEST_OF_A_LABEL = 3
_UNEQUAL = 1.5
_FAINT, CLEAR = 0.75, 2
_THIN = 0.2


class Cohorts:
    """The stories that were first shared in each period."""

    def __init__(self, tally: Tally) -> None:
        is_new, periods, born = tally.is_new, tally.periods, tally.born[tally.stories]
        last = tally.edges[:-1].copy()
        np.maximum.at(last, periods[is_new], born[is_new])
        ages, self._spans = (last[periods] - born) * is_new, np.zeros_like(last)
        np.maximum.at(self._spans, periods, ages)
        self._moments = cache(lambda oldest: tally.moments(is_new & (ages <= oldest)))
        self.counts = self._moments(math.inf)[0].astype(np.int64)
        """By period and label."""
        self._volumes, self._singles = Volumes(tally, is_new), tally.sums(is_new & (tally.shares == 1))
        self._holds_a_week = np.diff(tally.edges) > 6.9 * DAY
        is_late = 2 * (born - tally.edges[periods]) >= np.diff(tally.edges)[periods]
        self._late = tally.sums(is_new & is_late).sum(axis=1)

    def has_dried_up(self, period: int, others: np.ndarray) -> bool:
        """As at a log's end, where the few stories that look new are the slow ones."""
        usual, count = (
            np.quantile(self.counts[others].sum(axis=1), 0.5, method="lower"),
            self.counts[period].sum(),
        )
        return usual >= FEWEST_STORIES and count < _THIN * usual and self._late[period] <= _THIN * count

    def compare(self, period: int, others: np.ndarray) -> np.ndarray:
        """A column for each sign."""
        if self.has_dried_up(period, others):
            return np.transpose([NO_DATA, NO_DATA])
        signs = np.transpose([self._number(period, others), self._size(period, others)])
        (number, size), volume = signs[0], self._volumes.compare(period, others)[0]
        # A flood of tiny fake stories makes the typical one smaller. So the shares must bear a sign out.
        is_flooded = number * np.sign(size) < -CLEAR or self._has_widened(period, others)
        if volume * np.sign(size) < (CLEAR if is_flooded else _FAINT):
            signs[0, 1] = 0
        if volume * np.sign(number) < -CLEAR and size * number < 0:
            signs[0, 0] = 0
        return signs

    def _has_widened(self, period: int, others: np.ndarray) -> bool:
        """Whether either label's sizes are spread much more widely than usual."""
        counts, _, squares = self._moments(math.inf)
        usual = squares[others].sum(axis=0) / np.maximum(counts[others] - 1, 0).sum(axis=0).clip(1)
        return (squares[period] > _UNEQUAL * usual * counts[period] + TRIFLE).any()

    def _leeway(self, period: int, others: np.ndarray) -> float:
        """A variance for drift that is no change."""
        counts, means, _ = self._moments(math.inf)
        usual = counts[others].sum(axis=0).clip(1)
        growth = means[period, 0] - (counts[others, 0] * means[others, 0]).sum() / usual[0]
        # As a platform grows, its least stories come into view.
        singles = self._singles[others].sum(axis=0) / usual
        # A window that the log covers in part has some weekdays more often than others.
        days = np.maximum([self._spans[period] / DAY, self._spans[others].max() / DAY], 1)
        rhythm = (days % 7 * (7 - days % 7) / (14 * days)).max() * self._holds_a_week[period]
        return TRIFLE**2 + (growth * singles.max() * (counts[period, 0] > 0)) ** 2 + rhythm**2

    def _number(self, period: int, others: np.ndarray) -> Sign:
        """Are more of the stories fake?"""
        table = np.array([self.counts[period], self.counts[others].sum(axis=0)])
        if table.sum(axis=1).min() < FEWEST_STORIES or not table[:, 0].any():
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
        spans = self._spans
        shorter, longer = sorted((spans[period], spans[others].max()))
        others = others[spans[others] * _UNEQUAL >= shorter]
        is_uneven = shorter * _UNEQUAL < longer
        counts, means, squares = self._moments(
            2 ** (round(4 * math.log2(shorter + 1)) / 4) if is_uneven else math.inf
        )
        others = others[counts[others].min(axis=1) > 0]
        own, theirs = counts[period], counts[others]
        freedom = (theirs - 1).sum(axis=0)
        if (
            min(*own, *theirs.sum(axis=0)) < _FEWEST_OF_A_LABEL
            or min(own.sum(), theirs.sum()) < FEWEST_STORIES
        ):
            return NO_DATA
        # A viral story raises its own side's variance, and a few like-sized ones cannot lower it.
        pooled = (squares[period] + squares[others].sum(axis=0)) / (own - 1 + freedom)
        noise = np.maximum(pooled, squares[period] / (own - 1)) / own
        weights = theirs.prod(axis=1) / theirs.sum(axis=1)
        weights /= weights.sum()
        usual_noise = np.maximum(pooled, squares[others].sum(axis=0) / np.maximum(freedom, 1))
        usual_noise *= (weights[:, None] ** 2 / theirs).sum(axis=0)
        gaps = means[:, 1] - means[:, 0]
        effect = gaps[period] - (weights * gaps[others]).sum()
        variances = noise + usual_noise + self._leeway(period, others) / 2
        satterthwaite = variances.sum() ** 2 / (variances**2 / (own - 1 + freedom)).sum()
        return student_score(effect / math.sqrt(variances.sum()), satterthwaite), effect, variances.sum()
