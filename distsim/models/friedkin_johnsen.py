"""Friedkin and Johnsen: xᵢ ← sᵢ xᵢ(0) + (1 − sᵢ) Σⱼ Wᵢⱼ xⱼ. With s = 0 this is DeGroot's model."""

from distsim.models import Agents, Opinions, Parameter, minimum, rule


@rule
def remember(me: Agents) -> None:
    me.first_opinion = me.opinion


class FriedkinJohnsen(Opinions):
    parameters = {"stubbornness": Parameter(0.1)}
    state = ("opinion", "first_opinion")
    begin = [Opinions.begin, remember]

    @rule
    def update(me: Agents) -> None:
        blend = me.stubbornness * me.first_opinion + (1.0 - me.stubbornness) * me.heard
        me.opinion = minimum(blend, 1.0)  # rounding may pass it
