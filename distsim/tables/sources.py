"""What a user may give as a table: files by name, glob, folder or URL, and frames in memory."""

import glob
import os
import re
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import polars as pl

from distsim.errors import InputError
from distsim.tables.s3 import Bucket
from distsim.tables.text import is_data


def is_location(source: Any) -> bool:
    if isinstance(source, list | tuple):
        return bool(source) and all(isinstance(item, str | os.PathLike) for item in source)
    return isinstance(source, str | os.PathLike)


def is_url(location: str) -> bool:
    return "://" in location


def find_files(source: Any) -> list[str]:
    """The files that a path, glob, folder or list of them names, in name order."""
    if isinstance(source, list | tuple):
        return [file for item in source for file in find_files(item)]
    location = os.fspath(source).removeprefix("file://")
    path = Path(location).expanduser()
    if location.startswith("s3://"):
        files = [f"s3://{entry.path}" for entry in s3_objects(location)]
    elif is_url(location):
        files = [location]  # Polars expands the globs of other stores
    elif path.is_file():
        files = [str(path)]
    elif path.is_dir():
        inside = (file for file in path.rglob("*") if is_data(file.relative_to(path).as_posix()))
        files = [str(file) for file in inside if file.is_file()]
    else:
        matches = glob.glob(str(path), recursive=True)  # noqa: PTH207 - Path.glob takes no absolute pattern
        files = [file for match in matches if is_data(Path(match).name) for file in find_files(match)]
    if not files:
        raise InputError(f"There is no file at {source}. Check its name and folder.")
    return sorted(set(files), key=_natural_order)


def s3_objects(url: str) -> list[Any]:
    """pyarrow's details of each object that an S3 URL names: one, a folder's, or a glob's."""
    bucket = Bucket(re.split(r"/[^/]*[*\[]", url)[0])
    try:
        if (single := bucket.system.get_file_info(bucket.root)).is_file:
            return [single]
        entries = bucket.entries("", recursive=True)
    except OSError as error:
        raise InputError(f"Cannot read {url}: {error}") from None
    pattern = url.removeprefix("s3://").replace("**/", "*") if re.search(r"[*\[]", url) else "*"
    data = (entry for entry in entries if entry.is_file and is_data(entry.path.removeprefix(bucket.root)))
    return [entry for entry in data if fnmatchcase(entry.path, pattern)]


def as_polars(source: Any) -> pl.LazyFrame | None:
    """A Polars, pandas or Arrow table as a lazy frame; None for anything else."""
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        return source.lazy()
    if isinstance(source, pl.Series):
        return source.to_frame().lazy()
    if hasattr(source, "iloc") and hasattr(source, "columns"):
        return _from_pandas(source).lazy()
    if hasattr(source, "__arrow_c_stream__"):
        return pl.DataFrame(source).lazy()
    return None


def _from_pandas(table: Any) -> pl.DataFrame:
    if named := [name for name in table.index.names if name is not None and name not in table.columns]:
        table = table.reset_index(named)
    if table.columns.has_duplicates:
        repeated = table.columns[table.columns.duplicated()][0]
        raise InputError(f"The table has two columns named {repeated!r}. Rename or drop one.")
    columns = {}
    for name, column in table.items():
        try:
            columns[str(name)] = pl.from_pandas(column)
        except (TypeError, ValueError, OverflowError):  # numbers and text in one column
            columns[str(name)] = pl.from_pandas(column.astype("string"))
    return pl.DataFrame(columns)


def _natural_order(file: str) -> list[str]:
    return [*(part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", file)), file]
