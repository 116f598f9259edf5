"""The embedded Ray is quiet and tidy by its own doing, whatever the environment holds."""

import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

from distsim.parallel.session import connect
from tests.processes import alive, all_end

DRIVER = """
import os, sys, time
import ray  # too early for any setting that Ray reads on import
from distsim.parallel.session import connect
with connect(None):
    print(ray.get(ray.remote(lambda: os.environ["HOME"]).remote()), flush=True)
    time.sleep(float(sys.argv[1]))
"""
WITHOUT_NETWORK = ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


@pytest.fixture
def user():
    """A user's environment with empty home and temporary folders, and no Ray setting."""
    with tempfile.TemporaryDirectory(dir="/tmp") as home, tempfile.TemporaryDirectory(dir="/tmp") as temp:
        plain = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
        yield {**plain, "HOME": home, "TMPDIR": temp}


def leftovers(user):
    return [*Path(user["HOME"]).iterdir(), *Path(user["TMPDIR"]).iterdir()]


def test_every_bind_and_connect_is_on_loopback(user, tmp_path):
    if not all(map(shutil.which, ["strace", "unshare", "ip"])):
        pytest.skip("needs strace, unshare and ip")
    if subprocess.run([*WITHOUT_NETWORK, "strace", "true"], capture_output=True).returncode:
        pytest.skip("needs the right to trace, and to make a network namespace")
    trace = tmp_path / "trace"
    strace = ["strace", "-f", "--seccomp-bpf", "-o", trace, "-e", "trace=bind,connect,sendto,sendmmsg"]
    finished = subprocess.run(
        [*WITHOUT_NETWORK, *strace, sys.executable, "-c", DRIVER, "1"],
        env=user,
        capture_output=True,
        text=True,
    )
    assert (finished.stdout.strip(), finished.stderr) == (user["HOME"], "")
    calls = trace.read_text()
    addresses = set(re.findall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"', calls))
    assert addresses and addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    assert "htons(53)" not in calls, "a name was looked up"
    assert not leftovers(user)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda n: n.name)
def test_nothing_outlives_a_stopped_driver(user, number):
    command = [sys.executable, "-c", DRIVER, "60"]
    with subprocess.Popen(command, env=user, stdout=subprocess.PIPE, start_new_session=True) as driver:
        assert driver.stdout.readline()
        started = psutil.Process(driver.pid).children(recursive=True)
        assert len(started) >= 4 and leftovers(user)
        os.killpg(driver.pid, number)
    assert driver.returncode == (128 + number if number == signal.SIGTERM else -number)
    assert all_end(started)
    assert not leftovers(user)


def test_it_listens_only_on_loopback(embedded_ray):
    family = [psutil.Process(), *psutil.Process().children(recursive=True)]
    hosts = {
        link.laddr.ip
        for process in filter(alive, family)
        for link in process.net_connections()
        if link.status == psutil.CONN_LISTEN
    }
    assert hosts and hosts <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}


def test_a_client_with_another_token_is_refused(embedded_ray, user, tmp_path):
    address = embedded_ray.get_runtime_context().gcs_address
    script = f"from distsim.parallel.session import connect\nwith connect({address!r}): pass"
    finished = subprocess.run(
        [sys.executable, "-c", script],
        env={**user, "RAY_AUTH_TOKEN": "0" * 64},
        capture_output=True,
        text=True,
    )
    assert "needs its token" in finished.stderr


def test_an_open_session_is_used_and_left_open(embedded_ray):
    job = embedded_ray.get_runtime_context().get_job_id()
    for address in (None, "local", "auto", embedded_ray.get_runtime_context().gcs_address):
        with connect(address) as ray:
            assert ray.get_runtime_context().get_job_id() == job
    assert embedded_ray.is_initialized()
