"""What `simulate` returns."""

from collections import Counter
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import polars as pl

from distsim.jobs.folder import ResultFolder
from distsim.jobs.job import read_record
from distsim.jobs.result import Result
from distsim.progress import counted

if TYPE_CHECKING:
    from distsim.beliefs.partition import Outcome
    from distsim.beliefs.scenario import Scenario

_ORDERS = {
    "agents": ["node"],
    "snapshots": ["tick", "node"],
    "trajectories": ["tick", "node"],
    "shares": ["timestamp", "news_id", "user_id"],
}


class Simulation(Result):
    """Each table is read when first used, in a fixed order; `scan` reads one that is too big for that."""

    def __init__(
        self,
        settings: dict[str, Any],
        summary: dict[str, Any],
        source: ResultFolder | dict[str, pl.DataFrame],
    ) -> None:
        self.settings, self.summary, self._source = settings, summary, source

    @classmethod
    def load(cls, folder: ResultFolder) -> Self:
        record = read_record(folder)
        return cls(record["settings"], record["summary"], folder)

    def scan(self, table: str) -> pl.LazyFrame:
        """A table by its attribute's name, lazily and in no fixed order."""
        name = table if table in _ORDERS else f"{table}.parquet"
        if isinstance(self._source, ResultFolder):
            return self._source.scan(f"{name}/*.parquet" if table in _ORDERS else name)
        return pl.concat(
            piece.lazy() for key, piece in sorted(self._source.items()) if key.split("/")[0] == name
        )

    @cached_property
    def metrics(self) -> pl.DataFrame:
        return self.scan("metrics").collect()

    @cached_property
    def agents(self) -> pl.DataFrame:
        return self._sorted("agents")

    @cached_property
    def trajectories(self) -> pl.DataFrame | None:
        return self._sorted("trajectories") if self.settings["record"]["trajectories"] else None

    @cached_property
    def snapshots(self) -> pl.DataFrame | None:
        every = self.settings["record"]["snapshot_every"]
        return self._sorted("snapshots") if every and every <= self.settings["ticks"] else None

    @cached_property
    def shares(self) -> pl.DataFrame | None:
        return self._sorted("shares") if self.settings["shares"]["stories"] else None

    @cached_property
    def links(self) -> pl.DataFrame | None:
        """Who listened to whom at the start, for a graph small enough to draw."""
        source = self._source
        is_kept = (
            source.exists("links.parquet") if isinstance(source, ResultFolder) else "links.parquet" in source
        )
        return self.scan("links").collect() if is_kept else None

    def _sorted(self, table: str) -> pl.DataFrame:
        return self.scan(table).collect().sort(_ORDERS[table])

    def __str__(self) -> str:
        facts, ticks = self.summary, self.settings["ticks"]
        roles = ", ".join(
            counted(n, role.replace("regular", "regular agent")) for role, n in facts["roles"].items()
        )
        threads = counted(facts["threads"], "thread")
        lines = [
            f"{counted(facts['agents'], 'agent')} ({roles}), {counted(facts['links'], 'link')}",
            f"Long run (ticks {facts['long_run_start']:,} to {ticks:,}): "
            f"truthfulness {facts['truthfulness']:.4f}, "
            f"public truthfulness {facts['public_truthfulness']:.4f}, dissonance {facts['dissonance']:.4f}",
        ]
        if "refused_swaps" in facts:
            lines.append(f"Rewiring: {counted(facts['refused_swaps'], 'swap')} refused")
        if facts.get("on_ray"):
            threads += " an actor"
            lines.append(
                f"{counted(facts['partitions'], 'Ray actor')} ({facts['partitioner']}): "
                f"balance {facts['balance']:.2f}, {facts['cut_links'] / max(facts['links'], 1):.1%} of "
                f"links cut, {facts['bytes_per_tick']:,} bytes exchanged a tick"
            )
        if facts.get("restarts"):
            lines.append(f"Restarted {counted(facts['restarts'], 'time')} after losing a partition")
        if facts["resumed_from"]:
            lines.append(f"Went on from the checkpoint of tick {facts['resumed_from']:,}")
        lines.append(
            f"Took {facts['seconds']:.1f} s, {facts['tick_seconds'] * 1e3:,.3f} ms a tick, on {threads}"
        )
        if isinstance(self._source, ResultFolder):
            lines.append(f"Results are in {self._source}")
        return "\n".join(lines)

    __repr__ = __str__


def summarise(scenario: "Scenario", outcomes: list["Outcome"], metrics: pl.DataFrame) -> dict[str, Any]:
    from distsim.beliefs.roles import role_names
    from distsim.beliefs.tables import MEASURES

    roles: Counter[str] = Counter()
    for outcome in outcomes:
        for role, size in zip(role_names(scenario), outcome.group_sizes, strict=True):
            roles[role] += int(size)
    work = [outcome.links + int(outcome.group_sizes.sum()) for outcome in outcomes]
    long_run = metrics[scenario.long_run_start - 1 :]
    return {
        "agents": roles.total(),
        "roles": dict(+roles),
        "links": sum(outcome.links for outcome in outcomes),
        "long_run_start": scenario.long_run_start,
        **{name: float(long_run[name].to_numpy().mean()) for name in MEASURES},
        **({"refused_swaps": metrics["refused_swaps"].sum()} if scenario.rewiring.fraction else {}),
        "partitions": len(outcomes),
        "partitioner": outcomes[0].partitioner,
        "balance": max(work) * len(work) / sum(work),
        "cut_links": sum(outcome.cut_links for outcome in outcomes),
        "bytes_per_tick": sum(outcome.bytes_per_tick for outcome in outcomes),
        "resumed_from": outcomes[0].resumed_from,
        "tick_seconds": max(outcome.tick_seconds for outcome in outcomes),
        "checkpoint_seconds": max(outcome.checkpoint_seconds for outcome in outcomes),
    }
