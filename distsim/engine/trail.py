"""The driver's view of a folder's checkpoints: how far they lead, and which of them a run may go on from."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from distsim.engine.history import Intervention, digest_of
from distsim.engine.restoring import UNREADABLE, Checkpoint, saved_ticks
from distsim.jobs.folder import ResultFolder


class Trail(NamedTuple):
    """The way that an earlier run took to a checkpoint."""

    tick: int
    history: list[Intervention]
    policy: str | None
    is_policed: bool

    def passes(self, tick: int, history: list[Intervention]) -> bool:
        """Whether a run at that tick, to which that has been done, is on the way there."""
        done = len(history)
        last = self.history[done].tick if done < len(self.history) else self.tick
        return tick <= last and digest_of(history) == digest_of(self.history[:done])


def trails(folder: ResultFolder, until: int) -> Iterator[Trail]:
    """Newest first."""
    for tick in reversed(saved_ticks(folder)):
        with suppress(*UNREADABLE):
            if tick <= until:
                facts = (saved := Checkpoint(folder, tick)).manifest
                yield Trail(tick, saved.history(), facts.get("policy"), facts.get("is_policed", False))


def usable_ticks(folder: ResultFolder, history: list[Intervention], until: int) -> list[int]:
    """Of the checkpoints that lie on a run's way to that tick, oldest first. Some may be damaged."""

    def is_on_the_way(tick: int) -> bool:
        try:
            facts = Checkpoint(folder, tick).manifest
        except UNREADABLE:
            return True  # the partitions say so, and pass it over
        done = facts.get("interventions", 0)
        is_in_time = done >= len(history) or history[done].tick >= tick
        return is_in_time and facts.get("history", digest_of([])) == digest_of(history[:done])

    return [tick for tick in saved_ticks(folder) if tick <= until and is_on_the_way(tick)]
