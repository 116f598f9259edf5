"""A result's tables as CSV and GEXF files in which text stays text, whatever opens them."""

from pathlib import Path

import polars as pl

_GEXF = """<?xml version="1.0" encoding="UTF-8"?>
<gexf xmlns="http://www.gexf.net/1.2draft" version="1.2">
<graph mode="static" defaultedgetype="undirected">
"""
_TYPES = {True: "integer", False: "double"}
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"}
_ENTITIES |= {space: f"&#{ord(space)};" for space in "\t\n\r"}
# XML cannot hold these in any form.
_ENTITIES |= {
    chr(code): f"\\u{code:04x}" for code in [*range(32), 0xFFFE, 0xFFFF] if chr(code) not in _ENTITIES
}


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


def write_gexf(nodes: pl.DataFrame, links: pl.DataFrame, path: Path) -> None:
    """An undirected network of `id`, and of `source`, `target` and `weight`. Other columns are numbers."""
    nodes, links = nodes.with_columns(label="id"), links.with_row_index("id")
    parts = {"node": (nodes, ["id", "label"]), "edge": (links, ["id", "source", "target", "weight"])}
    with path.open("wb") as file:
        file.write(_GEXF.encode())
        for tag, (table, own) in parts.items():
            declared = (
                f'<attribute id="{name}" title="{name}" type="{_TYPES[kind.is_integer()]}"/>'
                for name, kind in table.drop(own).schema.items()
            )
            file.write(f'<attributes class="{tag}">{"".join(declared)}</attributes>\n'.encode())
        for tag, (table, own) in parts.items():
            fields = (pl.format(f' {name}="{{}}"', _escaped(name)) for name in own)
            values = (pl.format(f'<attvalue for="{n}" value="{{}}"/>', n) for n in table.drop(own).columns)
            line = pl.concat_str(
                pl.lit(f"<{tag}"), *fields, pl.lit("><attvalues>"), *values, pl.lit(f"</attvalues></{tag}>\n")
            )
            file.write(f"<{tag}s>\n".encode())
            for piece in table.iter_slices(100_000):
                file.write(piece.select(line.str.join()).item().encode())
            file.write(f"</{tag}s>\n".encode())
        file.write(b"</graph>\n</gexf>\n")


def _escaped(column: str) -> pl.Expr:
    return pl.col(column).cast(pl.String).str.replace_many(_ENTITIES)
