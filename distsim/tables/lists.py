"""Several values in one cell: a typed list, or the text that JSON, Python or R makes of one."""

import polars as pl

from distsim.tables.cells import MISSING, clean
from distsim.tables.ids import PLACEHOLDERS

MARK = "\x1f"
"""Stands before each item, so that a list of any origin is one text."""
POOL = "|"
"""Stands between the names of columns whose values are read as one list."""

_TEXT = r"""(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')"""
_QUOTED = rf"^(?:[\[({{]|c\()\s*(?:(?:u?{_TEXT}|null|None|nan)[\s,]*)+[\])}}]$"
_BRACKETED = r"^\[[^\[\]]*(?:\[[^\[\]]*\][^\[\]]*)*\]$"


def marked(cell: pl.Expr) -> pl.Expr:
    """A typed list as text."""
    return MARK + cell.cast(pl.List(pl.String)).list.join(MARK)


def pooled(columns: dict[str, pl.DataType]) -> pl.Expr:
    """The values of several columns, each a list or not, as `marked` writes a list."""
    texts = (
        marked(pl.col(name))
        if kind == pl.List
        else mark_items(clean(pl.col(name).cast(pl.String)).replace(MISSING, None))
        for name, kind in columns.items()
    )
    return MARK + pl.concat_str(texts, separator=MARK, ignore_nulls=True)


def are_lists(cells: pl.Series) -> bool:
    """A title or an id may also be in brackets, so bare ones make lists only where they are the rule."""
    cells = cells.str.strip_chars()
    cells = cells.filter(~cells.is_in(["", *PLACEHOLDERS]))
    if cells.str.starts_with(MARK).any() or cells.str.contains(_QUOTED).any():
        return True
    bracketed = cells.filter(cells.str.contains(_BRACKETED))
    return 2 * len(bracketed) > len(cells) or bracketed.str.contains(r"^\[(\]|https?://|#\w)").any()


def mark_items(cell: pl.Expr) -> pl.Expr:
    """Each list as `marked` writes it. Other cells stay as they are."""
    texts = pl.when(cell.str.contains(_QUOTED)).then(cell).str.extract_all(_TEXT)
    quoted = texts.list.eval(_unquoted(pl.element())).list.join(MARK)
    is_bare = cell.str.contains(_BRACKETED) & ~cell.is_in(PLACEHOLDERS)
    inner = pl.when(is_bare).then(cell).str.strip_prefix("[").str.strip_suffix("]")
    # A comma with no space after it may be part of a URL.
    has_urls = inner.str.contains("/", literal=True)
    bare = (
        pl.when(has_urls)
        .then(inner.str.replace_all(r",\s", MARK))
        .otherwise(inner.str.replace_all(",", MARK))
    )
    return pl.coalesce(MARK + quoted, MARK + bare, cell)


def _unquoted(text: pl.Expr) -> pl.Expr:
    inner = text.str.slice(1).str.head(-1)
    as_json = inner.str.replace_many({"\\\\": "\\\\", "\\'": "'", '\\"': '\\"', '"': '\\"', "\\x": "\\u00"})
    escaped = pl.when(inner.str.contains("\\", literal=True)).then('"' + as_json + '"')
    return pl.coalesce(escaped.str.json_path_match("$"), inner)
