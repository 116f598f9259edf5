"""Whether a run's measures have settled, which is when a mean over its last fifth stands for the long run."""

import numpy as np

MEASURES = ("truthfulness", "public_truthfulness", "dissonance")

_NEGLIGIBLE = 0.001
_NOISES = 5
_STANDARD_ERRORS = 3
_FEWEST_TO_COMPARE = 10
_USUAL_TICKS = 30  # over more of them, chance alone carries a measure further


def movement(windows: np.ndarray) -> np.ndarray:
    """From [run, tick, measure] to [run, (drift, noise, drift²), measure]. One tick gives NaN.

    Drift is the second half's mean minus the first's. Noise is the mean size of the second differences,
    which a trend leaves alone, in the calmer half, so that a sudden change does not pass for noise.
    """
    runs, ticks, measures = windows.shape
    found, half = np.zeros((runs, 3, measures)), ticks // 2
    halves = windows[:, ticks % 2 :].reshape(runs, 2, half, measures)
    found[:, 0] = np.diff(halves.sum(axis=2), axis=1)[:, 0] / half if half else np.nan
    if half > 2:
        found[:, 1] = np.abs(np.diff(halves, 2, axis=2)).mean(axis=2).min(axis=1)
        found[:, 1] *= max(1, ticks / _USUAL_TICKS) ** 0.5
    found[:, 2] = found[:, 0] ** 2
    return found


def still_moving(mean_movement: np.ndarray, runs: int = 1) -> list[str]:
    """The measures that are not known to have settled, from the mean movement of some runs."""
    drift, noise, square = mean_movement
    chance = _NOISES * noise / runs**0.5
    if runs >= _FEWEST_TO_COMPARE:  # runs may also wander slowly, each its own way
        chance = np.maximum(chance, _STANDARD_ERRORS * np.sqrt(np.maximum(square - drift**2, 0) / (runs - 1)))
    is_settled = np.abs(drift) <= np.maximum(_NEGLIGIBLE, chance)
    return [name for name, settled in zip(MEASURES, is_settled, strict=True) if not settled]


def last_ticks(ticks: int) -> str:
    first = ticks - max(1, ticks // 5) + 1
    return f"tick {ticks:,}" if first == ticks else f"ticks {first:,} to {ticks:,}"
