"""JSON records that Polars refuses: with NaN, or a field whose type varies, as Reddit's `edited` does."""

import json
from collections.abc import Callable, Collection
from typing import Any

import polars as pl

from distsim.errors import InputError
from distsim.machine import require_memory
from distsim.tables.header import check_width
from distsim.tables.nested import fields, parents


def record_lines(content: bytes) -> list[bytes]:
    return [line for line in content.split(b"\n") if line.strip()]


def read_uneven(
    content: bytes,
    is_array: bool,
    file: str,
    names: Collection[str] | None = None,
    before: Callable[[], int] = int,
) -> pl.DataFrame:
    """Flat columns: all, or just `names`. `before` counts the file's records above this content."""
    columns: dict[str, dict[int, Any]] = {name: {} for name in names or ()}
    wanted = {*columns, *parents(columns)}
    count = 0
    try:
        for line in [content] if is_array else record_lines(content):
            parsed = json.loads(line, parse_constant=lambda _: None)
            for record in parsed if is_array else [parsed]:
                if not isinstance(record, dict):
                    raise ValueError("it is not an object")
                kept = {name: record[name] for name in wanted & record.keys()} if names else record
                for name, value in fields(kept):
                    columns.setdefault(name, {})[count] = value
                count += 1
        # A field that is null in one record may have fields of its own in the next.
        above = parents(columns)
        names = names or [name for name, cells in columns.items() if name not in above or any(cells.values())]
        check_width(len(names), file)
        require_memory(16 * count * len(names), f"Reading {file}", "Keep only the fields that you need.")
        return pl.DataFrame(
            [_even_column(name, [columns[name].get(row) for row in range(count)]) for name in names]
        )
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        place = "" if is_array else f", in record {before() + count + 1:,}"
        raise invalid_json(file, place, error) from None


def invalid_json(file: str, place: str, error: Exception) -> InputError:
    cause = getattr(error, "msg", error)
    return InputError(f"{file} is truncated or is not valid JSON{place}: {cause}. Export it again.")


def _even_column(name: str, cells: list[Any]) -> pl.Series:
    """Numbers, truth values or lists if all are, and otherwise text."""
    kinds = {type(cell) for cell in cells if cell is not None}
    if kinds == {bool} or (kinds <= {int, float} and all(abs(cell or 0) < 2**63 for cell in cells)):
        return pl.Series(name, cells, pl.Float64 if float in kinds else None)
    if kinds == {list} and not any(isinstance(one, dict | list) for cell in cells for one in cell or ()):
        lists = [cell and [None if one is None else _whole(str(one)) for one in cell] for cell in cells]
        return pl.Series(name, lists, pl.List(pl.String))
    texts = (one if isinstance(one, str | None) else json.dumps(one, ensure_ascii=False) for one in cells)
    return pl.Series(name, [text and _whole(text) for text in texts], pl.String)


def _whole(text: str) -> str:
    """Text that was cut within an emoji holds half of it."""
    return text.encode(errors="replace").decode()
