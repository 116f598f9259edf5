"""Number users' ids from 0, in sorted order."""

import numpy as np
import polars as pl

from distsim.compiled.jit import kernel
from distsim.compiled.memory import prefetch
from distsim.compiled.random import subkey
from distsim.graphs.arrays import frozen, renumber
from distsim.machine import in_threads
from distsim.tables.cells import clean
from distsim.tables.table import shared_id_type

_PIECE = 1 << 17
_AHEAD = 48
UNKNOWN = np.uint32(2**32 - 1)
"""The position of an id that is missing."""


def number_ids(columns: list[pl.Series], threads: int) -> tuple[pl.Series, list[np.ndarray]]:
    """The distinct ids in order, and each column as uint32 positions among them. No cell may be null.

    Text ids lose their outer spaces, and are null if nothing is left.
    """
    kind = shared_id_type(columns[0].dtype, columns[-1].dtype)
    columns = [column.cast(kind).alias("id") for column in columns]
    count = sum(map(len, columns))
    if kind.is_integer() and count:
        cell = pl.col("id")
        low, high = pl.concat(columns).to_frame().select(cell.min().alias("low"), cell.max()).row(0)
        if low >= -(2**63) and high < 2**63 and high - low < min(8 * count, 2**32):
            return _number_dense(columns, low, high, threads)
    distinct, codes, positions = _distinct(columns, threads)
    ids, ranks = _sorted(distinct)
    ranks = ranks[positions]
    return ids, in_threads(lambda column: renumber(column, ranks), codes, threads)


def number_with_gaps(columns: list[pl.Series], threads: int) -> tuple[pl.Series, list[np.ndarray]]:
    """Like `number_ids`, with `UNKNOWN` for null cells."""
    if not any(column.has_nulls() for column in columns):
        return number_ids(columns, threads)
    ids, known = number_ids([column.drop_nulls() for column in columns], threads)
    numbers = [np.full(len(column), UNKNOWN) for column in columns]
    for column, positions, found in zip(columns, numbers, known, strict=True):
        positions[column.is_not_null().to_numpy()] = found
    return ids, numbers


def plain_ids(texts: list[str] | pl.Series) -> pl.Series:
    """Integers if every id is written as one, as in a table; otherwise the text."""
    ids = pl.Series(texts, dtype=pl.String).str.strip_chars()
    numbers = ids.cast(pl.Int64, strict=False)
    return numbers if numbers.cast(pl.String).equals(ids) else ids


def _number_dense(
    columns: list[pl.Series], low: int, high: int, threads: int
) -> tuple[pl.Series, list[np.ndarray]]:
    seen = np.zeros(high - low + 1, np.bool_)

    def mark(column: pl.Series) -> np.ndarray:
        offsets = np.empty(len(column), np.uint32)
        done = 0
        for chunk in column.cast(pl.Int64).get_chunks():
            _mark(frozen(chunk.to_numpy()), low, seen, offsets[done:])
            done += len(chunk)
        return offsets

    offsets = in_threads(mark, columns, threads)
    ids = pl.Series(np.flatnonzero(seen) + low)
    if len(ids) == len(seen):
        return ids, offsets
    ranks = np.cumsum(seen, dtype=np.uint32) - np.uint32(1)
    return ids, in_threads(lambda column: renumber(column, ranks), offsets, threads)


@kernel
def _mark(cells: np.ndarray, low: int, seen: np.ndarray, offsets: np.ndarray) -> None:
    for row in range(len(cells)):
        offsets[row] = cells[row] - low
        if not seen[offsets[row]]:  # threads share `seen`, and a write would take it from the others' caches
            seen[offsets[row]] = True


def _distinct(columns: list[pl.Series], threads: int) -> tuple[pl.Series, list[np.ndarray], np.ndarray]:
    """The distinct cells, each column as codes, and each code's position among the distinct cells."""
    found = in_threads(_first_seen, columns, threads)
    offset = 0
    for distinct, codes in found:
        codes += np.uint32(offset)
        offset += len(distinct)
    distinct, positions = _first_seen(pl.concat([distinct for distinct, _ in found]), offset // 2)
    return distinct, [codes for _, codes in found], positions


def _first_seen(column: pl.Series, expected: int = 0) -> tuple[pl.Series, np.ndarray]:
    """A column's distinct cells, and each cell's position among them.

    Texts are told apart by 96 bits of hash: among four billion, the chance that two are confused is 1e-10.
    """
    codes = np.empty(len(column), np.uint32)
    if len(column) < _PIECE:  # not worth a kernel, and `_sorted` merges repeats anyway
        return column, np.arange(len(column), dtype=np.uint32)
    slots, firsts, known = np.zeros(2, np.uint64), np.empty(0, np.int64), 0
    for start in range(0, len(column), _PIECE):
        if len(firsts) < known + _PIECE:
            size = 2 << max(2 * known, expected, known + _PIECE).bit_length()
            slots, firsts = (
                _moved(slots, np.zeros(2 * size, np.uint64)),
                np.concatenate([firsts[:known], np.empty(size * 5 // 8 - known, np.int64)]),
            )
        piece = column.slice(start, _PIECE)
        if piece.dtype == pl.Int64:
            hashes = checks = frozen(piece.to_numpy().view(np.uint64))
        else:
            hashes, checks = (frozen(piece.hash(seed).to_numpy()) for seed in (1, 2))
        known = _look_up(hashes, checks, slots, codes[start:], firsts, start, known)
    return column.gather(firsts[:known]), codes


@kernel
def _look_up(
    hashes: np.ndarray,
    checks: np.ndarray,
    slots: np.ndarray,
    codes: np.ndarray,
    firsts: np.ndarray,
    start: int,
    known: int,
) -> int:
    """A slot is two words: a hash, then 32 more bits of hash above the code plus one. Zero is empty."""
    mask, one, two, low = np.uint64(len(slots) - 2), np.uint64(1), np.uint64(2), np.uint64(2**32 - 1)
    for row in range(len(hashes)):
        prefetch(slots, subkey(hashes[min(row + _AHEAD, len(hashes) - 1)], 0) & mask)
        slot, check = subkey(hashes[row], 0) & mask, checks[row] & ~low
        while slots[slot + one] and (slots[slot] != hashes[row] or slots[slot + one] & ~low != check):
            slot = (slot + two) & mask
        if not slots[slot + one]:
            firsts[known] = start + row
            known += 1
            slots[slot], slots[slot + one] = hashes[row], check | np.uint64(known)
        codes[row] = (slots[slot + one] & low) - one
    return known


@kernel
def _moved(slots: np.ndarray, larger: np.ndarray) -> np.ndarray:
    mask, one = np.uint64(len(larger) - 2), np.uint64(1)
    for old in range(0, len(slots), 2):
        if slots[old + 1]:
            slot = subkey(slots[old], 0) & mask
            while larger[slot + one]:
                slot = (slot + np.uint64(2)) & mask
            larger[slot], larger[slot + one] = slots[old], slots[old + 1]
    return larger


def _sorted(ids: pl.Series) -> tuple[pl.Series, np.ndarray]:
    """The distinct ids in order, and each given id's position among them."""
    frame, order = ids.to_frame("id"), [pl.col("id")]
    if ids.is_empty():
        return ids, np.empty(0, np.uint32)
    if ids.dtype == pl.String:
        frame = frame.select(clean(pl.col("id")))
        number = pl.col("id").cast(pl.Int128, strict=False)
        are_numbers = all(part.select(number.is_not_null().all()).item() for part in (frame.head(99), frame))
        # Numbers sort as they would had they been saved as numbers.
        order.insert(0, number if are_numbers else _leading_bytes(frame["id"]))
    frame = frame.with_row_index().sort(order)
    is_new = frame["id"].ne_missing(frame["id"].shift()).scatter(0, True)
    ranks = np.empty(len(ids), np.uint32)
    ranks[frame["index"].to_numpy()] = is_new.cum_sum().to_numpy() - 1
    return frame["id"].filter(is_new), ranks


def _leading_bytes(ids: pl.Series) -> pl.Expr:
    """The first eight bytes in which texts can differ, as a number, which sorts much faster than they do."""
    first, last = (str(end or "").encode() for end in (ids.min(), ids.max()))
    shared = next((at for at in range(len(first)) if first[at] != last[at]), len(first))
    padded = (pl.col("id") + "\0" * 8).cast(pl.Binary)
    return padded.bin.slice(shared, 8).bin.reinterpret(dtype=pl.UInt64, endianness="big")
