"""Give each user and story one id, the same in the log and in the tables beside it."""

from collections.abc import Callable

import polars as pl

from distsim.sharelogs.reading.log import Log, distinct
from distsim.tables.ids import is_case_sensitive, resolve_ids, respelling
from distsim.tables.table import shared_id_type

Step = Callable[[pl.LazyFrame], pl.LazyFrame]


def resolve_stories(log: Log, ids: pl.Series) -> bool:
    """`ids` are the log's. True if its rows have changed, and so need another first pass."""
    listed = [] if log.stories is None else [log.stories["news_id"].unique()]
    own, *others = _steps(log, "news_id", [ids.unique(), *listed])
    if log.stories is not None:
        log.stories = (others[0] or _unchanged)(log.stories.lazy()).drop_nulls("news_id").collect()
    log.events = log.events.pipe(own or _unchanged)
    return own is not None


def resolve_users(log: Log, ids: pl.Series) -> bool:
    listed = [] if log.users is None else [distinct(log.users, "user_id")]
    own, *others = _steps(log, "user_id", [ids, *listed])
    if log.users is not None:
        log.users = log.users.pipe(others[0] or _unchanged)
    log.events = log.events.pipe(own or _unchanged)
    return own is not None


def _unchanged(rows: pl.LazyFrame) -> pl.LazyFrame:
    return rows


def _steps(log: Log, role: str, tables: list[pl.Series]) -> list[Step | None]:
    """For the distinct ids of each table, what respells its rows."""
    kind = shared_id_type(tables[0].dtype, tables[-1].dtype)
    ids, options = pl.concat([table.cast(kind) for table in tables]), log.options
    if role == "news_id" and log.is_spelt:
        # Anonymous is a hashtag like any other.
        update = {"placeholders": options.placeholders or ()} if log.has_tags else {}
        options = options.model_copy(update={"fold_ids": False, **update})
    elif role == "news_id" and options.fold_ids and is_case_sensitive(ids):
        options = options.model_copy(update={"fold_ids": False})
        log.notes.append("The stories' ids look like random codes, so their letter case was kept.")
    resolved = resolve_ids(ids, options, f"column {log.names[role]!r}")
    own = tables[0]
    unknown = own.filter(resolved.head(len(own)).is_null()).cast(pl.String).str.strip_chars().fill_null("")
    log.unknown[role] |= set(unknown)
    steps: list[Step | None] = []
    for table in tables:
        respell = respelling(table, resolved.head(len(table)))
        resolved = resolved.slice(len(table))
        steps.append(None if respell is None else _with(respell(pl.col(role))))
    return steps


def _with(column: pl.Expr) -> Step:
    return lambda rows: rows.with_columns(column)
