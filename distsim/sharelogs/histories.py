"""Users' counts of fake and real stories over time, as how many went from each state to each other."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from distsim.parallel.executor import Executor
from distsim.roughsets.table import CLASS, distinct_rows
from distsim.sharelogs.counting import Counting
from distsim.sharelogs.profiles import Profiles
from distsim.sharelogs.shares import Block


@dataclass
class Transition:
    """Between two instants, `users[i]` went from state `before[i]` to `after[i]`, perhaps the same."""

    before: np.ndarray
    after: np.ndarray
    users: np.ndarray
    occupancy: np.ndarray
    """Users in each state afterwards."""


class Histories:
    """Its work grows with the shares, and not with users times instants."""

    def __init__(self, blocks: list[Block], counting: Counting, profiles: Profiles, instants: int) -> None:
        self._profiles, self._instants, self._counting = profiles, instants, counting
        edges = np.cumsum([len(block.users) for block in blocks])[:-1]
        self._work = list(zip(blocks, np.split(profiles.of_user, edges), strict=True))
        keys = ["period", "profile", "before", "after"]

        def tally(work: tuple[Block, np.ndarray], _: None) -> pl.DataFrame:
            return self._changes(*work, counting).lazy().group_by(keys).len().collect()

        tallies = Executor().map(tally, self._work, None, "Counting shares")
        changes = pl.concat(tallies).lazy().group_by(keys).sum().sort(keys).collect()
        starters = np.bincount(profiles.of_user[profiles.of_user >= 0])
        silent = pl.DataFrame({"profile": np.arange(len(starters)), "counts": 0})
        ends = [changes.select("profile", counts=side) for side in ("before", "after")]
        states, positions = distinct_rows(pl.concat([silent, *ends], how="vertical_relaxed"))
        self._keys = states.cast(pl.Int64).with_row_index("state")
        self.states = self._described(states.lazy(), counting).collect()
        """The counts, the attributes and CLASS."""
        self._first = np.bincount(positions[: len(starters)], starters, len(states))
        self._before, self._after = positions[len(starters) :].reshape(2, -1)
        self._users = changes["len"].cast(pl.Float64).to_numpy()
        self._edges = np.searchsorted(changes["period"].to_numpy(), np.arange(instants + 1))

    def steps(self) -> Iterator[Transition]:
        """The step up to each instant."""
        occupancy = self._first
        for period in range(self._instants):
            span = slice(self._edges[period], self._edges[period + 1])
            before, after, users = self._before[span], self._after[span], self._users[span]
            idle = occupancy - np.bincount(before, users, len(occupancy))
            occupancy, same = idle + np.bincount(after, users, len(occupancy)), np.flatnonzero(idle)
            yield Transition(
                np.append(before, same), np.append(after, same), np.append(users, idle[same]), occupancy
            )

    def states_of(self, asked: pl.DataFrame) -> pl.DataFrame:
        """Add the `state` of each `user`, by code, at the end of `period`. Null before a first share."""
        users, found = asked["user"].unique().to_numpy(), []
        for block, profiles in self._work:
            is_asked = np.isin(block.users, users)
            changes = self._changes(few := block.of_users(is_asked), profiles[is_asked], self._counting)
            found.append(changes.with_columns(user=few.users[changes["user"]]))
        spells = pl.concat(found).cast(pl.Int64).rename({"after": "counts"})
        spells = spells.join(self._keys, on=["profile", "counts"]).select("user", "period", "state")
        ordered = (table.cast({"period": pl.Int64}).sort("period") for table in (asked, spells))
        return pl.DataFrame.join_asof(*ordered, on="period", by="user", check_sortedness=False)

    def user_tables(
        self, ids: pl.Series, instants: pl.Series, counting: Counting, keep_silent: bool
    ) -> pl.LazyFrame:
        """Each user's counts at each instant. `ids` are those of the blocks' users, in order."""
        changes, first = [], 0
        for block, profiles in self._work:
            changes.append(
                self._changes(block, profiles, counting).select(pl.col("user") + first, "period", "after")
            )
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
        has_group = (pl.col("n_fake") + pl.col("n_real") > 0) | (keep_silent or self._profiles.has_group)
        described = self._described(pl.concat(tables), counting)
        return described.select("instant", pl.exclude("instant", CLASS), group=pl.when(has_group).then(CLASS))

    def _changes(self, block: Block, profiles: np.ndarray, counting: Counting) -> pl.DataFrame:
        changes = counting.running(block)
        changes = changes.with_columns(profile=profiles.take(changes["user"]))
        return changes.filter(pl.col("period") < self._instants, pl.col("profile") >= 0)

    def _described(self, states: pl.LazyFrame, counting: Counting) -> pl.LazyFrame:
        states = states.with_columns(**counting.unpacked(pl.col("counts")))
        if (values := self._profiles.values) is not None:
            numbered = values.with_row_index("<profile>").cast({"<profile>": pl.Int64}).lazy()
            states = states.rename({"profile": "<profile>"}).drop("counts")
            states = states.join(numbered, on="<profile>", maintain_order="left").drop("<profile>")
        else:
            states = states.drop("profile", "counts")
        if self._profiles.has_group:
            return states
        leaning = pl.when(pl.col("n_fake") > pl.col("n_real")).then(pl.lit("fake")).otherwise(pl.lit("real"))
        return states.with_columns(leaning.alias(CLASS))
