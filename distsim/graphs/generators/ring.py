"""Watts–Strogatz graphs: a ring of near neighbours, some of whose links lead somewhere random instead."""

import numpy as np

from distsim.compiled.jit import kernel
from distsim.compiled.random import subkey, uniform
from distsim.graphs.building import Links
from distsim.graphs.generators.source import Source, as_links
from distsim.graphs.settings import GraphSettings

_MOST_ATTEMPTS = 64


def watts_strogatz(settings: GraphSettings, key: np.uint64, rows: range) -> Source:
    each = max(int(settings.degree) // 2, 1)

    def draw(start: int, stop: int) -> Links:
        ends = np.empty((2, (stop - start) * each), np.uint32)
        _draw(key, settings.nodes, each, settings.shortcuts, start, stop, ends)
        return as_links(ends, ends.shape[1])

    return Source(draw)


@kernel
def _draw(
    key: np.uint64, nodes: int, each: int, chance: float, start: int, stop: int, ends: np.ndarray
) -> None:
    choice_key, target_key, owner_key = subkey(key, 0), subkey(key, 1), subkey(key, 2)
    strangers = nodes - 1 - 2 * each
    for node in range(start, stop):
        first = (node - start) * each
        for slot in range(each):
            link, target = node * each + slot, node + slot + 1
            if strangers > 0 and uniform(choice_key, link) < chance:
                for attempt in range(_MOST_ATTEMPTS):
                    other = node + each + 1 + int(uniform(subkey(target_key, link), attempt) * strangers)
                    other -= nodes * (other >= nodes)
                    # A coin gives each pair to one of its ends, so that the two never make the same link.
                    coin = subkey(subkey(owner_key, min(node, other)), max(node, other)) & np.uint64(1)
                    free = (coin == 1) == (node < other)
                    for earlier in range(first, first + slot):
                        free &= ends[1, earlier] != other
                    if free:
                        target = other
                        break
            ends[0, first + slot], ends[1, first + slot] = node, target - nodes * (target >= nodes)
