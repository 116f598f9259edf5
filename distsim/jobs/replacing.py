"""A result's replacement is made in a subfolder, and moves in only once it is complete."""

from contextlib import suppress

from distsim.errors import InputError
from distsim.jobs.folder import ResultFolder
from distsim.jobs.lock import locked
from distsim.jobs.record import RECORD, JobRecord
from distsim.jobs.result import StoredResult

NEXT = ".next"


def begin(folder: ResultFolder, kind: type[StoredResult], stored: JobRecord) -> None:
    """Clear the subfolder, and give it the pieces that can be used again."""
    folder.remove(NEXT)
    pieces = [name for table in kind.TABLES.values() if table.reusable for name in table.files_in(folder)]
    for name, digest in folder.digests(pieces).items():
        if not stored.files or stored.files.get(name) == digest:
            folder.copy(name, f"{NEXT}/{name}")


def move_in(folder: ResultFolder, kind: type[StoredResult]) -> None:
    """It may be stopped anywhere and called again."""
    if new := _ready(folder, kind):
        for name in set(kind.files_in(folder)) - set(new.files):
            folder.remove(name)
        for name in [*kind.files_in(folder.inner(NEXT)), RECORD]:
            folder.move(f"{NEXT}/{name}", name)
        for name in [
            NEXT,
            *(table.file for table in kind.TABLES.values() if table.pieces),
            *kind.OTHER_FOLDERS,
        ]:
            if name == NEXT or not folder.names(name):
                folder.remove(name)


def current_record(folder: ResultFolder, kind: type[StoredResult]) -> JobRecord | None:
    """The folder's record, after completing a move that was cut short."""
    if _ready(folder, kind):
        with locked(folder):
            move_in(folder, kind)
    return JobRecord.find(folder)


def _ready(folder: ResultFolder, kind: type[StoredResult]) -> JobRecord | None:
    with suppress(InputError, FileNotFoundError):  # a damaged or vanishing replacement spoils nothing
        if (new := JobRecord.find(folder.inner(NEXT))) and new.summary and new.command == kind.COMMAND:
            return new
    return None
