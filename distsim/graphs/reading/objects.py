"""Graphs held as Python objects: NetworkX's, and lists of pairs."""

from itertools import chain
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl

from distsim.errors import InputError
from distsim.graphs.reading.arcs import Arcs, among_nodes


def from_networkx(graph: Any, threads: int) -> Arcs:
    """An undirected graph lists each link from both its ends, so it can be read as a directed one."""
    heard = dict(graph.adjacency())
    position = {node: index for index, node in enumerate(heard)}
    listeners = np.repeat(np.arange(len(heard)), np.fromiter(map(len, heard.values()), np.int64))
    speakers = np.fromiter(map(position.__getitem__, chain.from_iterable(heard.values())), np.int64)
    attributes = list(chain.from_iterable(row.values() for row in heard.values()))
    ends = np.stack([listeners, speakers])
    if graph.is_multigraph():
        ends = np.repeat(ends, np.fromiter(map(len, attributes), np.int64), axis=1)
        attributes = list(chain.from_iterable(parallel.values() for parallel in attributes))
    weights = [link.get("weight") for link in attributes] if any(attributes) else None
    arcs = among_nodes("the NetworkX graph", _ids(list(heard)), ends, weights, threads)
    arcs.directed = True
    return arcs


def from_pairs(links: Any) -> pl.DataFrame:
    """(listener, speaker) or (listener, speaker, weight), as a list or as the rows of an array."""
    try:
        columns = list(links.T) if hasattr(links, "flat") else list(zip(*links, strict=True))
        if len(columns) not in (2, 3):
            raise ValueError
        ends = [column if hasattr(column, "flat") else _ids(column) for column in columns[:2]]
        return pl.DataFrame(
            dict(zip(("source", "target", "weight"), [*ends, *columns[2:]], strict=False)), strict=False
        )
    except (TypeError, ValueError):
        raise InputError(
            "Give links as (source, target) or (source, target, weight), or a square matrix."
        ) from None


def _ids(nodes: Any) -> pl.Series:
    if all(issubclass(kind, Integral) for kind in set(map(type, nodes))):
        numbers = pl.Series(list(map(int, nodes)), dtype=pl.Int64, strict=False)
        if not numbers.has_nulls():
            return numbers
    return pl.Series([None if node is None else str(node) for node in nodes], dtype=pl.String)
