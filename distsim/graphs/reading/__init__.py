"""Graphs from users' files and from other libraries' objects."""

import re
from typing import Any

from distsim.errors import InputError
from distsim.graphs.adjacency import Graph
from distsim.graphs.options import GraphOptions
from distsim.graphs.reading.arcs import Arcs, build
from distsim.graphs.reading.edge_lists import read_edge_list, read_networkx_edge_list
from distsim.graphs.reading.gml import read_gml
from distsim.graphs.reading.graphml import read_graphml
from distsim.graphs.reading.matrices import from_matrix, read_matrix_market
from distsim.graphs.reading.objects import from_networkx, from_pairs
from distsim.graphs.reading.pajek import read_pajek
from distsim.tables.sources import find_files, is_location, is_url
from distsim.tables.text import blocks
from distsim.tables.workbook import is_workbook

# Formats are known by how they start, since files often have no useful extension.
_OPENINGS = {
    rb"%+\s*matrixmarket": read_matrix_market,
    rb"<(\?xml|graphml|gexf|!--|!doctype)": read_graphml,
    rb"([%#].*\n\s*)*\*(vertices|network)\b": read_pajek,
    rb"((#|creator\b|version\b).*\n\s*)*graph\s*\[": read_gml,
    rb"(#.*\n\s*)*\S+[ \t,]\S+[ \t,]\{": read_networkx_edge_list,
}


def read_graph(source: Any, /, *, threads: int = 1, **options: Any) -> Graph:
    """The graph in a file, an edge table, a NetworkX graph or a matrix. An arc u→v means that u listens to v.

    Agents are numbered in the order of their ids, so neither the format nor the order of rows matters.
    """
    if isinstance(source, Graph):
        return source
    chosen = GraphOptions.parse(options)
    return build(_arcs(source, threads), chosen.directed, chosen.reverse, threads)


def _arcs(source: Any, threads: int) -> Arcs:
    if is_location(source):
        file, *others = find_files(source)
        if not others and not is_url(file) and not is_workbook(file):
            start = (
                next(blocks(file), b"")[:8192]
                .replace(b"\0", b"")
                .replace(b"\r\n", b"\n")
                .replace(b"\r", b"\n")
            )
            start = start.lstrip(b"\xef\xbb\xbf\xff\xfe \t\n").lower()
            for opening, read in _OPENINGS.items():
                if re.match(opening, start):
                    return read(file, threads)
            if re.search(r"\.(mtx|graphml|gml)(\.\w{2,3})?$", file.lower()) and not start[:1].isdigit():
                raise InputError(f"{file} does not start as files of its format do. Export it again.")
    elif hasattr(source, "is_multigraph"):
        return from_networkx(source, threads)
    elif hasattr(source, "tocoo") or (hasattr(source, "flat") and source.shape == source.shape[:1] * 2):
        return from_matrix(source, "the matrix")
    elif isinstance(source, list | tuple) or hasattr(source, "flat"):
        source = from_pairs(source)
    return read_edge_list(source, threads)
