"""The correlation between an agent's belief and the mean of its speakers', from sums that are exact.

Beliefs are rounded to 30 bits and their products summed in two halves, so that no order of adding can change
a sum and none overflows on the largest graph.
"""

import numpy as np

from distsim.collective import Collective, Rank
from distsim.compiled.jit import kernel
from distsim.compiled.memory import prefetch
from distsim.graphs.adjacency import Graph
from distsim.graphs.arrays import frozen, in_row_spans
from distsim.graphs.building import NO_WEIGHTS
from distsim.graphs.routing import everyones

ECHO_SUMS = 9
"""Of 1, x and y, then the high and the low half of x², y² and xy."""
_BITS = 30
_UNIT = 2**_BITS
_LEAST_DEVIATION = 1e-6  # below it, beliefs differ by little more than float32's rounding
_AHEAD = 64


def echo_sums(
    graph: Graph,
    believed: np.ndarray,
    is_measured: np.ndarray,
    rank: Rank,
    categories: tuple[np.ndarray, int] | None = None,
) -> Collective[np.ndarray]:
    """This partition's sums. `believed` is the own rows' belief in the truth, NaN for the removed.

    Given each row's category and their count, there are sums for each category.
    """
    places, count = categories or (np.zeros(0, np.uint32), 1)
    believed = frozen(believed, np.float32)
    everyone = believed if graph.complete else frozen((yield from everyones(believed, graph, rank)))
    weights = NO_WEIGHTS if graph.weights is None else frozen(graph.weights)
    arrays = frozen(graph.starts), frozen(graph.speakers), weights, believed, frozen(is_measured, np.bool_)
    first, *others = in_row_spans(
        lambda first, stop: _sums(*arrays, everyone, frozen(places), count, graph.complete, first, stop),
        graph.starts,
        rank.threads,
    )
    sums: np.ndarray = sum(others, first)
    return sums if categories else sums[0]


def echo_correlation(sums: np.ndarray) -> np.ndarray:
    """From the whole graph's sums, along the last axis. NaN where either side hardly varies."""
    count, x, y, *halves = np.moveaxis(np.asarray(sums, np.int64), -1, 0)
    count = np.maximum(count, 1)

    def covariance(a: np.ndarray, b: np.ndarray, high: np.ndarray, low: np.ndarray) -> np.ndarray:
        # Moving the origin to the rounded means, in integers, leaves nothing large to cancel in floats.
        (mean_a, rest_a), (mean_b, rest_b) = np.divmod(a, count), np.divmod(b, count)
        for mean, total in (mean_b, a), (mean_a, rest_b):
            high, low = high - mean * (total // _UNIT), low - mean * (total % _UNIT)
        products = (high + low // _UNIT) * float(_UNIT) + low % _UNIT
        return np.asarray(products / count - (rest_a / count) * (rest_b / count)) / _UNIT**2

    variances = covariance(x, x, *halves[:2]), covariance(y, y, *halves[2:4])
    varies = np.minimum(*variances) >= _LEAST_DEVIATION**2
    scale = np.sqrt(np.where(varies, variances[0] * variances[1], np.nan))
    return np.asarray(np.clip(covariance(x, y, *halves[4:]) / scale, -1, 1))


@kernel
def _sums(
    starts: np.ndarray,
    speakers: np.ndarray,
    weights: np.ndarray,
    believed: np.ndarray,
    is_measured: np.ndarray,
    everyone: np.ndarray,
    places: np.ndarray,
    count: int,
    complete: bool,
    first: int,
    stop: int,
) -> np.ndarray:
    sums, last = np.zeros((count, ECHO_SUMS), np.int64), np.uint64(len(speakers) - 1)
    for row in range(first, stop):
        if not is_measured[row] or np.isnan(believed[row]):
            continue
        heard = whole = 0.0
        for link in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            prefetch(everyone, speakers[min(link + np.uint64(_AHEAD), last)])
            belief, weight = everyone[speakers[link]], np.float64(weights[link]) if len(weights) else 1.0
            if not np.isnan(belief):
                heard += weight * belief
                whole += weight
        if complete:
            # The others' mean falls in a straight line with the agent's own belief, but by too little to
            # survive rounding. Any falling line has the same correlation.
            heard, whole = 1.0 - believed[row], 1.0
        if whole > 0:
            x, y = np.int64(np.float64(believed[row]) * _UNIT + 0.5), np.int64(heard / whole * _UNIT + 0.5)
            place = places[row] if len(places) else 0
            sums[place, 0] += 1
            sums[place, 1] += x
            sums[place, 2] += y
            for at, product in enumerate((x * x, y * y, x * y)):
                sums[place, 3 + 2 * at] += product >> _BITS
                sums[place, 4 + 2 * at] += product & (_UNIT - 1)
    return sums
