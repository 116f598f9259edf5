"""Passes over a table that may not fit in memory, here or as Ray tasks."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import polars as pl

from distsim.parallel.executor import Executor
from distsim.progress import bar


@dataclass
class Rows:
    """A table that may not fit in memory. With an address, Ray tasks read its parts."""

    parts: list[pl.LazyFrame]
    address: str | None = None

    @classmethod
    def read(cls, table: Any, kinds: dict[str, Any], address: str | None, **options: Any) -> "Rows":
        if address is None or len(table.files) < 2:  # one file is read sooner on all of this machine's cores
            return cls([table.scan(kinds, **options)])
        from distsim.parallel.visibility import require_shared_files

        with Executor(address).connected():
            require_shared_files(table.files)
        parts = table.parts(kinds, **options)
        return cls(parts, None if table.is_on_this_host else address)

    @property
    def whole(self) -> pl.LazyFrame:
        return pl.concat(self.parts)

    def pipe(self, step: Callable[[pl.LazyFrame], pl.LazyFrame]) -> "Rows":
        return Rows([step(part) for part in self.parts], self.address)

    def reduce(self, reduction: Callable[[pl.LazyFrame], Any], doing: str) -> list[Any]:
        """What `reduction` makes of each part, in one pass over the table."""
        if self.address is not None:
            return Executor(self.address).map(lambda part, _: reduction(part), self.parts, None, doing)
        with watched(self.whole, doing) as rows:
            return [reduction(rows)]

    def totals(self, keys: Sequence[str | pl.Expr], doing: str, *sums: pl.Expr) -> pl.DataFrame:
        """A group-by whose aggregates add up across parts."""
        found = self.reduce(lambda rows: rows.group_by(keys).agg(sums).collect(), doing)
        if len(found) == 1:
            return found[0]
        return pl.concat(found).lazy().group_by(pl.nth(range(len(keys)))).sum().collect()


@contextmanager
def watched(rows: pl.LazyFrame, doing: str) -> Iterator[pl.LazyFrame]:
    """The same rows, counted on a progress bar as a query streams them."""
    with bar(doing, None, "rows") as progress:

        def count(batch: pl.DataFrame) -> pl.DataFrame:
            progress.update(len(batch))
            return batch

        yield rows.map_batches(count, streamable=True, projection_pushdown=True, validate_output_schema=False)


def blocks(rows: pl.LazyFrame, size: int) -> Iterator[pl.DataFrame]:
    """At least one. They are gathered here, since Polars would queue several blocks of this size."""
    batches, count = [pl.DataFrame(schema=rows.collect_schema())], 0
    for batch in rows.collect_batches(maintain_order=False):
        batches.append(batch)
        if (count := count + len(batch)) >= size:
            yield pl.concat(batches)
            batches, count = batches[:1], 0
    yield pl.concat(batches)
