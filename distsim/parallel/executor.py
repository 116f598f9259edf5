"""Fan work out, on threads, processes or Ray, with a bounded number of tasks in flight."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import dataclass, field
from typing import Any, Self

from distsim.errors import InputError, RunError
from distsim.machine import cores, require_live_threads
from distsim.parallel.processes import Interpreted, Processes
from distsim.parallel.threads import Threads, WorkerDied
from distsim.progress import bar
from distsim.settings import whole_number

_ATTEMPTS = 5


@dataclass(frozen=True)
class Executor:
    """Where work runs: on this machine's cores, or on the Ray at an address."""

    address: str | None = None
    threads: int = field(default_factory=cores)

    def __post_init__(self) -> None:
        require_live_threads()  # every command makes an executor first

    @classmethod
    def choose(cls, threads: int | None, address: str | None) -> Self:
        if whole_number("threads", threads) and address:
            raise InputError(
                "threads limits a run on this machine; on Ray every core is used. Give one of them."
            )
        return cls(address, int(threads or cores()))

    def connected(self) -> AbstractContextManager[Any]:
        """One connection for all the steps of a job."""
        if self.address is None:
            return nullcontext()
        from distsim.parallel.session import connect

        return connect(self.address)

    def cores(self) -> int:
        if self.address is None:
            return self.threads
        from distsim.parallel.capacity import live_nodes

        return max(2, int(sum(node.cpus for node in live_nodes())))

    def map(
        self, function: Callable[[Any, Any], Any], items: Sequence[Any], shared: Any, doing: str, **how: Any
    ) -> list[Any]:
        """Like `unordered`, in order and with a progress bar."""
        outcomes = [None] * len(items)
        executor = self if len(items) > 1 else Executor(self.address, 1)
        numbered = executor.unordered(
            lambda pair, data: function(pair[1], data), enumerate(items), shared, **how
        )
        with bar(doing, len(items), "steps") as progress, closing(numbered):
            for (index, _), outcome in numbered:
                outcomes[index] = outcome
                progress.update()
        return outcomes

    def unordered(
        self,
        function: Callable[[Any, Any], Any],
        items: Iterable[Any],
        shared: Any = None,
        *,
        interpreted: Interpreted | None = None,
        memory: float = 0,
        if_lost: Callable[[Any, str], Any] | None = None,
    ) -> Generator[tuple[Any, Any], None, None]:
        """Yield `(item, function(item, shared))` as each task ends. `items` is read only as room appears.

        `shared` is data, which travels once to each node and is read-only there; users' code belongs in the
        function or the items. On Ray each task gets `memory` bytes. One whose worker dies is run again, so it
        may run twice; if that keeps happening, `if_lost(item, cause)` stands in, or a `RunError` is raised.
        """
        with self.connected():
            workers: Threads
            if self.address is not None:
                from distsim.parallel.tasks import RayTasks

                workers = RayTasks(function, shared, memory)
            elif interpreted:
                workers = Processes(function, shared, self.threads, interpreted)
            else:
                workers = Threads(function, shared, self.threads)
            yield from _drive(workers, map(_Task, items), if_lost)


@dataclass(eq=False)
class _Task:
    item: Any
    deaths: int = 0


def _drive(
    workers: Threads, waiting: Iterator[_Task], if_lost: Callable[[Any, str], Any] | None
) -> Iterator[tuple[Any, Any]]:
    in_flight: dict[Any, _Task] = {}
    # Ray takes minutes to give up a task on a node that fell silent, and does not say where tasks run.
    # So all that were in flight then give up their room, and get a twin once nothing else is left.
    suspects: list[Any] = []
    try:
        while True:
            suspects = (
                list(in_flight) if workers.has_lost_a_node() else [s for s in suspects if s in in_flight]
            )
            for _ in range(workers.room() - len(in_flight) + len(suspects)):
                if task := next(waiting, None) or (in_flight[suspects.pop()] if suspects else None):
                    in_flight[workers.submit(task.item)] = task
            if own := workers.includes_driver and next(waiting, None):
                yield own.item, workers.run(own.item)
            elif not in_flight:
                return
            for handle in workers.finished(list(in_flight), wait=not own) if in_flight else ():
                task = in_flight.pop(handle)
                try:
                    outcome = workers.outcome(handle, task.item)
                except WorkerDied as death:
                    task.deaths += 1
                    if task.deaths < _ATTEMPTS:
                        in_flight[workers.submit(task.item)] = task
                        continue
                    cause = f"its worker died {task.deaths} times ({death})"
                    if if_lost is None:
                        raise RunError(f"A task could not finish: {cause}.") from None
                    outcome = if_lost(task.item, cause)
                for twin in [other for other, same in in_flight.items() if same is task]:
                    del in_flight[twin]
                    workers.cancel(twin)
                yield task.item, outcome
    finally:
        for handle in in_flight:
            workers.cancel(handle)
