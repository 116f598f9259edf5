"""What the connected cluster has or can get. Ray waits for ever on a request that nothing can meet."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import ray
from ray.util.placement_group import placement_group, remove_placement_group

from distsim.errors import InputError
from distsim.parallel import ray_private
from distsim.progress import notice

SCHEDULED_MEMORY = 0.7  # the share of a node's memory that Ray schedules; the rest is its object store
_UNKNOWN_MEMORY = 1e18
_VERDICT_SECONDS = 12  # the autoscaler decides every five


@dataclass(frozen=True)
class Machines:
    """One live node, or as many of one kind as the autoscaler may start."""

    cpus: float
    memory: float
    count: float = 1
    node_id: str = ""
    host: str = ""

    def room_for(self, cpus: float, memory: float) -> float:
        """How many workers of that size fit."""
        shares = [has / needs for has, needs in ((self.cpus, cpus), (self.memory, memory)) if needs]
        if not self.cpus or min(shares, default=1) < 1:
            return 0
        return self.count * math.floor(min(shares) + 1e-9) if shares else math.inf


def live_nodes() -> list[Machines]:
    """The nodes that can take work now. A head that offers no CPU is not among them."""
    return [
        Machines(
            cpus=has["CPU"],
            # Ray sets memory aside for its object store, but takes it only as objects are stored.
            memory=has.get("memory", 0) + has.get("object_store_memory", 0),
            node_id=node["NodeID"],
            host=node["NodeManagerAddress"],
        )
        for node in ray.nodes()
        if node["Alive"] and (has := node["Resources"]).get("CPU")
    ]


def autoscaler_nodes() -> list[Machines]:
    """The nodes that the cluster could have, as far as that is known here. Nothing without an autoscaler."""
    import yaml

    if not ray_private.has_autoscaler():
        return []
    launcher_file = Path.home() / "ray_bootstrap_config.yaml"
    launcher = yaml.safe_load(launcher_file.read_text()) if launcher_file.exists() else {}
    kinds = [
        Machines(
            cpus=has["CPU"],
            memory=has.get("memory", _UNKNOWN_MEMORY) / SCHEDULED_MEMORY,
            count=1 if name == launcher["head_node_type"] else kind.get("max_workers", math.inf),
        )
        for name, kind in launcher.get("available_node_types", {}).items()
        if (has := kind.get("resources", {})).get("CPU")
    ]
    # Under KubeRay, or away from the head, expect more nodes like those that are there.
    return kinds or [replace(node, count=math.inf) for node in live_nodes() or [Machines(1, _UNKNOWN_MEMORY)]]


def require_room(workers: int, *, cpus: float, memory: float = 0, what: str, fix: str = "") -> None:
    """Refuse workers of that size (memory in bytes) that can never run at once; say if they must wait."""
    live = live_nodes()
    if (room := sum(node.room_for(cpus, memory) for node in live)) >= workers:
        return
    size = f"{cpus:g} CPU" + (f" and {memory / 1e9:,.1f} GB" if memory else "")
    request = f"{what} needs {workers} worker{'s' * (workers != 1)} with {size}"
    if is_elastic := bool(autoscaler_nodes()):
        notice(f"{request}. Waiting for the autoscaler to add nodes.")
        if not _autoscaler_refuses(workers, cpus, memory):
            return
    raise InputError(
        f"{request}, but the cluster has room for {room:g} and "
        f"{'its autoscaler cannot add enough' if is_elastic else 'no autoscaler'}. Its {len(live)} working "
        f"node(s) have {sum(node.cpus for node in live):g} CPU and "
        f"{sum(node.memory for node in live) / 1e9:,.1f} GB. {fix or 'Add nodes, or larger ones.'}"
    )


@contextmanager
def demand(workers: int, cpus: float, memory: float) -> Iterator[Any]:
    """Show the autoscaler that workers of that size are wanted."""
    group = placement_group([{"CPU": cpus, "memory": int(SCHEDULED_MEMORY * memory)}] * workers)
    try:
        yield group
    finally:
        remove_placement_group(group)


def _autoscaler_refuses(workers: int, cpus: float, memory: float) -> bool:
    """Only the autoscaler knows all its limits, and it tells them only by its verdict on a real request."""
    with demand(workers, cpus, memory) as group:
        deadline = time.monotonic() + _VERDICT_SECONDS
        while time.monotonic() < deadline and not group.wait(0.5):
            if ray_private.autoscaler_has_refused(group):
                return True
        return False
