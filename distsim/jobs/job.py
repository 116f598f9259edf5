"""Run any command's job: in memory, or in a result folder that it loads, resumes, extends or rebuilds."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any, Generic, Self, TypeVar

from distsim.errors import InputError, RunError
from distsim.jobs import replacing
from distsim.jobs.difference import changed_settings, explain
from distsim.jobs.fingerprint import FOLDERS, NODE_ATTRIBUTES, fingerprints, require_outside, same_content
from distsim.jobs.folder import Out, ResultFolder
from distsim.jobs.lock import locked
from distsim.jobs.record import FORMAT, RECORD, JobRecord, now
from distsim.jobs.result import Damaged, StoredResult, Tables
from distsim.progress import notice
from distsim.settings import plain
from distsim.tables.sources import is_location
from distsim.usercode.identity import Identity

CHECKPOINTS = "checkpoints"
"""A subfolder for whatever a job needs to resume. It goes when the job is finished."""

Kind = TypeVar("Kind", bound=StoredResult)


def another_job(folder: ResultFolder, fault: str) -> InputError:
    return InputError(f"{folder} holds another job: {fault}. Choose another --out, or delete it.")


@dataclass
class Job(Generic[Kind]):
    kind: type[Kind]
    compute: Callable[[ResultFolder | None], tuple[dict[str, Any], Tables]]
    """Gives the summary, and the tables that it has not written itself. The folder may hold earlier work."""
    settings: dict[str, Any]
    inputs: Mapping[str, Any]
    """All that the settings only name: files, frames, arrays, graphs, and the `Identity` of users' code."""
    implied: Callable[[JobRecord], Mapping[str, Any]] = lambda _: {}
    """What each setting was before it existed: its default, unless the older behaviour is another value."""
    migrate: Callable[[JobRecord, JobRecord], str | None] = lambda *_: None
    """Puts a record of an older format in the terms of the asked one, and says what leaves it in doubt."""
    extends: Callable[[JobRecord, ResultFolder, list[str]], bool] = lambda *_: False
    """Whether the work of a stored job, which differs in those keys, is all part of this one."""
    carry_over: Callable[[ResultFolder, JobRecord], None] = lambda *_: None
    """Gives a finished result's replacement what it can use, beyond the tables that are `reusable`."""

    def __post_init__(self) -> None:
        names = {name: "" for name, source in self.inputs.items() if source is not None}
        self._asked = JobRecord(command=self.kind.COMMAND, settings=plain(self.settings), inputs=names)

    def run(self, out: Out | None) -> Kind:
        if out is None:
            return self._in_memory()
        folder = self.place(out)
        if result := self.finished(folder):  # it writes nothing, so a read-only folder will do
            return result
        with locked(folder):
            bench = self.prepare(folder)
            try:
                return self.finish(folder, bench, *self.compute(bench))
            except InputError:
                if bench.names() == [RECORD]:
                    bench.remove(RECORD)  # bad input does not use up the folder
                raise

    def place(self, out: Out) -> ResultFolder:
        """Check the folder, and hash the inputs. This is the first of the steps that `run` takes."""
        folder = ResultFolder(out)
        if folder.path and folder.path.is_file():
            raise InputError(f"{folder} is a file. Give --out a new folder.")
        require_outside(folder, self.inputs)
        self._asked.inputs = fingerprints(self.inputs)
        return folder

    def amended(self, **changes: Any) -> Self:
        """With other fields, but the inputs as they were when they were hashed."""
        job = replace(self, **changes)
        job._asked = replace(self._asked, settings=job._asked.settings)
        return job

    def _in_memory(self) -> Kind:
        summary, tables = self.compute(None)
        return self.kind(replace(self._asked, summary=plain(summary)), tables)

    def finished(self, folder: ResultFolder) -> Kind | None:
        """The stored result, if it is this job's and whole. One that is in doubt is never replaced."""
        stored = replacing.current_record(folder, self.kind)
        if not stored or not stored.summary:
            return None
        is_same, doubt = self._compare(stored, folder)
        if not (is_same and stored.finished):
            if doubt:
                raise another_job(folder, f"it cannot be continued, since {doubt}")
            return None
        try:
            result = self.kind.open(folder, stored)
        except Damaged as damage:
            if doubt:
                raise InputError(
                    f"The result is not whole: {damage}. It cannot be rebuilt there, since {doubt}."
                ) from None
            notice(f"Rebuilding the result: {damage}.")
            return None
        if doubt:
            notice(f"Running the job again to check {folder}, since {doubt}.")
            if not same_content(result.repeatable_tables(), self._in_memory().tables):
                raise another_job(folder, f"a new run gives other tables, and {doubt}")
        return result

    def _compare(self, stored: JobRecord, folder: ResultFolder) -> tuple[bool, str | None]:
        """Whether that is this job, and not one that this extends; and why that is not certain."""
        asked, stored, doubt = self._asked, deepcopy(stored), None
        if stored.command != asked.command:
            raise another_job(folder, f"it was written by distsim {stored.command}")
        if NODE_ATTRIBUTES in asked.inputs and "agents" not in stored.settings:  # from before they were read
            stored.inputs[NODE_ATTRIBUTES] = asked.inputs[NODE_ATTRIBUTES]
        if stored.format < FORMAT:
            for name in filter(lambda name: name.endswith(FOLDERS), asked.inputs):
                stored.inputs[name], doubt = asked.inputs[name], "the input's folder names were not recorded"
            doubt = self.migrate(stored, asked) or doubt
        for name, source in self.inputs.items():
            is_changed = name in asked.inputs and stored.inputs.get(name) not in (None, asked.inputs[name])
            if is_changed and stored.summary and stored.hashes_otherwise and not is_location(source):
                stored.inputs[name], doubt = asked.inputs[name], f"another Python or Polars hashed {name}"
            if isinstance(source, Identity) and source.unknown:
                doubt = f"what {name} reads cannot be known: {source.unknown}"
        changed = changed_settings(stored, asked, self.implied(stored))
        if not changed and stored.inputs == asked.inputs:
            return True, doubt
        if stored.inputs.items() <= asked.inputs.items() and self.extends(stored, folder, list(changed)):
            return False, doubt
        raise another_job(folder, explain(stored, asked, changed))

    def prepare(self, folder: ResultFolder) -> ResultFolder:
        """The folder to work in, with any earlier work that is certainly this job's."""
        folder.remove_drafts()
        bench, stored = folder, JobRecord.find(folder)
        if not stored:
            if names := folder.names():
                raise InputError(
                    f"{folder} already holds other files, such as {names[0]}, and no {RECORD}. "
                    "Give --out a new folder."
                )
        elif stored.summary:
            doubt = self._compare(stored, folder)[1]  # another job may have finished since it was looked at
            if not self._has_begun(bench := folder.inner(replacing.NEXT)) or doubt:
                replacing.begin(folder, self.kind, stored)
                if not doubt:
                    self.carry_over(folder, stored)
        elif (work := self._work_in(folder)) and (doubt := self._compare(stored, folder)[1]):
            notice(f"Starting again, since {doubt}.")
            for name in work:
                folder.remove(name)
        self._asked.save(bench)
        return bench

    def _work_in(self, folder: ResultFolder) -> list[str]:
        """A job that stopped before it had any of this has nothing to lose, and leaves its folder free."""
        return [CHECKPOINTS] * bool(folder.names(CHECKPOINTS)) + self.kind.files_in(folder)

    def _has_begun(self, bench: ResultFolder) -> bool:
        try:
            return bool((begun := JobRecord.find(bench)) and self._compare(begun, bench))
        except InputError:
            notice("Dropping the folder's unfinished extension, which is no part of this job.")
            return False

    def finish(
        self, folder: ResultFolder, bench: ResultFolder, summary: dict[str, Any], tables: Tables
    ) -> Kind:
        for name, table in tables.items():
            self.kind.TABLES[name].write(bench, table)
        files = bench.digests(self.kind.files_in(bench))
        record = replace(self._asked, summary=plain(summary), ended=now(), files=files)
        try:
            result = self.kind.open(bench, record, is_fresh=True)
        except Damaged as damage:
            bench.remove(CHECKPOINTS)
            raise RunError(f"The job ended, but {damage}. Run it again.") from None
        record.finished = result.is_complete
        record.save(bench)
        if bench.is_same(folder):
            folder.remove(CHECKPOINTS)
            return result
        replacing.move_in(folder, self.kind)
        if others := set(folder.names()) - {RECORD, *(name.partition("/")[0] for name in files)}:
            notice(f"Made before this result, and left as they were: {', '.join(sorted(others))}.")
        return self.kind.open(folder, record, is_fresh=True)
