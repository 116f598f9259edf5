"""`run.json`: what a folder's job is, how far it has come, and which files its result has."""

import json
import platform
import sys
from dataclasses import dataclass, field, fields
from datetime import UTC, datetime
from functools import cache
from typing import Any, Self

import polars as pl

from distsim.errors import InputError
from distsim.jobs.folder import ResultFolder

FORMAT = 2
RECORD = "run.json"
INTERVENTIONS = "interventions"
"""The setting that only a run from `start` has: what was done to it."""


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


@dataclass(kw_only=True)
class JobRecord:
    format: int = FORMAT
    command: str
    settings: dict[str, Any]
    inputs: dict[str, str]
    versions: dict[str, str] = field(default_factory=dict)
    started: str = field(default_factory=now)
    finished: bool = False
    ended: str | None = None
    summary: dict[str, Any] = field(default_factory=dict)
    """Empty until there is a result. One with failed parts is not `finished`."""
    files: dict[str, str] = field(default_factory=dict)
    """The hash of each of the result's files. Format 1 has none."""

    @property
    def has_scenario(self) -> bool:
        """Its settings are a scenario's tables, and not keywords."""
        return isinstance(self.settings.get("graph"), dict)

    @property
    def hashes_otherwise(self) -> bool:
        """The hashes of frames and of code hold only for the versions that made them."""
        here = {"python": platform.python_version(), "polars": pl.__version__}
        return any(self.versions.get(name, version) != version for name, version in here.items())

    @classmethod
    def find(cls, folder: ResultFolder) -> Self | None:
        if not folder.exists(RECORD):
            return None
        try:
            stored = json.loads(folder.read_bytes(RECORD))
            if stored["format"] <= FORMAT:
                record = cls(**{key.name: stored[key.name] for key in fields(cls) if key.name in stored})
                tables = record.settings, record.inputs, record.versions, record.summary, record.files
                if not all(isinstance(table, dict) for table in tables) or record.finished > bool(
                    record.summary
                ):
                    raise ValueError
                return record
        except (ValueError, KeyError, TypeError, RecursionError):
            raise InputError(
                f"{folder}/{RECORD} is damaged or is not distsim's. Choose another folder."
            ) from None
        raise InputError(
            f"{folder} was written by a newer distsim (format {stored['format']}). Upgrade to read it."
        )

    def save(self, folder: ResultFolder) -> None:
        libraries = {name: sys.modules.get(name) for name in ("numpy", "numba", "polars", "scipy", "ray")}
        in_use = {name: module.__version__ for name, module in libraries.items() if module}
        self.versions = {"distsim": _own_version(), "python": platform.python_version(), **in_use}
        folder.write_bytes(RECORD, json.dumps(vars(self), indent=2).encode() + b"\n")


@cache
def _own_version() -> str:
    from importlib.metadata import PackageNotFoundError, version

    try:
        return version("distsim")
    except PackageNotFoundError:
        return "not installed"
