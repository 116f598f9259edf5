"""The executor's plainest workers, for work that releases the interpreter lock. The others build on them."""

from collections.abc import Callable, Iterable
from concurrent import futures
from typing import Any

from distsim.machine import thread_pool


class WorkerDied(Exception):
    """The task itself may be sound."""


class Threads:
    def __init__(self, function: Callable[[Any, Any], Any], shared: Any, threads: int) -> None:
        self.function, self.shared, self.threads = function, shared, threads
        self.includes_driver = threads == 1

    def run(self, item: Any) -> Any:
        return self.function(item, self.shared)

    def room(self) -> int:
        """How many tasks to keep in flight."""
        return 0 if self.includes_driver else 2 * self.threads

    def submit(self, item: Any) -> Any:
        return thread_pool(self.threads).submit(self.run, item)

    def finished(self, handles: list[Any], wait: bool) -> Iterable[Any]:
        return futures.wait(handles, None if wait else 0, futures.FIRST_COMPLETED).done

    def outcome(self, handle: Any, item: Any) -> Any:
        return handle.result()

    def cancel(self, handle: Any) -> None:
        handle.cancel()

    def has_lost_a_node(self) -> bool:
        """Since the last call."""
        return False
