"""What the connected cluster has or can get. Ray waits for ever on a request that nothing can meet."""

import math
from dataclasses import dataclass

from distsim.errors import InputError
from distsim.progress import notice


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
    import ray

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
    """The cluster at its largest, or nothing if it has no autoscaler."""
    from ray._private.state import state

    config = state.get_cluster_config()
    return [
        Machines(
            cpus=group.resources.get("CPU", 0),
            memory=group.resources.get("memory", 0) or 1e18,  # launchers often leave it unstated
            count=group.max_count if group.max_count >= 0 else math.inf,
        )
        for group in (config.node_group_configs if config else [])
        if group.max_count
    ]


def require_room(workers: int, *, cpus: float, memory: float = 0, what: str, fix: str = "") -> None:
    """Refuse workers of that size (memory in bytes) that can never run at once; say if they must wait."""
    live = live_nodes()
    if sum(node.room_for(cpus, memory) for node in live) >= workers:
        return
    size = f"{cpus:g} CPU" + (f" and {memory / 1e9:,.1f} GB" if memory else "")
    request = f"{what} needs {workers} worker{'s' * (workers != 1)} with {size}"
    growth = autoscaler_nodes()
    if sum(kind.room_for(cpus, memory) for kind in growth) >= workers:
        notice(f"{request}. Waiting for the autoscaler to add nodes.")
        return
    most = max(sum(machines.room_for(cpus, memory) for machines in cluster) for cluster in (live, growth))
    raise InputError(
        f"{request}, but the cluster has room for {most:g} "
        f"({'at its largest' if growth else 'and no autoscaler'}; its {len(live)} working node(s) have "
        f"{sum(node.cpus for node in live):g} CPU and {sum(node.memory for node in live) / 1e9:,.1f} GB). "
        f"{fix or 'Add nodes, or larger ones.'}"
    )
