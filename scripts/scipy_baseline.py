"""The tick as a careful NumPy and SciPy user would write it: float64 log-ratios and one CSR product."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from distsim.graphs.adjacency import Graph
from distsim.scenarios.scenario import Scenario


class Baseline:
    """Log-ratios against the last hypothesis, so that nothing is normalised except to measure."""

    def __init__(self, scenario: Scenario, graph: Graph) -> None:
        self.scenario, self.rng, self.ticks = scenario, np.random.default_rng(0), 0
        nodes, hypotheses = graph.nodes, scenario.signals.hypotheses
        weights = np.ones(len(graph.speakers)) if graph.weights is None else graph.weights.astype(np.float64)
        links = sp.csr_array(
            (weights, graph.speakers.astype(np.int32), graph.starts.astype(np.int32)), (nodes, nodes)
        )
        degrees, totals = np.diff(links.indptr), links.sum(axis=1)
        own = np.where(degrees > 0, totals / np.maximum(degrees, 1), 1)
        self.weights = links + sp.diags_array(own, format="csr")
        self.weights.data /= np.repeat(totals + own, degrees + 1)
        if scenario.pooling.confirmation_scale:
            self.listeners = np.repeat(np.arange(nodes, dtype=np.int32), degrees + 1)

        roles = self.rng.random(nodes)
        self.conspirators = np.flatnonzero(roles < scenario.conspirators.fraction)
        self.bots = np.flatnonzero(roles > 1 - scenario.bots.fraction)
        self.regular = np.ones(nodes)
        self.regular[self.conspirators] = self.regular[self.bots] = 0
        self.regular /= self.regular.sum()
        self.lie = _ratios(np.log(scenario.conspirators.belief_vector(hypotheses, 0))[None])
        self.halves = self.rng.permuted(np.tile(np.arange(hypotheses) < hypotheses // 2, (nodes, 1)), axis=1)
        self.distances = np.sqrt(2 * scenario.signals.strength * self.rng.chisquare(5, nodes) / 5)
        self.drifts = -(self.distances**2) / 2
        self.private, self.truth = _ratios(np.log(self.rng.random((nodes, hypotheses)))), -1
        self.ones = np.ones(hypotheses - 1)

    def tick(self) -> tuple[float, float]:
        self.ticks += 1
        scenario, learning, pooling = self.scenario, self.scenario.learning, self.scenario.pooling
        if self.truth != (truth := scenario.truth_at(self.ticks)):
            self.truth, self.sides = (
                truth,
                _ratios((self.halves != self.halves[:, [truth]]).astype(np.float64)),
            )
        public = self._evidence()
        if (learning.evidence, learning.memory) == (1, 1):
            public += self.private
        else:
            public *= learning.evidence
            public += learning.memory * self.private
        public[self.conspirators] = self.lie
        if len(self.bots):
            public[self.bots] = _ratios(
                np.log(self.rng.standard_exponential((len(self.bots), len(self.ones) + 1)))
            )

        weights = self.weights
        if scenario.conspirators.stop is not None and self.ticks == scenario.conspirators.stop + 1:
            weights.data[np.isin(weights.indices, self.conspirators)] = 1e-300
            weights.data /= np.repeat(weights.sum(axis=1), np.diff(weights.indptr))
        if pooling.is_plain:
            said = self._truth(public)
            self.private = weights @ public
            believed = self._truth(self.private)
        else:
            beliefs = self._probabilities(public)
            said = beliefs[:, truth]
            if pooling.confirmation_scale:
                weights = self._biased(beliefs, pooling.confirmation_scale)
            if pooling.rule == "linear":
                pooled = weights @ beliefs
                self.private, believed = np.log(pooled[:, :-1] / pooled[:, -1:]), pooled[:, truth]
            else:
                self.private = weights @ public
                believed = self._truth(self.private)
        return self.regular @ believed, self.regular @ np.abs(believed - said)

    def _evidence(self) -> np.ndarray:
        if self.scenario.signals.tables is not None:
            chances = self.scenario.signals.chances[0]
            symbols = chances[self.truth].cumsum()[:-1].searchsorted(self.rng.random(len(self.private)))
            return _ratios(np.log(chances.T)).take(symbols, axis=0)
        ratios = self.rng.standard_normal(len(self.private))
        ratios *= self.distances
        ratios += self.drifts
        return self.sides * ratios[:, None]

    def _truth(self, ratios: np.ndarray) -> np.ndarray:
        odds = np.exp(ratios)
        return (odds[:, self.truth] if self.truth < len(self.ones) else 1) / (1 + odds @ self.ones)

    def _probabilities(self, ratios: np.ndarray) -> np.ndarray:
        odds = np.ones((len(ratios), len(self.ones) + 1))
        np.exp(ratios, out=odds[:, :-1])
        odds /= (odds @ np.ones(odds.shape[1]))[:, None]
        return odds

    def _biased(self, beliefs: np.ndarray, scale: float) -> Any:
        plain = self.weights
        gaps = self._probabilities(self.private).take(self.listeners, axis=0)
        gaps -= beliefs.take(plain.indices, axis=0)
        data = plain.data * np.exp(np.einsum("ij,ij->i", gaps, gaps) / -(scale**2))
        data /= np.add.reduceat(data, plain.indptr[:-1])[self.listeners]
        return sp.csr_array((data, plain.indices, plain.indptr), plain.shape)


def _ratios(logs: np.ndarray) -> np.ndarray:
    return logs[:, :-1] - logs[:, -1:]
