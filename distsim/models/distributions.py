"""Distributions over hypotheses, held as logarithms up to a constant."""

from typing import Any

import numpy as np
from numba import float32

from distsim.compiled.functions import LOWEST_EXPONENT, exp, log
from distsim.compiled.jit import inlined, kernel
from distsim.compiled.vectors import LANES, any_lane, filled, minimum, multiply_add, where
from distsim.graphs.arrays import frozen
from distsim.models.rules import Agents, Step, rule


@inlined
def probability(log_odds: Any, hypothesis: int) -> Any:
    """Of one hypothesis, in a rule."""
    odds, own = filled(1, float32, LANES), log_odds[hypothesis]
    for k in range(len(log_odds)):
        if k != hypothesis:
            odds += exp(minimum(log_odds[k] - own, -LOWEST_EXPONENT))
    return 1.0 / odds


def probabilities(rows: np.ndarray, with_logs: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """From [agent, hypothesis] to probabilities and, if asked, their logarithms, as [hypothesis, agent]."""
    agents, hypotheses = rows.shape
    beliefs = np.empty((hypotheses, agents), np.float32)
    logs = np.empty((hypotheses, agents if with_logs else 0), np.float32)
    _normalise(frozen(rows), np.empty(hypotheses), beliefs, logs)
    return beliefs, logs


def leaning_to(hypothesis: int, belief: Any, hypotheses: int) -> np.ndarray:
    """As [hypothesis, agent or 1]: `belief` for that one, and the rest shared equally."""
    table = np.tile((1 - belief) / (hypotheses - 1), (hypotheses, 1))
    table[hypothesis] = belief
    return np.log(table)


def dirichlet(concentrations: Any, hypotheses: int) -> Step:
    """A rule that says a new draw. `concentrations` broadcast to [hypothesis, agent or 1]."""
    shapes = concentrations * np.ones((hypotheses, 1))
    if np.ndim(concentrations) != 1 and (shapes == 1).all():  # other partitions may hold other numbers
        return _flat_dirichlet
    scale = shapes + 2 / 3
    return _dirichlet(scale=scale, power=1 / shapes, slope=1 / np.sqrt(9 * scale))


@rule
def _flat_dirichlet(me: Agents) -> None:
    """Exponential variates, which normalise to a Dirichlet(1, …, 1) belief."""
    for k in range(len(me.voice)):
        me.voice[k] = log(2.0**-25 - log(me.uniform(k)))  # never the logarithm of 0


@rule
def _dirichlet(me: Agents) -> None:
    """Gamma variates by Marsaglia and Tsang's method, drawn with shape + 1 and scaled down by a uniform."""
    for k in range(len(me.voice)):
        said, waiting, scale, draw = me.voice[k], me.takes_part, me.scale[k], 1
        offset = multiply_add(log(me.uniform(k, 0)), me.power[k], log(scale))
        while any_lane(waiting):
            z = me.normal(k, draw)
            root = multiply_add(z, me.slope[k], 1.0)
            log_cube = log(root) * 3.0
            bound = multiply_add(1.0 - root * root * root + log_cube, scale, z * z * 0.5)
            accepted = waiting & (root > 0.0) & (log(me.uniform(k, draw + 1)) < bound)
            said = where(accepted, offset + log_cube, said)
            waiting = waiting ^ accepted
            draw += 2
        me.voice[k] = said


@kernel
def _normalise(rows: np.ndarray, odds: np.ndarray, beliefs: np.ndarray, logs: np.ndarray) -> None:
    for row in range(len(rows)):
        top, mass = np.float64(rows[row, 0]), 0.0
        for k in range(1, len(odds)):
            top = max(top, rows[row, k])
        for k in range(len(odds)):
            odds[k] = np.exp(rows[row, k] - top)
            mass += odds[k]
        for k in range(len(odds)):
            beliefs[k, row] = odds[k] / mass
            if logs.shape[1]:
                logs[k, row] = rows[row, k] - top - np.log(mass)
