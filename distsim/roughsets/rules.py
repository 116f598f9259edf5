"""Readable rules: certain ones cover a class's core, and possible ones its boundary."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from distsim.parallel.executor import Executor
from distsim.roughsets.approximation import Approximation
from distsim.roughsets.cuts import Cuts
from distsim.roughsets.table import distinct_rows


class _Column(NamedTuple):
    name: str
    values: pl.Series
    """Its distinct levels or nominal values, in order."""
    codes: np.ndarray
    """Each block's position among them."""
    cuts: list[float] | None


class _Condition(NamedTuple):
    """A column's code lies from `first` to `last`."""

    column: int
    first: int
    last: int


def induce_rules(approximation: Approximation, cuts: Cuts, most: int) -> pl.DataFrame:
    """Up to `most` rules for each class and kind, from a table whose numeric columns are levels."""
    table, columns = approximation.table, []
    for series in table.points:
        values, codes = distinct_rows(series.to_frame())
        codes = codes.astype(np.min_scalar_type(len(values)))
        columns.append(_Column(series.name, values.to_series(), codes, cuts.get(series.name)))
    goals = [(index, kind) for index in range(len(table.classes)) for kind in ("certain", "possible")]
    found = Executor().map(_rules_for, goals, (approximation, columns, most), "Inducing rules")
    schema: dict[str, Any] = {
        "class": table.classes.dtype,
        "kind": pl.String,
        "rule": pl.String,
        "rows": pl.Int64,
    }
    schema |= {"support": pl.Int64, "confidence": pl.Float64, "coverage": pl.Float64}
    return pl.DataFrame([rule for rules in found for rule in rules], schema, orient="row")


def _rules_for(
    goal: tuple[int, str], shared: tuple[Approximation, list[_Column], int]
) -> list[tuple[Any, ...]]:
    (index, kind), (approximation, columns, most) = goal, shared
    table = approximation.table
    region, members = approximation.regions(index)[kind == "possible"], table.members(index)
    rules, covered = [], np.zeros(len(region), bool)
    for conditions in islice(_cover(columns, region, table.sizes), most):
        matches = _matching(columns, conditions)
        covered |= matches
        rows, support = int(table.sizes[matches].sum()), int(members[matches].sum())
        coverage = table.sizes[covered].sum() / table.sizes[region].sum()
        text = " and ".join(_words(columns[condition.column], condition) for condition in conditions)
        rules.append((table.classes[index], kind, text or "any row", rows, support, support / rows, coverage))
    return rules


def _cover(columns: list[_Column], region: np.ndarray, sizes: np.ndarray) -> Iterator[list[_Condition]]:
    """Rules that match no block outside the region, until every block in it is matched."""
    uncovered = region.copy()
    while uncovered.any():
        wanted, unwanted = np.flatnonzero(uncovered), np.flatnonzero(~region)
        conditions: list[_Condition] = []
        while len(unwanted):
            conditions.append(best := _best_condition(columns, wanted, unwanted, sizes))
            wanted, unwanted = (blocks[_matching(columns, [best], blocks)] for blocks in (wanted, unwanted))
        for condition in list(conditions):
            others = [other for other in conditions if other is not condition]
            if not (_matching(columns, others) & ~region).any():
                conditions = others
        uncovered[_matching(columns, conditions)] = False
        yield sorted(conditions, key=lambda condition: (condition.column, -condition.first))


def _best_condition(
    columns: list[_Column], wanted: np.ndarray, unwanted: np.ndarray, sizes: np.ndarray
) -> _Condition:
    """The condition of highest FOIL gain among those that keep a wanted block and shed an unwanted one."""
    sides = [(blocks, sizes[blocks]) for blocks in (wanted, unwanted)]
    all_wanted, all_unwanted = (weights.sum() for _, weights in sides)
    candidates = []
    for position, column in enumerate(columns):
        count = len(column.values)
        kept = np.array([np.bincount(column.codes[blocks], weights, count) for blocks, weights in sides])
        firsts = lasts = np.arange(count)
        if column.cuts is not None:
            kept = np.hstack([kept.cumsum(axis=1), kept[:, ::-1].cumsum(axis=1)[:, ::-1]])
            firsts, lasts = np.append(0 * firsts, firsts), np.append(lasts, 0 * lasts + count - 1)
        if len(useful := np.flatnonzero((kept[0] > 0) & (kept[1] < all_unwanted))):
            good, bad = kept[:, useful]
            gains = good * np.log(good / (good + bad) * (all_wanted + all_unwanted) / all_wanted)
            best = useful[gains.argmax()]
            candidates.append((gains.max(), _Condition(position, firsts[best], lasts[best])))
    return max(candidates, key=lambda candidate: candidate[0])[1]


def _matching(columns: list[_Column], conditions: list[_Condition], blocks: Any = slice(None)) -> np.ndarray:
    matches = np.ones(len(columns[0].codes[blocks]), bool)
    for column, first, last in conditions:
        codes = columns[column].codes[blocks]
        matches &= (codes >= int(first)) & (codes <= int(last))
    return matches


def _words(column: _Column, condition: _Condition) -> str:
    first, last = column.values[int(condition.first)], column.values[int(condition.last)]
    if column.cuts is None:
        return f"{column.name} = {first}"
    if condition.first:
        return f"{column.name} >= {column.cuts[first - 1]!r}".removesuffix(".0")
    return f"{column.name} < {column.cuts[last]!r}".removesuffix(".0")
