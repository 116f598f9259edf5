"""How often each labelled story was shared in each window, before any filter."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from distsim.sharelogs.shares import REAL, UNLABELLED, Block

DAY = 86_400 * 10**6
_UNITS = 2**20


@dataclass
class Tally:
    """A cell for each window and story with shares, in that order."""

    periods: np.ndarray
    stories: np.ndarray
    shares: np.ndarray
    is_fake: np.ndarray
    """Of each cell."""
    born: np.ndarray
    """The time of each story's first share."""
    born_in: np.ndarray
    """The period of each story's first share."""
    totals: np.ndarray
    """The real and the fake shares of each period."""
    edges: np.ndarray
    """Period i runs from edge i to edge i + 1. None lies before the first share."""

    @cached_property
    def is_new(self) -> np.ndarray:
        """Whether each cell is its story's first."""
        return self.born_in[self.stories] == self.periods

    def cells(self, period: int) -> slice:
        return slice(*np.searchsorted(self.periods, np.array([period, period + 1], self.periods.dtype)))

    def sums(self, values: np.ndarray) -> np.ndarray:
        """Of a value for each cell, by period and label. Whole units add up alike in any order."""
        sums = np.bincount(2 * self.periods + self.is_fake, np.round(values * _UNITS), self.totals.size)
        return sums.reshape(-1, 2) / _UNITS

    def moments(self, is_chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """By period and label: the count, mean and squared deviations of some cells' log shares."""
        logs = np.log(self.shares)
        counts, sums, squares = (self.sums(is_chosen * logs**power) for power in range(3))
        means = sums / counts.clip(1)
        return counts, means, (squares - means * sums).clip(0)

    def paired(self, earlier: int, period: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The stories shared in either period, whether each is fake, and its shares in the two."""
        sides = self.cells(earlier), self.cells(period)
        stories = np.union1d(*(self.stories[side] for side in sides))
        is_fake, shares = np.zeros(len(stories), bool), np.zeros((2, len(stories)))
        for side, counts in zip(sides, shares, strict=True):
            places = np.searchsorted(stories, self.stories[side])
            is_fake[places], counts[places] = self.is_fake[side], self.shares[side]
        return stories, is_fake, shares[0], shares[1]


def take_tally(blocks: list[Block], labels: np.ndarray, born: pl.Series, instants: pl.Series) -> Tally:
    shares = pl.concat(
        (pl.DataFrame({"period": block.periods, "story": block.stories}) for block in blocks), rechunk=False
    )
    cell = pl.col("period").cast(pl.Int64) * len(labels) + pl.col("story")
    found = shares.lazy().group_by(cell=cell).len().sort("cell").collect()
    periods, stories = np.divmod(found["cell"].to_numpy(), len(labels))
    counts = (labels[stories] != UNLABELLED) & (periods < len(instants))
    periods, stories, sizes = periods[counts], stories[counts], found["len"].to_numpy()[counts]
    is_fake, times = labels[stories] != REAL, born.to_physical().to_numpy()
    ends = instants.to_physical().to_numpy()
    return Tally(
        periods,
        stories,
        sizes,
        is_fake,
        times,
        np.searchsorted(ends, times, "right"),
        np.bincount(2 * periods + is_fake, sizes, 2 * len(instants)).reshape(-1, 2).astype(np.int64),
        np.append(times.min(), ends.clip(times.min())),
    )
