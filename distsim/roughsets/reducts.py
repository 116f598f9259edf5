"""Which conditions matter: dependency degrees and a greedy reduct."""

from functools import cache

import numpy as np
import polars as pl

from distsim.progress import bar
from distsim.roughsets.approximation import Approximation
from distsim.roughsets.metrics import MARGIN
from distsim.roughsets.table import DecisionTable


def rank_attributes(whole: Approximation, address: str | None) -> pl.DataFrame:
    """Each condition's dependency alone, the loss without it, and its step in the reduct, if it has one."""
    table, names = whole.table, whole.table.points.columns
    everything = frozenset(names)
    with bar("Searching for a reduct", None, "subsets") as progress:

        @cache
        def quality(chosen: frozenset[str]) -> tuple[float, float]:
            progress.update()
            part = table.only(list(chosen)) if chosen else _without_conditions(table)
            approximation = whole if chosen == everything else Approximation(part, whole.model, address)
            return approximation.dependency(), _purity(part)

        full = quality(everything)[0]
        reduct: list[str] = []
        while quality(frozenset(reduct))[0] < full - MARGIN:
            # In noisy tables a few columns decide no row for certain; purity then shows the way.
            candidates = [name for name in names if name not in reduct]
            reduct.append(max(candidates, key=lambda name: quality(frozenset([*reduct, name]))))
        while spare := [name for name in reduct if quality(frozenset(reduct) - {name})[0] >= full - MARGIN]:
            reduct.remove(spare[-1])
        steps = {name: step for step, name in enumerate(reduct, 1)}
        rows = [
            (
                name,
                quality(frozenset([name]))[0],
                full - quality(everything - {name})[0],
                steps.get(name),
                quality(frozenset(reduct[: steps[name]]))[0] if name in steps else None,
            )
            for name in names
        ]
    kinds = {"alone": pl.Float64, "significance": pl.Float64, "step": pl.Int64, "dependency": pl.Float64}
    attributes = pl.DataFrame(rows, {"attribute": pl.String, **kinds}, orient="row")
    return attributes.sort("step", -pl.col("alone"), "attribute", nulls_last=True)


def _without_conditions(table: DecisionTable) -> DecisionTable:
    nowhere = np.zeros_like(table.cell_points)
    return DecisionTable(
        pl.DataFrame({"none": [0]}), table.classes, nowhere, table.cell_classes, table.cell_sizes
    )


def _purity(table: DecisionTable) -> float:
    """The expected number of rows that share their class with a random row of their block."""
    return sum(float((table.members(index) ** 2 / table.sizes).sum()) for index in range(len(table.classes)))
