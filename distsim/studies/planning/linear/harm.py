"""Who is exposed to the conspirators, and which of them does the harm."""

import numpy as np

from distsim.studies.planning.linear.forecast import Forecast


def exposure_and_harm(baseline: Forecast, conspirators: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each agent's exposure, and each conspirator's harm in mean truthfulness.

    Exposure is the truthfulness that an agent would gain if all conspirators were removed. It is divided
    among them by how far each moves that agent's log-odds.
    """
    is_speaking = (baseline.gate == 0) & (baseline.expected.present > 0)
    source = np.zeros_like(baseline.said)
    source[conspirators, 0] = is_speaking[conspirators] * baseline.said[conspirators].max(axis=1).clip(1e-3)
    pull = baseline.spread(source)[:, 0]

    without = Forecast(baseline.matrix, baseline.expected, conspirators.tolist(), removing=True)
    exposure = (without.truthfulness - baseline.truthfulness).clip(0) * baseline.measured
    stakes = np.zeros_like(source)
    np.divide(exposure, pull, out=stakes[:, 0], where=pull > 1e-9)
    blame = baseline.trace_back(stakes)[conspirators, 0] * source[conspirators, 0]
    return exposure, blame / np.count_nonzero(baseline.measured)
