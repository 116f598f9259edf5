"""The report of `plan`."""

from functools import partial
from typing import Any

import numpy as np
import polars as pl
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from distsim.engine.results.redaction import Redaction
from distsim.progress import counted
from distsim.reports.content import Chart, Content
from distsim.reports.drawing import BLUE, RED, colours, curve, label, legend, panels
from distsim.reports.standins import StandIns


def content(result: Any, accounts: StandIns) -> Content:
    facts, redaction = result.summary, Redaction(result, accounts)
    picks, worst = result.plan, result.harm.head(12) if result.forecast else None
    ours = result.strategies.filter(strategy="plan").row(0, named=True)
    rival = result.strategies.filter(pl.col("strategy") != "plan").sort("gain").row(-1, named=True)
    is_removal = facts["action"] == "remove"
    action = (
        f"Removing {counted(facts['picks'], 'conspirator')}"
        if is_removal
        else f"Adding {counted(facts['picks'], 'debunker')}"
    )
    notes = [
        f"Gains are means of {facts['replicates']} simulations, over the {facts['scored_agents']:,} "
        "regular agents whom no strategy picks."
    ]
    if redaction.hides:
        picks = picks.with_columns(accounts(picks["node"]))
        worst = None if worst is None else worst.with_columns(accounts(worst["node"]))
        notes.append(
            "Accounts have stand-ins: account 1 is the first row of plan.parquet, and so on for every pick. "
            + "The bars of harm are the first rows of harm.parquet. " * (worst is not None)
            + "distsim report --show-ids shows the ids."
        )
    notes += filter(None, [result.decision])
    charts = [
        Chart(
            "gains",
            "Gain against budget",
            "The rise in final truthfulness under the plan and under each heuristic. Bands span "
            "two standard errors on each side.",
            partial(_gains, result.gains, "conspirators removed" if is_removal else "debunkers"),
        )
    ]
    if worst is not None and worst["share"].sum():
        caption = (
            "The conspirators who do most of the harm, and how exposed regular agents are to all of them."
        )
        charts.append(Chart("harm", "Harm and exposure", caption, partial(_harm, worst, result.exposure)))
    return redaction.page(
        Content(
            "Intervention plan",
            f"{action} as planned takes {result.measure} from {facts['baseline']:.3f} to "
            f"{ours['truthfulness']:.3f}; "
            f"the best heuristic, {rival['strategy']}, reaches {rival['truthfulness']:.3f}.",
            charts,
            {"Strategies at the full budget": result.strategies, "The picks, best first": picks},
            notes,
        )
    )


def _gains(gains: pl.DataFrame, unit: str, figure: Figure) -> None:
    axes = panels(figure, 1, 1)[0, 0]
    strategies = gains.sort(pl.col("strategy") != "plan", "budget", maintain_order=True).partition_by(
        "strategy"
    )
    for part, colour in zip(strategies, colours(len(strategies)), strict=True):
        curve(axes, part["budget"], part, "gain", colour, part["strategy"][0])
    axes.lines[0].set_linewidth(3)
    for heuristic in axes.lines[1:]:  # dashed, since they often lie on the plan's line
        heuristic.set_linestyle("--")
    axes.set(xlabel=unit, ylabel="gain in truthfulness")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    legend(figure)


def _harm(worst: pl.DataFrame, exposure: pl.DataFrame, figure: Figure) -> None:
    blame, exposed = panels(figure, 1, 2)[0]
    blame.barh(range(len(worst)), worst["share"], color=RED, tick_label=list(map(label, worst["node"])))
    blame.set(xlabel="share of the harm", ylabel="conspirator", yinverted=True)
    blame.xaxis.set_major_formatter(PercentFormatter(1))
    counts, edges = np.histogram(exposure["exposure"].to_numpy(), 50, (0, 1))
    exposed.stairs(counts, edges, fill=True, color=BLUE)
    exposed.set(xlabel="exposure: truthfulness lost", ylabel="regular agents")
