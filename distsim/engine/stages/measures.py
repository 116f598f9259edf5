"""Truthfulness and dissonance, summed in fixed point so that order cannot matter."""

from typing import Any

from numba import float32, int64, uint32, uint64

from distsim.compiled.functions import LOWEST_EXPONENT, exp
from distsim.compiled.jit import inlined
from distsim.compiled.memory import load, store
from distsim.compiled.vectors import LANES, absolute, convert, filled, minimum, multiply_add, total, where
from distsim.models.block import BLOCK_ROWS, stage
from distsim.scenarios.roles import REGULAR

UNIT = 2**31 // (BLOCK_ROWS // LANES)
"""What a probability of 1 adds to a sum: as much as lets a block's sum fit its 32-bit lanes."""


@inlined
def _sum_odds(columns: Any, size: int, hypotheses: int, hypothesis: int, odds: Any) -> None:
    """One over each agent's belief in the hypothesis."""
    for at in range(0, size, LANES):
        store(odds, at, filled(1, float32, LANES))
    for k in range(hypotheses):
        if k != hypothesis:
            for at in range(0, size, LANES):
                log_ratio = load(columns, (k, at), LANES) - load(columns, (hypothesis, at), LANES)
                store(odds, at, load(odds, at, LANES) + exp(minimum(log_ratio, -LOWEST_EXPONENT)))


@stage(hypothesis=int64, column=int64)
def measure(parameters: Any, block: Any) -> bool:
    """Add the regular agents' private belief, public belief and the gap between them to three sums."""
    private_odds, public_odds = block.signal[0], block.signal[1]  # free until the next signal is drawn
    _sum_odds(block.heard, block.size, block.components, parameters.hypothesis, private_odds)
    _sum_odds(block.voice, block.size, block.components, parameters.hypothesis, public_odds)
    private_sum = public_sum = gap_sum = filled(0, uint32, LANES)
    for at in range(0, block.size, LANES):
        private, public = 1.0 / load(private_odds, at, LANES), 1.0 / load(public_odds, at, LANES)
        is_regular = convert(load(block.groups, block.first + at, LANES), uint32) == REGULAR
        private_sum += where(is_regular, convert(multiply_add(private, UNIT, 0.5), uint32), 0)
        public_sum += where(is_regular, convert(multiply_add(public, UNIT, 0.5), uint32), 0)
        gap_sum += where(is_regular, convert(multiply_add(absolute(private - public), UNIT, 0.5), uint32), 0)
    sums = block.sums[block.tick % len(block.sums)]
    sums[parameters.column] += int64(total(convert(private_sum, uint64)))
    sums[parameters.column + 1] += int64(total(convert(public_sum, uint64)))
    sums[parameters.column + 2] += int64(total(convert(gap_sum, uint64)))
    return True
