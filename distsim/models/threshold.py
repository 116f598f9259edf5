"""Linear thresholds: an agent spreads for good once the spreading share of its links meets its threshold."""

from distsim.models import SPREADING, UNTOUCHED, Agents, Contagion, Mean, Parameter, Population, rule, where

_AT_RANDOM = -1.0


class Threshold(Contagion):
    parameters = {"threshold": Parameter(None)}
    state = ("state", "own_threshold")
    rereads_voice = False
    pooling = Mean(own_voice=False, is_binary=True)

    def __init__(self, population: Population) -> None:
        super().__init__(population)
        self.values.setdefault("threshold", _AT_RANDOM)

    @rule
    def begin(me: Agents) -> None:
        me.own_threshold = where(me.threshold == _AT_RANDOM, me.uniform(), me.threshold)

    @rule
    def update(me: Agents) -> Agents:
        gives_in = (me.state == UNTOUCHED) & (me.heard > 0.0) & (me.heard >= me.own_threshold)
        me.state = where(gives_in, SPREADING, me.state)
        return gives_in
