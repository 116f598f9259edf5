"""Algorithms that every partition runs in step, written without any transport.

A collective is a generator. `inbox = yield outbox` sends `outbox[p]` to partition p and receives
`inbox[p]` from it. Every partition must yield equally often. Ray actors carry the messages in a cluster;
`run_together` carries them within one process. Received arrays may be read-only, and a sent
array may be overwritten as soon as the sender has its own inbox.

A team has one member for each partition, and runs one collective after another on them.
"""

from collections.abc import Callable, Generator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

Outcome = TypeVar("Outcome")
Collective = Generator[list[Any], list[Any], Outcome]


@dataclass(frozen=True)
class Rank:
    """Which partition this is, of how many, and the threads that it may use."""

    index: int = 0
    count: int = 1
    threads: int = 1


class Control:
    """How running partitions and their driver talk, outside the partitions' own messages."""

    interrupted = False
    """Set by the driver: save your work and stop."""
    status: Any = None

    def report(self, status: Any) -> None:
        """Called by the first partition. The driver may miss a status that a later one replaces."""
        self.status = status


Store = dict[Any, Any]
Work = Callable[[Store, Rank, Control, Any], Collective[Outcome]]


class TeamLost(Exception):
    """Members were lost. The next `run` gets as many fresh ones, with empty stores."""


class Team(Protocol):
    @property
    def count(self) -> int: ...

    @property
    def threads(self) -> int:
        """Of each member."""

    @property
    def restarts(self) -> int:
        """How often members were lost."""

    def run(
        self, work: Work[Outcome], control: Control, first_only: Callable[[], Any] | None = None
    ) -> list[Outcome]:
        """Run `work(store, rank, control, given)` on every member to its end, and return each one's value.

        A member keeps its `store` between calls. `given` is `first_only()` for the first member, and None
        for the others. If `work` raises or the caller is interrupted, the stores stay as `work` left them.
        """

    def close(self) -> None:
        """Free the members and their stores."""


class LocalTeam:
    """Members that take turns in this process."""

    restarts = 0

    def __init__(self, count: int = 1, threads: int = 1) -> None:
        self.count, self.threads = count, threads
        self.stores: list[Store] = [{} for _ in range(count)]
        self._ranks = [Rank(index, count, threads) for index in range(count)]

    def run(
        self, work: Work[Outcome], control: Control, first_only: Callable[[], Any] | None = None
    ) -> list[Outcome]:
        first = work(self.stores[0], self._ranks[0], control, first_only() if first_only else None)
        if self.count == 1:
            return [run_alone(first)]
        others = [work(self.stores[rank.index], rank, control, None) for rank in self._ranks[1:]]
        return run_together([first, *others])

    def close(self) -> None:
        for store in self.stores:
            store.clear()


def all_gather(value: Any, rank: Rank) -> Collective[list[Any]]:
    """Every partition's value, in partition order."""
    return (yield [value] * rank.count)


def run_together(collectives: Sequence[Collective[Outcome]]) -> list[Outcome]:
    inboxes: Sequence[Any] = [None] * len(collectives)
    try:
        while True:
            outboxes, outcomes = [], []
            for collective, inbox in zip(collectives, inboxes, strict=True):
                try:
                    outboxes.append(collective.send(inbox))
                except StopIteration as stop:
                    outcomes.append(stop.value)
            if outcomes:
                assert not outboxes, "partitions fell out of step"
                return outcomes
            inboxes = [list(inbox) for inbox in zip(*outboxes, strict=True)]
            if len(collectives) > 1:
                inboxes = deepcopy(inboxes)
    finally:
        for collective in collectives:
            collective.close()


def run_alone(collective: Collective[Outcome]) -> Outcome:
    inbox: Any = None
    try:
        while True:
            inbox = collective.send(inbox)
    except StopIteration as stop:
        return stop.value
