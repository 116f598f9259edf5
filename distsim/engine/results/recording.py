"""Write one partition's tables as the run goes, in pieces that a resumed run can trust or discard."""

from collections import defaultdict

import numpy as np
import polars as pl

from distsim.engine.step import Shard
from distsim.engine.results.shares import shares_table
from distsim.engine.results.tables import agents_table
from distsim.graphs.adjacency import Graph
from distsim.jobs.folder import ResultFolder

TABLES = ("agents", "snapshots", "trajectories", "shares")
_BELIEFS_PER_FILE = 2**22
_ROWS_LIKE_A_FRAME = 500  # a frame takes memory even when it is short


class Recorder:
    """A file's name starts with the last tick in it. Without a folder, the pieces stay in `kept`."""

    def __init__(
        self,
        folder: ResultFolder | None,
        shard: Shard,
        graph: Graph,
        tracked_rows: np.ndarray,
        partition: int,
    ) -> None:
        self._folder, self._shard, self._graph = folder, shard, graph
        self._tracked, self._partition = tracked_rows, partition
        self._scenario = shard.scenario
        self._waiting: dict[str, list[pl.DataFrame]] = defaultdict(list)
        self._waiting_rows = 0
        self._rows_per_file = _BELIEFS_PER_FILE // shard.hypotheses
        self._written: list[str] = []
        self.kept: dict[str, pl.DataFrame] = {}

    def next_pause(self, tick: int) -> int:
        """The first later tick with something to record. It is the same on every partition."""
        record, ticks = self._scenario.record, self._scenario.ticks
        every = 1 if record.trajectories or self._scenario.shares.stories else record.snapshot_every or ticks
        return min(ticks, (tick // every + 1) * every)

    def record(self, tick: int) -> None:
        every = self._scenario.record.snapshot_every
        if len(self._tracked):
            self._add("trajectories", self._beliefs(tick, self._tracked))
        if self._scenario.shares.stories:
            self._add("shares", shares_table(self._shard, self._graph, tick))
        if self._waiting_rows > self._rows_per_file or tick == self._scenario.ticks:
            self.flush(tick)
        for piece, first in enumerate(range(0, self._shard.rows, self._rows_per_file)):
            rows = slice(first, first + self._rows_per_file)
            if every and tick % every == 0:
                self._write("snapshots", tick, self._beliefs(tick, rows), piece)
            if tick == self._scenario.ticks:
                self._write("agents", tick, agents_table(self._shard, self._graph, tick, rows), piece)

    def flush(self, tick: int) -> None:
        for table, pieces in self._waiting.items():
            self._write(table, tick, pl.concat(pieces, rechunk=True))
        self._waiting.clear()
        self._waiting_rows = 0

    def take_written(self) -> list[str]:
        """The files since the last call."""
        written, self._written = self._written, []
        return written

    def discard_after(self, tick: int) -> None:
        """Delete what any partition wrote after the tick that the run goes on from."""
        if self._folder:
            for table in TABLES:
                for name in self._folder.names(table):
                    if (last := name.partition("-")[0]).isdigit() and int(last) > tick:
                        self._folder.remove(f"{table}/{name}")

    def _beliefs(self, tick: int, rows: slice | np.ndarray) -> pl.DataFrame:
        table = agents_table(self._shard, self._graph, tick, rows)
        return table.insert_column(0, pl.Series("tick", np.full(len(table), tick)))

    def _add(self, table: str, piece: pl.DataFrame) -> None:
        self._waiting[table].append(piece)
        self._waiting_rows += max(len(piece), _ROWS_LIKE_A_FRAME)

    def _write(self, table: str, tick: int, frame: pl.DataFrame, piece: int = 0) -> None:
        name = f"{table}/{tick:09d}-{self._partition:04d}-{piece:04d}.parquet"
        if self._folder:
            self._folder.write_table(name, frame, compression="uncompressed" if table != "shares" else "zstd")
            self._written.append(name)
        else:
            self.kept[name] = frame
