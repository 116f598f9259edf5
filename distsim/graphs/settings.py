"""The `[graph]` table of a scenario."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from distsim.graphs.options import GraphOptions
from distsim.per_agent import PerAgent

KEYS_OF_ANY_GRAPH = {*GraphOptions.model_fields, "self_weight", "partitioner"}
MOST_NODES = 2**32 - 2
_SYNTHETIC_KEYS = ("kind", "nodes", "mean_degree", "shortcuts", "blocks", "mixing", "shuffled")


class GraphSettings(GraphOptions):
    """A synthetic graph or, when `path` is given, a file. A kind ignores the keys of other kinds."""

    kind: Literal["erdos-renyi", "complete", "barabasi-albert", "watts-strogatz", "block-model"] = (
        "erdos-renyi"
    )
    nodes: int = Field(1000, ge=1, le=MOST_NODES)
    mean_degree: float = Field(10, ge=0)
    shortcuts: float = Field(0.1, ge=0, le=1)
    """Watts–Strogatz: the chance that a link of the ring leads somewhere random instead."""
    blocks: int | tuple[int, ...] = 4
    """Block model: how many equal blocks, or each one's size."""
    mixing: float = Field(0.1, ge=0, le=1)
    """Block model: the expected share of links that join different blocks."""
    shuffled: bool = False
    """Block model: number the agents at random, rather than block by block."""

    path: str | None = None

    self_weight: Annotated[float | str | None, PerAgent(ge=0, lt=1)] = None
    partitioner: Literal["auto", "ranges", "metis"] = "auto"

    @property
    def reading(self) -> dict[str, Any]:
        """The keywords for `read_graph`."""
        return {key: getattr(self, key) for key in GraphOptions.model_fields}

    @property
    def expected_links(self) -> float:
        """How many links the synthetic graph stores, on average. A mutual link is stored twice."""
        return 0 if self.kind == "complete" else self.nodes * self.degree

    @property
    def degree(self) -> float:
        """The mean degree, which is the most possible when the graph is too small for the default."""
        return min(self.mean_degree, self.nodes - 1)

    @property
    def pairs_inside_blocks(self) -> int:
        """Ordered pairs of agents who share a block."""
        if isinstance(self.blocks, tuple):
            return sum(size * (size - 1) for size in self.blocks)
        size, larger = divmod(self.nodes, self.blocks)
        return self.blocks * size * (size - 1) + 2 * larger * size

    @property
    def block_chances(self) -> tuple[float, float]:
        """The chance of a link within a block, and between blocks."""
        inside = self.pairs_inside_blocks
        across = self.nodes * (self.nodes - 1) - inside
        mixing = self.mixing if inside and across else float(not inside)
        links = self.expected_links
        return links * (1 - mixing) / max(inside, 1), links * mixing / max(across, 1)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.path is not None:
            # Resolved settings spell every default out, so only a changed value is a conflict.
            for key in _SYNTHETIC_KEYS:
                if getattr(self, key) != GraphSettings.model_fields[key].default:
                    raise ValueError(f"graph.{key} describes a synthetic graph: remove it or graph.path.")
        elif self.kind != "complete":
            self._check_degree()
            if self.kind == "block-model":
                self._check_blocks()
        return self

    def _check_degree(self) -> None:
        is_default = self.mean_degree == GraphSettings.model_fields["mean_degree"].default
        if self.mean_degree > self.nodes - 1 and not is_default:
            raise ValueError(
                f"graph.mean_degree = {self.mean_degree:g} is impossible among {self.nodes:,} nodes: "
                f"use at most {self.nodes - 1:,}, or raise graph.nodes."
            )
        if self.kind in ("barabasi-albert", "watts-strogatz") and (
            self.mean_degree % 2 or not self.mean_degree
        ):
            raise ValueError(
                f"graph.mean_degree = {self.mean_degree:g} does not suit a {self.kind} graph, where each "
                "node brings half that many links: use an even number, such as 10."
            )

    def _check_blocks(self) -> None:
        if isinstance(self.blocks, int):
            if not 1 <= self.blocks <= self.nodes:
                raise ValueError(f"graph.blocks = {self.blocks} must be from 1 to graph.nodes.")
        elif sum(self.blocks) != self.nodes or min(self.blocks) < 1:
            raise ValueError(
                f"The sizes in graph.blocks must be positive and add up to graph.nodes = {self.nodes:,}; "
                f"they add up to {sum(self.blocks):,}."
            )
        inside, across = self.block_chances
        if max(inside, across) > 1 + 1e-9:
            where, fix = ("within", "raise") if inside > across else ("between", "lower")
            raise ValueError(
                f"graph.mean_degree = {self.mean_degree:g} needs more links {where} blocks than there are "
                f"pairs of nodes: lower it, {fix} graph.mixing, or change graph.blocks."
            )
