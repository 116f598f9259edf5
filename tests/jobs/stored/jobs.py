"""The calls that wrote the folders beside this file. `format-1/` is from commit 2bbc90f.

In `format-2/`, "simulate" and "simulate-stopped" are from commit 8dc6188, whose checkpoints had format 2. The
others there have checkpoints of format 3.

The names that end in "-stopped" were interrupted. In `run.json`, HERE stands for this folder.
"""

from pathlib import Path

import numpy as np

import distsim

HERE = Path(__file__).parent
SMALL = {"ticks": 12, "graph": {"nodes": 20, "mean_degree": 4}, "conspirators": {"fraction": 0.1}}
RECORDED = SMALL | {
    "record": {"snapshot_every": 4, "trajectories": [3]},
    "shares": {"stories": 1, "reach": 0.5},
    "rewiring": {"fraction": 0.2},
}
DAMPING = 0.5


def damped(log_private, log_likelihood):
    return log_private + DAMPING * log_likelihood


def clipped(log_private, log_likelihood):
    return log_private + np.maximum(log_likelihood, log_likelihood.max() - 1)


def study(vary, replicates=3, **table):
    return SMALL | {"sweep": {"vary": vary, "replicates": replicates, **table}}


def on_file(name, **graph):
    return {"ticks": 12, "graph": {"path": str(HERE / name), **graph}, "conspirators": {"nodes": [3]}}


def curves(**more):
    return study({"bots.fraction": [0, 0.2]}, trajectories=True, histogram_bins=3, **more)


def rules(**more):
    return study({"learning.rule": [damped, clipped]}, **more)


def tipping(out):
    return distsim.tipping(
        SMALL, key="conspirators.fraction", between=(0, 0.5), replicates=32, step=0.1, out=out, threads=1
    )


def disorder(out, log="shares.csv", **options):
    options = {"filter": "whole-log"} | options
    return distsim.disorder(HERE / log, every="2mo", models=["rs:levels=2"], shuffles=9, out=out, **options)


JOBS = {
    "simulate": lambda out: distsim.simulate(RECORDED, out=out),
    "simulate-stopped": lambda out: distsim.simulate(RECORDED, out=out, checkpoint_every=out and 5),
    "simulate-file": lambda out: distsim.simulate(on_file("links.csv", directed=True), out=out),
    "simulate-pairs": lambda out: distsim.simulate({"ticks": 12}, graph=[("a", "b"), ("b", "a")], out=out),
    "simulate-rule-stopped": lambda out: distsim.simulate(
        SMALL | {"learning.rule": damped}, out=out, checkpoint_every=out and 5
    ),
    "sweep": lambda out: distsim.sweep(curves(), out=out, threads=1),
    "sweep-stopped": lambda out: distsim.sweep(curves(), out=out, threads=1),
    "sweep-rules": lambda out: distsim.sweep(rules(), out=out, threads=1),
    "tipping": tipping,
    "tipping-stopped": tipping,
    "plan": lambda out: distsim.plan(SMALL, debunkers=2, replicates=2, out=out),
    "approximate": lambda out: distsim.approximate(
        HERE / "users.csv", decision="group", id="user", rules=True, reduct=True, memberships=True, out=out
    ),
    "disorder": lambda out: disorder(out, user_tables=True),
}
READ_OTHERWISE = {
    "simulate-value": lambda out, **graph: distsim.simulate(on_file("value.gml", **graph), out=out),
    "disorder-placeholder": lambda out, **options: disorder(out, "deleted.csv", drop_missing=True, **options),
}
"""Jobs whose inputs are now read in another way by default."""


def moderate(run):
    run.remove([run.tick]).assign([run.tick + 1], "debunkers").add_links([(run.tick, 19, 0.5)])


def held(out, ticks=12):
    with distsim.start(SMALL | {"model.name": "voter"}, out=out) as run:
        return run.advance(3).remove([2]).advance(4).restore([2]).advance(ticks - 7).result()


def simulation(scenario):
    return lambda out, ticks=12: distsim.simulate(
        scenario | {"ticks": ticks}, out=out, checkpoint_every=out and 5
    )


SIMULATIONS = {
    "simulate": simulation(RECORDED),
    "simulate-stopped": simulation(RECORDED),
    "policy-stopped": simulation(SMALL | {"policy": {"rule": moderate, "every": 2}}),
    "cascade-stopped": simulation(
        SMALL | {"model": {"name": "cascade", "recovery": 0.2}, "agents.activity": 0.7}
    ),
    "with-state": simulation(RECORDED | {"unfollowing.rate": 0.3}),
    "held": held,
}
"""Those in `format-2/`, each for any number of ticks."""
