"""Nested fields as columns with dotted names, such as `user.id` or, through a list, `urls.expanded_url`."""

import ast
import json
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import polars as pl

from distsim.errors import InputError
from distsim.tables.header import check_width
from distsim.tables.lists import MARK

_ITEM = pl.element()


def flattened(frame: pl.LazyFrame, name: str) -> pl.LazyFrame:
    while nested := [column for column, kind in frame.collect_schema().items() if kind == pl.Struct]:
        frame = frame.unnest(nested, separator=".")
    schema = frame.collect_schema()
    columns = {
        path: values
        for column, kind in schema.items()
        if _holds_records(kind)
        for path, values in _within(column, pl.col(column), kind.inner)  # type: ignore[attr-defined]
    }
    check_width(len(schema) + len(columns), name)
    return (
        frame.with_columns(values.alias(path) for path, values in columns.items() if path not in schema)
        if columns
        else frame
    )


def _holds_records(kind: Any) -> bool:
    return kind == pl.List and (kind.inner == pl.Struct or _holds_records(kind.inner))


def _within(path: str, items: pl.Expr, kind: Any) -> Iterator[tuple[str, pl.Expr]]:
    """For each field below a list's items, one flat list of its values."""
    if kind == pl.Struct:
        for field in kind.fields:
            yield from _within(f"{path}.{field.name}", items.list.eval(_ITEM.struct[field.name]), field.dtype)
    elif kind == pl.List:
        yield from _within(path, items.list.eval(_ITEM.explode(empty_as_null=False)), kind.inner)
    else:
        yield path, items


def fields(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """What `flattened` makes of one record that Python parsed."""
    for name, value in record.items():
        if isinstance(value, dict):
            yield from fields(value, f"{prefix}{name}.")
            continue
        yield f"{prefix}{name}", value
        if isinstance(value, list) and all(isinstance(item, dict) for item in value):
            below: dict[str, list[Any]] = {}
            for item in value:
                for path, one in fields(item, f"{prefix}{name}."):
                    below.setdefault(path, []).extend(
                        one if isinstance(one, list) else [one] * (one is not None)
                    )
            yield from below.items()


def parents(names: Iterable[str]) -> set[str]:
    return {name[:at] for name in names for at, letter in enumerate(name) if letter == "."}


def field_of_text(column: str, path: str) -> pl.Expr:
    """A field of the records that a column holds as text, as JSON or as Python prints them."""
    return pl.col(column).map_batches(partial(_read_field, path=path), pl.String, is_elementwise=True)


def _read_field(cells: pl.Series, path: str) -> pl.Series:
    def read(cell: str | None) -> str | None:
        if cell is None or not cell.lstrip().startswith(("[", "{")):
            return None
        value = dict(fields({"": _parsed(cell, cells.name)})).get(f".{path}")
        if isinstance(value, list):
            return MARK + MARK.join(map(str, value))
        return None if value is None else str(value)

    return pl.Series(cells.name, list(map(read, cells)), pl.String)


def _parsed(cell: str, column: str) -> Any:
    for parse in (json.loads, ast.literal_eval):
        try:
            return parse(cell.strip())
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    raise InputError(f"In column {column!r}, {cell!r:.80} is cut short or is not JSON. Export it again.")
