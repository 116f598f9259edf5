"""An agent's first belief, and the step from a private belief and a signal to a public belief."""

from typing import Any

from numba import float32, float64

from distsim.compiled.functions import log, unit_interval
from distsim.compiled.memory import load, store
from distsim.compiled.random import Stream, run_key, subkey
from distsim.compiled.vectors import LANES, multiply_add
from distsim.models.block import agent_bits, stage


@stage(spread=float64)
def first_belief(parameters: Any, block: Any) -> bool:
    """Random when `spread` is 1, and uniform when it is 0."""
    for k in range(block.components):
        key = subkey(run_key(block.seed, Stream.FIRST_BELIEF.value), k)
        for at in range(0, block.size, LANES):
            store(block.heard, (k, at), log(unit_interval(agent_bits(key, block, at))) * parameters.spread)
    return True


@stage(evidence=float64, memory=float64)
def update(parameters: Any, block: Any) -> bool:
    """Bayes' rule, when both exponents are 1."""
    evidence, memory = float32(parameters.evidence), float32(parameters.memory)
    likelihoods, private, public = block.signal, block.heard, block.voice
    for k in range(block.components):
        for at in range(0, block.size, LANES):
            remembered = load(private, (k, at), LANES) * memory
            store(public, (k, at), multiply_add(load(likelihoods, (k, at), LANES), evidence, remembered))
    return True
