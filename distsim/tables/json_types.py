"""The types of JSON fields, where each piece of a file shows only some of them."""

from collections.abc import Collection
from typing import Any

import polars as pl

_MOST_FIELDS = 1000
"""An object with more is keyed by its data, as Reddit's `media_metadata` is, and so stays text."""
_EMPTY = pl.Struct({})


def merged(one: Any, other: Any, is_record: bool = False) -> Any:
    """The type that holds both. Polars' own would make numbers of truth values, and lists of text."""
    if pl.Null in (one, other):
        return other if one == pl.Null else one
    if one == pl.Struct and other == pl.Struct:
        kinds = {field.name: field.dtype for field in one.fields}
        for field in other.fields:
            kinds[field.name] = merged(kinds.get(field.name, pl.Null), field.dtype)
        return pl.Struct(kinds) if is_record or len(kinds) <= _MOST_FIELDS else pl.String
    if one == pl.List and other == pl.List:
        return pl.List(merged(one.inner, other.inner))
    if one == other or other == _EMPTY:
        return one
    if one == _EMPTY:
        return other
    if one.is_numeric() and other.is_numeric():
        return pl.Int128 if one.is_integer() and other.is_integer() else pl.Float64
    return pl.String


def pruned(kind: Any, names: Collection[str], prefix: str = "") -> Any:
    """A record's type with only the fields on the way to these dotted names."""
    if kind == pl.List:
        return pl.List(pruned(kind.inner, names, prefix))
    if kind != pl.Struct:
        return kind
    kept = {}
    for field in kind.fields:
        path = prefix + field.name
        if path in names:
            kept[field.name] = field.dtype
        elif any(name.startswith(f"{path}.") for name in names):
            kept[field.name] = pruned(field.dtype, names, f"{path}.")
    return pl.Struct(kept)


def as_type(name: str, own: Any, kind: Any) -> pl.Expr:
    """A column as the type that `merged` gave."""
    cell = pl.col(name)
    if own.is_nested() and kind == pl.String:
        text = pl.struct(v=cell).struct.json_encode().str.strip_prefix('{"v":').str.strip_suffix("}")
        return pl.when(cell.is_not_null()).then(text).alias(name)
    return cell.cast(kind)
