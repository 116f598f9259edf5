"""A result folder, local or in S3. A file in it is either whole or absent."""

import errno
import hashlib
import os
import shutil
import uuid
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from copy import copy
from pathlib import Path
from typing import Any

import polars as pl
import xxhash

from distsim.errors import InputError, RunError
from distsim.machine import cores, in_threads
from distsim.tables.s3 import Bucket

Out = str | os.PathLike[str]

CLAIMS = ".lock"
_UNFINISHED = ".unfinished"


class _Disk:
    def __init__(self, root: Path) -> None:
        self.root = root

    def put(self, name: str, write: Callable[[Path], object]) -> None:
        target = self.root / name
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{uuid.uuid4().hex}{_UNFINISHED}")
        try:
            write(draft)
            if not name.startswith("."):  # hidden files need not outlive a power cut
                with draft.open("rb+") as written:
                    os.fsync(written.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)

    def open(self, name: str) -> Any:
        return (self.root / name).open("rb")

    def move(self, name: str, target: str) -> None:
        (self.root / target).parent.mkdir(exist_ok=True)
        (self.root / name).replace(self.root / target)

    def copy(self, name: str, target: str) -> None:
        source, link = self.root / name, self.root / target
        link.parent.mkdir(parents=True, exist_ok=True)
        try:
            link.hardlink_to(source)  # no file is ever changed in place
        except OSError:
            self.put(target, lambda draft: shutil.copyfile(source, draft))

    def scan(self, names: list[str]) -> pl.LazyFrame:
        return pl.scan_parquet([self.root / name for name in names], glob=False, hive_partitioning=False)

    def children(self, subfolder: str) -> list[str]:
        try:
            return [path.name for path in (self.root / subfolder).iterdir()]
        except (FileNotFoundError, NotADirectoryError):
            return []

    def exists(self, name: str) -> bool:
        return (self.root / name).exists()

    def remove(self, name: str) -> None:
        path = self.root / name
        with suppress(FileNotFoundError):
            shutil.rmtree(path) if path.is_dir() else path.unlink()


class ResultFolder:
    """A picklable handle. Names are relative to the folder, with / between their parts."""

    def __init__(self, location: Out) -> None:
        self.location = str(location)
        self._store: _Disk | Bucket
        self._write_bans: list[str] = []
        if self.location.startswith("s3://"):
            self._store = Bucket(self.location)
            self.location = self._store.url
        elif "://" in self.location or not self.location:
            raise InputError(f"{self.location!r} cannot hold results. Give a folder's path or an s3:// URL.")
        else:
            self._store = _Disk(Path(self.location).expanduser().absolute())

    def __str__(self) -> str:
        return self.location

    def __repr__(self) -> str:
        return f"ResultFolder({self.location!r})"

    @property
    def path(self) -> Path | None:
        """The absolute path of a folder on disk; None for S3."""
        return self._store.root if isinstance(self._store, _Disk) else None

    def inner(self, name: str) -> "ResultFolder":
        inner = copy(self)
        inner.location, inner._store = f"{self.location.rstrip('/')}/{name}", copy(self._store)
        inner._store.root = self.path / name if self.path else f"{self._store.root}/{name}"
        return inner

    def is_same(self, other: "ResultFolder") -> bool:
        return (
            self.path.resolve() == other.path.resolve()
            if self.path and other.path
            else str(self) == str(other)
        )

    def write_table(self, name: str, table: pl.DataFrame | pl.LazyFrame, compression: Any = "zstd") -> None:
        """Write Parquet. "uncompressed" is much quicker for columns of random floats, and hardly larger."""
        self.write_with(name, lambda path: table.lazy().sink_parquet(path, compression=compression))

    def write_bytes(self, name: str, data: bytes | memoryview) -> None:
        self.write_with(name, lambda path: path.write_bytes(data))

    def read_bytes(self, name: str) -> bytes:
        """Raises FileNotFoundError for a file that is not there."""
        with self._explained("read", name), self._store.open(name) as stream:
            return stream.read()

    def digests(self, names: Collection[str]) -> dict[str, str]:
        """The hash of each file's content; empty for one that is not there."""

        def digest(name: str) -> str:
            with suppress(FileNotFoundError), self._explained("read", name), self._store.open(name) as stream:
                return hashlib.file_digest(stream, xxhash.xxh3_128).hexdigest()
            return ""

        return dict(zip(names, in_threads(digest, names, cores()), strict=True))

    def scan(self, names: list[str]) -> pl.LazyFrame:
        """Parquet files as one table."""
        with self._explained("read", names[0]):
            return self._store.scan(names)

    def move(self, name: str, target: str) -> None:
        with self._explained("move", name):
            self._store.move(name, target)

    def copy(self, name: str, target: str) -> None:
        """Nothing happens if the file is not there."""
        with self._explained("copy", name), suppress(FileNotFoundError):
            self._store.copy(name, target)

    def names(self, subfolder: str = "") -> list[str]:
        """The bare names of the files and folders directly in a subfolder, sorted, without hidden ones."""
        with self._explained("list", subfolder):
            return sorted(name for name in self._store.children(subfolder) if not name.startswith("."))

    def exists(self, name: str) -> bool:
        with self._explained("read", name):
            return self._store.exists(name)

    def remove(self, name: str) -> None:
        """Delete a file or a subfolder, if it is there."""
        if not name.strip("./"):
            raise ValueError("A result folder does not remove itself.")
        with self._explained("remove", name):
            self._store.remove(name)

    def remove_drafts(self) -> None:
        """Free the space of files that a killed job was still writing."""
        for draft in self.path.glob(f"**/.*{_UNFINISHED}") if self.path else ():
            if draft.parent.name != CLAIMS:
                draft.unlink(missing_ok=True)

    def ban_writes(self, reason: str) -> None:
        self._write_bans.append(reason)

    def write_with(self, name: str, write: Callable[[Path], object]) -> None:
        """`write` fills a local file, which then becomes `name`."""
        with self._explained("write", name):
            self._store.put(name, write)

    @contextmanager
    def _explained(self, verb: str, name: str) -> Iterator[None]:
        if self._write_bans and verb in ("write", "move", "copy"):
            raise RunError(self._write_bans[0])
        try:
            yield
        except (OSError, pl.exceptions.PolarsError) as error:
            # Polars reports the system's error as text only.
            if any(os.strerror(code) in str(error) for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)):
                raise RunError(
                    f"The disk is full: {name} could not be written to {self}. What was written before is "
                    "intact. Free some space, then run the same command to go on."
                ) from None
            if not isinstance(error, OSError) or (verb == "read" and isinstance(error, FileNotFoundError)):
                raise
            cause = str(error.strerror or error).rstrip(".")
            raise RunError(f"Cannot {verb} {self.location}/{name}: {cause}.") from None
