"""What a user may give as a table: files by name, glob, folder or URL, and frames in memory."""

import glob
import os
from pathlib import Path
from typing import Any

import polars as pl

from distsim.errors import InputError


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
    if is_url(str(source)):
        return [str(source)]
    path = Path(source).expanduser()
    if path.is_file():
        return [str(path)]
    found = path.rglob("*") if path.is_dir() else map(Path, glob.glob(str(path), recursive=True))
    if files := sorted(str(file) for file in found if file.is_file() and file.name[0] not in "._"):
        return files
    raise InputError(f"There is no file {source}. Check its name and folder.")


def as_polars(source: Any) -> pl.LazyFrame | None:
    """A Polars, pandas or Arrow table as a lazy frame; None for anything else."""
    if isinstance(source, pl.Series):
        return source.to_frame().lazy()
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        return source.lazy()
    if hasattr(source, "__arrow_c_stream__"):
        return pl.DataFrame(source).lazy()
    return None
