"""Pajek's .net files. Nodes are known by their labels when each has its own, or else by their numbers."""

import re

import numpy as np
import polars as pl

from distsim.errors import InputError
from distsim.graphs.reading.arcs import Arcs, among_nodes, check_node_count
from distsim.graphs.reading.numbering import plain_ids
from distsim.tables.text import read_utf8

_WORDS = pl.col("line").str.extract_all(r"\S+")


def read_pajek(file: str, threads: int) -> Arcs:
    nodes, links = None, []
    _, *sections = re.split(r"\n[ \t]*\*", "\n" + read_utf8(file).decode())
    try:
        for section in sections:
            heading, _, body = section.partition("\n")
            kind, *details = heading.lower().split() or [""]
            lines = pl.DataFrame({"line": body.split("\n")}).filter(
                pl.col("line").str.contains(r"^\s*[^\s%#]")
            )
            if kind == "vertices":
                if nodes is not None:
                    break  # a project file goes on with partitions and vectors
                check_node_count(count := int(details[0] if details else ""), file)
                nodes = _nodes(lines, count)
            elif kind in ("arcs", "edges", "arcslist", "edgeslist", "matrix"):
                links.append(_links(kind, lines).with_columns(mutual=kind.startswith("edges")))
        if nodes is None or not links:
            raise ValueError("it needs *Vertices, and then *Arcs or *Edges")
        table = pl.concat(links)
        ends = table.select("listener", "speaker").fill_null(0).to_numpy().T - 1
        for link in np.flatnonzero(((ends < 0) | (ends >= len(nodes))).any(axis=0))[:1]:
            raise ValueError(
                f"the line {table['line'][int(link)]!r:.60} does not join vertices from 1 to {len(nodes):,}"
            )
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"{file} is truncated or is not valid Pajek: {error}. Export it again.") from None
    weights = table["weight"].to_list() if table["weight"].count() else None
    return among_nodes(file, nodes, ends, weights, threads).with_mutual(table["mutual"].to_numpy())


def _nodes(lines: pl.DataFrame, count: int) -> pl.Series:
    listed = lines["line"].str.extract_groups(r'^\s*(\d+)\s+(?:"([^"]*)"|(\S+))').struct.unnest()
    listed = listed.select(number=pl.col("1").cast(pl.Int64, strict=False), label=pl.coalesce("2", "3")).sort(
        "number"
    )
    numbers, labels = pl.int_range(1, count + 1, eager=True), listed["label"].str.strip_chars()
    is_labelled = listed["number"].equals(numbers) and labels.filter(labels != "").n_unique() == count
    return plain_ids(labels.to_list()) if is_labelled else numbers


def _links(kind: str, lines: pl.DataFrame) -> pl.DataFrame:
    first, second, third = (_WORDS.list.get(index, null_on_oob=True) for index in range(3))
    if kind == "matrix":
        cells = lines.with_row_index("listener", 1).with_columns(weight=_WORDS)
        if (cells["weight"].list.len() != len(cells)).any():
            raise ValueError("its matrix is not square")
        links = cells.explode("weight").with_columns(speaker=pl.int_range(pl.len()) % len(cells) + 1)
        links = links.filter(pl.col("weight").cast(pl.Float64, strict=False).ne_missing(0))
    elif kind.endswith("list"):
        rows = lines.with_columns(
            listener=first, speaker=_WORDS.list.slice(1), weight=pl.lit(None, pl.String)
        )
        links = rows.filter(pl.col("speaker").list.len() > 0).explode("speaker")
    else:
        weight = pl.when(~third.str.contains(r"^[a-zA-Z]")).then(
            third
        )  # a word there starts a drawing option
        links = lines.with_columns(listener=first, speaker=second, weight=weight)
    return links.select("line", pl.col("listener", "speaker").cast(pl.Int64, strict=False), "weight")
