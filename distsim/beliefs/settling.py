"""Whether a run's measures have settled, which is when a mean over its last fifth stands for the long run."""

import numpy as np

MEASURES = ("truthfulness", "public_truthfulness", "dissonance")

_NEGLIGIBLE = 0.001
_NOISES = 5
_USUAL_TICKS = 30  # over more of them, chance alone carries a measure further


def movement(windows: np.ndarray) -> np.ndarray:
    """From [run, tick, measure] to [run, (drift, noise), measure]. One tick shows no drift, and gives NaN.

    Drift is the second half's mean minus the first's. Noise is the mean size of the second differences,
    which a trend leaves alone, in the calmer half, so that a sudden change does not pass for noise.
    """
    runs, ticks, measures = windows.shape
    found, half = np.zeros((runs, 2, measures)), ticks // 2
    halves = windows[:, ticks % 2 :].reshape(runs, 2, half, measures)
    found[:, 0] = np.diff(halves.sum(axis=2), axis=1)[:, 0] / half if half else np.nan
    if half > 2:
        found[:, 1] = np.abs(np.diff(halves, 2, axis=2)).mean(axis=2).min(axis=1)
        found[:, 1] *= max(1, ticks / _USUAL_TICKS) ** 0.5
    return found


def still_moving(mean_movement: np.ndarray, runs: int = 1) -> list[str]:
    """The measures that are not known to have settled, from the mean movement of some runs."""
    drift, noise = mean_movement
    is_settled = np.abs(drift) <= np.maximum(_NEGLIGIBLE, _NOISES * noise / runs**0.5)
    return [name for name, settled in zip(MEASURES, is_settled, strict=True) if not settled]


def last_ticks(ticks: int) -> str:
    first = ticks - max(1, ticks // 5) + 1
    return f"tick {ticks:,}" if first == ticks else f"ticks {first:,} to {ticks:,}"
