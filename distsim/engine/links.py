"""One partition's links: as they are read, as the other partitions see them, and as they move."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from distsim.collective import Collective, Rank, all_gather
from distsim.graphs.adjacency import Graph
from distsim.graphs.editing import spelt_out
from distsim.graphs.halo import Halo, plan_halo
from distsim.graphs.layout import Ownership
from distsim.graphs.routing import everyones
from distsim.graphs.shared_rewiring import prepare_partition, rewire_partition
from distsim.graphs.unfollowing import unfollow
from distsim.models.interface import Model
from distsim.scenarios.matching import node_ids
from distsim.scenarios.scenario import Scenario


def links_move(scenario: Scenario) -> bool:
    """By themselves, from tick to tick."""
    return bool(scenario.rewiring.fraction or scenario.unfollowing.rate)


class PartitionLinks:
    """The graph that it is given stays as it is."""

    def __init__(
        self, graph: Graph, layout: Ownership, rank: Rank, scenario: Scenario, is_kept: bool
    ) -> None:
        """Unless the links `is_kept` or move, their speakers' numbers make way for the slots of the halo."""
        self.move = links_move(scenario)
        self._is_kept = is_kept or self.move
        self.graph = replace(graph, speakers=graph.speakers.copy()) if self.move else graph
        self.layout, self._rank, self._scenario = layout, rank, scenario
        self.halo = Halo.empty(self.graph)
        self._rewiring: Any = None

    def plan(self, seed: int) -> Collective[None]:
        """With the other partitions."""
        self.halo = yield from plan_halo(self.graph, self.layout, self._rank, keep_speakers=self._is_kept)
        if fraction := self._scenario.rewiring.fraction:
            self._rewiring = yield from prepare_partition(self.graph, fraction, seed, self._rank)

    def plan_again(self) -> Collective[None]:
        """After they have moved. The slots stay where the compiled stages look for them."""
        halo = yield from plan_halo(self.graph, self.layout, self._rank, keep_speakers=True)
        self.halo.slots[:] = halo.slots
        self.halo = replace(halo, slots=self.halo.slots)

    def release(self) -> None:
        """Free the memory of links of which the stages have their own copy, if nothing else needs them."""
        if not self._is_kept:
            nothing, weights = np.zeros(0, np.uint32), self.graph.weights
            self.graph = replace(
                self.graph, speakers=nothing, weights=None if weights is None else np.zeros(0, np.float32)
            )
            self.halo = replace(self.halo, slots=nothing)

    def rewire(self, tick: int) -> Collective[int]:
        """Together with the other partitions. Returns the swaps that were refused."""
        return rewire_partition(self.graph, self._rewiring, tick, self._rank)

    def unfollow(
        self, model: Model, believed: np.ndarray, stated: np.ndarray, seed: int, tick: int
    ) -> Collective[int]:
        how = self._scenario.unfollowing
        rate, distance = (
            model.numbers(f"unfollowing.{key}", getattr(how, key)) for key in ("rate", "distance")
        )
        heard = yield from everyones(stated, self.graph, self._rank)
        rules = rate, distance, how.replacement
        return (yield from unfollow(self.graph, self.layout, believed, heard, *rules, seed, tick, self._rank))

    @property
    def count(self) -> int:
        graph = self.graph
        return len(graph.agents) * (graph.nodes - 1) if graph.complete else int(graph.starts[-1])

    @property
    def cut(self) -> int:
        rows = len(self.graph.agents)
        return rows * (self.graph.nodes - rows) if self.graph.complete else self.halo.cut_links


def links_table(graph: Graph, rank: Rank) -> Collective[pl.DataFrame]:
    """This partition's, by the user's ids: who listens, to whom, and with any weight."""
    graph = spelt_out(graph)
    listeners = node_ids(graph, slice(None)).gather(
        np.repeat(np.arange(len(graph.agents)), np.diff(graph.starts))
    )
    speakers = pl.Series(graph.speakers).cast(pl.Int64)
    if graph.ids is not None:
        pieces = yield from all_gather((graph.agents, graph.ids), rank)
        order = np.concatenate([agents for agents, _ in pieces]).argsort(kind="stable")
        speakers = pl.concat([ids for _, ids in pieces]).gather(order).gather(speakers)
    weights = {} if graph.weights is None else {"weight": graph.weights.copy()}
    return pl.DataFrame({"source": listeners, "target": speakers, **weights})
