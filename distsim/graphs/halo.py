"""A partition's halo: the other partitions' agents that it listens to, and its own that they listen to."""

from dataclasses import dataclass, field
from itertools import accumulate

import numpy as np

from distsim.collective import Collective, Rank
from distsim.compiled.jit import kernel
from distsim.graphs.adjacency import Graph
from distsim.graphs.arrays import frozen, renumber, spans
from distsim.graphs.layout import Ownership
from distsim.machine import in_threads

_ALIGNMENT = 512  # keeps the halo clear of the own agents' last vector
_PIECE = 2**22


@dataclass
class Halo:
    """Own agents take the first slots, by row. Partition p's follow, from `bounds[p]` on."""

    slots: np.ndarray
    """The slot of each link's speaker."""
    bounds: list[int]
    agents: list[np.ndarray]
    """For each partition, this one included, its agents that have slots."""
    sends: list[np.ndarray] = field(default_factory=list)
    """For each partition, the own rows that it listens to."""
    cut_links: int = 0
    own_index: int = 0

    @property
    def first_slots(self) -> list[int]:
        return [0 if index == self.own_index else first for index, first in enumerate(self.bounds[:-1])]

    @classmethod
    def empty(cls, graph: Graph) -> "Halo":
        """For a graph held whole."""
        return cls(graph.speakers, [len(graph.agents)] * 2, [graph.agents])


def plan_halo(graph: Graph, layout: Ownership, rank: Rank, keep_speakers: bool) -> Collective[Halo]:
    """Unless `keep_speakers`, the slots take over the memory of the graph's speakers."""
    if rank.count == 1 or graph.complete:
        return Halo.empty(graph)
    speakers, pieces = graph.speakers, spans(len(graph.speakers), rank.threads)
    is_heard = np.zeros(graph.nodes, np.bool_)
    in_threads(lambda span: _mark(frozen(speakers[span[0] : span[1]]), is_heard), pieces, rank.threads)
    is_heard[graph.agents] = False
    remote = np.flatnonzero(is_heard).astype(np.uint32)
    owners = layout.owner_of(remote)
    wanted = [remote[owners == other] for other in range(rank.count)]
    del remote, owners

    first = -(-len(graph.agents) // _ALIGNMENT) * _ALIGNMENT
    bounds = list(accumulate(map(len, wanted), initial=first))
    slot_of = np.empty(graph.nodes, np.uint32)
    for start, agents in zip([0, *bounds], [graph.agents, *wanted], strict=False):
        slot_of[agents] = np.arange(start, start + len(agents), dtype=np.uint32)
    slots = speakers.copy() if keep_speakers else np.require(speakers, requirements="W")

    def translate(span: tuple[int, int]) -> int:
        return int(np.count_nonzero(renumber(slots[span[0] : span[1]], slot_of) >= first))

    cuts = in_threads(translate, spans(len(slots), len(slots) // _PIECE + rank.threads), rank.threads)
    sends = [slot_of[agents] for agents in (yield wanted)]
    heard = [graph.agents if other == rank.index else agents for other, agents in enumerate(wanted)]
    return Halo(slots, bounds, heard, sends, sum(cuts), rank.index)


def most_slots(graph: Graph, halo: Halo) -> int:
    """The last bound of any halo that rewiring could give this partition."""
    return halo.bounds[0] + graph.nodes - len(graph.agents)


@kernel
def _mark(speakers: np.ndarray, is_heard: np.ndarray) -> None:
    for speaker in speakers:
        is_heard[speaker] = True
