"""What `simulate` returns."""

from types import MappingProxyType
from typing import TYPE_CHECKING

from distsim.jobs.result import StoredTable
from distsim.progress import counted
from distsim.reports.result import Result
from distsim.reports.standins import StandIns
from distsim.scenarios.settling import MEASURES, last_ticks, movement, still_moving

if TYPE_CHECKING:
    from distsim.reports.content import Content

MOST_NODES_WITH_LINKS = 500
RECORDED_AS_IT_GOES = "snapshots", "trajectories", "shares"
STATE = "state"


def _tracked_rows(run: "Simulation") -> int:
    return run.summary.get("tracked", len(run.settings["record"]["trajectories"])) * run.settings["ticks"]


def _snapshot_rows(run: "Simulation") -> int:
    every = run.settings["record"]["snapshot_every"]
    return run.summary["agents"] * (run.settings["ticks"] // every) if every else 0


class Simulation(Result):
    """Each table is read when first used, in a fixed order; `scan` reads one that is too big for that."""

    COMMAND = "simulate"
    OTHER_FOLDERS = MappingProxyType({STATE: r"manifest|measures\.npz|agents-\d+-\d+\.npz"})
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
    final_links = StoredTable(
        lambda run: run.settings["record"]["final_links"], pieces=True, order=["source", "target"]
    )
    groups = StoredTable(lambda run: bool(run.settings["record"]["by"]))
    """The measures of each category of `record.by`."""

    @property
    def measures(self) -> list[str]:
        """The names of those that sum the run up."""
        return self.summary.get("measures", list(MEASURES))

    @property
    def moving(self) -> list[str]:
        """The measures that had not settled in the last fifth of the ticks."""
        names = [name for name in self.measures if name not in ("polarisation", "echo_chamber")]
        curves = self.metrics.select(names).to_numpy()[None]
        return still_moving(movement(curves, self.metrics.height)[0], names=names)

    def content(self, accounts: StandIns) -> "Content":
        from distsim.engine.results.redaction import Redaction
        from distsim.engine.results.report import content

        redaction = Redaction(self, accounts)
        return redaction.page(content(self, redaction))

    def describe(self) -> list[str]:
        facts, ticks, moving = self.summary, self.settings["ticks"], self.moving
        roles = ", ".join(
            counted(n, role.replace("regular", "regular agent")) for role, n in facts["roles"].items()
        )
        known = [name for name in self.measures if facts[name] is not None]
        means = ", ".join(f"{name.replace('_', ' ')} {facts[name]:.4f}" for name in known)
        threads = counted(facts["threads"], "thread")
        lines = [
            f"{counted(facts['agents'], 'agent')} ({roles}), {counted(facts['links'], 'link')}",
            f"{'Still moving' if moving else 'Long run'} ({last_ticks(ticks)}), mean over the "
            f"{counted(facts.get('measured', facts['roles']['regular']), 'regular agent')}: {means}",
        ]
        if moving:
            lines.append(
                f"Not settled: {', '.join(moving).replace('_', ' ')}. Raise ticks to see where it ends."
            )
        if "refused_swaps" in facts:
            lines.append(f"Rewiring: {counted(facts['refused_swaps'], 'swap')} refused")
        if "unfollows" in facts:
            lines.append(f"Unfollowing: {counted(facts['unfollows'], 'link')} replaced")
        if "removed" in facts:
            lines.append(f"{counted(facts['removed'], 'account')} removed, and not measured since")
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
