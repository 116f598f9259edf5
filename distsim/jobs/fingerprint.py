"""Hashes of a job's inputs, so that a result folder knows whether they have changed."""

import os
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import xxhash

from distsim.tables.parts import open_file, readable
from distsim.tables.sources import as_polars, find_files, is_location, is_url, s3_objects


def fingerprint(source: Any) -> str:
    """A hash of the content of files, a table, an array, a graph, or lists and dicts of them."""
    digest = xxhash.xxh3_128()
    if is_location(source):
        for location in source if isinstance(source, list | tuple) else [source]:
            _add_location(digest, os.fspath(location))
    else:
        _add(digest, source)
    return f"xxh3:{digest.hexdigest()}"


def _add(digest: Any, source: Any) -> None:
    if isinstance(source, np.ndarray) and source.dtype != object:
        digest.update(f"{source.dtype}{source.shape}".encode())
        digest.update(np.ascontiguousarray(source).reshape(-1).view(np.uint8).data)
    elif hasattr(source, "tocoo"):
        matrix = source.tocoo()
        _add(digest, [matrix.shape, matrix.row, matrix.col, matrix.data])
    elif hasattr(source, "is_directed"):
        links = source.edges(data="weight")
        digest.update(repr((source.is_directed(), list(source), list(links))).encode())
    elif is_dataclass(source):
        _add(digest, [getattr(source, field.name) for field in fields(source) if field.compare])
    elif isinstance(source, dict):
        digest.update(repr(list(source)).encode())
        _add(digest, list(source.values()))
    elif isinstance(source, list | tuple | np.ndarray):
        digest.update(f"[{len(source)}".encode())
        for item in source:
            _add(digest, item)
    elif (table := as_polars(source)) is not None:
        _add_table(digest, table)
    else:
        digest.update(f"{source!r},".encode())


def _add_location(digest: Any, location: str) -> None:
    if location.startswith("s3://"):  # from the listing, to spare a download
        _add(digest, sorted((entry.path, entry.size, entry.mtime_ns) for entry in s3_objects(location)))
        return
    for file in find_files(location):
        with readable(file):
            if is_url(file):
                part = open_file(file, None, room=0, hive=False)
                _add_table(digest, part.scan({name: name for name in part.columns}, {}))
            else:
                _add_file(digest, file)


def _add_file(digest: Any, file: str) -> None:
    with Path(file).open("rb", buffering=0) as stream:
        block = memoryview(bytearray(1 << 18))  # small enough to stay in the processor's cache
        while count := stream.readinto(block):
            digest.update(block[:count])
        digest.update(str(os.fstat(stream.fileno()).st_size).encode())


def _add_table(digest: Any, table: pl.LazyFrame) -> None:
    rows = table.drop(pl.selectors.object()).cast({pl.Categorical: pl.String}).with_row_index("\0row")
    total = rows.select(pl.struct(pl.all()).hash().sum()).collect().item()
    digest.update(f"{table.collect_schema()}{total}".encode())
