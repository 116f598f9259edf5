"""Write one partition's tables as the run goes, in pieces that a resumed run can trust or discard."""

from collections import defaultdict
from copy import copy
from typing import Self

import numpy as np
import polars as pl

from distsim.collective import Collective, Rank, all_gather
from distsim.engine.links import links_table
from distsim.engine.results.result import MOST_NODES_WITH_LINKS, RECORDED_AS_IT_GOES, Simulation
from distsim.engine.results.shares import shares_table
from distsim.engine.results.tables import Pause
from distsim.graphs.adjacency import Graph
from distsim.jobs.folder import ResultFolder
from distsim.scenarios.matching import find_listed
from distsim.scenarios.scenario import Scenario

_BELIEFS_PER_FILE = 2**22
_ROWS_LIKE_A_FRAME = 500  # a frame takes memory even when it is short


class Recorder:
    """A file's name starts with the last tick in it. Without a folder, the pieces stay in memory."""

    def __init__(self, folder: ResultFolder | None, scenario: Scenario, rank: Rank) -> None:
        self._folder, self._scenario, self._rank = folder, scenario, rank
        self._tracked_rows, self.tracked = np.zeros(0, np.int64), 0
        self._waiting: dict[str, list[pl.DataFrame]] = defaultdict(list)
        self._waiting_rows = 0
        self._written: list[str] = []
        self._kept: dict[str, pl.DataFrame] = {}

    def begin(self, graph: Graph) -> Collective[list[str]]:
        """Find the agents to track, and keep the links of a graph small enough to draw. Returns notes."""
        notes: list[str] = []
        if self._scenario.record.trajectories:
            found = yield from find_listed(self._scenario, "record.trajectories", graph, self._rank)
            self._tracked_rows, self.tracked, notes = found
        if graph.nodes <= MOST_NODES_WITH_LINKS:
            own = (yield from links_table(graph, self._rank)).select("source", "target")
            listeners = np.repeat(graph.agents, graph.nodes - 1 if graph.complete else np.diff(graph.starts))
            pieces = yield from all_gather((listeners, own), self._rank)
            if self._rank.index == 0:
                order = np.concatenate([listeners for listeners, _ in pieces]).argsort(kind="stable")
                self._kept["links"] = pl.concat([table for _, table in pieces])[order]
        return notes

    def fork(self, tick: int) -> Self:
        """A copy that keeps its tables in memory, with what the folder has of them up to that tick."""
        twin = copy(self)
        twin._folder, twin._written, twin._kept = None, [], dict(self._kept)
        twin._waiting = defaultdict(list, {table: list(pieces) for table, pieces in self._waiting.items()})
        if self._folder and self._rank.index == 0:
            for table in RECORDED_AS_IT_GOES:
                if files := Simulation.TABLES[table].files_in(self._folder):
                    rows = self._folder.scan(files).filter(pl.col("tick") <= tick).collect()
                    if len(rows) or table == "shares":  # the one table that may be empty
                        twin._kept[f"{table}/before"] = rows
        return twin

    def next_pause(self, tick: int) -> int | None:
        """The first later tick with something to record. It is the same on every partition."""
        record = self._scenario.record
        every = 1 if record.trajectories or self._scenario.shares.stories else record.snapshot_every
        return every and (tick // every + 1) * every

    def record(self, pause: Pause) -> None:
        tick, every = pause.tick, self._scenario.record.snapshot_every
        if len(self._tracked_rows):
            self._add("trajectories", _with_tick(pause, self._tracked_rows))
        if self._scenario.shares.stories:
            self._add("shares", shares_table(pause))
        if self._waiting_rows > _rows_per_file(pause):
            self.flush(tick)
        for piece, rows in enumerate(_pieces(pause) if every and tick % every == 0 else ()):
            self._write("snapshots", tick, _with_tick(pause, rows), self._kept, piece)

    def flush(self, tick: int) -> None:
        for table, pieces in self._waiting.items():
            self._write(table, tick, pl.concat(pieces, rechunk=True), self._kept)
        self._waiting.clear()
        self._waiting_rows = 0

    def finish(self, pause: Pause, final_links: pl.DataFrame | None) -> dict[str, pl.DataFrame]:
        """By file name, every table that is not in the folder."""
        self.flush(pause.tick)
        kept = dict(self._kept)
        for piece, rows in enumerate(_pieces(pause)):
            self._write("agents", pause.tick, pause.agents(rows), kept, piece)
        if final_links is not None:
            self._write("final_links", pause.tick, final_links, kept)
        return kept

    def take_written(self) -> list[str]:
        """The files since the last call."""
        written, self._written = self._written, []
        return written

    def discard_after(self, tick: int) -> None:
        """Delete what any partition wrote after the tick that the run goes on from, or for a result."""
        if self._folder:
            for file in Simulation.files_in(self._folder):
                table, _, name = file.partition("/")
                last = name.partition("-")[0]
                if not (table in RECORDED_AS_IT_GOES and last.isdigit() and int(last) <= tick):
                    self._folder.remove(file)

    def _add(self, table: str, piece: pl.DataFrame) -> None:
        self._waiting[table].append(piece)
        self._waiting_rows += max(len(piece), _ROWS_LIKE_A_FRAME)

    def _write(
        self, table: str, tick: int, frame: pl.DataFrame, kept: dict[str, pl.DataFrame], piece: int = 0
    ) -> None:
        name = f"{table}/{tick:09d}-{self._rank.index:04d}-{piece:04d}.parquet"
        if self._folder:
            self._folder.write_table(
                name, frame, "zstd" if table in ("shares", "final_links") else "uncompressed"
            )
            self._written.append(name)
        else:
            kept[name] = frame


def _rows_per_file(pause: Pause) -> int:
    return _BELIEFS_PER_FILE // pause.stepper.components


def _pieces(pause: Pause) -> list[slice]:
    step = _rows_per_file(pause)
    return [slice(first, first + step) for first in range(0, pause.stepper.rows, step)]


def _with_tick(pause: Pause, rows: slice | np.ndarray) -> pl.DataFrame:
    table = pause.beliefs(rows)
    return table.insert_column(0, pl.Series("tick", np.full(len(table), pause.tick)))
