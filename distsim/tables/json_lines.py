"""JSON Lines of any size: one pass finds the fields, and another parses only those that are asked for."""

import io
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, partial
from itertools import groupby, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

import polars as pl
from polars.io.plugins import register_io_source

from distsim.progress import bar
from distsim.tables.json_types import as_type, merged, pruned
from distsim.tables.nested import flattened, parents
from distsim.tables.records import read_uneven, record_lines

HEAD_ROWS = 1000
_MOST_THREADS = 8


class JsonLines:
    """`pieces` gives the file afresh, in whole lines. Parsed columns beyond `room` bytes are kept on disk."""

    def __init__(self, file: str, pieces: Callable[[], Iterator[bytes]], room: int) -> None:
        self._file, self._pieces, self._room = file, pieces, room
        self._loaded: list[pl.LazyFrame] = []
        self._nested: Any = pl.Struct({})
        uneven: dict[str, Any] = {}
        for found in self._each(self._fields, "Finding fields"):
            if isinstance(found, pl.Struct):
                self._nested = merged(self._nested, found, is_record=True)
            else:
                _widen(uneven, found)
        kinds = dict(self._flat(pl.LazyFrame(schema=self._nested.to_schema())).collect_schema())
        _widen(kinds, uneven)
        above = parents(kinds)
        self.schema = {name: kind for name, kind in kinds.items() if kind != pl.Null or name not in above}

    @property
    def is_on_disk(self) -> bool:
        return self._room < 0

    def frame(self) -> pl.LazyFrame:
        """Every column. `scan` is surer of their types, and can be pickled."""

        def batches(names: Any, predicate: Any, rows: int | None, _: Any) -> Iterator[pl.DataFrame]:
            found = self.scan(names or self.schema, head_only=rows is not None and rows <= HEAD_ROWS)
            found = found.slice(0, rows).cast({name: self.schema[name] for name in names or self.schema})
            yield (found if predicate is None else found.filter(predicate)).collect()

        return register_io_source(batches, schema=self.schema)

    def scan(self, names: Collection[str], head_only: bool = False) -> pl.LazyFrame:
        """A column's type is final only once all of it is parsed, so a head before that is only a look."""
        for frame in self._loaded:
            if {*names} <= {*frame.collect_schema()}:
                return frame.select(*names)
        kinds = {name: self.schema.get(name, pl.Null) for name in names}
        parse = partial(self._columns, kinds, pruned(self._nested, kinds))
        if head_only:
            heads: list[pl.DataFrame] = []
            for numbered in enumerate(self._pieces()):
                heads.append(parse(*numbered))
                if sum(map(len, heads)) >= HEAD_ROWS:
                    break
            return _united([head.lazy() for head in heads], kinds)
        stored = ((found.schema, self._store(found)) for found in self._each(parse, "Parsing"))
        runs = groupby(stored, lambda one: (one[0], type(one[1])))
        frames = [pl.scan_ipc([source for _, source in run], glob=False) for _, run in runs]
        self._loaded.append(_united(frames, kinds))
        return self._loaded[-1]

    def _each(self, work: Callable[[int, bytes], Any], doing: str) -> Iterator[Any]:
        """Polars infers types on one thread, so a few pieces are worked on at a time."""
        pieces, threads = enumerate(self._pieces()), min(pl.thread_pool_size(), _MOST_THREADS)
        with ThreadPoolExecutor(threads) as pool, bar(doing, None, "MB") as progress:
            while some := list(islice(pieces, threads)):
                yield from pool.map(lambda numbered: work(*numbered), some)
                progress.update(sum(len(piece) for _, piece in some) >> 20)

    def _fields(self, position: int, piece: bytes) -> pl.Struct | pl.Schema:
        """A piece's type of record or, where Polars cannot tell, its flat columns."""
        try:
            return pl.Struct(pl.scan_ndjson(piece, infer_schema_length=None).collect_schema())
        except pl.exceptions.PolarsError:
            return self._uneven(position, piece).schema

    def _columns(self, kinds: dict[str, Any], nested: Any, position: int, piece: bytes) -> pl.DataFrame:
        with suppress(pl.exceptions.PolarsError):
            if nested.fields:
                found = self._flat(pl.read_ndjson(piece, schema=nested.to_schema()).lazy())
                # A name that another file gave is empty here.
                absent = dict.fromkeys(kinds.keys() - self.schema.keys())
                return found.with_columns(**absent).select(*kinds).collect()
        return self._uneven(position, piece, kinds)

    def _uneven(self, position: int, piece: bytes, names: Collection[str] | None = None) -> pl.DataFrame:
        def before() -> int:
            return sum(len(record_lines(one)) for one in islice(self._pieces(), position))

        return read_uneven(piece, False, self._file, names, before)

    def _flat(self, frame: pl.LazyFrame) -> pl.LazyFrame:
        return flattened(frame, self._file)

    def _store(self, columns: pl.DataFrame) -> Any:
        columns.write_ipc(packed := io.BytesIO(), compression="zstd")  # Parquet cannot hold {}
        self._room -= packed.tell()
        if not self.is_on_disk:
            return packed.getvalue()
        (path := Path(_scratch().name) / uuid4().hex).write_bytes(packed.getvalue())
        return path


@cache
def _scratch() -> TemporaryDirectory[str]:
    """It lasts as long as the process, since a frame may outlive its table."""
    return TemporaryDirectory(prefix="distsim-")


def _widen(kinds: dict[str, Any], more: Any) -> None:
    for name, kind in more.items():
        kinds[name] = merged(kinds.get(name, pl.Null), kind)


def _united(frames: list[pl.LazyFrame], kinds: dict[str, Any]) -> pl.LazyFrame:
    kinds = dict(kinds)
    for frame in frames:
        _widen(kinds, frame.collect_schema())
    return pl.concat(
        frame.select(as_type(name, own, kinds[name]) for name, own in frame.collect_schema().items())
        for frame in frames
    )
