"""The executor's workers on the connected Ray, whose nodes may come and go."""

import pickle
import time
from collections.abc import Callable
from typing import Any

import ray

from distsim.errors import InputError, RunError
from distsim.parallel.capacity import SCHEDULED_MEMORY, autoscaler_nodes, live_nodes, require_room
from distsim.parallel.session import limit_threads
from distsim.parallel.threads import Threads, WorkerDied
from distsim.progress import notice
from distsim.usercode.packing import pack

_CHECK_SECONDS = 1.0
_SECONDS_WITHOUT_NODES = 60
_TASKS_PER_WORKER = 3  # one runs, one is ready to, and one shows the autoscaler that there is demand
_FIRST_DEMAND = 32


class RayTasks(Threads):
    def __init__(self, function: Callable[[Any, Any], Any], shared: Any, memory: float) -> None:
        require_room(1, cpus=1, memory=memory, what="Each task")
        super().__init__(function, shared, 0)
        # The executor counts retries, since Ray would retry without end a task that runs out of memory.
        self._remote = ray.remote(num_cpus=1, max_retries=0, memory=int(SCHEDULED_MEMORY * memory))
        self._task = self._remote(_call)
        self._constants = ray.put(pack(function)), [ray.put(shared)]
        self._elastic = bool(autoscaler_nodes())
        self._checked, self._last_had_workers = -_CHECK_SECONDS, time.monotonic()
        self._nodes: set[str] = set()

    def room(self) -> int:
        return max(_TASKS_PER_WORKER * self.threads, _FIRST_DEMAND if self._elastic else 1)

    def submit(self, item: Any) -> Any:
        return self._task.remote(pack(item), *self._constants)

    def finished(self, handles: list[Any], wait: bool) -> list[Any]:
        return ray.wait(handles, timeout=_CHECK_SECONDS)[0]

    def outcome(self, handle: Any, item: Any) -> Any:
        try:
            return ray.get(handle)
        except ray.exceptions.RayError as error:
            raise explained(error) from None

    def cancel(self, handle: Any) -> None:
        """Left to end by itself: `ray.cancel` can abort the driver if the task ends at that moment."""

    def has_lost_a_node(self) -> bool:
        """This also brings the room up to date."""
        if (now := time.monotonic()) - self._checked < _CHECK_SECONDS:
            return False
        self._checked, nodes = now, live_nodes()
        before, self.threads = self.threads, int(sum(node.room_for(1, 0) for node in nodes))
        if self.threads:
            self._last_had_workers = now
        elif before:
            notice(f"No worker node is left. Waiting for {'the autoscaler' if self._elastic else 'one'}.")
        elif not self._elastic and now - self._last_had_workers > _SECONDS_WITHOUT_NODES:
            raise RunError("The cluster lost all its worker nodes. Add some, and run the same command again.")
        known, self._nodes = self._nodes, {node.node_id for node in nodes}
        if has_lost := not known <= self._nodes:
            self._task = self._remote(_call)  # the old one's queue may be waiting on that node too
        return has_lost


def explained(error: BaseException) -> BaseException:
    """What one of Ray's errors means here: our own error, a death, or a fault in the code that it ran."""
    while isinstance(error, ray.exceptions.RayTaskError):  # a neighbour's fate arrives wrapped
        if not isinstance(error.cause, ray.exceptions.RayError | InputError | RunError):
            return error
        error = error.cause
    return error if isinstance(error, InputError | RunError) else WorkerDied(type(error).__name__)


def _call(item: bytes, function: bytes, shared: list[Any]) -> Any:
    limit_threads(1)  # before anything is unpacked, since unpacking may import Polars
    return pickle.loads(function)(pickle.loads(item), *ray.get(shared))
