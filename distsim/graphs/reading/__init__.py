"""Graphs from users' files and from other libraries' objects."""

from typing import Any

from distsim.errors import InputError
from distsim.graphs.adjacency import Graph
from distsim.graphs.options import GraphOptions
from distsim.graphs.reading.arcs import Arcs, build
from distsim.graphs.reading.edge_lists import read_edge_list
from distsim.graphs.reading.ends import usual_names
from distsim.graphs.reading.formats import is_networkx_edge_list, opening, recognise
from distsim.graphs.reading.gexf import GexfReader
from distsim.graphs.reading.gml import read_gml
from distsim.graphs.reading.graphml import GraphmlReader
from distsim.graphs.reading.grids import could_be_matrix, read_grid, table_rows, text_rows
from distsim.graphs.reading.lists import read_adjacency_list, read_networkx_edge_list, read_sif
from distsim.graphs.reading.matrices import from_matrix, read_matrix_market
from distsim.graphs.reading.networks import to_arcs
from distsim.graphs.reading.objects import from_igraph, from_networkx, from_pairs
from distsim.graphs.reading.pajek import read_pajek
from distsim.tables.sources import find_files, is_location, is_url
from distsim.tables.table import Table
from distsim.tables.text import blocks
from distsim.tables.workbook import is_workbook

_READERS = {
    "matrix-market": read_matrix_market,
    "graphml": GraphmlReader.read,
    "gexf": GexfReader.read,
    "gml": read_gml,
    "pajek": read_pajek,
    "adjacency-list": read_adjacency_list,
    "sif": read_sif,
}


def read_graph(source: Any, /, *, threads: int = 1, **options: Any) -> Graph:
    """The graph in a file, a table, a NetworkX or igraph graph, or a matrix. An arc u→v: u listens to v.

    Agents are numbered in the order of their ids, so neither the format nor the order of rows matters.
    """
    if isinstance(source, Graph):
        return source
    chosen = GraphOptions.parse(options)
    return build(_arcs(source, chosen, threads), chosen, threads)


def _arcs(source: Any, options: GraphOptions, threads: int) -> Arcs:
    is_text = False
    if is_location(source):
        file, *others = find_files(source)
        if not others and not is_url(file) and not is_workbook(file):
            block = next(blocks(file), b"")
            is_text = not block.startswith((b"PAR1", b"ARROW1"))
            if is_text and (arcs := _from_text(file, block, options, threads)):
                return arcs
    elif hasattr(source, "is_multigraph"):
        return to_arcs(from_networkx(source), options, threads)
    elif hasattr(source, "get_edgelist"):
        return to_arcs(from_igraph(source), options, threads)
    elif hasattr(source, "tocoo") or (_is_square_array(source) and not options.wants_edge_list):
        return from_matrix(source, "the matrix", options)
    elif isinstance(source, list | tuple) or hasattr(source, "flat"):
        source = from_pairs(source)
    if options.format in _READERS:
        raise InputError(
            f'graph.format = "{options.format}" needs one local file of text. Remove that setting.'
        )
    table = Table(source, usual_names(options), options)
    rows = None if is_text else table_rows(table, source, options)
    return (rows and read_grid(table.name, rows, options, threads)) or read_edge_list(table, options, threads)


def _from_text(file: str, block: bytes, options: GraphOptions, threads: int) -> Arcs | None:
    """None for a plain edge list."""
    start = opening(block)
    kind = options.format or recognise(file, start)
    if kind in _READERS:
        return _READERS[kind](file, options, threads)
    if is_networkx_edge_list(start):
        return read_networkx_edge_list(file, options, threads)
    if kind == "adjacency-matrix" or (not options.wants_edge_list and could_be_matrix(block)):
        return read_grid(file, text_rows(file, options), options, threads)
    return None


def _is_square_array(source: Any) -> bool:
    return hasattr(source, "flat") and source.shape == source.shape[:1] * 2
