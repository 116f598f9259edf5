"""The report of `coordination`."""

from functools import partial
from typing import Any

import numpy as np
import polars as pl
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from distsim.reports.content import Chart, Content
from distsim.reports.drawing import BLUE, COLOURS, GREY, date_axis, label, legend, panels, spaced
from distsim.reports.standins import StandIns
from distsim.sharelogs.coordination.masking import masked_objects
from distsim.sharelogs.coordination.result import NOT_GUILT, among

_MOST_RINGS, _MOST_MEMBERS, _MOST_BURSTS, _MOST_ROWS = 6, 40, 30, 1000
_STAND_INS = (
    "Accounts have stand-ins here: account N is row N of the table `accounts`, counting from 1. An object "
    "that may name an account has one too: object N is row N of `bursts`. --show-ids shows the real names."
)


def content(result: Any, accounts: StandIns) -> Content:
    caption = "The usual tools would link all of these pairs. Most pairs outside a ring met by chance."
    overview = Chart("pairs", "Pairs, by objects shared together", caption, partial(_pairs, result))
    tables = {"Left out": result.left_out}
    if result.rings.is_empty():
        return Content("Coordination", result.summary["finding"], [overview], tables, [result.scope])

    # Asked for in the table's order, so that a stand-in's number is its row's.
    members = result.accounts.with_columns(account=accounts(result.accounts["user_id"]).cast(pl.String))
    bursts = result.bursts.with_columns(
        shown=result.bursts["object"] if accounts.show_ids else masked_objects(result)
    )
    evidence = result.evidence.join(members.select("user_id", "account"), on="user_id", maintain_order="left")
    evidence = evidence.join(
        bursts.select("ring", "column", "object", "shown"),
        on=["ring", "column", "object"],
        maintain_order="left",
    )
    rings = result.rings["ring"].head(_MOST_RINGS).to_list()
    drawn = members.filter(
        pl.col("ring").is_in(rings),
        pl.col("together").rank("ordinal", descending=True).over("ring") <= _MOST_MEMBERS,
    )
    only = f" Only the {_MOST_RINGS} largest rings are drawn." * (len(result.rings) > _MOST_RINGS)
    busiest = f" Only a ring's {_MOST_MEMBERS} busiest accounts are drawn." * (
        result.rings["accounts"].max() > _MOST_MEMBERS
    )
    charts = [
        Chart(
            "rings",
            "The rings",
            "A line joins two accounts that shared two or more objects together. It is thicker the more "
            "they shared." + only + busiest,
            partial(_networks, result.rings.head(_MOST_RINGS), drawn, result.pairs),
        ),
        Chart(
            "timeline",
            "When they acted",
            "Each dot is an object that a ring shared together. It is larger the more members did." + only,
            partial(_timeline, bursts, rings),
        ),
    ]
    caption = (
        "Left: when each account shared with the ring. Right: how far each of those shares lay from the "
        f"middle one of its burst, for up to {_MOST_BURSTS} objects in order of time."
    )
    for ring in rings:
        draw = partial(_ring, evidence.filter(ring=ring), drawn.filter(ring=ring)["account"])
        charts.append(Chart(f"ring-{ring}", f"Ring {ring}", caption, draw))
    tables = {
        "Rings": result.rings,
        "What they shared together": bursts.with_columns(object="shown").drop("shown"),
        "Accounts": members.select("account", pl.exclude("account", "user_id")),
        "Each share": evidence.select(
            "ring", "account", "column", pl.col("shown").alias("object"), "time", "gap"
        ),
    } | tables
    notes = [NOT_GUILT, result.scope, *[_STAND_INS] * (not accounts.show_ids)]
    return Content("Coordination", result.summary["finding"], [*charts, overview], tables, notes)


def _colour(ring: int) -> str:
    return COLOURS[ring - 1]


def _networks(rings: pl.DataFrame, members: pl.DataFrame, pairs: pl.DataFrame, figure: Figure) -> None:
    columns = min(len(rings), 3)
    grid = panels(figure, -(-len(rings) // columns), columns, 3.1 if columns > 2 else 4).ravel()
    for axes in grid:
        axes.set(aspect="equal", xlim=(-1.45, 1.45), ylim=(-1.3, 1.3))
        axes.set_axis_off()
    for axes, (ring, size, objects) in zip(grid, rings["ring", "accounts", "objects"].rows(), strict=False):
        ours = members.filter(ring=ring)
        angles = np.linspace(0, 2 * np.pi, len(ours), endpoint=False)
        places = np.stack([np.sin(angles), np.cos(angles)], axis=1)
        links = among(pairs, ours)
        ends = links.select(
            pl.col("user_a", "user_b").replace_strict(ours["user_id"], list(range(len(ours))))
        )
        weights = links["together"].to_numpy()
        widths = weights / weights.max(initial=1) * min(3, 9 / len(ours) ** 0.6)
        lines = list(places[ends.to_numpy().astype(int)])
        axes.add_collection(LineCollection(lines, linewidths=widths, color=_colour(ring), alpha=0.35))
        axes.scatter(*places.T, s=28, color=_colour(ring), zorder=3)
        for name, (x, y) in zip(ours["account"], places * 1.16, strict=True):
            axes.text(x, y, label(name.removeprefix("account ")), ha="center", va="center", size=7)
        axes.set_title(f"Ring {ring}: {size:,} accounts, {objects:,} objects")


def _timeline(bursts: pl.DataFrame, rings: list[int], figure: Figure) -> None:
    axes = panels(figure, 1, 1, 0.5 + 0.45 * len(rings))[0, 0]
    largest = bursts["accounts"].to_numpy().max()
    for ring in rings:
        ours = bursts.filter(ring=ring)
        look = {"color": _colour(ring), "alpha": 0.6, "linewidths": 0, "rasterized": len(ours) > _MOST_ROWS}
        axes.scatter(ours["time"], ours["ring"], s=8 + 160 * ours["accounts"] / largest, **look)
    axes.set_yticks(rings, [f"ring {ring}" for ring in rings])
    axes.set_ylim(len(rings) + 0.6, 0.4)
    date_axis(axes)


def _ring(evidence: pl.DataFrame, members: pl.Series, figure: Figure) -> None:
    objects = evidence.partition_by("column", "object")
    objects = spaced(objects, _MOST_BURSTS)
    who, what = panels(figure, 1, 2, 0.9 + 0.16 * max(len(members), len(objects)))[0]
    look = {"s": 16, "color": _colour(evidence["ring"][0]), "alpha": 0.7, "linewidths": 0}
    look["rasterized"] = len(evidence) > _MOST_ROWS
    for row, name in enumerate(members):
        times = evidence.filter(account=name)["time"]
        who.scatter(times, np.full(len(times), row), **look)
    for row, shares in enumerate(objects):
        what.scatter(shares["gap"], np.full(len(shares), row), **look)
    for axes, names in (who, members), (what, [shares["shown"][0] for shares in objects]):
        axes.set_yticks(range(len(names)), list(map(label, names)), size=7.5)
        axes.set_ylim(len(names) - 0.4, -0.6)
    date_axis(who)
    what.set_xlabel("seconds from the middle share")


def _pairs(result: Any, figure: Figure) -> None:
    axes = panels(figure, 1, 1, 2.4)[0, 0]
    one, other = (
        pl.col(end).replace_strict(result.accounts["user_id"], result.accounts["ring"], default=None)
        for end in ("user_a", "user_b")
    )
    counts = result.pairs.group_by("together", inside=(one == other).fill_null(False)).len().sort("together")
    for inside, name, colour, marker in (False, "other pairs", GREY, "s"), (True, "in one ring", BLUE, "o"):
        if len(ours := counts.filter(inside=inside)):
            axes.plot(ours["together"], ours["len"], marker, color=colour, label=name, alpha=0.8)
    axes.set(xlabel="objects shared together", ylabel="pairs")
    if len(counts):
        axes.set(yscale="log", xlim=(1, counts["together"].max() + 1))
        axes.set_ylim(0.7, max(counts["len"].max() * 1.5, 12))
    else:
        axes.text(0.5, 0.5, "No two accounts shared two objects together.", ha="center")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    legend(figure)
