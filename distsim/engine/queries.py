"""What a run asks of its paused partitions. Each is a collective, whether or not it needs the others."""

from typing import Any

import numpy as np
import polars as pl

from distsim.collective import Collective
from distsim.engine.links import links_table
from distsim.engine.partition import Partition


def nothing(partition: Partition) -> Collective[None]:
    yield from ()


def agents(partition: Partition) -> Collective[pl.DataFrame]:
    yield from ()
    return partition.pause.agents(slice(None))


def links(partition: Partition) -> Collective[pl.DataFrame]:
    return links_table(partition.links.graph, partition.rank)


def sums(partition: Partition, first_tick: int) -> Collective[tuple[Any, Any, np.ndarray]]:
    yield from ()
    rows = partition.sums.by_tick[first_tick : partition.tick + 1]
    return partition.sums.columns, partition.categories, rows.copy()


def beliefs_in_truth(partition: Partition) -> Collective[np.ndarray]:
    yield from ()
    exact = partition.model.belief_in_truth(partition.stepper.snapshot(partition.tick), partition.tick)
    return (partition.beliefs()[0] if exact is None else exact)[partition.members.is_measured()]
