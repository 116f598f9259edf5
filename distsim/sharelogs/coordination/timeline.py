"""Each account's first share of each object, in order of object and time, in 24 bytes a share."""

from dataclasses import dataclass

import numpy as np

from distsim.sharelogs.coordination.arrays import (
    blocks,
    each,
    first_at_least,
    offsets,
    run_offsets,
    sort_with_order,
    spread,
)
from distsim.sharelogs.coordination.dates import is_midnight
from distsim.sharelogs.coordination.settings import UNITS
from distsim.sharelogs.shares import starts_run


@dataclass
class Timeline:
    """A share is known by its position. Accounts and objects are numbered without gaps."""

    within: int
    """In microseconds, as the times are."""
    zones: set[str]
    """Those in which a date may have been read."""
    account: np.ndarray
    time: np.ndarray
    low: np.ndarray
    high: np.ndarray
    """The shares from `low` up to `high` are of the same object, and at most `within` from this one."""
    object_starts: np.ndarray
    close_pairs: np.ndarray
    """For each object, how many pairs of its sharers were together."""
    histories: np.ndarray
    """The shares again, in order of account and object."""
    history_starts: np.ndarray
    account_codes: np.ndarray
    object_codes: np.ndarray
    """What each account and each object was called in the input."""

    def object_of(self, shares: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.object_starts, shares, "right") - 1

    def sharers(self, objects: np.ndarray) -> np.ndarray:
        return self.object_starts[objects + 1] - self.object_starts[objects]

    def activity(self, accounts: np.ndarray) -> np.ndarray:
        return self.history_starts[accounts + 1] - self.history_starts[accounts]

    def has_company(self, shares: np.ndarray | slice) -> np.ndarray:
        return self.high[shares] - self.low[shares] > 1

    def unless_undated(self, chance: np.ndarray, time: np.ndarray) -> np.ndarray:
        """The chance to be together is 1 at a date without a time."""
        return np.where(is_midnight(time, self.zones), 1.0, chance) if self.within < UNITS["d"] else chance

    def shares_by(self, accounts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For every share by these accounts: which of them made it, and the share."""
        which, at = spread(self.history_starts[accounts], self.history_starts[accounts + 1])
        return which, self.histories[at].astype(np.int64)

    def share_of(self, accounts: np.ndarray, objects: np.ndarray) -> np.ndarray:
        """Each account's share of the object beside it, or -1."""
        stops = self.history_starts[accounts + 1]
        at = first_at_least(self.histories, self.history_starts[accounts], stops, self.object_starts[objects])
        shares = self.histories.take(at, mode="clip").astype(np.int64)
        return np.where((at < stops) & (shares < self.object_starts[objects + 1]), shares, -1)


def make_timeline(columns: dict[str, np.ndarray], within: int, zones: set[str]) -> Timeline:
    """From `user`, `object` and `time`, which it takes out of `columns` to free each as soon as it can."""
    objects = columns.pop("object")
    order = sort_with_order(objects)
    starts = run_offsets(objects)
    object_codes = objects[starts[:-1]]
    del objects
    account = columns.pop("user")[order]
    time = columns.pop("time")[order]
    del order
    starts = _keep_first_shares(account, time, starts)
    account, time = account[: starts[-1]], time[: starts[-1]]

    histories = sort_with_order(account)
    history_starts = run_offsets(account)
    account_codes = account[history_starts[:-1]]
    for part in blocks(history_starts):
        ends = history_starts[part.start : part.stop + 1]
        account[histories[ends[0] : ends[-1]]] = np.repeat(np.arange(part.start, part.stop), np.diff(ends))

    low, high, close = _find_company(time, starts, within)
    return Timeline(
        within,
        zones,
        account,
        time,
        low,
        high,
        starts,
        close,
        histories,
        history_starts,
        account_codes,
        object_codes,
    )


def _keep_first_shares(account: np.ndarray, time: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """In place, put each object's shares in order of time and drop the repeats. Gives the new `starts`."""

    def tidy(part: slice) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        ends = starts[part.start : part.stop + 1]
        times = time[ends[0] : ends[-1]]
        objects = np.repeat(np.arange(len(ends) - 1, dtype=np.uint32), np.diff(ends))
        order = times.argsort()
        order = order[sort_with_order(objects[order])]
        accounts = account[ends[0] : ends[-1]][order]
        by_account = sort_with_order(ranked := accounts.copy())
        is_first = np.empty(len(order), bool)
        is_first[by_account] = starts_run(ranked) | starts_run(objects[by_account])
        return accounts[is_first], times[order[is_first]], np.bincount(objects[is_first])

    sizes, filled = [], 0
    for accounts, times, counts in each(tidy, blocks(starts)):
        place = slice(filled, filled := filled + len(times))
        account[place], time[place] = accounts, times
        sizes.append(counts)
    return offsets(np.concatenate(sizes))


def _find_company(time: np.ndarray, starts: np.ndarray, within: int) -> tuple[np.ndarray, ...]:
    low, high = np.empty(len(time), np.uint32), np.empty(len(time), np.uint32)

    def search(part: slice) -> np.ndarray:
        first, last = starts[part.start], starts[part.stop]
        # One clock serves all the objects, once every long gap is cut to just over `within`.
        gaps = np.minimum(np.diff(time[first:last], prepend=0), within + 1)
        gaps[starts[part] - first] = within + 1
        clock = gaps.cumsum()
        stops = np.searchsorted(clock, clock + within, "right")
        high[first:last] = stops + first
        low[first:last] = np.bincount(stops).cumsum()[:-1] + first
        return np.add.reduceat(stops - np.arange(1, len(stops) + 1), starts[part] - first)

    return low, high, np.concatenate(list(each(search, blocks(starts))))
