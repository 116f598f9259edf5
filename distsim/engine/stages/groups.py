"""What conspirators, debunkers and bots say in place of their own belief."""

import math
from typing import Any

from numba import float32, float64, int64, uint8, uint32, uint64

from distsim.compiled.functions import log, normal, unit_interval
from distsim.compiled.jit import inlined
from distsim.compiled.memory import load, store
from distsim.compiled.random import Stream, subkey
from distsim.compiled.vectors import LANES, any_lane, convert, filled, multiply_add, where
from distsim.models.block import agent_bits, stage, tick_key


@inlined
def _members(block: Any, at: int, group: int) -> Any:
    return convert(load(block.groups, block.first + at, LANES), uint32) == group


@inlined
def _say(public: Any, k: int, at: int, members: Any, said: Any) -> None:
    # Without the addition LLVM makes this a masked store, which is very slow on AMD processors.
    store(public, (k, at), where(members, said, load(public, (k, at), LANES)) + 0.0)


@stage(group=int64, log_belief=float32[::1])
def fixed_belief(parameters: Any, block: Any) -> bool:
    """A belief of NaN says nothing: that is how listeners know that an account is removed."""
    public, log_belief, hypotheses = block.voice, parameters.log_belief, block.components
    for at in range(0, block.size, LANES):
        members = _members(block, at, parameters.group)
        for k in range(hypotheses):
            _say(public, k, at, members, log_belief[uint64(k)])
    return True


@stage(is_member=uint8[::1], log_beliefs=float32[:, ::1])
def fixed_beliefs(parameters: Any, block: Any) -> bool:
    """The same for many groups in one pass. Both arrays are by group code."""
    public, is_member, log_beliefs, groups = (
        block.voice,
        parameters.is_member,
        parameters.log_beliefs,
        block.groups,
    )
    for at in range(block.size):
        group = groups[uint64(block.first + at)]
        if is_member[group]:
            for k in range(block.components):
                public[uint64(k), uint64(at)] = log_beliefs[group, uint64(k)]
    return True


@stage(group=int64)
def flat_dirichlet(parameters: Any, block: Any) -> bool:
    """Exponential variates, which normalise to a Dirichlet(1, …, 1) belief."""
    for k in range(block.components):
        key = subkey(tick_key(block, Stream.BOTS.value), k)
        for at in range(0, block.size, LANES):
            exponential = 2.0**-25 - log(unit_interval(agent_bits(key, block, at)))  # never 0
            _say(block.voice, k, at, _members(block, at, parameters.group), log(exponential))
    return True


@stage(group=int64, concentrations=float64[::1])
def dirichlet(parameters: Any, block: Any) -> bool:
    """Gamma variates by Marsaglia and Tsang's method, drawn with shape + 1 and scaled down by a uniform."""
    for k in range(block.components):
        key, shape = subkey(tick_key(block, Stream.BOTS.value), k), parameters.concentrations[k]
        scale = shape + 2 / 3
        for at in range(0, block.size, LANES):
            said, waiting = load(block.voice, (k, at), LANES), _members(block, at, parameters.group)
            log_scale = log(filled(scale, float32, LANES))
            offset = multiply_add(
                log(unit_interval(agent_bits(subkey(key, 0), block, at))), 1 / shape, log_scale
            )
            draw = 1
            while any_lane(waiting):
                z = normal(agent_bits(subkey(key, draw), block, at))
                root = multiply_add(z, 1 / math.sqrt(9 * scale), 1.0)
                log_cube = log(root) * 3.0
                bound = multiply_add(1.0 - root * root * root + log_cube, scale, z * z * 0.5)
                log_uniform = log(unit_interval(agent_bits(subkey(key, draw + 1), block, at)))
                accepted = waiting & (root > 0.0) & (log_uniform < bound)
                said = where(accepted, offset + log_cube, said)
                waiting = waiting ^ accepted
                draw += 2
            store(block.voice, (k, at), said)
    return True


@stage(is_member=uint8[::1], width=int64)
def keep_own_belief(parameters: Any, block: Any) -> bool:
    """A member's private belief is the one that it spoke, not what it heard."""
    spoken, private = block.voices[block.tick & 1], block.voices[~block.tick & 1]
    for row in range(block.first, block.first + block.size):
        if parameters.is_member[block.groups[row]]:
            for index in range(row * parameters.width, (row + 1) * parameters.width):
                private[index] = spoken[index]
    return True
