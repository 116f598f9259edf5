"""How strongly hits and misses speak against chance. A surprise of s is a p-value of at most exp(-s)."""

from math import lgamma, log

import numpy as np

from distsim.sharelogs.coordination.arrays import packed
from distsim.sharelogs.shares import starts_run

NEAR = 10
"""Shares this many times --within apart may both answer one prompt, as those of a source's fans do."""
TIGHT = 2 / 3
"""The least part of a member's near shares that are together."""
CROWD = 100
"""More accounts than this may be a source's whole audience, woken by one notification."""

_DILIGENCE = (1.0, 0.6, 0.15)


def surprise(owner: np.ndarray, is_hit: np.ndarray, chance: np.ndarray, owners: int) -> np.ndarray:
    """For each owner of some trials, the log of a likelihood ratio whose mean under chance is at most 1.

    The alternative is that a trial is made a hit on purpose: always, often or now and then.
    """
    gain = is_hit / chance
    with np.errstate(divide="ignore"):
        logs = [np.bincount(owner, np.log(1 - rate + rate * gain), owners) for rate in _DILIGENCE]
    return np.logaddexp.reduce(logs) - log(len(_DILIGENCE))


def one_per_occasion(
    owner: np.ndarray, time: np.ndarray, is_hit: np.ndarray, chance: np.ndarray, within: int
) -> np.ndarray:
    """The trials that count: an owner's best in each stretch of `within`.

    A post's link and hashtags, or a thread that is passed on at one sitting, come from one decision.
    """
    cell = time // max(within, 1)
    keys = packed(owner, (cell - cell.min(initial=np.iinfo(np.int64).max)) % (1 << 32))
    if starts_run(np.sort(keys)).all():
        return np.arange(len(keys))
    order = np.lexsort((chance, ~is_hit, keys))
    return np.sort(order[starts_run(keys[order])])


def log_choices(pool: int, chosen: int) -> float:
    return lgamma(pool + 1) - lgamma(chosen + 1) - lgamma(pool - chosen + 1)
