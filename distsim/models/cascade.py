"""SIR: each spreading account converts each untouched listener with chance β, and is then done with chance γ.

With γ = 1 this is the independent cascade. A listener escapes all its speakers with chance ∏ (1 − βⱼ), so
each of them says its hazard, −log(1 − β), and the hazards add up.
"""

import numpy as np

from distsim.models import (
    DONE,
    SPREADING,
    UNTOUCHED,
    Agents,
    Contagion,
    Forecastable,
    Parameter,
    Population,
    Total,
    any_lane,
    exp,
    rule,
    where,
)

_LEAST_ESCAPE = 1e-10  # below the smallest draw, so β = 1 is certain
_IGNORED = (
    *("initial", "signals", "learning", "pooling", "truth", "graph.self_weight"),
    *("groups.belief", "groups.hypothesis", "groups.concentration", "groups.before", "groups.after"),
)


class Cascade(Contagion):
    parameters = {"transmission": Parameter(0.1), "recovery": Parameter(1)}
    rereads_voice = False
    pooling = Total()
    forecast = Forecastable(
        "reverse-reachable", ("model.transmission", "model.recovery", "conspirators.start", *_IGNORED)
    )

    def __init__(self, population: Population) -> None:
        super().__init__(population)
        self.values["hazard"] = -np.log(np.maximum(1 - self.values.pop("transmission"), _LEAST_ESCAPE))
        stopping = self.values["recovery"] * self.numbers("agents.activity", self.scenario.agents.activity)
        self.pooling = Total(is_fleeting=bool(np.sum(stopping - 0.5) > 0))

    @rule
    def say(me: Agents) -> None:
        me.voice = where(me.state == SPREADING, me.hazard, 0.0)

    @rule
    def update(me: Agents) -> Agents:
        is_exposed = (me.state == UNTOUCHED) & (me.heard > 0.0)
        may_recover = (me.state == SPREADING) & (me.recovery > 0.0)
        if any_lane(is_exposed | may_recover):  # at most ticks, few agents need a draw
            luck = me.uniform()
            state = where(is_exposed & (luck > exp(-me.heard)), SPREADING, me.state)
            me.state = where(may_recover & (luck <= me.recovery), DONE, state)
        return is_exposed | may_recover
