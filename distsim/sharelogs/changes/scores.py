"""Tests that give normal scores. SciPy would take longer to import than a small log takes to test."""

import math
from statistics import NormalDist

import numpy as np

Sign = tuple[float, float, float]
"""A score, the effect behind it, and that effect's variance."""
NO_DATA = math.nan, math.nan, math.nan
TRIFLE = 0.03
"""Any ratio may wander by this much, so that a million stories do not make every window an alarm."""


def tail(score: float) -> float:
    """The chance of a score so far out, on its own side."""
    return math.erfc(abs(score) / math.sqrt(2)) / 2


def normal_score(chance: float) -> float:
    return -NormalDist().inv_cdf(min(0.5, max(chance, 1e-300)))


def student_score(t: float, freedom: float) -> float:
    """Wallace's approximation."""
    size = math.sqrt(freedom * math.log1p(t * t / freedom)) * (8 * freedom + 1) / (8 * freedom + 3)
    return math.copysign(size, t)


def fisher_score(real: int, fake: int, usual_real: int, usual_fake: int) -> float:
    """Fisher's exact test, on the side that the table leans to. Positive for more fake."""
    if fake * usual_real < real * usual_fake:
        return -fisher_score(fake, real, usual_fake, usual_real)
    moved = np.arange(min(real, usual_fake), dtype=float)
    steps = (real - moved) * (usual_fake - moved) / ((fake + moved + 1) * (usual_real + moved + 1))
    observed = (
        _log_ways(fake, usual_fake)
        + _log_ways(real, usual_real)
        - _log_ways(real + fake, usual_real + usual_fake)
    )
    chance = math.exp(observed) * (1 + np.exp(np.log(steps).cumsum()).sum())
    return normal_score(chance)


def _log_ways(chosen: int, rest: int) -> float:
    return math.lgamma(chosen + rest + 1) - math.lgamma(chosen + 1) - math.lgamma(rest + 1)
