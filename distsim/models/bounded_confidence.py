"""Hegselmann and Krause: an agent takes the weighted mean of the voices within its radius."""

from distsim.models import Agents, Mean, Opinions, Parameter, minimum, rule


def is_within(own: float, other: float, radius: float) -> bool:
    return abs(other - own) <= radius


class BoundedConfidence(Opinions):
    parameters = {"radius": Parameter(0.2, most=None)}
    pooling = Mean(trust=is_within, scale="radius")

    @rule
    def update(me: Agents) -> None:
        me.opinion = minimum(me.heard, 1.0)  # rounding may pass it
