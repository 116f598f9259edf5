"""The same rows, wherever the runs are made."""

import os
import runpy
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import distsim
from distsim.parallel import executor, processes
from distsim.studies.sweeps import batches, running, schedule, store
from tests.studies.sweeps.studies import assert_same, study

STUDY = study(replicates=30, trajectories=True, histogram_bins=4)


@pytest.fixture(scope="module")
def expected():
    return distsim.sweep(STUDY, threads=1)


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(schedule.Schedule, "_batch_seconds", lambda *_: 0)


@pytest.fixture
def helper_process():
    while not processes._HELPERS.are_ready(1, processes.Interpreted(batches.warm_up, lambda: 1e9)):
        time.sleep(0.05)


@pytest.mark.parametrize("memory", [1e12, 0], ids=["a run on each thread", "each run on all threads"])
def test_on_threads(memory, expected, monkeypatch):
    monkeypatch.setattr(running, "_THREADED_SIZE", 0)
    monkeypatch.setattr(running, "available_memory", lambda: memory)
    assert_same(distsim.sweep(STUDY, threads=2), expected)


def test_on_processes(helper_process, expected):
    assert_same(distsim.sweep(STUDY, threads=2), expected)


def test_signals_that_cannot_be_pickled_or_that_kill_a_helper(helper_process, monkeypatch):
    class Signals:
        def __init__(self, **state):
            vars(self).update(state, driver=os.getpid())

        def log_likelihoods(self, agents, truth, draws):
            if os.getpid() != self.driver:
                os._exit(1)
            return np.outer(draws.uniform(), [0, 0, 0, 1])

    def sweep(signals):
        return distsim.sweep(study(scenario={"signals": {"model": signals}}), threads=2)

    assert sweep(Signals(lock=threading.Lock())).runs.height == 12
    monkeypatch.setattr(executor, "_ATTEMPTS", 1)
    result = sweep(Signals())
    assert result.runs.height + result.failures.height == 12
    assert "worker died" in result.failures["cause"][0]
    processes._HELPERS.stop()


def test_on_the_embedded_ray(embedded_ray, expected):
    assert_same(distsim.sweep(STUDY, address="local"), expected)


def test_the_tune_example_finds_the_fewest_debunkers(embedded_ray, tmp_path, monkeypatch, capsys):
    monkeypatch.undo()
    monkeypatch.chdir(tmp_path)
    example = runpy.run_path(Path(distsim.__file__).parent / "examples" / "fewest_debunkers.py")
    count = int(capsys.readouterr().out.splitlines()[-1].split()[0])
    table = {"replicates": 100, "vary": {"debunkers.fraction": [(count - 1) / 100, count / 100]}}
    too_few, enough = distsim.sweep(example["SCENARIO"] | {"sweep": table}).points["truthfulness"]
    assert too_few < example["GOAL"] <= enough == pytest.approx(example["best"]["truthfulness"])


def test_on_a_cluster_that_gains_a_node_and_loses_another(ray_cluster, expected, tmp_path, monkeypatch):
    first, add, arrivals = ray_cluster.add_node(num_cpus=1), store.BatchStore.add, iter(range(1000))

    def add_while_nodes_change(self, outcome):
        add(self, outcome)
        if (arrived := next(arrivals)) == 5:
            ray_cluster.add_node(num_cpus=1)
        elif arrived == 15:
            ray_cluster.remove_node(first, allow_graceful=False)

    monkeypatch.setattr(store.BatchStore, "add", add_while_nodes_change)
    assert_same(distsim.sweep(STUDY, out=tmp_path, address=ray_cluster.address), expected)
    assert next(arrivals) == 60
