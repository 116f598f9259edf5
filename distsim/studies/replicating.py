"""Run one scenario with seed after seed."""

from typing import Any

import numpy as np

from distsim.engine.run import Run
from distsim.graphs.adjacency import Graph
from distsim.scenarios.scenario import Scenario


def run_replicate(
    scenario: Scenario,
    seed: int,
    graph: Graph | None,
    threads: int,
    spare: Run | None = None,
    groups: np.ndarray | None = None,
    **options: Any,
) -> Run:
    """To its last tick. Building a run costs more than a small one does, so an earlier one is reused."""
    if scenario.policy.rule is not None:
        from distsim.usercode.packing import afresh

        policy = scenario.policy.model_copy(update={"rule": afresh(scenario.policy.rule)})
        scenario, spare = scenario.model_copy(update={"policy": policy}), None
    run = (
        spare.restart(seed, groups)
        if spare
        else Run.in_memory(scenario, seed, graph, threads, groups, **options)
    )
    return run.advance()
