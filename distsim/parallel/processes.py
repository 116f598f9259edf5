"""Helper processes. The driver works too, and never waits for one to start: a short job ends without them."""

import multiprocessing
import os
import pickle
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, NamedTuple

from distsim.machine import available_memory
from distsim.parallel.threads import Threads, WorkerDied

_WORTH_STARTING_SECONDS = 1.0
_IDLE_SECONDS = 30  # helpers stay for a while, so that the next job finds them ready
_BYTES_PER_HELPER = 4e8


class Interpreted(NamedTuple):
    """Describes work that holds the interpreter lock, and so needs processes to use every core."""

    warm_up: Callable[[], object]
    seconds_left: Callable[[], float]


class Processes(Threads):
    def __init__(
        self, function: Callable[[Any, Any], Any], shared: Any, threads: int, work: Interpreted
    ) -> None:
        super().__init__(function, shared, 1)
        self._work, self._packed = work, b""
        has_children = threads > 1 and not multiprocessing.current_process().daemon
        self._count = min(threads - 1, int(available_memory() / _BYTES_PER_HELPER)) if has_children else 0

    def room(self) -> int:
        return 2 * self._count if self._count and _HELPERS.are_ready(self._count, self._work) else 0

    def submit(self, item: Any) -> Future[Any]:
        from distsim.usercode.packing import pack

        try:
            self._packed = self._packed or pack((self.function, self.shared))
            return _HELPERS.submit(self._count or 1, _call, self._packed, pack(item))
        except Exception as error:
            (failed := Future[Any]()).set_exception(error)
            return failed

    def outcome(self, handle: Future[Any], item: Any) -> Any:
        if not (error := handle.exception()):
            return handle.result()
        if type(error).__name__ == "TerminatedWorkerError":
            raise WorkerDied("its process ended")
        self._count = 0  # the user's own objects cannot travel; any other error is raised again here
        return self.run(item)

    def cancel(self, handle: Any) -> None:
        _HELPERS.stop()


class _Helpers:
    """loky's processes need no `if __name__ == "__main__"`, and take functions from a notebook."""

    def __init__(self) -> None:
        self._pool: Any = None
        self._warming: list[Future[Any]] = []
        self._warmed_for: Any = None
        self._last_used = self._alone_since = -float("inf")

    def are_ready(self, count: int, work: Interpreted) -> bool:
        """Start them once a job, or a series of short ones, is long enough to gain from it."""
        now = time.monotonic()
        if now - self._last_used > _IDLE_SECONDS or self._warmed_for != (count, work.warm_up):
            if now - self._alone_since > _IDLE_SECONDS:
                self._alone_since = now
            if now - self._alone_since + work.seconds_left() < _WORTH_STARTING_SECONDS:
                return False
            self._warming = [self.submit(count, work.warm_up) for _ in range(count)]
            self._warmed_for = count, work.warm_up
        return any(future.done() for future in self._warming)

    def submit(self, count: int, *call: Any) -> Future[Any]:
        from loky import get_reusable_executor

        self._pool = get_reusable_executor(
            count,
            timeout=_IDLE_SECONDS,
            initializer=_follow_driver,
            initargs=(os.getpid(),),
            env={"POLARS_MAX_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "DISTSIM_QUIET": "1"},
        )
        self._last_used = time.monotonic()
        return self._pool.submit(*call)

    def stop(self) -> None:
        if self._pool:
            self._pool.shutdown(kill_workers=True)
        self._pool = self._warmed_for = None


_HELPERS = _Helpers()


def _call(work: bytes, item: bytes) -> Any:
    function, shared = pickle.loads(work)
    return function(pickle.loads(item), shared)


def _follow_driver(driver: int) -> None:
    def watch() -> None:
        while os.getppid() == driver:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
