"""Who belongs to a group, to judge by its bursts."""

from dataclasses import dataclass
from math import log

import numpy as np

from distsim.sharelogs.coordination.bursts import Bursts
from distsim.sharelogs.coordination.chance import NEAR, TIGHT, surprise

_BYSTANDERS, _HANGERS_ON = 0.05, 0.3  # how many of each a ring may take in by chance
_FANS = 0.5  # the part of a fan's near shares that are together
_UNSEEN_RIVALS = 0.25


@dataclass
class Roll:
    members: np.ndarray
    following: int = 0
    """The members, and all others who are at their bursts more often than chance allows."""


def call_roll(bursts: Bursts, accounts: np.ndarray) -> Roll:
    """Those of `accounts` who are at the bursts too often for strangers, and too punctually for fans."""
    within, size, most = bursts.line.within, len(accounts), len(bursts.objects)
    if most < 2:
        return Roll(accounts[:0])
    visits = bursts.visits(accounts)
    is_present, is_near = visits.gap <= within, visits.gap <= NEAR * within

    def count(which: np.ndarray) -> np.ndarray:
        return np.bincount(visits.who[which], minlength=size)

    def at_least(counts: np.ndarray) -> np.ndarray:
        return np.bincount(counts, minlength=most + 1)[::-1].cumsum()[::-1]

    is_telling = bursts.could_be_fans(visits[(count(is_present) > 1)[visits.who]])[visits.burst]
    is_tight = count(is_present & is_telling) >= TIGHT * count(is_near & is_telling)
    is_suspect = (count(is_present) > 1) & is_tight
    chances = bursts.chances(visits[is_suspect[visits.who]])
    trials = bursts.trials(visits, chances)
    is_hit = trials.gap <= within
    hits = np.bincount(trials.who[is_hit], minlength=size)
    chance = np.maximum(chances[trials.burst], bursts.habits(accounts, visits)[trials.who])
    # The more accounts could have been as lucky, the more it takes.
    rivals = (bursts.regulars() - at_least(hits[is_suspect]))[hits] + _UNSEEN_RIVALS
    follows = (hits > 1) & (surprise(trials.who, is_hit, chance, size) >= np.log(rivals) - log(_BYSTANDERS))

    near = trials[trials.gap <= NEAR * within]
    punctuality = np.exp(
        np.minimum(surprise(near.who, near.gap <= within, np.full(len(near.who), _FANS), size), 99)
    )
    is_no_fan = punctuality * _HANGERS_ON >= at_least(count(is_near)[~is_tight])[hits]
    return Roll(accounts[follows & is_suspect & is_no_fan], int(follows.sum()))
