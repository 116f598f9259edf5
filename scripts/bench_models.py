"""Every model's tick, voter and SIR steps against graph-tool, and independent cascades against CyNetDiff.

python scripts/bench_models.py [SIZE] [--peers PYTHON] [--wiki-vote FILE] [--only CASE...]

PYTHON has graph-tool and CyNetDiff, and FILE is SNAP's wiki-Vote.txt. The variables PEERS and WIKI_VOTE give
them to `bench.py`. What needs a missing one is left out.
"""

import argparse
import os
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from scipy import sparse
from timing import in_turns, show

import distsim
from distsim.graphs.generators import generate
from distsim.graphs.settings import GraphSettings
from distsim.machine import cores

NODES = {"small": 100_000, "usual": 1_000_000, "tenfold": 10_000_000}
MODELS = ["friedkin-johnsen", "bounded-confidence", "voter", "cascade", "threshold"]
ROUNDS = 5


def random_links(nodes):
    """Mean degree 10. Entry (i, j) says that i listens to j."""
    graph = generate(GraphSettings(nodes=nodes), 1, threads=cores())
    return sparse.csr_array(
        (np.ones(len(graph.speakers), bool), graph.speakers, graph.starts), (nodes, nodes)
    )


def chosen(nodes, count):
    return np.random.default_rng(1).permutation(nodes) < count


@contextmanager
def peer(python, job, links, first, **numbers):
    """A function that has the peer do the job once, and returns its seconds and the share reached."""
    with TemporaryDirectory() as folder:
        listeners, speakers = links.nonzero()
        np.savez(f"{folder}/job.npz", listeners=listeners, speakers=speakers, first=first, **numbers)
        command = [python, Path(__file__).with_name("model_peers.py"), job, f"{folder}/job.npz"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

            def once():
                print(file=process.stdin, flush=True)
                return map(float, process.stdout.readline().split())

            yield once


def race(case, ours, theirs, at_least, tolerance, steps=1):
    """Both give their seconds and the share that they reached, which must agree."""
    shares = {ours: [], theirs: []}

    def timer(side):
        span, share = side()
        shares[side].append(share)
        return span / steps

    ours(), theirs()
    spans = in_turns(lambda: timer(ours), lambda: timer(theirs), rounds=ROUNDS)
    our_share, their_share = map(mean, shares.values())
    assert abs(our_share - their_share) < tolerance, f"{case}: {our_share} against {their_share}"
    show(f"{case} ({our_share:.1%} and {their_share:.1%})", *spans, at_least=at_least)


def advanced(scenario, ticks, **given):
    """The seconds that a started run takes for these ticks, and its agents."""
    run = distsim.start(scenario | {"ticks": ticks}, **given)
    start = time.perf_counter()
    run.advance(ticks)
    return time.perf_counter() - start, run.agents


def voter(nodes, options, ticks=20):
    links, first = random_links(nodes), chosen(nodes, 0.3 * nodes)
    scenario = {"model.name": "voter", "graph.self_weight": 0, "initial": "first"}
    table = pl.DataFrame({"node": np.arange(nodes), "first": first.astype(float)})

    def ours():
        span, agents = advanced(scenario, ticks, graph=links, agents=table)
        return span, agents["opinion"].mean()

    with peer(options.peers, "voter", links, first, ticks=ticks, threads=cores()) as theirs:
        race(f"A voter step of {nodes:,} agents, against graph-tool", ours, theirs, 3, 0.02, ticks)


def sir(nodes, options, ticks=100):
    links, first = random_links(nodes), chosen(nodes, nodes // 1000)
    model = {"transmission": 0.05, "recovery": 0.2}
    scenario = {"model": {"name": "cascade", **model}, "conspirators.nodes": np.flatnonzero(first)}

    def ours():
        span, agents = advanced(scenario, ticks, graph=links)
        return span, (agents["state"] != "untouched").mean()

    with peer(options.peers, "sir", links, first, ticks=ticks, threads=cores(), **model) as theirs:
        race(f"{ticks} SIR steps of {nodes:,} agents, against graph-tool", ours, theirs, 3, 0.01)


def cascades_on(name, links, first, transmission, runs, options, at_least=None):
    """Ours is a whole sweep on one core: reading the graph, every run, and the tables of results."""
    study = {
        "model": {"name": "cascade", "transmission": transmission},
        "conspirators.nodes": np.flatnonzero(first),
        "sweep.replicates": runs,
    }

    def ours():
        start = time.perf_counter()
        untouched = distsim.sweep(study, graph=links, threads=1).runs["truthfulness"].mean()
        return (time.perf_counter() - start) / runs, 1 - untouched * (1 - first.mean())

    with peer(options.peers, "cascades", links, first, transmission=transmission, runs=runs // 4) as theirs:
        race(f"An independent cascade on {name}, one core, against CyNetDiff", ours, theirs, at_least, 0.01)


def cascades(nodes, options):
    nodes //= 5
    cascades_on(f"{nodes:,} nodes", random_links(nodes), chosen(nodes, 100), 0.14, 200, options, 2)


def wiki_vote(_, options):
    """A cascade passes from the voter to the candidate."""
    ids, ends = np.unique(np.loadtxt(options.wiki_vote, int), return_inverse=True)
    speakers, listeners = ends.reshape(-1, 2).T
    links = sparse.csr_array((np.ones(len(speakers), bool), (listeners, speakers)), (len(ids), len(ids)))
    first = np.isin(np.arange(len(ids)), np.argsort(-np.bincount(speakers), kind="stable")[:10])
    cascades_on("wiki-Vote", links, first, 0.05, 4000, options)


def ticks(nodes, _, count=10):
    """A contagion's first ticks, from this many conspirators, are its busiest."""
    base = {"graph.nodes": nodes, "conspirators.fraction": 0.12}
    cases = {f"`{name}`": {"model.name": name} for name in MODELS}
    cases["`social-learning` with activity 0.5"] = {"agents.activity": 0.5}
    cases["`social-learning` with the echo chamber measured"] = {"record.echo_chamber": True}
    for replacement in "random", "friend-of-friend", "similar":
        unfollowing = {"rate": 0.01, "distance": 0.1, "replacement": replacement}
        cases[f"`social-learning` with 1% unfollowing, `{replacement}`"] = {"unfollowing": unfollowing}

    def timer(changes):
        advanced(base | changes, count)  # compiles
        return lambda: advanced(base | changes, count)[0] / count

    usual, *spans = in_turns(*map(timer, [{}, *cases.values()]), rounds=3)
    for case, span in zip(cases, spans, strict=True):
        show(f"A tick of {case}, {nodes:,} agents, against plain `social-learning`", span, usual)


if __name__ == "__main__":
    cases = {case.__name__: case for case in (ticks, voter, sir, cascades, wiki_vote)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("size", nargs="?", choices=NODES, default="usual")
    parser.add_argument("--peers", default=os.environ.get("PEERS"))
    parser.add_argument("--wiki-vote", default=os.environ.get("WIKI_VOTE"))
    parser.add_argument("--only", nargs="+", choices=cases, default=cases)
    options = parser.parse_args()
    for name in options.only:
        if name != "ticks" and not options.peers:
            print(f"| {name}: left out without --peers | | | | |")
        elif name != "wiki_vote" or (options.wiki_vote and options.size == "usual"):
            cases[name](NODES[options.size], options)
