"""What a group of accounts did together, and who else was there."""

from dataclasses import dataclass

import numpy as np

from distsim.sharelogs.coordination.arrays import run_offsets, spread
from distsim.sharelogs.coordination.chance import one_per_occasion
from distsim.sharelogs.coordination.pairs import Odds
from distsim.sharelogs.coordination.timeline import Timeline

_USUAL_WEIGHT = 3  # how many sharers the log's usual pace counts for, beside an object's own
_HABIT_DOUBT = 10  # objects without company, so that a small log shows no habits
_LARGEST_COUNTED = 20_000
_MOST, _FEW = 0.6, 1 / 3


@dataclass
class Visits:
    """The shares of a group's objects by some accounts."""

    who: np.ndarray
    """A position among those accounts."""
    burst: np.ndarray
    share: np.ndarray
    gap: np.ndarray
    """From the burst's middle share."""

    def __getitem__(self, keep: np.ndarray) -> "Visits":
        return Visits(self.who[keep], self.burst[keep], self.share[keep], self.gap[keep])


@dataclass
class Bursts:
    """Objects that several of a group shared, each with the middle one of those shares."""

    line: Timeline
    odds: Odds
    objects: np.ndarray
    middles: np.ndarray

    @classmethod
    def possible(cls, line: Timeline, odds: Odds, members: np.ndarray) -> "Bursts":
        """Whether or not the members were together on them."""
        shares = np.sort(line.shares_by(members)[1])
        objects = line.object_of(shares)
        ends = run_offsets(objects)
        middles = ((ends[:-1] + ends[1:] - 1) // 2)[np.diff(ends) > 1]
        middles = middles[~odds.is_stampede[objects[middles]]]
        return cls(line, odds, objects[middles], shares[middles])

    @classmethod
    def of(cls, line: Timeline, odds: Odds, members: np.ndarray) -> "Bursts":
        """Those on which they were, without the meetings of a few that any large group has by chance."""
        every = cls.possible(line, odds, members)
        visits = every.visits(members)
        sizes = np.bincount(visits.burst[visits.gap <= line.within], minlength=len(every.objects))
        real = sizes[sizes > 1]
        keep = sizes >= max(2, (real**2).sum() / max(real.sum(), 1) / 3)
        return cls(line, odds, every.objects[keep], every.middles[keep])

    def visits(self, accounts: np.ndarray) -> Visits:
        line = self.line
        who, shares = line.shares_by(accounts)
        burst = np.searchsorted(line.object_starts[self.objects], shares, "right") - 1
        ours = np.flatnonzero(shares < np.append(line.object_starts[self.objects + 1], 0)[burst])
        who, shares, burst = who[ours], shares[ours], burst[ours]
        return Visits(who, burst, shares, np.abs(line.time[shares] - line.time[self.middles][burst]))

    def chances(self, suspects: Visits) -> np.ndarray:
        """That a sharer of each object falls in its burst, to judge by all who are not under suspicion."""
        line, size = self.line, len(self.objects)
        inside = line.high[self.middles].astype(np.int64) - line.low[self.middles]
        inside -= np.bincount(suspects.burst[suspects.gap <= line.within], minlength=size)
        others = line.sharers(self.objects) - np.bincount(suspects.burst, minlength=size)
        chance = (inside + _USUAL_WEIGHT * self.odds.usual) / (others + _USUAL_WEIGHT)
        return line.unless_undated(chance, line.time[self.middles])

    def could_be_fans(self, members: Visits) -> np.ndarray:
        """Whether the group stands out on each object by being near one another, as fans would.

        It does not among many others who were as quick. There, their times are yardstick enough.
        """
        is_minority = 2 * np.bincount(members.burst, minlength=len(self.objects)) < self.line.sharers(
            self.objects
        )
        return ~(self.odds.is_quick[self.objects] & is_minority)

    def habits(self, accounts: np.ndarray, visits: Visits) -> np.ndarray:
        """The part of all other objects on which each had company. One that has on most is at any burst."""
        who, shares = self.line.shares_by(accounts)
        everywhere = np.bincount(who[self.line.has_company(shares)], minlength=len(accounts))
        here = np.bincount(visits.who[self.line.has_company(visits.share)], minlength=len(accounts))
        return (everywhere - here) / (self.odds.shared_objects - len(self.objects) + _HABIT_DOUBT)

    def turnout(self, members: np.ndarray) -> float:
        present = np.count_nonzero(self.visits(members).gap <= self.line.within)
        return present / len(members) / len(self.objects) if present else 1.0

    def are_the_publics(self, members: np.ndarray) -> bool:
        """Whether few of the members are at each, and they make most shares of the log's other objects.

        Then it is these objects that are quick, as breaking news is, and not the accounts.
        """
        line, size, visits = self.line, len(self.objects), self.visits(members)
        if self.turnout(members) >= _FEW or self.odds.shared_objects - size < _FEW * size:
            return False
        # An object with one sharer shows no pace.
        theirs = np.count_nonzero(line.sharers(line.object_of(line.shares_by(members)[1])) > 1)
        everyones = len(line.time) - (len(line.object_codes) - self.odds.shared_objects)
        return bool(theirs - len(visits.share) >= _MOST * (everyones - line.sharers(self.objects).sum()))

    def occasions(self) -> int:
        """How many bursts begin after the one before has ended."""
        count, last = 0, None
        for time in np.sort(self.line.time[self.middles]).tolist():
            if last is None or time > last + self.line.within:
                count, last = count + 1, time
        return count

    def trials(self, visits: Visits, chances: np.ndarray) -> Visits:
        within, time = self.line.within, self.line.time[visits.share]
        return visits[one_per_occasion(visits.who, time, visits.gap <= within, chances[visits.burst], within)]

    def regulars(self) -> np.ndarray:
        """At most how many accounts shared at least 0, 1, 2, … of the objects, at any time."""
        line, sharers = self.line, self.line.sharers(self.objects)
        small = self.objects[sharers <= _LARGEST_COUNTED]
        accounts = np.sort(line.account[spread(line.object_starts[small], line.object_starts[small + 1])[1]])
        exactly = np.bincount(np.diff(run_offsets(accounts)), minlength=len(small) + 1)
        # Going through a viral story for each group would be quadratic, so anyone may have shared those.
        anyone = np.full(len(self.objects) - len(small) + 1, min(sharers.sum(), len(line.account_codes)))
        return np.concatenate([anyone, exactly[::-1].cumsum()[::-1][1:]])
