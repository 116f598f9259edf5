"""The reports of `sweep` and `tipping`."""

from functools import partial
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from distsim.engine.results.redaction import Redaction
from distsim.progress import counted
from distsim.reports.content import Chart, Content
from distsim.reports.drawing import (
    BLUE,
    GREEN,
    GREY,
    RED,
    colours,
    curve,
    label,
    legend,
    panels,
    spaced,
    thinned,
)
from distsim.reports.standins import StandIns

_MOST_CURVES = 12
_BANDS = "Bands span two standard errors on each side."


def content(result: Any, accounts: StandIns) -> Content:
    redaction = Redaction(result, accounts)
    every_point = redaction.labels(result.points)
    facts, keys, measures = result.summary, result.summary["keys"], result.shown_measures
    points = every_point.drop_nulls("truthfulness")
    levels = {key: points[key].n_unique() for key in keys}
    # The key along the axis is the numeric one with most values; the others tell the curves apart.
    ordered = sorted(keys, key=lambda key: (not points[key].dtype.is_numeric(), -levels[key]))
    curves = points.select(ordered[1:]).n_unique() if len(keys) > 1 else 1
    is_grid = len(keys) == 2 and 2 * len(points) > np.prod(list(levels.values()))
    charts = []
    if is_grid and min(levels.values()) > 1:
        caption = "Means at each pair of values."
        charts.append(
            Chart("heat-map", "Both keys together", caption, partial(_heat_map, measures, points, ordered))
        )
    if curves <= _MOST_CURVES and (len(keys) < 2 or curves < len(points)):
        chart = Chart("curves", "Means at the end", _BANDS, partial(_curves, measures, points, ordered))
        charts.insert(len(charts) if points[ordered[1:2]].dtypes == [pl.Float64] and curves > 4 else 0, chart)
    elif not charts:
        caption = "Each dot is one point's mean, whatever the other keys were."
        charts.append(
            Chart("points", "Each key's effect", caption, partial(_scatter, measures, points, ordered[:6]))
        )
    for name, table, title, draw in (
        ("trajectories", result.trajectories, "Means over time", partial(_trajectories, measures)),
        ("histograms", result.histograms, "Final beliefs", _histograms),
    ):
        if table is not None:
            caption = "Up to eight points, spread evenly over the study."
            charts.append(
                Chart(name, title, caption, partial(_by_point, draw, redaction.labels(table), keys))
            )
    finding, *notes = _findings(
        points,
        keys,
        measures[1],
        "Long-run truthfulness" if facts.get("moving") == [] else "Final truthfulness",
    )
    finding = finding.removesuffix(".") + ", while still moving" * bool(facts.get("moving")) + "."
    notes += [f"{counted(facts['runs'], 'run')} at {counted(facts['points'], 'point')}: {result.means}."]
    cause = "The failures table has each cause." if redaction.hides else f"The first: {facts['cause']}"
    notes += [f"The means leave out {counted(facts['failed'], 'failed run')}. {cause}"] * bool(
        facts["failed"]
    )
    notes += [f"{counted(facts['imprecise'], 'point')} did not reach the standard error asked for."] * bool(
        facts["imprecise"]
    )
    shown = every_point.select(*keys, "replicates", *(name + end for name in measures for end in ("", "_se")))
    return redaction.page(Content("Parameter sweep", finding, charts, {"Points": shown}, notes))


def tipping_content(result: Any) -> Content:
    facts = result.summary
    points = result.points.sort(facts["key"])

    def draw(figure: Figure) -> None:
        whole, near = panels(figure, 1, 2)[0]
        reach = 3 * (facts["high"] - facts["low"])
        close = points.filter((pl.col(facts["key"]) - facts["value"]).abs() <= reach)
        for axes, shown, title in ((whole, points, "The whole range"), (near, close, "Near the crossing")):
            curve(axes, shown[facts["key"]], shown, facts["measure"], BLUE)
            axes.axhline(facts["level"], color=GREY, linestyle="--")
            axes.axvspan(facts["low"], facts["high"], color=RED, alpha=0.15, linewidth=0)
            axes.axvline(facts["value"], color=RED)
            axes.locator_params("x", nbins=5)
            axes.set(title=title, xlabel=label(facts["key"]), ylabel=facts["measure"].replace("_", " "))

    finding, *notes = (line.rstrip(".") + "." for line in result.describe())
    chart = Chart(
        "crossing", "The values tried", f"The tipping point and its interval are red. {_BANDS}", draw
    )
    return Content("Tipping point", finding, [chart], {"Points": points}, notes)


def _findings(points: pl.DataFrame, keys: list[str], second: str, subject: str) -> list[str]:
    """The headline, then the details."""
    if points.is_empty():
        return ["No run finished."]
    least, most = points.sort("truthfulness", maintain_order=True)[[0, -1]].rows(named=True)
    peak = points.sort(second, maintain_order=True).row(-1, named=True)
    if len(points) == 1:
        return [f"{subject} is {most['truthfulness']:.3f}, and {second} is {peak[second]:.3f}."]

    def where(row: dict[str, Any]) -> str:
        return ", ".join(
            f"{key} = {row[key]:.4g}" if isinstance(row[key], float) else f"{key} = {row[key]!s:.60}"
            for key in keys
        )

    return [
        f"{subject} ranges from {least['truthfulness']:.3f} to {most['truthfulness']:.3f}, "
        f"and {second} peaks at {peak[second]:.3f} where {where(peak)}.",
        f"Truthfulness is lowest where {where(least)}, and highest where {where(most)}.",
    ]


def _groups(table: pl.DataFrame, keys: list[str]) -> list[tuple[str | None, pl.DataFrame]]:
    if not keys:
        return [(None, table)]
    parts = table.sort(keys, maintain_order=True).partition_by(keys, as_dict=True)
    return [(", ".join(map(label, values)), part) for values, part in parts.items()]


def _along(axes: Axes, column: pl.Series) -> pl.Expr:
    """Set up the horizontal axis for a key, and give its values' places on it."""
    axes.set_xlabel(label(column.name))
    values, key = column.unique().sort(), pl.col(column.name)
    if column.dtype.is_numeric() and not column.has_nulls():
        if (
            len(values) > 2
            and values[0] > 0
            and values[-1] >= 100 * values[0]
            and values[-1] > 5 * values[len(values) // 2]
        ):
            axes.set_xscale("log")
        else:
            axes.locator_params("x", nbins=6)
        return key
    ticks = spaced(range(len(values)), 12)
    axes.set_xticks(ticks, [label(values[at]) for at in ticks], rotation=20, ha="right")
    axes.set_xlim(-0.5, len(values) - 0.5)
    return key.replace_strict(values, range(len(values)), return_dtype=pl.Int64)


def _curves(measures: list[str], points: pl.DataFrame, keys: list[str], figure: Figure) -> None:
    if not keys:
        points, keys = points.with_columns(study=pl.lit("all runs")), ["study"]
    groups = _groups(points, keys[1:])
    is_ordered = len(keys) == 2 and points[keys[1]].dtype.is_numeric()
    for axes, measure in zip(panels(figure, 1, len(measures), sharex=True)[0], measures, strict=True):
        place = _along(axes, points[keys[0]]).alias("\0place")
        for (name, part), colour in zip(groups, colours(len(groups), is_ordered), strict=True):
            part = thinned(part.with_columns(place).sort("\0place"))
            if points[keys[0]].dtype.is_numeric() and len(part) > 1:
                curve(axes, part["\0place"], part, measure, colour, name)
            else:
                errors = 2 * part[f"{measure}_se"].fill_null(0)
                axes.errorbar(
                    part["\0place"],
                    part[measure].to_numpy(),
                    errors,
                    fmt="o",
                    color=colour,
                    label=name,
                    capsize=3,
                )
        axes.set_title(measure.replace("_", " ").capitalize())
    legend(figure, ",\n".join(map(label, keys[1:])))


def _heat_map(measures: list[str], points: pl.DataFrame, keys: list[str], figure: Figure) -> None:
    values = [points[key].unique().sort() for key in keys]
    columns, rows = (
        points[one.name].replace_strict(one, range(len(one)), return_dtype=pl.Int64) for one in values
    )
    for axes, measure, shades in zip(
        panels(figure, 1, len(measures), 3.4, sharey=True)[0],
        measures,
        ("viridis", "magma", "cividis"),
        strict=False,
    ):
        grid = np.full((len(values[1]), len(values[0])), np.nan)
        grid[rows.to_numpy(), columns.to_numpy()] = points[measure].to_numpy()
        figure.colorbar(
            axes.imshow(grid, shades, origin="lower", aspect="auto", interpolation="nearest"), ax=axes
        )
        for axis, one in zip((axes.xaxis, axes.yaxis), values, strict=True):
            ticks = spaced(range(len(one)), 7)
            axis.set_ticks(ticks, [label(one[at]) for at in ticks])
            axis.set_label_text(label(one.name))
        axes.set_title(measure.replace("_", " ").capitalize())
        axes.grid(False)
        axes.label_outer()


def _scatter(measures: list[str], points: pl.DataFrame, keys: list[str], figure: Figure) -> None:
    for row, key in zip(panels(figure, len(keys), len(measures), 2.3), keys, strict=True):
        for axes, measure, colour in zip(row, measures, (BLUE, RED, GREEN), strict=False):
            places = points.select(_along(axes, points[key])).to_series()
            axes.scatter(
                places,
                points[measure].to_numpy(),
                12,
                colour,
                alpha=0.6,
                linewidths=0,
                rasterized=len(points) > 500,
            )
            axes.set_ylabel(measure)


def _by_point(draw: Any, table: pl.DataFrame, keys: list[str], figure: Figure) -> None:
    groups = spaced(_groups(table, keys), 8)
    draw(figure, list(zip(groups, colours(len(groups), ordered=len(keys) == 1), strict=True)))
    legend(figure, ",\n".join(map(label, keys)))


def _trajectories(measures: list[str], figure: Figure, groups: list[Any]) -> None:
    for axes, measure in zip(panels(figure, 1, len(measures), sharex=True)[0], measures, strict=True):
        for (name, part), colour in groups:
            part = thinned(part.sort("tick"))
            curve(axes, part["tick"], part, measure, colour, name)
        axes.set(title=measure.replace("_", " ").capitalize(), xlabel="tick")


def _histograms(figure: Figure, groups: list[Any]) -> None:
    axes = panels(figure, 1, 1)[0, 0]
    for (name, part), colour in groups:
        part = part.sort("low")
        axes.stairs(
            part["share"].fill_null(0),
            [*part["low"], part["high"][-1]],
            color=colour,
            label=name,
            linewidth=1.5,
        )
    axes.set(xlabel="private belief in the truth", ylabel="share of agents")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
