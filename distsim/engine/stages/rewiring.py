"""Rewire a whole graph after each tick, without leaving compiled code."""

from functools import cache
from typing import Any

import numba
import numpy as np

from distsim.graphs.adjacency import Graph
from distsim.graphs.rewiring import prepare, rewire
from distsim.models.block import REFUSED_SWAPS, StageKind, stage


def rewiring_values(graph: Graph, fraction: float, seed: int) -> dict[str, Any]:
    return {"starts": graph.starts, "speakers": graph.speakers, **prepare(graph, fraction, seed)._asdict()}


@cache
def rewiring_stage() -> StageKind:
    nobody = Graph(1, np.zeros(1, np.uint32), np.zeros(2, np.int64), np.zeros(0, np.uint32))

    @stage(**{name: numba.typeof(value) for name, value in rewiring_values(nobody, 0, 0).items()})
    def rewire_after_tick(parameters: Any, block: Any) -> bool:
        refused = rewire(parameters.starts, parameters.speakers, parameters, block.tick)
        block.sums[block.tick % len(block.sums), REFUSED_SWAPS] += refused
        return True

    return rewire_after_tick
