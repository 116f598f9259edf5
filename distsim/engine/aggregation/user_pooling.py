"""The stage that calls a user's own pooling rule, once per agent."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import float32, float64, int64, uint32, uint64

from distsim.compiled.flattening import next_item
from distsim.compiled.jit import inlined
from distsim.compiled.memory import load, prefetch, store
from distsim.compiled.random import Stream
from distsim.compiled.vectors import convert, opaque
from distsim.engine.aggregation.pooling import own_weight
from distsim.models.block import Stage, of_row, row_width
from distsim.models.rule_stages import accept, example_beliefs, rule_stage
from distsim.scenarios.attributes import Attributes
from distsim.usercode.agent import describe

_LOOK_AHEAD = 96  # links
_FIELDS: dict[str, Any] = {
    "starts": int64[::1],
    "slots": uint32[::1],
    "weights": float32[::1],
    "loop_weights": float32[::1],
    "last_private": float32[::1],
    "self_odds": float64[::1],
    "sharpness": float64[::1],
}


def user_pooling(
    rule: Callable[..., Any], hypotheses: int, attributes: Attributes, links: dict[str, Any]
) -> Stage:
    """In `links`, `self_odds` and `sharpness` are float64 arrays: one value for everyone, or one per row."""
    examples = [example_beliefs(4, hypotheses), np.full(4, 0.25), example_beliefs(1, hypotheses)[0]]
    return rule_stage(rule, "pooling.rule", examples, attributes, _loop, _FIELDS, links, across_agents=False)


def _loop(rule: Any, hypotheses: int, agent_words: int) -> Callable[..., bool]:
    width = row_width(hypotheses)
    lanes = min(width, 4)

    def pool(parameters: Any, block: Any) -> bool:
        starts, slots, seed, tick = parameters.starts, parameters.slots, block.seed, block.tick
        last_private, columns, agents = parameters.last_private, parameters.columns, block.agents
        spoken, private = block.voices[tick & 1], block.voices[~tick & 1]
        ahead = min(_LOOK_AHEAD, len(slots) - starts[block.first + block.size])
        self_odds, sharpness, is_weighted = (
            parameters.self_odds,
            parameters.sharpness,
            len(parameters.weights) > 0,
        )
        for row in range(block.first, block.first + block.size):
            next_item()
            start, own = starts[uint64(row)], row * width
            count = starts[uint64(row + 1)] - start + 1
            last, agent = np.empty(hypotheses), np.empty(agent_words, np.int64)
            heard, weights = np.empty((count + 1, hypotheses)), np.empty(count)  # a spare row for padding
            for k in range(0, hypotheses, lanes):
                store(private, own + k, load(spoken, own + k, lanes))
                store(heard, k, convert(load(spoken, own + k, lanes), float64))
            for k in range(hypotheses):
                last[k] = last_private[uint64(own + k)]
            equal_share, voice, is_anyone_removed = 1 / count, 1, False
            weights[0] = equal_share
            while voice < count:
                prefetch(spoken, int64(slots[uint64(start + voice - 1 + ahead)]) * width)
                first = int64(slots[uint64(start + voice - 1)]) * width
                for k in range(0, hypotheses, lanes):
                    store(heard, voice * hypotheses + k, convert(load(spoken, first + k, lanes), float64))
                is_anyone_removed |= np.isnan(spoken[uint64(first)])
                weights[uint64(voice)] = equal_share
                voice = opaque(voice + 1)
            if np.isnan(spoken[uint64(own)] + last[0]):  # removed, or back just now to speak for its group
                continue
            if is_anyone_removed or is_weighted or of_row(self_odds, row) >= 0 or of_row(sharpness, row):
                count = _weigh(parameters, row, heard, weights)
                _share_out(weights[:count], heard, last, of_row(sharpness, row))
            describe(agent, columns, row, agents[uint64(row)], seed, Stream.POOLING_RULE.value, tick)
            pooled = rule(heard[:count], weights[:count], last, agent)
            if count == 1 and _is_first_row(pooled, heard):
                continue  # an agent alone who keeps its belief keeps it to the bit
            if not accept(pooled, private, own, 1, hypotheses):
                return False
        return True

    return pool


@inlined
def _weigh(parameters: Any, row: int, heard: Any, weights: Any) -> int:
    """Give each voice its link's weight, leave out removed accounts, and count the voices that are left."""
    link_weights, start, links = parameters.weights, parameters.starts[row], len(weights) - 1
    count, links_weight = 1, 0.0
    for link in range(links):
        weight = link_weights[uint64(start + link)] if len(link_weights) else 1.0
        weights[uint64(count)], links_weight = weight, links_weight + weight
        for k in range(heard.shape[1] if count <= link else 0):
            heard[uint64(count), k] = heard[uint64(link + 1), k]
        count += not np.isnan(heard[uint64(link + 1), 0])
    loop_weight = parameters.loop_weights[row] if len(link_weights) else 1.0
    weights[0] = own_weight(
        of_row(parameters.self_odds, row), loop_weight, links if count > 1 else 0, links_weight
    )
    return count


@inlined
def _is_first_row(result: Any, heard: Any) -> bool:
    is_same = len(result) == heard.shape[1]
    for k in range(len(result) if is_same else 0):
        is_same &= result[k] == heard[0, k]
    return is_same


@inlined
def _share_out(weights: Any, heard: Any, last: Any, sharpness: float) -> None:
    """Scale the weights by any confirmation bias, and make them sum to 1."""
    if sharpness:
        top = -np.inf
        for index in range(len(weights)):
            weights[index] = np.log(weights[index])
            for k in range(len(last)):
                weights[index] -= sharpness * (np.exp(last[k]) - np.exp(heard[index, k])) ** 2
            top = max(top, weights[index])
        for index in range(len(weights)):
            weights[index] = np.exp(weights[index] - top)
    whole = 0.0
    for index in range(len(weights)):
        whole += weights[index]
    for index in range(len(weights)):
        weights[index] /= whole
