"""The result of `disorder`."""

from typing import TYPE_CHECKING

import polars as pl

from distsim.jobs.result import StoredTable
from distsim.progress import moment
from distsim.reports.result import Result
from distsim.reports.standins import StandIns
from distsim.roughsets.complexity import MEASURES
from distsim.roughsets.result import as_text
from distsim.sharelogs.verdicts import NEEDS_SENTIMENT, describe_window

if TYPE_CHECKING:
    from distsim.reports.content import Content

_WINDOWS_LISTED = 12


def _models(result: "DisorderResult") -> set[str]:
    return {text.partition(":")[0].strip().casefold() for text in result.settings["models"]}


class DisorderResult(Result):
    """What `distsim.disorder` found. The manual's page on rough sets lists each table's columns."""

    COMMAND = "disorder"
    complexity = StoredTable()
    unchecked = StoredTable(lambda _: False)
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

        return content(self)

    def describe(self) -> list[str]:
        summary = self.summary
        lines = [
            summary["finding"],
            f"Of {summary['rows']:,} rows, kept {summary['shares']:,} shares by {summary['users']:,} users "
            f"of {summary['fake_stories']:,} fake and {summary['real_stories']:,} real stories.",
        ]
        if len(self.left_out):
            lines += ["Left out:", as_text(self.left_out, most=len(self.left_out))]
        lines += self._change()
        windows = self.verdicts.filter(pl.col("reason") != NEEDS_SENTIMENT)
        if len(windows):
            # When there are too many to list, those with something to say come first.
            decided = (pl.col("verdict") != "inconclusive").any()
            ranked = windows.group_by("end").agg(pl.col("headline").any(), decided)
            listed = ranked.sort("headline", "verdict", "end", descending=True)["end"][
                :_WINDOWS_LISTED
            ].sort()
            lines += ["Verdicts:", *(f"  {describe_window(windows.filter(end=end))}" for end in listed)]
            lines += [f"  and {len(ranked) - len(listed):,} more windows"] * (len(ranked) > len(listed))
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
