"""Test each window against the earlier ones: the usual ones, and those at the same time of the week."""

from dataclasses import dataclass

import numpy as np

from distsim.sharelogs.changes.scores import student_score, tail
from distsim.sharelogs.changes.signs import Comparer, Signs
from distsim.sharelogs.changes.tally import DAY

FALSE_ALARMS = 0.03
"""For a whole log. The tests are approximate, and this leaves room under the 5% that is promised."""

_WEIGHTS = np.outer([0.25, 0.75], [0.28, 0.54, 0.08, 0.1])
"""How the chance of a false alarm is shared between decreases and increases, and among the signs."""
_STANDS_OUT = 0.001
_NEW_LEVEL = 3
_ENOUGH_HISTORY = 8


@dataclass
class Outcome:
    baseline: np.ndarray
    """The periods that the window was compared with."""
    p_value: float
    direction: int
    sign: int
    """The one that gave the p-value."""
    effect: float
    is_rhythm: bool = False
    is_alarm: bool = False


def judge_windows(comparer: Comparer, clock: np.ndarray) -> dict[int, Outcome]:
    """Those that can be tested, by period. `clock` has the periods' edges in local microseconds."""
    rhythm, outcomes = _Rhythm(clock), {}
    usual: list[int] = []
    unusual: list[int] = []
    is_event = np.zeros(len(clock), bool)
    history = np.full((len(clock), 3, 4), np.nan)
    for period in range(len(clock) - 1):
        plain = comparer.compare(period, baseline := np.array(usual, int))
        if np.isnan(plain.scores).all():
            usual.append(period)
            continue
        signs = _allowing_for_swings(plain, history[:period])
        history[period] = plain
        outcome, has_twins = _outcome(signs, baseline), False
        for cycle in rhythm.cycles if outcome.p_value < 1 else ():
            alike = rhythm.alike([period], cycle)
            if len(alike := alike[(alike < period) & ~is_event[alike]]):
                has_twins = True
                signs = signs.checked_by(comparer.compare(period, alike))
                if (weaker := _outcome(signs, alike)).p_value > outcome.p_value:
                    outcome = weaker
        outcomes[period] = outcome
        if outcome.p_value >= _STANDS_OUT:
            usual, unusual = [*usual, period], []
            continue
        is_event[period] = has_twins
        # A window that stands out is no part of what is usual, until it has become the rule.
        unusual = [*(one for one in unusual if outcomes[one].direction == outcome.direction), period]
        if len(unusual) == _NEW_LEVEL:
            usual, unusual = unusual, []
    for period, outcome in outcomes.items():
        if outcome.p_value * len(outcomes) <= FALSE_ALARMS:
            outcome.is_rhythm = rhythm.explains(comparer, period, outcome, FALSE_ALARMS / len(outcomes))
            outcome.is_alarm = not outcome.is_rhythm
    return outcomes


def _outcome(signs: Signs, baseline: np.ndarray) -> Outcome:
    scores = np.nan_to_num(signs.scores)
    p_values = [tail(score) / _WEIGHTS[int(score > 0), sign] for sign, score in enumerate(scores)]
    sign = int(np.argmin(p_values))
    return Outcome(baseline, min(1, p_values[sign]), int(np.sign(scores[sign])), sign, signs.effects[sign])


def _allowing_for_swings(signs: Signs, history: np.ndarray) -> Signs:
    """Some logs swing from window to window by more than chance. `history` has the earlier periods' signs."""
    scores = signs.scores.copy()
    for sign, (_, effects, variances) in enumerate(history.T):
        is_known = ~np.isnan(effects)
        steps, variances = np.diff(effects[is_known]), variances[is_known]
        if len(steps) < _ENOUGH_HISTORY:
            continue
        noise = variances[1:] + variances[:-1]
        spread = np.median(abs(steps) / np.sqrt(noise)) / 0.6745  # 1 under chance alone
        if spread > 1 + 2.3 / np.sqrt(len(steps)):  # two standard errors
            swing = (spread**2 - 1) * np.median(noise) / 2
            part = swing / (swing + signs.variances[sign])
            scores[sign] = student_score(scores[sign] * np.sqrt(1 - part), len(steps) / part**2)
    return signs._replace(scores=scores)


class _Rhythm:
    """Windows that hold unequal parts of the day or the week."""

    def __init__(self, clock: np.ndarray) -> None:
        self._starts, self._lengths = clock[:-1], np.diff(clock)
        self.cycles = [
            cycle
            for cycle in (DAY, 7 * DAY)
            if ((self._lengths % cycle > 0) & (self._lengths < 4 * cycle)).any()
        ]

    def alike(self, periods: np.ndarray | list[int], cycle: int) -> np.ndarray:
        """The periods of the same length that start at the same point of the cycle as one of these."""
        phases = self._starts % cycle
        is_short = (self._lengths == self._lengths[periods[-1]]) & (self._lengths < 4 * cycle)
        return np.flatnonzero(np.isin(phases, phases[periods]) & is_short & (self._lengths % cycle > 0))

    def explains(self, comparer: Comparer, period: int, outcome: Outcome, threshold: float) -> bool:
        """A first Saturday has none before it. Later ones show whether Saturdays are always so."""
        for cycle in self.cycles:
            twins, others = (self.alike(periods, cycle) for periods in ([period], outcome.baseline))
            others = np.setdiff1d(others[others > period], twins)
            if len(twins) < 2 or twins[0] < period or not len(others):
                continue
            later = [comparer.compare(twin, others).scores[outcome.sign] for twin in twins[1:9]]
            recurs = np.nansum(later) * outcome.direction > np.sqrt(len(later))
            against_twins = _outcome(comparer.compare(period, twins[1:]), twins)
            if recurs and (against_twins.p_value > threshold or against_twins.direction != outcome.direction):
                return True
        return False
