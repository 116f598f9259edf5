"""Each account's gain if its listeners' fates were independent.

That is wrong inside communities, but it has no noise. So it ranks better than samples do on large sparse
graphs, where few samples can be afforded and one pick's gain is mostly luck in each.
"""

import numpy as np

from distsim.compiled.jit import kernel

_MOST_SWEEPS = 40
_TOLERANCE = 2e-3
_HIGHEST_CHANCE = 0.999  # a certain link could not be divided out again


@kernel
def mean_field_gains(
    starts: np.ndarray,
    listeners: np.ndarray,
    transmissibility: np.ndarray,
    is_seed: np.ndarray,
    is_open: np.ndarray,
    ticks: int,
) -> np.ndarray:
    """How many others each agent converts who would otherwise be spared, to the first order."""
    agents, sweeps = len(is_seed), min(ticks, _MOST_SWEEPS)
    passed, spared = np.zeros(agents), np.ones(agents)
    for _ in range(sweeps):
        change = 0.0
        for agent in range(agents):
            reached = 1.0 if is_seed[agent] else is_open[agent] * (1 - spared[agent])
            chance = min(reached * transmissibility[agent], _HIGHEST_CHANCE)
            if chance > passed[agent]:
                factor = (1 - chance) / (1 - passed[agent])
                for listener in listeners[starts[agent] : starts[agent + 1]]:
                    spared[listener] *= factor
                change, passed[agent] = change + chance - passed[agent], chance
        if change <= _TOLERANCE * passed.sum():
            break

    # The adjoint: what is at stake in an agent is its own fate and its listeners', if nobody else gets there.
    stakes, gains = (spared * is_open).astype(np.float32), np.zeros(agents)
    for _ in range(sweeps):
        change = 0.0
        for agent in range(agents):
            if passed[agent]:
                heard = 0.0
                for listener in listeners[starts[agent] : starts[agent + 1]]:
                    heard += stakes[listener]
                heard = min(heard / (1 - passed[agent]), agents)
                stakes[agent] = is_open[agent] * spared[agent] * (1 + transmissibility[agent] * heard)
                change, gains[agent] = (
                    change + abs(passed[agent] * heard - gains[agent]),
                    passed[agent] * heard,
                )
        if change <= _TOLERANCE * gains.sum():
            break
    return gains
