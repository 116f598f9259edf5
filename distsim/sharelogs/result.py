"""The result of `disorder`."""

from typing import TYPE_CHECKING

import polars as pl

from distsim.jobs.result import StoredTable, Tables
from distsim.progress import moment
from distsim.reports.result import Result
from distsim.reports.standins import StandIns
from distsim.roughsets.complexity import MEASURES
from distsim.roughsets.result import as_text
from distsim.sharelogs.changes.wording import clearest_run, readable, window
from distsim.sharelogs.verdicts import NEEDS_SENTIMENT, describe_window

if TYPE_CHECKING:
    from distsim.reports.content import Content

_WINDOWS_LISTED = 12
_LEADERS = 3


def _models(result: "DisorderResult") -> set[str]:
    return {text.partition(":")[0].strip().casefold() for text in result.settings["models"]}


def _is_tested(result: "DisorderResult") -> bool:
    """False for a folder from before the test of change."""
    return "filter" in result.settings


class DisorderResult(Result):
    """What `distsim.disorder` found. The manual's page on share logs lists each table's columns."""

    COMMAND = "disorder"
    changes = StoredTable(_is_tested)
    drivers = StoredTable(_is_tested)
    unchecked = StoredTable(_is_tested)
    complexity = StoredTable()
    verdicts = StoredTable()
    milestones = StoredTable()
    milestone_parts = StoredTable()
    movement = StoredTable()
    instants = StoredTable()
    user_counts = StoredTable()
    stories = StoredTable()
    left_out = StoredTable()
    parts = StoredTable(lambda result: bool(_models(result) - {"frs", "fvprs"}))
    distribution = StoredTable(lambda result: bool(_models(result) & {"frs", "fvprs"}))
    cuts = StoredTable(lambda result: bool(_models(result) & {"rs", "prs"}))
    valence = StoredTable(lambda result: result.summary["sentiment"] is not None)
    users = StoredTable(lambda result: result.settings["user_tables"], pieces=True, lazy=True)

    def content(self, accounts: StandIns) -> "Content":
        from distsim.sharelogs.report import content

        return content(self, accounts)

    @property
    def finding(self) -> str:
        if _is_tested(self):
            return self.summary["finding"]
        return (
            "This result is from before the test of change: run its command again, into a new folder. "
            f"Its own finding, which often errs, was: {self.summary['finding']}"
        )

    @property
    def kept(self) -> str:
        facts = self.summary
        unlabelled = f", and {count:,} with no label" if (count := facts.get("unlabelled_stories")) else ""
        return (
            f"Of {facts['rows']:,} rows, the rough sets kept {facts['shares']:,} shares by "
            f"{facts['users']:,} users of {facts['fake_stories']:,} fake and {facts['real_stories']:,} real "
            f"stories{unlabelled}."
        )

    def repeatable_tables(self) -> Tables:
        return self.tables if _is_tested(self) else self.tables | {"verdicts": self.verdicts.drop("headline")}

    def describe(self) -> list[str]:
        lines = [self.finding, *(self._tested() if _is_tested(self) else ()), self.kept]
        if len(self.left_out):
            lines += ["Left out:", as_text(self.left_out, most=len(self.left_out))]
        lines += self._change()
        windows = self.verdicts.filter(pl.col("reason") != NEEDS_SENTIMENT)
        if len(windows) < len(self.verdicts):
            lines.append(f"None of the paper's verdicts: {NEEDS_SENTIMENT}.")
        if len(windows):
            # When there are too many to list, those with something to say come first.
            decided = (pl.col("verdict") != "inconclusive").any()
            ranked = windows.group_by("end").agg(pl.col("headline").any(), decided)
            listed = ranked.sort("headline", "verdict", "end", descending=True)["end"][
                :_WINDOWS_LISTED
            ].sort()
            lines += [
                "The paper's verdicts:",
                *(f"  {describe_window(windows.filter(end=end))}" for end in listed),
            ]
            lines += [f"  and {len(ranked) - len(listed):,} more windows"] * (len(ranked) > len(listed))
        return lines

    def _tested(self) -> list[str]:
        changes, lines = self.changes, []
        for name, shares, fake, change, p_value, reason in readable(changes, _WINDOWS_LISTED).rows():
            facts = f"{shares:,} shares" + f", {fake} fake" * bool(fake) + f", p = {p_value}" * bool(p_value)
            lines.append(f"  {name}: {change} ({facts}); {reason}.")
        lines += [f"  and {len(changes) - len(lines):,} more windows"] * (len(changes) > len(lines))
        if len(self.drivers):
            start, end = clearest_run(changes).select("start", "end").row(0)
            leading = self.drivers.filter(pl.col("rank") <= _LEADERS, end=end)
            lines.append(f"Drivers {window(start, end)}:")
            lines += [
                f"  {kind} {name}: {why}." for kind, name, why in leading["kind", "id", "reason"].rows()
            ]
        if len(self.unchecked):
            names = ", ".join(map(str, self.unchecked["news_id"].head(_LEADERS)))
            lines.append(f"Stories with no label: {len(self.unchecked):,}. Check these first: {names}.")
        return lines

    def _change(self) -> list[str]:
        instants = self.complexity["instant"]
        first, last = (self.complexity.filter(instant=end) for end in (instants[0], instants[-1]))
        if instants[0] == instants[-1]:
            return [
                f"Complexity at {moment(instants[0])}:",
                as_text(last.select("model", "group", *MEASURES)),
            ]
        both = last.join(first, on=["model", "group"], how="left", suffix="_first", maintain_order="left")
        changes = {f"{name}_change": pl.col(name) - pl.col(f"{name}_first") for name in MEASURES}
        return [
            f"Complexity at {moment(instants[-1])}, and its change since {moment(instants[0])}:",
            as_text(both.select("model", "group", "size", *MEASURES, **changes)),
        ]
