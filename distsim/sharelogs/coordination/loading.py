"""A log's postings as arrays, and whether their times are fine enough."""

from dataclasses import replace

import numpy as np
import polars as pl

from distsim.errors import InputError, RunError
from distsim.machine import require_memory
from distsim.sharelogs.coordination.settings import SECOND, UNITS, spelt
from distsim.sharelogs.reading.first_pass import UserCodes
from distsim.sharelogs.reading.postings import Postings

_TYPES = {"user": np.uint32, "object": np.uint32, "time": np.int64}
_BYTES_PER_ROW = 32
_GRAINS = {
    UNITS["d"]: "days",
    UNITS["h"]: "hours",
    15 * UNITS["m"]: "quarters of an hour",  # which is also how dates look from some zones
    UNITS["m"]: "minutes",
    SECOND: "seconds",
}
_MANY = 0.2


def load_columns(postings: Postings) -> tuple[dict[str, np.ndarray], UserCodes]:
    """Accounts are numbered in the order of their ids, so that no result depends on that of the rows."""
    size, users = postings.usable_rows, postings.users
    if size >= 1 << 32:
        raise InputError(f"The log has {size:,} shares, of at most 4 billion. Take part of it with --since.")
    require_memory(_BYTES_PER_ROW * size, f"A log of {size:,} shares", "Take part of it with --since.")
    columns: dict[str, np.ndarray] = {name: np.empty(size, kind) for name, kind in _TYPES.items()}
    ranks, filled = None, 0
    if users.ids is not None:
        order = users.ids.arg_sort()
        users, ranks = replace(users, ids=users.ids.gather(order)), np.empty(len(order), np.uint32)
        ranks[order.to_numpy()] = np.arange(len(order))

    def take(batch: pl.DataFrame) -> None:
        nonlocal filled
        place = slice(filled, filled := filled + len(batch))
        for name, column in columns.items() if filled <= size else ():
            values = batch[name].to_numpy()
            column[place] = ranks[values] if name == "user" and ranks is not None else values

    def stream(rows: pl.LazyFrame) -> None:
        for batch in rows.collect_batches(maintain_order=False):
            take(batch)

    if postings.rows.address is None:
        postings.rows.reduce(stream, "Reading the log")
    else:
        parts = postings.rows.reduce(pl.LazyFrame.collect, "Reading the log")
        while parts:
            take(parts.pop())
    if filled != size:
        raise RunError(
            "The log changed while it was being read. Run the job again on a copy that stays still."
        )
    return columns, users


def check_grain(time: np.ndarray, within: int, column: str) -> list[str]:
    """Times that were rounded make strangers look simultaneous. Returns notes on lesser doubts."""
    rounded = {}
    for grain in reversed(_GRAINS):
        if grain >= within:  # each grain is a multiple of the one before
            rounded[grain] = _count_multiples(time, grain) / len(time)
            if rounded[grain] < _MANY:
                break
    grain = max((grain for grain, part in rounded.items() if part == 1), default=0)
    if grain > within and (within or grain > SECOND):  # 0s asks for equal times, as fine as any export has
        raise InputError(
            f"The times in {column!r} are all whole {_GRAINS[grain]}, which cannot tell who was within "
            f"{spelt(within)} of whom. Name a column of finer times with --column timestamp=NAME, or give "
            f"--within {spelt(grain)} or more."
        )
    for grain, part in reversed(rounded.items()):
        if part >= _MANY and grain > SECOND:
            return [
                f"{part:.0%} of the times are whole {_GRAINS[grain]}. If they were rounded, shares that "
                f"count as together may be up to {spelt(grain)} further apart."
            ]
    return []


def _count_multiples(time: np.ndarray, grain: int) -> int:
    pieces = np.array_split(time, len(time) // 2**17 + 1)
    return sum(int(np.count_nonzero(piece // grain * grain == piece)) for piece in pieces)
