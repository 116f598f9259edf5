"""graph-tool and CyNetDiff on a job of `bench_models.py`, in a Python that need not have distsim.

python scripts/model_peers.py JOB ARRAYS.npz

For each line that it reads, it prints the seconds that the job took and the share of agents that it reached.
Building the graph and the first state is not timed.
"""

import sys
import time
from array import array
from itertools import count

import numpy as np


def graph_tool_runs(given, new_state, is_reached):
    import graph_tool

    graph_tool.openmp_set_num_threads(int(given["threads"]))
    graph = graph_tool.Graph(len(given["first"]), directed=False)
    ends = np.column_stack([given["listeners"], given["speakers"]])
    graph.add_edge_list(ends[ends[:, 0] < ends[:, 1]])
    graph.shrink_to_fit()
    while True:
        state = new_state(graph, graph.new_vp("int32_t", vals=given["first"]))
        start = time.perf_counter()
        state.iterate_sync(niter=int(given["ticks"]))
        yield time.perf_counter() - start, is_reached(state.get_state().a).mean()


def voter(given):
    from graph_tool.dynamics import VoterState

    return graph_tool_runs(given, lambda graph, first: VoterState(graph, q=2, s=first), lambda s: s == 1)


def sir(given):
    from graph_tool.dynamics import SIRState

    def new_state(graph, first):
        return SIRState(graph, beta=float(given["transmission"]), gamma=float(given["recovery"]), s=first)

    return graph_tool_runs(given, new_state, lambda s: s > 0)


def cascades(given):
    """The time of one cascade, by the quicker of CyNetDiff's two ways to run many."""
    from cynetdiff.models import IndependentCascadeModel

    nodes, runs, seeds = len(given["first"]), int(given["runs"]), np.flatnonzero(given["first"]).tolist()
    order = np.argsort(given["speakers"], kind="stable")
    starts, edges = given["speakers"][order].searchsorted(np.arange(nodes)), given["listeners"][order]
    model = IndependentCascadeModel(
        array("I", starts.tolist()), array("I", edges.tolist()), activation_prob=float(given["transmission"])
    )

    def one_by_one():
        model.set_seeds(seeds)
        reached = 0
        for _ in range(runs):
            model.reset_model()
            model.advance_until_completion()
            reached += model.get_num_activated_nodes()
        return reached / runs

    def timed(way):
        start = time.perf_counter()
        reached = way()
        return (time.perf_counter() - start) / runs, reached / nodes

    for seed in count(1):
        model.set_rng(seed)
        yield min(timed(one_by_one), timed(lambda: model.compute_marginal_gains(seeds, [], runs)[0]))


if __name__ == "__main__":
    outcomes = {"voter": voter, "sir": sir, "cascades": cascades}[sys.argv[1]](dict(np.load(sys.argv[2])))
    for _ in sys.stdin:
        print(*next(outcomes), flush=True)
