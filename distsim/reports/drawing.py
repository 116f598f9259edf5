"""The look that all figures share."""

import io
import sys
import threading
import warnings
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
import polars as pl
from matplotlib import colormaps, rc_context
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from distsim.reports.content import Chart

Item = TypeVar("Item")

# After Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, RED, GREEN, ORANGE, PINK, SKY, GREY = (
    "#0072b2",
    "#cc3d2b",
    "#009e73",
    "#e69f00",
    "#cc79a7",
    "#56b4e9",
    "#8a8f98",
)
COLOURS = [BLUE, RED, GREEN, ORANGE, PINK, SKY, "#222222", GREY]
FORMATS = ("png", "svg", "pdf")
_MOST_VECTOR_POINTS = 1000
_DRAWING = threading.RLock()  # Matplotlib's settings and Python's warning filters are global
_STYLE: Any = {
    "font.size": 9.5,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8eaed",
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
}


class _Figure(Figure):
    def _repr_png_(self) -> bytes:
        return encoded(self, "png")


def drawn(chart: Chart, for_user: bool = False) -> Figure:
    with _DRAWING, rc_context(_STYLE):
        pyplot = sys.modules.get("matplotlib.pyplot")
        # A script that imported pyplot expects `show()` to work; a notebook would show the figure twice.
        figure = pyplot.figure() if for_user and pyplot and "ipykernel" not in sys.modules else _Figure()
        chart.draw(figure)
    return figure


def encoded(figure: Figure, form: str, for_page: bool = False) -> bytes:
    """In a page, text is left to the browser, which has fonts for every script."""
    buffer = io.BytesIO()
    with (
        _DRAWING,
        rc_context({"svg.fonttype": "none" if for_page else "path", "svg.hashsalt": "distsim"}),
        warnings.catch_warnings(),
    ):
        if for_page:
            warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(
            buffer,
            format=form,
            dpi=110 if for_page else 200,
            metadata={"Date": None} if form == "svg" else None,
        )
    return buffer.getvalue()


def panels(figure: Figure, rows: int, columns: int, height: float = 3.2, **shared: Any) -> Any:
    """A two-dimensional array of axes, in a figure as wide as the page."""
    figure.set_size_inches(9, height * rows + 0.4)
    return figure.subplots(rows, columns, squeeze=False, **shared)


def label(value: object) -> str:
    """A value as short literal text. To matplotlib, $ is mathematics and a leading _ hides a label."""
    text = f"{value:.4g}" if isinstance(value, float) else "–" if value is None else str(value)
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    text = text if len(text) <= 32 else f"{text[:15]}…{text[-16:]}"
    return " " * text.startswith("_") + text.replace("$", r"\$")


def colours(count: int, ordered: bool = False) -> list[Any]:
    if count <= len(COLOURS) and not (ordered and count > 2):
        return COLOURS[:count]
    return list(colormaps["viridis"](np.linspace(0, 0.88, count)))


def spaced(items: Sequence[Item], most: int) -> list[Item]:
    """At most this many, evenly spread, with the first and the last."""
    return [items[int(at)] for at in np.linspace(0, len(items) - 1, min(most, len(items))).round()]


def thinned(table: pl.DataFrame) -> pl.DataFrame:
    """A long series as the means of equal stretches of it."""
    if len(table) <= _MOST_VECTOR_POINTS:
        return table
    stretch = (pl.int_range(pl.len()) * _MOST_VECTOR_POINTS // pl.len()).alias("stretch")
    return table.group_by(stretch, maintain_order=True).agg(pl.selectors.numeric().mean())


def curve(
    axes: Axes, x: Any, table: pl.DataFrame, measure: str, colour: Any, name: str | None = None
) -> None:
    """A mean, with a band of two standard errors."""
    mean, error = (table[column].cast(pl.Float64).to_numpy() for column in (measure, f"{measure}_se"))
    axes.plot(x, mean, color=colour, label=name, marker="o" if len(table) <= 30 else None, markersize=3.5)
    axes.fill_between(x, mean - 2 * error, mean + 2 * error, color=colour, alpha=0.2, linewidth=0)


def legend(figure: Figure, title: str | None = None) -> None:
    """One legend for all panels."""
    handles = {
        name: handle
        for axes in figure.axes
        for handle, name in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    if handles:
        figure.legend(handles.values(), handles, loc="outside right upper", title=title, alignment="left")


def date_axis(axes: Axes, zone: str = "UTC") -> None:
    locator = AutoDateLocator(minticks=2, maxticks=5, tz=zone)
    axes.xaxis.set(
        major_locator=locator, major_formatter=ConciseDateFormatter(locator, tz=zone, show_offset=True)
    )
