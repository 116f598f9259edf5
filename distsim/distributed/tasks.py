"""Fan work out as Ray tasks, with a bounded number in flight, on nodes that may come and go."""

import pickle
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any, TypeVar

from distsim.distributed.capacity import SCHEDULED_MEMORY, autoscaler_nodes, live_nodes, require_room
from distsim.distributed.session import connect, limit_threads
from distsim.errors import InputError, RunError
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
        task = ray.remote(num_cpus=cpus, max_retries=0)(_call)
        if memory:
            task = task.options(memory=int(SCHEDULED_MEMORY * memory))
        pack = ray.cloudpickle.dumps
        constants = ray.put(pack(function)), [] if shared is None else [ray.put(shared)]
        window, waiting = _Window(cpus), iter(items)
        in_flight: dict[Any, tuple[Item, int]] = {}

        def submit(item: Item, attempt: int) -> None:
            in_flight[task.remote(cpus, pack(item), *constants)] = item, attempt

        try:
            while True:
                for item in islice(waiting, max(0, window.size() - len(in_flight))):
                    submit(item, 1)
                if not in_flight:
                    return
                for done in ray.wait(list(in_flight), timeout=_CHECK_SECONDS)[0]:
                    item, attempt = in_flight.pop(done)
                    try:
                        outcome = ray.get(done)
                    except ray.exceptions.RayTaskError as error:
                        raise (
                            error.cause if isinstance(error.cause, InputError | RunError) else error
                        ) from None
                    except ray.exceptions.RayError as error:
                        if attempt < _ATTEMPTS:
                            submit(item, attempt + 1)
                            continue
                        cause = f"its worker died {attempt} times ({str(error).strip().splitlines()[0]})"
                        if if_lost is None:
                            raise RunError(f"A task could not finish: {cause}.") from None
                        outcome = if_lost(item, cause)
                    yield item, outcome
        finally:
            for unwanted in in_flight if ray.is_initialized() else ():
                ray.cancel(unwanted)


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
        self._workers = 0

    def size(self) -> int:
        if (now := time.monotonic()) - self._checked >= _CHECK_SECONDS:
            self._checked = now
            before, self._workers = self._workers, int(sum(n.room_for(self._cpus, 0) for n in live_nodes()))
            if self._workers:
                self._last_had_workers = now
            elif before:
                notice(f"No worker node is left. Waiting for {'the autoscaler' if self._elastic else 'one'}.")
            elif not self._elastic and now - self._last_had_workers > _SECONDS_WITHOUT_NODES:
                raise RunError(
                    "The cluster lost all its worker nodes. Add some, and run the same command again."
                )
        return max(_TASKS_PER_WORKER * self._workers, _FIRST_DEMAND if self._elastic else 1)
