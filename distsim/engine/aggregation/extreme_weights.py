"""Pool again, by the logarithms of the weights, the rows whose weights float32 cannot add up.

Whether a row is one of them depends on that row alone, so no partitioning changes a bit.
"""

import math
from functools import cache
from typing import Any, NamedTuple

from numba import float32, float64, int64

from distsim.compiled.functions import exp, log
from distsim.compiled.jit import inlined, kernel
from distsim.compiled.memory import load, store
from distsim.compiled.vectors import any_lane, convert, filled, maximum, where
from distsim.engine.aggregation.pooling import LINKS, bias, own_weight
from distsim.models.block import StageKind, of_row, stage

_HEAVIEST_ROW = 1e24  # times a log-belief, it must stay below float32's 3e38


class Limits(NamedTuple):
    lightest: float
    spread: float
    """Of a row's total weight over its lightest."""


FIXED_WEIGHTS = Limits(1e-31, math.inf)
SCALED_WEIGHTS = Limits(1e-12, 1e18)
"""For weights that are multiplied by an `exp`, whose floor a heavy one would lift above the light ones."""


@inlined
def _own_if_extreme(links: Any, row: int, limits: Any) -> float:
    """The row's own weight, or −1 for an ordinary row."""
    starts, weights, loop_weights, self_odds = links
    count, is_weighted = starts[row + 1] - starts[row], len(weights) > 0
    lightest, whole = (math.inf, 0.0) if is_weighted else (1.0, float64(count))
    for link in range(starts[row], starts[row + 1] if is_weighted else 0):
        lightest, whole = min(lightest, weights[link]), whole + weights[link]
    own = own_weight(of_row(self_odds, row), loop_weights[row] if is_weighted else 1.0, count, whole)
    lightest, whole = min(lightest, own) if own > 0 else lightest, whole + own
    return own if lightest < limits[0] or whole > min(_HEAVIEST_ROW, limits[1] * lightest) else -1.0


@kernel
def has_extreme_rows(links: Any, limits: tuple[float, float]) -> bool:
    """`links` are the starts, the weights, the loops' weights and the odds of the own voice."""
    for row in range(len(links[0]) - 1):  # noqa: SIM110, since numba compiles no generator here
        if _own_if_extreme(links, row, limits) >= 0:
            return True
    return False


@cache
def pool_extreme_rows(width: int, linear: bool) -> StageKind:
    @stage(**LINKS, last_private=float32[::1], sharpness=float64[::1], lightest=float64, spread=float64)
    def pool(parameters: Any, block: Any) -> bool:
        spoken, private = block.voices[block.tick & 1], block.voices[~block.tick & 1]
        links = parameters.starts, parameters.weights, parameters.loop_weights, parameters.self_odds
        for row in range(block.first, block.first + block.size):
            own = _own_if_extreme(links, row, (parameters.lightest, parameters.spread))
            if own < 0:
                continue
            voices = range(parameters.starts[row] - (own > 0), parameters.starts[row + 1])
            top = heaviest = filled(-math.inf, float64, width)
            for link in voices:
                said, log_weight = _voice(parameters, spoken, row, link, own, width)
                top = maximum(log_weight + said if linear else log_weight, top)
                heaviest = maximum(log_weight, heaviest)
            said_sum = weight_sum = filled(0, float64, width)
            for link in voices:
                said, log_weight = _voice(parameters, spoken, row, link, own, width)
                if any_lane(said == said):
                    exponent = (log_weight + said if linear else log_weight) - top
                    scaled = convert(exp(convert(exponent, float32)), float64)
                    said_sum, weight_sum = said_sum + said * scaled, weight_sum + scaled
            if linear:
                pooled = log(convert(weight_sum, float32)) + convert(top - heaviest, float32)
            else:
                pooled = convert(said_sum / weight_sum, float32)
            store(private, row * width, where(weight_sum > 0, pooled, load(spoken, row * width, width)))
        return True

    return pool


@inlined
def _voice(parameters: Any, spoken: Any, row: int, link: int, own: float, width: int) -> Any:
    """A log-belief and its log-weight: NaN for a removed account. The own voice comes before the links."""
    slot, weight = row, own
    if link >= parameters.starts[row]:
        slot, weight = (
            int64(parameters.slots[link]),
            parameters.weights[link] if len(parameters.weights) else 1.0,
        )
    said, log_weight = load(spoken, slot * width, width), math.log(weight)
    sharpness = of_row(parameters.sharpness, row)
    if sharpness:
        log_weight += bias(said, exp(load(parameters.last_private, row * width, width)), float32(-sharpness))
    wide = convert(said, float64) + (spoken[slot * width] - spoken[slot * width])  # NaN in the padding too
    return wide, wide - wide + log_weight
