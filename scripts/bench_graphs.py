"""Generators and rewiring against NetworKit, building rows against SciPy, and what partitioning saves."""

import sys
from functools import partial
from itertools import count

import networkit as nk
import numpy as np
from scipy import sparse
from timing import seconds, show

from distsim.collective import Rank, run_together
from distsim.graphs.building import from_arcs
from distsim.graphs.distributing import distribute
from distsim.graphs.generators import generate
from distsim.graphs.rewiring import prepare, rewire
from distsim.graphs.settings import GraphSettings
from distsim.machine import cores

NODES = {"small": 100_000, "usual": 1_000_000, "tenfold": 10_000_000}


def networkit_generators(nodes):
    blocks = GraphSettings(kind="block-model", nodes=nodes)
    return {
        "erdos-renyi": nk.generators.ErdosRenyiGenerator(nodes, 10 / (nodes - 1)),
        "barabasi-albert": nk.generators.BarabasiAlbertGenerator(5, nodes),
        "watts-strogatz": nk.generators.WattsStrogatzGenerator(nodes, 5, 0.1),
        "block-model": nk.generators.ClusteredRandomGraphGenerator(nodes, 4, *blocks.block_chances),
    }


def generators(nodes, repeats):
    for kind, peer in networkit_generators(nodes).items():
        ours = seconds(partial(generate, GraphSettings(kind=kind, nodes=nodes), 1, threads=cores()))
        case = f"Generate {kind}, {nodes:,} nodes, against NetworKit"
        show(case, ours, seconds(peer.generate, repeats, warm=False), at_least=1)


def building(nodes):
    listeners, speakers = np.random.default_rng(1).integers(nodes, size=(2, 10 * nodes), dtype=np.uint32)
    ones = np.ones(len(listeners), np.float32)
    show(
        f"Rows from {len(listeners):,} unordered links, against SciPy",
        seconds(lambda: from_arcs(nodes, listeners, speakers, both_ways=False, threads=cores())),
        seconds(lambda: sparse.csr_array((ones, (listeners, speakers))), 1, warm=False),
    )


def rewiring(nodes):
    """NetworKit's graph is directed too, so that a swap is the same job."""
    graph = generate(GraphSettings(nodes=nodes), 1, threads=cores())
    work = prepare(graph, 0.1, 1)
    peer = nk.generators.ErdosRenyiGenerator(nodes, 10 / (nodes - 1), directed=True).generate()
    switching = nk.randomization.EdgeSwitchingInPlace(peer, work.pairs / peer.numberOfEdges())
    ticks = count(1)
    ours = seconds(lambda: rewire(graph.starts, graph.speakers, work, next(ticks)))
    case = f"{work.pairs:,} swaps among {nodes:,} nodes, against NetworKit"
    show(case, ours, seconds(switching.run, 1, warm=False), at_least=3)


def partitioning(nodes, parts=4):
    remote = {}
    for name in ("ranges", "metis"):
        settings = GraphSettings(
            kind="block-model", nodes=nodes, blocks=16, mixing=0.1, shuffled=True, partitioner=name
        )
        remote[name] = 0
        for graph, _ in run_together([distribute(settings, 1, Rank(index, parts)) for index in range(parts)]):
            is_heard = np.zeros(nodes, bool)
            is_heard[graph.speakers] = True
            is_heard[graph.agents] = False
            remote[name] += np.count_nonzero(is_heard)
    ratio = remote["ranges"] / remote["metis"]
    print(
        f"| Beliefs exchanged a tick by {parts} partitions of {nodes:,} nodes in 16 shuffled blocks, "
        f"mixing 0.1: METIS against ranges | {remote['metis']:,} | {remote['ranges']:,} "
        f"| {ratio:.1f}× fewer | ≥ 3×{'' if ratio >= 3 else ' MISSED'} |"
    )


def small_graphs(graphs=1000):
    """Sweeps draw one for each run. Here the cost is mostly that of calling from Python."""
    settings, peer = GraphSettings(nodes=100), networkit_generators(100)["erdos-renyi"]
    ours = seconds(lambda: [generate(settings, seed).nodes for seed in range(graphs)])
    theirs = seconds(lambda: [peer.generate().numberOfNodes() for _ in range(graphs)])
    show("Generate erdos-renyi, 100 nodes, against NetworKit", ours / graphs, theirs / graphs)


def run(size: str) -> None:
    nodes = NODES[size]
    if size == "small":
        small_graphs()
    generators(nodes, repeats=1 if size == "tenfold" else 3)
    building(nodes)
    rewiring(nodes)
    partitioning(nodes)


if __name__ == "__main__":
    run(sys.argv[1] if len(sys.argv) > 1 else "usual")
