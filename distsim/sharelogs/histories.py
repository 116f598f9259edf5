"""Users' counts of fake and real stories over time, as how many went from each state to each other."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from distsim.parallel.executor import Executor
from distsim.roughsets.table import CLASS, distinct_rows
from distsim.sharelogs.profiles import Profiles
from distsim.sharelogs.shares import Block, starts_run

_FAKE = 1 << 32  # a user's two counts are held as n_fake * _FAKE + n_real


@dataclass
class Step:
    """Between two instants, `users[i]` went from state `before[i]` to `after[i]`, perhaps the same."""

    before: np.ndarray
    after: np.ndarray
    users: np.ndarray
    occupancy: np.ndarray
    """Users in each state afterwards."""


class Histories:
    """Its work grows with the shares, and not with users times instants."""

    def __init__(self, blocks: list[Block], is_fake: np.ndarray, profiles: Profiles, instants: int) -> None:
        self._profiles, self._instants, self._is_fake = profiles, instants, is_fake
        edges = np.cumsum([len(block.users) for block in blocks])[:-1]
        self._work = list(zip(blocks, np.split(profiles.of_user, edges), strict=True))
        keys = ["period", "profile", "before", "after"]

        def tally(work: tuple[Block, np.ndarray], _: None) -> pl.DataFrame:
            return self._changes(*work).lazy().group_by(keys).len().collect()

        tallies = Executor().map(tally, self._work, None, "Counting shares")
        changes = pl.concat(tallies).lazy().group_by(keys).sum().sort(keys).collect()
        starters = np.bincount(profiles.of_user[profiles.of_user >= 0])
        silent = pl.DataFrame({"profile": np.arange(len(starters)), "counts": 0})
        ends = [changes.select("profile", counts=side) for side in ("before", "after")]
        states, positions = distinct_rows(pl.concat([silent, *ends], how="vertical_relaxed"))
        self.states = self._described(states.lazy()).collect()
        """n_fake, n_real, the attributes and CLASS."""
        self._first = np.bincount(positions[: len(starters)], starters, len(states))
        self._before, self._after = positions[len(starters) :].reshape(2, -1)
        self._users = changes["len"].cast(pl.Float64).to_numpy()
        self._edges = np.searchsorted(changes["period"].to_numpy(), np.arange(instants + 1))

    def steps(self) -> Iterator[Step]:
        """The step up to each instant."""
        occupancy = self._first
        for period in range(self._instants):
            span = slice(self._edges[period], self._edges[period + 1])
            before, after, users = self._before[span], self._after[span], self._users[span]
            idle = occupancy - np.bincount(before, users, len(occupancy))
            occupancy, same = idle + np.bincount(after, users, len(occupancy)), np.flatnonzero(idle)
            yield Step(
                np.append(before, same), np.append(after, same), np.append(users, idle[same]), occupancy
            )

    def user_tables(self, ids: pl.Series, instants: pl.Series, keep_silent: bool) -> pl.LazyFrame:
        """Each user's counts at each instant. `ids` are those of the blocks' users, in order."""
        changes, first = [], 0
        for block, profiles in self._work:
            changes.append(self._changes(block, profiles).select(pl.col("user") + first, "period", "after"))
            first += len(block.users)
        users = pl.LazyFrame({"user_id": ids, "profile": self._profiles.of_user}).with_row_index("user")
        users = users.filter(pl.col("profile") >= 0).sort("user_id").cast({"user": pl.Int64}).collect().lazy()
        lasts = pl.col("period").shift(-1).over("user").fill_null(len(instants))
        spells, tables = pl.concat(changes).with_columns(until=lasts).lazy(), []
        for period in range(len(instants)):
            now = spells.filter(pl.col("period") <= period, pl.col("until") > period).select("user", "after")
            table = users.join(now, on="user", how="left" if keep_silent else "inner", maintain_order="left")
            counts = pl.col("after").fill_null(0)
            tables.append(table.select("user_id", "profile", counts=counts, instant=pl.lit(instants[period])))
        return (
            self._described(pl.concat(tables))
            .select("instant", pl.exclude("instant"))
            .rename({CLASS: "group"})
        )

    def _changes(self, block: Block, profiles: np.ndarray) -> pl.DataFrame:
        """A row for each user and period with new shares: the counts before and after."""
        shift = self._instants.bit_length() + 1
        kind: Any = np.uint32 if len(block.users) << shift < 1 << 32 else np.uint64
        keys = np.repeat(np.arange(len(block.users), dtype=kind) << shift, block.lengths)
        keys |= block.periods << 1 | self._is_fake.take(block.stories)
        keys.sort()
        firsts = np.flatnonzero(starts_run(keys >> 1))
        fakes = np.zeros(len(keys) + 1, np.int64)
        np.cumsum(keys & 1, out=fakes[1:])
        edges = np.append(firsts, len(keys))
        running = fakes.take(edges) * (_FAKE - 1) + edges
        heads = keys.take(firsts)
        users, periods = (
            (heads >> shift).astype(np.int64),
            (heads >> 1 & (1 << shift - 1) - 1).astype(np.uint16),
        )
        earlier = (fakes.take(starts := block.starts) * (_FAKE - 1) + starts).take(users)
        changes = pl.DataFrame(
            {
                "user": users,
                "period": periods,
                "profile": profiles.take(users),
                "before": running[:-1] - earlier,
                "after": running[1:] - earlier,
            }
        )
        return changes.filter(pl.col("period") < self._instants, pl.col("profile") >= 0)

    def _described(self, states: pl.LazyFrame) -> pl.LazyFrame:
        states = states.with_columns(n_fake=pl.col("counts") // _FAKE, n_real=pl.col("counts") % _FAKE)
        if (values := self._profiles.values) is not None:
            numbered = values.with_row_index("<profile>").cast({"<profile>": pl.Int64}).lazy()
            states = states.rename({"profile": "<profile>"}).drop("counts")
            states = states.join(numbered, on="<profile>", maintain_order="left").drop("<profile>")
        else:
            states = states.drop("profile", "counts")
        if values is not None and CLASS in values.columns:
            return states
        leaning = pl.when(pl.col("n_fake") > pl.col("n_real")).then(pl.lit("fake")).otherwise(pl.lit("real"))
        return states.with_columns(leaning.alias(CLASS))
