"""Every pair that shared two or more objects together, and how likely that was."""

from dataclasses import dataclass

import numpy as np

from distsim.sharelogs.coordination.arrays import blocks, each, offsets, unpacked
from distsim.sharelogs.coordination.candidates import candidate_pairs
from distsim.sharelogs.coordination.chance import CROWD, NEAR, TIGHT, one_per_occasion, surprise
from distsim.sharelogs.coordination.timeline import Timeline

_USUAL_WITHOUT_DATA, _ITS_WEIGHT = 0.1, 2
_FEW = 4


@dataclass
class Odds:
    """The chance that two sharers of an object are together."""

    of_object: np.ndarray
    usual: float
    """For an object of which nothing else is known."""
    is_stampede: np.ndarray
    """A crowd of strangers shared it all at once, so that it says nothing of any of them."""
    is_quick: np.ndarray
    """Most of its sharers were near one another, so that being near without being together is no sign."""
    shared_objects: int
    """How many have more than one sharer."""


@dataclass
class Pairs:
    one: np.ndarray
    other: np.ndarray
    together: np.ndarray
    occasions: np.ndarray
    """The separate moments at which they were together, outside stampedes."""
    near_misses: np.ndarray
    is_tight: np.ndarray
    surprise: np.ndarray


def find_pairs(line: Timeline) -> tuple[Pairs, Odds]:
    one, other = unpacked(candidate_pairs(line))
    together, repeated = np.zeros(len(one), np.uint32), np.zeros(len(line.close_pairs), np.int64)

    def count(part: slice) -> np.ndarray:
        pair, objects, _, gap = _in_common(line, one[part], other[part])
        together[part] = counts = np.bincount(pair[gap <= line.within], minlength=part.stop - part.start)
        return objects[(gap <= line.within) & (counts[pair] > 1)]

    for objects in each(count, _parts(line, one, other)):
        np.add.at(repeated, objects, 1)
    odds, size = _odds(line, repeated), np.count_nonzero(keep := together > 1)
    occasions, near_misses = np.zeros((2, size), np.uint32)
    pairs = Pairs(
        one[keep], other[keep], together[keep], occasions, near_misses, np.zeros(size, bool), np.zeros(size)
    )

    def judge(part: slice) -> None:
        pair, objects, time, gap = _in_common(line, pairs.one[part], pairs.other[part])
        chance, size = odds.of_object[objects], part.stop - part.start
        chance = np.where(gap == 0, line.unless_undated(chance, time), chance)
        trials = one_per_occasion(pair, time, gap <= line.within, chance, line.within)
        pair, objects, gap = pair[trials], objects[trials], gap[trials]
        is_hit, is_near, is_slow = gap <= line.within, gap <= NEAR * line.within, ~odds.is_quick[objects]

        def number(which: np.ndarray) -> np.ndarray:
            return np.bincount(pair[which], minlength=size)

        occasions[part], near_misses[part] = (
            number(is_hit & ~odds.is_stampede[objects]),
            number(is_near & ~is_hit),
        )
        pairs.is_tight[part] = number(is_hit & is_slow) >= TIGHT * number(is_near & is_slow)
        pairs.surprise[part] = surprise(pair, is_hit, chance[trials], size)

    list(each(judge, _parts(line, pairs.one, pairs.other)))
    return pairs, odds


def _parts(line: Timeline, one: np.ndarray, other: np.ndarray) -> list[slice]:
    return blocks(offsets(np.minimum(line.activity(one), line.activity(other))))


def _in_common(line: Timeline, one: np.ndarray, other: np.ndarray) -> tuple[np.ndarray, ...]:
    """For each object that both of a pair shared: the pair, the object, the earlier time and the gap."""
    is_quieter = line.activity(one) <= line.activity(other)
    pair, mine = line.shares_by(np.where(is_quieter, one, other))
    objects = line.object_of(mine)
    theirs = line.share_of(np.where(is_quieter, other, one)[pair], objects)
    both = np.flatnonzero(theirs >= 0)
    a, b = line.time[mine[both]], line.time[theirs[both]]
    return pair[both], objects[both], np.minimum(a, b), np.abs(a - b)


def _odds(line: Timeline, repeated: np.ndarray) -> Odds:
    """An object's own times are its yardstick, unless most of its audience keeps turning up together."""
    sharers = np.diff(line.object_starts)
    possible = sharers * (sharers - 1) / 2
    own, is_captive = line.close_pairs / np.maximum(possible, 1), repeated > possible / 2
    free = own[(sharers > 1) & ~is_captive]
    usual = (free.sum() + _USUAL_WITHOUT_DATA * _ITS_WEIGHT) / (len(free) + _ITS_WEIGHT)
    chance = np.where(is_captive & (sharers <= CROWD) | (own == 0), usual, own)
    middle_half = (
        line.time[line.object_starts[1:] - 1 - sharers // 4]
        - line.time[line.object_starts[:-1] + sharers // 4]
    )
    is_quick = (sharers > _FEW) & (middle_half <= NEAR * line.within)
    return Odds(
        chance, usual, ~is_captive & (own > 0.5) & (sharers > CROWD), is_quick, int((sharers > 1).sum())
    )
