"""What `simulate` returns."""

from collections import Counter
from typing import TYPE_CHECKING, Any

import polars as pl

from distsim.scenarios.settling import MEASURES, last_ticks, movement, still_moving
from distsim.jobs.result import StoredTable
from distsim.progress import counted
from distsim.reports.result import Result
from distsim.reports.standins import StandIns

if TYPE_CHECKING:
    from distsim.engine.partition import Outcome
    from distsim.scenarios.scenario import Scenario
    from distsim.reports.content import Content

MOST_NODES_WITH_LINKS = 500


def _tracked_rows(run: "Simulation") -> int:
    return run.summary.get("tracked", len(run.settings["record"]["trajectories"])) * run.settings["ticks"]


def _snapshot_rows(run: "Simulation") -> int:
    every = run.settings["record"]["snapshot_every"]
    return run.summary["agents"] * (run.settings["ticks"] // every) if every else 0


class Simulation(Result):
    """Each table is read when first used, in a fixed order; `scan` reads one that is too big for that."""

    COMMAND = "simulate"
    metrics = StoredTable(lambda run: run.settings["ticks"])
    agents = StoredTable(lambda run: run.summary["agents"], pieces=True, order=["node"])
    trajectories = StoredTable(_tracked_rows, pieces=True, order=["tick", "node"])
    snapshots = StoredTable(_snapshot_rows, pieces=True, order=["tick", "node"])
    shares = StoredTable(
        lambda run: run.settings["shares"]["stories"] > 0,
        pieces=True,
        order=["timestamp", "news_id", "user_id"],
    )
    links = StoredTable(lambda run: run.summary["agents"] <= MOST_NODES_WITH_LINKS)
    """Who listened to whom at the start, for a graph small enough to draw."""

    @property
    def moving(self) -> list[str]:
        """The measures that had not settled in the last fifth of the ticks."""
        return still_moving(movement(self.metrics.select(MEASURES).to_numpy()[None], self.metrics.height)[0])

    def content(self, accounts: StandIns) -> "Content":
        from distsim.engine.results.redaction import Redaction
        from distsim.engine.results.report import content

        return Redaction(self, accounts).page(content(self))

    def describe(self) -> list[str]:
        facts, ticks, moving = self.summary, self.settings["ticks"], self.moving
        roles = ", ".join(
            counted(n, role.replace("regular", "regular agent")) for role, n in facts["roles"].items()
        )
        threads = counted(facts["threads"], "thread")
        lines = [
            f"{counted(facts['agents'], 'agent')} ({roles}), {counted(facts['links'], 'link')}",
            f"{'Still moving' if moving else 'Long run'} ({last_ticks(ticks)}), mean over the "
            f"{counted(facts['roles']['regular'], 'regular agent')}: "
            f"truthfulness {facts['truthfulness']:.4f}, "
            f"public truthfulness {facts['public_truthfulness']:.4f}, dissonance {facts['dissonance']:.4f}",
        ]
        if moving:
            lines.append(
                f"Not settled: {', '.join(moving).replace('_', ' ')}. Raise ticks to see where it ends."
            )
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
        return lines + [f"Results are in {self.folder}"] * bool(self.folder)


def summarise(scenario: "Scenario", outcomes: list["Outcome"], metrics: pl.DataFrame) -> dict[str, Any]:
    from distsim.scenarios.roles import role_names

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
        **({"tracked": outcomes[0].tracked} if outcomes[0].tracked else {}),
        "partitions": len(outcomes),
        "partitioner": outcomes[0].partitioner,
        "balance": max(work) * len(work) / sum(work),
        "cut_links": sum(outcome.cut_links for outcome in outcomes),
        "bytes_per_tick": sum(outcome.bytes_per_tick for outcome in outcomes),
        "resumed_from": outcomes[0].resumed_from,
        "tick_seconds": max(outcome.tick_seconds for outcome in outcomes),
        "checkpoint_seconds": max(outcome.checkpoint_seconds for outcome in outcomes),
    }
