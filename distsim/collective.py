"""Algorithms that every partition runs in step, written without any transport.

A collective is a generator. `inbox = yield outbox` sends `outbox[p]` to partition p and receives
`inbox[p]` from it. Every partition must yield equally often. Ray actors carry the messages in a cluster;
`run_together` carries them within one process. Received arrays may be read-only, and a sent
array may be overwritten as soon as the sender has its own inbox.
"""

from collections.abc import Generator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, TypeVar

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


def all_gather(value: Any, rank: Rank) -> Collective[list[Any]]:
    """Every partition's value, in partition order."""
    return (yield [value] * rank.count)


def run_together(collectives: Sequence[Collective[Outcome]]) -> list[Outcome]:
    inboxes: Sequence[Any] = [None] * len(collectives)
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


def run_alone(collective: Collective[Outcome]) -> Outcome:
    return run_together([collective])[0]
