"""The paper's equations, read literally: n × n matrices, one row at a time."""

import numpy as np
import polars as pl
from scipy.sparse.csgraph import connected_components


def cuts(values, levels, binning):
    if values.min() == values.max():
        return []
    if binning == "width":
        return [values.min() + i * ((values.max() - values.min()) / levels) for i in range(1, levels)]
    if len(set(values)) < levels:
        return sorted(set(values))
    ordered, found = np.sort(values), set()
    for i in range(1, levels):
        rank = 1 + (len(values) - 1) * (i / levels)
        below, above = ordered[int(np.floor(rank)) - 1], ordered[int(np.ceil(rank)) - 1]
        found.add(below if below == above else (1 - rank % 1) * below + rank % 1 * above)
    return sorted(found)


def relation(
    conditions, model, levels=6, binning="width", radius=None, scale=False, t_norm="lukasiewicz", **_
):
    same = np.ones((len(conditions),) * 2, bool)
    gaps = [np.zeros(same.shape)]
    for column in conditions:
        values = column.to_numpy()
        if column.dtype.is_numeric() and model in ("rs", "prs"):
            values = np.array(
                [sum(value >= cut for cut in cuts(values, levels, binning)) for value in values]
            )
        elif column.dtype.is_numeric():
            span = np.ptp(values) if scale or model != "nrs" else 1
            gaps.append(np.abs(values[:, None] - values) / (span or 1))
            continue
        same &= values[:, None] == values
    if model == "nrs":
        return same & (np.sqrt(sum(gap**2 for gap in gaps)) <= radius * (1 + 1e-12))
    if model in ("rs", "prs"):
        return same
    similarity = same.astype(float)
    for gap in gaps:
        similarity = conjunction(similarity, 1 - gap, t_norm)
    return similarity


def conjunction(a, b, t_norm):
    return np.minimum(a, b) if t_norm == "min" else np.maximum(a + b - 1, 0)


def implication(a, b, t_norm):
    return np.maximum(1 - a, b) if t_norm == "min" else np.minimum(1 - a + b, 1)


def memberships(related, inside, model, alpha=None, beta=0.3, t_norm="lukasiewicz", **_):
    if model in ("frs", "fvprs"):
        alpha = 0 if model == "frs" else 0.05 if alpha is None else alpha
        lower = implication(related, np.where(inside <= alpha, alpha, inside), t_norm).min(axis=1)
        upper = conjunction(related, np.where(inside >= 1 - alpha, 1 - alpha, inside), t_norm).max(axis=1)
        return lower, upper
    share = (related & inside).sum(axis=1) / related.sum(axis=1)
    alpha, beta = (alpha or 0.7, beta) if model == "prs" else (1, 0)
    return 1.0 * (share >= alpha), 1.0 * (share > beta)


def entropy(related, region):
    if related.dtype != bool:
        partial = region[(region > 0) & (region < 1)]
        return -(partial * np.log10(partial) + (1 - partial) * np.log10(1 - partial)).sum() / len(region)
    rows = np.flatnonzero(region)
    shares = np.bincount(connected_components(related[np.ix_(rows, rows)])[1]) / max(1, len(rows))
    return -(shares * np.log10(shares)).sum()


def analyse(table, decision, **options):
    """Complexity by class, and lower and upper memberships by class and row."""
    related = relation(table.drop(decision), **options)
    rows, lowers, uppers = [], [], []
    for label in table[decision].unique().sort():
        lower, upper = memberships(related, (table[decision] == label).to_numpy(), **options)
        core = np.minimum(lower, upper)
        roughness = 1 - core.sum() / upper.sum() if upper.sum() else None
        rows.append(
            (
                label,
                core.sum(),
                upper.sum(),
                roughness,
                entropy(related, core),
                entropy(related, upper - core),
            )
        )
        lowers.append(lower)
        uppers.append(upper)
    schema = {"class": table[decision].dtype} | dict.fromkeys(
        ["lower_size", "upper_size", "def", "ic", "ec"], float
    )
    return pl.DataFrame(rows, schema, orient="row"), np.array(lowers), np.array(uppers)
