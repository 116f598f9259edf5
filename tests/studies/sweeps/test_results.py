import networkx as nx
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import distsim
from distsim.errors import InputError
from distsim.studies.sweeps.run_totals import PointTotals
from tests.studies.sweeps.studies import SCENARIO, SHARE, study

MEASURES = ("truthfulness", "public_truthfulness", "dissonance", "polarisation")


def replay(row, keys, scenario=SCENARIO, **options):
    return distsim.simulate(scenario, overrides={key: row[key] for key in (*keys, "seed")}, **options)


def assert_replays(row, simulation):
    assert [row[name] for name in MEASURES] == pytest.approx(
        [simulation.summary[name] for name in MEASURES], 1e-12
    )


def test_every_table_matches_runs_replayed_alone():
    result = distsim.sweep(study({SHARE: [0.1, 0.2], "ticks": [10, 20]}, trajectories=True, histogram_bins=5))
    assert result.runs.height == 24
    for point in result.points.rows(named=True):
        here = (pl.col(SHARE) == point[SHARE]) & (pl.col("ticks") == point["ticks"])
        rows = result.runs.filter(here).rows(named=True)
        alone = [replay(row, [SHARE, "ticks"]) for row in rows]
        for row, simulation in zip(rows, alone, strict=True):
            assert_replays(row, simulation)
        finals = [run.agents.filter(role="regular")["private_4"] for run in alone]
        samples = {"share": [np.histogram(final, 5, (0, 1))[0] / len(final) for final in finals]}
        samples |= {name: [run.metrics[name] for run in alone] for name in MEASURES}
        for name, sample in samples.items():
            table = (result.histograms if name == "share" else result.trajectories).filter(here)
            assert table[name].to_numpy() == pytest.approx(np.mean(sample, axis=0), abs=1e-9)
            assert table[f"{name}_se"].to_numpy() == pytest.approx(
                np.std(sample, 0, ddof=1) / 6**0.5, abs=1e-5
            )
        for name in MEASURES:
            values = [row[name] for row in rows]
            assert (point[name], point[f"{name}_se"]) == pytest.approx(
                (np.mean(values), np.std(values, ddof=1) / 6**0.5)
            )


def test_replicates_differ_and_share_their_seeds_across_points():
    runs = distsim.sweep(study({SHARE: [0.1, 0.2], "seed": [1, 2]}, replicates=20)).runs
    assert runs["truthfulness"].n_unique() == 80
    assert runs["seed"].n_unique() == runs.n_unique(["study_seed", "replicate", "seed"]) == 40
    assert runs["seed"].max() < 10**15


@pytest.mark.parametrize(
    ("key", "values"),
    [
        ("learning.memory", [1, 0.8]),
        ("learning.evidence", [1, 0.5]),
        ("pooling.rule", ["geometric", "linear"]),
        ("pooling.confirmation_scale", [None, 0.5]),
        ("truth.schedule", [[], [[10, 2]]]),
        ("conspirators.stop", [None, 10]),
        ("campaigns.late.start", [1, 15]),
        ("rewiring.fraction", [0, 0.2]),
    ],
)
def test_each_variant_can_be_swept(key, values):
    scenario = SCENARIO | {"conspirators": {"fraction": 0.1}, "campaigns": {"late": {"fraction": 0.1}}}
    result = distsim.sweep(study({key: values}, scenario, replicates=1))
    assert result.points["truthfulness"].n_unique() == 2
    for value, point in zip(values, result.points.rows(named=True), strict=True):
        assert_replays(point, replay({key: value, "seed": result.runs["seed"][0]}, [key], scenario))


def test_a_given_graph_is_read_once_and_left_as_it_is(monkeypatch):
    from distsim.graphs import reading

    reads, read_graph = [], reading.read_graph
    monkeypatch.setattr(reading, "read_graph", lambda *a, **k: reads.append(a) or read_graph(*a, **k))
    club, scenario = nx.karate_club_graph(), SCENARIO | {"rewiring": {"fraction": 0.3}}
    last = distsim.sweep(study(scenario=scenario), graph=club).runs.row(-1, named=True)
    assert len(reads) == 1
    assert_replays(last, replay(last, [SHARE], scenario, graph=club))
    with pytest.raises(InputError, match=r"graph\.nodes has no effect"):
        distsim.sweep(study({"graph.nodes": [10, 20]}), graph=club)


def test_replicates_are_added_only_where_the_error_needs_them():
    result = distsim.sweep(study({SHARE: [0.0, 0.1]}, replicates=10, standard_error=0.02))
    calm, noisy = result.points.rows(named=True)
    assert calm["replicates"] == 10 < noisy["replicates"]
    assert 0.014 < noisy["truthfulness_se"] <= 0.02
    capped = distsim.sweep(study({SHARE: [0.1]}, replicates=10, standard_error=1e-4, max_replicates=15))
    assert capped.runs.height == 15 and "did not reach" in str(capped)


@given(st.lists(st.booleans(), max_size=30), st.randoms(), st.integers(0, 35))
def test_a_point_knows_what_is_missing_in_any_order_of_arrival(done, random, target):
    arrivals, tally = [number for number, is_done in enumerate(done) if is_done], PointTotals(MEASURES)
    for number in random.sample(arrivals, len(arrivals)):
        tally.add(number, number + 1, [0] * 6)
    assert [n for gap in tally.missing(target) for n in gap] == [
        n for n in range(target) if n not in arrivals
    ]


def test_the_expected_values_are_met(shared_data):
    expected = pl.read_csv(shared_data / "belief-expected.csv")
    keys = {"graph": "graph.kind"} | {
        name: f"{name}.fraction" for name in ("conspirators", "debunkers", "bots", "rewiring")
    }
    points = expected.select(list(keys)).rename(keys).to_dicts()
    found = distsim.sweep({"graph": {"nodes": 100}, "sweep": {"replicates": 300, "points": points}}).points
    for name in ("truthfulness", "dissonance"):
        tolerance = 4 * np.hypot(found[f"{name}_se"], expected[f"{name}_se"]) + 1e-4
        assert expected.filter((found[name] - expected[name]).abs() > tolerance).is_empty(), name
