"""One more pick's gain, beyond the first order.

The change is followed tick by tick through the listeners while it is large, which catches saturation and the
echo that a debunker no longer passes on. What has faded is valued by the adjoint, wherever it would go.
"""

from typing import Any, NamedTuple

import numpy as np

from distsim.compiled.functions import exp
from distsim.compiled.jit import inlined, kernel
from distsim.compiled.memory import load, store
from distsim.compiled.vectors import any_lane, filled, total, where
from distsim.studies.planning.linear.averaging import AveragingMatrix, SparseRows
from distsim.studies.planning.linear.expectations import RIVALS
from distsim.studies.planning.linear.forecast import HIGHEST_LOG_ODDS, Forecast

_FADED = 0.004
_TOUCHED, _QUEUED = 1, 2


class _Scratch(NamedTuple):
    """The first three are zero between calls."""

    marks: np.ndarray
    change: np.ndarray
    arriving: np.ndarray
    leaving: np.ndarray
    touched: np.ndarray
    queue: np.ndarray
    speaking: np.ndarray


class MarginalGains:
    def __init__(self, matrix: AveragingMatrix) -> None:
        nodes, self._most_followed = matrix.nodes, 500 if matrix.is_large else 20_000
        planes, lists = np.zeros((3, nodes, RIVALS), np.float32), np.empty((3, nodes + 1), np.int64)
        self._scratch = _Scratch(np.zeros(nodes, np.uint8), *planes, *lists)

    def gain(self, forecast: Forecast, baseline: Forecast, agent: int, keep: bool = False) -> float:
        """In total truthfulness. With `keep`, the forecast takes the pick in, as far as it was followed."""
        matrix, expected = forecast.matrix, forecast.expected
        # A converted agent is no longer measured, so what it had gained from earlier picks is lost.
        lost = (
            float(forecast.truthfulness[agent] - baseline.truthfulness[agent])
            if forecast.measured[agent]
            else 0.0
        )
        state = forecast.gate, forecast.scale, forecast.measured, forecast.log_odds, forecast.said
        model = matrix.loops, forecast.sway, expected.debunking, expected.multiplicity, expected.tick
        return (
            _follow(
                matrix.listeners,
                *model,
                *state,
                self._scratch,
                self._most_followed,
                agent,
                forecast.removing,
                keep,
            )
            - lost
        )


@kernel
def _follow(
    listeners: SparseRows,
    loops: np.ndarray,
    sway: np.ndarray,
    debunking: np.ndarray,
    multiplicity: np.ndarray,
    ticks: int,
    gate: np.ndarray,
    scale: np.ndarray,
    measured: np.ndarray,
    log_odds: np.ndarray,
    said: np.ndarray,
    scratch: _Scratch,
    most_followed: int,
    pick: int,
    removing: bool,
    keep: bool,
) -> float:
    starts, ends, weights = listeners
    marks, change, arriving, leaving, touched, queue, speaking = scratch
    zero, gain, touched_count, queued, followed = filled(0, np.float32, RIVALS), 0.0, 0, 0, 0
    old_scales = np.empty(starts[pick + 1] - starts[pick], np.float32)
    for link in range(starts[pick], starts[pick + 1]):
        agent, weight = ends[link], weights[link] if len(weights) else np.float32(1)
        old_scales[link - starts[pick]], instead = scale[agent], load(debunking, 0, RIVALS)
        if removing:
            scale[agent] /= max(1 - scale[agent] * weight, 1e-3)
            instead = _row(log_odds, agent)
        store(arriving, agent * RIVALS, (instead - _row(said, pick)) * weight)
        queued = _enqueue(agent, marks, queue, queued)

    for _ in range(ticks):
        speakers = 0
        for agent in queue[:queued]:
            step = _row(arriving, agent) * scale[agent]
            store(arriving, agent * RIVALS, zero)
            touched[touched_count] = agent
            touched_count += not marks[agent] & _TOUCHED
            marks[agent] = _TOUCHED
            store(change, agent * RIVALS, _row(change, agent) + step)
            step *= gate[agent] * (agent != pick)
            cost = starts[agent + 1] - starts[agent] + 1
            if any_lane(abs(step) > _FADED) and followed + cost <= most_followed:
                store(leaving, speakers * RIVALS, step)
                speaking[speakers], speakers, followed = agent, speakers + 1, followed + cost
            else:
                gain -= total(step * _row(sway, agent))
        queued = 0
        for turn in range(speakers):
            speaker, step = speaking[turn], _row(leaving, turn)
            store(arriving, speaker * RIVALS, _row(arriving, speaker) + step * loops[speaker])
            queued = _enqueue(speaker, marks, queue, queued)
            for link in range(starts[speaker], starts[speaker + 1]):
                agent, weight = ends[link], weights[link] if len(weights) else np.float32(1)
                store(arriving, agent * RIVALS, _row(arriving, agent) + step * weight)
                queued = _enqueue(agent, marks, queue, queued)
        if not queued:
            break

    for agent in queue[:queued]:
        store(arriving, agent * RIVALS, zero)
        marks[agent] = 0
    for agent in touched[:touched_count]:
        old, step = _row(log_odds, agent), _row(change, agent)
        if measured[agent] and agent != pick:
            gain += _truthfulness(old + step, multiplicity) - _truthfulness(old, multiplicity)
        if keep:
            store(log_odds, agent * RIVALS, old + step)
            store(said, agent * RIVALS, _row(said, agent) + step * gate[agent])
        store(change, agent * RIVALS, zero)
        marks[agent] = 0
    if keep:
        gate[pick], measured[pick] = 0, False
    else:
        for link in range(starts[pick], starts[pick + 1]):
            scale[ends[link]] = old_scales[link - starts[pick]]
    return gain


@inlined
def _row(plane: Any, agent: Any) -> Any:
    return load(plane, np.int64(agent) * RIVALS, RIVALS)


@inlined
def _enqueue(agent: Any, marks: Any, queue: Any, queued: int) -> int:
    queue[queued] = agent
    queued += not marks[agent] & _QUEUED
    marks[agent] |= _QUEUED
    return queued


@inlined
def _truthfulness(log_odds: Any, multiplicity: Any) -> Any:
    odds = exp(where(log_odds > HIGHEST_LOG_ODDS, HIGHEST_LOG_ODDS, log_odds))
    return 1 / (1 + total(odds * load(multiplicity, 0, RIVALS)))
