"""The pairs of accounts that may have shared two objects together, found without listing a viral story's.

There are two ways to an object's pairs. A quiet object lists them all, and those that turn up twice are
kept. A crowded one lists the other shares of its sharers, and matches them on both times at once. Each
object takes the way that is shorter for it.
"""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from distsim.machine import require_memory
from distsim.sharelogs.coordination.arrays import BLOCK, blocks, distinct, each, offsets, packed, spread
from distsim.sharelogs.coordination.timeline import Timeline

_BYTES_PER_PAIR = 150
_MATCHING_COST = 2  # of one share of a sharer, in listed pairs


def candidate_pairs(line: Timeline) -> np.ndarray:
    """Packed, the lower account first, in order. No pair with two objects together is missing."""
    is_useful, is_crowded = _plan(line)
    is_listed = is_useful & ~np.repeat(is_crowded, np.diff(line.object_starts))
    crowded = (_matched(line, one, is_useful, is_crowded) for one in np.flatnonzero(is_crowded).tolist())
    found, known, fresh = [np.empty(0, np.uint64)], 0, 0
    for keys in chain(chain.from_iterable(crowded), _listed_twice(line, is_listed)):
        found.append(keys)
        if (fresh := fresh + len(keys)) > known + 32 * BLOCK:
            found = [distinct(np.concatenate(found))]
            _require_room(known := len(found[0]))
            fresh = 0
    return distinct(np.concatenate(found))


def _require_room(pairs: int) -> None:
    require_memory(
        pairs * _BYTES_PER_PAIR,
        f"The table of at least {pairs:,} pairs of accounts that shared two objects together",
        "Give a shorter --within, take part of the log with --since and --until, or leave its most "
        "shared objects out.",
    )


def _plan(line: Timeline) -> tuple[np.ndarray, np.ndarray]:
    """The shares that can be part of a pair, and the objects that are crowded."""
    is_useful = line.has_company(slice(None))

    def count(part: slice) -> np.ndarray:
        ends = line.history_starts[part.start : part.stop + 1]
        ours = is_useful[line.histories[ends[0] : ends[-1]]]
        return np.add.reduceat(ours, ends[:-1] - ends[0], dtype=np.uint32)

    accompanied = np.concatenate(list(each(count, blocks(line.history_starts))))

    def weigh(part: slice) -> np.ndarray:
        ends = line.object_starts[part.start : part.stop + 1]
        shares = slice(ends[0], ends[-1])
        others = accompanied[line.account[shares]]
        is_useful[shares] &= others > 1
        listing = (line.high[shares] - line.low[shares]).astype(np.int64)
        saving = (listing - _MATCHING_COST * others.astype(np.int64)) * is_useful[shares]
        return np.add.reduceat(saving, ends[:-1] - ends[0]) > BLOCK // 16  # which pays for the calls

    return is_useful, np.concatenate(list(each(weigh, blocks(line.object_starts))))


def _listed_twice(line: Timeline, is_listed: np.ndarray) -> Iterator[np.ndarray]:
    """By blocks of accounts, so that both of a pair's meetings are in one block."""

    def cost(part: slice) -> np.ndarray:
        ends = line.history_starts[part.start : part.stop + 1]
        shares = line.histories[ends[0] : ends[-1]]
        sizes = np.ones(len(shares), np.int64)
        ours = np.flatnonzero(is_listed[shares])
        sizes[ours] = line.high[shares[ours]] - line.low[shares[ours]]
        return np.add.reduceat(sizes, ends[:-1] - ends[0])

    def repeats(part: slice) -> np.ndarray:
        shares = line.histories[line.history_starts[part.start] : line.history_starts[part.stop]]
        shares = shares[is_listed[shares]]
        which, others = spread(line.low[shares], line.high[shares])
        one, other = line.account[shares][which], line.account[others]
        keys = np.sort(packed(one, other)[one < other])
        return distinct(keys[1:][keys[1:] == keys[:-1]])

    costs = np.concatenate(list(each(cost, blocks(line.history_starts))))
    return each(repeats, blocks(offsets(costs)))


def _matched(line: Timeline, one: int, is_useful: np.ndarray, is_crowded: np.ndarray) -> Iterator[np.ndarray]:
    """The pairs that were together on this crowded object, and on a quiet one or an earlier crowded one."""
    first, last = line.object_starts[one : one + 2]
    here = first + np.flatnonzero(is_useful[first:last])
    which, there = line.shares_by(line.account[here])
    keep = np.flatnonzero(is_useful[there])
    objects = line.object_of(there[keep])
    keep = keep[(objects < one) | ~is_crowded[objects]]
    # Shares that are together here lie in one cell of time, or in two that touch.
    cells = np.minimum(np.diff(line.time[here] // max(line.within, 1), prepend=0), 2)[1:]
    keys = packed(offsets(cells)[which[keep]], there[keep])
    order = keys.argsort()
    keys, mine, there = keys[order], here[which[keep]][order], there[keep][order]
    cell, low, high = keys - there.astype(np.uint64), line.low[there], line.high[there]
    beside = cell + np.uint64(1 << 32)
    rows = np.arange(len(keys))
    starts = np.concatenate([rows + 1, np.searchsorted(keys, beside + low)])
    stops = np.searchsorted(keys, np.concatenate([cell + high, beside + high]))
    if len(keys):  # the matches in one cell on one other object are all real, and all differ
        _require_room(int(np.bincount(line.object_of(there), (stops - starts)[: len(keys)]).max()))
    if (stops - starts).sum() > line.close_pairs[one]:  # its sharers meet so often that listing is shorter
        mine, rows = here, np.arange(len(here))
        starts, stops = rows + 1, np.searchsorted(here, line.high[here])

    def join(part: slice) -> np.ndarray:
        which, others = spread(starts[part], stops[part])
        a, b = mine[(which + part.start) % len(mine)], mine[others]
        is_close = (line.low[a] <= b) & (b < line.high[a])
        a, b = line.account[a[is_close]], line.account[b[is_close]]
        return packed(np.minimum(a, b), np.maximum(a, b))

    return each(join, blocks(offsets(stops - starts)))
