"""Truthfulness and dissonance, summed in fixed point so that order cannot matter."""

from typing import Any

from numba import int64, uint32, uint64

from distsim.beliefs.parts.block import BLOCK_ROWS, REGULAR, part
from distsim.beliefs.parts.columns import highest, mass
from distsim.compiled.functions import exp
from distsim.compiled.jit import inlined
from distsim.compiled.vectors import LANES, absolute, convert, filled, load, multiply_add, total, where

UNIT = 2**31 // (BLOCK_ROWS // LANES)
"""What a probability of 1 adds to a sum: as much as lets a block's sum fit its 32-bit lanes."""


@inlined
def _probability(columns: Any, at: int, hypotheses: int, hypothesis: int) -> Any:
    top = highest(columns, at, hypotheses)
    return exp(load(columns, (hypothesis, at), LANES) - top) / mass(columns, at, hypotheses, top)


@part(hypothesis=int64, column=int64)
def measure(given: Any, block: Any) -> bool:
    """Add the regular agents' private belief, public belief and the gap between them to three sums."""
    hypotheses, hypothesis = block.hypotheses, given.hypothesis
    private_sum = public_sum = gap_sum = filled(0, uint32, LANES)
    for at in range(0, block.size, LANES):
        private = _probability(block.private, at, hypotheses, hypothesis)
        public = _probability(block.public, at, hypotheses, hypothesis)
        is_regular = convert(load(block.groups, block.first + at, LANES), uint32) == REGULAR
        private_sum += where(is_regular, convert(multiply_add(private, UNIT, 0.5), uint32), 0)
        public_sum += where(is_regular, convert(multiply_add(public, UNIT, 0.5), uint32), 0)
        gap_sum += where(is_regular, convert(multiply_add(absolute(private - public), UNIT, 0.5), uint32), 0)
    sums = block.sums[block.tick % len(block.sums)]
    sums[given.column] += int64(total(convert(private_sum, uint64)))
    sums[given.column + 1] += int64(total(convert(public_sum, uint64)))
    sums[given.column + 2] += int64(total(convert(gap_sum, uint64)))
    return True
