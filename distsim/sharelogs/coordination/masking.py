"""What a page may say of an object, when it must name no account."""

import re
from typing import Any

import polars as pl

# Nothing tells a retweeted account's id from a story's, so only columns known to hold things are shown.
_THINGS = re.compile(r"news|story|article|tag|topic|claim|image|hash")
_PEOPLE = re.compile(r"user|author|account|mention|name|handle|channel|page|source|tagged|\+")
_PLAIN = re.compile(
    r"(?!.*\d{9})#?[\w -]+"
)  # a long number is an account's id, or a post's, which leads to it


def masked_objects(result: Any) -> pl.Series:
    """For each row of `bursts`: its object if that can be no account's name, and otherwise a stand-in.

    A link never can be shown, since names hide in paths, queries and hosts alike.
    """
    ids = pl.concat([result.pairs["user_a"], result.pairs["user_b"]]).unique()
    names = set() if ids.dtype.is_integer() else set(ids.str.to_lowercase().str.strip_chars("@"))

    def is_safe(column: str, value: str) -> bool:
        is_plain = _THINGS.search(column) and not _PEOPLE.search(column) and _PLAIN.fullmatch(value)
        words = {value.lstrip("#"), *re.findall(r"\w+", value), *re.findall(r"[^\W_]+", value)}
        return bool(is_plain) and names.isdisjoint(words)

    rows = enumerate(result.bursts.select("column", "object").rows(), 1)
    shown = [
        value if is_safe(column.lower(), value.lower()) else f"object {n}" for n, (column, value) in rows
    ]
    return pl.Series(shown, dtype=pl.String)
