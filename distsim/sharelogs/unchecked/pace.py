"""The pace of each story's first shares, counted as the log streams by."""

from collections.abc import Iterable
from datetime import datetime
from itertools import pairwise

import numpy as np
import polars as pl

from distsim.sharelogs.reading.first_pass import FirstPass
from distsim.sharelogs.reading.log import Log
from distsim.sharelogs.shares import starts_run
from distsim.sharelogs.unchecked.model import SPANS, Totals
from distsim.sharelogs.unchecked.rows import coded_rows

EARLY = 50
"""No more of a story's shares than this make its pace, so that young and old stories are alike."""
_AGES = {"at_once": 0, **SPANS}
_USER_SHIFT, _STORY_SHIFT = 3, 35
_AGE_MASK = (1 << _USER_SHIFT) - 1
_CHUNK = 1 << 20


def read_pace(log: Log, first_pass: FirstPass, end: datetime) -> Totals:
    """For each span, and `at_once`, each story's sharers after the first, up to `EARLY` with the first."""
    size = len(first_pass.stories), first_pass.usable_rows
    limits = [seconds * 10**6 for seconds in _AGES.values()]
    age = pl.col("time") - pl.col("first")
    span = pl.sum_horizontal((age > limit).cast(pl.UInt64) for limit in limits[:-1])
    story, user = (pl.col(name).cast(pl.UInt64) for name in ("story", "user"))
    key = story * (1 << _STORY_SHIFT) + user * (1 << _USER_SHIFT) + span
    code = coded_rows(first_pass, end)

    def read(events: pl.LazyFrame) -> _Sharers:
        batches = code(events).filter(age <= limits[-1]).select(key).collect_batches(maintain_order=False)
        return _Sharers(*size, (batch.to_series().to_numpy() for batch in batches))

    parts = log.events.reduce(read, "Timing the shares")
    counts = parts[0].counts
    if len(parts) > 1:
        counts = _Sharers(*size, (part.keys for part in parts)).counts
        for part in parts:  # each has dropped the keys of the spans that it filled
            np.maximum(counts, part.counts, out=counts)
    return dict(zip(_AGES, np.maximum(counts - 1, 0).T, strict=True))


class _Sharers:
    """Counts distinct sharers. A key, of story, user and shortest span, is kept until that span is full."""

    def __init__(self, stories: int, rows: int, batches: Iterable[np.ndarray]) -> None:
        self.counts = np.zeros((stories, len(_AGES)), np.int8)
        room = np.empty(rows, np.uint64)  # only the part that is written to takes memory
        size, limit = 0, _CHUNK
        for batch in batches:
            keys = self._needed(batch)
            room[size : size + len(keys)] = keys
            size += len(keys)
            if size > limit:
                size = self._count(room[:size])
                limit = max(limit, 2 * size)
        self.keys = room[: self._count(room[:size])]

    def _needed(self, keys: np.ndarray) -> np.ndarray:
        return keys[self.counts.take(_cells(keys)) < EARLY]

    def _count(self, keys: np.ndarray) -> int:
        """Move the keys that are still needed to the front, and return how many they are."""
        keys.sort()
        edges = np.unique([*keys.searchsorted(keys[::_CHUNK] >> _STORY_SHIFT << _STORY_SHIFT), len(keys)])
        size = 0
        for start, stop in pairwise(edges):
            chunk = keys[start:stop]
            chunk = chunk[starts_run(chunk >> _USER_SHIFT)]
            low, high = int(chunk[0] >> _STORY_SHIFT), int(chunk[-1] >> _STORY_SHIFT) + 1
            known = self.counts[low:high]
            found = np.bincount(_cells(chunk) - low * len(_AGES), minlength=known.size).reshape(known.shape)
            known[:] = np.maximum(known, found.cumsum(axis=1).clip(max=EARLY))
            chunk = self._needed(chunk)
            keys[size : size + len(chunk)] = chunk
            size += len(chunk)
        return size


def _cells(keys: np.ndarray) -> np.ndarray:
    return ((keys >> _STORY_SHIFT) * len(_AGES) + (keys & _AGE_MASK)).view(np.int64)
