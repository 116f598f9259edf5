"""The facts that sum a run up."""

from collections import Counter
from typing import Any

import polars as pl

from distsim.engine.partition import PartitionResult
from distsim.engine.sums import measure_names
from distsim.scenarios.roles import role_names
from distsim.scenarios.scenario import Scenario
from distsim.scenarios.settling import long_run_start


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
