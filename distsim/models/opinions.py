"""What models share in which an agent holds one opinion, from 0 to 1: its belief in the truth."""

from typing import Any, ClassVar

import polars as pl

from distsim.compiled.jit import inlined
from distsim.compiled.vectors import where
from distsim.models.interface import Campaign, Model, Population, Snapshot
from distsim.models.rules import Agents, FixedVoice, Steps, rule
from distsim.scenarios.scenario import Believers, Group

_AT_RANDOM = -1.0


@inlined
def first_opinion(me: Agents) -> Agents:
    return where(me.initial == _AT_RANDOM, me.uniform(), me.initial)


@rule
def _begin(me: Agents) -> None:
    me.opinion = first_opinion(me)


@rule
def _say(me: Agents) -> None:
    me.voice = me.opinion


@rule
def _measure(me: Agents) -> None:
    me.truthfulness = me.opinion


@rule
def _adopt(me: Agents) -> None:
    me.opinion = me.voice


@rule
def _say_anything(me: Agents) -> None:
    me.voice = me.uniform()


class Opinions(Model):
    """A subclass gives `update`, and `pooling` unless that is the mean."""

    state: ClassVar[tuple[str, ...]] = ("opinion",)
    says_its_state = True
    begin: Steps = _begin
    say, measure, adopt = _say, _measure, _adopt

    def __init__(self, population: Population) -> None:
        super().__init__(population)
        initial: Any = self.scenario.initial
        self.values["initial"] = self.numbers(
            "initial", {"random": _AT_RANDOM, "uniform": 0.5}.get(initial, initial)
        )

    def campaign(self, key: str, role: str, group: Group) -> Campaign:
        if not isinstance(group, Believers):
            return Campaign(_say_anything)
        if isinstance(group.belief, tuple):
            return Campaign(FixedVoice([group.belief[-1] / sum(group.belief)]))
        belief = self.numbers(f"{key}.belief", group.belief)
        is_of_the_truth = role == "debunker"
        if key.startswith("campaigns."):  # a weak belief gives a campaign the role of the other side
            is_of_the_truth = (group.hypothesis or 1) - 1 == self.scenario.truth_at(group.start)
        return Campaign(FixedVoice([belief if is_of_the_truth else 1 - belief]))

    def columns(self, agents: Snapshot) -> list[pl.Series]:
        return [pl.Series("opinion", agents.state["opinion"])]
