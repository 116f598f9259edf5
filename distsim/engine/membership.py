"""Who is in which group, and who has been removed."""

from dataclasses import dataclass

import numpy as np

from distsim.models.block import UNMEASURED
from distsim.scenarios.roles import REGULAR
from distsim.scenarios.scenario import Group, Scenario


@dataclass(frozen=True)
class Membership:
    """Of one partition's agents. A change makes a new one."""

    codes: np.ndarray
    """By row: the group's position in `Scenario.groups`, from 1, or 0 for a regular agent."""
    in_use: frozenset[int]
    """The groups that may have members, on any partition."""
    is_removed: np.ndarray | None = None
    """By row. None until someone, on any partition, has been removed by hand."""

    def acting_codes(self) -> np.ndarray:
        """A removed agent acts for no group, and is not measured."""
        return self.codes if self.is_removed is None else np.where(self.is_removed, UNMEASURED, self.codes)

    def groups(self, scenario: Scenario) -> list[tuple[int, str, Group]]:
        return [
            (code, *entry) for code, entry in enumerate(scenario.groups.items(), 1) if code in self.in_use
        ]

    def off_duty(self, scenario: Scenario, tick: int) -> list[int]:
        """The groups that their own `before` or `after` keeps removed at that tick."""
        return [code for code, _, group in self.groups(scenario) if group.is_removed_at(tick)]

    def is_absent(self, scenario: Scenario, tick: int, rows: slice | np.ndarray) -> np.ndarray | None:
        """None if nobody can be."""
        if off_duty := self.off_duty(scenario, tick):
            is_off_duty = np.isin(self.codes[rows], off_duty)
            return is_off_duty if self.is_removed is None else is_off_duty | self.is_removed[rows]
        return None if self.is_removed is None else self.is_removed[rows]

    def is_measured(self) -> np.ndarray:
        return self.acting_codes() == REGULAR
