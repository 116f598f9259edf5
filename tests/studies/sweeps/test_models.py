"""Sweeps and tipping points for every model, with columns, unfollowing and policies."""

import threading

import numpy as np
import polars as pl
import pytest

import distsim
from distsim.errors import InputError
from distsim.models import Agents, Opinions, Parameter, rule
from distsim.models.catalogue import MODELS
from tests.studies.sweeps.studies import SCENARIO, SHARE, assert_same, study
from tests.studies.sweeps.test_places import helper_process, small_batches  # noqa: F401

BASE = SCENARIO | {"conspirators": {"fraction": 0.1}}
CURVES = {"trajectories": True, "histogram_bins": 4}
PEOPLE = pl.DataFrame({"node": range(40), "zeal": np.linspace(0.1, 0.9, 40), "party": [0, 1] * 20})


class Gullible(Opinions):
    parameters = {"pull": Parameter(0.5)}
    measures = ("truthfulness", "doubt")

    @rule
    def update(me: Agents) -> None:
        me.opinion = me.opinion + me.pull * (me.heard - me.opinion)

    @rule
    def measure(me: Agents) -> None:
        me.truthfulness, me.doubt = me.opinion, me.opinion * (1.0 - me.opinion)


def assert_replays(result, points, scenario=BASE, **options):
    """Each point's means and trajectories are those of `simulate` at its runs' seeds."""
    keys = result.summary["keys"]
    for values, point in zip(points, result.points.rows(named=True), strict=True):
        here = [pl.col(key).eq_missing(point[key]) for key in keys] or [True]
        runs, curves = result.runs.filter(*here), result.trajectories.filter(*here)
        alone = [distsim.simulate(scenario, overrides=values | {"seed": s}, **options) for s in runs["seed"]]
        for name in result.measures:
            if name not in alone[0].metrics.columns:
                assert point[name] is None and runs[name].is_null().all() and curves[name].is_null().all()
                continue
            by_tick = np.array([run.metrics[name].to_numpy() for run in alone])
            assert runs[name].to_numpy() == pytest.approx(by_tick[:, -4:].mean(axis=1), 1e-14, nan_ok=True)
            assert curves[name].to_numpy() == pytest.approx(by_tick.mean(axis=0), abs=1e-9, nan_ok=True)
            assert point[name] == (None if runs[name].has_nulls() else pytest.approx(runs[name].mean()))


def test_every_model_in_one_study(tmp_path):
    names = [*MODELS, Gullible]
    result = distsim.sweep(
        study({"model.name": names}, BASE, replicates=3, **CURVES), out=tmp_path, threads=1
    )
    assert result.points.columns[1:] == [
        *("replicates", "truthfulness", "truthfulness_se", "public_truthfulness", "public_truthfulness_se"),
        *("dissonance", "dissonance_se", "failed", "polarisation", "polarisation_se", "doubt", "doubt_se"),
    ]
    assert_replays(result, [{"model.name": name} for name in names])
    untouched = result.histograms.filter(pl.col("model.name") == "cascade")["share"]
    last = result.trajectories.filter(pl.col("model.name") == "cascade")["truthfulness"][-1]
    assert untouched.to_list() == pytest.approx([1 - last, 0, 0, last])
    assert "polarisation" in str(result) and "polarisation peaks" in distsim.report(tmp_path).finding


@pytest.mark.parametrize(
    ("model", "key", "values"),
    [
        ("cascade", "model.transmission", [0.1, "zeal"]),
        (Gullible, "model.pull", [0.1, 1]),
        ("voter", "agents.activity", [1, 0.5, "zeal"]),
        ("friedkin-johnsen", "unfollowing.rate", [0, 0.5]),
        ("threshold", "conspirators.where.party", [0, 1]),
        ("social-learning", "signals.strength", ["zeal", "party"]),
    ],
)
def test_new_keys_can_be_swept(model, key, values):
    scenario = BASE | {"model.name": model, "unfollowing.distance": 0.1}
    result = distsim.sweep(study({key: values}, scenario, replicates=2, **CURVES), agents=PEOPLE, threads=1)
    assert result.points["truthfulness"].n_unique() == len(values)
    assert ("echo_chamber" in result.measures) == (key == "unfollowing.rate")
    assert_replays(result, [{key: value} for value in values], scenario, agents=PEOPLE)


def test_a_models_key_takes_a_range(tmp_path):
    table = {"ranges": {"model.transmission": [0.01, 0.9]}, "samples": 8, "standard_error": 0.05}
    result = distsim.sweep(study({}, BASE | {"model.name": "cascade"}, replicates=10, **table), threads=1)
    assert (
        result.points.select(pl.corr("model.transmission", "truthfulness", method="spearman")).item() < -0.9
    )
    assert result.points["polarisation_se"].max() <= 0.05 and result.points["replicates"].max() > 10


@pytest.mark.parametrize("key", ["model.radius", "signals.strength"])
def test_a_key_that_the_model_ignores_is_refused(key):
    with pytest.raises(InputError, match="can do nothing"):
        distsim.sweep(study({key: [0.1, 0.2]}, BASE | {"model.name": "voter"}))


def test_what_record_does_in_a_sweep():
    scenario = BASE | {"record": {"by": "party", "echo_chamber": True}}
    result = distsim.sweep(study({}, scenario, replicates=2), agents=PEOPLE)
    assert [note.partition(":")[0] for note in result.notes] == ["record.by has no effect"]
    assert "echo_chamber" in str(result)


def test_a_mean_is_never_over_only_some_runs():
    """Where all voters agree, the echo chamber has no value."""
    scenario = SCENARIO | {"model.name": "voter", "record.echo_chamber": True, "graph": {"nodes": 14}}
    result = distsim.sweep(study({}, scenario, replicates=12, **CURVES), threads=1)
    assert 0 < result.runs["echo_chamber"].null_count() < 12
    assert "At 1 point some runs have no value for echo_chamber" in str(result)
    assert_replays(result, [{}], scenario)


def test_a_study_grows_by_a_model_with_other_measures(tmp_path, made):
    distsim.sweep(study({"model.name": ["cascade"]}, BASE, **CURVES), out=tmp_path, threads=1)
    larger = study({"model.name": ["social-learning", "cascade"]}, BASE, replicates=7, **CURVES)
    result = distsim.sweep(larger, out=tmp_path, threads=1)
    assert len(made) == pl.read_parquet(tmp_path / "runs" / "*.parquet").height == 14
    assert_same(result, fresh := distsim.sweep(larger, threads=1))
    assert result.summary == fresh.summary


class Escalating:
    """Removes one more agent at each call than at the last."""

    def __init__(self):
        self.calls = []

    def __call__(self, run):
        self.calls.append(run.tick)
        run.remove(run.agents.filter(role="regular").sort("opinion", "node")["node"][: len(self.calls)])


def with_policy(policy):
    return BASE | {"model.name": "friedkin-johnsen", "policy": {"rule": policy, "every": 5}}


@pytest.fixture(scope="module")
def policed():
    source = study({}, with_policy(Escalating()), replicates=8)
    return source, distsim.sweep(source, threads=1)


def test_a_policy_starts_afresh_in_each_run(policed):
    source, result = policed
    assert not source["policy"]["rule"].calls
    for row in result.runs.rows(named=True):
        alone = distsim.simulate(with_policy(Escalating()) | {"seed": row["seed"]})
        assert row["truthfulness"] == pytest.approx(alone.summary["truthfulness"], 1e-14)
    assert (
        result.points["truthfulness"][0]
        > distsim.sweep(study({}, with_policy(None))).points["truthfulness"][0]
    )


def test_a_policy_that_cannot_be_pickled_starts_afresh_too(policed):
    (policy := Escalating()).lock = threading.Lock()
    assert_same(distsim.sweep(study({}, with_policy(policy), replicates=8), threads=1), policed[1])


@pytest.mark.parametrize("place", ["helper_process", "embedded_ray"])
def test_policies_and_own_models_run_anywhere(policed, place, request):
    request.getfixturevalue(place)
    how = {"address": "local"} if place == "embedded_ray" else {"threads": 2}
    assert_same(distsim.sweep(policed[0], **how), policed[1])
    own = study({"model.pull": ["zeal", 0.3]}, BASE | {"model.name": Gullible}, **CURVES)
    assert_same(distsim.sweep(own, agents=PEOPLE, **how), distsim.sweep(own, agents=PEOPLE, threads=1))


def test_a_cascade_tips_where_its_final_size_says(tmp_path):
    scenario = {"model.name": "cascade", "graph.nodes": 2000, SHARE: 0.01}
    job = {"key": "model.transmission", "between": (0.05, 0.3), "replicates": 32, "step": 0.005}
    found = distsim.tipping(scenario, **job, out=tmp_path, threads=1)
    assert found.value == pytest.approx(np.log(2) / (10 * (1 - 0.99 * 0.5)), abs=0.003)
    assert distsim.report(tmp_path).finding
    with pytest.raises(InputError, match="Choose from truthfulness, polarisation"):
        distsim.tipping(scenario, **job, measure="dissonance")


def test_tipping_takes_agents_and_a_models_own_measure():
    scenario = SCENARIO | {"model.name": Gullible, "initial": "zeal"}
    job = {"key": "model.pull", "between": (0, 1), "step": 0.02, "replicates": 32, "agents": PEOPLE}
    found = distsim.tipping(scenario, **job, measure="doubt", level=0.23, threads=1)
    assert found.summary["direction"] == "rises" and 0 < found.value < 0.1
