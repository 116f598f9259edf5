"""Add up what a model has measured, in fixed point so that order cannot matter."""

from typing import Any

from numba import float32, int64, uint32, uint64

from distsim.compiled.jit import inlined
from distsim.compiled.memory import load, store
from distsim.compiled.vectors import LANES, any_lane, convert, filled, maximum, multiply_add, total, where
from distsim.models.block import BLOCK_ROWS, stage
from distsim.scenarios.roles import REGULAR

UNIT = 2**31 // (BLOCK_ROWS // LANES)
"""What a measure of 1 adds to a sum: as much as lets a block's sum fit its 32-bit lanes."""
AGENTS, SQUARES, MEANS = range(3)
"""The columns of a tally: how many agents it holds, their squared truthfulness, and then each measure."""
_SLACK = 1e-4  # for rounding


@inlined
def _in_units(values: Any) -> Any:
    return convert(multiply_add(maximum(values, 0.0), UNIT, 0.5), uint32)


@inlined
def _whole(sums: Any) -> int:
    return int64(total(convert(sums, uint64)))


@stage(tally=int64, first_column=int64, count=int64)
def add_up(parameters: Any, block: Any) -> bool:
    """Over the regular agents. It fails for a measure that is not from 0 to 1."""
    sums = block.sums[block.tick % len(block.sums)][parameters.tally :]
    groups, measures, zero = block.groups[block.first :], block.measures, filled(0, uint32, LANES)
    is_wrong = zero == 1
    for index in range(parameters.count):
        agents = squares = whole = zero
        is_first = parameters.first_column + index == 0
        for at in range(0, block.size, LANES):
            is_regular = convert(load(groups, at, LANES), uint32) == REGULAR
            values = where(is_regular, load(measures, (index, at), LANES), 0)
            is_wrong |= ~(abs(values - 0.5) <= 0.5 + _SLACK)
            whole += _in_units(values)
            if is_first:
                agents, squares = where(is_regular, agents + 1, agents), squares + _in_units(values * values)
        sums[MEANS + parameters.first_column + index] += _whole(whole)
        if is_first:
            sums[AGENTS] += total(agents)
            sums[SQUARES] += _whole(squares)
    return not any_lane(is_wrong)


@stage(tally=int64, first_column=int64, count=int64, tally_width=int64, categories=uint32[::1])
def add_up_by_category(parameters: Any, block: Any) -> bool:
    """Into the tallies that follow `tally`. It overwrites the mask."""
    sums, units, width = block.sums[block.tick % len(block.sums)], block.mask, parameters.tally_width
    groups, categories = block.groups[block.first :], parameters.categories[block.first :]
    for index in range(-1 if parameters.first_column == 0 else 0, parameters.count):
        for at in range(0, block.size, LANES):
            values = load(block.measures, (max(index, 0), at), LANES)
            store(units, at, _in_units(values * values if index < 0 else values))
        column = (
            parameters.tally + width + (SQUARES if index < 0 else MEANS + parameters.first_column + index)
        )
        for at in range(block.size):
            place, is_regular = column + categories[uint64(at)] * width, groups[uint64(at)] == REGULAR
            sums[uint64(place)] += units[uint64(at)] * is_regular
            if index < 0:
                sums[uint64(place + AGENTS - SQUARES)] += is_regular
    return True


@stage(kept=float32[:, ::1], stated=int64)
def keep_each_agents(parameters: Any, block: Any) -> bool:
    """Its belief in the truth, the belief that it states, and whether it is in the mask."""
    kept = parameters.kept
    for at in range(0, block.size, LANES):
        store(kept, (0, block.first + at), load(block.measures, (0, at), LANES))
        store(kept, (1, block.first + at), load(block.measures, (parameters.stated, at), LANES))
        store(kept, (2, block.first + at), convert(load(block.mask, at, LANES), float32))
    return True
