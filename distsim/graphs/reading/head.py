"""A look at a table's cells, as text, before its columns are chosen."""

import polars as pl

from distsim.graphs.reading.attributes import SAMPLE
from distsim.tables.parts import readable
from distsim.tables.table import Table


class Head:
    """Nested cells count as empty."""

    def __init__(self, table: Table) -> None:
        self._table = table

    def cells(self, name: str) -> pl.Series:
        """The first ones."""
        part = self._table.first
        if part.rows or not isinstance(part.content, pl.LazyFrame):
            at = part.columns.index(name)
            return pl.Series(
                [row[at] or None if len(row) > at else None for row in part.rows if any(row)], dtype=pl.String
            )
        return self._texts(part.content.head(SAMPLE), name, pl.nth(0))

    def distinct(self, name: str, beside: str) -> pl.Series:
        """Up to `SAMPLE` values, from a whole pass. `beside` is a column that is not empty throughout."""
        if not self._is_flat(name):
            return pl.Series(dtype=pl.String)
        whole = pl.concat(self._table.parts({name: "text", beside: "text"}))
        return self._texts(whole, name, pl.nth(0).unique(maintain_order=True).head(SAMPLE))

    def _is_flat(self, name: str) -> bool:
        content = self._table.first.content
        kind = content.collect_schema()[name] if isinstance(content, pl.LazyFrame) else pl.String()
        return not (kind.is_nested() or kind in (pl.Object, pl.Binary, pl.Duration))

    def _texts(self, frame: pl.LazyFrame, name: str, chosen: pl.Expr) -> pl.Series:
        if not self._is_flat(name):
            return pl.Series(dtype=pl.String)
        with readable(self._table.name):
            at = frame.collect_schema().names().index(name)
            return frame.select(pl.nth(at)).select(chosen.cast(pl.String)).collect().to_series()
