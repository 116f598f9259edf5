"""The report of `simulate`."""

from functools import cache, partial
from typing import Any

import numpy as np
import polars as pl
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter, StrMethodFormatter

from distsim.engine.results.redaction import Redaction
from distsim.progress import counted
from distsim.reports.content import Chart, Content
from distsim.reports.drawing import BLUE, COLOURS, GREY, RED, SKY, label, legend, panels, thinned
from distsim.scenarios.settling import last_ticks

_BINS = 50
_MOST_LINES = 3000
_FEWEST_IN_CATEGORY = 5
_MEANINGS = {
    "truthfulness": "Truthfulness is their mean belief in the truth; in a contagion, the share untouched.",
    "dissonance": "Dissonance is the mean gap between private and public belief in it.",
    "polarisation": "Polarisation is 0 when all agree, and 1 for two equal camps that are certain.",
    "echo_chamber": "The echo chamber is the correlation between an agent's belief and its speakers'.",
}
_MARKERS = {"conspirator": ("X", RED), "debunker": ("P", "#009e73"), "bot": ("s", "#222222")}


def content(result: Any, redaction: Redaction) -> Content:
    facts, settings = result.summary, result.settings
    others = [counted(count, role) for role, count in facts["roles"].items() if role != "regular"]
    when = f"in {last_ticks(settings['ticks'])}, while still moving" if result.moving else "in the long run"
    charts, beliefs = [_measures_chart(result)], _final_beliefs(result)
    if result.groups is not None:
        charts.append(_groups_chart(result.groups, redaction))
    if beliefs:
        charts += _agents_charts(result, beliefs)
    finding = f"regular agents put {facts['truthfulness']:.1%} of their belief on the truth {when}"
    if "dissonance" in result.measures:
        finding += f", and what they say differs from what they think by {facts['dissonance']:.3f}"
    elif "state" in facts["model_columns"] and beliefs:
        finding = f"{facts['truthfulness']:.1%} of the regular agents are untouched {when}"
    model = settings.get("model", {}).get("name", "social-learning")
    notes = [f"{counted(facts['links'], 'link')} and {counted(settings['ticks'], 'tick')}, under {model}."]
    if "removed" in facts:
        notes.append(f"{counted(facts['removed'], 'account')} removed on the way, and not measured since.")
    return Content(
        "Belief simulation" if model == "social-learning" else f"Simulation: {model}",
        f"Among {counted(facts['agents'], 'agent')}{' with ' * bool(others)}{' and '.join(others)}, "
        f"{finding}.",
        charts,
        notes=notes,
    )


def _final_beliefs(result: Any) -> dict[str, pl.Expr]:
    """An agent's private and any public belief in the truth, where the model's columns are known."""
    metrics, schema = result.metrics, result.scan("agents").collect_schema()
    truth = metrics["truth"][-1] if "truth" in metrics else result.settings["signals"]["hypotheses"]
    own = result.summary.get("model_columns", schema)
    if f"private_{truth}" in own and f"public_{truth}" in own:
        return {side: pl.col(f"{side}_{truth}") for side in ("private", "public")}
    if "opinion" in own:
        return {"private": pl.col("opinion")}
    if "state" in own and schema["state"] == pl.Enum:
        return {"private": (pl.col("state").cast(pl.String) == "untouched").cast(pl.Float32)}
    return {}


def _agents_charts(result: Any, beliefs: dict[str, pl.Expr]) -> list[Chart]:
    agents = result.scan("agents").select("node", "role", "degree", **beliefs)
    counts = cache(partial(_count, agents, list(beliefs)))
    charts = [
        Chart(
            "beliefs",
            "Final beliefs",
            "How much regular agents believe the truth at the last tick.",
            lambda figure: _beliefs(counts(), list(beliefs), figure),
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
    return charts


def _measures_chart(result: Any) -> Chart:
    names = [name for name in result.measures if name != "public_truthfulness"]
    meanings = [_MEANINGS[name] for name in names if name in _MEANINGS]
    return Chart(
        "measures",
        "Measures over time",
        f"Over regular agents. {' '.join(meanings)} The last fifth is shaded.",
        partial(_measures, thinned(result.metrics), names, result.summary["long_run_start"]),
    )


def _groups_chart(groups: pl.DataFrame, redaction: Redaction) -> Chart:
    """A category of a few agents would show those persons' beliefs."""
    by = groups.columns[1]
    sizes = groups.group_by(by, maintain_order=True).agg(pl.col("agents").min())
    shown = (
        sizes.filter(pl.col("agents") >= _FEWEST_IN_CATEGORY).top_k(len(COLOURS), by="agents").sort(by)[by]
    )
    names = redaction.values(by, shown)

    def draw(figure: Figure) -> None:
        pair = panels(figure, 1, 2)[0]
        for value, name, colour in zip(shown, names, COLOURS, strict=False):
            curves = thinned(groups.filter(pl.col(by).eq_missing(value)).drop(by))
            for axes, measure in zip(pair, ("truthfulness", "polarisation"), strict=True):
                axes.plot(curves["tick"], curves[measure], color=colour, label=label(name))
                axes.set(title=measure.capitalize(), xlabel="tick", ylim=(-0.02, 1.02))
        legend(figure, label(by))

    caption = "The regular agents of each category."
    if len(shown) < len(sizes):
        caption += (
            f" These are the {len(shown)} largest of {len(sizes):,}, among those that always have at least "
            f"{_FEWEST_IN_CATEGORY} agents; groups.parquet has them all."
        )
    return Chart("groups", f"Measures by {by}", caption, draw)


def _count(agents: pl.LazyFrame, sides: list[str]) -> pl.DataFrame:
    """All that the figures need of any number of agents, in one streaming pass."""
    bins = (pl.col(sides) * _BINS).cast(pl.Int32, strict=False).clip(0, _BINS - 1)
    degree = pl.col("degree").cast(pl.Float64)
    band = ((degree + 1).log(2) * 4).cast(pl.Int32).alias("band")
    sums = {"agents": pl.len(), "degree": degree.sum(), "belief": pl.col("private").cast(pl.Float64).sum()}
    return agents.filter(role="regular").group_by(band, bins).agg(**sums).drop_nulls().collect()


def _measures(metrics: pl.DataFrame, names: list[str], long_run_start: int, figure: Figure) -> None:
    marker, columns = "o" if len(metrics) < 10 else None, 3 if len(names) in (3, 5, 6) else 2
    grid = panels(figure, -(-len(names) // columns), columns, 3.2 if len(names) < 4 else 2.6).ravel()
    for axes, name in zip(grid, names, strict=False):
        is_first = name == "truthfulness"
        axes.plot(
            metrics["tick"], metrics[name], color=BLUE if is_first else RED, label="private", marker=marker
        )
        limits = (-0.02, 1.02) if is_first else (None, None) if name == "echo_chamber" else (0, None)
        axes.axvspan(long_run_start, metrics["tick"][-1], color=GREY, alpha=0.12, linewidth=0)
        axes.set(title=label(name.replace("_", " ").capitalize()), xlabel="tick", ylim=limits)
    if "public_truthfulness" in metrics:
        public = metrics["public_truthfulness"]
        grid[0].plot(metrics["tick"], public, color=SKY, label="public", marker=marker, zorder=1)
        grid[0].legend()
    for axes in grid[len(names) :]:
        axes.set_axis_off()


def _beliefs(counts: pl.DataFrame, sides: list[str], figure: Figure) -> None:
    for axes, side, colour in zip(
        panels(figure, 1, len(sides), 2.6, sharey=True)[0], sides, (BLUE, SKY), strict=False
    ):
        agents = np.bincount(counts[side], counts["agents"], _BINS)
        axes.stairs(agents / max(agents.sum(), 1), np.linspace(0, 1, _BINS + 1), fill=True, color=colour)
        axes.set_xlabel(f"{side} belief in the truth" if len(sides) > 1 else "belief in the truth")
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
    is_regular = ((nodes["role"] == "regular") & nodes["private"].is_not_null()).to_numpy()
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
