"""Synthetic graphs: a pure function of the seed, whichever rows are asked for and on any number of threads.

A generator draws the mutual links that a span of nodes makes to others. Large graphs draw every span twice,
to count and then to place, so that no list of all links ever exists.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from distsim.compiled.random import Stream, stream_key
from distsim.graphs.adjacency import Graph
from distsim.graphs.building import Links, assemble, require_room, threads_for
from distsim.graphs.generators.attachment import barabasi_albert
from distsim.graphs.generators.blocks import block_model, blocks_of
from distsim.graphs.generators.ring import watts_strogatz
from distsim.graphs.settings import GraphSettings
from distsim.graphs.tidying import tidy
from distsim.machine import in_threads

_GENERATORS = {
    "erdos-renyi": block_model,
    "block-model": block_model,
    "barabasi-albert": barabasi_albert,
    "watts-strogatz": watts_strogatz,
}
_LINKS_PER_SPAN = 1 << 20
_MOST_LINKS_DRAWN_ONCE = 1 << 24


def generate(settings: GraphSettings, seed: int, rows: range | None = None, threads: int = 1) -> Graph:
    graph = _links(settings, seed, range(settings.nodes) if rows is None else rows, threads)
    if settings.kind == "block-model":
        graph.attributes = partial(blocks_of, settings, seed)
    return graph


def _links(settings: GraphSettings, seed: int, rows: range, threads: int) -> Graph:
    nodes, links = settings.nodes, settings.expected_links
    require_room(len(rows), links * len(rows) / nodes)
    if not links or not rows:
        agents = np.arange(rows.start, rows.stop, dtype=np.uint32)
        starts, speakers = np.zeros(len(rows) + 1, np.int64), np.empty(0, np.uint32)
        return Graph(nodes, agents, starts, speakers, complete=settings.kind == "complete")

    threads = threads_for(links, threads)
    source = _GENERATORS[settings.kind](settings, stream_key(seed, Stream.GRAPH), rows)
    step = (int(_LINKS_PER_SPAN * nodes / links) // source.grain + 1) * source.grain
    firsts = range(source.first - source.first % source.grain, nodes, step)

    def draw(first: int) -> Links:
        return source.draw(first, min(first + step, nodes))

    def waves() -> Iterator[list[Links]]:
        for wave in range(0, len(firsts), threads):
            yield in_threads(draw, firsts[wave : wave + threads], threads)

    if links <= _MOST_LINKS_DRAWN_ONCE:
        drawn = [in_threads(draw, firsts, threads)]
        graph = assemble(nodes, rows, lambda: drawn, True, threads)
    else:
        graph = assemble(nodes, rows, waves, True, threads)
    if not source.in_order:
        tidy(graph, threads)
    return graph
