"""How many users, or how much membership, moved between each group's core, boundary and outside."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from distsim.roughsets.approximation import Approximation
from distsim.roughsets.table import distinct_rows
from distsim.sharelogs.histories import Histories, Transition

_REGIONS = ("core", "boundary", "outside", "absent")
_NEGLIGIBLE = 1e-9


class Standing(NamedTuple):
    """Where users stand at one instant under one model."""

    points: np.ndarray
    """Each state's point. One more point, the last, is for users who are not in the table yet."""
    memberships: np.ndarray
    """By group, region and point."""


def standing(
    approximation: Approximation | None, live: np.ndarray, states: int, groups: pl.Series
) -> Standing:
    """`live` are the states that the approximated table's cells stand for; with none, there is no table."""
    count = len(approximation.table.points) if approximation else 0
    points, memberships = np.full(states, count), np.zeros((len(groups), len(_REGIONS), count + 1))
    if approximation:
        points[live] = approximation.table.cell_points
        for index, group in enumerate(groups.search_sorted(approximation.table.classes)):
            memberships[group, :2, :-1] = approximation.regions(index)
    memberships[:, 3, -1] = 1
    memberships[:, 2] = 1 - memberships.sum(axis=1)
    return Standing(points, memberships)


def flows(step: Transition, earlier: Standing, now: Standing) -> Iterator[tuple[int, str, str, float]]:
    """Group, from, to and the membership that moved so, or stayed.

    What a user loses in some regions is shared among those that gain. Of three regions, only one loses or
    only one gains, so there is no other way to share it.
    """
    ends = pl.DataFrame({"from": earlier.points[step.before], "to": now.points[step.after]})
    routes, positions = distinct_rows(ends)
    users, (sources, targets) = np.bincount(positions, step.users), (end.to_numpy() for end in routes)
    for group in range(len(now.memberships)):
        losses = earlier.memberships[group].take(sources, axis=1)
        gains = now.memberships[group].take(targets, axis=1)
        stays = np.minimum(losses, gains)
        losses -= stays
        gains -= stays
        losses *= users / np.maximum(losses.sum(axis=0), np.finfo(float).eps)
        matrix = np.einsum("ai,bi->ab", losses, gains) + np.diag(np.einsum("ai,i->a", stays, users))
        for source, target in np.argwhere(matrix[:, :-1] > _NEGLIGIBLE):
            yield group, _REGIONS[source], _REGIONS[target], matrix[source, target]


class Cores:
    """Some users' memberships in the fake group's core, at the start and the end of a period."""

    def __init__(self, histories: Histories, watched: pl.DataFrame, groups: pl.Series) -> None:
        self._fake = groups.cast(pl.String).index_of("fake")
        schema = {"model": pl.String, "core_before": pl.Float64, "core_after": pl.Float64}
        self._pieces, self._asked = [pl.DataFrame(schema=watched.schema | schema)], {}
        if len(watched) and self._fake is not None:
            ends = histories.states_of(watched).rename({"state": "after"})
            both = histories.states_of(ends.with_columns(pl.col("period") - 1)).rename({"state": "before"})
            both = both.with_columns(pl.col("period") + 1).cast(watched.schema)
            self._asked = both.partition_by("period", as_dict=True)

    def note(self, period: int, earlier: dict[str, Standing], now: dict[str, Standing]) -> None:
        if (users := self._asked.get((period,))) is None:
            return
        for model in now:
            cores = {
                f"core_{end}": pl.Series(at.memberships[self._fake, 0][at.points])
                .gather(users[end])
                .fill_null(0)
                for end, at in (("before", earlier[model]), ("after", now[model]))
            }
            self._pieces.append(users.select("period", "user", model=pl.lit(model), **cores))

    def table(self) -> pl.DataFrame:
        return pl.concat(self._pieces)
