"""Choose the accounts that block a cascade, or the seeds to remove.

The gain is not submodular: two picks may save many whom neither saves alone. So there are several starts,
of which the best on other samples is improved by exchanges. Greedy choice by dominators, the start from the
seeds' own listeners and the exchanges follow Xie and others, "Minimizing the Influence of Misinformation via
Vertex Blocking".
"""

import math
from collections.abc import Callable, Iterable
from functools import cached_property, partial
from itertools import combinations, cycle, islice

import numpy as np

from distsim.graphs.arrays import spans
from distsim.progress import bar
from distsim.studies.planning.cascade.sampling import CascadeSampler, SampleMeans

_VISITS = 1e8  # of agents and live links, by all passes together, unless the fewest samples take more
_USUAL_PASSES, _FEWEST_PASSES = 64, 20
_FEWEST_SAMPLES, _MOST_SAMPLES = 8, 4096
_FEWEST_IN_BASELINE = 32
_PILOT = range(4)
_VISITS_PER_PASS = 50_000  # what a pass costs in Python
# The credit for those whom an account reaches first, but is not alone in reaching.
_TIE_BREAK, _SOME_CREDIT, _FULL_CREDIT = 1e-3, 0.1, 1.0

Scores = Callable[[list[int]], np.ndarray]


class BlockerSearch:
    def __init__(self, sampler: CascadeSampler) -> None:
        self._sampler = sampler
        visits = sampler.means([], _PILOT).visits
        self._per_pass = _samples_for(visits)
        cost = self._per_pass * visits + len(sampler.is_regular) + _VISITS_PER_PASS
        self._passes = max(_FEWEST_PASSES, int(_VISITS / cost))
        self._held_out = range(2 * self._per_pass)
        self._drawn = self._held_out.stop
        self.samples = max(_FEWEST_IN_BASELINE, 4 * self._per_pass)
        self._gains: dict[frozenset[int], float] = {}

    @cached_property
    def baseline(self) -> SampleMeans:
        """With nothing done."""
        return self._sampler.means([], self._fresh(self.samples))

    def choose(self, candidates: np.ndarray, count: int, rivals: Iterable[np.ndarray] = ()) -> list[int]:
        """`count` agents, best first. `rivals` are further starts."""
        # An account that the cascade cannot reach saves nobody, so few choices may be left.
        useful = candidates[self.baseline.exposure[candidates] + self.baseline.carried[candidates] > 0]
        if count < len(useful) <= self._passes and math.comb(len(useful), count) <= self._passes // 2:
            starts = list(map(list, combinations(useful.tolist(), count)))
        else:
            starts = []
        everyone = partial(self._greedy, candidates, count)
        steps: list[Callable[[], list[int]]] = [
            partial(everyone, partial(self._scores, _SOME_CREDIT)),
            partial(everyone, partial(self._scores, _FULL_CREDIT)),
            partial(everyone, self._sampler.mean_field_gains),
            partial(self._around_seeds, candidates, count),
        ]
        with bar("Choosing", len(steps) + 1, "steps") as progress:
            for step in steps:
                starts.append(step())
                progress.update(1)
            best = max([*filter(None, starts), *(rival.tolist() for rival in rivals)], key=self.gain)
            best = self._exchange(best, candidates)
            progress.update(1)
        return self._greedy(np.array(best), count, partial(self._scores, _SOME_CREDIT), self._passes // 16)

    def gain(self, picks: list[int]) -> float:
        """Up to a constant, on samples that suggested no pick. The picks' own fate does not count."""
        if (key := frozenset(picks)) not in self._gains:
            lost = self._sampler.exposure(picks, self._held_out).sum()
            self._gains[key] = -float(lost + self.baseline.exposure[picks].sum())
        return self._gains[key]

    def _greedy(self, pool: np.ndarray, count: int, scores: Scores, rounds: int = 0) -> list[int]:
        picks: list[int] = []
        for start, stop in spans(count, min(count, rounds or self._passes // 5)):
            picks = _extended(picks, pool, stop - start, scores)
        return picks

    def _around_seeds(self, candidates: np.ndarray, count: int) -> list[int]:
        """A ring of blockers stops everything, though each of them alone may stop nothing."""
        ring, scores = np.intersect1d(candidates, self._sampler.first_listeners), self._scores
        if len(ring) <= count:
            more = count - len(ring)
            return (
                _extended(ring.tolist(), candidates, more, partial(scores, _SOME_CREDIT)) if len(ring) else []
            )
        return self._greedy(ring, count, partial(scores, _FULL_CREDIT)) if len(ring) <= 10 * count else []

    def _exchange(self, picks: list[int], pool: np.ndarray) -> list[int]:
        """Give a few picks' places to the best accounts beside the others, where that helps."""
        pieces = spans(len(picks), min(len(picks), self._passes // 10))[::-1]
        turns = [(piece, credit) for credit in (_TIE_BREAK, _FULL_CREDIT) for piece in pieces]
        in_vain = 0
        for (start, stop), credit in islice(cycle(turns), (self._passes - _FEWEST_PASSES) // 4):
            kept = picks[:start] + picks[stop:]
            added = _extended(kept, pool, stop - start, partial(self._scores, credit))[len(kept) :]
            if self.gain(other := picks[:start] + added + picks[stop:]) > self.gain(picks):
                picks, in_vain = other, 0
            elif (in_vain := in_vain + 1) == len(turns):
                break
        return picks

    def _scores(self, credit: float, picks: list[int]) -> np.ndarray:
        """Of one more pick. Samples are fresh each time, so that picks do not fit the luck of a few."""
        if not picks:
            now, samples = self.baseline, self.samples
        else:
            samples = self._per_pass
            now = self._sampler.means(picks, self._fresh(samples))
            if (cheaper := min(_samples_for(now.visits), 8 * samples)) > 2 * samples:  # it is dying out
                now, samples = self._sampler.means(picks, self._fresh(cheaper)), cheaper
        # A blocker is no longer measured, so what it had gained from earlier picks, beyond chance, is lost.
        lost = (self.baseline.exposure - now.exposure - samples**-0.5).clip(0)
        return now.dominated + credit * (now.carried - now.dominated) - lost

    def _fresh(self, samples: int) -> range:
        self._drawn += samples
        return range(self._drawn - samples, self._drawn)


def _samples_for(visits: float) -> int:
    return int(np.clip(_VISITS / (_USUAL_PASSES * visits), _FEWEST_SAMPLES, _MOST_SAMPLES))


def _extended(picks: list[int], pool: np.ndarray, more: int, scores: Scores) -> list[int]:
    pool = pool[~np.isin(pool, picks)]
    return picks + pool[np.argsort(-scores(picks)[pool], kind="stable")[:more]].tolist()
