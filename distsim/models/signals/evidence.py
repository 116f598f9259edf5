"""Draw each agent's signal under the true hypothesis, and give its log-likelihoods up to a constant."""

from typing import Any

from numba import float32, int64, uint8, uint32

from distsim.compiled.functions import log, normal, normal_angle, normal_radius, sine, unit_interval
from distsim.compiled.jit import inlined
from distsim.compiled.memory import load, look_up, store
from distsim.compiled.random import Stream, run_key, subkey
from distsim.compiled.vectors import LANES, convert, filled, multiply_add, sqrt, where
from distsim.models.block import agent_bits, lanes_of, stage, tick_key

# Bit k % 8 of `halves[k // 8, row]` tells in which half the agent puts hypothesis k.
_GAUSSIAN: dict[str, Any] = {"halves": uint8[:, ::1], "distances": float32[::1]}


@stage(**_GAUSSIAN, scales=float32[::1])
def draw_gaussian_senses(parameters: Any, block: Any) -> bool:
    """Once per agent: which half of the hypotheses it tells from the other, and how well."""
    hypotheses, key = block.components, run_key(block.seed, Stream.SIGNAL_DISTANCE.value)
    split_key = run_key(block.seed, Stream.SIGNAL_SPLIT.value)
    for at in range(0, block.size, LANES):
        unfilled, flags = filled(hypotheses // 2, float32, LANES), filled(0, uint32, LANES)
        for k in range(hypotheses):
            draw = unit_interval(agent_bits(subkey(split_key, k), block, at))
            is_passed_over = draw * (hypotheses - k) > unfilled
            unfilled -= where(is_passed_over, filled(0, float32, LANES), 1)
            flags |= where(is_passed_over, filled(0, uint32, LANES), 1 << k % 8)
            store(parameters.halves, (k // 8, block.first + at), convert(flags, uint8))
            if k % 8 == 7:
                flags = filled(0, uint32, LANES)
        # χ² with five degrees of freedom: two exponentials and a squared normal.
        product = unit_interval(agent_bits(subkey(key, 0), block, at))
        product *= unit_interval(agent_bits(subkey(key, 1), block, at))
        fifth = normal(agent_bits(subkey(key, 2), block, at))
        chi_square = multiply_add(fifth, fifth, log(product) * -2.0)
        scale = lanes_of(parameters.scales, block.first + at)
        store(parameters.distances, block.first + at, sqrt(chi_square * scale))
    return True


@inlined
def _half(halves: Any, k: int, row: int) -> Any:
    return convert(load(halves, (k >> 3, row), LANES), uint32) & (1 << (k & 7)) == 0


@stage(**_GAUSSIAN, truth=int64)
def gaussian_evidence(parameters: Any, block: Any) -> bool:
    key, truth = tick_key(block, Stream.SIGNAL.value), parameters.truth
    halves, evidence, first, hypotheses = parameters.halves, block.signal, block.first, block.components
    # Short loops, so that the processor overlaps the long chain of each vector with the next one's.
    ratios = evidence[truth]
    for at in range(0, block.size, LANES):
        random_bits = agent_bits(key, block, at)
        store(ratios, at, unit_interval(random_bits))
        store(block.voice, (0, at), normal_angle(random_bits))
    for at in range(0, block.size, LANES):
        store(ratios, at, normal_radius(load(ratios, at, LANES)))
    for at in range(0, block.size, LANES):
        distance = load(parameters.distances, first + at, LANES)
        noise = load(ratios, at, LANES) * sine(load(block.voice, (0, at), LANES))
        store(ratios, at, distance * multiply_add(distance, -0.5, noise))
    for k in range(hypotheses):
        if k != truth:
            for at in range(0, block.size, LANES):
                is_apart = _half(halves, k, first + at) ^ _half(halves, truth, first + at)
                store(evidence, (k, at), where(is_apart, load(ratios, at, LANES), 0))
    for at in range(0, block.size, LANES):
        store(ratios, at, filled(0, float32, LANES))
    return True


@stage(thresholds=float32[:, ::1], log_chances=float32[:, :, ::1])
def categorical_evidence(parameters: Any, block: Any) -> bool:
    """`log_chances[k, table, symbol]`, and the truth's cumulative chances; both padded to a power of two."""
    key, thresholds = tick_key(block, Stream.SIGNAL.value), parameters.thresholds
    tables, symbols = thresholds.shape
    for at in range(0, block.size, LANES):
        draw = unit_interval(agent_bits(key, block, at))
        cell = filled(0, uint32, LANES)
        if tables > 1:
            cell = load(block.agents, block.first + at, LANES) % tables * symbols
        step = symbols >> 1
        while step:
            cell = where(draw > look_up(thresholds, cell + (step - 1)), cell + step, cell)
            step >>= 1
        for k in range(block.components):
            store(block.signal, (k, at), look_up(parameters.log_chances[k], cell))
    return True
