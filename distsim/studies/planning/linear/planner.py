"""The picks, the harm and the exposure that the linear forecast gives."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, cast

import numpy as np

from distsim.scenarios.scenario import Scenario
from distsim.studies.planning.linear.averaging import AveragingMatrix
from distsim.studies.planning.linear.choosing import choose
from distsim.studies.planning.linear.expectations import DRAWS, expect
from distsim.studies.planning.linear.forecast import Forecast
from distsim.studies.planning.linear.harm import exposure_and_harm
from distsim.studies.planning.situation import Situation

_LARGEST_FAIR_ERROR = 0.05


class LinearPlanner:
    def __init__(self, situation: Situation) -> None:
        self.situation, self._scenario = situation, _with_means_for_columns(situation)
        self.matrix = AveragingMatrix(situation, cast(float | None, self._scenario.graph.self_weight))

    @cached_property
    def baseline(self) -> Forecast:
        """With nothing done."""
        return self._forecast(None)

    def choose(self, count: int, rivals: Iterable[np.ndarray] = ()) -> list[int]:
        """Best first. This search needs no `rivals` to start from."""
        return choose(self.situation.candidates(count), count, self._baselines())

    def exposure_and_harm(self) -> tuple[np.ndarray, np.ndarray]:
        return exposure_and_harm(self.baseline, self.situation.conspirators)

    def _baselines(self) -> list[Forecast]:
        """The mean forecast or, where it misleads, several draws of what each agent can tell apart.

        It misleads when many agents learn alone, or from a few who do: their blind spots never average out.
        """
        mean, signals = self.baseline, self._scenario.signals
        if any(given is not None for given in (signals.tables, signals.means, signals.model)):
            return [mean]
        first = self._forecast(0)
        if abs(first.gain_over(mean)) <= _LARGEST_FAIR_ERROR * np.count_nonzero(mean.measured):
            return [mean]
        return [first, *map(self._forecast, range(1, DRAWS // 2 if self.matrix.is_large else DRAWS))]

    def _forecast(self, draw: int | None) -> Forecast:
        situation = self.situation
        expected = expect(self._scenario, situation.graph, situation.groups, draw)
        return Forecast(self.matrix, expected, [], situation.removing)


def _with_means_for_columns(situation: Situation) -> Scenario:
    def replaced(table: Any, names: list[str], value: float) -> Any:
        name, *rest = names
        if isinstance(table, dict):  # of campaigns, whose names may hold dots
            return table | {(key := ".".join(names[:-1])): replaced(table[key], names[-1:], value)}
        return table.model_copy(update={name: replaced(getattr(table, name), rest, value) if rest else value})

    scenario = situation.scenario
    for key, column in scenario.columns.items():
        if not key.startswith("model."):
            mean = float(np.mean(situation.attributes.numbers(key, column)))
            scenario = replaced(scenario, key.split("."), mean)
    return scenario
