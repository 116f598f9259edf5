"""A scenario as a Ray Tune trainable."""

from collections.abc import Callable, Mapping
from typing import Any

from distsim.scenarios.loading import ScenarioSource, read_settings
from distsim.settings import dotted
from distsim.studies.sweeps.api import sweep


def trainable(scenario: ScenarioSource = None, *, replicates: int = 100) -> Callable[..., dict[str, Any]]:
    """A function for `tune.Tuner`, whose search space is the scenario's dotted keys.

    A trial runs the same replicates as every other, on one core, and reports a row of a sweep's summary.
    To give it a graph or agents in memory, wrap it: `tune.with_parameters(trainable(...), graph=graph)`.
    """
    settings = read_settings(scenario)

    def simulate_replicates(
        config: Mapping[str, Any], graph: Any = None, agents: Any = None
    ) -> dict[str, Any]:
        study = {**settings, "sweep": {"replicates": replicates}}
        result = sweep(study, overrides=dotted(dict(config)), graph=graph, agents=agents, threads=1)
        return result.points.row(0, named=True)

    return simulate_replicates
