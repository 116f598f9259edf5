"""Whatever stops a run, the same command ends with the same bits."""

import errno
import os
import random
import signal
import threading
import time
from functools import partial
from itertools import count
from pathlib import Path

import pytest

import distsim
from distsim import RunError
from distsim.jobs.folder import ResultFolder
from distsim.simulation.interruption import TickControl
from distsim.simulation.launching import Launcher
from tests.engine.comparing import assert_identical
from tests.engine.faults import CASES, MortalTeam, crashing_after, killed_at, moderate, remove_one, script
from tests.engine.test_repeatable import SCENARIOS
from tests.jobs.comparing import flip_a_bit

PLAIN = {"ticks": 30} | SCENARIOS["plain"]


def crash(scenario, out, after, **how):
    with crashing_after(after):
        distsim.simulate(scenario, out=out, checkpoint_every=5, **how)


@pytest.mark.parametrize("name", ["plain", "complete", "rewired", "variants", "metis"])
@pytest.mark.parametrize(("before", "after"), [(None, 3), (4, None), (2, 3)])
def test_resume_on_any_number_of_partitions(partitioned, tmp_path, name, before, after):
    scenario = {"ticks": 30} | SCENARIOS[name]
    crash(scenario, tmp_path, after=28, partitions=before)
    resumed = partitioned(scenario, out=tmp_path, partitions=after)
    assert resumed.summary["resumed_from"] == 25
    assert_identical(distsim.simulate(scenario), resumed)
    assert not (tmp_path / "checkpoints").exists()


@pytest.mark.parametrize("file", ["000000020/manifest", ".chain/000000020.npz", "000000020/agents-*"])
@pytest.mark.parametrize("damage", [flip_a_bit, Path.unlink, lambda path: path.write_bytes(b"")])
def test_a_damaged_checkpoint_falls_back_to_the_one_before(tmp_path, file, damage):
    crash(PLAIN, tmp_path, after=22)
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
def test_a_checkpoint_counts_only_with_all_that_came_before_it(tmp_path, file, resumed_from, damage):
    scenario = PLAIN | {"record": {"snapshot_every": 6}, "shares": {"stories": 2, "reach": 0.3}}
    crash(scenario, tmp_path, after=22)
    damage(next(tmp_path.glob(file)))
    resumed = distsim.simulate(scenario, out=tmp_path)
    assert resumed.summary["resumed_from"] == resumed_from
    assert_identical(distsim.simulate(scenario), resumed)


def test_a_run_that_is_stopped_twice_keeps_all_its_measures(tmp_path):
    for after in (12, 27):
        crash(PLAIN, tmp_path, after=after)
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


def test_a_run_with_a_policy_resumes_after_a_kill_at_any_step(partitioned, tmp_path):
    scenario = CASES["cascade, policy"] | {"ticks": 7, "record.trajectories": [], "record.final_links": False}
    expected, resumed_from = distsim.simulate(scenario), set()
    for step in count():
        how = {"out": tmp_path / str(step), "checkpoint_every": 3}
        if not killed_at(step, partial(distsim.simulate, scenario, **how)):
            break
        assert_identical(expected, resumed := partitioned(scenario, partitions=2, **how))
        resumed_from.add(resumed.summary["resumed_from"])
    assert resumed_from == {0, 3, 6}


@pytest.mark.parametrize("name", CASES)
def test_every_model_survives_the_loss_of_its_partitions(monkeypatch, tmp_path, name):
    """A script with every intervention, a fork and two results; lost at a few turns, with a folder or not."""
    teams = []

    def run(last_turn, **how):
        teams.append(team := MortalTeam(2, last_turn))
        monkeypatch.setattr(Launcher, "_actors", lambda *_: team)
        return script(distsim.start(CASES[name], partitions=2, **how))

    expected = script(distsim.start(CASES[name]))
    run(None)
    chance = random.Random(name)
    for how in {}, {"out": tmp_path, "checkpoint_every": 2}:
        results = run(chance.randint(1, teams[0].turns), **how)
        assert teams[-1].restarts == 1
        for pair in zip(expected, results, strict=True):
            assert_identical(*pair)


def test_a_loss_at_any_turn_of_a_run_with_a_policy(monkeypatch, tmp_path):
    scenario = {"ticks": 4, "graph.nodes": 30, "policy": {"rule": remove_one, "every": 2}}
    expected = distsim.simulate(scenario)
    for turn in count(1, 2):
        team = MortalTeam(2, turn)
        monkeypatch.setattr(Launcher, "_actors", lambda *_, team=team: team)
        result = distsim.simulate(scenario, out=tmp_path / str(turn), partitions=2, checkpoint_every=1)
        assert_identical(expected, result)
        if not team.restarts:
            break
    assert turn > 30


def test_a_request_to_stop_does_not_cut_a_replay_short():
    run = distsim.start(CASES["voter, policy"]).advance(10)
    expected = run.agents
    run.team.restarts += 1
    run._control.interrupted = True
    assert run.agents.equals(expected)


def counting_in_a_list():
    seen = []
    return lambda run: run.remove([len(seen)]) and seen.append(run.tick)


def counting_in_an_iterator():
    numbers = count()
    return lambda run: run.remove([next(numbers)])


def counting_on_the_run():
    def policy(run):
        run.calls = run.calls + 1 if run.tick > 2 else 1
        run.remove([run.calls])

    return policy


class Counting:
    calls = 0

    def __call__(self, run):
        self.calls += 1
        run.remove([self.calls])


@pytest.mark.parametrize("make", [counting_in_a_list, counting_in_an_iterator, counting_on_the_run, Counting])
def test_a_policy_that_keeps_state_starts_again(tmp_path, capsys, make):
    def scenario(ticks):
        return {"graph.nodes": 50, "ticks": ticks, "policy": {"rule": make(), "every": 2}}

    crash(scenario(20), tmp_path, after=17)
    for ticks in 20, 24:
        resumed = distsim.simulate(scenario(ticks), out=tmp_path)
        assert resumed.summary["resumed_from"] == 0 and "policy.rule keeps state" in capsys.readouterr().err
        assert_identical(distsim.simulate(scenario(ticks)), resumed)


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


def kill_an_actor(ray):
    actors = ray._private.state.actors(actor_state_name="ALIVE").values()
    os.kill(next(one["Pid"] for one in actors if one["ActorClassName"] == "PartitionActor"), signal.SIGKILL)


@pytest.mark.parametrize("more", [{}, {"model.name": "voter", "policy": {"rule": moderate, "every": 40}}])
def test_a_killed_actor_is_rebuilt(embedded_ray, tmp_path, more):
    when_saved(tmp_path, partial(kill_an_actor, embedded_ray))
    result = distsim.simulate(LONG | more, out=tmp_path, partitions=2, checkpoint_every=50)
    assert result.summary["restarts"] == 1 and result.summary["resumed_from"] >= 50
    assert_identical(distsim.simulate(LONG | more), result)


def test_a_held_run_and_its_fork_outlive_a_killed_actor(embedded_ray, tmp_path):
    scenario = CASES["cascade, moving"]
    with distsim.start(scenario, out=tmp_path, partitions=2, checkpoint_every=4) as run:
        results = script(run, midway=partial(kill_an_actor, embedded_ray))
    assert results[-1].summary["restarts"] == 1
    for pair in zip(script(distsim.start(scenario)), results, strict=True):
        assert_identical(*pair)


def test_a_held_run_on_actors_is_as_it_was_after_ctrl_c(embedded_ray, tmp_path):
    scenario = {"graph.nodes": 300, "record.snapshot_every": 3}
    with distsim.start(scenario, out=tmp_path, partitions=2, checkpoint_every=4) as run:
        run.advance(3).remove([5])
        when_saved(tmp_path, partial(os.kill, os.getpid(), signal.SIGINT))
        with pytest.raises(KeyboardInterrupt):
            run.advance(100_000)
        assert run.tick == 3
        result = run.remove([6]).advance(7).result()
    assert_identical(distsim.start(scenario).advance(3).remove([5]).remove([6]).advance(7).result(), result)


def test_one_actor_a_node_and_the_survivor_takes_over(ray_cluster, tmp_path):
    doomed, _ = ray_cluster.add_node(num_cpus=1), ray_cluster.add_node(num_cpus=1)
    when_saved(tmp_path, lambda: ray_cluster.remove_node(doomed, allow_graceful=False))
    result = distsim.simulate(LONG, out=tmp_path, address=ray_cluster.address, checkpoint_every=50)
    assert result.summary["partitions"] == 2 and result.summary["restarts"] >= 1
    assert_identical(distsim.simulate(LONG), result)
