"""The four signs that a window differs from others."""

import math
from typing import NamedTuple, Self

import numpy as np

from distsim.sharelogs.changes.cohorts import CLEAR, Cohorts
from distsim.sharelogs.changes.hits import Hits
from distsim.sharelogs.changes.revival import revival
from distsim.sharelogs.changes.scores import NO_DATA
from distsim.sharelogs.changes.tally import Tally
from distsim.sharelogs.changes.volumes import Volumes

NUMBER, SIZE, REVIVAL, HITS = range(4)

_CROWDED = _STRIKING = 3
_GAP = 0.5
_CONTRARY = math.log(1.3)


class Signs(NamedTuple):
    """By NUMBER, SIZE, REVIVAL and HITS. Positive is towards fake, and NaN is for want of data."""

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
        self.new, self._hits, self._crowding = Cohorts(tally), Hits(tally), _crowding(tally)
        self._volumes = Volumes(tally, np.ones_like(tally.is_new))
        largest = np.zeros_like(tally.totals)
        np.maximum.at(largest, (tally.periods, tally.is_fake.astype(int)), tally.shares)
        self._without_largest = tally.totals - largest

    def compare(self, period: int, others: np.ndarray) -> Signs:
        """`others` are periods, in order."""
        if not self._tally.totals[others].any() or (
            len(others) > 1 and self.new.has_dried_up(period, others)
        ):
            return Signs(*np.transpose([NO_DATA] * 4))
        trusted = self._trusted(period, others)
        new = self.new.compare(period, trusted if len(trusted) else others)
        old = revival(self._tally, period, others[others < period])
        volume, *of_volume = self._volumes.compare(period, others)
        hits = self._hits.score(period, others) * (volume > CLEAR)
        signs = Signs(*np.column_stack([new, old, [hits, *of_volume]]))
        if np.isnan(signs.scores[:HITS]).all() and hits < _STRIKING:
            signs.scores[HITS] = np.nan
        if not len(trusted):  # the shares of all stories do not mind which pass for new
            signs = signs.checked_by(signs._replace(scores=np.array([volume, volume, np.nan, np.nan])))
        # Whatever the stories show, it is no decrease while the fake part of the shares rises far.
        shares = np.array([self._without_largest[period], self._without_largest[others].sum(axis=0)])
        now, usual = np.diff(np.log(shares + 0.5)).ravel()
        signs.scores[np.sign(signs.scores) * (now - usual) < -_CONTRARY] = 0
        return signs

    def _trusted(self, period: int, others: np.ndarray) -> np.ndarray:
        """Those whose new stories can be compared. After a log's start or a gap, older ones pass for new."""
        shares = self._tally.totals.sum(axis=1)
        lately = shares[max(period - 2, self._tally.periods[0] + 1) : period]
        if (lately < _GAP * np.median(shares[others])).any():
            return others[:0]
        seen = [(until, is_crowded) for until, is_crowded in self._crowding if until <= period]
        if not (crowded := [until for until, is_crowded in seen if is_crowded]):
            return others
        return others[:0] if seen[-1][1] else others[others > crowded[-1]]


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
