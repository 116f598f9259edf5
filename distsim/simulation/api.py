"""`simulate`: check the job, run it here or on Ray, and record it."""

import os
import time
from contextlib import closing, suppress
from functools import partial, reduce
from operator import add
from typing import Any

import polars as pl

from distsim.collective import Collective, Control, Rank, TeamLost, run_alone
from distsim.engine.partition import Outcome, RunSpecification, run_partition
from distsim.engine.results.result import Simulation, summarise
from distsim.engine.results.tables import metrics_table
from distsim.errors import InputError
from distsim.graphs.adjacency import Graph
from distsim.graphs.distributing import needs_driver
from distsim.jobs.folder import ResultFolder
from distsim.jobs.job import Job
from distsim.jobs.result import Tables
from distsim.machine import cores, require_memory
from distsim.parallel.executor import Executor
from distsim.progress import notice
from distsim.scenarios.loading import Overrides, ScenarioSource
from distsim.settings import whole_number
from distsim.simulation.inputs import Inputs
from distsim.simulation.interruption import TickControl
from distsim.simulation.migrations import default_settings, migrate
from distsim.simulation.preflight import bytes_per_partition, check_before_running
from distsim.simulation.unused import as_notes, unused_keys

_BYTES_PER_ACTOR = 300e6  # its libraries and compiled code


def simulate(
    scenario: ScenarioSource = None,
    *,
    overrides: Overrides = None,
    graph: Any = None,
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
    signals: your own signal model: an object with `log_likelihoods(agents, truth, draws)`.
    out: a folder or an s3:// URL. Without it the results stay in memory.
    threads: for each partition. By default, every core.
    partitions, address: run on this many Ray actors, on that cluster or an embedded Ray.
    checkpoint_every: ticks between checkpoints; 0 for none. By default, as often as costs about 3%.
    """
    executor = Executor(address, whole_number("threads", threads) or cores())
    partitions = whole_number("partitions", partitions)
    every = whole_number("checkpoint-every", checkpoint_every, least=0)
    if every and out is None:
        raise InputError("Checkpoints need a folder to go in: give out=.")
    inputs = Inputs(scenario, overrides, graph, signals, executor.threads)
    parsed, is_on_ray = inputs.scenario({}), partitions is not None or address is not None
    line = TickControl(parsed.ticks, can_save=out is not None and every != 0)

    def compute(folder: ResultFolder | None) -> tuple[dict[str, Any], Tables]:
        began = time.perf_counter()
        is_read_by_actors = is_on_ray and parsed.graph.path and not needs_driver(parsed.graph)
        whole = None if is_read_by_actors else inputs.graph(parsed.graph)
        check_before_running(parsed, whole)
        order = RunSpecification(parsed, folder, every)
        if is_on_ray:
            outcomes, how = _run_on_ray(order, whole, line, threads and int(threads), partitions, address)
        else:
            outcomes, how = _run_here(order, whole, line, executor.threads)
        if outcomes[0].tick < parsed.ticks:
            notice(f"Stopped after tick {outcomes[0].tick:,}. The same command goes on from there.")
            line.stop()

        regular_agents = sum(int(outcome.group_sizes[0]) for outcome in outcomes)
        metrics = metrics_table(parsed, reduce(add, (outcome.sums for outcome in outcomes)), regular_agents)
        summary = summarise(parsed, outcomes, metrics) | how | {"seconds": time.perf_counter() - began}
        unused = unused_keys(
            parsed, int(summary["agents"]), summary["links"], inputs.is_synthetic(parsed.graph), "simulate"
        )
        summary["notes"] = [*outcomes[0].graph_notes, *inputs.notes, *as_notes(unused)]
        summary |= inputs.account_mark([outcomes[0].graph_choices])
        pieces: dict[str, list[pl.LazyFrame]] = {"metrics": [metrics.lazy()]}
        for file, piece in sorted(item for outcome in outcomes for item in outcome.tables.items()):
            pieces.setdefault(file.partition("/")[0], []).append(piece.lazy())
        return summary, {name: pl.concat(frames) for name, frames in pieces.items()}

    migration = partial(migrate, inputs, [parsed])
    result = Job(Simulation, compute, *inputs.describe(parsed), default_settings, migration).run(out)
    if line.interrupted:
        line.stop()
    return result


def _run_here(
    order: RunSpecification, whole: Graph | None, line: TickControl, threads: int
) -> tuple[list[Outcome], dict[str, Any]]:
    held = 0 if whole is None else whole.speakers.nbytes + whole.starts.nbytes
    require_memory(
        bytes_per_partition(order, whole, 1) - held,
        "This simulation",
        "Use fewer nodes, links, hypotheses or shares.stories, write to --out, or spread it "
        "over a cluster with --address.",
    )
    with line.watching():
        return [run_alone(run_partition(order, whole, Rank(threads=threads), line))], {"threads": threads}


def _run_on_ray(
    order: RunSpecification,
    whole: Graph | None,
    line: TickControl,
    threads: int | None,
    partitions: int | None,
    address: str | None,
) -> tuple[list[Outcome], dict[str, Any]]:
    from distsim.parallel.actors import ActorTeam
    from distsim.parallel.visibility import require_shared_files, require_shared_folder
    from distsim.tables.sources import find_files

    def memory(count: int) -> float:
        return _BYTES_PER_ACTOR + bytes_per_partition(order, whole, count)

    def work(_: Any, rank: Rank, control: Control, given: Graph | None) -> Collective[Outcome]:
        return run_partition(order, given, rank, control)

    with closing(ActorTeam(address, partitions, threads, memory, reserves=True)) as team, line.watching():
        if order.folder:
            require_shared_folder(order.folder)
        if whole is None and order.scenario.graph.path:
            require_shared_files(find_files(order.scenario.graph.path))
        while True:
            with suppress(TeamLost):
                outcomes = team.run(work, line, lambda: whole)
                return outcomes, {"threads": team.threads, "on_ray": True, "restarts": team.restarts}
