"""A partition's halo: the other partitions' agents that it listens to, and its own that they listen to."""

from dataclasses import dataclass, field
from itertools import accumulate, pairwise

import numpy as np

from distsim.collective import Collective, Place
from distsim.compiled.jit import kernel
from distsim.graphs.adjacency import Graph
from distsim.graphs.arrays import frozen, spans
from distsim.graphs.layout import Layout
from distsim.machine import in_threads

SEGMENT_ALIGNMENT = 512
_ALIGNMENT = 2**16  # keeps own agents and the halo in separate pages, and in separate chunks of the relay


@dataclass
class Halo:
    """Own agents take the first slots, by row. Partition p's follow, from `bounds[p]` on."""

    slots: np.ndarray
    """The slot of each link's speaker."""
    bounds: list[int]
    sends: list[np.ndarray] = field(default_factory=list)
    """For each partition, the own rows that it listens to."""
    cut_links: int = 0
    own_index: int = 0

    def segments(self, rows: int) -> list[tuple[int, int]]:
        """Each partition's span of slots, this one's included."""
        return [
            (0, rows) if index == self.own_index else span for index, span in enumerate(pairwise(self.bounds))
        ]

    @classmethod
    def empty(cls, graph: Graph) -> "Halo":
        """For a graph held whole."""
        return cls(graph.speakers, [len(graph.agents)] * 2)


def plan_halo(graph: Graph, layout: Layout, place: Place, keep_speakers: bool) -> Collective[Halo]:
    """Unless `keep_speakers`, the slots take over the memory of the graph's speakers."""
    if place.count == 1 or graph.complete:
        return Halo.empty(graph)
    speakers, pieces = graph.speakers, spans(len(graph.speakers), place.threads)
    is_heard = np.zeros(graph.nodes, np.bool_)
    in_threads(lambda span: _mark(frozen(speakers[span[0] : span[1]]), is_heard), pieces, place.threads)
    is_heard[graph.agents] = False
    remote = np.flatnonzero(is_heard).astype(np.uint32)
    owners = layout.owner_of(remote)
    wanted = [remote[owners == other] for other in range(place.count)]
    del remote, owners

    first = _round_up(len(graph.agents), _ALIGNMENT)
    bounds = list(accumulate((_round_up(len(some), SEGMENT_ALIGNMENT) for some in wanted), initial=first))
    slot_of = np.empty(graph.nodes, np.uint32)
    for start, agents in zip([0, *bounds], [graph.agents, *wanted], strict=False):
        slot_of[agents] = np.arange(start, start + len(agents), dtype=np.uint32)
    slots = speakers.copy() if keep_speakers else np.require(speakers, requirements="W")
    cuts = in_threads(
        lambda span: _translate(slots[span[0] : span[1]], slot_of, first), pieces, place.threads
    )
    sends = [slot_of[agents] for agents in (yield wanted)]
    return Halo(slots, bounds, sends, sum(cuts), place.index)


def most_slots(graph: Graph, halo: Halo) -> int:
    """The last bound of any halo that rewiring could give this partition."""
    others = graph.nodes - len(graph.agents)
    return halo.bounds[0] + others + SEGMENT_ALIGNMENT * len(halo.sends)


def _round_up(count: int, step: int) -> int:
    return -(-count // step) * step


@kernel
def _mark(speakers: np.ndarray, is_heard: np.ndarray) -> None:
    for speaker in speakers:
        is_heard[speaker] = True


@kernel
def _translate(speakers: np.ndarray, slot_of: np.ndarray, first_remote: int) -> int:
    cut_links = 0
    for link in range(len(speakers)):
        speakers[link] = slot_of[speakers[link]]
        cut_links += speakers[link] >= first_remote
    return cut_links
