"""A run with a folder, which does not compute again what an earlier run left there.

While it does just what that run did, it is on that run's *trail*: `advance` and the interventions only move
its tick and its history. The partitions follow when something is asked of them, and write nothing. At the
trail's end, or where the run departs from it, they are built from the last checkpoint on the way, and any
later checkpoints are deleted.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Protocol, Self

from distsim.collective import Collective
from distsim.engine import queries
from distsim.engine.checkpoints import Stamp
from distsim.engine.history import Intervention
from distsim.engine.partition import Partition
from distsim.engine.restoring import Checkpoint
from distsim.engine.results.result import Simulation
from distsim.engine.run import Run
from distsim.engine.trail import Trail, trails, usable_ticks
from distsim.jobs.folder import Out, ResultFolder
from distsim.jobs.result import Tables
from distsim.progress import notice
from distsim.scenarios.scenario import MOST_TICKS

_LOOKS = queries.agents, queries.links, queries.sums, None
_WAYS_TO_THE_LAST_TICK = {"scenario", "specification", "advance"}


class Home(Protocol):
    """Where a run works. After `release`, `open` gives another folder object."""

    @property
    def is_open(self) -> bool: ...

    def open(self) -> ResultFolder: ...

    def release(self) -> None: ...


class StoredRun(Run):
    def __init__(self, home: Home, *arguments: Any) -> None:
        self.home = home
        self._folder: ResultFolder | None = None
        self._trail: Trail | None = None
        self._partitions_at, self._bookmarked = (0, 0), 0
        super().__init__(*arguments)

    def fork(self) -> Run:
        folder = self._open()
        if self._trail and not Checkpoint(folder, self._trail.tick).is_whole():
            self._leave_trail()  # the fork would take its tables so far from there
        twin = super().fork()
        del vars(twin)["home"]  # or it would keep the folder locked
        return twin

    def result(self, out: Out | None = None) -> Simulation:
        return self.fork().result(out) if self._is_in_policy else super().result(out)

    def close(self) -> None:
        super().close()
        self.home.release()

    def outcome(self) -> tuple[dict[str, Any], Tables]:
        self._open()
        self._leave_trail()
        self._bookmarked = self._tick
        while True:
            restarts, outcome = self.team.restarts, super().outcome()
            if self.specification.checkpoint_every != 0 or self.specification.is_held:
                self._call(Partition.save_state, Stamp(self._policy_mark, is_policed=True))
            if restarts == self.team.restarts:  # new partitions discard what the lost ones wrote
                return outcome

    def _begin(self) -> None:
        self._policy_mark = self._marked_policy()
        self._open()
        if not self._trail:
            super()._begin()

    def _open(self) -> ResultFolder:
        if (folder := self.home.open()) is not self._folder:
            self._folder, self._trail = folder, None
            if trail := next(trails(folder, self._last_usable_tick), None):
                if self._policy and (trail.policy is None or trail.policy != self._policy_mark):
                    if not self._tick:
                        notice("Starting again, since policy.rule keeps state or may look at the last tick.")
                elif trail.passes(self._tick, self.history):
                    self._trail = trail
            self.specification = replace(self.specification, folder=folder, is_retracing=bool(self._trail))
            self._built_at = None
        return folder

    @property
    def _last_usable_tick(self) -> int:
        if self.specification.is_held:
            return MOST_TICKS
        # Only an open run saves what was last said, which the result has.
        return self.scenario.ticks - (not self.specification.is_open)

    def _leave_trail(self) -> None:
        if self._trail:
            self.specification = replace(self.specification, is_retracing=False)
            self._trail = self._built_at = None

    def _skip_towards(self, target: int) -> None:
        self._open()
        self._check_policy()
        if not (trail := self._trail) or target <= self._tick:
            return
        if self._policy and not self._policy_mark:
            return self._leave_trail()
        reached = min(target, trail.tick)
        for done in trail.history[len(self.history) :]:
            if done.tick > target or not done.is_by_policy:
                reached = min(reached, done.tick)
                break
            self.history.append(done)
        is_policed = reached < trail.tick or trail.is_policed
        self._tick, self._policed_at = reached, max(self._policed_at, reached - (not is_policed))
        if reached < target or not is_policed:
            self._leave_trail()

    def _apply(self, intervention: Intervention) -> None:
        self._open()
        ahead = self._trail.history[len(self.history) :][:1] if self._trail else []
        if [(done.digest, done.is_by_policy) for done in ahead] != [(intervention.digest, False)]:
            self._leave_trail()
            super()._apply(intervention)

    def _police(self, policy: Callable[[Self], Any]) -> None:
        try:
            super()._police(policy)
        except BaseException:
            self._policy_mark = None  # it may have done half of its work
            raise
        if self._policy_attributes:
            self._policy_mark = None  # it keeps state on the run
        self._check_policy()

    def _check_policy(self) -> None:
        """Once anything that it reads has changed, only calling it tells what it does."""
        if self._policy_mark and self._policy_mark != self._marked_policy():
            self._policy_mark = None

    def _marked_policy(self) -> str | None:
        if not self._policy:
            return None
        from distsim.usercode.survey import Survey  # most runs have no code, and need not load it

        if (survey := Survey.of(self._policy)).hazards:
            return None
        return survey.digest + f" to {self.scenario.ticks}" * bool(survey.attributes & _WAYS_TO_THE_LAST_TICK)

    def _call(self, method: Callable[..., Collective[Any]] | None, *arguments: Any) -> list[Any]:
        is_look = method in _LOOKS and self.specification.is_held and not self._is_in_policy
        if is_look and self.home.is_open and not self._trail and self._bookmarked < self._tick:
            self._bookmarked = self._tick
            super()._call(Partition.bookmark, Stamp(self._policy_mark, is_policed=True))
        return super()._call(method, *arguments)

    def _make_ready(self, until: int) -> None:
        here = self._tick, len(self.history)
        if self._built_at != self.team.restarts or (self._trail and self._partitions_at != here):
            self._open()
        if self._trail and self.home.is_open and here == (self._trail.tick, len(self._trail.history)):
            self._leave_trail()
        if self._trail and self._partitions_at != here:
            if max(self._usable_ticks(self._tick), default=0) > self._partitions_at[0]:
                self._built_at = None
            elif self._built_at == self.team.restarts:
                self._replay(*self._partitions_at)
        super()._make_ready(until)
        self._partitions_at = self._tick, len(self.history)

    def _usable_ticks(self, until: int) -> list[int]:
        assert self._folder
        return usable_ticks(self._folder, self.history, min(until, self._last_usable_tick))
