"""Each user's first share of each story, packed small enough to hold 100 million."""

from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
import polars as pl

from distsim.errors import InputError, RunError
from distsim.machine import cores, in_threads, require_memory
from distsim.sharelogs.instants import period
from distsim.sharelogs.reading.first_pass import FirstPass, LeftOut
from distsim.sharelogs.reading.log import Log

REAL, FAKE, UNLABELLED = range(3)

_BLOCK = 1 << 19


@dataclass
class Block:
    """The shares of some users, each user's together."""

    users: np.ndarray
    lengths: np.ndarray
    stories: np.ndarray
    periods: np.ndarray

    @property
    def starts(self) -> np.ndarray:
        return self.lengths.cumsum() - self.lengths

    def of_users(self, is_chosen: np.ndarray) -> "Block":
        theirs = np.repeat(is_chosen, self.lengths)
        return Block(
            self.users[is_chosen], self.lengths[is_chosen], self.stories[theirs], self.periods[theirs]
        )


def collect_shares(log: Log, first_pass: FirstPass, instants: pl.Series, left_out: LeftOut) -> list[Block]:
    """The second pass. A row becomes one integer, of user, story and period, so that a sort finds repeats."""
    story_bits, period_bits = len(first_pass.stories).bit_length(), len(instants).bit_length()
    if first_pass.users.count << story_bits + period_bits > 1 << 64:
        raise InputError("The log has too many users, stories and windows at once. Choose fewer windows.")
    require_memory(
        25 * first_pass.usable_rows, f"A log of {first_pass.usable_rows:,} rows", "Analyse part of it."
    )
    user, story = (pl.col(name).cast(pl.UInt64) for name in ("user", "story"))
    key = user * (1 << story_bits + period_bits) + story * (1 << period_bits) + period(instants)
    stories, with_user = first_pass.stories.select("news_id", "story").lazy(), first_pass.users.encoder()

    def pack(events: pl.LazyFrame) -> np.ndarray:
        coded = with_user(
            events.select("user_id", "news_id", "timestamp").join(
                stories, on="news_id", build_side="force_right"
            )
        )
        batches = coded.select(key).drop_nulls().collect_batches(maintain_order=False)
        return _joined([batch.to_series().to_numpy() for batch in batches])

    keys = _joined(log.events.reduce(pack, "Reading the log"))
    if len(keys) != first_pass.usable_rows:
        raise RunError(
            "The log changed while it was being read. Run the job again on a copy that stays still."
        )
    _sort(keys)
    user_mask = np.uint64((1 << 64) - (1 << story_bits + period_bits))
    edges = np.unique([*np.searchsorted(keys, keys[::_BLOCK] & user_mask), len(keys)])
    unpack = partial(_unpack, story_bits=story_bits, period_bits=period_bits)
    blocks = in_threads(unpack, [keys[start:stop] for start, stop in pairwise(edges)], cores())
    left_out["rows", "repeats of a user's share"] += len(keys) - sum(len(block.stories) for block in blocks)
    return blocks


def _joined(arrays: list[np.ndarray]) -> np.ndarray:
    if len(arrays) == 1 and arrays[0].flags.writeable:
        return arrays[0]
    return np.concatenate([*arrays, np.empty(0, np.uint64)])


def _sort(keys: np.ndarray) -> None:
    """In place, on all cores."""

    def halve(piece: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        piece.partition(middle := len(piece) // 2)
        return piece[:middle], piece[middle:]

    pieces = [keys]
    while len(pieces) < cores() and len(pieces[0]) > _BLOCK:
        pieces = [half for halves in in_threads(halve, pieces, cores()) for half in halves]
    in_threads(np.ndarray.sort, pieces, cores())


def _unpack(keys: np.ndarray, story_bits: int, period_bits: int) -> Block:
    keys = keys[starts_run(keys >> period_bits)]
    users = (keys >> story_bits + period_bits).astype(np.uint32)
    starts = np.flatnonzero(starts_run(users))
    stories = (keys >> period_bits).astype(np.uint32) & (1 << story_bits) - 1
    periods = keys.astype(np.uint16) & (1 << period_bits) - 1
    return Block(users[starts], np.diff(starts, append=len(keys)), stories, periods)


def starts_run(values: np.ndarray) -> np.ndarray:
    """Whether each value differs from the one before it."""
    is_new = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=is_new[1:])
    return is_new


def label_codes(stories: pl.DataFrame) -> np.ndarray:
    codes = stories["label"].replace_strict(
        {"real": REAL, "fake": FAKE}, default=UNLABELLED, return_dtype=pl.UInt8
    )
    return codes.to_numpy()
