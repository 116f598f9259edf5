"""Grow groups from the most telling pairs, and keep those that beat chance as wholes."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import log

import numpy as np

from distsim.sharelogs.coordination.arrays import distinct, offsets, sort_with_order, spread
from distsim.sharelogs.coordination.bursts import Bursts
from distsim.sharelogs.coordination.chance import NEAR, TIGHT, surprise
from distsim.sharelogs.coordination.judging import Ring, judge
from distsim.sharelogs.coordination.pairs import Odds, Pairs
from distsim.sharelogs.coordination.splitting import separate
from distsim.sharelogs.coordination.timeline import Timeline

_BYSTANDERS = 0.05  # how many a ring may take in by chance
_ROUNDS = 8
_PATIENCE = 300
_LONE_PAIR = 5  # two accounts need this many occasions to be closer than fans


@dataclass
class Roll:
    members: np.ndarray
    following: int
    """The members, and all others who are at their bursts more often than chance allows."""


class Search:
    def __init__(self, line: Timeline, pairs: Pairs, odds: Odds) -> None:
        self.line, self.pairs, self.odds = line, pairs, odds
        linked = np.flatnonzero(pairs.occasions > 1)
        one, other = pairs.one[linked], pairs.other[linked]
        order = sort_with_order(ends := np.concatenate([one, other]))
        self._partners = np.concatenate([other, one])[order]
        self._starts = offsets(counts := np.bincount(ends, minlength=len(line.account_codes)))
        self._is_taken = np.zeros(len(counts), bool)
        self._shared_objects = np.count_nonzero(np.diff(line.object_starts) > 1)
        has_promise = (np.minimum(counts[one], counts[other]) > 1) | (pairs.occasions[linked] >= _LONE_PAIR)
        seeds = linked[has_promise & pairs.is_tight[linked]]
        # Rounded, so that the order does not hang on the last bits of a sum.
        promise = (pairs.surprise[seeds] + 2 * pairs.occasions[seeds]).round(6)
        self._seeds = seeds[np.argsort(-promise, kind="stable")]

    def rings(self) -> list[Ring]:
        """The largest first."""
        found, is_tried, failures = [], np.zeros_like(self._is_taken), 0
        for one, other in self._untried(is_tried):
            first, second = (self.partners(np.array([account])) for account in (one, other))
            group = self._settle(np.union1d(np.intersect1d(first, second, True), [one, other]), may_grow=True)
            is_tried[[one, other]] = is_tried[group.members] = True
            failures += 1
            for part in separate(self.line, self.odds, group.members):
                roll = group if len(part) == len(group.members) else self._settle(part, may_grow=False)
                if ring := judge(self.line, self.odds, roll.members, roll.following):
                    found.append(ring)
                    self._is_taken[ring.members], failures = True, 0
            if failures == _PATIENCE:
                break
        return sorted(found, key=lambda ring: (-len(ring.members), ring.members[0]))

    def _untried(self, is_tried: np.ndarray) -> Iterator[tuple[int, int]]:
        for start in range(0, len(self._seeds), 1024):
            seeds = self._seeds[start : start + 1024]
            ends = np.stack([self.pairs.one[seeds], self.pairs.other[seeds]], axis=1)
            for pair in ends[~is_tried[ends].all(axis=1) & ~self._is_taken[ends].any(axis=1)]:
                if not (is_tried[pair].all() or self._is_taken[pair].any()):
                    yield pair[0], pair[1]

    def partners(self, accounts: np.ndarray) -> np.ndarray:
        """Those in no ring yet who were with one of these on two occasions."""
        partners = distinct(self._partners[spread(self._starts[accounts], self._starts[accounts + 1])[1]])
        return partners[~self._is_taken[partners]]

    def _settle(self, members: np.ndarray, may_grow: bool) -> Roll:
        """Call the roll until it stays the same. The last rounds only drop, so that it does."""
        rounds = 0
        while len(members) > 1:
            roll, rounds = self._call(members), rounds + 1
            if not may_grow or rounds > _ROUNDS:
                roll.members = np.intersect1d(roll.members, members, True)
            if np.array_equal(roll.members, members):
                return roll
            members = roll.members
        return Roll(members[:0], 0)

    def _call(self, members: np.ndarray) -> Roll:
        """Who belongs, to judge by the bursts of these accounts."""
        line, bursts = self.line, Bursts.of(self.line, self.odds, members)
        if len(bursts.objects) < 2:
            return Roll(members[:0], 0)
        accounts = distinct(np.concatenate([members, self.partners(members)]))
        visits, size = bursts.visits(accounts), len(accounts)
        present = np.bincount(visits.who[visits.gap <= line.within], minlength=size)
        near = np.bincount(visits.who[visits.gap <= NEAR * line.within], minlength=size)
        is_suspect = (present > 1) & (present >= TIGHT * near)
        chances = bursts.chances(visits[is_suspect[visits.who]])
        trials = bursts.trials(visits, chances)
        is_hit = trials.gap <= line.within
        hits = np.bincount(trials.who[is_hit], minlength=size)
        # An account that is quick to share nearly everything is at any group's bursts.
        who, shares = line.shares_by(accounts)
        elsewhere = np.bincount(who[line.has_company(shares)], minlength=size) - present
        habit = elsewhere / (self._shared_objects - len(bursts.objects) + 1)
        evidence = surprise(trials.who, is_hit, np.maximum(chances[trials.burst], habit[trials.who]), size)
        # The more accounts could have been as lucky, the more it takes.
        suspects = np.bincount(hits[is_suspect], minlength=len(bursts.objects) + 1)[::-1].cumsum()[::-1]
        rivals = (bursts.regulars() - suspects)[hits] + 1
        follows = (hits > 1) & (evidence >= np.log(rivals) - log(_BYSTANDERS))
        return Roll(accounts[follows & is_suspect], int(follows.sum()))
