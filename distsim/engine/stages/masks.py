"""Choose some of a block's agents, and set what they say or hear."""

from typing import Any

import numpy as np
from numba import float32, int64, uint8, uint32, uint64

from distsim.compiled.functions import unit_interval
from distsim.compiled.jit import inlined
from distsim.compiled.memory import load, store
from distsim.compiled.random import Stream, run_key, subkey
from distsim.compiled.vectors import LANES, any_lane, convert, filled, where
from distsim.models.block import Stage, agent_bits, lanes_of, stage

ONLY, AMONG_CHOSEN, AS_WELL, NO_LONGER = range(4)


@inlined
def _equals(codes: Any, row: int, code: int) -> Any:
    return convert(load(codes, row, LANES), uint32) == code


@inlined
def _blend(plane: Any, k: int, at: int, chosen: Any, values: Any) -> None:
    # Without the addition LLVM makes this a masked store, which is very slow on AMD processors.
    store(plane, (k, at), where(chosen, values, load(plane, (k, at), LANES)) + 0.0)


@stage(groups=uint8[::1], codes=uint8[::1], how=int64)
def _choose_members(parameters: Any, block: Any) -> bool:
    groups, codes, how, mask = parameters.groups[block.first :], parameters.codes, parameters.how, block.mask
    for at in range(0, block.size, LANES):
        flags, before = filled(0, uint32, LANES), load(mask, at, LANES)
        for code in codes:
            flags = where(_equals(groups, at, code), 1, flags)
        if how != ONLY:
            flags = flags | before if how == AS_WELL else (flags ^ (1 if how == NO_LONGER else 0)) & before
        store(mask, at, flags)
    return True


@stage(activity=float32[::1], is_removed=uint8[::1], ticks_ahead=int64)
def choose_active(parameters: Any, block: Any) -> bool:
    """`is_removed` may be empty."""
    key = subkey(run_key(block.seed, Stream.ACTIVITY.value), block.tick + parameters.ticks_ahead)
    activity, is_removed, first, mask = parameters.activity, parameters.is_removed, block.first, block.mask
    is_certain = len(activity) == LANES and not any_lane(load(activity, 0, LANES) < 1.0)
    for at in range(0, block.size, LANES):
        flags = filled(1, uint32, LANES)
        if not is_certain:
            flags = where(
                unit_interval(agent_bits(key, block, at)) <= lanes_of(activity, first + at), flags, 0
            )
        store(mask, at, where(_equals(is_removed, first + at, 0), flags, 0) if len(is_removed) else flags)
    return True


@stage(plane=int64)
def keep_unchosen(parameters: Any, block: Any) -> bool:
    """Agents outside the mask get back the old values that are in the signal's plane, if they have any."""
    plane, old, mask = block.planes[parameters.plane], block.signal, block.mask
    for at in range(0, block.size, LANES):
        first = load(old, (0, at), LANES)
        keeps = (load(mask, at, LANES) == 0) & (first == first)
        for k in range(block.components):
            _blend(plane, k, at, keeps, load(old, (k, at), LANES))
    return True


@stage(groups=uint8[::1], code=int64, voice=float32[:, ::1])
def say_fixed(parameters: Any, block: Any) -> bool:
    """A voice of NaN says nothing: that is how listeners know that an account is removed."""
    groups, code, said, voice = (
        parameters.groups[block.first :],
        parameters.code,
        parameters.voice,
        block.voice,
    )
    first, step, components = block.first, said.shape[1] > LANES, block.components
    for at in range(0, block.size, LANES):
        members = _equals(groups, at, code)
        for k in range(components):
            _blend(voice, k, at, members, load(said, (k, (first + at) * step), LANES))
    return True


@stage(is_member=uint8[::1], voices=float32[:, ::1])
def say_fixed_for_many(parameters: Any, block: Any) -> bool:
    """The same for many groups in one pass. Both arrays are by group code."""
    voice, is_member, voices, groups = block.voice, parameters.is_member, parameters.voices, block.groups
    for at in range(block.size):
        group = groups[uint64(block.first + at)]
        if is_member[group]:
            for k in range(block.components):
                voice[uint64(k), uint64(at)] = voices[group, uint64(k)]
    return True


@stage()
def start_blank(parameters: Any, block: Any) -> bool:
    """Nothing has been heard, and nothing said."""
    for k in range(block.components):
        for at in range(0, block.size, LANES):
            store(block.heard, (k, at), filled(0, float32, LANES))
            store(block.voice, (k, at), filled(np.nan, float32, LANES))
    return True


def choose(groups: np.ndarray, codes: list[int], how: int = ONLY) -> Stage:
    return _choose_members(groups=groups, codes=np.array(codes, np.uint8), how=how)
