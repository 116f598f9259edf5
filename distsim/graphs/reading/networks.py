"""Graphs that list their nodes, with attributes: GraphML, GEXF, GML, Pajek and libraries' objects."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl

from distsim.collective import Rank, run_alone
from distsim.errors import InputError, suggest
from distsim.graphs.options import GraphOptions
from distsim.graphs.reading.accounts import identify, without_unknown
from distsim.graphs.reading.arcs import Arcs
from distsim.graphs.reading.attributes import (
    SAMPLE,
    LinkAttributes,
    choose_relations,
    choose_weight,
    names_relation,
    weight_note,
)
from distsim.graphs.reading.node_attributes import Declared, node_table, renumbered
from distsim.graphs.reading.numbering import number_with_gaps, plain_ids
from distsim.tables.header import match

Columns = Mapping[str, Callable[[], Sequence[Any]]]
"""Each attribute's values, made when they are wanted, with None where a node or link has none."""


class Cells(defaultdict[str, dict[int, str]]):
    """Attributes as a parser meets them: `cells[name][position] = text`."""

    def __init__(self) -> None:
        super().__init__(dict)

    def columns(self, count: int, defaults: Mapping[str, str] | None = None) -> Columns:
        usual = defaults or {}

        def column(name: str) -> list[str | None]:
            cells, default = self[name], usual.get(name)
            return [cells.get(position, default) for position in range(count)]

        return {name: partial(column, name) for name in {**self, **usual}}


@dataclass
class Network:
    name: str
    format: str
    nodes: pl.Series
    """The source's own ids."""
    ends: np.ndarray
    """Two rows of positions in `nodes`."""
    of_nodes: Columns
    of_links: Columns
    naming: Sequence[str] = ()
    """The attributes that name nodes by this source's custom. The first to give each its own is used."""
    other_naming: Sequence[str] = ("name",)
    """Those that might."""
    title: str = ""
    directed: bool | None = None
    assumed_directed: bool | None = None
    mutual: np.ndarray | None = None
    notes: list[str] = field(default_factory=list)
    node_types: Mapping[str, Declared] | None = None
    """What a file says of `of_nodes`. None if they are Python's objects."""
    node_titles: Mapping[str, str] = field(default_factory=dict)
    """Their names as the file spells them, where that is otherwise."""


def choose_network(titles: Sequence[str], file: str, options: GraphOptions) -> int:
    """The position of the wanted one among a file's networks."""
    given = options.network
    if isinstance(given, str) and titles.count(given) == 1:
        return titles.index(given)
    if (given is None and len(titles) == 1) or (isinstance(given, int) and given <= len(titles)):
        return (given or 1) - 1
    if not titles:
        raise InputError(f"{file} holds no network. Export it again.")
    listed = ", ".join(f"{at} {title!r:.50}" if title else str(at) for at, title in enumerate(titles[:12], 1))
    problem = f"holds {len(titles)} networks" if given is None else f"has no one network {given!r}"
    raise InputError(f"{file} {problem}. Set graph.network to the position or name of one: {listed}.")


def to_arcs(network: Network, options: GraphOptions, threads: int, position: int | None = None) -> Arcs:
    """`position` is the network's among those of its file."""
    naming, nodes, notes = _name_nodes(network, options)
    ids, (numbers,) = number_with_gaps([nodes], threads)
    if len(ids) < len(nodes) or ids.has_nulls():
        alike = nodes.filter(~_are_own(nodes) | pl.Series(numbers).is_duplicated())
        raise InputError(
            f"The node id {alike[0]!r} of {network.name} is empty or repeated. Give each node its own id, "
            "or set graph.names to an attribute that does."
        )
    weight, relations = _link_attributes(network, options)
    arcs = Arcs(network.name, ids, numbers[network.ends[0]], numbers[network.ends[1]], mutual=network.mutual)
    arcs.directed, arcs.assumed_directed = network.directed, network.assumed_directed
    arcs.weights = None if weight is None else _weights(network, weight)
    arcs.choices = {"format": network.format, "names": naming or False, "weight": weight or False}
    arcs.notes = [*network.notes, *notes, weight_note(weight)]
    if (table := _node_attributes(network, naming, nodes, arcs.notes)) is not None:
        arcs.of_nodes = renumbered(table, numbers)
    if position is not None:
        arcs.choices["network"] = position + 1
    rank = Rank(threads=threads)
    run_alone(identify(arcs, options, rank, listed=True))
    candidates = {name: _texts(network.of_links[name]()) for name in relations}
    kept = run_alone(choose_relations(arcs, candidates, options, rank))
    return run_alone(without_unknown(arcs if kept is None else arcs.only(kept), options, rank))


def object_ids(nodes: Sequence[Any]) -> pl.Series:
    """Integers, or else each as text."""
    if all(issubclass(kind, Integral) or kind is type(None) for kind in set(map(type, nodes))):
        numbers = pl.Series(
            [node if node is None else int(node) for node in nodes], dtype=pl.Int64, strict=False
        )
        if not numbers.has_nulls() or numbers.null_count() == sum(node is None for node in nodes):
            return numbers
    return pl.Series([None if node is None else str(node) for node in nodes], dtype=pl.String)


def _name_nodes(network: Network, options: GraphOptions) -> tuple[str | None, pl.Series, list[str]]:
    """The attribute that names the nodes, if any does; their names; and what the summary should say."""

    def names_in(attribute: str) -> pl.Series:
        names = object_ids(network.of_nodes[attribute]())
        return plain_ids(names) if network.format not in ("networkx", "igraph") else names

    if options.names is False:
        return None, network.nodes, []
    if isinstance(options.names, str):
        tried = [_require(options.names, network.of_nodes, "nodes", network.name)]
    else:
        tried = [name for name in network.naming if name in network.of_nodes]
    for attribute in tried:
        names = names_in(attribute)
        if options.names or _are_own(names).all():
            return attribute, names, [f"Nodes are named by {attribute!r}."]
    notes = [f"Nodes go by their ids, since not each has its own {attribute!r}." for attribute in tried]
    own = network.nodes.cast(pl.String)
    for attribute in network.of_nodes:
        if attribute.lower() not in (*network.other_naming, "label") or attribute in tried:
            continue
        names = names_in(attribute).cast(pl.String)
        if names.equals(own) or not _are_own(names).all():
            continue
        clashes = names.filter(names.is_in(own.implode()) & (names != own))
        if len(clashes) and attribute.lower() in network.other_naming:
            raise InputError(
                f"In {network.name}, {clashes[0]!r} is one node's id and another's {attribute}. Set "
                f'graph.names = "{attribute}" to go by that, or graph.names = false to go by the ids.'
            )
        notes.append(f'Nodes go by their ids. To go by {attribute!r}, set graph.names = "{attribute}".')
    return None, network.nodes, notes


def _node_attributes(
    network: Network, naming: str | None, nodes: pl.Series, notes: list[str]
) -> pl.DataFrame | None:
    """Without those that only repeat the ids."""
    columns = {name: cells for name, cells in network.of_nodes.items() if name != naming}
    if (
        network.format == "gexf"
        and "label" in columns
        and _texts(columns["label"]()).equals(nodes.cast(pl.String))
    ):
        del columns["label"]
    table, more = node_table(columns, network.node_types, len(nodes))
    notes += more
    return table if table is None else table.rename(dict(network.node_titles), strict=False)


def _are_own(names: pl.Series) -> pl.Series:
    texts = names.cast(pl.String).str.strip_chars().fill_null("")
    return texts.is_unique() & (texts != "")


def _link_attributes(network: Network, options: GraphOptions) -> tuple[str | None, list[str]]:
    """The weight, and those that may hold the relation."""
    columns = network.of_links
    if options.relation_column is None:
        relations = [name for name in columns if names_relation(name)]
    else:
        relations = [_require(str(options.relation_column), columns, "links", network.name)]
    if options.weight is False:
        return None, relations
    if options.weight is not None:
        return _require(str(options.weight), columns, "links", network.name), relations
    attributes = LinkAttributes(
        [name for name in columns if name not in relations],
        lambda name: _texts(columns[name]()[:SAMPLE]),
        lambda name: _texts(columns[name]()).unique(maintain_order=True).head(SAMPLE),
    )
    return choose_weight(attributes, network.name), relations


def _require(name: str, columns: Columns, owners: str, source: str) -> str:
    if found := match(name, list(columns), source):
        return found
    fix = suggest(name, columns) if columns else "They have none."
    raise InputError(f"The {owners} of {source} have no attribute {name!r}. {fix}")


def _texts(cells: Sequence[Any]) -> pl.Series:
    return pl.Series([None if cell is None else str(cell).strip() or None for cell in cells], dtype=pl.String)


def _weights(network: Network, attribute: str) -> np.ndarray | None:
    weights = network.of_links[attribute]()
    if all(weight is None for weight in weights):
        return None
    try:
        return np.fromiter((1 if weight is None else float(weight) for weight in weights), np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(
            f"A link's {attribute} in {network.name} is not one number ({error!s:.100}). Correct it, or set "
            "graph.weight to another attribute or to false."
        ) from None
