"""Choose accounts greedily, solving again as picks accumulate."""

import heapq
from collections.abc import Callable

import numpy as np

from distsim.graphs.arrays import spans
from distsim.planning.forecast import Forecast
from distsim.planning.ripples import Ripples
from distsim.progress import bar

_LINKS_SOLVED = 2e7  # in all rounds together, unless that leaves fewer rounds than:
_FEWEST_ROUNDS = 6
_FIRST_LIST, _LATER_LISTS = 256, 32
_OPTIMISM = 1.25


def choose(baseline: Forecast, candidates: np.ndarray, count: int) -> list[int]:
    """`count` of the candidate agents, best first."""
    network, ripples = baseline.network, Ripples(baseline)
    rounds = max(_FEWEST_ROUNDS, int(_LINKS_SOLVED / (network.size + 20_000)))
    corrections = np.full(network.nodes, _OPTIMISM, np.float32)

    def forecast(picks: list[int]) -> Forecast:
        return Forecast(network, baseline.expected, picks, baseline.removing)

    def extend(picks: list[int], pool: np.ndarray, more: int) -> list[int]:
        pool = np.setdiff1d(pool, picks, assume_unique=True)
        listed = max(_LATER_LISTS if picks else _FIRST_LIST, 3 * more)
        return picks + _best(forecast(picks), ripples, pool, more, listed, corrections)

    def gain(picks: list[int]) -> float:
        after = forecast(picks)
        return float((after.truthfulness - baseline.truthfulness)[after.measured].sum(dtype=np.float64))

    def greedy(pool: np.ndarray) -> list[int]:
        picks: list[int] = []
        with bar("Choosing", count, "accounts") as progress:
            for start, stop in spans(count, min(count, rounds)):
                picks = extend(picks, pool, stop - start)
                progress.update(stop - start)
        return picks

    picks = greedy(candidates)
    if count > 1 and (sweeps := (rounds - 2 * count) // (2 * count)) > 0:
        improved = _swap(picks, lambda kept: extend(kept, candidates, 1), gain, sweeps)
        if set(improved) != set(picks):
            picks = greedy(np.array(improved))
    return picks


def _best(
    forecast: Forecast, ripples: Ripples, pool: np.ndarray, count: int, listed: int, corrections: np.ndarray
) -> list[int]:
    """A shortlist by first-order gain, each agent's corrected by how far out it was last time."""
    estimates = forecast.first_order_gains()
    if len(pool) > listed:
        pool = pool[np.argpartition(-estimates[pool] * corrections[pool], listed)[:listed]]
    gains = np.array([ripples.gain(forecast, agent) for agent in pool.tolist()])
    corrections[pool] = np.clip(gains / np.maximum(estimates[pool], 1e-9), 0, 10)
    queue = [(-gain, agent, 0) for gain, agent in zip(gains.tolist(), pool.tolist(), strict=True)]
    heapq.heapify(queue)
    picks: list[int] = []
    while len(picks) < count:
        _, agent, valued_after = heapq.heappop(queue)
        if valued_after == len(picks):
            ripples.gain(forecast, agent, keep=True)
            picks.append(agent)
        else:
            heapq.heappush(queue, (-ripples.gain(forecast, agent), agent, len(picks)))
    return picks


def _swap(
    picks: list[int],
    refill: Callable[[list[int]], list[int]],
    gain: Callable[[list[int]], float],
    sweeps: int,
) -> list[int]:
    """Give each pick's place to the best account beside the others, until that no longer helps."""
    best = gain(picks)
    for _ in range(sweeps):
        before = best
        for pick in list(picks):
            other = refill([kept for kept in picks if kept != pick])
            if other[-1] != pick and (value := gain(other)) > best:
                picks, best = other, value
        if best == before:
            break
    return picks
