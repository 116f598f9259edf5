"""Run one scenario with seed after seed."""

import pickle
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
        policy = scenario.policy.model_copy(update={"rule": _afresh(scenario.policy.rule)})
        scenario, spare = scenario.model_copy(update={"policy": policy}), None
    run = (
        spare.restart(seed, groups)
        if spare
        else Run.in_memory(scenario, seed, graph, threads, groups, **options)
    )
    return run.advance()


def _afresh(rule: Any) -> Any:
    """A copy with all that it reads, so that what it remembers of one run cannot reach the next."""
    from distsim.usercode.copying import private_copy
    from distsim.usercode.packing import pack

    try:
        packed = pack(rule)
    except (pickle.PicklingError, TypeError):  # it holds a lock or an open file, which the copy will share
        return private_copy(rule, is_rule=False)
    return pickle.loads(packed)
