"""Whether removing accounts for what they say beats a plan that is made in advance, with the same budget."""

import argparse
from pathlib import Path

import numpy as np
import polars as pl
from scipy import stats

import distsim

TICKS, ROUNDS = 60, 10
_CASCADE = {"model.name": "cascade", "model.recovery": 0.25, "conspirators.fraction": 0.01}
SCENARIOS = {
    "Social learning": {"conspirators.fraction": 0.1},
    "Slow cascade": _CASCADE | {"model.transmission": 0.001},
    "Fast cascade": _CASCADE | {"model.transmission": 0.005},
}
DENIAL = 0.05  # a statement that gives the truth less than this is flagged
PLAN, REACTIVE, BLOCKERS = "Plan, in rounds", "Reactive, in rounds", "Planned blockers, in rounds"


def flagged(agents):
    """Who is stating the falsehood. It reads neither roles nor private beliefs."""
    is_flagged = pl.col("state") == "spreading" if "state" in agents else pl.col("public_4") < DENIAL
    return agents.filter(is_flagged)["node"].to_numpy()


def in_order(nodes):
    return lambda run, count, spent: nodes[spent : spent + count]


def reacting(by_audience, start):
    """Picks the flagged accounts with most listeners. It must be called after every tick, from the first."""
    spreading = flagged(start.agents)

    def pick(run, count, spent):
        nonlocal spreading
        agents = run.agents
        suspects = flagged(agents)
        if "state" in agents:  # one who was converted in this tick has not yet said anything
            suspects, spreading = np.intersect1d(suspects, spreading), suspects
        return by_audience[np.isin(by_audience, suspects)][:count]

    return pick


def play(start, pick, budget, rounds, first_tick=1):
    """A fork's agents at its end, when an equal part of the budget is released after each of some ticks."""
    with start.fork() as run:
        run.advance(first_tick)
        spent = 0
        for turn in range(1, rounds + 1):
            nodes = pick(run, budget * turn // rounds - spent, spent)
            spent += len(nodes)
            run.remove(nodes).advance(1)
        return run.advance().agents


def score(agents, regular):
    """Over all who began as regular agents. The removed count as deceived, so dropping them cannot pay."""
    belief = pl.col("state") == "untouched" if "state" in agents else pl.col("private_4")
    return agents.filter(pl.col("node").is_in(regular.implode())).select(
        truthfulness=belief.cast(pl.Float64).fill_null(0).mean(), regular_removed=belief.null_count()
    )


def picks(scenario, **budget):
    return distsim.plan(scenario, **budget, replicates=2).plan["node"].to_numpy()


def compare(scenario, budget, seed):
    """A row for each strategy, all on forks of one run."""
    scenario = scenario | {"seed": seed, "ticks": TICKS}
    planned = picks(scenario, remove=budget)
    with distsim.start(scenario) as start:
        agents = start.agents
        regular = agents.filter(role="regular")["node"]
        audiences = start.links.group_by(node="target").len().sort("len", "node", descending=[True, False])
        by_audience = audiences["node"].to_numpy()
        conspirators = agents.filter(role="conspirator")["node"].to_numpy()
        strategies = {
            "No action": (in_order(planned), 0, 0),
            "Plan, before tick 1": (in_order(planned), budget, 1, 0),
            "Plan, after tick 1": (in_order(planned), budget, 1),
            "Reactive, after tick 1": (reacting(by_audience, start), budget, 1),
            PLAN: (in_order(planned), budget, ROUNDS),
            REACTIVE: (reacting(by_audience, start), budget, ROUNDS),
            "Most followed conspirators, in rounds": (
                in_order(by_audience[np.isin(by_audience, conspirators)]),
                budget,
                ROUNDS,
            ),
            "Most followed accounts, in rounds": (in_order(by_audience), budget, ROUNDS),
            "Random conspirators, in rounds": (
                in_order(np.random.default_rng(seed).permutation(conspirators)),
                budget,
                ROUNDS,
            ),
        }
        if "state" in agents:  # in a cascade a removed account is a blocker, and the policy may remove anyone
            strategies[BLOCKERS] = in_order(picks(scenario, debunkers=budget)), budget, ROUNDS
        return pl.concat(
            score(play(start, *strategy), regular).with_columns(strategy=pl.lit(name), seed=seed)
            for name, strategy in strategies.items()
        )


def interval(values):
    """The mean, and half its 95% interval."""
    return f"{values.mean():+.4f} ± {stats.t.ppf(0.975, len(values) - 1) * stats.sem(values):.4f}"


def column(rows):
    """One scenario's cells. Differences are taken within each seed."""
    scores = rows.pivot("strategy", index="seed", values="truthfulness").drop("seed")
    nothing = scores["No action"]
    cells = {"Truthfulness with no action": f"{nothing.mean():.4f}"}
    cells |= {gains.name: interval((gains - nothing).to_numpy()) for gains in scores.drop("No action")}
    for plan, reactive in (
        (PLAN, REACTIVE),
        ("Plan, after tick 1", "Reactive, after tick 1"),
        ("Plan, before tick 1", REACTIVE),
        ("Most followed accounts, in rounds", REACTIVE),
        (BLOCKERS, REACTIVE),
    ):
        if plan in scores:
            cells[f"{reactive} − {plan}"] = interval((scores[reactive] - scores[plan]).to_numpy())
    cells[f"Regular accounts removed: {REACTIVE}"] = "{:.0f}".format(
        rows.filter(strategy=REACTIVE)["regular_removed"].mean()
    )
    return cells


def table(graph, budget, seeds, scenarios=SCENARIOS):
    reading = {"graph.path": str(graph), "graph.directed": True}
    columns = [
        column(pl.concat(compare(SCENARIOS[name] | reading, budget, seed) for seed in range(1, seeds + 1)))
        for name in scenarios
    ]
    lines = ["| | " + " | ".join(scenarios) + " |", "|---" * (len(columns) + 1) + "|"]
    for row in max(columns, key=len):
        lines.append(f"| {row} | " + " | ".join(cells.get(row, "–") for cells in columns) + " |")
    return "\n".join(lines)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graph", type=Path, help="A directed edge list: the listener, then the speaker.")
    parser.add_argument("--budget", type=int, default=200)
    parser.add_argument("--seeds", type=int, default=6, help="Each places the conspirators anew.")
    parser.add_argument("--scenarios", nargs="+", choices=SCENARIOS, default=list(SCENARIOS))
    print(table(**vars(parser.parse_args())))
