"""Schedule what each group says, and when it is silent."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from distsim.engine.stages.groups import (
    dirichlet,
    fixed_belief,
    fixed_beliefs,
    flat_dirichlet,
    keep_own_belief,
)
from distsim.engine.stages.program import FOREVER, Program, When
from distsim.models.block import PADDING
from distsim.scenarios.scenario import Believers, Bots, Group, Scenario

_MOST_SINGLE_GROUPS = 16  # a pass over all agents for each group is quick, but more groups share one


class Turn(NamedTuple):
    """What holds for the group with this code from the first tick to the last."""

    code: int
    first: int
    last: int
    log_belief: Any = None


def add_group_beliefs(program: Program, scenario: Scenario) -> None:
    """A part that runs at tick t speaks for tick t + 1."""
    hypotheses, turns = scenario.signals.hypotheses, []
    for code, (key, group) in enumerate(scenario.groups.items(), 1):
        if group.is_empty:
            continue
        start, stop = group.start, _stop(group)
        if isinstance(group, Bots):
            concentrations = np.full(hypotheses, group.concentration, np.float64)
            kind = flat_dirichlet if (concentrations == 1).all() else dirichlet
            program.add(When.SPEAK, kind(group=code, concentrations=concentrations), start - 1, stop - 1)
        elif isinstance(group, Believers):
            for first, last, favoured in scenario.epochs if key == "debunkers" else [(start, stop, 0)]:
                said = np.log(group.belief_vector(hypotheses, favoured)).astype(np.float32)
                turns.append(Turn(code, max(first, start) - 1, min(last, stop) - 1, said))
        if group.is_ever_removed:
            silence = np.full(hypotheses, np.nan, np.float32)
            if group.before == "removed":
                turns.append(Turn(code, 0, start - 2, silence))
            if group.after == "removed":
                turns.append(Turn(code, stop, FOREVER, silence))
    for first, last, together in _stretches(turns):
        if len(together) <= _MOST_SINGLE_GROUPS:
            stages = [fixed_belief(group=turn.code, log_belief=turn.log_belief) for turn in together]
        else:
            log_beliefs = np.zeros((len(scenario.groups) + 1, hypotheses), np.float32)
            log_beliefs[[turn.code for turn in together]] = [turn.log_belief for turn in together]
            stages = [fixed_beliefs(is_member=_flags(together), log_beliefs=log_beliefs)]
        for stage in stages:
            program.add(When.SPEAK, stage, first, last)


def add_group_privacy(program: Program, scenario: Scenario, width: int) -> None:
    """An active member's private belief matters only when it is reported, or when its campaign ends."""
    groups = [(code, group) for code, group in enumerate(scenario.groups.values(), 1) if not group.is_empty]
    active = [Turn(code, group.start, _stop(group)) for code, group in groups if group.start <= _stop(group)]
    returning = {code for code, group in groups if group.after == "regular" and group.stop is not None}
    ending = [turn._replace(first=turn.last) for turn in active if turn.code in returning]
    for when, turns in (When.PAUSE, active), (When.LISTEN, ending):
        for first, last, together in _stretches(turns):
            program.add(when, keep_own_belief(is_member=_flags(together), width=width), first, last)


def _stretches(turns: list[Turn]) -> Iterator[tuple[int, int, list[Turn]]]:
    """The first and last tick of each stretch in which the same turns hold, if any do."""
    edges = sorted({edge for turn in turns for edge in (turn.first, turn.last + 1)})
    for first, end in pairwise(edges):
        if together := [turn for turn in turns if turn.first <= first <= turn.last]:
            yield first, end - 1, together


def _flags(turns: list[Turn]) -> np.ndarray:
    flags = np.zeros(PADDING + 1, np.uint8)
    flags[[turn.code for turn in turns]] = 1
    return flags


def _stop(group: Group) -> int:
    return FOREVER if group.stop is None else group.stop
