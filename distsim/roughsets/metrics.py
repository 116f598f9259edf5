"""Each model's notion of distance, as plain coordinates, a metric and a reach."""

from typing import NamedTuple

import numpy as np
import polars as pl

from distsim.roughsets.model import RoughModel
from distsim.roughsets.table import distinct_rows, numeric_columns

MANHATTAN, CHEBYSHEV, SQUARED_EUCLIDEAN = range(3)

MARGIN = 1e-12
"""Differences below this are rounding: 0.4 - 0.1 exceeds 0.3 in floating point, yet lies on that radius."""


class Space(NamedTuple):
    coordinates: np.ndarray
    metric: int
    reach: float
    """Points this far apart, or further, are unrelated."""


def space_of(points: pl.DataFrame, model: RoughModel) -> Space:
    if model.is_fuzzy:
        metric, reach = MANHATTAN if model.t_norm == "lukasiewicz" else CHEBYSHEV, 1.0
    else:
        metric, reach = SQUARED_EUCLIDEAN, float(np.nextafter((model.radius * (1 + MARGIN)) ** 2, np.inf))
    numeric = numeric_columns(points.schema)
    axes = [points[name].cast(pl.Float64).to_numpy() for name in numeric]
    if model.is_fuzzy or model.scale:
        axes = [(axis - axis.min()) / (np.ptp(axis) or 1) for axis in axes]
    if len(numeric) < points.width:
        # One more axis, on which each combination of nominal values is out of reach of the others.
        axes.append(distinct_rows(points.drop(numeric))[1] * 2.0 * max(1, model.radius))
    return Space(np.stack(axes, axis=1), metric, reach)
