"""Runs that use every feature that has state, and ways to stop them."""

from contextlib import contextmanager
from itertools import count

import polars as pl
import pytest

from distsim.collective import LocalTeam, TeamLost
from distsim.engine.step import Stepper
from distsim.jobs.folder import ResultFolder
from distsim.models.catalogue import MODELS

NODES = 240


def moderate(run):
    """It removes, converts and links agents, by what they believe and by chance."""
    agents = run.agents.filter(pl.col("role") == "regular")
    belief = next(name for name in ("public_4", "opinion", "state") if name in agents.columns)
    first, second, third = agents.drop_nulls(belief).sort(belief, "node")["node"][:3]
    run.remove([first]).assign([second], "debunkers")
    if not len(run.links.filter(source=third, target=(other := int(run.random.integers(len(agents)))))):
        run.add_links([(third, other)] * (third != other))


def remove_one(run):
    run.remove([run.tick])


def script(run, midway=lambda: None):
    """Every intervention, a fork, and a result that a later one replaces. Returns the last two results."""
    run.advance(3).remove([5, 6]).add_links([(1, 230, 2.0), (230, 1, 0.5)])
    run.advance(2).restore([5]).assign([9], "bots").result()
    fork = run.advance(2).fork().remove([11])
    midway()
    run.remove_links(run.links.drop("weight").head(3))
    return fork.advance(3).result(), run.advance(2).result()


BASE = {
    "graph.kind": "block-model",
    "graph.nodes": NODES,
    "conspirators.fraction": 0.1,
    "bots": {"fraction": 0.05, "start": 4, "stop": 14},
    "campaigns.late": {"fraction": 0.05, "start": 13},
    "record.by": "block",
    "record.trajectories": [3, 200],
    "record.snapshot_every": 4,
    "record.final_links": True,
}
FEATURES = {
    "still": {},
    "moving": {"agents.activity": 0.7, "rewiring.fraction": 0.1, "unfollowing.rate": 0.3},
    "policy": {"policy.rule": moderate, "policy.every": 3, "agents.activity": 0.8},
}
_OWN = {
    "social-learning": {"truth.schedule": [[6, 2], [13, 4]], "shares.stories": 1, "shares.reach": 0.2},
    "cascade": {"model.transmission": 0.05, "model.recovery": 0.3},
}
CASES = {
    f"{model}, {name}": BASE | {"model.name": model} | _OWN.get(model, {}) | features
    for model in MODELS
    for name, features in FEATURES.items()
}


class Crash(BaseException):
    pass


@contextmanager
def crashing_after(tick):
    advance = Stepper.advance

    def fail_late(self, first, last, pause):
        if last > tick:
            raise Crash
        advance(self, first, last, pause)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(Crash):
        patch.setattr(Stepper, "advance", fail_late)
        yield


@contextmanager
def ticks_computed():
    """A list that gets each tick that a partition runs."""
    ticks, advance = [], Stepper.advance

    def counting(self, first, last, pause):
        ticks.extend(range(first, last + 1))
        advance(self, first, last, pause)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Stepper, "advance", counting)
        yield ticks


def killed_at(step, job):
    """Stop the job at that change to a folder, after which it can change nothing. False if it ended first."""
    steps = count()

    def mortal(method):
        def change(folder, name, *more):
            if not name.startswith(".lock") and next(steps) >= step:
                raise Crash
            method(folder, name, *more)

        return change

    with pytest.MonkeyPatch.context() as patch:
        for name in "write_with", "move", "copy", "remove":
            patch.setattr(ResultFolder, name, mortal(getattr(ResultFolder, name)))
        try:
            job()
        except Crash:
            return True
    return False


class MortalTeam(LocalTeam):
    """Its members are lost once, before that turn of any of them. It counts the turns."""

    def __init__(self, members, last_turn=None):
        super().__init__(members)
        self.turns, self._last_turn = 0, last_turn

    def run(self, work, control, first_only=None):
        def mortal(*given):
            collective, inbox = work(*given), None
            while True:
                self.turns += 1
                if self.turns == self._last_turn:
                    self.close()
                    self.restarts += 1
                    raise TeamLost
                try:
                    inbox = yield collective.send(inbox)
                except StopIteration as stop:
                    return stop.value

        return super().run(mortal, control, first_only)
