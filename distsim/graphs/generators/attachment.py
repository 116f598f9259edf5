"""Barabási–Albert graphs: a star, then each new node links to m distinct nodes chosen by degree.

Choosing by degree is copying a random end of an earlier link. The first links are drawn in turn and kept.
A later link is never looked up but drawn again from its key (Sanders and Schulz, 2016), so any span can be
made alone. That copies the link's first draw even if it was replaced as a repeat, which is rare by then.
"""

from typing import Any

import numpy as np

from distsim.compiled.jit import inlined, kernel
from distsim.compiled.random import subkey, uniform
from distsim.graphs.building import Links
from distsim.graphs.generators.source import Source, as_links
from distsim.graphs.settings import GraphSettings

_MOST_KEPT_NODES = 1 << 20
_MOST_KEPT_LINKS = 1 << 24


def barabasi_albert(settings: GraphSettings, key: np.uint64, rows: range) -> Source:
    nodes, each = settings.nodes, max(int(settings.degree) // 2, 1)
    kept_nodes = min(nodes, each + min(_MOST_KEPT_NODES, _MOST_KEPT_LINKS // each + 1))
    kept = np.zeros((kept_nodes - each) * each, np.uint32)
    _attach(key, each, kept, each + 1, kept_nodes, kept[each:])

    def draw(start: int, stop: int) -> Links:
        # Node v makes the links numbered from (v - m)m; those of the star count as node m's.
        start, stop = max(start, each), max(stop, each)
        first, count = (start - each) * each, (stop - start) * each
        ends = np.empty((2, count), np.uint32)
        ends[0] = np.arange(start, stop, dtype=np.uint32).repeat(each)
        if first == 0 and count:
            ends[0, :each] = np.arange(1, each + 1)
        known = kept[first : first + count]
        ends[1, : len(known)] = known
        if stop > kept_nodes:
            _attach(key, each, kept, max(start, kept_nodes), stop, ends[1, len(known) :])
        return as_links(ends, count)

    return Source(draw, rows.start)


@kernel
def _attach(key: np.uint64, each: int, kept: np.ndarray, start: int, stop: int, targets: np.ndarray) -> None:
    for node in range(start, stop):
        first = (node - start) * each
        for slot in range(each):
            link, attempt, repeated = (node - each) * each + slot, 0, True
            while repeated:
                target = _copy_end(key, each, kept, node, link, attempt)
                attempt, repeated = attempt + 1, False
                for earlier in range(np.uint64(first), np.uint64(first + slot)):
                    repeated |= targets[earlier] == target
                targets[np.uint64(first + slot)] = target


@inlined
def _copy_end(key: Any, each: int, kept: Any, node: int, link: int, attempt: int) -> Any:
    while True:
        end = np.int64(uniform(subkey(key, attempt), link) * (2 * (node - each) * each))
        link, attempt = end >> 1, 0
        node = link + 1 if link < each else np.int64(np.uint64(link) // np.uint64(each)) + each
        if (link < len(kept)) | (end & 1 == 0):
            target = np.int64(kept[np.uint64(min(link, len(kept) - 1))])
            return np.uint32(node + (target - node) * (end & 1))
