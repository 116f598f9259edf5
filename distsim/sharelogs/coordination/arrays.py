"""Ranges, groups and searches over whole arrays. Loading numba would take longer than most logs do."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import TypeVar

import numpy as np

from distsim.machine import cores, in_threads
from distsim.sharelogs.shares import starts_run

Outcome = TypeVar("Outcome")

BLOCK = 1 << 17
_SHIFT = np.uint64(32)


def spread(starts: np.ndarray, stops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For every position in these ranges: which range it is in, and the position."""
    lengths = stops.astype(np.int64) - starts
    which = np.repeat(np.arange(len(lengths)), lengths)
    return which, np.arange(len(which)) + np.repeat(stops - lengths.cumsum(), lengths)


def offsets(lengths: np.ndarray) -> np.ndarray:
    """Where each of some consecutive runs starts, and where the last ends."""
    return np.concatenate([[0], lengths.cumsum(dtype=np.int64)])


def blocks(starts: np.ndarray) -> list[slice]:
    """Consecutive runs, by their `offsets`, in groups that fit the processor's cache."""
    cuts = np.searchsorted(starts, np.arange(BLOCK, starts[-1], BLOCK))
    return [slice(*ends) for ends in pairwise(sorted({0, *cuts.tolist(), len(starts) - 1}))]


def each(work: Callable[[slice], Outcome], parts: list[slice]) -> Iterator[Outcome]:
    """On all cores, a few at a time, so that the caller can stop or thin out what it has gathered."""
    step = 8 * cores()
    for start in range(0, len(parts), step):
        yield from in_threads(work, parts[start : start + step], cores())


def packed(high: np.ndarray, low: np.ndarray) -> np.ndarray:
    return high.astype(np.uint64) << _SHIFT | low.astype(np.uint64)


def unpacked(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return (keys >> _SHIFT).astype(np.uint32), keys.astype(np.uint32)


def distinct(values: np.ndarray) -> np.ndarray:
    """In order. `np.unique` hashes integers, which is many times slower."""
    values = np.sort(values)
    return values[starts_run(values)]


def sort_with_order(codes: np.ndarray) -> np.ndarray:
    """Sort 32-bit codes in place, stably, and return where each came from."""
    keys = np.empty(len(codes), np.uint64)
    parts = [slice(start, min(start + BLOCK, len(codes))) for start in range(0, len(codes), BLOCK)]
    for part in parts:
        keys[part] = packed(codes[part], np.arange(part.start, part.stop))
    keys.sort()
    for part in parts:
        codes[part] = keys[part] >> _SHIFT
    return keys.astype(np.uint32)


def run_offsets(values: np.ndarray) -> np.ndarray:
    return np.append(np.flatnonzero(starts_run(values)), len(values))


def first_at_least(values: np.ndarray, low: np.ndarray, high: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """A binary search in each of many sorted stretches of `values`. `high` where all are smaller."""
    low, length = low.astype(np.int64), high.astype(np.int64) - low
    for _ in range(int(length.max(initial=0)).bit_length()):
        half = length >> 1
        is_below = (values.take(low + half, mode="clip") < wanted) & (length > 0)
        low += is_below * (length - half)
        length = half
    return low
