"""The names of columns that show a graph's nodes to be accounts from a log."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from distsim.tables.header import key

RESHARERS = "userid", "user", "authorid", "accountid"
RESHARED = tuple(
    origin + owner
    for origin in ("source", "parent", "retweet", "retweeted", "reposted", "reshared", "original")
    for owner in RESHARERS
)
_ACCOUNTS = re.compile(r".*(user|author|account)\.?(id|idstr|name)?|.*screenname")


def reshare_ends(columns: Sequence[str]) -> list[str] | None:
    """Who reshared and whom they reshared, which is the listener and the speaker, if one pair says so."""
    ends = [[name for name in columns if key(name) in names] for names in (RESHARERS, RESHARED)]
    return [*ends[0], *ends[1]] if len(ends[0]) == len(ends[1]) == 1 else None


def names_accounts(column: str) -> bool:
    return bool(_ACCOUNTS.fullmatch(key(column)))


def are_accounts(choices: Mapping[str, Any]) -> bool:
    """From a graph's `choices`."""
    ends = (choices.get(end) for end in ("source", "target"))
    columns = (name for end in ends for name in (end if isinstance(end, tuple) else [end]))
    return any(names_accounts(name) for name in columns if isinstance(name, str))
