"""Between ticks, send each partition the voices that it listens to."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from distsim.collective import Collective, Rank, all_gather
from distsim.compiled.jit import kernel
from distsim.compiled.memory import load, store
from distsim.engine.step import Stepper
from distsim.graphs.arrays import spans
from distsim.graphs.halo import Halo
from distsim.machine import in_threads

_BYTES_PER_ROUND = 96 * 2**20  # bounds the copies in flight, whatever the size of the halo
_ROWS_PER_THREAD = 100_000


class Exchange:
    def __init__(self, stepper: Stepper, rank: Rank) -> None:
        self._stepper, self._rank = stepper, rank
        self._rows_per_round = max(1, _BYTES_PER_ROUND // (4 * stepper.width * (rank.count - 1)))
        self._outbox = np.empty((rank.count, 0, stepper.width), np.float32)
        self._in_use: list[np.ndarray] = []
        self.bytes_per_tick = 0

    def follow(self, halo: Halo) -> Collective[None]:
        """Take up a halo: the first one, or a new one after rewiring."""
        self._bounds, self._sends = halo.bounds, halo.sends
        longest = max(map(len, halo.sends), default=0)
        self._rounds = max(1, -(-max((yield from all_gather(longest, self._rank))) // self._rows_per_round))
        if (room := min(longest, self._rows_per_round)) > self._outbox.shape[1]:
            self._outbox = np.empty((self._rank.count, room, self._stepper.width), np.float32)
        self.bytes_per_tick = sum(map(len, halo.sends)) * self._stepper.width * 4
        if self._stepper.aggregator.totals is not None:
            self.bytes_per_tick = self._stepper.aggregator.totals[0].nbytes * (self._rank.count - 1)

    def swap(self, tick: int, note: Any) -> Collective[list[Any]]:
        """Fill the halo for that tick. Returns every partition's note."""
        stepper, step = self._stepper, self._rows_per_round
        if stepper.aggregator.totals is not None:
            inbox = yield from all_gather((note, stepper.aggregator.totals[tick % 3].copy()), self._rank)
            stepper.aggregator.totals[tick % 3] = sum(totals for _, totals in inbox)
            return [note for note, _ in inbox]
        self._in_use.clear()
        for first in range(0, self._rounds * step, step):
            inbox = yield [(note, self._packed(tick, other, first)) for other in range(self._rank.count)]
            notes = [note for note, _ in inbox]
            for other, (_, rows) in enumerate(inbox):
                if (
                    self._rounds == 1
                    and len(rows)
                    and stepper.hear_in_place(other, self._bounds[other], rows)
                ):
                    self._in_use.append(rows)
                else:
                    self._unpack(rows, stepper.halo_home(tick)[self._bounds[other] + first :])
            del inbox, rows  # frees the transport's memory
        return notes

    def _packed(self, tick: int, other: int, first: int) -> np.ndarray:
        rows = self._sends[other][first : first + self._rows_per_round]
        gather, said, packed = _gather(self._stepper.width), self._stepper.said(tick), self._outbox[other]
        self._in_pieces(lambda piece: gather(said, rows[piece], packed[piece]), len(rows))
        return packed[: len(rows)]

    def _unpack(self, rows: np.ndarray, home: np.ndarray) -> None:
        self._in_pieces(lambda piece: np.copyto(home[piece], rows[piece]), len(rows))

    def _in_pieces(self, work: Callable[[slice], object], rows: int) -> None:
        pieces = spans(rows, min(self._rank.threads, -(-rows // _ROWS_PER_THREAD)))
        in_threads(work, [slice(*piece) for piece in pieces], self._rank.threads)


@cache
def _gather(width: int) -> Any:
    @kernel
    def gather(voices: np.ndarray, rows: np.ndarray, packed: np.ndarray) -> None:
        for index in range(len(rows)):
            store(packed, index * width, load(voices, np.int64(rows[index]) * width, width))

    return gather
