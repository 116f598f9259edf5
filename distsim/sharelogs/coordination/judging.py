"""The test of a group as a whole: against strangers who meet by luck, and against the fans of one source."""

from dataclasses import dataclass
from math import exp, log

import numpy as np

from distsim.sharelogs.coordination.arrays import first_at_least
from distsim.sharelogs.coordination.bursts import Bursts, Visits
from distsim.sharelogs.coordination.chance import NEAR, TIGHT, log_choices, surprise
from distsim.sharelogs.coordination.pairs import Odds
from distsim.sharelogs.coordination.timeline import Timeline

_LEVEL, _LEVEL_FOR_FANS = 0.01, 0.05
_FEWEST_OCCASIONS = 3
_FANS = 0.5  # the part of fans' near shares that may be together


@dataclass
class Ring:
    members: np.ndarray
    bursts: Bursts
    p_value: float
    """Allowing for the number of groups that could have been chosen."""
    tightness: float


def judge(line: Timeline, odds: Odds, members: np.ndarray, following: int) -> Ring | None:
    """`following` counts the members and their hangers-on, from whom luck could have picked a tight few."""
    if len(members) < 2:
        return None
    bursts = Bursts.of(line, odds, members)
    if _occasions(line, bursts) < _FEWEST_OCCASIONS:
        return None
    every = Bursts.possible(line, odds, members)
    visits = every.visits(members)
    chances = every.chances(visits)
    trials = every.trials(visits, chances)
    # The middle share is close to itself. Which of several at its instant that is must not matter.
    at_middle = np.flatnonzero(trials.gap == 0)
    is_trial = np.ones(len(trials.gap), bool)
    is_trial[at_middle[np.unique(trials.burst[at_middle], return_index=True)[1]]] = False
    trials = trials[is_trial]
    evidence = surprise(np.zeros_like(trials.who), trials.gap <= line.within, chances[trials.burst], 1)[0]
    pool = max(bursts.regulars()[2], len(members))
    evidence -= log(len(line.account_codes)) + log_choices(pool - 1, len(members) - 1)

    tightness = _tightness(line, visits)
    beyond_fans = np.count_nonzero(trials.gap <= NEAR * line.within) * _divergence(tightness, _FANS)
    beyond_fans -= log_choices(following, len(members))
    if evidence < -log(_LEVEL) or tightness < TIGHT or beyond_fans < -log(_LEVEL_FOR_FANS):
        return None
    return Ring(members, bursts, exp(-evidence), tightness)


def _occasions(line: Timeline, bursts: Bursts) -> int:
    """How many bursts begin after the one before has ended."""
    count, last = 0, None
    for time in np.sort(line.time[bursts.middles]).tolist():
        if last is None or time > last + line.within:
            count, last = count + 1, time
    return count


def _tightness(line: Timeline, visits: Visits) -> float:
    """Of the pairs of members who shared an object near one another, the part that were together."""
    visits = visits[visits.share.argsort()]
    time, following = line.time[visits.share], np.arange(1, len(visits.share) + 1)
    ends = np.searchsorted(visits.burst, visits.burst, "right")
    together, near = (
        (first_at_least(time, following, ends, time + n * line.within + 1) - following).sum()
        for n in (1, NEAR)
    )
    return float(together / near)


def _divergence(seen: float, expected: float) -> float:
    return sum(p * log(p / q) for p, q in [(seen, expected), (1 - seen, 1 - expected)] if p)
