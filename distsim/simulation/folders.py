"""The result folder of a simulation: which stored jobs it extends, and how a held run keeps one."""

import threading
import weakref
from collections.abc import Callable
from contextlib import ExitStack
from copy import copy
from dataclasses import dataclass
from functools import partial
from typing import Any

from distsim.engine.history import Intervention
from distsim.engine.restoring import saved_ticks
from distsim.engine.results.result import Simulation
from distsim.engine.run import Run
from distsim.jobs.folder import Out, ResultFolder
from distsim.jobs.job import CHECKPOINTS, Job, another_job
from distsim.jobs.lock import locked
from distsim.jobs.record import INTERVENTIONS, JobRecord
from distsim.jobs.replacing import NEXT, current_record
from distsim.jobs.result import Tables
from distsim.progress import notice

Outcome = Callable[[Run], tuple[dict[str, Any], Tables]]


def is_shorter(ticks: int, stored: JobRecord, folder: ResultFolder, changed: list[str]) -> bool:
    """Whether `simulate` with so many ticks extends that job."""
    if INTERVENTIONS in changed:
        raise another_job(folder, "a script made it with distsim.start, and that script goes on with it")
    return changed == ["ticks"] and stored.settings["ticks"] < ticks


def held_job(job: Job[Simulation], run: Run, outcome: Outcome) -> Job[Simulation]:
    """The run so far, as a job that holds all its tables in memory."""
    settings = job.settings | {"ticks": run.tick, INTERVENTIONS: list(map(_described, run.history))}

    def compute(bench: ResultFolder | None) -> tuple[dict[str, Any], Tables]:
        if bench:
            for name in [*Simulation.files_in(bench), CHECKPOINTS]:
                bench.remove(name)
        if not run.specification.folder:
            return outcome(run)
        with run.fork() as twin:
            return outcome(twin)

    return job.amended(settings=settings, compute=compute, extends=partial(_is_continued, settings))


def _described(done: Intervention) -> dict[str, Any]:
    facts = {"tick": done.tick, "action": done.action, "count": len(done.arguments[0]), "digest": done.digest}
    return facts | {"by_policy": done.is_by_policy}


def _is_held(stored: JobRecord, folder: ResultFolder, changed: list[str]) -> bool:
    """Whether some script made that job from the same scenario."""
    if INTERVENTIONS not in stored.settings:
        raise another_job(folder, "simulate made it, and only simulate goes on with it")
    return set(changed) <= {"ticks", INTERVENTIONS}


def _is_continued(
    settings: dict[str, Any], stored: JobRecord, folder: ResultFolder, changed: list[str]
) -> bool:
    if not _is_held(stored, folder, changed):
        return False
    if stored.summary and not _leads_to(stored.settings, settings):
        fault = "it has more ticks" if _leads_to(settings, stored.settings) else "its interventions differ"
        raise another_job(folder, f"{fault}. To keep this run's result, call result(out=...)")
    return True


def _leads_to(earlier: dict[str, Any], later: dict[str, Any]) -> bool:
    done, all_done = earlier[INTERVENTIONS], later[INTERVENTIONS]
    next_tick = all_done[len(done)]["tick"] if len(all_done) > len(done) else later["ticks"]
    return all_done[: len(done)] == done and next_tick >= earlier["ticks"]


@dataclass
class JobsFolder:
    """A `Home` that a running job has locked and prepared."""

    bench: ResultFolder
    is_open = True

    def open(self) -> ResultFolder:
        return self.bench

    def release(self) -> None:
        """That is left to the job."""


class HeldFolder:
    """The `Home` of a run from `start`. It is locked from the run's first use until its next result."""

    def __init__(self, job: Job[Simulation], out: Out) -> None:
        self._job = job.amended(settings=job.settings | {INTERVENTIONS: []}, extends=_is_held)
        self.folder = self._job.place(out)
        self._bench: ResultFolder | None = None
        self._thread = threading.current_thread()
        self._own_result: JobRecord | None = None
        self._unlock: Callable[[], Any] = lambda: None

    @property
    def is_open(self) -> bool:
        return self._bench is not None

    def open(self) -> ResultFolder:
        if self._bench is None:
            # A notebook's cell that is run again finds its earlier run still alive.
            for other in list(_OPEN):
                if other.folder.is_same(self.folder) and other._thread is threading.current_thread():
                    other.release()
            current_record(self.folder, Simulation)  # completes a move that was cut short
            with ExitStack() as stack:
                stack.enter_context(locked(self.folder))
                self._bench, self._thread = copy(self._job.prepare(self.folder)), threading.current_thread()
                stack.callback(_tidy, self.folder)
                self._unlock = weakref.finalize(self, stack.pop_all().close)
            _OPEN.add(self)
        return self._bench

    def release(self) -> None:
        _OPEN.discard(self)
        self._bench = None
        self._unlock()

    def conclude(self, run: Run, outcome: Outcome) -> Simulation:
        folder, bench, job = self.folder, self.open(), held_job(self._job, run, outcome)
        stored = JobRecord.find(folder)
        earlier = stored.settings if stored and stored.summary else None
        is_behind = earlier and _leads_to(job.settings, earlier)
        if earlier and is_behind and not _leads_to(earlier, job.settings):
            notice(f"{folder} keeps its later result of this run. This one stays in memory.")
            return job.run(None)
        # Its own earlier result needs no proof, which a signal class that opens files could not give.
        result = None if stored == self._own_result and not is_behind else job.finished(folder)
        try:
            result = result or job.finish(folder, bench, *outcome(run))
        finally:
            self.release()
        self._own_result = JobRecord.find(folder)
        return result


_OPEN = weakref.WeakSet[HeldFolder]()


def _tidy(folder: ResultFolder) -> None:
    """Remove a replacement that has got no further than the finished result."""
    stored = JobRecord.find(folder)
    begun = JobRecord.find(bench := folder.inner(NEXT))
    if (
        stored
        and begun
        and not begun.summary
        and max(saved_ticks(bench), default=0) <= stored.settings["ticks"]
    ):
        folder.remove(NEXT)
