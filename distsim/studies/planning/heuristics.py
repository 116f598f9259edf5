"""Ways to pick that need no forecast. Each gives its best first, and ties fall at random."""

import numpy as np

from distsim.collective import Rank, run_alone
from distsim.graphs.centrality import listener_counts, pagerank
from distsim.graphs.layout import Ownership
from distsim.scenarios.roles import REGULAR
from distsim.studies.planning.situation import Situation


def heuristics(situation: Situation, count: int) -> dict[str, np.ndarray]:
    """The usual ones, which every plan is compared with."""
    graph, scores = situation.graph, {"random": np.zeros(situation.graph.nodes)}
    for name, ranking in ("degree", listener_counts), ("pagerank", pagerank):
        scores[name] = run_alone(
            ranking(graph, Ownership.whole(graph.nodes), Rank(threads=situation.threads))
        )
    return _best(situation, count, scores)


def role_heuristics(situation: Situation, count: int) -> dict[str, np.ndarray]:
    """Further candidates for a model without a forecast. Unlike the usual ones, they look at who is who.

    `attention` is an account's summed share of regular agents' links. `frontier` weighs that by the
    conspirators' share of its own.
    """
    from scipy import sparse

    graph = situation.speakers
    weights = np.ones(len(graph.speakers), np.float32) if graph.weights is None else graph.weights
    links = sparse.csr_array((weights, graph.speakers, graph.starts), (graph.nodes, graph.nodes))
    totals = links @ np.ones(graph.nodes)
    totals[totals == 0] = 1
    scores = {"attention": ((situation.groups == REGULAR) / totals) @ links}
    if not situation.removing:
        is_conspirator = np.bincount(situation.conspirators, minlength=graph.nodes).astype(np.float64)
        scores["frontier"] = scores["attention"] * (links @ is_conspirator) / totals
    return _best(situation, count, scores)


def _best(situation: Situation, count: int, scores: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    shuffled = np.random.default_rng(situation.scenario.seed).permutation(situation.candidates(count))
    return {
        name: shuffled[np.argsort(-values[shuffled], kind="stable")[:count]]
        for name, values in scores.items()
    }
