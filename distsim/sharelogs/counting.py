"""Each user's running counts of fake, real and unlabelled stories, held in one integer."""

from typing import Any

import numpy as np
import polars as pl

from distsim.errors import InputError
from distsim.sharelogs.shares import FAKE, REAL, UNLABELLED, Block, starts_run

COUNTS = {"n_fake": FAKE, "n_real": REAL, "n_unlabelled": UNLABELLED}


class Counting:
    def __init__(
        self, blocks: list[Block], labels: np.ndarray, instants: int, unlabelled: bool = False
    ) -> None:
        self._labels, self._instants = labels, instants
        self.names = list(COUNTS)[: 2 + unlabelled]
        self._radix = 1 + max((int(block.lengths.max()) for block in blocks), default=0)
        if self._radix ** len(self.names) >= 1 << 63:
            raise InputError(
                f"One user has {self._radix - 1:,} stories, too many to count. Pass --drop-missing."
            )
        self._units = np.zeros(len(COUNTS), np.int64)
        for place, name in enumerate(reversed(self.names)):
            self._units[COUNTS[name]] = self._radix**place

    def running(self, block: Block) -> pl.DataFrame:
        """A row for each user (from 0) and period with shares, in order: the counts before and after."""
        shift = self._instants.bit_length() + 2
        kind: Any = np.uint32 if len(block.users) << shift < 1 << 32 else np.uint64
        keys = np.repeat(np.arange(len(block.users), dtype=kind) << shift, block.lengths)
        keys |= block.periods << 2 | self._labels.take(block.stories)
        keys.sort()
        firsts = np.flatnonzero(starts_run(keys >> 2))
        sums = np.zeros(len(keys) + 1, np.int64)
        np.cumsum(self._units.take(keys & 3), out=sums[1:])  # if it wraps round, differences still hold
        running, heads = sums.take(np.append(firsts, len(keys))), keys.take(firsts)
        users = (heads >> shift).astype(np.int64)
        earlier = sums.take(block.starts).take(users)
        return pl.DataFrame(
            {
                "user": users,
                "period": (heads >> 2 & (1 << shift - 2) - 1).astype(np.uint16),
                "before": running[:-1] - earlier,
                "after": running[1:] - earlier,
            }
        )

    def unpacked(self, counts: pl.Expr) -> dict[str, pl.Expr]:
        return {name: counts // int(self._units[COUNTS[name]]) % self._radix for name in self.names}
