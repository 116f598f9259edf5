"""A job's hold on its result folder, and `run.json`, the record that is enough to repeat it."""

import json
import os
import platform
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from typing import Any

from distsim.errors import InputError
from distsim.jobs.folder import ResultFolder
from distsim.jobs.lock import locked

FORMAT = 1
RECORD = "run.json"


@dataclass
class Job:
    folder: ResultFolder
    record: dict[str, Any]
    resumed: bool
    """An earlier start of this job, or of one that it extends, may have left files."""

    @property
    def finished(self) -> bool:
        return self.record["finished"]

    @property
    def summary(self) -> dict[str, Any]:
        return self.record["summary"]

    def finish(self, summary: dict[str, Any]) -> None:
        self.record.update(finished=True, ended=_now(), summary=plain(summary))
        self.save()

    def save(self) -> None:
        self.folder.write_bytes(RECORD, json.dumps(self.record, indent=2).encode() + b"\n")


@contextmanager
def open_job(
    out: str | os.PathLike[str] | ResultFolder,
    command: str,
    settings: dict[str, Any],
    inputs: dict[str, str],
    extends: Callable[[dict[str, Any]], bool] | None = None,
) -> Iterator[Job]:
    """Lock a folder for a job: a new one, the same one again, or one that `extends` the stored settings."""
    folder = ResultFolder(out)
    if folder.path and folder.path.is_file():
        raise InputError(f"{folder} is a file. Give --out a new folder.")
    asked = plain({"command": command, "settings": settings, "inputs": inputs})
    stored = _stored_record(folder)
    if stored and stored["finished"] and not _difference(stored, asked):
        yield Job(folder, stored, resumed=True)  # nothing will be written, so a read-only folder will do
        return
    with locked(folder):
        job = _start(folder, asked, extends)
        try:
            yield job
        except InputError:
            if not job.finished and folder.names() == [RECORD]:
                folder.remove(RECORD)
            raise


def read_record(folder: str | os.PathLike[str] | ResultFolder) -> dict[str, Any]:
    """`run.json`: format, command, settings, inputs, versions, started, finished, ended and summary."""
    folder = ResultFolder(folder)
    if not folder.exists(RECORD):
        raise InputError(f"{folder} is not a result folder: it has no {RECORD}. Give a job's --out folder.")
    try:
        record = json.loads(folder.read_bytes(RECORD))
        version, *_ = (record[key] for key in ("format", "command", "settings", "inputs", "finished"))
        is_newer = version > FORMAT
    except (ValueError, KeyError, TypeError, RecursionError):
        raise InputError(
            f"{folder}/{RECORD} is damaged or is not distsim's. Choose another folder."
        ) from None
    if is_newer:
        raise InputError(f"{folder} was written by a newer distsim (format {version}). Upgrade to read it.")
    return record


def plain(value: Any) -> Any:
    """A value as `run.json` gives it back: lists for tuples and arrays, text for dates, null for NaN."""
    text = json.dumps(value, default=lambda other: other.tolist() if hasattr(other, "tolist") else str(other))
    return json.loads(text, parse_constant=lambda name: None if name == "NaN" else name)


def _stored_record(folder: ResultFolder) -> dict[str, Any] | None:
    if folder.exists(RECORD):
        return read_record(folder)
    if (names := folder.names()) and RECORD not in names:
        raise InputError(f"{folder} already holds other files, such as {names[0]}. Give --out a new folder.")
    return None


def _start(folder: ResultFolder, asked: dict[str, Any], extends: Callable[[dict], bool] | None) -> Job:
    stored = _stored_record(folder)
    folder.remove_drafts()
    if stored and not (difference := _difference(stored, asked)):
        return Job(folder, stored, resumed=True)
    if stored and not stored["finished"] and folder.names() == [RECORD]:
        stored = None  # that job stopped before it had anything to lose
    if stored and not (
        extends
        and stored["command"] == asked["command"]
        and all(asked["inputs"].get(name) == digest for name, digest in stored["inputs"].items())
        and extends(stored["settings"])
    ):
        raise InputError(f"{folder} holds another job: {difference}. Choose another --out, or delete it.")
    progress = {"started": _now(), "finished": False, "ended": None, "summary": {}}
    job = Job(folder, {"format": FORMAT, **asked, "versions": _versions(), **progress}, stored is not None)
    job.save()
    return job


def _difference(stored: dict[str, Any], asked: dict[str, Any]) -> str | None:
    if stored["command"] != asked["command"]:
        return f"it was written by distsim {stored['command']}"
    there, here = dotted(stored["settings"]), dotted(asked["settings"])
    for key in there | here:
        if there.get(key) != here.get(key):
            return f"{key} is {there.get(key)!r:.80} there and {here.get(key)!r:.80} here"
    for name in stored["inputs"] | asked["inputs"]:
        if stored["inputs"].get(name) != asked["inputs"].get(name):
            return f"its input {name!r} had other content"
    return None


def dotted(settings: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested tables as one, with keys such as graph.nodes."""
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        flat |= dotted(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat


def _versions() -> dict[str, str]:
    libraries = {name: sys.modules.get(name) for name in ("numpy", "numba", "polars", "scipy", "ray")}
    in_use = {name: module.__version__ for name, module in libraries.items() if module}
    return {"distsim": _own_version(), "python": platform.python_version(), **in_use}


@cache
def _own_version() -> str:
    from importlib.metadata import PackageNotFoundError, version

    try:
        return version("distsim")
    except PackageNotFoundError:
        return "not installed"


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
