"""What models share in which a falsehood passes from agent to agent."""

from typing import ClassVar

import numpy as np
import polars as pl

from distsim.compiled.vectors import where
from distsim.models.interface import Campaign, Model, Snapshot
from distsim.models.rules import Agents, Steps, rule
from distsim.scenarios.scenario import Group

UNTOUCHED, SPREADING, DONE = 0.0, 1.0, 2.0
_IMMUNE = -1.0  # reported as untouched
_STATES = pl.Enum(["untouched", "spreading", "done"])


@rule
def _say(me: Agents) -> None:
    me.voice = me.state == SPREADING


@rule
def _measure(me: Agents) -> None:
    me.truthfulness = me.state <= UNTOUCHED


@rule
def _start_spreading(me: Agents) -> None:
    me.state = SPREADING


@rule
def _become_immune(me: Agents) -> None:
    me.state = _IMMUNE


@rule
def _lose_immunity(me: Agents) -> None:
    me.state = where(me.state == _IMMUNE, UNTOUCHED, me.state)


class Contagion(Model):
    """Everyone starts untouched. A subclass gives `pooling`, and an `update` that returns who may change."""

    state: ClassVar[tuple[str, ...]] = ("state",)
    says_its_state = comes_to_rest = True
    say: Steps = _say
    measure = _measure

    def campaign(self, key: str, role: str, group: Group) -> Campaign:
        if role == "conspirator":
            return Campaign(joins=_start_spreading)
        return Campaign(joins=_become_immune, leaves=_lose_immunity)

    def columns(self, agents: Snapshot) -> list[pl.Series]:
        places = np.maximum(agents.state["state"], UNTOUCHED).astype(np.uint8)
        return [pl.Series("state", _STATES.categories, _STATES).gather(places)]
