"""Parts that call a user's own update or pooling rule, compiled by numba, once per agent."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba import float32, float64, int64, uint64

from distsim.compiled.jit import kernel
from distsim.engine.aggregation.pooling import LINKS, own_weight
from distsim.errors import InputError
from distsim.models.block import StageKind, stage
from distsim.usercode.copying import private_copy
from distsim.usercode.keeping import kept, values_of
from distsim.usercode.refusals import refuse_unrepeatable
from distsim.usercode.trials import try_rule


def user_update(rule: Callable[..., Any], hypotheses: int) -> StageKind:
    examples = list(_beliefs(2, hypotheses))
    return kept(("update", values_of(rule)), lambda: _update(_compiled(rule, "learning.rule", examples)))


def user_pooling(rule: Callable[..., Any], hypotheses: int) -> StageKind:
    examples = [_beliefs(4, hypotheses), np.full(4, 0.25), _beliefs(1, hypotheses)[0]]
    return kept(("pooling", values_of(rule)), lambda: _pooling(_compiled(rule, "pooling.rule", examples)))


def _beliefs(count: int, hypotheses: int) -> np.ndarray:
    odds = np.arange(1.0, count * hypotheses + 1).reshape(count, hypotheses)
    return np.log(odds / odds.sum(axis=1, keepdims=True))


def _compiled(rule: Callable[..., Any], key: str, examples: list[np.ndarray]) -> Any:
    arguments = tuple(map(numba.typeof, examples))
    refuse_unrepeatable(rule, key)
    function = private_copy(getattr(rule, "py_func", rule), is_rule=True)
    try:
        # The call settles the types of any further arguments with defaults, as in `lambda p, l, k=k: …`.
        inner = numba.njit(boundscheck=True)(function)
        call: Any = (lambda a, b: inner(a, b)) if len(arguments) == 2 else lambda a, b, c: inner(a, b, c)
        compiled = numba.njit(arguments, boundscheck=True)(
            call if getattr(function, "__defaults__", None) else function
        )
    except (numba.NumbaError, TypeError) as error:
        raise InputError(
            f"numba cannot compile your rule {rule!r} with {len(arguments)} arrays: {error}"
        ) from None
    returned = compiled.nopython_signatures[0].return_type
    if getattr(returned, "ndim", None) != 1:
        raise InputError(f"Your rule {rule!r} must return a 1-D array of log-beliefs, not {returned}.")
    try_rule(rule, key, compiled, examples)
    return compiled


@kernel
def _copy_normalised(source: np.ndarray, exponent: float, target: np.ndarray) -> None:
    top, mass = -np.inf, 0.0
    for k in range(len(target)):
        top = max(top, source[k])
    for k in range(len(target)):
        mass += np.exp(exponent * (source[k] - top))
    for k in range(len(target)):
        target[k] = exponent * (source[k] - top) - np.log(mass)


@kernel
def _accept(result: np.ndarray, target: np.ndarray) -> bool:
    if len(result) != len(target):
        return False
    top = result.max()
    for k in range(len(target)):
        target[k] = result[k] - top
        if not np.isfinite(target[k]):
            return False
    return True


@kernel
def _is_first_row(result: np.ndarray, heard: np.ndarray) -> bool:
    is_same = len(result) == heard.shape[1]
    for k in range(len(result) if is_same else 0):
        is_same &= result[k] == heard[0, k]
    return is_same


def _update(compiled: Any) -> StageKind:
    @stage(runs_user_code=True, evidence=float64, memory=float64)
    def update(parameters: Any, block: Any) -> bool:
        hypotheses = block.components
        private, evidence = np.empty(hypotheses), np.empty(hypotheses)
        for at in range(block.size):
            if np.isnan(block.heard[0, at]):  # a removed account
                block.voice[:hypotheses, at] = 0
                continue
            _copy_normalised(block.heard[:, at], parameters.memory, private)
            _copy_normalised(block.signal[:, at], parameters.evidence, evidence)
            if not _accept(compiled(private, evidence), block.voice[:hypotheses, at]):
                return False
        return True

    return update


def _pooling(compiled: Any) -> StageKind:
    @stage(runs_user_code=True, **LINKS, last_private=float32[::1], sharpness=float64, width=int64)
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
                parameters.self_odds, loop_weight, links if count > 1 else 0, links_weight
            )
            _share_out(weights[:count], heard, last, parameters.sharpness)
            pooled = compiled(heard[:count], weights[:count], last)
            if count == 1 and _is_first_row(pooled, heard):
                continue  # an agent alone who keeps its belief keeps it to the bit
            if not _accept(pooled, private[row * width :][:hypotheses]):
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
