"""The stage that calls a user's own update rule, once per agent."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import float32, float64, uint64

from distsim.compiled.doubles import exp_bounds, log_bounds
from distsim.compiled.flattening import lasting_array, next_item
from distsim.compiled.jit import inlined
from distsim.compiled.memory import load, store
from distsim.compiled.random import Stream
from distsim.compiled.vectors import LANES, convert, filled, lane_bits, lowest_bit, maximum, opaque, where
from distsim.models.block import Stage, padded
from distsim.models.rule_stages import accept, example_beliefs, rule_stage
from distsim.scenarios.attributes import Attributes
from distsim.usercode.agent import describe

_BATCH = 64  # agents: one bit each of a word


def user_update(
    rule: Callable[..., Any],
    hypotheses: int,
    attributes: Attributes,
    evidence: float | np.ndarray,
    memory: float | np.ndarray,
) -> Stage:
    """Reads the planes `heard` and `signal`, and writes `voice`."""
    exponents = {"evidence": evidence, "memory": memory}
    values = {name: _by_lane(value) for name, value in exponents.items()}
    examples, fields = list(example_beliefs(2, hypotheses)), dict.fromkeys(values, float64[::1])
    return rule_stage(rule, "learning.rule", examples, attributes, _loop, fields, values, across_agents=True)


def _by_lane(exponent: float | np.ndarray) -> np.ndarray:
    """One vector for everyone, or whole vectors of rows."""
    if np.ndim(exponent) == 0:
        return np.full(LANES, exponent, np.float64)
    return np.resize(np.asarray(exponent, np.float64), padded(np.size(exponent)))


def _loop(rule: Any, hypotheses: int, agent_words: int) -> Callable[..., bool]:
    # A batch lies on the stack as [hypothesis, agent], where LLVM can see that nothing overlaps.
    batch = _BATCH if hypotheses <= 64 else LANES
    size = hypotheses * batch

    def update(parameters: Any, block: Any) -> bool:
        heard, voice, agents, columns = block.heard, block.voice, block.agents, parameters.columns
        seed, tick, is_fine = block.seed, block.tick + 1, True
        beliefs, belief_masses = lasting_array(size, float64), lasting_array(batch, float64)
        signals, signal_masses = lasting_array(size, float64), lasting_array(batch, float64)
        results = lasting_array(size, float32)
        for at in range(size):
            results[at] = 0  # for the lanes after the last agent
        for start in range(0, block.size, batch):
            first, count = block.first + start, min(batch, block.size - start)
            _scale(heard, start, count, parameters.memory, first, beliefs, belief_masses)
            _scale(block.signal, start, count, parameters.evidence, first, signals, signal_masses)
            for at in range(count):
                next_item()
                private, evidence = np.empty(hypotheses), np.empty(hypotheses)
                for k in range(hypotheses):
                    private[k] = beliefs[k * batch + at] - belief_masses[at]
                    evidence[k] = signals[k * batch + at] - signal_masses[at]
                if not np.isnan(heard[0, uint64(start + at)]):  # NaN marks a removed account
                    agent, row = np.empty(agent_words, np.int64), first + at
                    describe(agent, columns, row, agents[uint64(row)], seed, Stream.UPDATE_RULE.value, tick)
                    is_fine &= accept(rule(private, evidence, agent), results, at, batch, hypotheses)
            for at in range(0, count, LANES):
                belief = load(heard, (0, start + at), LANES)
                for k in range(hypotheses):
                    store(
                        voice,
                        (k, start + at),
                        where(belief == belief, load(results, k * batch + at, LANES), 0),
                    )
        return is_fine

    return update


@inlined
def _scale(
    plane: Any, start: int, count: int, exponents: Any, row: int, scaled: Any, log_masses: Any
) -> None:
    """Find exponent · (log-belief − top), and the logarithm of the mass that normalises it.

    A float32 result often lies halfway between two numbers, where the mass's last bit decides which it is.
    So the C library settles the few cases in which vector arithmetic might differ from it.
    """
    batch = len(log_masses)
    hypotheses, masses, doubtful = len(scaled) // batch, lasting_array(_BATCH, float64), uint64(0)
    for at in range(0, count, LANES):
        highest = load(plane, (0, start + at), LANES)
        for k in range(1, hypotheses):
            highest = maximum(highest, load(plane, (k, start + at), LANES))
        top, exponent = (
            convert(highest, float64),
            load(exponents, row + at if len(exponents) > LANES else 0, LANES),
        )
        for k in range(hypotheses):
            store(
                scaled,
                k * batch + at,
                (convert(load(plane, (k, start + at), LANES), float64) - top) * exponent,
            )
    for at in range(0, count, LANES):
        least = most = filled(0, float64, LANES)
        k = 0
        while k < hypotheses:
            low, high = exp_bounds(load(scaled, k * batch + at, LANES))
            least, most, k = least + low, most + high, opaque(k + 1)
        store(masses, at, where(least == most, least, np.nan))
    for at in range(0, count, LANES):
        mass = load(masses, at, LANES)
        low, high = log_bounds(mass)
        store(log_masses, at, low)
        sure = lane_bits((low == high) & (mass == mass))
        doubtful |= (sure ^ uint64(2**LANES - 1)) << uint64(at)
    while doubtful:
        at, doubtful = lowest_bit(doubtful), doubtful & (doubtful - uint64(1))
        whole = masses[at]
        if np.isnan(whole):
            whole = 0.0
            for k in range(hypotheses):
                whole += np.exp(scaled[k * batch + at])
        log_masses[at] = np.log(whole)
