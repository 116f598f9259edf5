"""The picks, the harm and the exposure that samples of a cascade give."""

from collections.abc import Iterable

import numpy as np

from distsim.errors import InputError
from distsim.machine import require_memory
from distsim.models.catalogue import model_of
from distsim.scenarios.roles import REGULAR
from distsim.studies.planning.cascade.choosing import BlockerSearch
from distsim.studies.planning.cascade.sampling import CascadeSampler
from distsim.studies.planning.situation import Situation

_BYTES_PER_AGENT, _BYTES_PER_LINK = 80, 13  # on each thread, if every link is live


class CascadePlanner:
    def __init__(self, situation: Situation) -> None:
        self.situation, scenario, graph = situation, situation.scenario, situation.listeners
        needed = situation.threads * (_BYTES_PER_AGENT * graph.nodes + _BYTES_PER_LINK * len(graph.speakers))
        require_memory(needed, "Sampling this cascade", "Use fewer --threads, or a smaller graph.")
        starts = np.array([0, *(min(group.start, scenario.ticks + 1) for group in scenario.groups.values())])
        first_ticks = np.zeros(graph.nodes, np.int64)
        first_ticks[situation.conspirators] = starts[situation.groups[situation.conspirators]]
        self.sampler = CascadeSampler(
            graph,
            self._chance("transmission"),
            self._chance("recovery"),
            first_ticks,
            situation.groups == REGULAR,
            scenario.ticks,
            np.random.default_rng([scenario.seed, 3]).integers(2**63, dtype=np.uint64),
            situation.threads,
        )
        self._search = BlockerSearch(self.sampler)

    def choose(self, count: int, rivals: Iterable[np.ndarray] = ()) -> list[int]:
        """Best first. `rivals` are further choices to start from."""
        return self._search.choose(self.situation.candidates(count), count, rivals)

    def exposure_and_harm(self) -> tuple[np.ndarray, np.ndarray]:
        """Exposure is the chance of being converted, and counts as the harm of the first seed to come."""
        baseline, regular = self._search.baseline, np.count_nonzero(self.sampler.is_regular)
        return baseline.exposure, baseline.carried[self.situation.conspirators] / regular

    def _chance(self, name: str) -> float | np.ndarray:
        scenario = self.situation.scenario
        if name not in (model := model_of(scenario)).parameters or getattr(scenario.model, name) is None:
            raise InputError(
                f"The model {model.__name__} declares a reverse-reachable forecast, which needs its "
                f"parameter {name!r}. Add that, or remove the forecast."
            )
        value = getattr(scenario.model, name)
        return self.situation.attributes.numbers(f"model.{name}", value)
