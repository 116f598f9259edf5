"""Graphs held as Python objects: NetworkX's, igraph's, and lists of pairs."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from distsim.errors import InputError
from distsim.graphs.reading.networks import Columns, Network, object_ids
from distsim.tables.header import unnamed
from distsim.tables.parts import Part


def from_networkx(graph: Any) -> Network:
    """An undirected graph lists each link from both its ends, so it can be read as a directed one."""
    heard = dict(graph.adjacency())
    position = {node: index for index, node in enumerate(heard)}
    listeners = np.repeat(np.arange(len(heard)), np.fromiter(map(len, heard.values()), np.int64))
    speakers = np.fromiter(map(position.__getitem__, chain.from_iterable(heard.values())), np.int64)
    attributes = list(chain.from_iterable(row.values() for row in heard.values()))
    ends = np.stack([listeners, speakers])
    kinds: list[str | None] = []
    if graph.is_multigraph():
        kinds = [key if isinstance(key, str) else None for key in chain.from_iterable(attributes)]
        ends = np.repeat(ends, np.fromiter(map(len, attributes), np.int64), axis=1)
        attributes = list(chain.from_iterable(parallel.values() for parallel in attributes))
    of_nodes = _columns(list(map(dict(graph.nodes(data=True)).__getitem__, heard)))
    nodes, of_links = object_ids(list(heard)), _columns(attributes)
    if any(kinds):  # parallel links that are told apart by name
        of_links = {"kind": kinds.copy, **of_links}
    return Network("the NetworkX graph", "networkx", nodes, ends, of_nodes, of_links, directed=True)


def from_igraph(graph: Any) -> Network:
    """Through the object's own methods, so that igraph need not be installed for anything else."""
    ends = np.fromiter(chain.from_iterable(graph.get_edgelist()), np.int64).reshape(-1, 2).T
    of_nodes, of_links = (
        {name: partial(items.get_attribute_values, name) for name in items.attribute_names()}
        for items in (graph.vs, graph.es)
    )
    nodes, naming = pl.int_range(graph.vcount(), eager=True), ("name", "_nx_name")
    return Network(
        "the igraph graph", "igraph", nodes, ends, of_nodes, of_links, naming, directed=graph.is_directed()
    )


def from_pairs(links: Any) -> Part:
    """A list of rows, or the rows of an array, as a table with no header."""
    try:
        columns = list(links.T) if hasattr(links, "flat") else list(zip(*links, strict=True))
        if len(columns) < 2:
            raise ValueError
        ends = [column if hasattr(column, "flat") else object_ids(column) for column in columns[:2]]
        frame = pl.DataFrame(
            {unnamed(at): cells for at, cells in enumerate([*ends, *columns[2:]])}, strict=False
        )
    except (TypeError, ValueError, pl.exceptions.PolarsError):
        raise InputError(
            "Give links as (source, target) or (source, target, weight), or a square matrix."
        ) from None
    return Part("the list of links", frame.columns, frame.lazy(), has_header=False)


def _columns(records: Sequence[Mapping[Any, Any]]) -> Columns:
    def column(name: Any) -> list[Any]:
        return [record.get(name) for record in records]

    return {str(name): partial(column, name) for name in dict.fromkeys(chain.from_iterable(records))}
