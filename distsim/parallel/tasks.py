"""Fan work out as Ray tasks, with a bounded number in flight, on nodes that may come and go."""

import pickle
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

from distsim.errors import InputError, RunError
from distsim.parallel.capacity import SCHEDULED_MEMORY, autoscaler_nodes, live_nodes, require_room
from distsim.parallel.session import connect, limit_threads
from distsim.progress import notice

Item = TypeVar("Item")

_ATTEMPTS = 5
_CHECK_SECONDS = 1.0
_SECONDS_WITHOUT_NODES = 60
_TASKS_PER_WORKER = 3  # one runs, one is ready to, and one shows the autoscaler that there is demand
_FIRST_DEMAND = 32


def map_unordered(
    function: Callable[..., Any],
    items: Iterable[Item],
    *,
    address: str | None,
    shared: Any = None,
    cpus: int = 1,
    memory: float = 0,
    if_lost: Callable[[Item, str], Any] | None = None,
) -> Iterator[tuple[Item, Any]]:
    """Yield `(item, function(item))`, or `function(item, shared)`, as each task ends.

    `items` is read only as room appears. `shared` travels once to each node, and its arrays are read-only.
    Each task gets `cpus` cores and `memory` bytes. One whose worker dies is run again, so it may run twice;
    if that keeps happening, `if_lost(item, cause)` stands in for its outcome, or a `RunError` is raised.
    """
    with connect(address) as ray:
        require_room(1, cpus=cpus, memory=memory, what="Each task")
        # Retries are counted here, since Ray would retry without end a task that runs out of memory.
        options = {"num_cpus": cpus, "max_retries": 0, "memory": int(SCHEDULED_MEMORY * memory) or None}
        task = ray.remote(**options)(_call)
        pack = ray.cloudpickle.dumps
        constants = ray.put(pack(function)), [] if shared is None else [ray.put(shared)]
        window, waiting = _Window(cpus), map(_Job, items)
        in_flight: dict[Any, _Job] = {}
        # Ray takes minutes to give up a task on a node that fell silent, and does not say where tasks run.
        # So all that were in flight then give up their room, and get a twin once nothing else is left.
        suspects: list[Any] = []

        def submit(job: _Job) -> None:
            in_flight[task.remote(cpus, pack(job.item), *constants)] = job

        def cancel(ref: Any) -> None:
            del in_flight[ref]
            ray.cancel(ref)

        try:
            while True:
                if window.has_lost_a_node():
                    suspects = list(in_flight)
                    task = ray.remote(**options)(_call)  # the old one's queue may be waiting on that node too
                suspects = [ref for ref in suspects if ref in in_flight]
                for _ in range(window.size - len(in_flight) + len(suspects)):
                    if job := next(waiting, None) or (in_flight[suspects.pop()] if suspects else None):
                        submit(job)
                if not in_flight:
                    return
                for done in ray.wait(list(in_flight), timeout=_CHECK_SECONDS)[0]:
                    job = in_flight.pop(done)
                    try:
                        outcome = ray.get(done)
                    except ray.exceptions.RayTaskError as error:
                        raise (
                            error.cause if isinstance(error.cause, InputError | RunError) else error
                        ) from None
                    except ray.exceptions.RayError as error:
                        job.deaths += 1
                        if job.deaths < _ATTEMPTS:
                            submit(job)
                            continue
                        cause = f"its worker died {job.deaths} times ({str(error).strip().splitlines()[0]})"
                        if if_lost is None:
                            raise RunError(f"A task could not finish: {cause}.") from None
                        outcome = if_lost(job.item, cause)
                    for twin in [ref for ref, other in in_flight.items() if other is job]:
                        cancel(twin)
                    yield job.item, outcome
        finally:
            for unwanted in list(in_flight) if ray.is_initialized() else ():
                cancel(unwanted)


@dataclass
class _Job:
    item: Any
    deaths: int = 0


def _call(cpus: int, item: bytes, function: bytes, shared: list[Any]) -> Any:
    import ray

    limit_threads(cpus)  # before anything is unpacked, since unpacking may import Polars
    return pickle.loads(function)(pickle.loads(item), *ray.get(shared))


class _Window:
    """How many tasks to keep in flight, following the cluster as it grows and shrinks."""

    def __init__(self, cpus: int) -> None:
        self._cpus = cpus
        self._elastic = bool(autoscaler_nodes())
        self._checked = -_CHECK_SECONDS
        self._last_had_workers = time.monotonic()
        self._nodes: set[str] = set()
        self._workers = 0

    @property
    def size(self) -> int:
        return max(_TASKS_PER_WORKER * self._workers, _FIRST_DEMAND if self._elastic else 1)

    def has_lost_a_node(self) -> bool:
        """Since the last call. This also brings the size up to date."""
        if (now := time.monotonic()) - self._checked < _CHECK_SECONDS:
            return False
        self._checked, nodes = now, live_nodes()
        before, self._workers = self._workers, int(sum(node.room_for(self._cpus, 0) for node in nodes))
        if self._workers:
            self._last_had_workers = now
        elif before:
            notice(f"No worker node is left. Waiting for {'the autoscaler' if self._elastic else 'one'}.")
        elif not self._elastic and now - self._last_had_workers > _SECONDS_WITHOUT_NODES:
            raise RunError("The cluster lost all its worker nodes. Add some, and run the same command again.")
        known, self._nodes = self._nodes, {node.node_id for node in nodes}
        return not known <= self._nodes
