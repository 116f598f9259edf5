"""The report of `disorder`."""

import re
from functools import partial
from typing import Any

import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from distsim.progress import moment
from distsim.reports.content import Chart, Content
from distsim.reports.drawing import BLUE, GREY, RED, colours, date_axis, label, legend, panels, spaced
from distsim.roughsets import regions
from distsim.sharelogs.verdicts import NEEDS_SENTIMENT, describe_window

_LABELS = {"fake": RED, "real": BLUE}
_MOST_GROUPS = 4
_MOST_INSTANTS = 4
_MOST_MODELS = 6
_MOST_WINDOWS = 200


def content(result: Any) -> Content:
    facts, complexity = result.summary, result.complexity
    sizes = complexity.group_by("group").agg(pl.col("size").sum()).sort("size", "group", descending=True)
    groups = sizes["group"].head(_MOST_GROUPS).sort().to_list()
    only = f" Only the {_MOST_GROUPS} largest groups are shown." * (len(sizes) > _MOST_GROUPS)
    headlines = (
        result.verdicts.filter("headline").select("start", "end", "verdict").unique(maintain_order=True)
    )
    shading = (
        " Shaded windows have a verdict that chance does not explain: red where disorder increases, "
        "blue where it decreases." * bool(len(headlines))
    )
    caption = (
        "Def is the share of a group's upper approximation that is boundary; IC and EC are the entropies "
        "of the parts of its core and of its boundary."
    )
    charts = [
        Chart(
            "complexity",
            "Def, IC and EC over time",
            caption + shading + only,
            partial(_complexity, complexity, groups, headlines),
        )
    ]
    if result.valence is not None and len(result.valence):
        caption = "The mean polarity of the comments on fake and on real stories, from −1 to 1."
        charts.append(
            Chart("valence", "Emotional valence", caption, partial(_valence, result.valence, headlines))
        )
    if len(result.milestones):
        caption = (
            "How well sentiment alone identifies each window's new stories: the lower approximation as a "
            "share of the upper."
        )
        charts.append(
            Chart("milestones", "Milestones", caption, partial(_milestones, result.milestones, headlines))
        )
    if len(result.milestone_parts):
        ends = {end: f"to {moment(end)}" for end in _moments(result.milestone_parts["end"], headlines["end"])}
        grid = regions.crossed(result.milestone_parts, "label", list(_LABELS), "end", ends)
        charts.append(
            Chart(
                "milestone-parts",
                "Parts of the milestones",
                regions.PARTS,
                partial(regions.draw_parts, grid, ["polarity", "subjectivity"], ""),
            )
        )
    instants = {
        instant: moment(instant)
        for instant in _moments(complexity["instant"], pl.concat([headlines["start"], headlines["end"]]))
    }
    for model in complexity["model"].unique(maintain_order=True).head(_MOST_MODELS):
        slug = re.sub(r"[^\w.]+", "-", model)
        if result.parts is not None and len(parts := result.parts.filter(model=model)):
            grid = regions.crossed(parts, "group", groups, "instant", instants)
            draw = partial(
                regions.draw_parts, grid, ["n_fake", "n_real"], "" if model.startswith("nrs") else " (level)"
            )
            charts.append(
                Chart(f"parts-{slug}", f"Parts of the groups under {model}", regions.PARTS + only, draw)
            )
        elif result.distribution is not None and len(cells := result.distribution.filter(model=model)):
            draw = partial(
                regions.draw_memberships, regions.crossed(cells, "group", groups, "instant", instants)
            )
            charts.append(
                Chart(
                    f"memberships-{slug}",
                    f"Users' memberships under {model}",
                    regions.MEMBERSHIPS + only,
                    draw,
                )
            )
    kept = (
        f"Of {facts['rows']:,} rows, {facts['shares']:,} shares of {facts['fake_stories']:,} fake and "
        f"{facts['real_stories']:,} real stories by {facts['users']:,} users were kept."
    )
    tables = {
        "Verdicts": _verdicts(result.verdicts.filter(pl.col("reason") != NEEDS_SENTIMENT)),
        "Milestones": result.milestones.drop(["topic"] * (not result.milestones["topic"].count())),
        "Complexity at the last instant": complexity.filter(instant=complexity["instant"].max()).drop(
            "instant"
        ),
        "Left out": result.left_out,
    }
    return Content("Information disorder", facts["finding"], charts, tables, [kept])


def _moments(every: pl.Series, notable: pl.Series) -> list[Any]:
    """A few instants: those of the first verdicts, then others spread over the log."""
    chosen = dict.fromkeys(
        [*notable.unique().sort().head(2), *reversed(spaced(every.unique().sort().to_list(), _MOST_INSTANTS))]
    )
    return sorted(list(chosen)[:_MOST_INSTANTS])


def _verdicts(verdicts: pl.DataFrame) -> pl.DataFrame:
    windows = verdicts.sort(
        pl.col("headline").any().over("end"), descending=True, maintain_order=True
    ).partition_by("end")
    described = [
        " ".join(describe_window(window).split()).split(": ", 1) for window in windows[:_MOST_WINDOWS]
    ]
    return pl.DataFrame(described, ["window", "verdict"], orient="row")


def _over_time(axes: Axes, headlines: pl.DataFrame) -> None:
    date_axis(axes)
    for start, end, verdict in headlines.head(_MOST_WINDOWS).rows():
        axes.axvspan(start, end, color=RED if verdict == "increases" else BLUE, alpha=0.1, linewidth=0)


def _complexity(complexity: pl.DataFrame, groups: list[Any], headlines: pl.DataFrame, figure: Figure) -> None:
    models = complexity["model"].unique(maintain_order=True).head(12)
    for row, group in zip(
        panels(figure, len(groups), 3, 2.3, sharex=True, sharey="col"), groups, strict=True
    ):
        row[0].set_ylabel(f"{label(group)} group")
        for axes, (measure, title) in zip(row, regions.MEASURES.items(), strict=True):
            for model, colour in zip(models, colours(len(models)), strict=True):
                ours = complexity.filter(model=model, group=group).sort("instant")
                marker = "o" if len(ours) <= 30 else None
                axes.plot(
                    ours["instant"],
                    ours[measure],
                    color=colour,
                    label=label(model),
                    marker=marker,
                    markersize=3,
                    rasterized=len(ours) > 300,
                )
            axes.set_title(title if group == groups[0] else "")
            _over_time(axes, headlines)
    legend(figure)


def _valence(valence: pl.DataFrame, headlines: pl.DataFrame, figure: Figure) -> None:
    axes = panels(figure, 1, 1, 2.5)[0, 0]
    axes.axhline(0, color=GREY, linewidth=0.8)
    for name, colour in _LABELS.items():
        ours = valence.filter(label=name).sort("time")
        axes.plot(ours["time"], ours["polarity"], ".-", color=colour, label=f"{name} stories", markersize=4)
    axes.set_ylabel("polarity")
    _over_time(axes, headlines)
    legend(figure)


def _milestones(milestones: pl.DataFrame, headlines: pl.DataFrame, figure: Figure) -> None:
    axes = panels(figure, 1, 1, 2.3)[0, 0]
    for (name, colour), size in zip(_LABELS.items(), (9, 5), strict=True):
        ours = milestones.filter(label=name).drop_nulls("value")
        dense = {"rasterized": len(ours) > 300, "color": colour}
        axes.hlines(ours["value"], ours["start"], ours["end"], linewidth=size / 3, alpha=0.7, **dense)
        middle = ours["start"] + (ours["end"] - ours["start"]) / 2
        axes.plot(middle, ours["value"], "o", markersize=size, label=f"{name} stories", **dense)
    axes.set(ylabel="milestone value", ylim=(-0.06, 1.06))
    _over_time(axes, headlines)
    legend(figure)
