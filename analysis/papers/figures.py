"""Draw the nine figures of the first paper and the five of the second."""

import numpy as np
import polars as pl
from drawing import curve, heat_map, histogram, panels
from experiments import (
    BOTS,
    CONSPIRATORS,
    DEBUNKERS,
    DEGREE,
    KIND,
    NETWORKS,
    REWIRING,
    STUDIES,
    Experiments,
    arguments,
    where,
)

import distsim


def by_conspirators(panel, table, x, y, shares=None):
    for share in shares or table[CONSPIRATORS].unique().sort():
        curve(panel, where(table, {CONSPIRATORS: share}), x, y, f"{share:.0%} conspirators")


def by_network(panel, table, x, y):
    for kind, name in NETWORKS.items():
        curve(panel, where(table, {KIND: kind}), x, y, name)


def learning(_):
    figure, (panel,) = panels(1, "One agent's private beliefs, with no conspirators")
    agent = distsim.simulate(STUDIES / "learning.toml").trajectories.head(40)
    for hypothesis in range(1, 5):
        label = f"hypothesis {hypothesis}{' (true)' * (hypothesis == 4)}"
        panel.plot(agent["tick"], agent[f"private_{hypothesis}"], label=label)
    panel.set(xlabel="tick", ylabel="private belief")
    panel.legend(frameon=False)
    return figure


def conspirators(run):
    figure, (left, right) = panels(2, "Truthfulness under conspirators, on a complete graph", sharey=True)
    curve(left, run["conspirators"].points, CONSPIRATORS, "truthfulness")
    by_conspirators(right, run["conspirators-over-time"].trajectories, "tick", "truthfulness")
    return figure


def conspirators_beliefs(run):
    figure, axes = panels(3, "Final beliefs under conspirators")
    groups = run["conspirators-beliefs"].histograms.partition_by(CONSPIRATORS)
    for panel, table in zip(axes, groups, strict=True):
        histogram(panel, table, f"{table[CONSPIRATORS][0]:.0%} conspirators")
    return figure


def dissonance(run):
    figure, (panel,) = panels(1, "Dissonance under conspirators (grey: the paper's peak)")
    panel.axvspan(0.10, 0.15, color="0.92")
    by_network(panel, run["dissonance"].points, CONSPIRATORS, "dissonance")
    return figure


def one_agent(_):
    figure, axes = panels(
        3, "Belief in the truth of one regular agent, whose dissonance is the median", sharey=True
    )
    everyone = {"record.trajectories": range(100)}
    results = {
        share: distsim.simulate(STUDIES / "one-agent.toml", overrides={CONSPIRATORS: share, **everyone})
        for share in (0.01, 0.12, 0.5)
    }
    # Those who are regular among the most conspirators are regular among fewer too.
    regular = results[0.5].agents.filter(role="regular").select("node")
    gaps = results[0.12].trajectories.join(regular, "node").group_by("node")
    ranked = gaps.agg(gap=(pl.col("public_4") - pl.col("private_4")).abs().mean()).sort("gap")
    node = ranked["node"][ranked.height // 2]
    for panel, (share, result) in zip(axes, results.items(), strict=True):
        agent = where(result.trajectories, {"node": node})
        for belief, width in ("public", 0.8), ("private", 1.6):
            panel.plot(agent["tick"], agent[f"{belief}_4"], label=belief, linewidth=width)
        panel.set(xlabel="tick", title=f"{share:.0%} conspirators")
    axes[0].set_ylabel("belief")
    axes[0].legend(frameon=False)
    return figure


def debunkers(run):
    figure, (panel,) = panels(1, "Truthfulness under debunkers")
    by_conspirators(panel, run["debunkers"].points, DEBUNKERS, "truthfulness")
    return figure


def debunkers_over_time(run):
    figure, axes = panels(3, "Truthfulness with 20% conspirators and 20% debunkers", sharey=True)
    for panel, table in zip(axes, run["debunkers-over-time"].trajectories.partition_by(DEGREE), strict=True):
        by_network(panel, table, "tick", "truthfulness")
        panel.set_title(f"mean degree {table[DEGREE][0]:g}")
    return figure


def debunkers_dissonance(run):
    figure, (left, right) = panels(2, "Dissonance under debunkers (dots and dashes: as many as conspirators)")
    by_conspirators(left, run["debunkers"].points, DEBUNKERS, "dissonance")
    for line, share in zip(list(left.lines), (0.1, 0.2, 0.4), strict=True):
        left.plot(share, np.interp(share, *line.get_data()), "o", color=line.get_color())
    heat_map(right, run["debunkers-map"].points, DEBUNKERS, CONSPIRATORS, "dissonance")
    right.plot([0, 0.42], [0, 0.42], "w--", linewidth=0.8)
    return figure


def debunkers_beliefs(run):
    figure, (panel,) = panels(1, "Final beliefs under 20% conspirators")
    for table in run["debunkers-beliefs"].histograms.partition_by(DEBUNKERS):
        histogram(panel, table, f"{table[DEBUNKERS][0]:.0%} debunkers")
    return figure


def noise(run):
    figure, axes = panels(2, "Truthfulness under noise", sharey=True)
    for panel, name, key in zip(axes, ("rewiring", "bots"), (REWIRING, BOTS), strict=True):
        by_conspirators(panel, run[name].points, key, "truthfulness", (0.03, 0.09, 0.15, 0.3))
    axes[0].get_legend().remove()
    return figure


def noise_dissonance(run):
    figure, axes = panels(2, "Dissonance under noise")
    top = max(run[name].points["dissonance"].max() for name in ("rewiring", "bots"))
    for panel, name, key in zip(axes, ("rewiring", "bots"), (REWIRING, BOTS), strict=True):
        heat_map(panel, run[name].points, key, CONSPIRATORS, "dissonance", top)
    return figure


def bots_on_networks(run, measure="truthfulness"):
    figure, axes = panels(2, f"{measure.capitalize()} under bots, by network", sharey=True)
    for panel, table in zip(axes, run["bots-networks"].points.partition_by(CONSPIRATORS), strict=True):
        by_network(panel, table, BOTS, measure)
        panel.set_title(f"{table[CONSPIRATORS][0]:.0%} conspirators")
    return figure


def bots_on_networks_dissonance(run):
    return bots_on_networks(run, "dissonance")


def bots_or_debunkers(run):
    figure, axes = panels(2, "Bots against debunkers")
    policies = {"20% debunkers": (0, 0.2), "20% bots": (0.2, 0), "neither": (0, 0)}
    for panel, measure in zip(axes, ("truthfulness", "dissonance"), strict=True):
        for label, shares in policies.items():
            table = where(run["bots-or-debunkers"].points, dict(zip((BOTS, DEBUNKERS), shares, strict=True)))
            curve(panel, table, CONSPIRATORS, measure, label)
    return figure


PAPERS = {
    "beliefs": [
        learning,
        conspirators,
        conspirators_beliefs,
        dissonance,
        one_agent,
        debunkers,
        debunkers_over_time,
        debunkers_dissonance,
        debunkers_beliefs,
    ],
    "noise": [noise, noise_dissonance, bots_on_networks, bots_on_networks_dissonance, bots_or_debunkers],
}


def draw(out, replicates, address=None):
    run = Experiments(out / "studies", address, {"sweep.replicates": replicates})
    (out / "figures").mkdir(parents=True, exist_ok=True)
    for paper, figures in PAPERS.items():
        for number, make in enumerate(figures, 1):
            path = out / "figures" / f"{paper}-{number}.png"
            make(run).savefig(path, dpi=90)
            print(path, flush=True)


if __name__ == "__main__":
    draw(**vars(arguments(__doc__, replicates=500)))
