"""The commands that have no peer, each beside the simplest other way to its answer."""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import polars as pl
from timing import DISTSIM, command_seconds, run_command, seconds, show

import distsim

NODES = {"small": 1_000, "usual": 1_000_000, "tenfold": 10_000_000}
PLAIN_HISTOGRAM = (
    "import sys, polars as pl; from matplotlib.figure import Figure; figure = Figure(); "
    "figure.subplots().hist(pl.read_parquet(sys.argv[1])['private_4'], 50); figure.savefig(sys.argv[2])"
)


def sets(nodes: int) -> list[str]:
    return [f"--set=graph.nodes={nodes}", "--set=conspirators.fraction=0.12"]


def first_run() -> None:
    with TemporaryDirectory() as folder, patch.dict(os.environ, NUMBA_CACHE_DIR=f"{folder}/cache"):
        spent = run_command([*DISTSIM, "simulate", *sets(100_000), "--out", f"{folder}/out"]).seconds
    show("The first simulate, which compiles / 20 s", spent, 20, at_most=1)


def report(nodes: int) -> None:
    with TemporaryDirectory() as folder:
        distsim.simulate({"graph.nodes": nodes, "conspirators.fraction": 0.12, "ticks": 10}, out=folder)
        agents = f"{folder}/agents/*.parquet"
        plain = command_seconds(lambda out: [sys.executable, "-c", PLAIN_HISTOGRAM, agents, f"{out}.png"], 1)
        ours = command_seconds(lambda _: [*DISTSIM, "report", folder], 1)
        size = Path(folder, "report.html").stat().st_size / 1e3
        show(f"report, {nodes:,} agents, {size:.0f} kB / a script that draws one histogram", ours, plain)
        ours = seconds(lambda: distsim.load(folder).agents)
        show(
            f"load(...).agents, {nodes:,} agents / Polars' read",
            ours,
            seconds(lambda: pl.read_parquet(agents)),
        )


def plan(nodes: int) -> None:
    ours, one_run = (
        command_seconds(lambda out, words=words: [*DISTSIM, *words, *sets(nodes), "--out", out], 1)
        for words in (["plan", f"--debunkers={nodes // 100}"], ["simulate"])
    )
    show(f"plan with its check, {nodes:,} agents / simulate", ours, one_run)


def tipping(nodes: int) -> None:
    scenario, key = {"graph.nodes": nodes}, "conspirators.fraction"
    grid = {"replicates": 500, "vary": {key: {"from": 0, "to": 0.3, "steps": 16}}}
    ours = seconds(lambda: distsim.tipping(scenario, key=key, between=(0, 0.3)), 1)
    swept = seconds(lambda: distsim.sweep(scenario | {"sweep": grid}), 1, warm=False)
    show(f"tipping, {nodes:,} agents / a sweep of 16 values", ours, swept)


def checkpoints(nodes: int, ticks: int) -> None:
    with TemporaryDirectory() as folder:
        facts = distsim.simulate({"graph.nodes": nodes, "ticks": ticks}, out=folder).summary
    case = f"Default checkpoints, {nodes:,} agents / the run of {ticks:,} ticks"
    show(case, facts["checkpoint_seconds"], facts["seconds"], at_most=0.05)


def run(size: str) -> None:
    report(NODES[size])
    if size == "small":
        first_run()
        plan(1_000)
        tipping(100)
    elif size == "usual":
        plan(100_000)
        tipping(1_000)
        checkpoints(NODES[size], 1500)
    else:
        checkpoints(NODES[size], 250)


if __name__ == "__main__":
    run(sys.argv[1] if len(sys.argv) > 1 else "usual")
