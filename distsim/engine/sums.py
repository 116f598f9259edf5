"""What a run adds up at each tick, as integers, and the measures that follow from it."""

import numpy as np

from distsim.compiled.jit import brief_kernel
from distsim.engine.stages.measures import AGENTS, MEANS, SQUARES, UNIT
from distsim.graphs.echo_chamber import ECHO_SUMS, echo_correlation
from distsim.models.block import REFUSED_SWAPS
from distsim.models.catalogue import model_of
from distsim.scenarios.scenario import Scenario

UNFOLLOWS = REFUSED_SWAPS + 1
_MOST_TICKS_AT_ONCE = 1024
_RESOLUTION = 4 / UNIT  # a smaller variance may be the rounding of the sums
_LARGEST_RING = 2**18


def has_echo_chamber(scenario: Scenario) -> bool:
    return scenario.record.echo_chamber or bool(scenario.unfollowing.rate)


def measure_names(scenario: Scenario) -> tuple[str, ...]:
    """The measures that sum a run up, without the further ones that `record` asks for."""
    return *model_of(scenario).measures, "polarisation", *["echo_chamber"] * has_echo_chamber(scenario)


class SumColumns:
    """After the counts of events come the tally of all regular agents, and one for each category."""

    def __init__(self, scenario: Scenario, categories: int = 0) -> None:
        model = model_of(scenario)
        self.names, self._main = model.recorded_measures(scenario), len(model.measures)
        self.categories, self.has_echo = categories, has_echo_chamber(scenario)
        self.tally = UNFOLLOWS + 1
        self.tally_width = MEANS + len(self.names) + ECHO_SUMS * self.has_echo
        self.width = self.tally + self.tally_width * (1 + categories)

    def tallies(self, sums: np.ndarray) -> np.ndarray:
        """A view as [tick, everyone and then each category, column]."""
        return sums[:, self.tally :].reshape(len(sums), 1 + self.categories, self.tally_width)

    def means(self, tallies: np.ndarray, only_main: bool = False) -> np.ndarray:
        """From [row, column] to [row, measure]: the model's, polarisation, and any echo chamber."""
        count = self._main if only_main else len(self.names)
        means = np.empty((len(tallies), count + 1 + self.has_echo))
        _divide(tallies, count, means)
        if self.has_echo:
            means[:, -1] = echo_correlation(tallies[:, -ECHO_SUMS:])
        return means

    def from_older_format(self, stored: np.ndarray, agents: int) -> np.ndarray:
        """Formats 1 and 2 held each measure's sum and then the refused swaps, over a fixed set of agents."""
        sums = np.zeros((len(stored), self.width), np.int64)
        everyone = self.tallies(sums)[:, 0]
        everyone[:, AGENTS], everyone[:, SQUARES] = agents, _UNKNOWN
        everyone[:, MEANS : MEANS + len(self.names)], sums[:, REFUSED_SWAPS] = stored[:, :-1], stored[:, -1]
        return sums


_UNKNOWN = -1


class Sums:
    """One partition's, by tick. Each thread adds to a ring of its own, which `collect` empties."""

    def __init__(self, columns: SumColumns, ticks: int, threads: int) -> None:
        self.columns = columns
        self.by_tick = np.zeros((ticks + 1, columns.width), np.int64)
        self.most_ticks_at_once = max(1, min(ticks, _MOST_TICKS_AT_ONCE, _LARGEST_RING // columns.width))
        self.rings = np.zeros((threads, self.most_ticks_at_once + 1, columns.width), np.int64)

    def make_room(self, tick: int) -> None:
        if tick >= (rows := len(self.by_tick)):
            self.by_tick = np.pad(self.by_tick, [(0, max(tick + 1 - rows, rows // 2)), (0, 0)])

    def collect(self, first: int, last: int) -> None:
        _collect(self.rings, self.by_tick, first, last)


@brief_kernel
def _collect(rings: np.ndarray, sums: np.ndarray, first: int, last: int) -> None:
    threads, ring, columns = rings.shape
    place = first % ring
    for tick in range(first, last + 1):
        for column in range(columns):
            whole = 0
            for thread in range(threads):
                whole += rings[thread, place, column]
                rings[thread, place, column] = 0
            sums[tick, column] = whole
        place = place + 1 if place + 1 < ring else 0


@brief_kernel
def _divide(tallies: np.ndarray, count: int, means: np.ndarray) -> None:
    for row in range(len(tallies)):
        whole = UNIT * tallies[row, AGENTS]
        for index in range(count):
            means[row, index] = tallies[row, MEANS + index] / whole
        variance = tallies[row, SQUARES] / whole - means[row, 0] ** 2
        is_known = whole > 0 and tallies[row, SQUARES] != _UNKNOWN
        means[row, count] = (
            (min(4 * variance, 1.0) if variance > _RESOLUTION else 0.0) if is_known else np.nan
        )
