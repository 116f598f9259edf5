"""What is known of each agent: the columns of the agents table, and the graph's node attributes."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from distsim.collective import Collective, Rank, all_gather
from distsim.errors import InputError
from distsim.graphs.adjacency import Graph
from distsim.scenarios.scenario import Scenario


@dataclass
class Attributes:
    """Of one partition's agents, in the order of their rows."""

    frame: pl.DataFrame = field(default_factory=pl.DataFrame)
    notes: list[str] = field(default_factory=list)

    def numbers(self, key: str, value: float | str) -> float | np.ndarray:
        """A setting's number, or the float64 numbers of the `Column` that it names."""
        if not isinstance(value, str):
            return value
        if value not in self.frame.columns:
            raise InputError(f"{key} names the column {value!r}, which the agents lack.")
        return self.frame[value].cast(pl.Float64).to_numpy()

    def categories(self, key: str, column: str, rank: Rank) -> Collective[tuple[pl.Series, np.ndarray]]:
        """The column's values in all partitions, sorted, and each own agent's place among them as uint32."""
        values = pl.concat((yield from all_gather(self.frame[column].unique(), rank))).unique().sort()
        return values, values.search_sorted(self.frame[column]).to_numpy().astype(np.uint32)


def attributes_of(scenario: Scenario, seed: int, graph: Graph, rank: Rank) -> Collective[Attributes]:
    yield from ()
    return Attributes()
