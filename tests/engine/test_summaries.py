"""Settings that do nothing are refused or named, and a mean is called long-run only once it has settled."""

import numpy as np
import pytest

import distsim
from distsim import InputError
from distsim.reports.standins import StandIns
from distsim.scenarios.settling import movement, still_moving
from distsim.settings import dotted

SMALL = {"ticks": 10, "graph.nodes": 40}
SOME = {"conspirators.fraction": 0.1}
RING = [(n, (n + 1) % 6) for n in range(6)]
INERT = [
    ({}, "graph.mixing", [0.1, 0.9]),
    ({}, "graph.shortcuts", [0.1, 0.9]),
    ({}, "graph.reverse", [False, True]),
    ({}, "graph.partitioner", ["ranges", "metis"]),
    ({"graph.kind": "watts-strogatz"}, "graph.blocks", [2, 3]),
    ({"graph.kind": "block-model", "graph.blocks": 1}, "graph.mixing", [0.1, 0.9]),
    ({"graph.kind": "complete"}, "graph.mean_degree", [4, 6]),
    ({"graph.kind": "complete"}, "rewiring.fraction", [0, 0.5]),
    ({"graph.mean_degree": 0}, "graph.self_weight", [0.1, 0.9]),
    ({}, "debunkers.belief", [0.6, 0.9]),
    ({}, "bots.concentration", [1, 9]),
    ({}, "campaigns.wave.start", [2, 5]),
    ({}, "conspirators.fraction", [0, 0.01]),
    ({"conspirators.fraction": 0.01}, "conspirators.placement", ["random", "degree"]),
    ({"conspirators.nodes": [1]}, "conspirators.placement", ["random", "degree"]),
    (SOME, "conspirators.before", ["regular", "removed"]),
    (SOME, "conspirators.after", ["regular", "removed"]),
    (SOME, "conspirators.stop", [10, 20]),
    (SOME, "conspirators.start", [11, 20]),
    (SOME | {"conspirators.start": 11}, "conspirators.hypothesis", [1, 2]),
    ({"learning.evidence": 0}, "signals.strength", [0.5, 2]),
    ({"signals.strength": 0}, "learning.evidence", [0.5, 2]),
    ({"learning.memory": 0}, "initial", ["random", "uniform"]),
    ({}, "rewiring.fraction", [0, 1e-4]),
    ({"graph.mean_degree": 0}, "pooling.rule", ["geometric", "linear"]),
    (SOME | {"graph.mean_degree": 0}, "conspirators.belief", [0.6, 0.9]),
    ({"learning.evidence": 0}, "signals.means", [[[0], [1]], [[0], [3]]]),
    ({}, "truth.schedule", [[[3, 4]], [[5, 4]]]),
    ({}, "truth.schedule", [[[11, 1]], [[12, 2]]]),
]


def sweep(scenario, vary, **more):
    return distsim.sweep(SMALL | scenario | {"sweep": {"replicates": 2, "vary": vary}}, **more)


@pytest.mark.parametrize(("scenario", "key", "values"), INERT)
def test_a_key_that_can_do_nothing_is_refused_in_a_sweep_and_named_in_a_run(scenario, key, values):
    one, other = (distsim.simulate(SMALL | scenario | {key: value}) for value in values)
    assert np.allclose(one.metrics["truthfulness"], other.metrics["truthfulness"], rtol=0, atol=1e-6)
    assert key == "graph.partitioner" or f"{key} has no effect" in str(other)
    with pytest.raises(InputError, match=f"{key} can do nothing at any point"):
        sweep(scenario, {key: values})


@pytest.mark.parametrize(
    "vary",
    [
        {"graph.mixing": [0.1, 0.7], "graph.kind": ["erdos-renyi", "block-model"]},
        {"debunkers.belief": [0.6, 0.9], "debunkers.fraction": [0, 0.1]},
        {"conspirators.fraction": [0.1], "conspirators.stop": [3, 20]},
        {"conspirators.fraction": [0.1, 0.11], "graph.nodes": [40, 100]},
    ],
)
def test_a_key_that_counts_at_some_point_may_vary(vary):
    result = sweep({}, vary)
    assert result.points["truthfulness"].n_unique() > 1 and not result.notes


def test_values_that_come_to_the_same_are_refused():
    with pytest.raises(InputError, match="each value rounds to 4 of 40 agents"):
        sweep({}, {"conspirators.fraction": [0.1, 0.11]})
    study = {"graph.directed": False, "sweep.vary": {"graph.reverse": [False, True]}}
    with pytest.raises(InputError, match="each value gives the same graph"):
        distsim.sweep(study, graph=RING)
    with pytest.raises(InputError, match=r"graph\.mixing can do nothing"):
        distsim.tipping(SMALL, key="graph.mixing", between=(0, 1))


def test_a_reading_key_is_judged_file_by_file(tmp_path):
    files = [tmp_path / "a.csv", tmp_path / "b.csv"]
    for file, more in zip(files, ("", "3,1\n"), strict=True):
        file.write_text(f"source,target\n1,2\n2,3\n{more}")
    with pytest.raises(InputError, match="each value gives the same graph"):
        distsim.sweep(
            {"graph.directed": False, "sweep.vary": {"graph.path": files, "graph.reverse": [False, True]}}
        )
    points = [{"graph.path": files[0], "graph.directed": True}, {"graph.nodes": 40}]
    assert distsim.sweep({"ticks": 5, "sweep": {"points": points, "replicates": 1}}).points.height == 2


def test_a_key_that_turns_out_to_change_nothing_is_named():
    result = sweep(SOME | {"graph.kind": "complete"}, {"conspirators.placement": ["degree", "pagerank"]})
    assert "conspirators.placement changed no run" in str(result)


def test_a_slow_climb_among_few_agents_is_seldom_taken_for_the_long_run():
    def settled(scenario):
        return sum(not distsim.simulate(scenario | {"seed": seed}).moving for seed in range(40))

    assert settled({"graph.nodes": 100, "signals.strength": 0.02}) <= 1
    assert settled({"graph.nodes": 100, "conspirators.fraction": 0.3}) >= 36


def test_harmless_keys_are_named_in_each_summary():
    scenario = SMALL | SOME | {"graph.mixing": 0.5, "bots.fraction": 0.01, "debunkers.belief": 0.9}
    said = {
        "simulate": str(distsim.simulate(scenario)),
        "sweep": str(sweep(scenario, {"conspirators.fraction": [0.01, 0.1]})),
        "plan": str(distsim.plan(scenario, debunkers=1, replicates=2)),
    }
    for command, text in said.items():
        assert "graph.mixing has no effect" in text and "0.01 of 40 agents rounds to nobody" in text
        assert ("debunkers.belief has no effect" in text) == (command != "plan")
    assert "conspirators.fraction = 0.01 rounds to nobody" in said["sweep"]
    given = distsim.simulate(SMALL | {"graph.directed": True}, graph=RING)
    assert "graph.nodes is not used" in str(given)


def test_resolved_settings_name_nothing():
    result = distsim.simulate(SMALL | SOME)
    assert result.notes == distsim.simulate(dotted(result.settings)).notes == []


@pytest.mark.parametrize("key", [{"graph.directed": True}, {"graph.weight": "count"}, {"graph.source": 1}])
def test_a_synthetic_graph_refuses_what_it_cannot_be(key):
    for call in (distsim.simulate, distsim.sweep, lambda scenario: distsim.plan(scenario, debunkers=1)):
        with pytest.raises(InputError, match="is for your own graph"):
            call(SMALL | key)


def test_drift_is_told_from_noise():
    ticks, noise = np.arange(30), np.random.default_rng(1).normal(0, 0.01, 30)
    curves = {"flat": (0 * ticks, False), "noisy": (noise, False), "slow": (ticks * 1e-4, True)}
    curves |= {"noisy trend": (noise + ticks * 0.01, True), "last step": (0.2 * (ticks == 29), True)}
    for name, (curve, is_moving) in curves.items():
        assert bool(still_moving(movement(np.tile(curve[:, None], (1, 1, 3)), 150)[0])) == is_moving, name


@pytest.mark.parametrize(
    ("scenario", "is_settled"),
    [
        (SOME, True),
        (SOME | {"signals.strength": 0.01, "conspirators.fraction": 0.002}, False),
        ({"conspirators": {"fraction": 0.3, "start": 130}}, False),
        (SOME | {"ticks": 3}, False),
    ],
)
def test_only_a_settled_mean_is_called_the_long_run(scenario, is_settled):
    results = [
        distsim.simulate(scenario),
        distsim.sweep(scenario | {"sweep.replicates": 4}),
        distsim.plan(scenario, debunkers=1, replicates=2),
    ]
    for result in results:
        content = result.content(StandIns())
        for text in (str(result), " ".join([content.finding, *content.notes])):
            text = text.lower().replace("-", " ")
            assert ("long run" in text, "still moving" in text) == (is_settled, not is_settled), text
            assert "regular agents" in text


def test_a_crossing_that_is_still_moving_says_so():
    search = {"key": "signals.strength", "between": (0.001, 0.5), "replicates": 32, "step": 0.002}
    assert "still moving" in str(distsim.tipping({"graph.nodes": 40, "ticks": 50}, **search))
    search |= {"between": (0.1, 2), "step": 0.1}
    assert "still moving" not in str(distsim.tipping({"graph.nodes": 40} | SOME, **search))
