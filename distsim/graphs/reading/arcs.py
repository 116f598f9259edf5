"""What every format is read into, and the rules on direction and weight that make it a graph."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from distsim.collective import Collective, Place, run_alone, share
from distsim.compiled.jit import kernel
from distsim.compiled.random import subkey
from distsim.errors import InputError
from distsim.graphs.adjacency import Graph
from distsim.graphs.arrays import frozen
from distsim.graphs.building import from_arcs
from distsim.graphs.reading.numbering import number_ids
from distsim.graphs.settings import MOST_NODES
from distsim.machine import require_memory

MAX_DEPTH = 100
"""How deeply GraphML and GML may nest."""
LIGHTEST, HEAVIEST = 1e-30, 1e30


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

    def with_mutual(self, mutual: np.ndarray) -> "Arcs":
        """Declare, link by link, which go both ways."""
        if mutual.all() or not mutual.any():
            return replace(self, directed=not mutual[0] if len(mutual) else None)
        return self.with_reverse_of(mutual)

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


def among_nodes(name: str, nodes: pl.Series, ends: np.ndarray, weights: list | None, threads: int) -> Arcs:
    """Links between listed nodes. The two rows of `ends` are positions in `nodes`, whose ids are distinct."""
    ids, (numbers,) = number_ids([nodes], threads)
    if len(ids) < len(nodes) or ids.has_nulls():
        alike = nodes.filter(
            pl.Series(numbers).is_duplicated() | (nodes.cast(pl.String).str.strip_chars() == "")
        )
        raise InputError(
            f"The node id {alike[0]!r} of {name} is empty or repeated. Give each node its own id."
        )
    arcs = Arcs(name, ids, numbers[ends[0]], numbers[ends[1]])
    if weights is not None and any(weight is not None for weight in weights):
        try:
            arcs.weights = np.array(
                [1 if weight is None else weight for weight in weights], np.float64, ndmax=1
            )
        except (TypeError, ValueError) as error:
            raise InputError(f"A weight in {name} is not a number ({error}). Correct or remove it.") from None
    return arcs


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
            raise InputError(f"The weight of {where} is missing. Fill it in, or remove that link.")
        if weight < 0:
            raise InputError(
                f"The weight of {where} is negative ({weight:g}). A weight is a share of attention: "
                "remove the negative links, or the weights."
            )
        raise InputError(
            f"The weight of {where} is {weight:g}. Rescale the weights to {LIGHTEST:g} … {HEAVIEST:g}."
        )


def build(arcs: Arcs, directed: bool | None, reverse: bool, threads: int) -> Graph:
    if arcs.ids.is_empty():
        raise InputError(f"{arcs.name} is empty: it has no nodes.")
    if arcs.weights is not None:
        check_weights(arcs.weights, arcs.describe)
    graph = run_alone(build_rows(arcs, len(arcs.ids), directed, reverse, Place(threads=threads), _all_rows))
    graph.ids = None if are_agent_numbers(arcs.ids, 0) else arcs.ids.alias("node")
    return graph


def are_agent_numbers(ids: pl.Series, first: int) -> bool:
    """Whether sorted, distinct ids count up from `first`."""
    return ids.is_empty() or (ids.dtype.is_integer() and (ids[0], ids[-1]) == (first, first + len(ids) - 1))


def build_rows(
    arcs: Arcs,
    nodes: int,
    directed: bool | None,
    reverse: bool,
    place: Place,
    gather: Callable[[Arcs, bool], Collective[tuple[Arcs, range | None]]],
) -> Collective[Graph]:
    """One partition's rows, from its share of the arcs.

    `gather(arcs, both_ways)` trades that share for the arcs that touch the partition's rows, and those rows.
    """
    if directed and arcs.directed is False:
        raise InputError(f"{arcs.name} declares its links undirected. Remove graph.directed = true.")
    directed = next(
        (said for said in (directed, arcs.directed, arcs.assumed_directed) if said is not None), None
    )
    if reverse:
        arcs = replace(arcs, listeners=arcs.speakers, speakers=arcs.listeners)
    # An undirected graph may list each link once or in both directions; its weights are the same either way.
    listed_once = directed is False
    if listed_once and arcs.weights is not None:
        listed_once = not (yield from _mirrors_itself(arcs.listeners, arcs.speakers, arcs.weights, place))
    arcs, rows = yield from gather(arcs, listed_once)
    graph = from_arcs(
        nodes,
        arcs.listeners,
        arcs.speakers,
        arcs.weights,
        both_ways=listed_once,
        threads=place.threads,
        rows=rows,
    )
    if directed is None:
        listeners = np.repeat(graph.agents, np.diff(graph.starts))
        if not (yield from _mirrors_itself(listeners, graph.speakers, None, place)):
            raise InputError(
                f"{arcs.name} does not say whether it is directed, and its links are not symmetric. Set "
                "graph.directed = true if a link u,v means that u listens to (follows) v, with "
                "graph.reverse = true if v listens to u; or graph.directed = false if every link "
                "goes both ways."
            )
    if len(set().union(*(yield from share(_extreme_weights(graph), place)))) <= 1:
        graph.weights = graph.loop_weights = None
    return graph


def _all_rows(arcs: Arcs, both_ways: bool) -> Collective[tuple[Arcs, None]]:
    yield from ()
    return arcs, None


def _extreme_weights(graph: Graph) -> set[float]:
    if graph.weights is None or graph.loop_weights is None:
        return set()
    given = graph.weights, graph.loop_weights[~np.isnan(graph.loop_weights)]
    return {float(extreme(weights)) for weights in given if len(weights) for extreme in (np.min, np.max)}


def _mirrors_itself(
    listeners: np.ndarray, speakers: np.ndarray, weights: np.ndarray | None, place: Place
) -> Collective[bool]:
    words = np.empty(0, np.uint32) if weights is None else weights.astype(np.float32).view(np.uint32)
    own = _asymmetry(frozen(listeners, np.uint32), frozen(speakers, np.uint32), frozen(words))
    return sum((yield from share(int(own), place))) % 2**64 == 0


@kernel
def _asymmetry(listeners: np.ndarray, speakers: np.ndarray, weight_bits: np.ndarray) -> np.uint64:
    """A sum of hashes in which each link cancels its mirror image."""
    total = np.uint64(0)
    for link in range(len(listeners)):
        one, other = np.uint64(listeners[link]), np.uint64(speakers[link])
        weight = np.uint64(weight_bits[link]) if len(weight_bits) else np.uint64(0)
        total += subkey(subkey(one << np.uint64(32) | other, 0), weight)
        total -= subkey(subkey(other << np.uint64(32) | one, 0), weight)
    return total
