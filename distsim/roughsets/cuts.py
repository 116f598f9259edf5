"""Cuts that turn numeric columns into levels, as the R package RoughSets places them."""

from itertools import pairwise

import numpy as np
import polars as pl

from distsim.roughsets.model import RoughModel
from distsim.roughsets.table import COUNT, numeric_columns
from distsim.tables.rows import Rows

Cuts = dict[str, list[float]]


def find_cuts(rows: Rows, model: RoughModel) -> Cuts:
    """The cuts of each numeric condition. Each row counts COUNT times."""
    names = numeric_columns(rows.whole.collect_schema())
    cuts = {name: sorted(set(model.cuts[name])) for name in names if name in model.cuts}
    free = [name for name in names if name not in cuts]
    if model.binning == "quantile":
        for name in free:
            counts = rows.totals([name], f"Finding the quantiles of {name}", pl.col(COUNT).sum()).sort(name)
            values = counts[name].cast(pl.Float64).to_numpy()
            cuts[name] = _quantiles(values, counts[COUNT].to_numpy(), model.levels)
    elif free:
        columns = pl.col(free).cast(pl.Float64)
        ends = pl.concat(
            rows.reduce(
                lambda part: part.select(columns.min().append(columns.max())).collect(), "Finding ranges"
            )
        )
        for name, low, high in zip(free, ends.min().row(0), ends.max().row(0), strict=True):
            steps = range(1, model.levels) if low != high else ()
            cuts[name] = sorted({low + step * ((high - low) / model.levels) for step in steps})
    return {name: cuts[name] for name in names}


def _quantiles(values: np.ndarray, counts: np.ndarray, levels: int) -> list[float]:
    if len(values) <= 1:
        return []
    if len(values) < levels:
        return values.tolist()
    # R's arithmetic, step for step: a cut that is one rounding away would move every row that lies on it.
    last_ranks = counts.cumsum()
    ranks = 1 + (last_ranks[-1] - 1) * (np.arange(1, levels) / levels)
    below, above = (values[np.searchsorted(last_ranks, side(ranks))] for side in (np.floor, np.ceil))
    share = ranks - np.floor(ranks)
    return np.unique(np.where(below == above, below, (1 - share) * below + share * above)).tolist()


def levels(cuts: Cuts) -> list[pl.Expr]:
    """Each column as the number of its cuts at or below the value. Non-finite values become null."""
    values = {name: pl.col(name).cast(pl.Float64) for name in cuts}
    return [
        pl.when(value.is_finite()).then(value.bin_intervals(cuts[name], labels=False)).alias(name)
        for name, value in values.items()
    ]


def intervals(name: str, cuts: list[float]) -> pl.Expr:
    """A column as the intervals between its cuts, named such as `[100, 150)`."""
    edges = ["-inf", *(f"{cut:.15g}" for cut in sorted(set(cuts))), "inf"]
    names = {level: f"[{low}, {high})" for level, (low, high) in enumerate(pairwise(edges))}
    return levels({name: sorted(set(cuts))})[0].replace_strict(names, default=None)


def cuts_table(cuts: Cuts) -> pl.DataFrame:
    rows = [(name, position, cut) for name in cuts for position, cut in enumerate(cuts[name])]
    return pl.DataFrame(rows, {"column": pl.String, "position": pl.Int64, "cut": pl.Float64}, orient="row")
