"""What every format is read into, and the rules on direction and weight that make it a graph."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, SupportsInt

import numpy as np
import polars as pl

from distsim.collective import Collective, Rank, all_gather, run_alone
from distsim.compiled.jit import kernel
from distsim.compiled.random import subkey
from distsim.errors import InputError
from distsim.graphs.adjacency import Graph
from distsim.graphs.arrays import frozen
from distsim.graphs.building import from_arcs
from distsim.graphs.options import GraphOptions
from distsim.graphs.reading.numbering import UNKNOWN
from distsim.graphs.settings import MOST_NODES
from distsim.machine import require_memory
from distsim.progress import counted

MAX_DEPTH = 100
"""How deeply GraphML, GEXF and GML may nest."""
LIGHTEST, HEAVIEST = 1e-30, 1e30
_NEVER_IGNORED = ("source", "target", "weight", "names", "network", "relation", "relation_column", "two_mode")


@dataclass
class Arcs:
    name: str
    ids: pl.Series
    """Sorted. The ends are positions in it."""
    listeners: np.ndarray
    speakers: np.ndarray
    weights: np.ndarray | None = None
    directed: bool | None = None
    """What the source declares, if anything."""
    assumed_directed: bool | None = None
    """What its format means when nothing is declared."""

    mutual: np.ndarray | None = None
    """Link by link, which go both ways, if the source says."""
    choices: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    of_nodes: pl.DataFrame | None = None
    """The nodes' attributes, beside `ids`."""

    @property
    def has_both_ends(self) -> np.ndarray:
        return (self.listeners != UNKNOWN) & (self.speakers != UNKNOWN)

    def only(self, kept: np.ndarray) -> "Arcs":
        """Some of the links, among all the nodes."""
        columns = {name: getattr(self, name) for name in ("listeners", "speakers", "weights", "mutual")}
        return replace(self, **{name: cells[kept] for name, cells in columns.items() if cells is not None})

    def with_reverse_of(self, mutual: np.ndarray) -> "Arcs":
        back = mutual & (self.listeners != self.speakers)
        return replace(
            self,
            listeners=np.concatenate([self.listeners, self.speakers[back]]),
            speakers=np.concatenate([self.speakers, self.listeners[back]]),
            weights=None if self.weights is None else np.concatenate([self.weights, self.weights[back]]),
            directed=True,
        )

    def describe(self, link: int) -> str:
        listener, speaker = (self.ids[int(ends[link])] for ends in (self.listeners, self.speakers))
        return f"the link {listener!r} → {speaker!r} of {self.name}"

    def saw(self, **facts: Any) -> None:
        self.choices["seen"] = self.choices.get("seen", {}) | facts


def total(count: SupportsInt, rank: Rank) -> Collective[int]:
    return sum((yield from all_gather(int(count), rank)))


def check_node_count(nodes: int, name: str) -> None:
    """Before anything is allocated for the nodes that a header claims."""
    if nodes > MOST_NODES:
        raise InputError(f"{name} declares {nodes:,} nodes; the limit is {MOST_NODES:,}. Check its header.")
    require_memory(64 * nodes, f"{name}, which declares {nodes:,} nodes,", "Check its header.")


def check_weights(weights: np.ndarray, describe: Callable[[int], str]) -> None:
    if len(weights) == 0 or (weights.min() >= LIGHTEST and weights.max() <= HEAVIEST):
        return
    for link in np.flatnonzero(~((weights == 0) | ((weights >= LIGHTEST) & (weights <= HEAVIEST))))[:1]:
        weight, where = weights[link], describe(link)
        if np.isnan(weight):
            raise InputError(
                f"The weight of {where} is missing. Fill it in, remove that link, "
                "or set graph.weight = false."
            )
        if weight < 0:
            raise InputError(
                f"The weight of {where} is negative ({weight:g}). A weight is a share of attention: "
                "remove the negative links, or set graph.weight = false to count every link alike."
            )
        raise InputError(
            f"The weight of {where} is {weight:g}. Rescale the weights to {LIGHTEST:g} … {HEAVIEST:g}."
        )


def build(arcs: Arcs, options: GraphOptions, threads: int) -> Graph:
    if arcs.ids.is_empty():
        raise InputError(f"{arcs.name} is empty: it has no nodes.")
    if arcs.weights is not None:
        check_weights(arcs.weights, arcs.describe)
    graph = run_alone(build_rows(arcs, len(arcs.ids), options, Rank(threads=threads), _all_rows))
    graph.ids = None if are_agent_numbers(arcs.ids, 0) else arcs.ids.alias("node")
    graph.attributes = arcs.of_nodes
    return graph


def are_agent_numbers(ids: pl.Series, first: int) -> bool:
    """Whether sorted, distinct ids count up from `first`."""
    return ids.is_empty() or (ids.dtype.is_integer() and (ids[0], ids[-1]) == (first, first + len(ids) - 1))


def build_rows(
    arcs: Arcs,
    nodes: int,
    options: GraphOptions,
    rank: Rank,
    gather: Callable[[Arcs, bool], Collective[tuple[Arcs, range | None]]],
) -> Collective[Graph]:
    """One partition's rows, from its share of the arcs.

    `gather(arcs, both_ways)` trades that share for the arcs that touch the partition's rows, and those rows.
    """
    _check_all_used(arcs, options)
    notes = list(arcs.notes)
    if arcs.weights is not None:
        weightless = np.flatnonzero(arcs.weights == 0)
        if count := (yield from total(np.sum(arcs.listeners[weightless] != arcs.speakers[weightless]), rank)):
            notes.append(f"Left out {counted(count, 'link')} of weight 0.")
    if arcs.mutual is not None:
        count = yield from total(np.count_nonzero(arcs.mutual), rank)
        if count < (yield from total(len(arcs.mutual), rank)):
            arcs = arcs.with_reverse_of(arcs.mutual) if count else replace(arcs, directed=True)
        elif count:
            arcs = replace(arcs, directed=False)
    if options.directed and arcs.directed is False:
        raise InputError(f"{arcs.name} declares its links undirected. Remove graph.directed = true.")
    directed = next(
        (said for said in (options.directed, arcs.directed, arcs.assumed_directed) if said is not None), None
    )
    if options.reverse:
        arcs = replace(arcs, listeners=arcs.speakers, speakers=arcs.listeners)
    # An undirected graph may list each link once or in both directions; its weights are the same either way.
    listed_once = directed is False
    if listed_once and arcs.weights is not None:
        listed_once = not (yield from _mirrors_itself(arcs.listeners, arcs.speakers, arcs.weights, rank))
    arcs, rows = yield from gather(arcs, listed_once)
    graph = from_arcs(
        nodes,
        arcs.listeners,
        arcs.speakers,
        arcs.weights,
        both_ways=listed_once,
        threads=rank.threads,
        rows=rows,
    )
    if directed is None:
        listeners = np.repeat(graph.agents, np.diff(graph.starts))
        if not (yield from _mirrors_itself(listeners, graph.speakers, None, rank)):
            raise InputError(
                f"{arcs.name} does not say whether it is directed, and its links are not symmetric. Set "
                "graph.directed = true if a link u,v means that u listens to (follows) v, with "
                "graph.reverse = true if v listens to u; or graph.directed = false if every link "
                "goes both ways."
            )
    if len(set().union(*(yield from all_gather(_extreme_weights(graph), rank)))) <= 1:
        graph.weights = graph.loop_weights = None
    given = options.model_dump(include={"placeholders", "fold_ids", "drop_missing"}, exclude_none=True)
    graph.choices = given | arcs.choices | {"directed": directed is not False, "reverse": options.reverse}
    graph.notes = notes
    return graph


def _check_all_used(arcs: Arcs, options: GraphOptions) -> None:
    for name in _NEVER_IGNORED:
        given = getattr(options, name)
        if given not in (None, False, "all") and name not in arcs.choices:
            raise InputError(
                f"{options.setting(name, given)} has nothing to choose in {arcs.name}, which is read as "
                f"{arcs.choices['format']}. Remove it, or set graph.format."
            )


def _all_rows(arcs: Arcs, both_ways: bool) -> Collective[tuple[Arcs, None]]:
    yield from ()
    return arcs, None


def _extreme_weights(graph: Graph) -> set[float]:
    if graph.weights is None or graph.loop_weights is None:
        return set()
    given = graph.weights, graph.loop_weights[~np.isnan(graph.loop_weights)]
    return {float(extreme(weights)) for weights in given if len(weights) for extreme in (np.min, np.max)}


def _mirrors_itself(
    listeners: np.ndarray, speakers: np.ndarray, weights: np.ndarray | None, rank: Rank
) -> Collective[bool]:
    words = np.empty(0, np.uint32) if weights is None else weights.astype(np.float32).view(np.uint32)
    own = _asymmetry(frozen(listeners, np.uint32), frozen(speakers, np.uint32), frozen(words))
    return (yield from total(int(own), rank)) % 2**64 == 0


@kernel
def _asymmetry(listeners: np.ndarray, speakers: np.ndarray, weight_bits: np.ndarray) -> np.uint64:
    """A sum of hashes in which each link cancels its mirror image."""
    hashes = np.uint64(0)
    for link in range(len(listeners)):
        one, other = np.uint64(listeners[link]), np.uint64(speakers[link])
        weight = np.uint64(weight_bits[link]) if len(weight_bits) else np.uint64(0)
        hashes += subkey(subkey(one << np.uint64(32) | other, 0), weight)
        hashes -= subkey(subkey(other << np.uint64(32) | one, 0), weight)
    return hashes
