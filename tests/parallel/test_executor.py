import itertools
import os
import socket
import threading
import time
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest

from distsim.errors import InputError, RunError
from distsim.machine import cores
from distsim.parallel.capacity import Machines
from distsim.parallel.executor import Executor
from distsim.parallel.processes import _HELPERS, Interpreted
from distsim.parallel.session import connect

ON_RAY = Executor("local")


@pytest.fixture(params=["driver", "threads", "processes", "ray"])
def fan_out(request):
    """`unordered`, on each kind of worker."""
    if request.param == "ray":
        request.getfixturevalue("embedded_ray")
        return ON_RAY.unordered
    if request.param != "processes":
        return Executor(threads=1 if request.param == "driver" else 2).unordered
    work = Interpreted(os.getpid, lambda: 1e9)
    while not _HELPERS.are_ready(1, work):
        time.sleep(0.05)
    return partial(Executor(threads=2).unordered, interpreted=work)


@pytest.mark.parametrize("address", ["head", "ray://head:10001", "head:port", "head:99999", ""])
def test_a_malformed_address_is_explained(address):
    with pytest.raises(InputError, match="HOST:PORT"), connect(address):
        pass


def test_an_address_where_nothing_listens_is_refused():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(InputError, match="No Ray cluster answers"), connect(address):
            pass


def test_a_web_server_is_not_taken_for_a_head():
    with HTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as server:
        threading.Thread(target=server.handle_request).start()
        with pytest.raises(InputError, match="something else"), connect(f"127.0.0.1:{server.server_port}"):
            pass


def test_every_item_comes_back_once(fan_out):
    outcomes = fan_out(lambda i, table: table[i], range(50), np.arange(50) ** 2)
    assert sorted(outcomes) == [(i, i * i) for i in range(50)]


def test_items_are_read_only_as_room_appears(fan_out):
    items = itertools.count()
    assert len(list(itertools.islice(fan_out(lambda i, _: i, items), 5))) == 5
    assert next(items) <= 5 + max(4, 3 * cores())


def test_a_map_keeps_the_order():
    def slower_first(item, _):
        time.sleep(0.01 * (4 - item))
        return item

    assert Executor(threads=2).map(slower_first, range(5), None, "") == [0, 1, 2, 3, 4]


def test_polars_keeps_to_the_tasks_core(embedded_ray):
    def threads(*_):
        import polars

        return polars.thread_pool_size()

    assert list(ON_RAY.unordered(threads, [0])) == [(0, 1)]


def test_an_input_error_arrives_as_itself(fan_out):
    def refuse(*_):
        raise InputError("No such column.")

    with pytest.raises(InputError, match=r"^No such column\.$"):
        list(fan_out(refuse, [0]))


def test_a_task_that_kills_its_worker_is_tried_a_bounded_number_of_times(embedded_ray, monkeypatch, tmp_path):
    def die(log, _):
        with log.open("a") as file:
            file.write("x")
        os._exit(1)

    monkeypatch.setattr("distsim.parallel.executor._ATTEMPTS", 2)
    with pytest.raises(RunError, match="died 2 times"):
        list(ON_RAY.unordered(die, [tmp_path / "log"]))
    assert (tmp_path / "log").read_text() == "xx"


def test_a_task_larger_than_any_node_is_refused(embedded_ray):
    with pytest.raises(InputError, match=r"1 CPU and 1,000,000.0 GB.*room for 0.*no autoscaler"):
        list(ON_RAY.unordered(max, [1], memory=1e15))


def test_a_task_on_a_node_that_fell_silent_gets_a_twin(embedded_ray, monkeypatch, tmp_path):
    def hang_once(item, _):
        if item == 0 and not (tmp_path / "hung").exists():
            (tmp_path / "hung").touch()
            for _ in range(600):
                time.sleep(0.1 * (not (tmp_path / "over").exists()))
            return "too late"
        return item

    def nodes():
        return [Machines(2, 1e9, node_id="here")] + [Machines(1, 1e9)] * (not (tmp_path / "hung").exists())

    monkeypatch.setattr("distsim.parallel.tasks.live_nodes", nodes)
    monkeypatch.setattr("distsim.parallel.tasks._CHECK_SECONDS", 0.1)
    assert sorted(ON_RAY.unordered(hang_once, range(20))) == [(i, i) for i in range(20)]
    (tmp_path / "over").touch()


def test_leaving_tasks_as_they_end_does_not_end_the_driver(embedded_ray, monkeypatch):
    monkeypatch.delattr(embedded_ray, "cancel")
    for _ in range(20):
        assert len(list(itertools.islice(ON_RAY.unordered(max, itertools.count(), 0), 5))) == 5
