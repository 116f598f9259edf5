"""Schedule what each group says, and when it is silent."""

import numpy as np

from distsim.beliefs.parts.groups import dirichlet, fixed_belief, flat_dirichlet, keep_own_belief
from distsim.beliefs.parts.program import FOREVER, Program, When
from distsim.beliefs.scenario import Believers, Bots, Group, Scenario


def add_group_beliefs(program: Program, scenario: Scenario) -> None:
    """A part that runs at tick t speaks for tick t + 1."""
    hypotheses = scenario.signals.hypotheses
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
                said = fixed_belief(
                    group=code,
                    log_belief=np.log(group.belief_vector(hypotheses, favoured)).astype(np.float32),
                )
                program.add(When.SPEAK, said, max(first, start) - 1, min(last, stop) - 1)
        if group.is_ever_removed:
            silence = fixed_belief(group=code, log_belief=np.full(hypotheses, np.nan, np.float32))
            if group.before == "removed":
                program.add(When.SPEAK, silence, 0, start - 2)
            if group.after == "removed":
                program.add(When.SPEAK, silence, stop)


def add_group_privacy(program: Program, scenario: Scenario, width: int) -> None:
    """An active member's private belief matters only when it is reported, or when its campaign ends."""
    for code, group in enumerate(scenario.groups.values(), 1):
        if not group.is_empty and group.start <= (stop := _stop(group)):
            keep = keep_own_belief(group=code, width=width)
            program.add(When.PAUSE, keep, group.start, stop)
            if group.after == "regular":
                program.add(When.LISTEN, keep, stop, stop)


def _stop(group: Group) -> int:
    return FOREVER if group.stop is None else group.stop
