"""The report of `approximate`."""

from functools import partial
from typing import Any

import polars as pl
from matplotlib.figure import Figure

from distsim.progress import counted
from distsim.reports.content import Chart, Content
from distsim.reports.drawing import BLUE, GREY, RED, label, legend, panels
from distsim.roughsets import regions

_MOST_BARS = 20
_MOST_PANELS = 9


def content(result: Any) -> Content:
    facts, settings, complexity = result.summary, result.settings, result.complexity
    largest = complexity.sort("size", descending=True, maintain_order=True)
    classes = largest["class"].head(_MOST_PANELS).sort()
    only = f" Only the {_MOST_PANELS} largest classes are shown." * (len(complexity) > _MOST_PANELS)

    def by_class(table: pl.DataFrame) -> list[list[regions.Panel]]:
        each = [(label(name), table.filter(pl.col("class") == name)) for name in classes]
        return [each[start : start + 3] for start in range(0, len(each), 3)]

    charts = [
        Chart(
            "complexity",
            "Size and complexity of each class",
            "Def is the share of a class's upper approximation that is boundary. IC and EC are the "
            "entropies of the "
            "parts of its core and of its boundary."
            + f" Only the {_MOST_BARS} largest classes are shown."
            * (len(complexity) > _MOST_BARS),
            partial(_complexity, largest.head(_MOST_BARS)),
        )
    ]
    if result.parts is not None:
        names = [name for name in settings["conditions"] if f"at_{name}" in result.parts.columns]
        if result.attributes is not None:
            names.sort(key=lambda name: name not in facts["reduct"])
        caption = (
            regions.PARTS
            + " Parts that differ only in other conditions are drawn as one." * (len(names) > 2)
            + only
        )
        if settings["model"] != "nrs":
            caption += " Numeric conditions are shown as levels, from 0."
        if names:
            charts.append(
                Chart(
                    "parts",
                    "Parts of core and boundary",
                    caption,
                    lambda figure: regions.draw_parts(by_class(result.parts), names[:2], "", figure),
                )
            )
    if result.distribution is not None:
        charts.append(
            Chart(
                "memberships",
                "Memberships",
                regions.MEMBERSHIPS + only,
                lambda figure: regions.draw_memberships(by_class(result.distribution), figure),
            )
        )
    vaguest = complexity.sort("def", descending=True, nulls_last=True, maintain_order=True).row(0, named=True)
    ending = (
        f"the hardest class to define is {str(vaguest['class'])!r:.80} (Def {vaguest['def']:.3f})"
        if vaguest["def"]
        else "no class has a boundary"
    )
    notes = [f"Reduct: {', '.join(facts['reduct']) or 'empty'}."] if result.attributes is not None else []
    return Content(
        "Rough-set approximation",
        f"Over {counted(facts['rows'], 'row')} under {settings['model']}, the dependency of "
        f"{settings['decision']!r} on the "
        f"conditions is {facts['dependency']:.3f}, and {ending}.",
        charts,
        {
            "Complexity": complexity,
            "Attributes": result.attributes,
            "Rules": None
            if result.rules is None
            else result.rules.sort("support", descending=True, maintain_order=True),
        },
        notes,
    )


def _complexity(complexity: pl.DataFrame, figure: Figure) -> None:
    places = range(len(complexity))
    sizes, *others = panels(
        figure, 1, 4, 0.9 + 0.26 * len(complexity), sharey=True, width_ratios=[2, 1, 1, 1]
    )[0]
    sizes.barh(
        places,
        complexity["lower_size"],
        color=RED,
        label="core",
        tick_label=list(map(label, complexity["class"])),
    )
    sizes.barh(
        places, complexity["boundary_size"], left=complexity["lower_size"], color=GREY, label="boundary"
    )
    sizes.set(title="Rows", yinverted=True)
    for axes, (measure, title) in zip(others, regions.MEASURES.items(), strict=True):
        axes.barh(places, complexity[measure].fill_null(0), color=BLUE)
        if f"{measure}_shuffled" in complexity:
            axes.plot(complexity[f"{measure}_shuffled"], places, "k|", markersize=12, label="shuffled labels")
        axes.set(title=title, xlim=(0, 1.02 if measure == "def" else max(axes.get_xlim()[1], 0.1)))
    legend(figure)
