"""A weighted mean in which a model's own function scales each weight.

Every route adds a row's links in runs of `SHORT_ROW`, in float64. Along sorted links each run has a tally:
its weighted voices, its weights, and the listener's own voice and scale.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numba import float32, float64, int64, uint64

from distsim.compiled.jit import inlined, kernel
from distsim.compiled.records import Record, RecordType
from distsim.compiled.vectors import opaque, total
from distsim.engine.aggregation.pooling import LINKS, SHORT_ROW, hear, look_ahead, own_weight
from distsim.models.block import BLOCK_ROWS, Stage, of_row, stage
from distsim.models.rules import compile_around

Trust = Callable[..., Any]
TALLY = 4
_ROWS: dict[str, Any] = LINKS | {"scales": float32[::1]}
_TALLIES: dict[str, Any] = _ROWS | {"tallies": float64[:, ::1], "first_sums": int64[::1]}
own_function: Any = None


def with_trust(
    template: Callable[..., Any], trust: Trust, fields: dict[str, Any], values: dict[str, Any]
) -> Stage:
    complaint = f"{trust.__qualname__} raised an error, or returned a weight that is negative or not finite."
    kind = RecordType(**fields)
    return Stage(compile_around(template, trust, kind), Record(kind, values), complaint)


def trusting_mean(trust: Trust, weighted: bool, values: dict[str, Any]) -> Stage:
    return with_trust(_gathering(weighted), trust, _ROWS, values)


def trusting_mean_of_row_block(trust: Trust, values: dict[str, Any]) -> Stage:
    return with_trust(_from_tallies, trust, _TALLIES | {"links_weights": float64[::1]}, values)


@inlined
def _weighed(trust: Any, own: float, said: float, scale: float, weight: float) -> tuple[float, float]:
    """Nothing for a removed account. A negative weight becomes NaN, which no sum can hide."""
    scaled = weight * float64(trust(own, said, scale))
    scaled = scaled if scaled >= 0 else np.nan
    return (scaled * said, scaled) if said == said else (0.0, 0.0)


@inlined
def add_to_tally(trust: Any, tallies: Any, at: int, said: float, weight: float) -> None:
    first = at * TALLY
    own, scale = float32(tallies[uint64(first + 2)]), float32(tallies[uint64(first + 3)])
    part, scaled = _weighed(trust, own, said, scale, weight)
    tallies[uint64(first)] += part
    tallies[uint64(first + 1)] += scaled


@inlined
def _finish(trust: Any, parameters: Any, block: Any, row: int, sums: Any, links_weight: float) -> bool:
    own_said, links = (
        block.voices[block.tick & 1, uint64(row)],
        parameters.starts[row + 1] - parameters.starts[row],
    )
    loop_weight = parameters.loop_weights[uint64(row)] if len(parameters.loop_weights) else 1.0
    own = own_weight(of_row(parameters.self_odds, row), loop_weight, links, links_weight)
    part, own = _weighed(trust, own_said, own_said, of_row(parameters.scales, row), own)
    whole = sums[1] + own
    block.voices[~block.tick & 1, uint64(row)] = (sums[0] + part) / whole if sums[1] > 0 else own_said
    return bool(whole < 1e300 or own_said != own_said)


@cache
def _gathering(weighted: bool) -> Callable[..., bool]:
    def pool(parameters: Any, block: Any) -> bool:
        starts, slots, weights, scales = (
            parameters.starts,
            parameters.slots,
            parameters.weights,
            parameters.scales,
        )
        spoken, ahead, is_sound = block.voices[block.tick & 1], look_ahead(parameters, block), True
        for row in range(block.first, block.first + block.size):
            link, stop, own_said = starts[uint64(row)], starts[uint64(row + 1)], spoken[uint64(row)]
            said_sum = weight_sum = 0.0
            scale, links_weight = of_row(scales, row), float64(0 if weighted else stop - link)
            while link < stop:
                run_stop, run_said, run_scaled = min(stop, link + SHORT_ROW), 0.0, 0.0
                while link < run_stop:
                    said = total(hear(spoken, slots, link, ahead, 1, True))
                    weight = weights[uint64(link)] if weighted else float32(1)
                    part, scaled = _weighed(own_function, own_said, said, scale, float64(weight))
                    run_said, run_scaled, link = run_said + part, run_scaled + scaled, opaque(link + 1)
                    links_weight += weight if weighted else 0.0
                said_sum, weight_sum = said_sum + run_said, weight_sum + run_scaled
            is_sound &= _finish(own_function, parameters, block, row, (said_sum, weight_sum), links_weight)
        return is_sound

    return pool


@stage(**_TALLIES, last_blocks=int64[::1])
def open_tallies(parameters: Any, block: Any) -> bool:
    """At a row block's first block, for all its rows."""
    starts, tallies, spoken, at = (
        parameters.starts,
        parameters.tallies[block.thread],
        block.voices[block.tick & 1],
        0,
    )
    for row in range(block.first, min(parameters.last_blocks[block.index] * BLOCK_ROWS, block.rows)):
        for _ in range(0, max(starts[uint64(row + 1)] - starts[uint64(row)], 1), SHORT_ROW):
            tally = tallies[uint64(at) :]
            tally[0], tally[1], tally[2], tally[3] = 0, 0, spoken[uint64(row)], of_row(parameters.scales, row)
            at += TALLY
    return True


def _from_tallies(parameters: Any, block: Any) -> bool:
    starts, tallies, row_weights = (
        parameters.starts,
        parameters.tallies[block.thread],
        parameters.links_weights,
    )
    at, is_sound = parameters.first_sums[block.index] * TALLY, True
    for row in range(block.first, block.first + block.size):
        links, said_sum, weight_sum = starts[uint64(row + 1)] - starts[uint64(row)], 0.0, 0.0
        for _ in range(0, max(links, 1), SHORT_ROW):
            said_sum, weight_sum = said_sum + tallies[uint64(at)], weight_sum + tallies[uint64(at + 1)]
            at += TALLY
        links_weight = row_weights[uint64(row)] if len(row_weights) else float64(links)
        is_sound &= _finish(own_function, parameters, block, row, (said_sum, weight_sum), links_weight)
    return is_sound


@kernel
def links_weights(starts: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each row's total, which is needed after its links have been sorted away. Empty without weights."""
    totals = np.zeros(len(starts) - 1 if len(weights) else 0)
    for row in range(len(totals)):
        for link in range(starts[row], starts[row + 1]):
            totals[row] += weights[link]
    return totals
