"""Generators and rewiring against NetworKit, and building rows against SciPy."""

import sys

import networkit as nk
import numpy as np
from scipy import sparse
from timing import seconds, show

from distsim.graphs.building import from_arcs
from distsim.graphs.generators import generate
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


def generators(nodes, graphs, repeats):
    for kind, peer in networkit_generators(nodes).items():
        settings = GraphSettings(kind=kind, nodes=nodes)

        def ours(settings=settings):
            for seed in range(graphs):
                generate(settings, seed, threads=cores())

        def theirs(peer=peer):
            for _ in range(graphs):
                peer.generate()

        case = f"Generate {kind}, {nodes:,} nodes, against NetworKit"
        show(case, seconds(ours) / graphs, seconds(theirs, repeats, warm=False) / graphs, at_least=1)


def building(nodes):
    listeners, speakers = np.random.default_rng(1).integers(nodes, size=(2, 10 * nodes), dtype=np.uint32)
    ones = np.ones(len(listeners), np.float32)
    show(
        f"Rows from {len(listeners):,} unordered links, against SciPy",
        seconds(lambda: from_arcs(nodes, listeners, speakers, both_ways=False, threads=cores())),
        seconds(lambda: sparse.csr_array((ones, (listeners, speakers))), 1, warm=False),
    )


def run(size: str) -> None:
    nodes = NODES[size]
    if size == "small":
        generators(100, graphs=1000, repeats=3)
    generators(nodes, graphs=1, repeats=1 if size == "tenfold" else 3)
    building(nodes)


if __name__ == "__main__":
    run(sys.argv[1] if len(sys.argv) > 1 else "usual")
