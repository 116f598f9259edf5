"""What a cascade is expected to do after some picks, as means over samples of its live links."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from distsim.graphs.adjacency import Graph
from distsim.graphs.arrays import frozen, spans
from distsim.machine import in_threads
from distsim.scenarios.settling import long_run_start
from distsim.studies.planning.cascade.live_links import (
    IMMUNE,
    UNIT,
    UNTOUCHED,
    LiveLinkChances,
    add_samples,
    waiting_scale,
)
from distsim.studies.planning.cascade.mean_field import mean_field_gains


class SampleMeans(NamedTuple):
    """For each agent, in total truthfulness over the last fifth of the ticks."""

    exposure: np.ndarray
    """What it loses itself."""
    dominated: np.ndarray
    """What others lose who can be reached only through it."""
    carried: np.ndarray
    """What others lose who are first reached through it."""
    visits: float
    """The agents and live links of a sample."""


class CascadeSampler:
    """A picked seed is removed, and any other pick blocks. So does everyone who is not regular."""

    def __init__(
        self,
        listeners: Graph,
        transmission: float | np.ndarray,
        recovery: float | np.ndarray,
        first_ticks: np.ndarray,
        is_regular: np.ndarray,
        ticks: int,
        key: np.uint64,
        threads: int,
    ) -> None:
        """Row i of `listeners` has those who hear agent i. `first_ticks` is 0 for all but the seeds."""
        self.is_regular, self._listeners, self._key, self._threads = is_regular, listeners, key, threads
        rows = frozen(listeners.starts), frozen(listeners.speakers)
        self._chances = LiveLinkChances(
            *rows, waiting_scale(transmission), waiting_scale(recovery), long_run_start(ticks), ticks
        )
        seeds = np.flatnonzero((first_ticks > 0) & (first_ticks <= ticks))
        self._seeds, self._first_ticks = seeds[np.argsort(first_ticks[seeds], kind="stable")], first_ticks
        ever = transmission / np.maximum(1 - (1 - transmission) * (1 - recovery), 1e-300)
        in_time = ever * (1 - ((1 - transmission) * (1 - recovery)) ** ticks)
        self._transmissibility = frozen(np.broadcast_to(in_time, len(is_regular)), np.float64)

    @property
    def first_listeners(self) -> np.ndarray:
        listeners = self._listeners.rows(self._seeds).speakers
        return listeners[self.is_regular[listeners]]

    def exposure(self, picks: Sequence[int], samples: range) -> np.ndarray:
        return self._means(picks, samples, 1)[0][0]

    def means(self, picks: Sequence[int], samples: range) -> SampleMeans:
        (exposure, dominated, carried), visits = self._means(picks, samples, 3)
        return SampleMeans(exposure, dominated, carried, visits)

    def mean_field_gains(self, picks: Sequence[int]) -> np.ndarray:
        (seeds, is_open), chances = self._after(picks), self._chances
        is_seed = np.bincount(seeds, minlength=len(is_open)) > 0
        return mean_field_gains(*chances[:2], self._transmissibility, is_seed, is_open, chances.ticks)

    def _after(self, picks: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        """The seeds that are left, and who can still be converted."""
        is_kept = np.ones_like(self.is_regular)
        is_kept[list(picks)] = False
        return self._seeds[is_kept[self._seeds]], self.is_regular & is_kept

    def _means(self, picks: Sequence[int], samples: range, columns: int) -> tuple[np.ndarray, float]:
        seeds, is_open = self._after(picks)
        seeded_at = self._first_ticks[seeds].astype(np.int64) - 1

        def add(span: tuple[int, int]) -> tuple[np.ndarray, int]:
            places = np.where(is_open, np.int32(UNTOUCHED), np.int32(IMMUNE))
            sums, own = np.zeros((len(places), columns), np.int64), samples[slice(*span)]
            given = self._chances, seeds, seeded_at, places, self._key
            return sums, add_samples(*given, own.start, own.stop, sums)

        pieces = spans(len(samples), min(self._threads, len(samples)))
        sums, visits = zip(*in_threads(add, pieces, self._threads), strict=True)
        return sum(sums[1:], sums[0]).T / (UNIT * len(samples)), max(1, sum(visits) / len(samples))
