"""A weighted mean in which a model's own function scales each weight."""

from collections.abc import Callable
from typing import Any

from numba import float32, float64, uint64

from distsim.compiled.records import Record, RecordType
from distsim.compiled.vectors import opaque, total
from distsim.engine.aggregation.pooling import LINKS, hear, look_ahead, own_weight
from distsim.models.block import Stage, of_row
from distsim.models.rules import compile_around

_PARAMETERS = RecordType(**LINKS, scales=float32[::1])
own_function: Any = None


def trusting_mean(trust: Callable[..., Any], values: dict[str, Any]) -> Stage:
    complaint = f"{trust.__qualname__} raised an error, or returned a weight that is negative or not finite."
    return Stage(compile_around(_pool, trust, _PARAMETERS), Record(_PARAMETERS, values), complaint)


def _pool(parameters: Any, block: Any) -> bool:
    starts, slots, weights = parameters.starts, parameters.slots, parameters.weights
    spoken, heard = block.voices[block.tick & 1], block.voices[~block.tick & 1]
    ahead, is_weighted, lowest = look_ahead(parameters, block), len(weights) > 0, 0.0
    for row in range(block.first, block.first + block.size):
        start, stop, own_said = starts[uint64(row)], starts[uint64(row + 1)], spoken[uint64(row)]
        scale, link = of_row(parameters.scales, row), start
        said_sum = weight_sum = links_weight = 0.0
        while link < stop:
            said = total(hear(spoken, slots, link, ahead, 1, True))
            weight = float64(weights[uint64(link)]) if is_weighted else 1.0
            links_weight += weight
            if said == said:
                weight *= float64(own_function(own_said, said, scale))
                said_sum, weight_sum = said_sum + weight * said, weight_sum + weight
                lowest = weight if weight < lowest else lowest
            link = opaque(link + 1)
        loop_weight = parameters.loop_weights[row] if is_weighted else 1.0
        own = own_weight(of_row(parameters.self_odds, row), loop_weight, stop - start, links_weight)
        own *= float64(own_function(own_said, own_said, scale))
        if own_said == own_said and not (min(lowest, own) >= 0 and weight_sum + own < 1e300):
            return False
        heard[uint64(row)] = (said_sum + own * own_said) / (weight_sum + own) if weight_sum > 0 else own_said
    return True
