"""Whether a run's measures have settled, which is when a mean over its last fifth stands for the long run."""

from collections.abc import Sequence
from typing import Any

import numpy as np

MEASURES = ("truthfulness", "public_truthfulness", "dissonance")
STATISTICS = 5

_FEWEST_AGENTS = 3000
_NEGLIGIBLE = 0.001
_NOISES = 5
_WIDE_NOISES = 3
_STANDARD_ERRORS = 3
_FEWEST_TO_COMPARE = 10
_USUAL_TICKS = 30  # over more of them, chance alone carries a measure further


def long_run_start(ticks: int) -> int:
    """The first tick of the last fifth."""
    return ticks - _fifth(ticks) + 1


def first_watched_tick(ticks: int, agents_in_all_runs: int) -> int:
    """Few agents are so noisy that a trend may show only over more than the last fifth."""
    return max(1, ticks - (3 if agents_in_all_runs < _FEWEST_AGENTS else 1) * _fifth(ticks) + 1)


def movement(curves: np.ndarray, ticks: int) -> np.ndarray:
    """From [run, tick, measure], for a run's last ticks, to [run, statistic, measure].

    The statistics are the last fifth's drift, noise and drift², then the drift and noise of the last three
    fifths, or 0 if those are not given.
    """
    found, fifth = np.zeros((len(curves), STATISTICS, curves.shape[2])), _fifth(ticks)
    found[:, 0], found[:, 1] = _drift_and_noise(curves[:, -fifth:])
    found[:, 2] = found[:, 0] ** 2
    if curves.shape[1] >= 3 * fifth:
        found[:, 3], found[:, 4] = _drift_and_noise(curves[:, -3 * fifth :])
    return found


def still_moving(mean_movement: np.ndarray, runs: int = 1, names: Sequence[str] = MEASURES) -> list[str]:
    """The measures that are not known to have settled, from the mean movement of some runs."""
    drift, noise, square, wide_drift, wide_noise = mean_movement
    chance, wide_chance = _NOISES * noise / runs**0.5, _WIDE_NOISES * wide_noise / runs**0.5
    if runs >= _FEWEST_TO_COMPARE:  # runs may also wander slowly, each its own way
        chance = np.maximum(chance, _STANDARD_ERRORS * np.sqrt(np.maximum(square - drift**2, 0) / (runs - 1)))
    is_flat = np.abs(drift) <= np.maximum(_NEGLIGIBLE, chance)
    has_trend = np.abs(wide_drift) > np.maximum(3 * _NEGLIGIBLE, wide_chance)
    may_go_on = np.abs(drift - wide_drift / 3) <= chance
    return [
        name for name, settled in zip(names, is_flat & ~(has_trend & may_go_on), strict=True) if not settled
    ]


def _drift_and_noise(windows: np.ndarray) -> tuple[Any, Any]:
    """Drift is the second half's mean minus the first's; one tick has NaN. Noise is the mean size of the
    second differences, which a trend leaves alone, in the calmer half, so that a jump does not pass for it.
    """
    runs, ticks, measures = windows.shape
    halves = windows[:, ticks % 2 :].reshape(runs, 2, half := ticks // 2, measures)
    drift = np.diff(halves.sum(axis=2), axis=1)[:, 0] / half if half else np.nan
    noise = np.abs(np.diff(halves, 2, axis=2)).mean(axis=2).min(axis=1) if half > 2 else 0
    return drift, noise * max(1, ticks / _USUAL_TICKS) ** 0.5


def _fifth(ticks: int) -> int:
    return max(1, ticks // 5)


def last_ticks(ticks: int) -> str:
    first = long_run_start(ticks)
    return f"tick {ticks:,}" if first == ticks else f"ticks {first:,} to {ticks:,}"
