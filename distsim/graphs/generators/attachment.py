"""Barabási–Albert graphs: a star, then each new node links to m distinct nodes chosen by degree.

Choosing by degree is copying a random end of an earlier link. The first links are drawn in turn and kept.
A later link is never looked up but drawn again from its key (Sanders and Schulz, 2016), so any span can be
made alone. That copies the link's first draw even if it was replaced as a repeat, which is rare by then.
"""

from typing import Any

import numpy as np

from distsim.compiled.jit import inlined, kernel
from distsim.compiled.memory import prefetch
from distsim.compiled.random import subkey, uniform
from distsim.graphs.building import Links
from distsim.graphs.generators.source import Source, as_links
from distsim.graphs.settings import GraphSettings

_MOST_KEPT_NODES = 1 << 18
_MOST_KEPT_LINKS = 1 << 24
_LINKS_PER_BATCH = 256


def barabasi_albert(settings: GraphSettings, key: np.uint64, rows: range) -> Source:
    # Node v makes the `each` links numbered from (v - each) * each; the star's count as node `each`'s.
    nodes, each = settings.nodes, max(int(settings.degree) // 2, 1)
    kept_nodes = min(nodes, each + min(_MOST_KEPT_NODES, _MOST_KEPT_LINKS // each + 1))
    kept = np.empty((2, (kept_nodes - each) * each), np.uint32)
    targets = kept[1]
    _attach(key, each, targets, each, kept_nodes, kept)

    def draw(start: int, stop: int) -> Links:
        start, stop = max(start, each), max(stop, each)
        ends = kept[:, (start - each) * each : (stop - each) * each]
        if stop > kept_nodes:
            later = np.empty((2, (stop - max(start, kept_nodes)) * each), np.uint32)
            _attach(key, each, targets, max(start, kept_nodes), stop, later)
            ends = np.hstack([ends, later]) if ends.size else later
        return as_links(ends, ends.shape[1])

    return Source(draw, rows.start)


@kernel
def _attach(key: np.uint64, each: int, kept: np.ndarray, start: int, stop: int, made: np.ndarray) -> None:
    """Link e has the ends 2e, its maker, and 2e + 1, its target."""
    makers, targets = made[0], made[1]
    batch, first_key = _LINKS_PER_BATCH // each + 1, subkey(key, 0)
    ends, pending = np.empty(batch * each, np.int64), np.empty(batch * each, np.uint64)
    for first in range(start, stop, batch):
        count = waiting = (min(first + batch, stop) - first) * each
        for at in range(count):
            ends[at], pending[at] = 2 * ((first - each) * each + at), at
        # Chains of copies are followed side by side, which leaves no branch to mispredict.
        while waiting:
            still = np.uint64(0)
            for index in range(waiting):
                which = pending[index]
                end = ends[which] = _earlier_end(first_key, each, ends[which] >> 1)
                prefetch(kept, min(end >> 1, len(kept)))
                pending[still] = which
                still += np.uint64(_must_redraw(kept, end))
            waiting = int(np.int64(still))
        for node in range(first, first + count // each):
            base = np.uint64((node - start) * each)
            for slot in range(each):
                here = base + np.uint64(slot)
                if node == each:
                    makers[here], targets[here] = slot + 1, 0
                    continue
                end, attempt = ends[np.uint64((node - first) * each + slot)], 0
                while True:
                    target, repeated = _node_at(each, kept, end), False
                    for earlier in range(base, here):
                        repeated |= targets[earlier] == target
                    if not repeated:
                        break
                    attempt += 1
                    end = _earlier_end(subkey(key, attempt), each, (node - each) * each + slot)
                    while _must_redraw(kept, end):
                        end = _earlier_end(first_key, each, end >> 1)
                makers[here], targets[here] = node, target


@inlined
def _maker(each: int, link: Any) -> Any:
    return np.int64((link + 0.5) * (1 / each)) + each


@inlined
def _earlier_end(key: Any, each: int, link: Any) -> Any:
    return np.int64(uniform(key, link) * (2 * (_maker(each, link) - each) * each))


@inlined
def _must_redraw(kept: Any, end: Any) -> Any:
    return (end & 1 == 1) & (end >> 1 >= len(kept))


@inlined
def _node_at(each: int, kept: Any, end: Any) -> Any:
    link = end >> 1
    maker = link + 1 if link < each else _maker(each, link)
    return np.uint32(maker + (np.int64(kept[np.uint64(link * (end & 1))]) - maker) * (end & 1))
