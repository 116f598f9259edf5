"""A key is called unused only where changing it changes nothing."""

import pytest

import distsim
from distsim.models.catalogue import MODELS
from tests.engine.comparing import CROWD

CHANGES = {
    "initial": "uniform",
    "graph.self_weight": 0.8,
    "signals.strength": 3,
    "signals.hypotheses": 3,
    "learning.memory": 0.5,
    "pooling.rule": "linear",
    "truth.schedule": [[2, 1]],
    "conspirators.belief": 0.6,
    "debunkers.belief": 0.6,
    "debunkers.hypothesis": 2,
    "bots.concentration": 9,
    "model.stubbornness": 0.5,
    "model.radius": 0.5,
    "model.transmission": 0.5,
    "model.recovery": 0.5,
    "model.threshold": 0.1,
    "unfollowing.distance": 0.1,
    "unfollowing.replacement": "similar",
    "policy.every": 2,
    "agents.drop_unknown": True,
}
BASE = {"ticks": 5, "graph.nodes": 300, **CROWD}


def is_noted(key, result):
    return any(note.startswith(f"{key} has no effect") for note in result.notes)


@pytest.mark.parametrize("model", MODELS)
def test_the_notes_name_exactly_the_keys_that_change_nothing(model):
    plain = distsim.simulate(BASE | {"model.name": model})
    assert not [note for note in plain.notes if "no effect" in note]
    for key, value in CHANGES.items():
        changed = distsim.simulate(BASE | {"model.name": model, key: value})
        assert is_noted(key, changed) == changed.metrics.equals(plain.metrics), key


def test_the_inactive_keep_a_first_belief_that_memory_would_drop():
    settings = BASE | {"learning.memory": 0, "initial": "uniform"}
    assert is_noted("initial", distsim.simulate(settings))
    assert not is_noted("initial", distsim.simulate(settings | {"agents.activity": 0.5}))


def test_a_sweep_may_vary_the_group_that_its_policy_fills():
    def recruit(run):
        if run.tick == 1:
            run.assign(range(9), "debunkers")

    study = {
        "ticks": 4,
        "graph.nodes": 40,
        "sweep": {"replicates": 1, "vary": {"debunkers.belief": [0.3, 0.9]}},
    }
    with pytest.raises(distsim.InputError, match="the group debunkers is empty"):
        distsim.sweep(study)
    assert distsim.sweep(study | {"policy.rule": recruit}).runs["truthfulness"].n_unique() == 2
