"""Both kinds of team keep the same promises."""

import gc
import os
import signal
import subprocess
import sys
import time
import weakref
from contextlib import closing
from functools import partial

import numpy as np
import psutil
import pytest

from distsim import InputError, RunError
from distsim.collective import Control, LocalTeam, TeamLost, all_gather
from distsim.parallel.actors import ActorTeam
from distsim.parallel.executor import Executor
from distsim.parallel.session import connect
from distsim.progress import notice
from tests.processes import all_end


def on_ray(count, address=None, reserves=False):
    return ActorTeam(address, count, 1, lambda _: 1e6, reserves)


@pytest.fixture(params=["alone", "local", "actors"])
def team(request):
    if request.param == "actors":
        request.getfixturevalue("embedded_ray")
    made = on_ray(2) if request.param == "actors" else LocalTeam(1 if request.param == "alone" else 3)
    with closing(made):
        yield made


def count_up(store, rank, control, given, rounds=5):
    """Each round, every member adds up what all the members have."""
    for done in range(rounds):
        store["total"] = sum((yield from all_gather(store.get("total", 1), rank)))
        control.report(done)
    return store.get("total"), given


def process_id(store, rank, control, given):
    yield from ()
    return os.getpid()


def processes(team):
    return [psutil.Process(number) for number in team.run(process_id, Control())]


def test_members_keep_their_stores_and_only_the_first_is_given_something(team):
    control, gifts = Control(), iter("ab")
    for call, gift in enumerate("ab", 1):
        total = team.count ** (5 * call)
        outcomes = team.run(count_up, control, lambda: next(gifts))
        assert outcomes == [(total, gift), *[(total, None)] * (team.count - 1)]
    assert control.status == 4
    assert team.run(partial(count_up, rounds=0), control) == [(total, None)] * team.count


def test_work_can_free_what_it_was_given(team):
    def drop(store, rank, control, given):
        seen = weakref.ref(given) if rank.index == 0 else lambda: None
        del given
        yield from all_gather(None, rank)
        return seen() is None

    assert all(team.run(drop, Control(), lambda: np.zeros(100_000)))


def test_a_team_outlives_errors_and_interruptions(team):
    def fail(error, members, after, store, rank, control, given):
        try:
            for done in range(1000):
                if done == after and rank.index in members:
                    raise error
                control.report(done)
                yield from all_gather(done, rank)
        finally:
            store["left"] = store.get("left", 0) + 1

    def look(store, rank, control, given):
        return (yield from all_gather(store["left"], rank))

    class Impatient(Control):
        def report(self, status):
            if status == 7:
                raise KeyboardInterrupt

    everyone, calls = range(team.count), 0
    for error in (InputError("No such agent."), ZeroDivisionError("a fault")):
        for members, after in ([0], 1), (everyone[-1:], 6), (everyone, 3):
            with pytest.raises(type(error)) as raised:
                team.run(partial(fail, error, members, after), Control())
            assert type(raised.value) is type(error) and raised.value.args == error.args
            calls += 1
            assert team.run(look, Control())[0] == [calls] * team.count
    with pytest.raises(KeyboardInterrupt):
        team.run(partial(fail, None, [], 0), Impatient())
    assert team.run(look, Control())[0] == [calls + 1] * team.count
    assert team.restarts == 0


def test_notices_come_once_and_an_error_that_cannot_travel_is_described(embedded_ray, capsys):
    class Odd(Exception):
        def __init__(self, first, second):
            super().__init__(first + second)

    def talk(store, rank, control, given):
        notice("First.")
        notice("Second.")
        yield from all_gather(None, rank)
        raise Odd("very ", "odd")

    with closing(on_ray(2)) as team, pytest.raises(RuntimeError, match="very odd"):
        team.run(talk, Control())
    assert capsys.readouterr().err == "First.\nSecond.\n"


def test_lost_members_are_replaced_but_not_for_ever(embedded_ray, monkeypatch):
    monkeypatch.setattr("distsim.parallel.actors.MOST_RESTARTS", 1)
    with closing(on_ray(2)) as team:
        for ending in (TeamLost, RunError):
            assert team.run(count_up, Control()) == [(32, None)] * 2
            members = processes(team)
            members[1].kill()
            with pytest.raises(ending):
                team.run(count_up, Control())
            assert all_end(members)


def test_held_teams_share_a_connection_and_keep_nothing_waiting(no_ray):
    import ray

    handler = signal.getsignal(signal.SIGTERM)
    first, second = on_ray(2), on_ray(1)
    members = processes(first)
    with closing(on_ray(1, reserves=True)) as busy:
        assert busy.run(count_up, Control()) == [(1, None)]
    assert Executor("local").map(lambda item, _: -item, [1, 2], None, "Negating") == [-1, -2]
    first.close()
    assert all_end(members)
    with pytest.raises(RunError, match="closed"):
        first.run(count_up, Control())
    assert second.run(count_up, Control()) == [(1, None)]
    members = processes(second)
    del second
    gc.collect()
    assert not ray.is_initialized() and all_end(members)
    assert signal.getsignal(signal.SIGTERM) == handler


def test_a_team_starts_afresh_after_the_user_shuts_ray_down(no_ray):
    import ray

    with closing(on_ray(1)) as team:
        team.run(count_up, Control())
        ray.shutdown()
        with pytest.raises(TeamLost):
            team.run(count_up, Control())
        assert team.run(count_up, Control()) == [(1, None)]
    assert not ray.is_initialized()


def test_a_team_that_reserves_nothing_still_spreads_over_the_working_nodes(ray_cluster):
    def node(store, rank, control, given):
        import ray

        yield from ()
        return ray.get_runtime_context().get_node_id()

    workers = {ray_cluster.add_node(num_cpus=1).node_id for _ in range(2)}
    with connect(ray_cluster.address) as ray, closing(on_ray(None, ray_cluster.address)) as team:
        assert set(team.run(node, Control())) == workers
        time.sleep(0.3)  # for the nodes to report what they have left
        assert ray.available_resources()["CPU"] == 2


def test_a_team_left_open_ends_with_its_program():
    script = (
        "from tests.parallel.test_teams import *\n"
        "team = on_ray(1)\nprint(len(processes(team)), flush=True)\ninput()"
    )
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", script], text=True, **pipes) as driver:
        assert driver.stdout.readline() == "1\n"
        started = psutil.Process(driver.pid).children(recursive=True)
        assert driver.communicate("\n") == ("", "")
    assert driver.returncode == 0 and all_end(started)
