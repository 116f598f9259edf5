"""Whatever stops a run, the same command ends with the same bits."""

import errno
import os
import signal
import threading
import time
from pathlib import Path

import pytest

import distsim
from distsim import RunError
from distsim.engine.step import Stepper
from distsim.jobs.folder import ResultFolder
from distsim.simulation.interruption import TickControl
from tests.engine.comparing import assert_identical
from tests.engine.test_repeatable import SCENARIOS
from tests.jobs.comparing import flip_a_bit

PLAIN = {"ticks": 30} | SCENARIOS["plain"]


class Crash(BaseException):
    pass


def crash(scenario, out, monkeypatch, after, **how):
    advance = Stepper.advance

    def fail_late(self, first, last, pause):
        if last > after:
            raise Crash
        advance(self, first, last, pause)

    with monkeypatch.context() as patch, pytest.raises(Crash):
        patch.setattr(Stepper, "advance", fail_late)
        distsim.simulate(scenario, out=out, checkpoint_every=5, **how)


@pytest.mark.parametrize("name", ["plain", "complete", "rewired", "variants", "metis"])
@pytest.mark.parametrize(("before", "after"), [(None, 3), (4, None), (2, 3)])
def test_resume_on_any_number_of_partitions(partitioned, monkeypatch, tmp_path, name, before, after):
    scenario = {"ticks": 30} | SCENARIOS[name]
    crash(scenario, tmp_path, monkeypatch, after=28, partitions=before)
    resumed = partitioned(scenario, out=tmp_path, partitions=after)
    assert resumed.summary["resumed_from"] == 25
    assert_identical(distsim.simulate(scenario), resumed)
    assert not (tmp_path / "checkpoints").exists()


@pytest.mark.parametrize("file", ["000000020/manifest", ".chain/000000020.npz", "000000020/agents-*"])
@pytest.mark.parametrize("damage", [flip_a_bit, Path.unlink, lambda path: path.write_bytes(b"")])
def test_a_damaged_checkpoint_falls_back_to_the_one_before(monkeypatch, tmp_path, file, damage):
    crash(PLAIN, tmp_path, monkeypatch, after=22)
    damage(next((tmp_path / "checkpoints").glob(file)))
    resumed = distsim.simulate(PLAIN, out=tmp_path)
    assert resumed.summary["resumed_from"] == 15
    assert_identical(distsim.simulate(PLAIN), resumed)


def test_a_full_disk_spoils_nothing(monkeypatch, tmp_path):
    write = Path.write_bytes

    def fill_up(path, data):
        if "000000015" in str(path):
            write(path, data[:10])
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return write(path, data)

    with monkeypatch.context() as patch, pytest.raises(RunError, match="disk is full"):
        patch.setattr(Path, "write_bytes", fill_up)
        distsim.simulate(PLAIN, out=tmp_path, checkpoint_every=5)
    resumed = distsim.simulate(PLAIN, out=tmp_path)
    assert resumed.summary["resumed_from"] == 10
    assert_identical(distsim.simulate(PLAIN), resumed)


@pytest.mark.parametrize(
    ("number", "ending"), [(signal.SIGINT, KeyboardInterrupt), (signal.SIGTERM, SystemExit)]
)
def test_a_signal_saves_a_checkpoint_and_stops(monkeypatch, tmp_path, number, ending):
    report = TickControl.report

    def signal_midway(self, tick):
        report(self, tick)
        if tick == 11:
            signal.raise_signal(number)

    with monkeypatch.context() as patch, pytest.raises(ending):
        patch.setattr(TickControl, "report", signal_midway)
        distsim.simulate(PLAIN, out=tmp_path)
    resumed = distsim.simulate(PLAIN, out=tmp_path)
    assert resumed.summary["resumed_from"] == 12
    assert_identical(distsim.simulate(PLAIN), resumed)


def test_long_runs_save_without_being_asked(monkeypatch, tmp_path):
    monkeypatch.setattr("distsim.engine.checkpoints._SHORTEST_SECONDS", 0)
    summary = distsim.simulate({"ticks": 3000, "graph": {"nodes": 20_000}}, out=tmp_path).summary
    assert summary["checkpoint_seconds"] > 0


@pytest.mark.parametrize("damage", [flip_a_bit, Path.unlink])
@pytest.mark.parametrize(
    ("file", "resumed_from"),
    [
        ("snapshots/000000018-*", 15),
        ("shares/000000020-*", 15),
        ("shares/000000005-*", 0),
        ("checkpoints/.chain/*05.npz", 0),
    ],
)
def test_a_checkpoint_counts_only_with_all_that_came_before_it(
    monkeypatch, tmp_path, file, resumed_from, damage
):
    scenario = PLAIN | {"record": {"snapshot_every": 6}, "shares": {"stories": 2, "reach": 0.3}}
    crash(scenario, tmp_path, monkeypatch, after=22)
    damage(next(tmp_path.glob(file)))
    resumed = distsim.simulate(scenario, out=tmp_path)
    assert resumed.summary["resumed_from"] == resumed_from
    assert_identical(distsim.simulate(scenario), resumed)


def test_a_run_that_is_stopped_twice_keeps_all_its_measures(monkeypatch, tmp_path):
    for after in (12, 27):
        crash(PLAIN, tmp_path, monkeypatch, after=after)
    resumed = distsim.simulate(PLAIN, out=tmp_path)
    assert resumed.summary["resumed_from"] == 25
    assert_identical(distsim.simulate(PLAIN), resumed)


def test_checkpoints_write_bytes_in_proportion_to_the_ticks(monkeypatch, tmp_path):
    sizes, write = [], ResultFolder.write_bytes
    monkeypatch.setattr(
        ResultFolder,
        "write_bytes",
        lambda self, name, data: sizes.append(len(data)) or write(self, name, data),
    )
    totals = []
    for ticks in (1000, 10_000):
        distsim.simulate({"graph.nodes": 20, "ticks": ticks}, out=tmp_path / str(ticks), checkpoint_every=100)
        totals.append(sum(sizes))
        sizes.clear()
    assert 8 < totals[1] / totals[0] < 12


def when_saved(folder, action):
    def watch():
        deadline = time.monotonic() + 120
        while not list(folder.glob("checkpoints/*/manifest")) and time.monotonic() < deadline:
            time.sleep(0.01)
        action()

    threading.Thread(target=watch, daemon=True).start()


LONG = {
    "ticks": 600,
    "graph": {"nodes": 3000},
    "conspirators": {"fraction": 0.1},
    "record": {"snapshot_every": 70},
}


def test_a_killed_actor_is_rebuilt(embedded_ray, tmp_path):
    def kill_one():
        actors = embedded_ray._private.state.actors(actor_state_name="ALIVE").values()
        os.kill(
            next(actor["Pid"] for actor in actors if actor["ActorClassName"] == "PartitionActor"),
            signal.SIGKILL,
        )

    when_saved(tmp_path, kill_one)
    result = distsim.simulate(LONG, out=tmp_path, partitions=2, checkpoint_every=50)
    assert result.summary["restarts"] == 1 and result.summary["resumed_from"] >= 50
    assert_identical(distsim.simulate(LONG), result)


def test_one_actor_a_node_and_the_survivor_takes_over(ray_cluster, tmp_path):
    doomed, _ = ray_cluster.add_node(num_cpus=1), ray_cluster.add_node(num_cpus=1)
    when_saved(tmp_path, lambda: ray_cluster.remove_node(doomed, allow_graceful=False))
    result = distsim.simulate(LONG, out=tmp_path, address=ray_cluster.address, checkpoint_every=50)
    assert result.summary["partitions"] == 2 and result.summary["restarts"] >= 1
    assert_identical(distsim.simulate(LONG), result)
