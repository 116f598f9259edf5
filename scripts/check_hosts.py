"""Run simulations, a sweep and a rough-set job on three hosts, whole and with one cut off in mid-run.

sudo .venv/bin/python -m scripts.check_hosts [JOB...]

The hosts are network namespaces on a bridge that has no route out. Needs Linux, root and iproute2.
"""

import os
import secrets
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import numpy as np
import polars as pl
import psutil
from polars.testing import assert_frame_equal

from distsim.parallel.embedded import quiet_environment
from distsim.parallel.ray_private import make_private_home
from scripts.timing import DISTSIM

PREFIX = f"distsim-{secrets.token_hex(2)}"
ADDRESS = "10.77.0.1:6379"
PATIENCE_SECONDS = 120
STUDY = """
[graph]
nodes = 1000
[sweep]
replicates = 1500
[sweep.vary]
"conspirators.fraction" = [0.05, 0.1, 0.2, 0.3]
"""
POLICY = """
import argparse

import distsim


def moderate(run):
    regular = run.agents.filter(role="regular").drop_nulls("opinion")
    lowest = regular.sort("opinion", "node")["node"][:200]
    run.remove(lowest[:100]).assign(lowest[100:], "debunkers")


parser = argparse.ArgumentParser()
parser.add_argument("--out")
parser.add_argument("--address")
scenario = {"graph.nodes": 200_000, "model.name": "friedkin-johnsen", "conspirators.fraction": 0.12}
policy = {"policy.rule": moderate, "policy.every": 20}
print(distsim.simulate(scenario | policy, checkpoint_every=30, **vars(parser.parse_args())))
"""
JOBS = {
    "simulate": (
        "simulate --set graph.nodes=1000000 --set conspirators.fraction=0.12 --checkpoint-every 30",
        ["metrics.parquet", "agents/*.parquet"],
    ),
    "policy": ("policy.py", ["metrics.parquet", "agents/*.parquet"]),
    "sweep": ("sweep study.toml", ["summary.parquet", "runs/*.parquet"]),
    "approximate": (
        "approximate users --decision group --model frs --memberships",
        ["complexity.parquet", "memberships/*.parquet"],
    ),
}
SIMULATIONS = "simulate", "policy"


def ip(namespace: str, arguments: str) -> None:
    subprocess.run(["ip", "-n", f"{PREFIX}-{namespace}", *arguments.split()], check=True)


def on(host: int, *command: object) -> list[str]:
    return ["ip", "netns", "exec", f"{PREFIX}-{host}", *map(str, command)]


@contextmanager
def network() -> Iterator[None]:
    with ExitStack() as stack:
        for name in "switch", "1", "2", "3":
            subprocess.run(["ip", "netns", "add", f"{PREFIX}-{name}"], check=True)
            stack.callback(subprocess.run, ["ip", "netns", "delete", f"{PREFIX}-{name}"])
        ip("switch", "link add hub up type bridge")
        for host in "123":
            ip("switch", f"link add port{host} up master hub type veth peer name eth0 netns {PREFIX}-{host}")
            ip(host, f"address add 10.77.0.{host}/24 dev eth0")
            ip(host, "link set eth0 up")
            ip(host, "link set lo up")
        yield


@contextmanager
def ray_node(host: int, home: Path) -> Iterator[None]:
    joining = ["--address", ADDRESS]
    if host == 1:
        quick_to_notice = '{"health_check_period_ms": 500, "health_check_timeout_ms": 2000}'
        joining = ["--head", "--port=6379", "--include-dashboard=false", "--disable-usage-stats"]
        joining += [f"--temp-dir={home}/ray", f"--system-config={quick_to_notice}"]
    size = ["--num-cpus=1", "--object-store-memory=1000000000", f"--node-ip-address=10.77.0.{host}"]
    command = on(host, Path(sys.executable).with_name("ray"), "start", "--block", *joining, *size)
    with psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as node:
        started = []
        try:
            assert any("Ray runtime started" in line for line in node.stdout), f"host {host} did not start"
            started = node.children(recursive=True)
            yield
        finally:
            for process in [*started, *node.children(recursive=True), node]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()


def traffic(host: int) -> int:
    """Bytes that a host has sent."""
    return int(subprocess.check_output(on(host, "cat", "/sys/class/net/eth0/statistics/tx_bytes")))


def is_midway(name: str, out: Path) -> bool:
    """The simulation has saved a checkpoint, or host 3 is in the middle of a task."""
    if name in SIMULATIONS:
        return any(out.glob("checkpoints/*/manifest"))
    for pid in subprocess.check_output(["ip", "netns", "pids", f"{PREFIX}-3"]).split():
        with suppress(psutil.Error):
            if "ray::_call" in " ".join(psutil.Process(int(pid)).cmdline()):
                return True
    return False


def run(name: str, out: str, *options: str, cut_off: bool = False) -> None:
    began, sent = time.monotonic(), traffic(3)
    program = [sys.executable] if name == "policy" else DISTSIM
    with subprocess.Popen(
        on(1, *program, *JOBS[name][0].split(), "--out", out, *options), stdout=subprocess.PIPE, text=True
    ) as driver:
        try:
            while cut_off and not is_midway(name, Path(out)):
                assert driver.poll() is None, "the job ended before the host could be cut off"
                time.sleep(0.02)
            if cut_off:
                ip("switch", "link set port3 down")
            summary = driver.communicate(timeout=PATIENCE_SECONDS)[0]
        finally:
            driver.kill()
    assert driver.returncode == 0
    if options:
        for table in JOBS[name][1]:
            ours, local = (
                pl.read_parquet(f"{folder}/{table}").sort(pl.all()) for folder in (out, f"{name}-local")
            )
            assert_frame_equal(ours, local, check_exact=True)
        spent, sent = time.monotonic() - began, traffic(3) - sent
        print(f"{out}: identical to local. {spent:.0f} s; host 3 sent {sent:,} bytes.")
        print(summary if name in SIMULATIONS else "", flush=True)


def write_inputs() -> None:
    Path("study.toml").write_text(STUDY)
    Path("policy.py").write_text(POLICY)
    Path("users").mkdir()
    for file in range(12):
        rng = np.random.default_rng(file)
        columns = {f"x{index}": rng.random(25_000) for index in range(5)}
        pl.DataFrame(columns | {"group": rng.integers(3, size=25_000)}).write_parquet(
            f"users/{file:02}.parquet"
        )


def main(*jobs: str) -> None:
    with tempfile.TemporaryDirectory(prefix="hosts-", dir="/tmp") as scratch, network(), ExitStack() as nodes:
        home = Path(scratch)
        make_private_home(home)
        os.environ.update(
            quiet_environment(), HOME=scratch, RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="1", DISTSIM_QUIET="1"
        )
        os.chdir(home)
        write_inputs()
        for host in 1, 2:
            nodes.enter_context(ray_node(host, home))
        for name in jobs or JOBS:
            run(name, f"{name}-local")
            ip("switch", "link set port3 up")
            with ray_node(3, home):
                run(name, f"{name}-whole", "--address", ADDRESS)
                run(name, f"{name}-cut", "--address", ADDRESS, cut_off=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
