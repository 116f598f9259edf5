"""Grow groups from the most telling pairs, and keep those that beat chance as wholes."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from distsim.progress import counted
from distsim.sharelogs.coordination.arrays import distinct, offsets, sort_with_order, spread
from distsim.sharelogs.coordination.bursts import Bursts
from distsim.sharelogs.coordination.chance import CROWD, TIGHT
from distsim.sharelogs.coordination.judging import Ring, judge
from distsim.sharelogs.coordination.membership import Roll, call_roll
from distsim.sharelogs.coordination.pairs import Odds, Pairs
from distsim.sharelogs.coordination.splitting import separate
from distsim.sharelogs.coordination.timeline import Timeline

_ROUNDS = 8
_PATIENCE = 300
_LONE_PAIR = 5  # two accounts need more occasions than this to be closer than fans
_OCCASIONS_OF_A_CROWD, _OCCASIONS_OF_A_FULL_CROWD, _FULL = 10, 5, 0.95
_SEVERAL = 3
_STRIKING = 5  # a surprise


class Search:
    def __init__(self, line: Timeline, pairs: Pairs, odds: Odds) -> None:
        self.line, self.pairs, self.odds = line, pairs, odds
        linked = np.flatnonzero(pairs.occasions > 1)
        one, other, hits, misses = (
            column[linked] for column in (pairs.one, pairs.other, pairs.occasions, pairs.near_misses)
        )
        order = sort_with_order(ends := np.concatenate([one, other]))
        self._partners = np.concatenate([other, one])[order]
        self._starts = offsets(counts := np.bincount(ends, minlength=len(line.account_codes)))
        self._is_taken, self._is_tried, self._is_fan = np.zeros((3, len(counts)), bool)
        self._has_given_up = False
        is_loose = hits < TIGHT * (hits + misses)
        self._loose_pairs = int((is_loose & (pairs.surprise[linked] > _STRIKING)).sum())
        is_certain = is_loose & (pairs.surprise[linked] > _STRIKING + np.log(len(counts)))
        self._is_fan[one[is_certain]] = self._is_fan[other[is_certain]] = True
        could_grow = (np.minimum(counts[one], counts[other]) > 1) | (hits > _LONE_PAIR)
        seeds = np.flatnonzero(could_grow & pairs.is_tight[linked])
        # Rounded, so that the order does not hang on the last bits of a sum.
        promise = (pairs.surprise[linked] + 2.0 * hits - 3.0 * misses)[seeds].round(6)
        self._seeds = linked[seeds[np.argsort(-promise, kind="stable")]]

    def rings(self) -> list[Ring]:
        """The largest first."""
        found, failures = [], 0
        for seed in self._untried():
            rings = list(self._rings_around(seed))
            found += rings
            if (failures := 0 if rings else failures + 1) == _PATIENCE:
                self._has_given_up = True
                break
        return sorted(found, key=lambda ring: (-len(ring.members), ring.members[0]))

    @cached_property
    def near_misses(self) -> tuple[int, int]:
        """After the search: how many in no ring may be fans, and how many others are seldom seen apart."""
        pairs, activity = self.pairs, self.line.activity
        often = np.flatnonzero(pairs.together >= _SEVERAL)
        one, other = pairs.one[often], pairs.other[often]
        is_close = 2 * pairs.together[often] >= np.maximum(activity(one), activity(other))
        partners = np.bincount(np.append(one[is_close], other[is_close]), minlength=len(self._is_fan))
        is_inseparable = (partners >= _SEVERAL) & ~self._is_fan
        return int((self._is_fan & ~self._is_taken).sum()), int((is_inseparable & ~self._is_taken).sum())

    def notes(self) -> list[str]:
        """What came near to being flagged."""
        stampedes, (fans, inseparable) = int(self.odds.is_stampede.sum()), self.near_misses
        notes = {
            f"Not taken as evidence: {counted(stampedes, 'object')} that an audience shared nearly all at "
            "once, as with breaking news. Their pairs are listed all the same.": stampedes,
            f"Not flagged: {counted(inseparable, 'account')} that shared much of what they did together "
            "with several others, but on too few occasions, in waves, or at midnight. Look at the pairs "
            "with the most objects together.": inseparable,
            f"Not flagged: {counted(fans, 'account')} that share soon after one another, but too loosely or "
            "too seldom to be told from the fans of one source. A longer --within may flag them.": fans,
            f"The search for rings ended when {_PATIENCE} pairs in a row, the most telling first, had led to "
            "none. A shorter --within leaves fewer pairs that met by chance.": self._has_given_up,
        }
        return [note for note, applies in notes.items() if applies]

    def _untried(self) -> Iterator[np.ndarray]:
        def is_open(ends: np.ndarray) -> np.ndarray:
            return ~self._is_tried[ends].all(axis=-1) & ~self._is_taken[ends].any(axis=-1)

        for start in range(0, len(self._seeds), 1024):
            seeds = self._seeds[start : start + 1024]
            ends = np.stack([self.pairs.one[seeds], self.pairs.other[seeds]], axis=1)
            yield from filter(is_open, ends[is_open(ends)])

    def _rings_around(self, seed: np.ndarray) -> Iterator[Ring]:
        start = np.union1d(
            np.intersect1d(self._partners_of(seed[:1]), self._partners_of(seed[1:]), True), seed
        )
        group = self._settle(start, may_grow=True)
        while self._set_aside_if_audience(group.members):
            group = self._settle(start, may_grow=True)
        self._is_tried[seed] = self._is_tried[group.members] = True
        for part in separate(self.line, self.odds, group.members) if len(group.members) else ():
            roll = group if len(part) == len(group.members) else self._settle(part, may_grow=False)
            if len(roll.members) and (ring := judge(self.line, self.odds, roll, self._loose_pairs)):
                (self._is_taken if ring.is_closer_than_fans else self._is_fan)[ring.members] = True
                yield from [ring] * ring.is_closer_than_fans

    def _set_aside_if_audience(self, members: np.ndarray) -> bool:
        """The log's public, or a crowd that meets only a few times, is no ring and would hide any in it."""
        if not len(members):
            return False
        bursts = Bursts.of(self.line, self.odds, members)
        sizes = self.line.high[bursts.middles] - self.line.low[bursts.middles]
        if bursts.are_the_publics(members):
            objects = bursts.objects
        elif len(members) > CROWD and bursts.occasions() < (
            # People miss some stories, so the very same crowd each time is known sooner for no audience.
            _OCCASIONS_OF_A_FULL_CROWD if bursts.turnout(members) >= _FULL else _OCCASIONS_OF_A_CROWD
        ):
            objects = bursts.objects[sizes > CROWD]
        else:
            return False
        self.odds.is_stampede[objects] = True
        return len(objects) > 0

    def _partners_of(self, accounts: np.ndarray) -> np.ndarray:
        """Those in no ring yet who were with one of these on two occasions."""
        partners = distinct(self._partners[spread(self._starts[accounts], self._starts[accounts + 1])[1]])
        return partners[~self._is_taken[partners]]

    def _settle(self, members: np.ndarray, may_grow: bool) -> Roll:
        """Call the roll until it stays the same. The last rounds only drop, so that it does."""
        rounds = 0
        while len(members) > 1:
            accounts = distinct(np.concatenate([members, self._partners_of(members)]))
            roll, rounds = call_roll(Bursts.of(self.line, self.odds, members), accounts), rounds + 1
            if not may_grow or rounds > _ROUNDS:
                roll.members = np.intersect1d(roll.members, members, True)
            if np.array_equal(roll.members, members):
                return roll
            members = roll.members
        return Roll(members[:0])
