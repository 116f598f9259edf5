"""Choose accounts greedily, solving again as picks accumulate."""

import heapq
import math
from itertools import combinations

import numpy as np

from distsim.graphs.arrays import spans
from distsim.progress import bar
from distsim.studies.planning.linear.forecast import Forecast
from distsim.studies.planning.linear.marginal_gain import MarginalGains

_LINKS_SOLVED = 2e7  # by all rounds together, which keeps small graphs to a few seconds
_FEWEST_SOLUTIONS = 6
_FIRST_LIST, _LATER_LISTS = 256, 32
_OPTIMISM = 1.25


def choose(candidates: np.ndarray, count: int, baselines: list[Forecast]) -> list[int]:
    """`count` agents, best first."""
    search = _GreedySearch(baselines)
    if count <= search.rounds and math.comb(len(candidates), count) <= search.rounds:
        every_choice = map(list, combinations(candidates.tolist(), count))
        return search.greedy(np.array(max(every_choice, key=search.gain)), count)
    picks = search.greedy(candidates, count)
    if len(baselines) > 1:
        # Where blind spots matter, first-order gains can be so far out that hubs miss the shortlists.
        listeners = np.diff(baselines[0].matrix.listeners.starts)[candidates]
        hubs = candidates[np.argsort(-listeners, kind="stable")[:count]]
        if search.gain(hubs.tolist()) > search.gain(picks):
            picks = max(search.greedy(np.union1d(picks, hubs), count), hubs.tolist(), key=search.gain)
    if sweeps := search.rounds // (3 * count):
        improved = search.swap(picks, candidates, sweeps)
        if set(improved) != set(picks):
            return search.greedy(np.array(improved), count)
    return picks


class _GreedySearch:
    """Raises the gain summed over some baselines."""

    def __init__(self, baselines: list[Forecast]) -> None:
        matrix = baselines[0].matrix
        solutions = max(_FEWEST_SOLUTIONS, int(_LINKS_SOLVED / (matrix.size + 20_000)))
        self.rounds = max(2, solutions // len(baselines))
        self._baselines, self._marginal_gains = baselines, MarginalGains(matrix)
        self._corrections = np.full(matrix.nodes, _OPTIMISM, np.float32)

    def gain(self, picks: list[int]) -> float:
        return sum(baseline.after(picks).gain_over(baseline) for baseline in self._baselines)

    def greedy(self, pool: np.ndarray, count: int) -> list[int]:
        picks: list[int] = []
        with bar("Choosing", count, "accounts") as progress:
            for start, stop in spans(count, min(count, self.rounds)):
                picks = self._extend(picks, pool, stop - start)
                progress.update(stop - start)
        return picks

    def swap(self, picks: list[int], pool: np.ndarray, sweeps: int) -> list[int]:
        """Give each pick's place to the best account beside the others, until that no longer helps."""
        best = self.gain(picks)
        for _ in range(sweeps):
            before = best
            for pick in list(picks):
                other = self._extend([kept for kept in picks if kept != pick], pool, 1)
                if other[-1] != pick and (gain := self.gain(other)) > best:
                    picks, best = other, gain
            if best == before:
                break
        return picks

    def _extend(self, picks: list[int], pool: np.ndarray, more: int) -> list[int]:
        """One round: solve, shortlist by first-order gain, and value the shortlist properly."""
        pairs = [
            (baseline.after(picks) if picks else baseline.copy(), baseline) for baseline in self._baselines
        ]

        def gain(agent: int, keep: bool = False) -> float:
            return sum(self._marginal_gains.gain(*pair, agent, keep) for pair in pairs)

        # An estimate is corrected by how far out it was when the agent was last shortlisted.
        estimates = np.sum([forecast.first_order_gains() for forecast, _ in pairs], axis=0)
        pool = pool[~np.isin(pool, picks)]
        if len(pool) > (listed := max(_LATER_LISTS if picks else _FIRST_LIST, 3 * more)):
            pool = pool[np.argpartition(-estimates[pool] * self._corrections[pool], listed)[:listed]]
        gains = [gain(agent) for agent in pool.tolist()]
        self._corrections[pool] = np.clip(gains / np.maximum(estimates[pool], 1e-9), 0, 10)

        queue = sorted((-value, agent, 0) for value, agent in zip(gains, pool.tolist(), strict=True))
        added: list[int] = []
        while len(added) < more:
            _, agent, valued_after = heapq.heappop(queue)
            if valued_after == len(added):
                gain(agent, keep=True)
                added.append(agent)
            else:
                heapq.heappush(queue, (-gain(agent), agent, len(added)))
        return picks + added
