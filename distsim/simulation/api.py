"""`simulate` and `start`."""

import os
from contextlib import closing
from typing import Any

from distsim.engine.results.result import Simulation
from distsim.engine.run import Run
from distsim.jobs.folder import ResultFolder
from distsim.jobs.result import Tables
from distsim.progress import notice
from distsim.scenarios.loading import Overrides, ScenarioSource
from distsim.simulation.interruption import TickControl
from distsim.simulation.launching import Launcher


def simulate(
    scenario: ScenarioSource = None,
    *,
    overrides: Overrides = None,
    graph: Any = None,
    agents: Any = None,
    signals: Any = None,
    out: str | os.PathLike[str] | None = None,
    threads: int | None = None,
    partitions: int | None = None,
    address: str | None = None,
    checkpoint_every: int | None = None,
) -> Simulation:
    """Simulate how private and public beliefs move through a network.

    scenario: a TOML file or a dict. Every key has a default.
    overrides: {dotted key: value}, or "KEY=VALUE" texts, applied on top.
    graph: a file, a NetworkX graph, a SciPy sparse array or an edge table, in place of the scenario's.
    agents: a table with a row for each agent, whose id is in `node`.
    signals: your own signal model: an object with `log_likelihoods(agents, truth, draws)`.
    out: a folder or an s3:// URL. Without it the results stay in memory.
    threads: for each partition. By default, every core.
    partitions, address: run on this many Ray actors, on that cluster or an embedded Ray.
    checkpoint_every: ticks between checkpoints; 0 for none. By default, as often as costs about 3%.
    """
    launcher = Launcher(
        scenario, overrides, graph, agents, signals, out, threads, partitions, address, checkpoint_every
    )
    control = TickControl(launcher.scenario.ticks, can_save=out is not None and checkpoint_every != 0)

    def compute(folder: ResultFolder | None) -> tuple[dict[str, Any], Tables]:
        with control.watching(), closing(launcher.launch(folder, control)) as run:
            if run.advance().tick < launcher.scenario.ticks:
                notice(f"Stopped after tick {run.tick:,}. The same command goes on from there.")
                control.stop()
            return launcher.outcome(run)

    result = launcher.job(compute).run(out)
    if control.interrupted:
        control.stop()
    return result


def start(
    scenario: ScenarioSource = None,
    *,
    overrides: Overrides = None,
    graph: Any = None,
    agents: Any = None,
    signals: Any = None,
    out: str | os.PathLike[str] | None = None,
    threads: int | None = None,
    partitions: int | None = None,
    address: str | None = None,
    checkpoint_every: int | None = None,
) -> Run:
    """A run before its first tick, to advance, inspect, change and fork. The arguments are `simulate`'s."""
    launcher = Launcher(
        scenario, overrides, graph, agents, signals, out, threads, partitions, address, checkpoint_every
    )
    return launcher.hold()
