"""Sum over each user's first share of each story, without holding the log in memory.

Rows whose short hash of user and story is unique are summed as they stream by. Only the rest are held.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl

from distsim.tables.rows import Rows

Step = Callable[[pl.LazyFrame], pl.LazyFrame]

_PAIR = ("user_id", "news_id")
_HASH = ((pl.col("user_id").hash(1) ^ pl.col("news_id").hash(2)) // (1 << 32)).cast(pl.UInt32)
_MOST_HELD = 8_000_000
_BLOCK = 1 << 22


def sum_first_shares(
    events: Rows, kept: Step, summed: Step, preferred: list[pl.Expr], has_repeats: bool
) -> pl.DataFrame:
    """What `summed` makes of the first shares among the `kept` rows, in pieces that are still to be added.

    Of rows at the same time, the first in the order of `preferred` counts.
    """
    suspects, rows = _repeated_hashes(events) if has_repeats else (np.empty(0, np.uint32), 0)
    events, doing = events.pipe(kept), "Reading comments"
    if not rows:
        return pl.concat(events.reduce(lambda part: summed(part).collect(), doing))
    sums = []
    for turn, some in enumerate(np.array_split(suspects, min(len(suspects), 1 + rows // _MOST_HELD))):
        read = partial(_sum_and_hold, summed=summed, held=some, unsummed=suspects if turn == 0 else None)
        passed, held = zip(*events.reduce(read, doing), strict=True)
        sums += [*passed, summed(_firsts(pl.concat(held), preferred)).collect()]
    return pl.concat(sums)


def _repeated_hashes(events: Rows) -> tuple[np.ndarray, int]:
    """In order, with the number of rows that have them."""

    def hashed(part: pl.LazyFrame) -> list[np.ndarray]:
        batches = part.select(_PAIR).drop_nulls().select(_HASH).collect_batches(maintain_order=False)
        return [batch.to_series().to_numpy() for batch in batches]

    hashes = np.concatenate([one for part in events.reduce(hashed, "Finding repeats") for one in part])
    hashes.sort()
    blocks = (hashes[first : first + _BLOCK + 1] for first in range(0, len(hashes), _BLOCK))
    again = np.concatenate([block[1:][block[1:] == block[:-1]] for block in blocks])
    suspects = pl.Series(again).set_sorted().unique(maintain_order=True).to_numpy()
    return suspects, len(again) + len(suspects)


def _sum_and_hold(
    part: pl.LazyFrame, summed: Step, held: np.ndarray, unsummed: np.ndarray | None
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The sums of the rows whose hash is not `unsummed` (None is all), and those whose hash is `held`."""
    suspects = held if unsummed is None else unsummed
    # A table that fits the cache clears most rows, which spares them the search.
    shift = 32 - min(24, len(suspects).bit_length() + 5)
    is_possible = np.zeros(1 << 32 - shift, bool)
    is_possible[suspects >> shift] = True
    pieces = [pl.DataFrame(schema=part.collect_schema())]

    def divert(batch: pl.DataFrame) -> pl.DataFrame:
        hashes = batch.drop_in_place("<hash>").to_numpy()
        is_suspect = is_possible[hashes >> shift]
        possible = hashes[is_suspect]
        is_suspect[is_suspect] = suspects.take(suspects.searchsorted(possible), mode="clip") == possible
        pieces.append(batch.filter(is_suspect & (held[0] <= hashes) & (hashes <= held[-1])))
        return batch.clear() if unsummed is None else batch.filter(~is_suspect)

    hashed = part.with_columns(_HASH.alias("<hash>"))
    others = hashed.map_batches(
        divert, streamable=True, schema=pieces[0].schema, predicate_pushdown=False, projection_pushdown=False
    )
    return summed(others).collect(), pl.concat(pieces, rechunk=True)


def _firsts(rows: pl.DataFrame, preferred: list[pl.Expr]) -> pl.LazyFrame:
    earliest = rows.filter(pl.col("timestamp") == pl.col("timestamp").min().over(_PAIR))
    is_tied = earliest.select(_PAIR).is_duplicated()
    tied = earliest.filter(is_tied).sort(preferred, nulls_last=True).unique(_PAIR, keep="first")
    return pl.concat([earliest.filter(~is_tied), tied]).lazy()
