"""A result is a record and named tables. Their declarations are all that storing and checking it need."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import polars as pl

from distsim.errors import InputError, suggest
from distsim.jobs.folder import ResultFolder
from distsim.jobs.record import JobRecord
from distsim.machine import require_live_threads
from distsim.tables.rows import watched

Tables = Mapping[str, pl.DataFrame | pl.LazyFrame]

_PIECE = re.compile(r"[0-9a-f-]{5,}\.parquet")  # any other file there is the user's


class Damaged(InputError):
    """A file of a result is lost or damaged."""


@dataclass
class StoredTable:
    """An attribute of a result: a Polars frame, or None if the job did not make it."""

    expected: Callable[[Any], int | bool] = lambda _: True
    """Given the result: the number of rows, or True for any number, or False if the table may be absent."""
    pieces: bool = False
    """It is NAME/*.parquet, which is read when first used, and not NAME.parquet."""
    order: Sequence[str] = ()
    lazy: bool = False
    reusable: bool = False
    """Its sound pieces carry over when the job is extended or rebuilt."""
    file: str = ""

    def __set_name__(self, owner: Any, name: str) -> None:
        self.name, self.file = name, self.file or name
        owner.TABLES = {**owner.TABLES, name: self}

    def __get__(self, result: Any, owner: Any) -> Any:
        if result is None or self.name not in result.tables:
            return self if result is None else None
        table = result.scan(self.name)
        if not self.lazy:
            try:
                table = table.collect().sort(self.order) if self.order else table.collect()
            except (pl.exceptions.PolarsError, OSError):
                raise Damaged(f"In {result.folder}, {self.path} is damaged.") from None
        vars(result)[self.name] = table
        return table

    @property
    def path(self) -> str:
        return f"{self.file}/" if self.pieces else f"{self.file}.parquet"

    def files_in(self, folder: ResultFolder) -> list[str]:
        if self.pieces:
            return [self.path + name for name in folder.names(self.file) if _PIECE.fullmatch(name)]
        return [self.path] * folder.exists(self.path)

    def write(self, folder: ResultFolder, table: pl.DataFrame | pl.LazyFrame) -> None:
        if not self.pieces:
            return folder.write_table(self.path, table)
        with watched(table.lazy(), f"Writing {self.name}") as rows:
            folder.write_table(f"{self.path}00000.parquet", rows, compression="lz4")


class StoredResult:
    COMMAND: ClassVar[str]
    TABLES: ClassVar[dict[str, StoredTable]] = {}
    OTHER_FILES: ClassVar[tuple[str, ...]] = ()
    """What the job writes beside its tables, to be hashed, checked and rebuilt as they are."""
    OTHER_FOLDERS: ClassVar[Mapping[str, str]] = {}
    """Likewise, each with the pattern of the job's own names in it."""

    def __init__(self, record: JobRecord, tables: Tables, folder: ResultFolder | None = None) -> None:
        self.record, self.tables, self.folder = record, dict(tables), folder
        self.settings, self.summary = record.settings, record.summary

    @property
    def is_complete(self) -> bool:
        """False if parts of the job failed, which the same command then tries again."""
        return True

    def repeatable_tables(self) -> Tables:
        """What a new run of the same job must give again: all, but for columns whose meaning has changed."""
        return self.tables

    def scan(self, table: str) -> pl.LazyFrame:
        """A table by its attribute's name, lazily and in no fixed order."""
        require_live_threads()
        if table not in self.tables:
            raise InputError(f"This result has no table {table!r}. {suggest(table, self.tables)}")
        if self.folder and (declared := self.TABLES[table]).pieces:
            present = getattr(JobRecord.find(self.folder), "files", {})
            ours = (file for file in self.record.files.items() if file[0].startswith(declared.path))
            if not all(file in present.items() for file in ours):
                raise InputError(f"{self.folder} no longer holds this result's {table}. Load it again.")
        return self.tables[table].lazy()

    @classmethod
    def files_in(cls, folder: ResultFolder) -> list[str]:
        tables = [name for table in cls.TABLES.values() for name in table.files_in(folder)]
        others = [
            f"{inner}/{name}"
            for inner, pattern in cls.OTHER_FOLDERS.items()
            for name in folder.names(inner)
            if re.fullmatch(pattern, name)
        ]
        return [*tables, *filter(folder.exists, cls.OTHER_FILES), *others]

    @classmethod
    def open(cls, folder: ResultFolder, record: JobRecord, is_fresh: bool = False) -> Self:
        """The result, checked whole: by its files' hashes, and by the tables and rows that it must have."""
        if not is_fresh:
            for name, digest in folder.digests(record.files).items():
                if digest != record.files[name]:
                    raise Damaged(f"in {folder}, {name} is {'damaged' if digest else 'missing'}")
        result, files = cls(record, {}, folder), list(record.files) or cls.files_in(folder)
        for name, table in cls.TABLES.items():
            rows = None
            if own := [file for file in files if file.startswith(table.path)]:
                with suppress(pl.exceptions.PolarsError, ValueError):
                    scanned = folder.scan(own)
                    frame = result.tables[name] = scanned if table.pieces else scanned.collect()
                    rows = frame.lazy().select(pl.len()).collect().item()
                if rows is None:
                    raise Damaged(f"in {folder}, {table.path} is damaged")
            try:
                expected = table.expected(result)
            except KeyError:  # the record is older than that table's setting
                continue
            if expected and rows is None:
                raise Damaged(f"in {folder}, {table.path} is missing")
            if not isinstance(expected, bool) and (rows or 0) != expected:
                raise Damaged(f"in {folder}, {table.path} has {rows:,} rows in place of {expected:,}")
        return result
