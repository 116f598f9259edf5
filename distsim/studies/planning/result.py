"""What `plan` and `tipping` return."""

from typing import TYPE_CHECKING

from distsim.jobs.result import StoredTable
from distsim.reports.result import Result
from distsim.reports.standins import StandIns
from distsim.scenarios.settling import last_ticks

if TYPE_CHECKING:
    from distsim.reports.content import Content

_NAMED = 5


class Plan(Result):
    COMMAND = "plan"
    plan = StoredTable(lambda plan: plan.summary["picks"])
    """The picks, best first."""
    strategies = StoredTable()
    """The simulated gain of the plan and of each heuristic."""
    gains = StoredTable()
    """The same for smaller budgets too."""
    harm = StoredTable(lambda plan: bool(plan.forecast))
    """None, as is `exposure`, for a model without a forecast."""
    exposure = StoredTable(lambda plan: bool(plan.forecast))

    @property
    def forecast(self) -> str | None:
        """The method that the model declares."""
        return self.summary.get("forecast", "linear")

    @property
    def decision(self) -> str | None:
        """Why and how simulation decided the plan, if it did."""
        basis, features = self.summary["basis"], " and ".join(self.summary["unmodelled"])
        if not self.forecast:
            why = "The model declares no forecast, so there are no tables of harm and exposure."
        elif features:
            why = f"The {self.forecast} forecast, harm and exposure leave out {features}."
        else:
            return None
        winner = "the forecast's picks" if basis == self.forecast else f"{basis} placement"
        return f"{why} Simulation decided the plan, and chose {winner}."

    @property
    def measure(self) -> str:
        """In words. Format 1 did not look whether it had settled."""
        if (moving := self.summary.get("moving")) is False:
            return "long-run truthfulness"
        return f"truthfulness in {last_ticks(self.settings['ticks'])}" + " (still moving)" * bool(moving)

    def content(self, accounts: StandIns) -> "Content":
        from distsim.studies.planning.report import content

        return content(self, accounts)

    def describe(self) -> list[str]:
        facts, count = self.summary, self.summary["picks"]
        action = (
            f"Remove {count:,} of {facts['conspirators']:,} conspirators"
            if facts["action"] == "remove"
            else f"Turn {count:,} of {facts['agents']:,} accounts into debunkers"
        )
        lines = [
            f"{action}: {', '.join(map(str, self.plan['node'][:_NAMED]))}{', …' * (count > _NAMED)}",
            f"{self.measure.capitalize()} is {facts['baseline']:.4f} with nothing done, as a mean over the "
            f"{facts['scored_agents']:,} regular agents whom no strategy picks.",
            f"Gain in {facts['replicates']} simulations, ± standard error:",
            *(
                f"  {row['strategy']:<9}{row['gain']:+.4f} ± {row['gain_se']:.4f}"
                for row in self.strategies.iter_rows(named=True)
            ),
        ]
        lines += filter(None, [self.decision])
        node, share = self.harm.select("node", "share").row(0) if self.forecast else (None, 0)
        if share:
            lines.append(f"The most harmful conspirator is {node}, with {100 * share:.3g}% of the harm.")
        lines.append(f"Took {facts['seconds']:.1f} s, {facts['choosing_seconds']:.1f} s of it to choose")
        return lines + [f"Results are in {self.folder}"] * bool(self.folder)


class Tipping(Result):
    COMMAND = "tipping"
    points = StoredTable()
    """Each value that was tried, as in a sweep's summary."""

    @property
    def value(self) -> float:
        return self.summary["value"]

    @property
    def interval(self) -> tuple[float, float]:
        return self.summary["low"], self.summary["high"]

    def content(self, accounts: StandIns) -> "Content":
        from distsim.engine.results.redaction import Redaction
        from distsim.studies.sweeps.report import tipping_content

        return Redaction(self, accounts).page(tipping_content(self))

    def describe(self) -> list[str]:
        facts = self.summary
        lines = [
            f"{facts['measure'].replace('_', ' ').capitalize()} {facts['direction']} through "
            f"{facts['level']:g} at {facts['key']} = {facts['value']:.5g} "
            f"({facts['confidence'] * 100:g}% interval {facts['low']:.5g} to {facts['high']:.5g})",
            f"{self.points['replicates'].sum():,} runs at {self.points.height} values, each a mean over the "
            "regular agents and the last fifth of the ticks",
        ]
        if facts.get("moving"):
            lines.append("The measure is still moving there, so the crossing depends on ticks: raise them.")
        if facts["is_cut_off"]:
            lines.append("The interval reaches an end of the range and may go on: widen the range.")
        return lines
