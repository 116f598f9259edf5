"""Small runs hold the interpreter lock for much of their time, so they need processes to use every core."""

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from itertools import islice
from typing import Any

from distsim.machine import available_memory
from distsim.sweeps.batches import Outcome, Shared, Span, lost_batch, run_batch

_WORTH_STARTING_SECONDS = 1.0
_IDLE_SECONDS = 30  # helpers stay for a while, so that the next sweep finds them ready
_ATTEMPTS = 3
_BYTES_PER_HELPER = 4e8


def helpers_for(threads: int) -> int:
    if threads == 1 or multiprocessing.current_process().daemon:  # a pool's worker may have no children
        return 0
    return min(threads - 1, int(available_memory() / _BYTES_PER_HELPER))


def run_with_helpers(
    batches: Iterator[list[Span]], shared: Shared, count: int, seconds_left: Callable[[], float]
) -> Iterator[tuple[list[Span], Outcome]]:
    """This process works too, and never waits for a helper to start: a short sweep ends without them."""
    in_flight: dict[Future[Outcome], tuple[list[Span], int]] = {}

    def submit(batch: list[Span], attempt: int) -> None:
        in_flight[_HELPERS.submit(count, run_batch, batch, shared)] = batch, attempt

    try:
        while True:
            if count and _HELPERS.are_ready(count, seconds_left()):
                for batch in islice(batches, 2 * count - len(in_flight)):
                    submit(batch, 1)
            if own := next(batches, None):
                yield own, run_batch(own, shared)
            elif not in_flight:
                return
            for future in wait(in_flight, 0 if own else None, FIRST_COMPLETED).done:
                batch, attempt = in_flight.pop(future)
                if not (error := future.exception()):
                    yield batch, future.result()
                elif type(error).__name__ != "TerminatedWorkerError":
                    count = 0  # the user's own objects cannot travel to another process
                    yield batch, run_batch(batch, shared)
                elif attempt < _ATTEMPTS:
                    submit(batch, attempt + 1)
                else:
                    yield batch, lost_batch(batch, f"its process died {attempt} times")
    finally:
        if in_flight:
            _HELPERS.stop()


class _Helpers:
    """loky's processes need no `if __name__ == "__main__"`, and take functions from a notebook."""

    def __init__(self) -> None:
        self._pool: Any = None
        self._warming: list[Future[None]] = []
        self._last_used = self._alone_since = -float("inf")

    def are_ready(self, count: int, seconds_left: float) -> bool:
        """Start them once a sweep, or a series of short ones, is long enough to gain from it."""
        now = time.monotonic()
        if now - self._last_used > _IDLE_SECONDS or len(self._warming) != count:
            if now - self._alone_since > _IDLE_SECONDS:
                self._alone_since = now
            if now - self._alone_since + seconds_left < _WORTH_STARTING_SECONDS:
                return False
            self._warming = [self.submit(count, _warm_up) for _ in range(count)]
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
        self._pool, self._warming = None, []


_HELPERS = _Helpers()


def _follow_driver(driver: int) -> None:
    def watch() -> None:
        while os.getppid() == driver:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def _warm_up() -> None:
    run_batch(
        [Span(0, {"graph.nodes": 20, "conspirators.fraction": 0.1}, range(1))], Shared({}, {}, False, 0)
    )
