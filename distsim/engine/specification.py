"""What every partition of a run is asked to do."""

from dataclasses import dataclass

import numpy as np

from distsim.engine.aggregation.routes import Route
from distsim.jobs.folder import ResultFolder
from distsim.scenarios.scenario import Scenario


@dataclass(frozen=True)
class RunSpecification:
    scenario: Scenario
    seed: int
    folder: ResultFolder | None = None
    checkpoint_every: int | None = None
    """None leaves it to the clock; 0 turns checkpoints off."""
    is_retracing: bool = False
    """The folder already has these ticks: it is only read."""
    is_held: bool = False
    """By the user, who may intervene."""
    records: bool = True
    """False for a run that gives only its measures, as in a sweep."""
    first_measured_tick: int = 0
    keeps_beliefs: bool = False
    """For `Run.beliefs_in_truth`."""
    unmeasured: np.ndarray | None = None
    """Agents who act as they would, but are left out of the measures. For one partition only."""
    route: Route | None = None
    """For checks: the way through memory to take if the model allows it, in place of the fastest."""

    @property
    def is_open(self) -> bool:
        return self.is_held or self.scenario.policy.rule is not None
