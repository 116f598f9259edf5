"""A scenario's lists of ids, where they are files, frames or too long to spell out in its record."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import polars as pl
import xxhash

from distsim.errors import InputError
from distsim.tables.ids import LONG_ID, resolve_ids
from distsim.tables.options import TableOptions

LONGEST_RECORDED = 1000
_KEY = re.compile(r"(conspirators|debunkers|bots|campaigns\..+)\.nodes|record\.trajectories")


class Roster:
    """Ids that are read once, however many runs use them."""

    def __init__(self, written: pl.Series, name: str, path: str | None = None) -> None:
        self.written, self.path = written, path
        self.ids = written if _are_plain(written) else _resolved(written, name)
        self.heading: str | None = None
        """The first line of a file, where only the graph can tell whether it is a header or one more id."""
        self.are_accounts = False
        self.notes: list[str] = []

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return self.path or f"<{len(self):,} ids>"

    @cached_property
    def recorded(self) -> str | list[Any]:
        """As the job's settings give it."""
        return self.path or recorded(self.written.to_list())


def _are_plain(ids: pl.Series) -> bool:
    """Whether each is its own one spelling, as most are."""
    if ids.has_nulls() or ids.is_empty():
        return ids.is_empty()
    if ids.dtype.is_integer():
        return ids.max() < LONG_ID  # type: ignore[operator, return-value]
    return ids.dtype == pl.String and ids.str.contains(r"^[@-z]([ -~]*[!-~])?$").all()


def _resolved(written: pl.Series, name: str) -> pl.Series:
    # Which ids are unknown, and which are the same, is for the graph to say.
    ids = resolve_ids(written, TableOptions(placeholders=(), fold_ids=False), name)
    if len(empty := ids.cast(pl.String).fill_null("").eq("").arg_true()):
        raise InputError(f"In {name}, entry {empty[0] + 1:,} has no id. Fill it in, or remove it.")
    return ids


def recorded(ids: Sequence[Any]) -> str | list[Any]:
    if len(ids) <= LONGEST_RECORDED:
        return list(ids)
    digest = xxhash.xxh3_128_hexdigest("\0".join(sorted(map(str, ids))).encode(errors="replace"))
    return f"<{len(ids):,} ids {digest}>"


def is_id_key(key: str) -> bool:
    return bool(_KEY.fullmatch(key))


def with_id_lists(settings: Any, change: Callable[[str, Any], Any]) -> Any:
    """Nested settings with `change(dotted key, ids)` for each list of ids, those of a sweep's points too."""
    return _changed(settings, is_id_key, change, "")


def with_agent_tables(settings: Any, change: Callable[[str, Any], Any]) -> Any:
    """Likewise for each agents table."""
    return _changed(settings, lambda key: key == "agents.path", change, "")


def _changed(
    value: Any, is_wanted: Callable[[str], bool], change: Callable[[str, Any], Any], path: str
) -> Any:
    key = path.split(".", 2)[2] if path.startswith(("sweep.vary.", "sweep.points.")) else path
    if is_wanted(key):
        if not path.startswith("sweep.vary."):
            return change(key, value)
        return [change(key, one) for one in value] if isinstance(value, list | tuple) else value
    if isinstance(value, Mapping):
        inside = f"{path}." if path else ""
        return {name: _changed(inner, is_wanted, change, f"{inside}{name}") for name, inner in value.items()}
    if path.startswith("sweep.") and isinstance(value, list):
        # The values of an axis may be whole tables, such as a group's.
        table = f"sweep.points.{key}" if path.startswith("sweep.vary.") else path
        return [_changed(one, is_wanted, change, table) if isinstance(one, Mapping) else one for one in value]
    return value
