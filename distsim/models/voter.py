"""The voter model: opinions are 0 or 1, and an agent copies one voice, with the chances W."""

from distsim.models import Agents, Campaign, FixedVoice, Group, OneVoice, Opinions, rule


@rule
def take_a_side(me: Agents) -> None:
    """A first opinion is the chance of starting at 1."""
    me.opinion = me.uniform(1) <= me.opinion


@rule
def toss_a_coin(me: Agents) -> None:
    me.voice = me.uniform() <= 0.5


class Voter(Opinions):
    pooling = OneVoice()
    begin = [Opinions.begin, take_a_side]

    @rule
    def update(me: Agents) -> None:
        me.opinion = me.heard

    def campaign(self, key: str, role: str, group: Group) -> Campaign:
        return Campaign(toss_a_coin if role == "bot" else FixedVoice([role == "debunker"]))
