"""What each partition has to show, and the facts that sum the whole run up."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from distsim.collective import Collective
from distsim.engine.links import links_table
from distsim.engine.partition import Partition
from distsim.engine.sums import measure_names
from distsim.scenarios.roles import role_names
from distsim.scenarios.scenario import Scenario
from distsim.scenarios.settling import long_run_start


@dataclass
class PartitionResult:
    tick: int
    resumed_from: int
    group_sizes: np.ndarray
    removed: int
    measured: int
    model_columns: list[str]
    links: int
    cut_links: int
    bytes_per_tick: int
    partitioner: str
    tick_seconds: float
    checkpoint_seconds: float
    tables: dict[str, pl.DataFrame]
    """By file name, whatever the partition has not written itself."""
    notes: list[str]
    graph_choices: dict[str, Any]
    tracked: int


def finish(partition: Partition) -> Collective[PartitionResult]:
    """Write what is left to write. The run can go on afterwards."""
    links, members, recorder, scenario = (
        partition.links,
        partition.members,
        partition.recorder,
        partition.scenario,
    )
    assert recorder
    final_links = (
        (yield from links_table(links.graph, partition.rank)) if scenario.record.final_links else None
    )
    sizes = [np.count_nonzero(members.codes == code) for code in range(len(scenario.groups) + 1)]
    nobody = partition.stepper.snapshot(partition.tick, slice(0))
    saving_seconds = partition.checkpoints.seconds if partition.checkpoints else 0
    return PartitionResult(
        tick=partition.tick,
        resumed_from=partition.resumed_from,
        group_sizes=np.array(sizes),
        removed=0 if members.is_removed is None else int(np.count_nonzero(members.is_removed)),
        measured=int(np.count_nonzero(members.is_measured())),
        model_columns=[column.name for column in partition.model.columns(nobody)],
        links=links.count,
        cut_links=links.cut,
        bytes_per_tick=partition.exchange.bytes_per_tick if partition.exchange else 0,
        partitioner=links.layout.partitioner,
        tick_seconds=max(partition.seconds - saving_seconds, 0) / max(partition.ticks_run, 1),
        checkpoint_seconds=saving_seconds,
        tables=recorder.finish(partition.pause, final_links),
        notes=partition.notes,
        graph_choices=links.graph.choices,
        tracked=recorder.tracked,
    )


def summarise(scenario: Scenario, results: list[PartitionResult], metrics: pl.DataFrame) -> dict[str, Any]:
    """`metrics` starts at tick 0."""
    roles: Counter[str] = Counter()
    for result in results:
        for role, size in zip(role_names(scenario), result.group_sizes, strict=True):
            roles[role] += int(size)
    work = [result.links + int(result.group_sizes.sum()) for result in results]
    first, names = long_run_start(results[0].tick), measure_names(scenario)
    counts = {"tracked": results[0].tracked, "removed": sum(result.removed for result in results)}
    return {
        "agents": roles.total(),
        "roles": dict(+roles),
        "links": sum(result.links for result in results),
        "long_run_start": first,
        "measures": names,
        **{name: float(metrics[name][first:].to_numpy().mean()) for name in names},
        "initial": metrics.select(names).row(0, named=True),
        **{name: metrics[name].sum() for name in ("refused_swaps", "unfollows") if name in metrics.columns},
        **{name: count for name, count in counts.items() if count},
        **({"measured": sum(result.measured for result in results)} if counts["removed"] else {}),
        "model_columns": results[0].model_columns,
        "partitions": len(results),
        "partitioner": results[0].partitioner,
        "balance": max(work) * len(work) / sum(work),
        "cut_links": sum(result.cut_links for result in results),
        "bytes_per_tick": sum(result.bytes_per_tick for result in results),
        "resumed_from": results[0].resumed_from,
        "tick_seconds": max(result.tick_seconds for result in results),
        "checkpoint_seconds": max(result.checkpoint_seconds for result in results),
    }
