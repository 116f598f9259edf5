"""Each user's first share of each story with its exact time, and what was known of a story at any moment."""

from datetime import datetime

import numpy as np
import polars as pl

from distsim.machine import require_memory
from distsim.sharelogs.reading.first_pass import FirstPass
from distsim.sharelogs.reading.log import Log
from distsim.sharelogs.shares import starts_run
from distsim.sharelogs.unchecked.evidence import fake_rate, testimony
from distsim.sharelogs.unchecked.model import SPANS, Totals
from distsim.sharelogs.unchecked.rows import coded_rows

_BYTES_PER_ROW = 200


def read_timeline(log: Log, first_pass: FirstPass, end: datetime) -> pl.DataFrame:
    """`story`, `user` and `time` in microseconds, by story and time."""
    what = f"--rank-after on {first_pass.usable_rows:,} rows"
    require_memory(_BYTES_PER_ROW * first_pass.usable_rows, what, "Leave it out, or analyse part of the log.")
    code = coded_rows(first_pass, end)

    def first_shares(rows: pl.LazyFrame) -> pl.LazyFrame:
        return rows.group_by("story", "user").agg(pl.min("time"))

    parts = log.events.reduce(lambda events: first_shares(code(events)).collect(), "Timing the shares")
    shares = parts[0].lazy() if len(parts) == 1 else first_shares(pl.concat(parts).lazy())
    return shares.sort("story", "time").collect()


def _key(owners: np.ndarray, times: np.ndarray | int) -> np.ndarray:
    return owners.astype(np.uint64) << np.uint64(32) | np.asarray(times).astype(np.uint64)


class ShareHistory:
    """A time is its rank among the log's, so that it fits in one integer with a user or a story.

    Methods take stories as positions in `stories`, which are those that have a share.
    """

    def __init__(self, shares: pl.DataFrame, is_fake: np.ndarray, is_real: np.ndarray, count: int) -> None:
        story, self._users, self._clock = (shares[name].to_numpy() for name in ("story", "user", "time"))
        self._times = times = shares["time"].rank("dense").to_numpy()
        self._starts = np.flatnonzero(starts_run(story))
        sizes = np.diff(self._starts, append=len(story))
        self.stories, self.firsts = story[self._starts], times[self._starts].astype(np.int64)
        self.moments = times[self._starts + np.minimum(sizes, min(count, len(story))) - 1].astype(np.int64)
        """Of each one's Nth share, or its last. Shares at the very same time all count."""
        self._by_story = _key(story, times)
        self._kinds = is_fake[self.stories], is_real[self.stories]
        self._records = [
            np.sort(_key(self._users[own], times[own])) for own in (is_fake[story], is_real[story])
        ]
        self._debuts = [np.sort(self.firsts[kind]) for kind in self._kinds]
        is_early = times <= self.moments.repeat(sizes)
        self.early_labelled_times = np.sort(times[is_early & (is_fake | is_real)[story]]).astype(np.int64)

    def last_share(self, stories: np.ndarray, moment: int) -> np.ndarray:
        return self._times[self._ends(stories, moment) - 1].astype(np.int64)

    def totals(self, stories: np.ndarray, moments: np.ndarray) -> Totals:
        """From the shares up to each story's moment, with its own label held out."""
        starts = self._starts[stories]
        sizes = self._ends(stories, moments) - starts
        offsets = sizes.cumsum() - sizes
        rows = np.arange(sizes.sum()) + (starts - offsets).repeat(sizes)
        until = _key(self._users[rows], moments.repeat(sizes))
        order = until.argsort()  # searches in order are several times quicker
        until, counts, labelled = until[order], [], []
        for record, debuts, kind in zip(self._records, self._debuts, self._kinds, strict=True):
            shared = np.empty(len(rows), np.int64)
            shared[order] = record.searchsorted(until, "right") - record.searchsorted(until >> 32 << 32)
            counts.append(shared - kind[stories].repeat(sizes))
            labelled.append(debuts.searchsorted(moments, "right") - kind[stories])
        terms = testimony(counts[0], counts[1], fake_rate(*labelled).repeat(sizes))
        totals = {name: np.add.reduceat(term, offsets) for name, term in terms.items()}
        age = self._clock[rows] - self._clock[starts].repeat(sizes)
        for name, seconds in SPANS.items():
            totals[name] = np.add.reduceat(age <= seconds * 10**6, offsets, dtype=np.int64) - 1
        return totals | {"shares": sizes, "later": sizes - 1}

    def _ends(self, stories: np.ndarray, moments: np.ndarray | int) -> np.ndarray:
        return self._by_story.searchsorted(_key(self.stories[stories], moments), "right")
