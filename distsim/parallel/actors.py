"""Run a collective on Ray actors, one per partition, and start it again when one is lost."""

import io
import pickle
import time
from collections import deque
from collections.abc import Callable
from contextlib import redirect_stderr
from dataclasses import dataclass
from typing import Any, NamedTuple

import ray

from distsim.collective import Collective, Control, Rank
from distsim.errors import RunError
from distsim.parallel.placement import Placement, place_actors
from distsim.parallel.session import limit_threads
from distsim.parallel.tasks import explained
from distsim.parallel.threads import WorkerDied
from distsim.progress import notice
from distsim.usercode.packing import pack

MOST_RESTARTS = 10
_ROUNDS_AHEAD = 3  # so that actors never wait for the driver to ask
_PATIENCE_SECONDS = 20
_ACTOR_OPTIONS: dict[str, Any] = {"scheduling_strategy": "SPREAD", "enable_task_events": False}


@dataclass
class Finished:
    outcomes: list[Any]
    placement: Placement
    restarts: int


def run_on_actors(
    start: Callable[[Any, Rank, Control], Collective[Any]],
    first_only: Any,
    control: Control,
    partitions: int | None,
    threads: int | None,
    memory: Callable[[int], float],
) -> Finished:
    """Run `start(first_only or None, place, line)` on each actor of the connected Ray, to its end.

    `memory` gives each actor's bytes for a partition count. After a loss every partition starts again,
    since a call that is reported as failed may have run; `start` must find its own last checkpoint.
    """
    packed = pack(start)
    for restarts in range(MOST_RESTARTS + 1):
        placement = place_actors(partitions, threads, memory, is_recovering=restarts > 0)
        partitions = placement.partitions  # a lost actor may still write, and must write the same files
        actor_class = ray.remote(num_cpus=placement.cpus, **_ACTOR_OPTIONS)(PartitionActor)
        actors: list[Any] = [
            actor_class.remote(Rank(index, partitions, placement.threads)) for index in range(partitions)
        ]
        try:
            begun = [
                actor.begin.remote(packed, None if index else first_only)
                for index, actor in enumerate(actors)
            ]
            _wait_until_placed(begun, placement)
            return Finished(_carry_messages(actors, control), placement, restarts)
        except ray.exceptions.RayError as raised:
            if not isinstance(cause := explained(raised), WorkerDied):
                raise cause from None
            notice(f"A partition was lost ({cause}). Going on from the last checkpoint.")
        finally:
            for actor in actors if ray.is_initialized() else ():
                ray.kill(actor)
    raise RunError(
        f"Partitions were lost {MOST_RESTARTS + 1} times, last to {cause}. If the nodes ran out of memory, "
        "use more or larger ones. The same command goes on from the last checkpoint."
    )


class _NodesGone(ray.exceptions.RayError):
    """Those that the actors were meant for."""


class _Report(NamedTuple):
    status: Any
    notices: str
    is_done: bool = False
    outcome: Any = None


class PartitionActor:
    def __init__(self, rank: Rank) -> None:
        limit_threads(rank.threads)
        self._rank, self._control = rank, Control()
        self._collective: Collective[Any] | None = None
        self._own_message: Any = None

    def begin(self, start: bytes, first_only: Any) -> None:
        self._collective = pickle.loads(start)(first_only, self._rank, self._control)
        self._is_new = True

    def step(self, interrupted: bool, *inbox: Any) -> Any:
        """Run to the next exchange. Returns a report, then a message for each other partition."""
        index, self._control.interrupted = self._rank.index, interrupted
        outbox, report = [None] * self._rank.count, _Report(None, "")
        if collective := self._collective:
            self._collective = None  # stays so if it ends or fails
            received: Any = None if self._is_new else [*inbox[:index], self._own_message, *inbox[index:]]
            self._is_new = False
            with redirect_stderr(io.StringIO()) as notices:
                try:
                    outbox = list(collective.send(received))
                    self._collective = collective
                    report = _Report(self._control.status, notices.getvalue())
                except StopIteration as stop:
                    report = _Report(self._control.status, notices.getvalue(), True, stop.value)
        self._own_message = outbox.pop(index)
        return (report, *outbox) if outbox else report


def _wait_until_placed(begun: list[Any], placement: Placement) -> None:
    began, has_told = time.monotonic(), False
    while True:
        ready, waiting = ray.wait(begun, num_returns=len(begun), timeout=1)
        ray.get(ready)
        if not waiting:
            return
        if not placement.is_possible():
            raise _NodesGone
        if not has_told and time.monotonic() - began > _PATIENCE_SECONDS:
            notice(f"Waiting for the cluster to make room for {len(waiting)} of {len(begun)} partitions.")
            has_told = True


def _carry_messages(actors: list[Any], control: Control) -> list[Any]:
    """Pass each message's reference to its receiver. Ray moves the data from node to node."""
    count = len(actors)
    steps = [actor.step.options(num_returns=count) for actor in actors]
    inboxes: list[list[Any]] = [[] for _ in actors]
    rounds: deque[list[Any]] = deque()
    told: set[str] = set()
    while True:
        while len(rounds) < _ROUNDS_AHEAD:
            returns = [
                step.remote(control.interrupted, *inbox) for step, inbox in zip(steps, inboxes, strict=True)
            ]
            rounds.append([refs[0] for refs in returns] if count > 1 else returns)
            inboxes = [
                [
                    returns[sender][1 + receiver - (receiver > sender)]
                    for sender in range(count)
                    if sender != receiver
                ]
                for receiver in range(count)
            ]
        reports = ray.get(rounds.popleft())
        for text in {text for report in reports for text in report.notices.splitlines()} - told:
            told.add(text)
            notice(text)
        if reports[0].status is not None:
            control.report(reports[0].status)
        if reports[0].is_done:
            return [report.outcome for report in reports]
