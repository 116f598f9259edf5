"""Who reshared whom."""

import numpy as np
import polars as pl

from distsim.tables.ids import resolve_ids, respelling
from distsim.tables.options import TableOptions
from distsim.tables.rows import Rows
from distsim.tables.table import shared_id_type

_USER, _SOURCE = pl.col("user_id"), pl.col("source_user_id")


def list_reshares(rows: Rows, options: TableOptions, source: str) -> pl.DataFrame:
    """The distinct links between two known accounts, in order. `source` names their columns in errors."""
    rows = rows.pipe(lambda part: part.select(_USER, source_user_id="parent_user_id").drop_nulls())
    kinds = rows.whole.collect_schema().dtypes()
    kind = shared_id_type(*kinds)
    if kind.is_integer() and options.placeholders is None and _are_narrow(rows):
        return _packed_links(rows).cast(kind)
    ends = pl.concat(rows.reduce(lambda part: part.unique().collect(), "Listing reshares")).cast(kind)
    ids = pl.concat(ends.get_columns()).unique()
    if len(ids) and (respell := respelling(ids, resolve_ids(ids, options, source))):
        ends = ends.select(respell(_USER), respell(_SOURCE))
    return ends.lazy().filter(_USER != _SOURCE).unique().sort(_USER, _SOURCE).collect()


def _are_narrow(rows: Rows) -> bool:
    """Whether ids fit 32 bits, which also leaves no placeholder or rounding to resolve."""
    return all(rows.whole.select(pl.all().is_between(0, 2**32 - 1).all()).collect().row(0))


def _packed_links(rows: Rows) -> pl.DataFrame:
    """Sorting one integer for each link takes a fraction of the memory of hashing them."""
    key = _USER.cast(pl.UInt64) * 2**32 + _SOURCE.cast(pl.UInt64)
    parts = rows.reduce(lambda part: part.filter(_USER != _SOURCE).select(key).collect(), "Listing reshares")
    keys = pl.concat(parts).to_series().to_numpy(writable=True)
    del parts
    keys.sort()
    is_new = np.concatenate([[True], keys[1:] != keys[:-1]])[: len(keys)]
    keys = keys[is_new]
    return pl.DataFrame({"user_id": (keys >> 32).astype(np.uint32), "source_user_id": keys.astype(np.uint32)})
