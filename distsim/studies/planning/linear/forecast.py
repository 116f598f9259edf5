"""Expected long-run beliefs after an intervention, and how much each account's word moves them."""

from collections.abc import Sequence
from copy import deepcopy
from functools import cached_property

import numpy as np

from distsim.studies.planning.linear.averaging import AveragingMatrix
from distsim.studies.planning.linear.expectations import Expectations

HIGHEST_LOG_ODDS = 60.0


class Forecast:
    """With `picks` removed or, unless `removing`, turned into debunkers."""

    def __init__(
        self, matrix: AveragingMatrix, expected: Expectations, picks: Sequence[int], removing: bool
    ) -> None:
        self.matrix, self.expected, self.removing = matrix, expected, removing
        rows = np.array(picks, np.intp)
        self.gate, source, self.measured = (
            expected.gate.copy(),
            expected.source.copy(),
            expected.measured.copy(),
        )
        present = expected.present.copy()
        self.gate[rows], self.measured[rows] = 0, False
        source[rows], present[rows] = (0, 0) if removing else (expected.debunking, 1)
        self.scale = matrix.scale(present)
        self.log_odds = self.spread(source)
        self.said = self.log_odds * self.gate[:, None] + source
        self._odds = (
            np.exp(np.clip(self.log_odds, -HIGHEST_LOG_ODDS, HIGHEST_LOG_ODDS)) * expected.multiplicity
        )
        self.truthfulness = 1 / (1 + np.einsum("ij->i", self._odds))

    def after(self, picks: Sequence[int]) -> "Forecast":
        """Solved afresh, with these picks in place of this one's."""
        return Forecast(self.matrix, self.expected, picks, self.removing)

    def copy(self) -> "Forecast":
        return deepcopy(self, {id(shared): shared for shared in (self.matrix, self.expected)})

    def gain_over(self, baseline: "Forecast") -> float:
        """In total truthfulness, among the agents who are still measured."""
        return float((self.truthfulness - baseline.truthfulness)[self.measured].sum(dtype=np.float64))

    def spread(self, source: np.ndarray) -> np.ndarray:
        """What each agent pools in the long run, if agents keep adding `source` to what they pass on."""
        matrix = self.matrix
        sums = matrix.settle(matrix.speakers, self.gate * self.scale, source, self.expected.tick)
        return sums * self.scale[:, None]

    def trace_back(self, stakes: np.ndarray) -> np.ndarray:
        """The adjoint of `spread`: the derivative of Σ stakes × pooled by each agent's source."""
        matrix, scaled = self.matrix, stakes * self.scale[:, None]
        return matrix.settle(matrix.listeners, self.gate * self.scale, scaled, self.expected.tick)

    @cached_property
    def stakes(self) -> np.ndarray:
        """How fast each measured agent's truthfulness rises as its log-odds fall."""
        slopes = self._odds * (self.truthfulness * self.measured)[:, None] * self.truthfulness[:, None]
        return np.where(slopes > 1e-12, slopes, np.float32(0))  # denormals would slow every pass

    @cached_property
    def sway(self) -> np.ndarray:
        """How fast total truthfulness rises as the log-odds that an agent says fall."""
        return self.trace_back(self.stakes)

    def first_order_gains(self) -> np.ndarray:
        """Of one more pick, for every agent."""
        if not self.removing:
            return np.einsum("ij,ij->i", self.sway, self.said - self.expected.debunking)
        # A listener gives a removed speaker's weight to the rest, whose mean is near its own belief.
        heeded = (self.stakes + self.gate[:, None] * self.sway) * self.scale[:, None]
        instead = self.matrix.sum_over(self.matrix.listeners, heeded * self.log_odds)
        return np.einsum("ij->i", self.sway * self.said - instead)
