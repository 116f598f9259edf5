"""Every model of ours passes `check_model`, and a broken one fails the check that names its fault."""

import itertools

import numpy as np
import pytest

import distsim
from distsim import InputError
from distsim.engine.aggregation.aggregator import Aggregator
from distsim.engine.checkpoints import Checkpoint
from distsim.models import Campaign, Model, Opinions, Parameter, any_lane, minimum, rule
from distsim.models.cascade import Cascade
from distsim.models.catalogue import MODELS
from distsim.models.friedkin_johnsen import FriedkinJohnsen


@pytest.mark.parametrize("name", MODELS)
def test_a_built_in_model_passes(name, monkeypatch):
    taken, build = set(), Aggregator.__init__
    monkeypatch.setattr(
        Aggregator, "__init__", lambda self, *given: build(self, *given) or taken.add(self.route)
    )
    assert {"threads", "partitions", "groups", "report"} < set(distsim.check_model(name))
    assert len(taken) >= {"social-learning": 4, "cascade": 3}.get(name, 2)


class Drift(Model):
    """It has no groups."""

    parameters = {"pull": Parameter(None)}
    state = ("x",)

    @rule
    def say(me):
        me.voice = me.x

    @rule
    def update(me):
        me.x = me.pull * me.heard + (1.0 - me.pull) * me.uniform()

    @rule
    def measure(me):
        me.truthfulness = me.x


def test_a_model_without_groups_passes_the_other_checks_with_its_settings():
    passed = distsim.check_model(Drift, {"model": {"pull": 0.5}})
    assert "fork" in passed and "groups" not in passed


class Misspelt(Opinions):
    @rule
    def update(me):
        me.opinion = me.herd


class Unbounded(Opinions):
    @rule
    def update(me):
        me.opinion = me.heard * 1.2


class LooksAtNeighbouringLanes(Opinions):
    @rule
    def update(me):
        me.opinion = minimum(me.heard, 0.5 if any_lane(me.opinion > 0.95) else 1.0)


def stubborn(find):
    class Stubborn(FriedkinJohnsen):
        def __init__(self, population):
            super().__init__(population)
            self.values["stubbornness"] = find(population)

    return Stubborn


class RestsTooSoon(Cascade):
    @rule
    def update(me):
        me.state = (me.state > 0.0) | (me.uniform() < 0.01)
        return me.state > 5.0


class Deaf(FriedkinJohnsen):
    def campaign(self, key, role, group):
        return Campaign()


class ChangesWhileSpeaking(FriedkinJohnsen):
    @rule
    def say(me):
        me.voice = me.opinion = me.opinion * 0.99


INSTANCES = itertools.count()
BROKEN = [
    ("start", Misspelt),
    ("start", stubborn(lambda _: np.random.rand())),
    ("measures", Unbounded),
    ("repeat", stubborn(lambda _: 1 / (2 + next(INSTANCES)))),
    ("partitions", stubborn(lambda population: np.linspace(0, 1, len(population.numbers)))),
    ("partitions", LooksAtNeighbouringLanes),
    ("threads", stubborn(lambda population: 0.5 / population.threads)),
    ("promises", RestsTooSoon),
    ("groups", Deaf),
    ("timing", stubborn(lambda population: population.scenario.bots.fraction)),
    ("removal", ChangesWhileSpeaking),
]


@pytest.mark.parametrize(("check", "model"), BROKEN, ids=[check for check, _ in BROKEN])
def test_a_broken_model_fails_a_named_check(check, model):
    with pytest.raises(InputError, match=f"{model.__name__} fails the check '{check}'") as caught:
        distsim.check_model(model)
    assert caught.value.check == check


def test_a_state_that_is_lost_at_a_checkpoint_is_found(monkeypatch):
    monkeypatch.setattr(Checkpoint, "load", lambda *_: None)
    with pytest.raises(InputError, match=r"check 'resume'\. The column 'truthfulness' changes"):
        distsim.check_model("voter")


def test_what_is_no_model_is_refused():
    with pytest.raises(InputError, match="Did you mean 'voter'"):
        distsim.check_model("votr")
