"""What `plan` returns."""

from dataclasses import dataclass
from typing import Any, Self

import polars as pl

from distsim.jobs.folder import ResultFolder
from distsim.jobs.job import read_record
from distsim.jobs.result import Result

_TABLES = ("plan", "strategies", "gains", "harm", "exposure")
_NAMED = 5


@dataclass(repr=False, eq=False)
class Plan(Result):
    settings: dict[str, Any]
    summary: dict[str, Any]
    _folder: ResultFolder | None
    plan: pl.DataFrame
    """The picks, best first."""
    strategies: pl.DataFrame
    """The simulated gain of the plan and of each heuristic."""
    gains: pl.DataFrame
    """The same for smaller budgets too."""
    harm: pl.DataFrame
    exposure: pl.DataFrame

    @classmethod
    def load(cls, folder: ResultFolder) -> Self:
        record = read_record(folder)
        tables = {name: folder.scan(f"{name}.parquet").collect() for name in _TABLES}
        return cls(record["settings"], record["summary"], folder, **tables)

    def __str__(self) -> str:
        facts, count = self.summary, self.summary["picks"]
        action = (
            f"Remove {count:,} of {facts['conspirators']:,} conspirators"
            if facts["action"] == "remove"
            else f"Turn {count:,} of {facts['agents']:,} accounts into debunkers"
        )
        lines = [
            f"{action}: {', '.join(map(str, self.plan['node'][:_NAMED]))}{', …' * (count > _NAMED)}",
            f"Long-run truthfulness is {facts['baseline']:.4f} with nothing done, over the "
            f"{facts['scored_agents']:,} regular agents whom no strategy picks.",
            f"Gain in {facts['replicates']} simulations, ± standard error:",
            *(
                f"  {row['strategy']:<9}{row['gain']:+.4f} ± {row['gain_se']:.4f}"
                for row in self.strategies.iter_rows(named=True)
            ),
        ]
        if facts["unmodelled"]:
            winner = "the forecast's picks" if facts["basis"] == "linear" else f"{facts['basis']} placement"
            lines.append(
                f"The linear forecast, harm and exposure leave out {' and '.join(facts['unmodelled'])}. "
                f"Simulation decided the plan, and chose {winner}."
            )
        node, share = self.harm.select("node", "share").row(0)
        if share:
            lines.append(f"The most harmful conspirator is {node}, with {100 * share:.3g}% of the harm.")
        lines.append(f"Took {facts['seconds']:.1f} s, {facts['choosing_seconds']:.1f} s of it to choose")
        if self._folder:
            lines.append(f"Results are in {self._folder}")
        return "\n".join(lines)

    __repr__ = __str__
