"""Each user's first share of each story, packed small enough to hold 100 million, and the filter on them."""

from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
import polars as pl

from distsim.errors import InputError, RunError
from distsim.machine import cores, in_threads, require_memory
from distsim.parallel.executor import Executor
from distsim.sharelogs.instants import period
from distsim.sharelogs.reading.log import Log
from distsim.sharelogs.reading.survey import LeftOut, Survey
from distsim.sharelogs.settings import DisorderSettings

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


def collect_shares(log: Log, survey: Survey, instants: pl.Series, left_out: LeftOut) -> list[Block]:
    """The second pass. A row becomes one integer, of user, story and period, so that a sort finds repeats."""
    story_bits, period_bits = len(survey.stories).bit_length(), len(instants).bit_length()
    if survey.users.count << story_bits + period_bits > 1 << 64:
        raise InputError("The log has too many users, stories and windows at once. Choose fewer windows.")
    require_memory(20 * survey.usable_rows, f"A log of {survey.usable_rows:,} rows", "Analyse part of it.")
    user, story = (pl.col(name).cast(pl.UInt64) for name in ("user", "story"))
    key = user * (1 << story_bits + period_bits) + story * (1 << period_bits) + period(instants)
    stories, with_user = survey.stories.select("news_id", "story").lazy(), survey.users.encoder()

    def pack(events: pl.LazyFrame) -> np.ndarray:
        coded = with_user(
            events.select("user_id", "news_id", "timestamp").join(
                stories, on="news_id", build_side="force_right"
            )
        )
        batches = coded.select(key).drop_nulls().collect_batches(maintain_order=False)
        return _joined([batch.to_series().to_numpy() for batch in batches])

    keys = _joined(log.events.reduce(pack, "Reading the log"))
    if len(keys) != survey.usable_rows:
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


def filter_shares(
    blocks: list[Block], is_fake: np.ndarray, settings: DisorderSettings, left_out: LeftOut
) -> np.ndarray:
    """Remove rare stories and occasional users from `blocks` until none is left. Returns the stories kept."""
    sharers = np.zeros(len(is_fake), np.int64)
    for block in blocks:
        np.add.at(sharers, block.stories, 1)
    shares, users = sharers.sum(), sum(len(block.users) for block in blocks)
    lots = np.random.default_rng(settings.seed).permutation(len(is_fake))
    kept, surplus = sharers >= settings.min_users, 0
    while True:
        shared = blocks, kept, settings.min_stories
        for lost in Executor().map(_thin, range(len(blocks)), shared, "Filtering"):
            np.subtract.at(sharers, lost, 1)
        still = sharers >= settings.min_users
        if settings.balance and (still == kept).all():
            smaller, larger = sorted((lots[(kept & side)[lots]] for side in (is_fake, ~is_fake)), key=len)
            still[larger[len(smaller) :]] = False
            surplus += len(larger) - len(smaller)
        if (still == kept).all():
            break
        kept = still
    blocks[:] = [block for block in blocks if len(block.users)]
    if not blocks:
        raise InputError(
            f"Nothing is left once stories need {settings.min_users} users and users need "
            f"{settings.min_stories} stories. Lower the thresholds, as in --min-users 1 --min-stories 1"
            f"{', or leave out --balance' * settings.balance}."
        )
    left_out["stories", f"fewer than {settings.min_users} users"] += int((~kept).sum()) - surplus
    left_out["stories", "to balance fake and real"] += surplus
    left_out["users", f"fewer than {settings.min_stories} stories"] += users - sum(
        len(b.users) for b in blocks
    )
    left_out["rows", "of stories and users that were filtered out"] += int(shares - sharers.sum())
    return kept


def _thin(index: int, shared: tuple[list[Block], np.ndarray, int]) -> np.ndarray:
    """Replace a block by what is left of it, and return the story of each share that went."""
    blocks, kept_stories, min_stories = shared
    block = blocks[index]
    keep = kept_stories.take(block.stories)
    lengths = block.lengths if keep.all() else np.add.reduceat(keep, block.starts, dtype=np.int64)
    stays = lengths >= min_stories
    if lengths is block.lengths and stays.all():
        return block.stories[:0]
    keep &= np.repeat(stays, block.lengths)
    blocks[index] = Block(block.users[stays], lengths[stays], block.stories[keep], block.periods[keep])
    return block.stories[~keep]


def first_periods(blocks: list[Block], story_count: int) -> np.ndarray:
    """The period in which each story was first shared."""
    first = np.full(story_count, np.iinfo(np.uint16).max, np.uint16)
    for block in blocks:
        np.minimum.at(first, block.stories, block.periods)
    return first
