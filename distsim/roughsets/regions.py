"""Figures of core and boundary, which tables and share logs both have."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from distsim.reports.drawing import GREY, RED, label, legend, panels

MEASURES = {"def": "Def", "ic": "IC", "ec": "EC"}
PARTS = "Each circle is a part of the core (red) or of the boundary (grey), and its area is the part's size."
MEMBERSHIPS = (
    "How many have each pair of memberships. Core is the lower membership; boundary is the upper one "
    "less the core."
)
_REGIONS = {"boundary": GREY, "core": RED}
_MOST_CIRCLES = 150
_MEMBERSHIP_BINS = 20

Panel = tuple[str, pl.DataFrame]
"""A title, and the rows to draw under it."""


def crossed(table: pl.DataFrame, down: str, rows: Sequence, across: str, columns: dict) -> list[list[Panel]]:
    """A panel for each value of one column and each value of another, whose titles are given."""
    return [
        [
            (f"{label(row)}, {title}", table.filter(pl.col(down).eq_missing(row), pl.col(across) == column))
            for column, title in columns.items()
        ]
        for row in rows
    ]


def draw_parts(grid: list[list[Panel]], names: Sequence[str], unit: str, figure: Figure) -> None:
    """Parts placed by two `at_` columns, or one. Those that then coincide are drawn as one."""
    places = [f"at_{name}" for name in names]
    keys = ["region", *places]

    def largest(parts: pl.DataFrame) -> pl.DataFrame:
        merged = parts.group_by(keys).agg(pl.col("size").sum())
        return merged.sort("size", *keys, descending=True).head(_MOST_CIRCLES)

    grid = [[(title, largest(parts)) for title, parts in row] for row in grid]
    shown = pl.concat(parts for row in grid for _, parts in row)
    scale = 700 / (shown["size"].to_numpy().max(initial=1))
    for axes, parts in _panels(figure, grid, [label(name) + unit for name in names]):
        for region, colour in _REGIONS.items():
            ours = parts.filter(region=region)
            x, y, *_ = [
                *(_coordinates(axes, side, ours[place], shown[place]) for side, place in enumerate(places)),
                np.zeros(len(ours)),
            ]
            axes.scatter(
                x, y, np.maximum(ours["size"].to_numpy() * scale, 6), colour, alpha=0.65, linewidths=0
            )
            axes.plot([], [], "o", color=colour, alpha=0.65, label=region)
        axes.margins(0.2)
        if len(places) == 1:
            axes.set_yticks([])
    legend(figure)


def draw_memberships(grid: list[list[Panel]], figure: Figure) -> None:
    most = max(float(cells["size"].to_numpy().max(initial=2)) for row in grid for _, cells in row)
    for axes, cells in _panels(figure, grid, ["core", "boundary"]):
        sizes = np.zeros((_MEMBERSHIP_BINS, _MEMBERSHIP_BINS))
        rows, columns = (
            (cells[side].to_numpy() * _MEMBERSHIP_BINS).astype(int) for side in ("boundary", "core")
        )
        sizes[rows, columns] = cells["size"].to_numpy()
        shades: dict[str, Any] = {
            "cmap": "viridis_r",
            "norm": LogNorm(1, max(most, 2)),
            "interpolation": "nearest",
        }
        image = axes.imshow(sizes, origin="lower", extent=(0, 1, 0, 1), aspect="auto", **shades)
        axes.set(xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
    figure.colorbar(image, ax=figure.axes, shrink=0.8 / len(grid) ** 0.5, label="count")


def _panels(figure: Figure, grid: list[list[Panel]], names: Sequence[str]) -> list[tuple[Axes, pl.DataFrame]]:
    all_axes = panels(figure, len(grid), len(grid[0]), 2.3, sharex=True, sharey=True)
    found = list(zip(all_axes.flat, (panel for row in grid for panel in row), strict=False))
    for axes, (title, _) in found:
        axes.set_title(title)
    for axes in all_axes.flat[len(found) :]:
        axes.set_visible(False)
    for name, set_label in zip(names, (figure.supxlabel, figure.supylabel), strict=False):
        set_label(name, fontsize="medium")
    return [(axes, table) for axes, (_, table) in found]


def _coordinates(axes: Axes, side: int, values: pl.Series, every: pl.Series) -> np.ndarray:
    axis = (axes.xaxis, axes.yaxis)[side]
    if values.dtype.is_numeric():
        axis.set_major_locator(
            MaxNLocator(
                6 if values.dtype.is_integer() else 4, integer=values.dtype.is_integer(), min_n_ticks=1
            )
        )
        return values.to_numpy()
    kinds = every.unique().sort()
    if len(kinds) <= 10:
        axis.set_ticks(range(len(kinds)), list(map(label, kinds)), rotation=0 if side else 30)
    return values.replace_strict(kinds, range(len(kinds)), return_dtype=pl.Int64).to_numpy()
