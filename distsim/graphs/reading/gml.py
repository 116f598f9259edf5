"""GML. Nodes are known by their labels when each has its own, and otherwise by their ids."""

import html
import re
from collections.abc import Iterator

import numpy as np

from distsim.errors import InputError
from distsim.graphs.reading.arcs import MAX_DEPTH, Arcs, among_nodes
from distsim.graphs.reading.numbering import plain_ids
from distsim.tables.text import read_utf8

_ENTRY = re.compile(r'\s*+(?:#.*+\s*+)*+(?:(\w++)\s*+(\[|"[^"]*+"|[^\s\[\]"]++)|(\S|\Z))')


def read_gml(file: str, threads: int) -> Arcs:
    labels: dict[str, str | None] = {}
    ends: list[str] = []
    weights: list[str | None] = []
    said, text = None, read_utf8(file).decode()
    try:
        for kind, record in _records(text):
            if kind == "edge":
                ends += record["source"], record["target"]
                weights.append(record.get("weight"))
            elif kind == "graph":
                said = record.get("directed")
            elif record["id"] in labels:
                raise ValueError(f"two nodes have the id {record['id']}")
            else:
                labels[record["id"]] = record.get("label")
        positions = {node: position for position, node in enumerate(labels)}
        if unknown := set(ends) - positions.keys():
            raise ValueError(f"an edge names the node {min(unknown)}, which is not listed")
    except (KeyError, ValueError) as error:
        problem = f"a node or an edge has no {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{file} is truncated or is not valid GML: {problem}. Export it again.") from None
    names = [html.unescape(label).strip() for label in labels.values() if label and label.strip()]
    nodes = plain_ids(names if len(set(names)) == len(labels) else list(labels))
    pairs = np.fromiter(map(positions.__getitem__, ends), np.int64).reshape(-1, 2).T
    arcs = among_nodes(file, nodes, pairs, weights, threads)
    arcs.directed, arcs.assumed_directed = None if said is None else said.lower() in ("1", "true"), False
    return arcs


def _records(text: str) -> Iterator[tuple[str, dict[str, str]]]:
    """The plain values of each node and edge, then those of the graph."""
    open_lists: list[tuple[str, dict[str, str]]] = [("", {})]
    graphs = 0
    for entry in _ENTRY.finditer(text):
        key, value, other = entry.groups()
        if value == "[":
            open_lists.append((key.lower(), {}))
            if len(open_lists) > MAX_DEPTH:
                raise ValueError(f"lists nest over {MAX_DEPTH} deep, which is the limit")
        elif key:
            open_lists[-1][1][key.lower()] = value.strip('"')
        elif other == "]" and len(open_lists) > 1:
            kind, record = open_lists.pop()
            if (len(open_lists), kind) in ((2, "node"), (2, "edge"), (1, "graph")):
                graphs += kind == "graph"
                yield kind, record
        elif other:
            line = text.count("\n", 0, entry.end()) + 1
            raise ValueError(f"line {line:,} is not a key and its value")
    if len(open_lists) > 1 or graphs > 1:
        raise ValueError("it holds more than one graph" if graphs > 1 else "a [ is never closed")
