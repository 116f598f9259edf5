"""The stage that calls a user's own pooling rule, once per agent."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import float32, float64, int64, uint64

from distsim.compiled.jit import kernel
from distsim.engine.aggregation.pooling import LINKS, own_weight
from distsim.models.block import Stage, StageKind, stage
from distsim.models.user_rules import accept, compiled_rule, example_beliefs, of_row
from distsim.scenarios.attributes import Attributes
from distsim.usercode.keeping import kept, values_of


def user_pooling(
    rule: Callable[..., Any], hypotheses: int, attributes: Attributes, links: dict[str, Any]
) -> Stage:
    """In `links`, `self_odds` and `sharpness` are float64 arrays: one value for everyone, or one per row."""
    examples = [example_beliefs(4, hypotheses), np.full(4, 0.25), example_beliefs(1, hypotheses)[0]]
    kind = kept(("pooling", values_of(rule)), lambda: _pooling(compiled_rule(rule, "pooling.rule", examples)))
    return kind(**links)


@kernel
def _is_first_row(result: np.ndarray, heard: np.ndarray) -> bool:
    is_same = len(result) == heard.shape[1]
    for k in range(len(result) if is_same else 0):
        is_same &= result[k] == heard[0, k]
    return is_same


def _pooling(compiled: Any) -> StageKind:
    fields = LINKS | {
        "self_odds": float64[::1],
        "sharpness": float64[::1],
        "last_private": float32[::1],
        "width": int64,
    }

    @stage(runs_user_code=True, **fields)
    def pool(parameters: Any, block: Any) -> bool:
        hypotheses, width, starts = block.components, parameters.width, parameters.starts
        slots, link_weights = parameters.slots, parameters.weights
        spoken, private = block.voices[block.tick & 1], block.voices[~block.tick & 1]
        last, heard, weights = np.empty(hypotheses), np.empty((0, hypotheses)), np.empty(0)
        for row in range(block.first, block.first + block.size):
            links, count, links_weight = starts[row + 1] - starts[row], 1, 0.0
            if links >= len(weights):
                heard, weights = np.empty((2 * links + 1, hypotheses)), np.empty(2 * links + 1)
            for k in range(hypotheses):
                last[k], heard[0, k] = parameters.last_private[row * width + k], spoken[row * width + k]
                private[row * width + k] = heard[0, k]
            for link in range(starts[row], starts[row + 1]):
                first = int64(slots[uint64(link)]) * width
                weight = link_weights[uint64(link)] if len(link_weights) else 1.0
                weights[uint64(count)], links_weight = weight, links_weight + weight
                for k in range(hypotheses):
                    heard[uint64(count), uint64(k)] = spoken[uint64(first + k)]
                count += not np.isnan(spoken[uint64(first)])
            if np.isnan(heard[0, 0] + last[0]):  # removed, or back just now to speak for its group
                continue
            loop_weight = parameters.loop_weights[row] if len(link_weights) else 1.0
            weights[0] = own_weight(
                of_row(parameters.self_odds, row), loop_weight, links if count > 1 else 0, links_weight
            )
            _share_out(weights[:count], heard, last, of_row(parameters.sharpness, row))
            pooled = compiled(heard[:count], weights[:count], last)
            if count == 1 and _is_first_row(pooled, heard):
                continue  # an agent alone who keeps its belief keeps it to the bit
            if not accept(pooled, private[row * width :][:hypotheses]):
                return False
        return True

    return pool


@kernel
def _share_out(weights: np.ndarray, heard: np.ndarray, last: np.ndarray, sharpness: float) -> None:
    """Scale the weights by any confirmation bias, and make them sum to 1."""
    if sharpness:
        for index in range(len(weights)):
            weights[index] = np.log(weights[index])
            for k in range(len(last)):
                weights[index] -= sharpness * (np.exp(last[k]) - np.exp(heard[index, k])) ** 2
        top = weights.max()
        for index in range(len(weights)):
            weights[index] = np.exp(weights[index] - top)
    whole = weights.sum()
    for index in range(len(weights)):
        weights[index] /= whole
