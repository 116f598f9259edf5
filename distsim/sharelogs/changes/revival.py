"""A sign in the older stories: those of one label outgrew all stories of the other."""

import math

import numpy as np

from distsim.sharelogs.changes.cohorts import FEWEST_STORIES
from distsim.sharelogs.changes.scores import NO_DATA, TRIFLE, Sign, normal_score, student_score, tail
from distsim.sharelogs.changes.tally import Tally

_LASTING = 0.7
_BUSY = 6


def revival(tally: Tally, period: int, earlier: np.ndarray) -> Sign:
    """Against the last of the earlier periods, or against the first, which shows a slow drift."""
    earlier = earlier[tally.totals[earlier].any(axis=1)]
    signs = [_against(tally, period, other) for other in {*earlier[:1], *earlier[-1:]}]
    if not (signs := [sign for sign in signs if sign is not NO_DATA]):
        return NO_DATA
    score, effect, variance = max(signs, key=lambda sign: (abs(sign[0]), sign))
    return math.copysign(normal_score(len(signs) * tail(score)), score), effect, variance


def _against(tally: Tally, period: int, earlier: int) -> Sign:
    """Each story is compared with itself. Stories that fade say nothing, since labels fade unlike."""
    stories, is_fake, before, now = tally.paired(earlier, period)
    side = 1 if now[is_fake].sum() * before.sum() >= before[is_fake].sum() * now.sum() else -1
    rest = is_fake != (side > 0)
    start, end = tally.edges[earlier : earlier + 2]
    ours = ~rest & (tally.born[stories] <= start + (end - start) // 10) & (before + now >= _BUSY)
    gains = np.sort(np.log((now[ours] + 0.5) / (before[ours] + 0.5)))
    if len(gains) < FEWEST_STORIES or rest.sum() < 2 or gains.mean() < math.log(_LASTING):
        return NO_DATA
    had, has = before[rest].sum() + 0.5, now[rest].sum() + 0.5
    strays = (now[rest] / has - before[rest] / had) ** 2
    # A few large stories can carry the other label's growth, and then hide how far it may err.
    weights = (now[rest] / has + before[rest] / had) / 2
    floor = max(1 / has + 1 / had, gains.var() * math.fsum(weights**2))
    parts = np.array([gains.var(ddof=1) / len(gains), max(math.fsum(strays), floor)])
    variance, gain = parts.sum() + TRIFLE**2, max(gains.mean() - math.log(has / had), 0)
    freedom = variance**2 / (parts**2 / [len(gains) - 1, rest.sum() - 1]).sum()
    return side * student_score(gain / math.sqrt(variance), freedom), side * gain, variance
