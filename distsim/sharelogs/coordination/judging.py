"""The test of a group as a whole: against strangers who meet by luck, and against the fans of one source."""

from dataclasses import dataclass
from math import exp, log

import numpy as np

from distsim.sharelogs.coordination.arrays import first_at_least
from distsim.sharelogs.coordination.bursts import Bursts, Visits
from distsim.sharelogs.coordination.chance import NEAR, log_choices, surprise
from distsim.sharelogs.coordination.membership import Roll
from distsim.sharelogs.coordination.pairs import Odds
from distsim.sharelogs.coordination.timeline import Timeline

_LEVEL, _LEVEL_FOR_FANS = 0.01, 0.05
_FEWEST_OCCASIONS = 3
_QUICKEST_FANS, _LEAST_TIGHTNESS = 0.6, 0.7
_MARGIN = 2  # some accounts are always quicker than others, so they get this many times the odds


@dataclass
class Ring:
    members: np.ndarray
    bursts: Bursts
    p_value: float
    """Allowing for the number of groups that could have been chosen."""
    tightness: float
    is_closer_than_fans: bool


def judge(line: Timeline, odds: Odds, roll: Roll, loose_pairs: int) -> Ring | None:
    """None if they may be strangers. With more `loose_pairs` of fans in a log, more look tight by luck."""
    members = roll.members
    bursts = Bursts.of(line, odds, members)
    if bursts.occasions() < _FEWEST_OCCASIONS:
        return None
    every = Bursts.possible(line, odds, members)
    visits = every.visits(members)
    chances = every.chances(visits)
    trials = _without_middles(every.trials(visits, chances))
    chance = np.maximum(chances[trials.burst], every.habits(members, visits)[trials.who])
    chance = _MARGIN * chance / (1 + (_MARGIN - 1) * chance)
    evidence = _joint_surprise(trials.burst, trials.gap <= line.within, chance)
    pool = max(bursts.regulars()[2], len(members))
    evidence -= log(len(line.account_codes)) + log_choices(pool - 1, len(members) - 1)
    if evidence < -log(_LEVEL):
        return None

    could_be_fans = every.could_be_fans(visits)
    near = int(could_be_fans[trials.burst[trials.gap <= NEAR * line.within]].sum())
    if near < np.count_nonzero(trials.gap <= line.within) / 4:  # it acts among fans, and has outdone them
        return Ring(members, bursts, exp(-evidence), _tightness(line, visits), True)
    tightness = _tightness(line, visits[could_be_fans[visits.burst]])
    luck = log_choices(roll.following, len(members)) + log(1 + loose_pairs)
    is_closer = near * _divergence(tightness, _QUICKEST_FANS) - luck >= -log(_LEVEL_FOR_FANS)
    return Ring(members, bursts, exp(-evidence), tightness, is_closer and tightness >= _LEAST_TIGHTNESS)


def _joint_surprise(burst: np.ndarray, is_hit: np.ndarray, chance: np.ndarray) -> float:
    """The ring may lie behind all that its members share, or behind some objects only, as with busy ones."""
    each = surprise(burst, is_hit, chance, burst.max(initial=0) + 1).clip(-600, 600)
    throughout = surprise(np.zeros_like(burst), is_hit, chance, 1)
    at_times = surprise(np.zeros(len(each), int), np.ones(len(each), bool), np.exp(-each), 1)
    return float(np.logaddexp(throughout, at_times)[0]) - log(2)


def _without_middles(trials: Visits) -> Visits:
    """A burst's middle share is close to itself, which proves nothing."""
    at_middle = np.flatnonzero(trials.gap == 0)
    keep = np.ones(len(trials.gap), bool)
    keep[at_middle[np.unique(trials.burst[at_middle], return_index=True)[1]]] = False
    return trials[keep]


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
