"""The report of `simulate`."""

from functools import cache, partial
from typing import Any

import numpy as np
import polars as pl
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter, StrMethodFormatter

from distsim.progress import counted
from distsim.reports.content import Chart, Content
from distsim.reports.drawing import BLUE, GREY, RED, SKY, legend, panels, thinned
from distsim.scenarios.settling import last_ticks

_BINS = 50
_MOST_LINES = 3000
_MARKERS = {"conspirator": ("X", RED), "debunker": ("P", "#009e73"), "bot": ("s", "#222222")}


def content(result: Any) -> Content:
    facts, settings = result.summary, result.settings
    truth = result.metrics["truth"][-1] if "truth" in result.metrics else settings["signals"]["hypotheses"]
    agents = result.scan("agents").with_columns(
        private=pl.col(f"private_{truth}"), public=pl.col(f"public_{truth}")
    )
    counts = cache(partial(_count, agents))
    others = [counted(count, role) for role, count in facts["roles"].items() if role != "regular"]
    when = f"in {last_ticks(settings['ticks'])}, while still moving" if result.moving else "in the long run"
    charts = [
        Chart(
            "measures",
            "Truthfulness and dissonance over time",
            "Means over regular agents. Truthfulness is belief in the true hypothesis, and "
            "dissonance is the gap "
            "between private and public belief in it. The last fifth is shaded.",
            partial(_measures, thinned(result.metrics), facts["long_run_start"]),
        ),
        Chart(
            "beliefs",
            "Final beliefs",
            "How much regular agents believe the truth at the last tick.",
            lambda figure: _beliefs(counts(), figure),
        ),
        Chart(
            "degree",
            "Belief against degree",
            "Regular agents' final private belief in the truth, by how many accounts they listen to. "
            "The bars hold the middle 80% of them.",
            lambda figure: _degree(counts(), figure),
        ),
    ]
    if result.links is not None:
        caption = (
            "The links at the start. Regular agents are coloured by their final private belief in the truth."
        )
        charts.append(Chart("network", "The network", caption, partial(_network, agents, result.links)))
    return Content(
        "Belief simulation",
        f"Among {counted(facts['agents'], 'agent')}{' with ' + ' and '.join(others) if others else ''}, "
        f"regular agents put {facts['truthfulness']:.1%} of their belief on the truth {when}, and what "
        f"they say differs from what they think by {facts['dissonance']:.3f}.",
        charts,
        notes=[f"{counted(facts['links'], 'link')} and {counted(settings['ticks'], 'tick')}."],
    )


def _count(agents: pl.LazyFrame) -> pl.DataFrame:
    """All that the figures need of any number of agents, in one streaming pass."""
    bins = (pl.col("private", "public") * _BINS).cast(pl.Int32, strict=False).clip(0, _BINS - 1)
    degree = pl.col("degree").cast(pl.Float64)
    band = ((degree + 1).log(2) * 4).cast(pl.Int32).alias("band")
    sums = {"agents": pl.len(), "degree": degree.sum(), "belief": pl.col("private").cast(pl.Float64).sum()}
    return agents.filter(role="regular").group_by(band, bins).agg(**sums).drop_nulls().collect()


def _measures(metrics: pl.DataFrame, long_run_start: int, figure: Figure) -> None:
    belief, gap = panels(figure, 1, 2)[0]
    marker = "o" if len(metrics) < 10 else None
    belief.plot(metrics["tick"], metrics["truthfulness"], color=BLUE, label="private", marker=marker)
    belief.plot(
        metrics["tick"], metrics["public_truthfulness"], color=SKY, label="public", marker=marker, zorder=1
    )
    belief.set(title="Truthfulness", ylim=(-0.02, 1.02))
    belief.legend()
    gap.plot(metrics["tick"], metrics["dissonance"], color=RED, marker=marker)
    gap.set(title="Dissonance", ylim=(0, None))
    for axes in (belief, gap):
        axes.axvspan(long_run_start, metrics["tick"][-1], color=GREY, alpha=0.12, linewidth=0)
        axes.set_xlabel("tick")


def _beliefs(counts: pl.DataFrame, figure: Figure) -> None:
    for axes, side, colour in zip(
        panels(figure, 1, 2, 2.6, sharey=True)[0], ("private", "public"), (BLUE, SKY), strict=True
    ):
        agents = np.bincount(counts[side], counts["agents"], _BINS)
        axes.stairs(agents / max(agents.sum(), 1), np.linspace(0, 1, _BINS + 1), fill=True, color=colour)
        axes.set_xlabel(f"{side} belief in the truth")
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    figure.axes[0].set_ylabel("share of agents")


def _degree(counts: pl.DataFrame, figure: Figure) -> None:
    agents, belief = pl.col("agents"), pl.col("belief")
    by_bin = (
        counts.group_by("band", "private")
        .agg(pl.col("agents", "degree", "belief").sum())
        .sort("band", "private")
    )
    reached = agents.cum_sum() / agents.sum()
    bands = by_bin.group_by("band", maintain_order=True).agg(
        degree=pl.col("degree").sum() / agents.sum(),
        mean=belief.sum() / agents.sum(),
        low=(belief / agents).filter(reached >= 0.1).first(),
        high=(belief / agents).filter(reached >= 0.9).first(),
    )
    axes = panels(figure, 1, 1, 2.8)[0, 0]
    axes.vlines(bands["degree"], bands["low"], bands["high"], color=SKY, linewidth=3, alpha=0.6)
    axes.plot(bands["degree"], bands["mean"], "o-", color=BLUE, markersize=4)
    if len(bands) and bands["degree"][-1] > 60:
        axes.set_xscale("symlog", linthresh=1, linscale=0.3)
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    else:
        axes.locator_params("x", integer=True)
    axes.set(xlabel="accounts listened to", ylabel="mean belief in the truth", ylim=(-0.02, 1.02))


def _network(agents: pl.LazyFrame, links: pl.DataFrame, figure: Figure) -> None:
    import networkx

    nodes = agents.select("node", "role", "private").sort("node").collect()
    pairs = links.select(
        pl.col("source", "target").replace_strict(nodes["node"], range(len(nodes)))
    ).to_numpy()
    pairs = np.unique(np.sort(pairs.astype(np.int64), axis=1), axis=0)
    pairs = np.random.default_rng(1).permutation(pairs)[:_MOST_LINES]
    graph = networkx.empty_graph(len(nodes))
    graph.add_edges_from(pairs.tolist())
    places = np.array(list(networkx.spring_layout(graph, seed=1, method="energy").values()))
    axes = panels(figure, 1, 1, 5.4)[0, 0]
    axes.add_collection(LineCollection(places[pairs], colors=GREY, linewidths=0.4, alpha=0.45, zorder=1))
    size = min(90, 7000 / len(nodes) + 8)
    is_regular = (nodes["role"] == "regular").to_numpy()
    belief = nodes["private"].to_numpy()[is_regular]
    dots = axes.scatter(
        *places[is_regular].T, size, belief, cmap="RdYlBu", vmin=0, vmax=1, edgecolors="#555", linewidths=0.4
    )
    for role in nodes["role"].cast(pl.String).unique().sort():
        if role != "regular":
            marker, colour = _MARKERS.get(role, ("D", GREY))
            ours = places[(nodes["role"] == role).to_numpy()]
            axes.scatter(
                *ours.T, size * 1.4, colour, marker=marker, label=role, edgecolors="white", linewidths=0.4
            )
    axes.set_axis_off()
    figure.colorbar(dots, ax=axes, shrink=0.5, label="belief in the truth", location="left")
    legend(figure)
