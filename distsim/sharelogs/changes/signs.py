"""The three signs that a window differs from others."""

import math
from typing import NamedTuple, Self

import numpy as np

from distsim.sharelogs.changes.cohorts import FEWEST_STORIES, Cohorts
from distsim.sharelogs.changes.scores import NO_DATA, TRIFLE, Sign
from distsim.sharelogs.changes.tally import Tally

NUMBER, SIZE, REVIVAL = range(3)

_LASTING = 0.7
_BUSY = 3
_CROWDED = 3
_WHOLE = 0.8


class Signs(NamedTuple):
    """By NUMBER, SIZE and REVIVAL. Positive is towards fake, and NaN is for want of data."""

    scores: np.ndarray
    effects: np.ndarray
    """The logarithm of the factor by which fake gained on real."""
    variances: np.ndarray

    def checked_by(self, other: Self) -> Self:
        """What both comparisons show, or this one alone where the other lacks the data."""
        is_weaker = other.scores * np.sign(self.scores) < abs(self.scores)
        weaker = np.where(other.scores * self.scores > 0, other.scores, 0)
        return self._replace(scores=np.where(is_weaker, weaker, self.scores))


class Comparer:
    def __init__(self, tally: Tally) -> None:
        self._tally = tally
        self.new, self._active = Cohorts(tally, tally.is_new), Cohorts(tally, np.ones_like(tally.is_new))
        self._crowding = _crowding(tally)

    def compare(self, period: int, others: np.ndarray) -> Signs:
        """`others` are periods, in order."""
        revival = self._revival(period, others)

        def among(cohorts: Cohorts, periods: np.ndarray) -> Signs:
            return Signs(*np.column_stack([cohorts.compare(period, periods), revival]))

        # In a log that begins amid stories, the older ones at first pass for new.
        seen = [(until, is_crowded) for until, is_crowded in self._crowding if until <= period]
        if not (crowded := [until for until, is_crowded in seen if is_crowded]):
            return among(self.new, others)
        if not seen[-1][1] and len(later := others[others > crowded[-1]]):
            return among(self.new, later)
        # A count of all stories that were shared does not mind that, in windows of like length.
        if self.new.spans[first := self._tally.periods[0]] < _WHOLE * self.new.spans[period]:
            others = others[others > first]
        return among(self.new, others).checked_by(among(self._active, others))

    def _revival(self, period: int, others: np.ndarray) -> Sign:
        """Did one label's older stories outgrow all of the other's? Stories that fade say nothing."""
        earlier = others[others < period]
        if not len(earlier):
            return NO_DATA
        stories, is_fake, before, now = self._tally.paired(earlier[-1], period)
        is_old = self._tally.born_in[stories] < earlier[-1]
        if (leaning := now[is_fake].sum() * before.sum() - before[is_fake].sum() * now.sum()) < 0:
            is_fake = ~is_fake
        ours, rest = is_fake & is_old, ~is_fake
        base, their_base = before[ours].sum(), before[rest].sum()
        least = max(_LASTING * base, _BUSY * ours.sum())
        if ours.sum() < FEWEST_STORIES or not their_base or now[ours].sum() < least:
            return NO_DATA
        growth = max(now[rest].sum() / their_base, _LASTING)
        excess = now - growth * before
        variance = math.fsum(excess[ours] ** 2) + math.fsum(excess[rest] ** 2) * (base / their_base) ** 2
        expected = growth * base
        variance = (variance + 1) / (expected + 1) ** 2 + TRIFLE**2
        gain = max(now[ours].sum() - expected, 0) / (expected + 1)
        side = np.sign(leaning)
        return side * gain / math.sqrt(variance), side * math.log1p(gain), variance / (1 + gain) ** 2


def _crowding(tally: Tally) -> list[tuple[int, bool]]:
    """For ever longer openings of the log: the period in which each ends, and if stories crowd its start."""
    times = np.sort(tally.born[tally.stories[tally.is_new]])
    periods, times = tally.periods[tally.is_new], times - times[:1]
    found, start, end = [], 0.0, 4.0 * times[times > 0][:1].sum()
    while end and end <= times[-1]:
        skipped, early, whole = np.searchsorted(times, [start, start + (end - start) / 4, end])
        count = whole - skipped
        is_crowded = early - skipped - count / 4 > _CROWDED * math.sqrt(count * 3 / 16) + 1
        found.append((periods[whole], is_crowded))
        start, end = end / 2 if is_crowded else start, 2 * end  # one crowd is not counted twice
    return found
