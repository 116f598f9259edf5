"""The three kinds of panel in the papers' figures. Bands are 95% intervals of the mean."""

from experiments import BOTS, CONSPIRATORS, DEBUNKERS, REWIRING
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

_Z = 1.96
_AXIS_NAMES = {
    CONSPIRATORS: "conspirators",
    DEBUNKERS: "debunkers",
    BOTS: "bots",
    REWIRING: "links rewired a tick",
}


def panels(count, title, **sharing):
    figure = Figure(figsize=(max(5.5, 4.2 * count), 3.6), layout="constrained")
    figure.suptitle(title, fontsize=11)
    axes = figure.subplots(1, count, squeeze=False, **sharing)[0]
    for panel in axes:
        panel.spines[["top", "right"]].set_visible(False)
    return figure, axes


def curve(panel, table, x, y, label=None, **style):
    (line,) = panel.plot(table[x], table[y], label=label, linewidth=1.4, **style)
    _band(panel, table[x], table, y, line.get_color())
    _name_axis(panel.xaxis, x)
    panel.set_ylabel(y)
    if label:
        panel.legend(frameon=False, fontsize=8)


def histogram(panel, table, label):
    middles = (table["low"] + table["high"]) / 2
    (line,) = panel.step(middles, table["share"], where="mid", label=label, linewidth=1.4)
    _band(panel, middles, table, "share", line.get_color(), step="mid")
    panel.set(xlabel="private belief in the truth", ylabel="share of regular agents")
    panel.legend(frameon=False, fontsize=8)


def heat_map(panel, table, x, y, value, top=None):
    xs, ys = table[x].unique().sort(), table[y].unique().sort()
    cells = table.sort(y, x)[value].to_numpy().reshape(len(ys), len(xs))
    mesh = panel.pcolormesh(xs, ys, cells, vmin=0, vmax=top)
    panel.figure.colorbar(mesh, label=f"{value} (SE ≤ {table[f'{value}_se'].max():.3f})")
    _name_axis(panel.xaxis, x)
    _name_axis(panel.yaxis, y)


def _band(panel, x, table, y, colour, **style):
    margin = _Z * table[f"{y}_se"]
    panel.fill_between(x, table[y] - margin, table[y] + margin, color=colour, alpha=0.3, linewidth=0, **style)


def _name_axis(axis, key):
    axis.set_label_text(_AXIS_NAMES.get(key, key))
    if key in _AXIS_NAMES:
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
