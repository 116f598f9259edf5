"""Where the heavy steps run, here or as Ray tasks, and how they show progress."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

import polars as pl

from distsim.machine import cores, in_threads
from distsim.progress import bar


def cluster(address: str | None) -> AbstractContextManager[Any]:
    """One connection for all the steps of a job."""
    if address is None:
        return nullcontext()
    from distsim.parallel.session import connect

    return connect(address)


def map_work(
    function: Callable[[Any, Any], Any], items: Sequence[Any], shared: Any, address: str | None, doing: str
) -> list[Any]:
    """`function(item, shared)` for each item, in order: on this machine's threads, or as Ray tasks."""
    with bar(doing, len(items), "steps") as progress:

        def here(item: Any) -> Any:
            outcome = function(item, shared)
            progress.update()
            return outcome

        if address is None:
            return in_threads(here, items, cores())
        from distsim.parallel.tasks import map_unordered

        outcomes = [None] * len(items)
        tasks = map_unordered(_numbered, enumerate(items), address=address, shared=(function, shared))
        for (index, _), outcome in tasks:
            outcomes[index] = outcome
            progress.update()
        return outcomes


def _numbered(item: tuple[int, Any], shared: tuple[Callable[[Any, Any], Any], Any]) -> Any:
    return shared[0](item[1], shared[1])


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

        require_shared_files(table.files)
        return cls(table.parts(kinds, **options), address)

    @property
    def whole(self) -> pl.LazyFrame:
        return pl.concat(self.parts)

    def pipe(self, step: Callable[[pl.LazyFrame], pl.LazyFrame]) -> "Rows":
        return Rows([step(part) for part in self.parts], self.address)

    def reduce(self, reduction: Callable[[pl.LazyFrame], Any], doing: str) -> list[Any]:
        """What `reduction` makes of each part, in one pass over the table."""
        if self.address is not None:
            return map_work(lambda part, reduce: reduce(part), self.parts, reduction, self.address, doing)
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
