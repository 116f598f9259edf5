"""What every partition of a run is asked to do."""

import pickle
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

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

    def without_folder(self) -> Self:
        return replace(self, folder=None, checkpoint_every=None, is_retracing=False)

    def with_code_as_it_is_now(self) -> Self:
        """Interventions and forks bind a user's rules again, and must not see a global that has changed."""
        tables = {}
        for table, key in ("learning", "rule"), ("pooling", "rule"), ("signals", "model"), ("model", "name"):
            settings = getattr(self.scenario, table)
            if not isinstance(code := getattr(settings, key), str | None):
                from distsim.usercode.packing import pack

                with suppress(TypeError, pickle.PicklingError):  # what holds a lock or a file stays shared
                    tables[table] = settings.model_copy(update={key: pickle.loads(pack(code))})
        return replace(self, scenario=self.scenario.model_copy(update=tables))
