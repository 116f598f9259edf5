"""Choose how many actors to start on a cluster, and how many cores each gets."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice

from distsim.errors import RunError
from distsim.parallel.capacity import Machines, autoscaler_nodes, live_nodes, require_room

_MOST_ACTORS_PER_CORE = 8
_MOST_PARTITIONS = 1024
_SECONDS_WITHOUT_ROOM = 60


@dataclass(frozen=True)
class Placement:
    partitions: int
    cpus: float
    threads: int
    memory: float

    def fits(self, nodes: list[Machines]) -> bool:
        return sum(node.room_for(self.cpus, self.memory) for node in nodes) >= self.partitions

    def is_possible(self) -> bool:
        return self.fits(live_nodes()) or self.fits(autoscaler_nodes())

    def homes(self, nodes: list[Machines]) -> list[str]:
        """A node for each actor, taking the nodes in turn for as long as they have room."""
        room = {node.node_id: node.room_for(self.cpus, self.memory) for node in nodes}
        turns = (home for turn in range(self.partitions) for home in room if turn < room[home])
        return list(islice(turns, self.partitions))


def place_actors(
    partitions: int | None, threads: int | None, memory: Callable[[int], float], is_recovering: bool
) -> Placement:
    """By default one actor a node, which exchanges least; more if the job's memory needs more nodes."""
    deadline = time.monotonic() + _SECONDS_WITHOUT_ROOM
    while True:
        live, growth = live_nodes(), autoscaler_nodes()
        counts = [partitions] if partitions else list(range(max(1, len(live)), _MOST_PARTITIONS + 1))
        # Whole cores now are best, then whole cores once the cluster has grown, then shared cores.
        for nodes, least in (live, 1), (growth, 1), (live, 1 / _MOST_ACTORS_PER_CORE):
            for count in counts:
                for cpus in _shares(nodes, threads, least):
                    placement = Placement(count, cpus, threads or math.ceil(cpus), memory(count))
                    if placement.fits(nodes):
                        _require(placement)
                        return placement
        if not is_recovering:
            _require(Placement(counts[0], 1 / _MOST_ACTORS_PER_CORE, 1, memory(counts[0])))
        if time.monotonic() > deadline:
            raise RunError("The cluster has lost too many nodes. Add some, and run the same command again.")
        time.sleep(1)


def _shares(nodes: list[Machines], threads: int | None, least: float) -> list[float]:
    """Ways to split a node, largest first. Ray takes whole cores, or a part of one."""
    whole = {int(node.cpus) // parts for node in nodes for parts in range(1, int(node.cpus) + 1)}
    partial = {math.floor(1000 / parts) / 1000 for parts in range(2, round(1 / least) + 1)}
    return sorted({min(cpus, threads or cpus) for cpus in whole} | partial, reverse=True)


def _require(placement: Placement) -> None:
    fix = "Use fewer --partitions, a smaller graph, or more or larger nodes."
    require_room(
        placement.partitions, cpus=placement.cpus, memory=placement.memory, what="The simulation", fix=fix
    )
