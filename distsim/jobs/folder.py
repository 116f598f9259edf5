"""A result folder, local or in S3. A file in it is either whole or absent."""

import errno
import os
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import polars as pl

from distsim.errors import InputError, RunError
from distsim.tables.s3 import Bucket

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

    def get(self, name: str) -> bytes:
        return (self.root / name).read_bytes()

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

    def __init__(self, location: "str | os.PathLike[str] | ResultFolder") -> None:
        self.location = str(location)
        self._store: _Disk | Bucket
        self._write_ban: str | None = None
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

    def write_table(self, name: str, table: pl.DataFrame | pl.LazyFrame, compression: Any = "zstd") -> None:
        """Write Parquet. "uncompressed" is much quicker for columns of random floats, and hardly larger."""
        self.write_with(name, lambda path: table.lazy().sink_parquet(path, compression=compression))

    def write_bytes(self, name: str, data: bytes | memoryview) -> None:
        self.write_with(name, lambda path: path.write_bytes(data))

    def read_bytes(self, name: str) -> bytes:
        """Raises FileNotFoundError for a file that is not there."""
        with self._explained("read", name):
            return self._store.get(name)

    def scan(self, pattern: str) -> pl.LazyFrame:
        """One Parquet file, or those that a glob such as agents/*.parquet matches, in name order."""
        subfolder, slash, leaf = pattern.rpartition("/")
        names = [subfolder + slash + name for name in self.names(subfolder) if fnmatchcase(name, leaf)]
        if not names:
            raise InputError(f"{self} has no {pattern}. Run its job again with another --out.")
        with self._explained("read", pattern):
            return self._store.scan(names)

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
        if self.path:
            for draft in self.path.glob(f"[!.]*/**/.*{_UNFINISHED}"):
                draft.unlink(missing_ok=True)
            for draft in self.path.glob(f".*{_UNFINISHED}"):
                draft.unlink(missing_ok=True)

    def ban_writes(self, reason: str) -> None:
        self._write_ban = reason

    def write_with(self, name: str, write: Callable[[Path], object]) -> None:
        """`write` fills a local file, which then becomes `name`."""
        if self._write_ban:
            raise RunError(self._write_ban)
        with self._explained("write", name):
            self._store.put(name, write)

    @contextmanager
    def _explained(self, verb: str, name: str) -> Iterator[None]:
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
