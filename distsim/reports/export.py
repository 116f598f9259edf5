"""A result's tables as CSV files in which text stays text, whatever opens them."""

from pathlib import Path

import polars as pl


def write_csv(table: pl.LazyFrame, path: Path) -> None:
    names = table.collect_schema().names()
    table = table.with_columns(pl.selectors.list().cast(pl.List(pl.String)).list.join(", "))
    texts = pl.selectors.string(include_categorical=True) | pl.selectors.enum()
    headings = pl.DataFrame({"name": names}).select(_defused(pl.col("name"))).to_series()
    table = table.with_columns(_defused(texts.cast(pl.String))).rename(
        dict(zip(names, headings, strict=True))
    )
    table.sink_csv(path, include_bom=True, quote_style="non_numeric")


def _defused(text: pl.Expr) -> pl.Expr:
    """A spreadsheet runs a cell that starts with = + - or @, but not after an apostrophe."""
    return text.str.replace(r"^([\t\r]|\s*[=+\-@])", "'${1}")
