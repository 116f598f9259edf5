"""Signals given by a Python object: the user's own, or Gaussians with per-agent means and covariances."""

from bisect import bisect
from operator import itemgetter
from typing import Any, Protocol

import numpy as np

from distsim.compiled.jit import kernel
from distsim.compiled.random import Stream, stream_key, subkey, uniform
from distsim.errors import InputError
from distsim.graphs.arrays import frozen
from distsim.machine import in_threads
from distsim.scenarios.scenario import Scenario
from distsim.scenarios.signal_settings import SignalSettings
from distsim.usercode.copying import private_copy
from distsim.usercode.keeping import kept, values_of
from distsim.usercode.refusals import refuse_unrepeatable
from distsim.usercode.trials import try_signals

_AGENTS_PER_CALL = 16_384


class Draws:
    """Random numbers, one per agent, set by the seed, the tick, the agent and the call's turn."""

    def __init__(self, key: np.uint64, tick: int, agents: np.ndarray) -> None:
        self.tick = tick
        self._key, self._agents, self._calls = key, frozen(agents), 0

    def uniform(self) -> np.ndarray:
        """Strictly between 0 and 1."""
        values = np.empty(len(self._agents))
        _fill_uniform(self._key, self.tick, self._calls, self._agents, values)
        self._calls += 1
        return values

    def normal(self) -> np.ndarray:
        from scipy.special import ndtri

        return ndtri(self.uniform())


class SignalModel(Protocol):
    def log_likelihoods(self, agents: np.ndarray, truth: int, draws: Draws) -> np.ndarray:
        """Draw a signal for each agent number under hypothesis `truth`, from 0; give log f as [agent, k]."""


class ModelEvidence:
    """Fills the rows that the signal is read from."""

    def __init__(self, scenario: Scenario, agents: np.ndarray, rows: np.ndarray, threads: int) -> None:
        self._scenario, self._agents, self._rows, self._threads = scenario, agents, rows, threads
        self._epochs, self._hypotheses = scenario.truths, scenario.signals.hypotheses
        self._model: SignalModel
        self._untried: set[int] = set()
        if (own := scenario.signals.model) is None:
            self._model = GaussianModel(scenario.signals)
            return
        refuse_unrepeatable(own, "signals.model")
        self._model = private_copy(own, is_rule=False)
        # The process shares the set, so that a sweep tries the class in one run and not in each.
        ticks = {2, scenario.ticks, *(4**power for power in range(16))}
        self._untried = kept(("untried", values_of(own), len(agents), *scenario.epochs), lambda: ticks)

    def __call__(self, seed: int, tick: int) -> None:
        key, hypotheses = stream_key(seed, Stream.SIGNAL), self._hypotheses
        truth = self._epochs[bisect(self._epochs, tick, key=itemgetter(0)) - 1][2]

        def evidence(model: SignalModel, agents: np.ndarray) -> np.ndarray:
            given = model.log_likelihoods(agents.astype(np.int64), truth, Draws(key, tick, agents))
            values = np.asarray(given, np.float64)
            if values.shape != (len(agents), hypotheses) or not np.isfinite(values).all():
                raise InputError(
                    f"log_likelihoods must return finite numbers in the shape {len(agents), hypotheses}: "
                    f"a row for each agent and signals.hypotheses columns. At tick {tick} it returned "
                    f"{values!r:.200}."
                )
            return values - values[:, truth, None]  # large constants would swamp float32

        def fill(first: int) -> None:
            agents = self._agents[first : first + _AGENTS_PER_CALL]
            self._rows[first : first + len(agents), :hypotheses] = evidence(self._model, agents)

        if tick in self._untried and len(self._agents):
            try_signals(self._scenario.signals.model, self._model, evidence, self._agents[:_AGENTS_PER_CALL])
            self._untried.discard(tick)
        in_threads(fill, range(0, len(self._agents), _AGENTS_PER_CALL), self._threads)


class GaussianModel:
    def __init__(self, signals: SignalSettings) -> None:
        self._means, self._factors = frozen(signals.centres), frozen(signals.factors)
        self._log_scales = np.log(np.diagonal(self._factors, axis1=2, axis2=3)).sum(axis=2)

    def log_likelihoods(self, agents: np.ndarray, truth: int, draws: Draws) -> np.ndarray:
        _, hypotheses, dimensions = self._means.shape
        noise = np.stack([draws.normal() for _ in range(dimensions)], axis=1)
        result = np.empty((len(agents), hypotheses))
        _log_densities(
            self._means, self._factors, self._log_scales, agents, truth, noise, np.empty(dimensions), result
        )
        return result


@kernel
def _fill_uniform(key: int, tick: int, call: int, agents: np.ndarray, values: np.ndarray) -> None:
    key = subkey(subkey(key, tick), call)
    for row in range(len(agents)):
        values[row] = uniform(key, agents[row])


@kernel
def _log_densities(
    means: np.ndarray,
    factors: np.ndarray,
    log_scales: np.ndarray,
    agents: np.ndarray,
    truth: int,
    noise: np.ndarray,
    whitened: np.ndarray,
    result: Any,
) -> None:
    sets, hypotheses, dimensions = means.shape
    per_hypothesis = factors.shape[1] > 1
    for row in range(len(agents)):
        own = agents[row] % sets
        spread = own if len(factors) > 1 else 0
        signal = noise[row]
        for i in range(
            dimensions - 1, -1, -1
        ):  # backwards, so that the noise can turn into the signal in place
            value = means[own, truth, i]
            for j in range(i + 1):
                value += factors[spread, truth * per_hypothesis, i, j] * signal[j]
            signal[i] = value
        for k in range(hypotheses):
            log_density = -log_scales[spread, k * per_hypothesis]
            for i in range(dimensions):
                value = signal[i] - means[own, k, i]
                for j in range(i):
                    value -= factors[spread, k * per_hypothesis, i, j] * whitened[j]
                whitened[i] = value / factors[spread, k * per_hypothesis, i, i]
                log_density -= 0.5 * whitened[i] ** 2
            result[row, k] = log_density
