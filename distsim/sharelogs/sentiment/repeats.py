"""Sum over each user's first share of each story, without holding the log in memory.

Rows whose hash of user and story is unique are summed as they stream by. Only the rest are held.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from distsim.tables.rows import Rows, blocks

Step = Callable[[pl.LazyFrame], pl.LazyFrame]

_PAIR = ("user_id", "news_id")
_HASH = pl.col("user_id").hash(1) ^ pl.col("news_id").hash(2)
_MOST_HELD = 8_000_000
_BLOCK = 1 << 20


@dataclass(frozen=True)
class Summing:
    summed: Step
    """From rows to their sums."""
    merged: Step
    """From several such sums to one."""

    def total(self, pieces: Iterable[pl.DataFrame]) -> pl.DataFrame:
        """Block by block, since one group-by over many groups keeps most of its rows in memory."""
        sums: list[pl.DataFrame] = []
        for block in pieces:
            sums.append(self.summed(block.lazy()).collect())
            if sum(map(len, sums[1:])) > max(len(sums[0]), _BLOCK):
                sums = [self.merge(sums)]
        return self.merge(sums)

    def merge(self, sums: list[pl.DataFrame]) -> pl.DataFrame:
        return sums[0] if len(sums) == 1 else self.merged(pl.concat(sums, how="diagonal").lazy()).collect()


def sum_first_shares(
    events: Rows, kept: Step, summing: Summing, preferred: list[pl.Expr], has_repeats: bool
) -> pl.DataFrame:
    """The sums of the first shares among the `kept` rows.

    Of rows at the same time, the first in the order of `preferred` counts.
    """
    suspects, rows = _repeated_hashes(events) if has_repeats else (np.empty(0, np.uint64), 0)
    events, doing = events.pipe(kept), "Reading comments"
    if not rows:
        return summing.merge(events.reduce(lambda part: summing.total(blocks(part, _BLOCK)), doing))
    sums = []
    for turn, some in enumerate(np.array_split(suspects, min(len(suspects), 1 + rows // _MOST_HELD))):
        read = partial(_sum_and_hold, summing=summing, held=some, unsummed=suspects if turn == 0 else None)
        passed, held = zip(*events.reduce(read, doing), strict=True)
        sums += [*passed, summing.total([_firsts(pl.concat(held), preferred)])]
    return summing.merge(sums)


def _repeated_hashes(events: Rows) -> tuple[np.ndarray, int]:
    """In order, with the number of rows that have them."""

    def hashed(part: pl.LazyFrame) -> list[np.ndarray]:
        rows = part.select(_PAIR).drop_nulls().select(_HASH)
        return [block.to_series().to_numpy(writable=True) for block in blocks(rows, _BLOCK)]

    pieces = [one for part in events.reduce(hashed, "Finding repeats") for one in part]
    hashes = np.empty(end := sum(map(len, pieces)), np.uint64)
    while pieces:  # each is freed once it is copied
        end -= len(piece := pieces.pop())
        hashes[end : end + len(piece)] = piece
    hashes.sort()
    again = hashes[1:][hashes[1:] == hashes[:-1]]
    suspects = pl.Series(again).set_sorted().unique(maintain_order=True).to_numpy()
    return suspects, len(again) + len(suspects)


def _sum_and_hold(
    part: pl.LazyFrame, summing: Summing, held: np.ndarray, unsummed: np.ndarray | None
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The sums of the rows whose hash is not `unsummed` (None is all), and those whose hash is `held`."""
    suspects = held if unsummed is None else unsummed
    # A table that fits the cache clears most rows, which spares them the search.
    shift = 64 - min(24, len(suspects).bit_length() + 5)
    is_possible = np.zeros(1 << 64 - shift, bool)
    is_possible[suspects >> shift] = True
    pieces = []

    def divert(block: pl.DataFrame) -> pl.DataFrame:
        hashes = block.select(_HASH).to_series().to_numpy()
        rows = np.flatnonzero(is_possible.take((hashes >> shift).view(np.int64)))
        rows = rows[suspects.take(suspects.searchsorted(hashes[rows]), mode="clip") == hashes[rows]]
        pieces.append(block[rows[(held[0] <= hashes[rows]) & (hashes[rows] <= held[-1])]])
        is_other = np.full(len(block), unsummed is not None)
        is_other[rows] = False
        return block.filter(is_other)

    return summing.total(map(divert, blocks(part, _BLOCK))), pl.concat(pieces, rechunk=True)


def _firsts(rows: pl.DataFrame, preferred: list[pl.Expr]) -> pl.DataFrame:
    earliest = rows.filter(pl.col("timestamp") == pl.col("timestamp").min().over(_PAIR))
    is_tied = earliest.select(_PAIR).is_duplicated()
    tied = earliest.filter(is_tied).sort(preferred, nulls_last=True).unique(_PAIR, keep="first")
    return pl.concat([earliest.filter(~is_tied), tied])
