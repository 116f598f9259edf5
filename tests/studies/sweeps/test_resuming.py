import json
import shutil
import subprocess
import sys

import numpy as np
import polars as pl
import psutil
import pytest
from typer.testing import CliRunner

import distsim
from distsim.cli import app
from distsim.errors import InputError, RunError
from distsim.jobs.folder import ResultFolder
from distsim.studies.sweeps import batches, schedule, store
from tests.processes import all_end
from tests.studies.sweeps.studies import SHARE, assert_same, study

CURVES = {"trajectories": True, "histogram_bins": 4}


def test_a_larger_study_makes_only_the_new_runs(tmp_path, made):
    distsim.sweep(study({SHARE: [0.1, 0.2], "ticks": [20]}, **CURVES), out=tmp_path, threads=1)
    larger = study({"ticks": [20], SHARE: [0.3, 0.2, 0.1]}, replicates=8, **CURVES)
    for _ in range(2):
        result = distsim.sweep(larger, out=tmp_path, threads=1)
        assert len(made) == 24
    assert_same(result, distsim.sweep(larger))
    assert pl.read_parquet(tmp_path / "runs" / "*.parquet").height == 24


@pytest.mark.parametrize(
    "other",
    [
        study(replicates=5),
        study({SHARE: [0.1, 0.3]}),
        study({SHARE: [0.1, 0.2], "bots.fraction": [0, 0.1]}),
        study(scenario={"seed": 2}, replicates=9),
        study(trajectories=True),
    ],
)
def test_any_other_study_is_refused(other, tmp_path):
    distsim.sweep(study(), out=tmp_path)
    before = (tmp_path / "run.json").read_text()
    with pytest.raises(InputError, match="holds another job"):
        distsim.sweep(other, out=tmp_path)
    assert (tmp_path / "run.json").read_text() == before


def test_a_changed_graph_file_is_refused(tmp_path):
    (links := tmp_path / "links.csv").write_text("source,target\n1,2\n2,1\n")
    distsim.sweep({"sweep": {"replicates": 2, "vary": {"graph.path": [links]}}}, out=tmp_path / "out")
    links.write_text("source,target\n1,2\n2,1\n2,3\n3,2\n")
    with pytest.raises(InputError, match="holds another job"):
        distsim.sweep({"sweep": {"replicates": 3, "vary": {"graph.path": [links]}}}, out=tmp_path / "out")


def test_the_record_repeats_the_study(tmp_path):
    source = study(scenario={"bots": {"fraction": 0.1}}, points=[{"bots.fraction": 0.2}, {}], replicates=2)
    result = distsim.sweep(source, out=tmp_path)
    assert_same(distsim.sweep(json.loads((tmp_path / "run.json").read_text())["settings"]), result)


@pytest.mark.parametrize("writes", [0, 1, 4, 9, 16])
def test_a_stop_between_any_two_writes_changes_nothing(writes, tmp_path, monkeypatch):
    source = study(replicates=10, standard_error=0.02, **CURVES)
    allowed, write = iter(range(writes)), ResultFolder.write_bytes

    def write_or_stop(folder, name, data):
        if name.endswith(".parquet") and next(allowed, None) is None:
            raise KeyboardInterrupt
        write(folder, name, data)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(schedule.Schedule, "_batch_seconds", lambda *_: 0)
        patch.setattr(ResultFolder, "write_bytes", write_or_stop)
        distsim.sweep(source, out=tmp_path, threads=1)
    assert_same(distsim.sweep(source, out=tmp_path), distsim.sweep(source))


def test_a_killed_script_without_a_main_guard_resumes_and_leaves_no_process(tmp_path):
    source, out = study({SHARE: [0.1]}, replicates=600), tmp_path / "out"
    (tmp_path / "script.py").write_text(
        "import time, distsim\nfrom distsim.parallel import processes\n"
        "from distsim.studies.sweeps import batches, store\n"
        "processes._WORTH_STARTING_SECONDS, add = 0, store.BatchStore.add\n"
        "work = processes.Interpreted(batches.warm_up, lambda: 0)\n"
        "while not processes._HELPERS.are_ready(1, work): time.sleep(0.05)\n"
        "def add_and_hang(self, outcome):\n"
        "    add(self, outcome)\n"
        "    if outcome.replicates[0] == 0: print(flush=True); time.sleep(60)\n"  # the helper's batch
        "store.BatchStore.add = add_and_hang\n"
        f"distsim.sweep({source!r}, out={str(out)!r}, threads=2)\n"
    )
    with subprocess.Popen([sys.executable, tmp_path / "script.py"], stdout=subprocess.PIPE) as driver:
        assert driver.stdout.readline()
        helpers = psutil.Process(driver.pid).children()
        driver.kill()
    assert_same(distsim.sweep(source, out=out), distsim.sweep(source, threads=1))
    assert helpers and all_end(helpers)


def test_failed_runs_are_recorded_and_tried_again(tmp_path, monkeypatch, made):
    unlucky, run_replicate = batches.replicate_seeds(1, range(3, 4))[0], batches.run_replicate
    (file := tmp_path / "study.toml").write_text(
        f'[sweep]\nreplicates = 6\nvary = {{ "{SHARE}" = [0.1, 0.2] }}'
    )
    command = ["sweep", str(file), "--out", str(tmp_path / "out"), "--threads", "1", "--set", "ticks=5"]
    with monkeypatch.context() as patch:
        patch.setattr(
            batches,
            "run_replicate",
            lambda *given, **how: 1 / 0 if given[1] == unlucky else run_replicate(*given, **how),
        )
        first = CliRunner().invoke(app, command)
    assert isinstance(first.exception, RunError) and "2 failed runs" in first.stdout
    failures = pl.read_parquet(tmp_path / "out" / "failures" / "*.parquet").sort(SHARE)
    assert failures.rows() == [
        (share, 3, unlucky, "ZeroDivisionError: division by zero") for share in (0.1, 0.2)
    ]
    assert (
        pl.read_parquet(tmp_path / "out" / "summary.parquet")["replicates", "failed"].rows() == [(5, 1)] * 2
    )

    assert CliRunner().invoke(app, command).exit_code == 0
    assert len(made) == 12 and not (tmp_path / "out" / "failures").exists()


def test_when_every_run_fails_the_cause_is_raised_and_the_folder_stays_free(tmp_path):
    links = pl.DataFrame({"source": ["a", "b"], "target": ["b", "a"]})
    with pytest.raises(InputError, match="'z', which is not a node"):
        distsim.sweep(study({"conspirators.nodes": [["z"]]}), graph=links, out=tmp_path)
    assert distsim.sweep(study({"conspirators.nodes": [["a"]]}), graph=links, out=tmp_path).runs.height == 6


def stop_an_extension(source, out, monkeypatch, after):
    arrivals, add = iter(range(after)), store.BatchStore.add

    def add_or_stop(*given):
        if next(arrivals, None) is None:
            raise KeyboardInterrupt
        add(*given)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(schedule.Schedule, "_batch_seconds", lambda *_: 0)
        patch.setattr(store.BatchStore, "add", add_or_stop)
        distsim.sweep(source, out=out, threads=1)


@pytest.mark.parametrize(
    ("then", "new_runs"),
    [
        ({"replicates": 6}, 0),
        ({"replicates": 10}, 5),
        ({"replicates": 7}, 2),
        ({"vary": {SHARE: [0.1, 0.2, 0.3]}}, 6),
    ],
)
def test_a_stopped_extension_leaves_the_finished_study(out, monkeypatch, made, then, new_runs):
    first = distsim.sweep(study(**CURVES), out=out, threads=1)
    stop_an_extension(study(replicates=10**6, **CURVES), out, monkeypatch, after=3)
    assert_same(distsim.load(out), first)
    made.clear()
    result = distsim.sweep(study(**then, **CURVES), out=out, threads=1)
    assert len(made) == new_runs
    assert_same(result, distsim.sweep(study(**then, **CURVES)))


@pytest.mark.parametrize("kind", ["runs", "curve_sums"])
@pytest.mark.parametrize("is_finished", [True, False])
def test_only_a_damaged_batch_is_run_again(tmp_path, monkeypatch, made, kind, is_finished):
    stop_an_extension(study(**CURVES), tmp_path, monkeypatch, after=11)
    if is_finished:
        distsim.sweep(study(**CURVES), out=tmp_path, threads=1)
    one, other = sorted((tmp_path / kind).iterdir())[:2]
    one.write_bytes(other.read_bytes())  # sound Parquet, with the wrong rows
    made.clear()
    result = distsim.sweep(study(**CURVES), out=tmp_path, threads=1)
    assert len(made) == (1 if is_finished else 2)
    assert_same(result, distsim.sweep(study(**CURVES)))


def test_settings_that_the_first_points_signals_hide_are_part_of_the_job(tmp_path):
    points = [{"signals.means": [[0], [1], [2]]}, {}]
    distsim.sweep(study({}, points=points), out=tmp_path)
    with pytest.raises(InputError, match=r"signals\.hypotheses"):
        distsim.sweep(study({}, {"signals": {"hypotheses": 3}}, points=points), out=tmp_path)


def test_every_reading_of_a_given_graph_is_part_of_the_job(tmp_path):
    def sweep(weights, mails):
        links = pl.DataFrame({"source": [1, 1, 2], "target": [2, 3, 3], "mails": mails, "calls": [1, 2, 3]})
        source = {
            "ticks": 5,
            "graph.directed": True,
            "sweep": {"replicates": 2, "vary": {"graph.weight": weights}},
        }
        return distsim.sweep(source, graph=links, out=tmp_path)

    sweep(["mails"], [5, 1, 1])
    assert sweep(["calls", "mails"], [5, 1, 1]).runs.height == 4
    with pytest.raises(InputError, match=r"graph\.weight = mails"):
        sweep(["calls", "mails"], [9, 1, 1])


@pytest.mark.parametrize("kind", [pl.Series, set, frozenset, tuple, np.array])
def test_varied_ids_are_recorded_in_full(tmp_path, kind):
    ids = list(range(30))
    first = distsim.sweep(study({"conspirators.nodes": [kind(ids), range(2)]}, replicates=1), out=tmp_path)
    assert first.settings["sweep"]["vary"]["conspirators.nodes"] == [ids, [0, 1]]
    ids[15] = 35
    with pytest.raises(InputError, match="holds another job"):
        distsim.sweep(study({"conspirators.nodes": [kind(ids), range(2)]}, replicates=1), out=tmp_path)


def test_an_extension_leaves_the_users_files(tmp_path):
    distsim.sweep(study(), out=tmp_path)
    (tmp_path / "runs/mine.parquet").write_text("mine")
    assert distsim.sweep(study(replicates=7), out=tmp_path).runs.height == 14
    assert (tmp_path / "runs/mine.parquet").read_text() == "mine"


def test_a_summary_whose_runs_were_deleted_is_not_replaced_by_another_studys(tmp_path):
    distsim.sweep(study(), out=tmp_path)
    shutil.rmtree(tmp_path / "runs")
    with pytest.raises(InputError, match="holds another job"):
        distsim.sweep(study({SHARE: [0.3, 0.4]}), out=tmp_path)
    assert distsim.sweep(study({SHARE: [0.1, 0.2, 0.3]}), out=tmp_path).runs.height == 18
