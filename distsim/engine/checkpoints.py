"""Checkpoints: the private log-beliefs at a paused tick, any rewired links, and the measures so far.

`checkpoints/TICK/` holds NumPy .npz files, each for a span of agents, and a manifest with their hashes. The
manifest is written last, and commits the checkpoint. Nothing in it depends on the partitioning.

What accumulates is saved once: each checkpoint adds a link to a chain, with the measures since the one before
and the hashes of the tables' new pieces. In format 1 the chain has one link, which holds all the measures.
"""

import io
import json
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import xxhash

from distsim.collective import Collective, Rank, all_gather
from distsim.engine.step import Shard
from distsim.errors import InputError
from distsim.graphs.adjacency import Graph
from distsim.jobs.folder import ResultFolder
from distsim.jobs.job import CHECKPOINTS
from distsim.progress import notice

_FORMAT = 2
_KEPT = 2
_VALUES_PER_FILE = 2**24
_SHORTEST_SECONDS = 20
_WORK_PER_SAVE = 30  # so that saving takes about 3% of the time
_ASSUMED_BYTES_PER_SECOND = 100e6


class Checkpoints:
    def __init__(self, folder: ResultFolder, shard: Shard, graph: Graph, rank: Rank) -> None:
        self._folder, self._shard, self._graph, self._rank = folder, shard, graph, rank
        self._rewires = shard.scenario.rewiring.fraction > 0
        self._values = shard.rows * (shard.hypotheses + 1) + self._rewires * len(graph.speakers)
        self._cost, self._last = 4 * self._values / _ASSUMED_BYTES_PER_SECOND, time.monotonic()
        self._kept: list[int] = []
        self._link: dict[str, Any] | None = None
        self._chained = 0  # rows of the measures
        self.seconds = 0.0
        """Spent on saving."""

    @property
    def is_due(self) -> bool:
        return time.monotonic() - self._last > max(_SHORTEST_SECONDS, _WORK_PER_SAVE * self._cost)

    def save(self, tick: int, pieces: list[str]) -> Collective[None]:
        """`pieces` are the files of tables that this partition has written since the last checkpoint."""
        began, shard, starts = time.monotonic(), self._shard, self._graph.starts
        files, step = [], max(1, _VALUES_PER_FILE * shard.rows // max(self._values, 1))
        for first in range(0, shard.rows, step):
            rows = slice(first, stop := min(first + step, shard.rows))
            arrays: dict[str, Any] = {
                "agents": shard.agents[rows],
                "private": shard.private(tick)[rows, : shard.hypotheses],
            }
            if self._rewires:
                arrays["speakers"] = self._graph.speakers[starts[first] : starts[stop]]
                arrays["degrees"] = np.diff(starts[first : stop + 1]).astype(np.uint32)
            span = {"first": int(shard.agents[first]), "last": int(shard.agents[stop - 1])}
            name = f"agents-{span['first']}-{span['last']}.npz"
            files.append(span | {"name": name, "hash": self._write(_path(tick, name), arrays)})
        own = files, self._folder.digests(pieces), shard.sums[self._chained : tick + 1]
        everyone, self._chained = (yield from all_gather(own, self._rank)), tick + 1
        if self._rank.index == 0:
            facts = {
                "before": self._link,
                "pieces": {name: some[name] for _, some, _ in everyone for name in some},
            }
            arrays = {"sums": sum(sums for *_, sums in everyone), "facts": np.bytes_(json.dumps(facts))}
            self._link = {
                "path": (path := f"{CHECKPOINTS}/.chain/{tick:09d}.npz"),
                "hash": self._write(path, arrays),
            }
            files = [file for some, *_ in everyone for file in some]
            body = json.dumps({"format": _FORMAT, "tick": tick, "measures": self._link, "files": files})
            self._folder.write_bytes(_path(tick, "manifest"), f"{_hash(body.encode())}\n{body}\n".encode())
            self._kept.append(tick)
            while len(self._kept) > _KEPT:
                self._remove(self._kept.pop(0))
        self._cost, self._last = time.monotonic() - began, time.monotonic()
        self.seconds += self._cost

    def restore(self) -> Collective[int]:
        """Load the newest checkpoint that is whole, and delete newer ones. Returns its tick, or 0."""
        is_first = self._rank.index == 0
        ticks = (
            sorted(int(name) for name in self._folder.names(CHECKPOINTS) if name.isdigit())
            if is_first
            else []
        )
        self._kept = list((yield from all_gather(ticks, self._rank))[0])
        while self._kept:
            if all((yield from all_gather(self._is_whole(tick := self._kept[-1]), self._rank))):
                self._load(tick)
                return tick
            if is_first:
                if self._folder.exists(_path(tick, "manifest")):
                    notice(f"The checkpoint of tick {tick:,} is damaged. Going further back.")
                self._remove(tick)
            self._kept.pop()
        return 0

    def _remove(self, tick: int) -> None:
        self._folder.remove(_path(tick, "manifest"))  # first, so that a half-removed one is not "damaged"
        self._folder.remove(_path(tick, "").rstrip("/"))

    def _write(self, path: str, arrays: dict[str, Any]) -> str:
        np.savez(stream := io.BytesIO(), allow_pickle=False, **arrays)
        self._folder.write_bytes(path, stream.getbuffer())
        return _hash(stream.getbuffer())

    def _read(self, tick: int, file: dict[str, Any]) -> Any:
        data = self._folder.read_bytes(file.get("path") or _path(tick, file["name"]))
        if _hash(data) != file["hash"]:
            raise _Damaged
        return np.load(io.BytesIO(data), allow_pickle=False)

    def _manifest(self, tick: int) -> dict[str, Any]:
        digest, _, body = self._folder.read_bytes(_path(tick, "manifest")).strip().partition(b"\n")
        if digest != _hash(body).encode() or (manifest := json.loads(body))["tick"] != tick:
            raise _Damaged
        if manifest["format"] > _FORMAT:
            raise InputError(f"{self._folder} has checkpoints from a newer distsim. Upgrade to resume it.")
        return manifest

    def _own_files(self, tick: int) -> Iterator[Any]:
        """Each file that holds any own agent."""
        agents = self._shard.agents
        for file in self._manifest(tick)["files"]:
            if len(agents) and agents[0] <= file["last"] and file["first"] <= agents[-1]:
                yield self._read(tick, file)

    def _chain(self, tick: int) -> Iterator[tuple[np.ndarray, dict[str, str]]]:
        """Each link's measures and pieces, newest first. They are the first partition's concern."""
        link = self._manifest(tick)["measures"] if self._rank.index == 0 else None
        while link:
            file = self._read(tick, link)
            facts = json.loads(file["facts"].item()) if "facts" in file else {}
            yield file["sums"], facts.get("pieces", {})
            link = facts.get("before")

    def _is_whole(self, tick: int) -> bool:
        try:
            for _ in self._own_files(tick):
                pass
            return all(self._folder.digests(pieces) == pieces for _, pieces in self._chain(tick))
        except (_Damaged, FileNotFoundError):
            return False

    def _load(self, tick: int) -> None:
        shard, starts, files = self._shard, self._graph.starts, self._own_files(tick)
        if sums := [sums for sums, _ in self._chain(tick)]:
            shard.sums[: tick + 1] = np.concatenate(sums[::-1])
        if (manifest := self._manifest(tick))["format"] > 1:
            self._link, self._chained = manifest["measures"], tick + 1
        for file in files:
            agents = file["agents"]
            rows = np.minimum(shard.agents.searchsorted(agents), shard.rows - 1)
            is_own = shard.agents[rows] == agents
            rows = rows[is_own]
            shard.private(tick)[rows, : shard.hypotheses] = file["private"][is_own]
            if self._rewires:
                degrees = file["degrees"].astype(np.int64)
                speakers, degrees = file["speakers"][np.repeat(is_own, degrees)], degrees[is_own]
                shifts = np.repeat(starts[rows] - (np.cumsum(degrees) - degrees), degrees)
                self._graph.speakers[shifts + np.arange(len(speakers))] = speakers


class _Damaged(Exception):
    pass


def _path(tick: int, name: str) -> str:
    return f"{CHECKPOINTS}/{tick:09d}/{name}"


def _hash(data: bytes | memoryview) -> str:
    return xxhash.xxh3_128_hexdigest(data)
