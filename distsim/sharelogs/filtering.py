"""The paper's filter: stories need so many users, and users so many stories.

What the filter keeps of the log up to one instant, it keeps at every later one. So each story and user has
an entry, the period from which it is kept, and all entries are found at once: each is put off until enough
of its shares count by then. Filtering the whole log is the case in which all shares have one period.
"""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
import xxhash

from distsim.machine import cores, in_threads
from distsim.sharelogs.reading.first_pass import LeftOut
from distsim.sharelogs.settings import DisorderSettings
from distsim.sharelogs.shares import FAKE, REAL, Block

_NEVER = np.uint16(np.iinfo(np.uint16).max)


@dataclass
class Kept:
    blocks: list[Block]
    """A share's period is now the one from which it counts."""
    user_entries: np.ndarray
    """For the blocks' users, in order."""
    stories: pl.DataFrame
    """With `entry`, and the `period` of the first share that was kept by then."""
    left_out: LeftOut


def filter_shares(
    blocks: list[Block], stories: pl.DataFrame, labels: np.ndarray, settings: DisorderSettings
) -> Kept:
    users, shares = sum(len(block.users) for block in blocks), sum(len(block.stories) for block in blocks)
    parts = [_Part(block, settings) for block in blocks]
    entries, support = np.full(len(labels), _NEVER), np.zeros(len(labels), np.int64)
    for part in parts:
        np.minimum.at(entries, part.block.stories, part.since)
    for part in parts:
        np.add.at(support, part.block.stories[part.since == entries.take(part.block.stories)], 1)
    lots, surplus = _lots(stories, settings) if settings.balance else None, 0
    moved = support < settings.min_users
    while True:
        _put_off_stories(parts, moved, entries, support, settings.min_users)
        for lost in in_threads(lambda part: part.put_off_users(entries), parts, cores()):
            np.subtract.at(support, lost, 1)
        moved = (support < settings.min_users) & (entries < _NEVER)
        if lots is not None and not moved.any():
            moved = _balance(entries, labels, lots)
            surplus += int((entries[moved] == _NEVER).sum())
        if not moved.any():
            break

    parts, firsts = [part for part in parts if len(part.entries)], np.full(len(labels), _NEVER)
    for part in parts:
        block = part.block
        np.minimum.at(
            firsts, block.stories, np.where(part.since == entries.take(block.stories), block.periods, _NEVER)
        )
        part.block = replace(block, periods=np.maximum(block.periods, part.since))
    dated = stories.with_columns(entry=entries.astype(np.uint32), period=firsts.astype(np.uint32))
    user_entries = np.concatenate([entries[:0], *(part.entries for part in parts)])
    dated, kept_shares = dated.filter(entries < _NEVER), sum(len(part.since) for part in parts)
    left_out = {
        ("stories", f"fewer than {settings.min_users} users"): len(labels) - len(dated) - surplus,
        ("stories", "to balance fake and real"): surplus,
        ("users", f"fewer than {settings.min_stories} stories"): users - len(user_entries),
        ("rows", "of stories and users that were filtered out"): shares - kept_shares,
    }
    return Kept([part.block for part in parts], user_entries, dated, Counter(left_out))


class _Part:
    """A block, less what will never be kept."""

    def __init__(self, block: Block, settings: DisorderSettings) -> None:
        self.block, self._needed = block, settings.min_stories
        self.since = block.periods * np.uint16(settings.filter == "past")
        """The period from which each share counts."""
        self.entries = np.zeros(len(block.users), np.uint16)
        self._is_settled = False

    def put_off_users(self, story_entries: np.ndarray) -> np.ndarray:
        """Returns the story of each share that no longer counts at that story's entry."""
        block, floor = self.block, story_entries.take(self.block.stories)
        if self._is_settled and (self.since >= floor).all():
            return block.stories[:0]
        self._is_settled, since = True, np.maximum(self.since, floor)
        users = np.repeat(np.arange(len(block.users), dtype=np.uint32), block.lengths)
        self.entries = _nth_period(users, since, block.starts, block.lengths, self._needed)
        self.since = np.maximum(since, np.repeat(self.entries, block.lengths))
        lost = block.stories[(since == floor) & (self.since > since)]
        if not (keep := self.since < _NEVER).all():
            lengths = np.add.reduceat(keep, block.starts, dtype=np.int64)
            stays = lengths > 0
            self.block = Block(block.users[stays], lengths[stays], block.stories[keep], block.periods[keep])
            self.since, self.entries = self.since[keep], self.entries[stays]
        return lost


def _put_off_stories(
    parts: list[_Part], moved: np.ndarray, entries: np.ndarray, support: np.ndarray, needed: int
) -> None:
    """Find anew the entries of the `moved` stories, and how many shares count by then."""

    def their_shares(part: _Part) -> tuple[np.ndarray, np.ndarray]:
        theirs = np.flatnonzero(moved.take(part.block.stories))
        return part.block.stories[theirs], part.since[theirs]

    if not moved.any():
        return
    stories, since = map(np.concatenate, zip(*in_threads(their_shares, parts, cores()), strict=True))
    lengths = np.bincount(stories, minlength=len(moved))[moved]
    enough = _nth_period(stories, since, lengths.cumsum() - lengths, lengths, needed)
    entries[moved] = np.maximum(entries[moved], enough)
    support[moved] = np.bincount(stories[since <= entries[stories]], minlength=len(moved))[moved]


def _nth_period(
    owners: np.ndarray, periods: np.ndarray, starts: np.ndarray, lengths: np.ndarray, nth: int
) -> np.ndarray:
    """For each owner, in order, the nth of its periods. `starts` and `lengths` are those of sorted owners."""
    keys: np.ndarray = owners.astype(np.uint32 if owners.max(initial=0) < 1 << 16 else np.uint64)
    keys <<= 16
    keys |= periods
    keys.sort()
    found, has_enough = np.full(len(lengths), _NEVER), lengths >= nth
    found[has_enough] = keys[starts[has_enough] + (nth - 1)] & _NEVER
    return found


def _lots(stories: pl.DataFrame, settings: DisorderSettings) -> np.ndarray:
    """The stories in a random order. That of two stories must not hang on which others come later."""
    if settings.filter == "whole-log":
        return np.random.default_rng(settings.seed).permutation(len(stories))
    draws = [xxhash.xxh3_64_intdigest(f"{settings.seed} {story}".encode()) for story in stories["news_id"]]
    return np.argsort(np.array(draws, np.uint64))


def _balance(entries: np.ndarray, labels: np.ndarray, lots: np.ndarray) -> np.ndarray:
    """Make the nth story of each label wait for the nth of the other. Returns which had to."""
    queue, before = lots[np.argsort(entries[lots], kind="stable")], entries.copy()
    fewer, more = sorted((queue[labels[queue] == label] for label in (FAKE, REAL)), key=len)
    partners, rest = more[: len(fewer)], more[len(fewer) :]
    entries[fewer] = entries[partners] = np.maximum(entries[fewer], entries[partners])
    entries[rest] = _NEVER
    return entries != before
