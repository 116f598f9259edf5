"""A team of Ray actors, one per partition, which is started afresh when one is lost."""

import os
import pickle
import time
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from itertools import count
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from distsim.collective import Control, Outcome, Rank, TeamLost, Work
from distsim.errors import RunError
from distsim.parallel.capacity import demand, live_nodes
from distsim.parallel.member import PartitionActor, RoundReport
from distsim.parallel.placement import Placement, place_actors
from distsim.parallel.session import connect, current_session
from distsim.parallel.tasks import explained
from distsim.parallel.threads import WorkerDied
from distsim.progress import notice
from distsim.usercode.packing import pack

MOST_RESTARTS = 10
_ROUNDS_AHEAD = 3  # so that actors never wait for the driver to ask
_PATIENCE_SECONDS = 20
_ACTOR_OPTIONS: dict[str, Any] = {"enable_task_events": False}


class ActorTeam:
    """A `Team` on the Ray at an address, to which this process stays connected until the team is closed.

    `memory` gives each actor's bytes for a partition count. Unless the team `reserves` its cores, Ray
    may give them to other work too, so that an idle team keeps nothing waiting.
    """

    def __init__(
        self,
        address: str | None,
        partitions: int | None,
        threads: int | None,
        memory: Callable[[int], float],
        reserves: bool,
    ) -> None:
        self._address, self._threads, self._memory, self._reserves = address, threads, memory, reserves
        self._members = _Members()
        self._finalizer = weakref.finalize(self, self._members.close)
        self.restarts = 0
        try:
            self._members.connect(address)
            self._placement = place_actors(partitions, threads, memory, is_recovering=False)
        except BaseException:
            self.close()
            raise
        self.count = self._placement.partitions  # for good: a lost actor may still write, to the same files

    @property
    def threads(self) -> int:
        return self._placement.threads

    def run(
        self, work: Work[Outcome], control: Control, first_only: Callable[[], Any] | None = None
    ) -> list[Outcome]:
        if not self._finalizer.alive:
            raise RunError("This run has been closed.")
        members, packed = self._members, pack(work)
        try:
            self._muster()
            return members.run(packed, control, first_only)
        except ray.exceptions.RayError as raised:
            cause = explained(raised)
        if not isinstance(cause, WorkerDied):
            raise cause
        members.dismiss()  # all of them, since a call that is reported as failed may have run
        self.restarts += 1
        if self.restarts > MOST_RESTARTS:
            raise RunError(
                f"Partitions were lost {self.restarts} times, last to {cause}. If the nodes ran out of "
                "memory, use more or larger ones. The same command goes on from the last checkpoint."
            )
        notice(f"A partition was lost ({cause}). Going on from the last checkpoint.")
        raise TeamLost(str(cause))

    def close(self) -> None:
        self._finalizer()

    def _muster(self) -> None:
        members = self._members
        if not members.is_connected:
            if members.actors:
                raise RayShutDown
            members.connect(self._address)
        if not members.actors:
            if self.restarts:
                self._placement = place_actors(self.count, self._threads, self._memory, is_recovering=True)
            members.start(self._placement, self._reserves)


class NodesGone(ray.exceptions.RayError):
    """Those that the actors were meant for."""


class RayShutDown(ray.exceptions.RayError):
    """By the user, under a team that was still open."""


class _Members:
    """The actors and their connection, apart from the team so that they can be freed when it is garbage."""

    def __init__(self) -> None:
        self.actors: list[Any] = []
        self._steps: list[Any] = []
        self._begins: list[Any] = []
        self._is_idle = True
        self._connection, self._process = ExitStack(), os.getpid()
        self._session: Any = None

    @property
    def is_connected(self) -> bool:
        return self._session is not None and self._session == current_session()

    def connect(self, address: str | None) -> None:
        self._connection.close()
        self._connection.enter_context(connect(address))
        self._session = current_session()

    def start(self, placement: Placement, reserves: bool) -> None:
        size = placement.partitions
        actor_class = ray.remote(num_cpus=placement.cpus * reserves, **_ACTOR_OPTIONS)(PartitionActor)
        try:
            for index, strategy in enumerate(["SPREAD"] * size if reserves else _pinned(placement)):
                rank = Rank(index, size, placement.threads)
                self.actors.append(actor_class.options(scheduling_strategy=strategy).remote(rank))
            self._begins = [actor.begin.options(num_returns=size) for actor in self.actors]
            self._steps = [actor.step.options(num_returns=size) for actor in self.actors]
            _wait_until_placed([actor.abandon.remote() for actor in self.actors], placement)
        except BaseException:
            self.dismiss()
            raise
        self._is_idle = True

    def dismiss(self) -> None:
        actors, self.actors, self._begins, self._steps = self.actors, [], [], []
        for actor in actors if self.is_connected else ():
            ray.kill(actor)

    def close(self) -> None:
        if os.getpid() == self._process:  # a forked child must leave them to its parent
            with self._connection:
                self.dismiss()

    def run(self, work: bytes, control: Control, first_only: Callable[[], Any] | None) -> list[Any]:
        self._settle()  # after an interruption, which must not wait for the rounds in flight
        self._is_idle = False
        if first_only:
            ray.get(self.actors[0].take.remote(first_only()))
        told: set[str] = set()
        for reports in self._rounds(work, control):
            for text in (text for report in reports for text in report.notices.splitlines()):
                if text not in told:
                    told.add(text)
                    notice(text)
            if reports[0].status is not None:
                control.report(reports[0].status)
            if errors := [report.error for report in reports if report.error]:
                self._settle()
                raise pickle.loads(errors[0])
            if any(report.is_done for report in reports):
                break
        assert all(report.is_done for report in reports), "partitions fell out of step"
        self._is_idle = True  # any round still in flight finds nothing to do
        return [report.outcome for report in reports]

    def _settle(self) -> None:
        """Wait until every member has left an unfinished collective. An actor takes its calls in order."""
        if not self._is_idle:
            ray.get([actor.abandon.remote() for actor in self.actors])
            self._is_idle = True

    def _rounds(self, work: bytes, control: Control) -> Iterator[list[RoundReport]]:
        """Pass each message's reference to its receiver. Ray moves the data from node to node."""
        size, calls = len(self.actors), self._begins
        inboxes: list[list[Any]] = [[work]] * size
        in_flight: deque[list[Any]] = deque()
        for done in count():
            # Most short collectives are spared the rounds that would be asked for past their end.
            while len(in_flight) < min(_ROUNDS_AHEAD, max(1, done)):
                interrupted = control.interrupted
                returns = [
                    call.remote(interrupted, *inbox) for call, inbox in zip(calls, inboxes, strict=True)
                ]
                in_flight.append([refs[0] for refs in returns] if size > 1 else returns)
                calls = self._steps
                inboxes = [
                    [
                        returns[sender][1 + receiver - (receiver > sender)]
                        for sender in range(size)
                        if sender != receiver
                    ]
                    for receiver in range(size)
                ]
            yield ray.get(in_flight.popleft())


def _pinned(placement: Placement) -> list[Any]:
    """Ray would put actors that claim nothing anywhere, even on a head that offers no CPU."""
    if not placement.fits(nodes := live_nodes()):
        with demand(placement.partitions, placement.cpus, placement.memory):
            while not placement.fits(nodes := live_nodes()):
                if not placement.is_possible():
                    raise NodesGone
                time.sleep(1)
    return [NodeAffinitySchedulingStrategy(home, soft=False) for home in placement.homes(nodes)]


def _wait_until_placed(answers: list[Any], placement: Placement) -> None:
    began, has_told = time.monotonic(), False
    while True:
        ready, waiting = ray.wait(answers, num_returns=len(answers), timeout=1)
        ray.get(ready)
        if not waiting:
            return
        if not placement.is_possible():
            raise NodesGone
        if not has_told and time.monotonic() - began > _PATIENCE_SECONDS:
            notice(f"Waiting for the cluster to make room for {len(waiting)} of {len(answers)} partitions.")
            has_told = True
