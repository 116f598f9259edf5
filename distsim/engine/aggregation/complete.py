"""Pooling on a complete graph, from one exact total instead of N² links."""

from typing import Any

import numpy as np
from numba import float32, float64, int32, int64, uint32, uint64

from distsim.compiled.memory import add_atomically, load, store
from distsim.compiled.vectors import LANES, convert, filled, maximum, multiply_add, total, where
from distsim.models.block import PADDING, stage

_WHOLE, _FRACTION, _SPEAKERS = range(3)
_FRACTION_UNIT = 2**26


def new_totals(hypotheses: int) -> np.ndarray:
    """A ring of three ticks: one is read, the next is added to, and the one after is cleared."""
    return np.zeros((3, 3, hypotheses), np.int64)


@stage(totals=int64[:, :, ::1])
def tally(parameters: Any, block: Any) -> bool:
    """Add up the negated voices that are about to be spoken, in fixed point."""
    totals = parameters.totals[(block.tick + 1) % 3]
    for k in range(block.components):
        wholes, fractions, speakers = (
            filled(0, uint64, LANES),
            filled(0, uint32, LANES),
            filled(0, uint32, LANES),
        )
        for at in range(0, block.size, LANES):
            said = load(block.voice, (k, at), LANES)
            speaks = (said == said) & (convert(load(block.groups, block.first + at, LANES), uint32) < PADDING)
            size = where(speaks, 0.0 - maximum(said, -2e9), 0)
            whole = convert(size, int32)
            whole = where(size < convert(whole, float32), whole - 1, whole)
            wholes += convert(whole ^ -(2**31), uint64) - 2**31  # widens with the sign
            fractions += convert(multiply_add(size - convert(whole, float32), _FRACTION_UNIT, 0.5), uint32)
            speakers = where(speaks, speakers + 1, speakers)
        add_atomically(totals, (_WHOLE, k), total(wholes))
        add_atomically(totals, (_FRACTION, k), total(convert(fractions, uint64)))
        add_atomically(totals, (_SPEAKERS, k), total(speakers))
    return True


@stage(totals=int64[:, :, ::1], own_weight=float64, link_weight=float64)
def pool_everyone(parameters: Any, block: Any) -> bool:
    """From each agent's own voice to what it hears."""
    totals, link_weight = parameters.totals[block.tick % 3], parameters.link_weight
    extra = parameters.own_weight - link_weight  # the total already holds the own belief once
    weight = extra + link_weight * totals[_SPEAKERS, 0]
    for k in range(block.components):
        own_share, others = 1.0, 0.0
        if totals[_SPEAKERS, 0] > 1:
            own_share = extra / weight
            others = -(totals[_WHOLE, k] + totals[_FRACTION, k] / _FRACTION_UNIT) * link_weight / weight
        for at in range(0, block.size, LANES):
            store(block.heard, (k, at), multiply_add(load(block.voice, (k, at), LANES), own_share, others))
        if block.index == 0:
            for row in range(3):
                parameters.totals[(block.tick + 2) % 3, row, k] = 0
    return True
