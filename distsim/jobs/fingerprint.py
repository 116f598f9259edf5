"""Hashes of a job's inputs, so that a result folder knows whether they have changed."""

import glob
import hashlib
import os
import re
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from fnmatch import fnmatch
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import polars as pl
import xxhash

from distsim.errors import InputError
from distsim.jobs.folder import ResultFolder
from distsim.tables.sources import as_polars, find_files, is_location, is_url, s3_objects
from distsim.tables.text import is_data
from distsim.usercode.identity import Identity

FOLDERS = " folders"
NODE_ATTRIBUTES = "graph attributes"


def fingerprints(inputs: Mapping[str, Any]) -> dict[str, str]:
    found = {name: fingerprint(source) for name, source in inputs.items() if source is not None}
    for name, source in inputs.items():
        files = [file for place in _locations(source) for file in find_files(place) if file != place]
        folders = [re.findall(r"[^/]*=[^/]*/", file) for file in files]  # such as group=fake/, which is data
        if any(folders):
            found[name + FOLDERS] = fingerprint(folders)
    return found


def fingerprint(source: Any) -> str:
    """A hash of the content of files, a table, an array, a graph, or lists and dicts of them."""
    if isinstance(source, Identity):
        return source.digest
    digest = xxhash.xxh3_128()
    for location in _locations(source):
        _add_location(digest, location)
    if not is_location(source):
        _add(digest, source)
    return f"xxh3:{digest.hexdigest()}"


def content_digest(table: pl.DataFrame | pl.LazyFrame) -> int:
    """Equal for equal rows in any order, but for floats' last bits, under one version of Polars."""
    rows = table.lazy().cast({pl.selectors.categorical() | pl.selectors.enum(): pl.String})
    rows = rows.with_columns((pl.selectors.float().cast(pl.Float64) + 1).round(9))
    return rows.select(pl.struct(pl.all()).hash().sum()).collect().item()


def same_content(stored: Mapping[str, Any], new: Mapping[str, Any]) -> bool:
    """In the tables and columns that both have, since a later version may add some."""
    for name in stored.keys() & new.keys():
        columns = pl.selectors.by_name(stored[name].collect_schema(), require_all=False)
        if content_digest(stored[name]) != content_digest(new[name].lazy().select(columns)):
            return False
    return True


def require_outside(folder: ResultFolder, inputs: Mapping[str, Any]) -> None:
    """Refuse a result folder whose files would count as input the next time."""
    out = PurePosixPath("/", folder.path.resolve() if folder.path else str(folder))
    for location in (place for source in inputs.values() for place in _locations(source)):
        path = Path(location).expanduser()
        pattern = f"/{location}" if is_url(location) else str(path.resolve())
        head, stars, tail = (glob.escape(pattern) if path.exists() else pattern).partition("**")
        is_below = any(parent.match(head) for parent in (out, *out.parents))
        is_read = is_below and (not stars or fnmatch("a.parquet", PurePosixPath(tail).name or "*"))
        if is_data(out.name) and (
            is_read or any((out / leaf).match(pattern) for leaf in ("a.parquet", "a/a.parquet"))
        ):
            raise InputError(
                f"{folder} would become part of the input {location}. Give --out a folder outside it."
            )


def _locations(source: Any) -> list[str]:
    if not is_location(source):
        return []
    return [os.fspath(place) for place in (source if isinstance(source, list | tuple) else [source])]


def _add(digest: Any, source: Any) -> None:
    if isinstance(source, np.ndarray) and source.dtype != object:
        digest.update(f"{source.dtype}{source.shape}".encode())
        digest.update(np.ascontiguousarray(source).reshape(-1).view(np.uint8).data)
    elif is_dataclass(source):
        _add(digest, [getattr(source, field.name) for field in fields(source) if field.compare])
    elif isinstance(source, dict):
        digest.update(repr(list(source)).encode())
        _add(digest, list(source.values()))
    elif isinstance(source, list | tuple | np.ndarray):
        digest.update(f"[{len(source)}".encode())
        for item in source:
            _add(digest, item)
    elif getattr(source, "ndim", 0) == 1 and not isinstance(source, pl.Series):  # a pandas column or index
        _add_table(digest, pl.LazyFrame({"": source}, strict=False))
    elif (table := as_polars(source)) is not None:
        _add_table(digest, table)
    elif hasattr(source, "__len__") and not isinstance(source, str | bytes):  # its repr may leave values out
        _add(digest, list(source))
    else:
        digest.update(f"{source!r},".encode())


def _add_location(digest: Any, location: str) -> None:
    if location.startswith("s3://"):  # from the listing, to spare a download
        _add(digest, sorted((entry.path, entry.size, entry.mtime_ns) for entry in s3_objects(location)))
        return
    from distsim.tables.parts import readable
    from distsim.tables.table import Table

    for file in find_files(location):
        with readable(file):
            if is_url(file):
                part = Table(file).first
                _add_table(digest, part.scan(part.columns, {}))
            else:
                with Path(file).open("rb") as stream:
                    hashlib.file_digest(stream, lambda: digest).update(str(stream.tell()).encode())


def _add_table(digest: Any, table: pl.LazyFrame) -> None:
    rows = table.drop(pl.selectors.object()).cast({pl.Categorical: pl.String}).with_row_index("\0row")
    total = rows.select(pl.struct(pl.all()).hash().sum()).collect().item()
    digest.update(f"{table.collect_schema()}{total}".encode())
