"""GML. Nodes are known by their labels when each has its own, or by igraph's names, or else by their ids."""

import html
import re
from collections.abc import Iterator

import numpy as np

from distsim.errors import InputError
from distsim.graphs.options import GraphOptions
from distsim.graphs.reading.arcs import MAX_DEPTH, Arcs
from distsim.graphs.reading.networks import Cells, Network, choose_network, to_arcs
from distsim.graphs.reading.node_attributes import Declared
from distsim.graphs.reading.numbering import plain_ids
from distsim.tables.text import read_utf8

_ENTRY = re.compile(r'\s*+(?:#.*+\s*+)*+(?:(\w++)\s*+(\[|"[^"]*+"|[^\s\[\]"]++)|(\S|\Z))')
_TRUE = ("1", "true")


def read_gml(file: str, options: GraphOptions, threads: int) -> Arcs:
    text = read_utf8(file).decode()
    try:
        networks = list(_networks(text, file))
    except (KeyError, ValueError) as error:
        problem = f"a node or an edge has no {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{file} is truncated or is not valid GML: {problem}. Export it again.") from None
    position = choose_network([network.title for network in networks], file, options)
    arcs = to_arcs(networks[position], options, threads, position)
    if arcs.mutual is not None:
        arcs.saw(direction_by_link=True)
    return arcs


def _networks(text: str, file: str) -> Iterator[Network]:
    positions: dict[str, int] = {}
    ends: list[str] = []
    of_nodes, of_links = Cells(), Cells()
    types: dict[str, Declared] = {}
    titles: dict[str, str] = {}
    for kind, record in _records(text, types, titles):
        if kind == "edge":
            link = len(ends) // 2
            ends += record.pop("source"), record.pop("target")
            for name, value in record.items():
                of_links[name][link] = value
        elif kind == "node":
            if (node := record.pop("id")) in positions:
                raise ValueError(f"two nodes have the id {node:.60}")
            for name, value in record.items():
                of_nodes[name][len(positions)] = html.unescape(value)
            positions[node] = len(positions)
        else:
            network = _network(file, record, positions, ends, of_nodes, of_links)
            network.node_types, network.node_titles = types, titles
            yield network
            positions, ends, of_nodes, of_links = {}, [], Cells(), Cells()


def _network(
    file: str,
    graph: dict[str, str],
    positions: dict[str, int],
    ends: list[str],
    of_nodes: Cells,
    of_links: Cells,
) -> Network:
    if unknown := set(ends) - positions.keys():
        raise ValueError(f"an edge names the node {min(unknown):.60}, which is not listed")
    pairs = np.fromiter(map(positions.__getitem__, ends), np.int64).reshape(-1, 2).T
    directions = of_links.pop("directed", {})  # Gephi's, in a graph with links of both kinds
    columns = of_nodes.columns(len(positions)), of_links.columns(len(ends) // 2)
    network = Network(file, "gml", plain_ids(list(positions)), pairs, *columns, assumed_directed=False)
    is_by_position = all(node == str(position) for node, position in positions.items())  # as igraph writes
    network.naming = ("label", "name") if is_by_position else ("label",)
    network.title = graph.get("name") or graph.get("label", "")
    if "directed" in graph:
        network.directed = graph["directed"].lower() in _TRUE
    mutual = np.full(len(ends) // 2, not network.directed)
    mutual[list(directions)] = [said.lower() not in _TRUE for said in directions.values()]
    if (mutual == bool(network.directed)).any():
        network.mutual = mutual
    return network


def _records(
    text: str, types: dict[str, Declared], titles: dict[str, str]
) -> Iterator[tuple[str, dict[str, str]]]:
    """The plain values of each node and edge, then those of their graph.

    Fills in the `types` and `titles` of the nodes' attributes.
    """
    open_lists: list[tuple[str, dict[str, str]]] = [("", {})]
    record = open_lists[-1][1]
    for entry in _ENTRY.finditer(text):
        key, value, other = entry.groups()
        if value == "[":
            open_lists.append((key.lower(), record := {}))
            if len(open_lists) > MAX_DEPTH:
                raise ValueError(f"lists nest over {MAX_DEPTH} deep, which is the limit")
        elif key:
            name = key.lower()
            if open_lists[-1][0] == "node":
                if name != key:
                    titles[name] = key
                if name in record:  # as NetworkX writes a list
                    types[name] = "several"
                elif value[0] == '"':
                    types.setdefault(name, "text")
            record[name] = value.strip('"')
        elif other == "]" and len(open_lists) > 1:
            closed = open_lists.pop()
            if (len(open_lists), closed[0]) in ((2, "node"), (2, "edge"), (1, "graph")):
                yield closed
            record = open_lists[-1][1]
        elif other:
            line = text.count("\n", 0, entry.end()) + 1
            raise ValueError(f"line {line:,} is not a key and its value")
    if len(open_lists) > 1:
        raise ValueError("a [ is never closed")
