"""A point's trajectories, tick by tick, and then its histogram: as [(sum, sum of squares), entry].

The sums are integers, so that the order of the runs cannot matter.
"""

import numpy as np

_UNIT = 2.0**36
_UNKNOWN = -1  # in both rows, once any run lacks the entry


def curve_sums(curves: np.ndarray) -> np.ndarray:
    """From [run, entry], with NaN for what a run lacks."""
    sums, is_known = np.full((2, curves.shape[1]), _UNKNOWN), ~np.isnan(curves.sum(axis=0))
    curves = curves if is_known.all() else curves[:, is_known]
    for row, terms in enumerate((curves, curves * curves)):
        sums[row, is_known] = np.rint(terms * _UNIT).astype(np.int64).sum(axis=0)
    return sums


def added(sums: np.ndarray | None, more: np.ndarray) -> np.ndarray:
    return more if sums is None else np.where(np.minimum(sums[1], more[1]) == _UNKNOWN, _UNKNOWN, sums + more)


def widened(sums: np.ndarray, ticks: int, measures: int, bins: int) -> np.ndarray:
    """Stored sums, which may lack the last measures, with those as unknown."""
    by_tick, histogram = np.split(sums, [sums.shape[1] - bins], axis=1)
    if not by_tick.size:
        return sums
    by_tick = by_tick.reshape(2, ticks, -1)
    by_tick = np.pad(by_tick, [(0, 0), (0, 0), (0, measures - by_tick.shape[2])], constant_values=_UNKNOWN)
    return np.hstack([by_tick.reshape(2, -1), histogram])


def mean_and_error(sums: np.ndarray, runs: int) -> np.ndarray:
    mean, mean_square = np.where(sums[1] == _UNKNOWN, np.nan, sums / (_UNIT * runs))
    return np.array([mean, np.sqrt(np.maximum(mean_square - mean * mean, 0) / (runs - 1 or np.nan))])
