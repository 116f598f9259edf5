"""Who is exposed to the conspirators, and which of them does the harm."""

import numpy as np

from distsim.planning.forecast import Forecast


def exposure_and_harm(baseline: Forecast, conspirators: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each agent's exposure, and each conspirator's harm in mean truthfulness.

    Exposure is the weight that conspirators' words carry in an agent's long-run belief, at first hand or
    passed on. An agent's harm is the truthfulness that it would gain if all were removed; it is divided among
    them by how far each moves that agent's log-odds.
    """
    is_speaking = (baseline.gate == 0) & (baseline.expected.present > 0)
    source = np.zeros_like(baseline.said)
    source[conspirators, 0] = is_speaking[conspirators]
    source[conspirators, 1] = is_speaking[conspirators] * baseline.said[conspirators].max(axis=1).clip(1e-3)
    exposure, pull = baseline.spread(source).T[:2]

    without = Forecast(baseline.network, baseline.expected, conspirators.tolist(), removing=True)
    harm = (without.truthfulness - baseline.truthfulness).clip(0) * baseline.measured
    stakes = np.zeros_like(source)
    np.divide(harm, pull, out=stakes[:, 0], where=pull > 1e-9)
    blame = baseline.trace_back(stakes)[conspirators, 0] * source[conspirators, 1]
    return exposure.clip(0, 1), blame / np.count_nonzero(baseline.measured)
