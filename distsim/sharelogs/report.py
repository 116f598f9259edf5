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
from distsim.reports.standins import StandIns
from distsim.roughsets import regions
from distsim.sharelogs.changes.wording import IS_ALARM, clearest_run, readable, window
from distsim.sharelogs.sentiment.columns import SCORES
from distsim.sharelogs.verdicts import NEEDS_SENTIMENT, describe_window

_LABELS = {"fake": RED, "real": BLUE}
_MOST_GROUPS = 4
_MOST_INSTANTS = 4
_MOST_MODELS = 6
_MOST_WINDOWS = 200
_WINDOWS_IN_TABLE = 40
_MOST_CHANGES = 3
_LEADERS = 10


def content(result: Any, accounts: StandIns) -> Content:
    changes, complexity = result.changes, result.complexity
    sizes = complexity.group_by("group").agg(pl.col("size").sum()).sort("size", "group", descending=True)
    groups = sizes["group"].head(_MOST_GROUPS).sort().to_list()
    only = f" Only the {_MOST_GROUPS} largest groups are shown." * (len(sizes) > _MOST_GROUPS)
    headlines = result.verdicts.clear().select("start", "end", "verdict")
    if changes is not None:
        headlines = changes.filter(IS_ALARM).select("start", "end", verdict="change")
    shading = " Shaded windows changed: red where disorder increases, blue where it decreases." * bool(
        len(headlines)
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
    if result.valence is not None and result.valence["polarity"].count():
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
        scores = [score for score in SCORES if result.milestone_parts[f"at_{score}"].count()]
        grid = regions.crossed(result.milestone_parts, "label", list(_LABELS), "end", ends)
        charts.append(
            Chart(
                "milestone-parts",
                "Parts of the milestones",
                regions.PARTS,
                partial(regions.draw_parts, grid, scores, ""),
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
    tables: dict[str, pl.DataFrame | None] = {}
    notes = [result.kept]
    if changes is not None:
        caption = (
            "Above, the fake stories' part of the labelled shares, beside what was usual before each window. "
            "Hollow points are windows that could not be tested. Below, the shares a day."
        )
        charts.insert(
            0,
            Chart(
                "changes", "Did something happen?", caption + shading, partial(_changes, changes, headlines)
            ),
        )
        tables |= {"Windows": readable(changes, _WINDOWS_IN_TABLE)} | _drivers(result, accounts)
        tables["Stories to check first"] = result.unchecked
        if "account" in result.drivers["kind"] and not accounts.show_ids:
            notes.append(
                "Accounts have stand-ins here. Find one in the table drivers by its window and rank."
            )
    tables |= {
        "The paper's verdicts": _verdicts(result.verdicts.filter(pl.col("reason") != NEEDS_SENTIMENT)),
        "Milestones": result.milestones.drop(["topic"] * (not result.milestones["topic"].count())),
        "Complexity at the last instant": complexity.filter(instant=complexity["instant"].max()).drop(
            "instant"
        ),
        "Left out": result.left_out,
    }
    return Content("Information disorder", result.finding, charts, tables, notes)


def _drivers(result: Any, accounts: StandIns) -> dict[str, pl.DataFrame]:
    """The leaders of the clearest changes, with that of the finding first."""
    if result.drivers.is_empty():
        return {}
    is_first = pl.col("end") == clearest_run(result.changes)["end"][0]
    windows = result.changes.filter(IS_ALARM).sort(~is_first, "p_value", "end").head(_MOST_CHANGES)
    named = windows.select(
        "end", window=pl.Series([window(*ends) for ends in windows["start", "end"].rows()])
    )
    leaders = named.join(
        result.drivers.filter(pl.col("rank") <= _LEADERS), on="end", maintain_order="left_right"
    )
    stories, users = (leaders.filter(kind=kind) for kind in ("story", "account"))
    return {
        "Stories behind the changes": stories.select("window", "rank", story="id", reason="reason"),
        "Accounts behind the changes": users.select(
            "window", "rank", account=accounts(users["id"]), reason="reason"
        ),
    }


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
    date_axis(axes, headlines.schema["start"].time_zone)  # type: ignore[attr-defined]
    for start, end, verdict in headlines.head(_MOST_WINDOWS).rows():
        axes.axvspan(start, end, color=RED if verdict == "increases" else BLUE, alpha=0.1, linewidth=0)


def _changes(changes: pl.DataFrame, headlines: pl.DataFrame, figure: Figure) -> None:
    (above,), (below,) = panels(figure, 2, 1, 2.0, sharex=True)
    length, dense = pl.col("end") - pl.col("start"), {"rasterized": len(changes) > 300}
    rows = changes.with_columns(
        middle=pl.col("start") + length / 2,
        fake=100 * pl.col("fake_shares") / pl.col("shares"),
        days=length.dt.total_seconds() / 86_400,
    )
    tested, untested = (rows.filter((pl.col("change") == "untested") == side) for side in (False, True))
    size = 5 if len(rows) <= 60 else 2.5
    usual = 100 * tested["usual_fake_fraction"]
    above.hlines(usual, tested["start"], tested["end"], color=GREY, label="usual before", **dense)
    above.plot(tested["middle"], tested["fake"], "o", color=RED, markersize=size, **dense)
    above.plot(
        untested["middle"], untested["fake"], "o", color=RED, fillstyle="none", markersize=size, **dense
    )
    above.set(ylabel="fake, % of shares", ylim=(-3, 103))
    edges = pl.concat([rows["start"], rows["end"][-1:]]).to_list()
    for (name, colour), column in zip(reversed(_LABELS.items()), ("shares", "fake_shares"), strict=True):
        below.stairs(
            rows[column] / rows["days"], edges, fill=True, color=colour, label=f"{name} stories", **dense
        )
    below.set_ylabel("shares a day")
    for axes in (above, below):
        _over_time(axes, headlines)
    legend(figure)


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
