"""Checkpoints: the agents' state at a paused tick, any changed groups and links, and the measures so far.

`checkpoints/TICK/` holds NumPy .npz files, each for a span of agents, and a manifest with their hashes. The
manifest is written last, and commits the checkpoint. Nothing in it depends on the partitioning.

What accumulates is saved once: each checkpoint adds a link to a chain, with the measures since the one before
and the hashes of the tables' new pieces. In format 1 the chain has one link, which holds all the measures.
Formats 1 and 2 know only social learning, whose state they call "private".
"""

import io
import json
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import xxhash

from distsim.collective import Collective, Rank, all_gather
from distsim.engine.membership import Membership
from distsim.engine.results.tables import Pause
from distsim.engine.step import Stepper
from distsim.engine.sums import SumColumns
from distsim.errors import InputError
from distsim.graphs.adjacency import Graph
from distsim.jobs.folder import ResultFolder
from distsim.jobs.job import CHECKPOINTS
from distsim.progress import notice

_FORMAT = 3
_KEPT = 2
_VALUES_PER_FILE = 2**24
_SHORTEST_SECONDS = 20
_WORK_PER_SAVE = 30  # so that saving takes about 3% of the time
_ASSUMED_BYTES_PER_SECOND = 100e6


class Checkpoints:
    def __init__(self, folder: ResultFolder, rank: Rank) -> None:
        self._folder, self._rank = folder, rank
        self._cost: float | None = None
        self._last = time.monotonic()
        self._kept: list[int] = []
        self._link: dict[str, Any] | None = None
        self._earlier_pieces: list[str] = []
        self._chained = 0  # rows of the measures
        self.seconds = 0.0
        """Spent on saving."""

    def is_due(self, stepper: Stepper) -> bool:
        cost = self._cost or 4 * stepper.rows * (stepper.components + 1) / _ASSUMED_BYTES_PER_SECOND
        return time.monotonic() - self._last > max(_SHORTEST_SECONDS, _WORK_PER_SAVE * cost)

    def save(
        self, pause: Pause, links: Graph | None, sums: np.ndarray, pieces: list[str]
    ) -> Collective[None]:
        """`links` are given if they have changed. `pieces` are the files of tables that this partition has
        written since the last checkpoint.
        """
        began, tick, agents, members = time.monotonic(), pause.tick, pause.stepper.agents, pause.members
        by_row = {"agents": agents, "codes": members.codes, **pause.stepper.arrays(tick)}
        if members.is_removed is not None:
            by_row["is_removed"] = members.is_removed
        values = sum(array.size for array in by_row.values()) + (len(links.speakers) if links else 0)
        files, step = [], max(1, _VALUES_PER_FILE * len(agents) // max(values, 1))
        for first in range(0, len(agents), step):
            rows = slice(first, stop := min(first + step, len(agents)))
            arrays = {name: array[rows] for name, array in by_row.items()} | _link_arrays(links, rows)
            span = {"first": int(agents[first]), "last": int(agents[stop - 1])}
            name = f"agents-{span['first']}-{span['last']}.npz"
            files.append(span | {"name": name, "hash": self._write(_path(tick, name), arrays)})
        pieces, self._earlier_pieces = [*self._earlier_pieces, *pieces], []
        own = files, self._folder.digests(pieces), sums[self._chained : tick + 1]
        everyone, self._chained = (yield from all_gather(own, self._rank)), tick + 1
        if self._rank.index == 0:
            facts = {
                "before": self._link,
                "pieces": {name: some[name] for _, some, _ in everyone for name in some},
            }
            arrays = {"sums": sum(sums for *_, sums in everyone), "facts": np.bytes_(json.dumps(facts))}
            path = f"{CHECKPOINTS}/.chain/{tick:09d}.npz"
            self._link = {"path": path, "hash": self._write(path, arrays)}
            manifest = {
                "format": _FORMAT,
                "tick": tick,
                "measures": self._link,
                "files": [file for some, *_ in everyone for file in some],
                "groups": sorted(members.in_use),
                "has_removed": members.is_removed is not None,
                "links": None
                if not links or links.complete
                else "plain"
                if links.weights is None
                else "weighted",
            }
            body = json.dumps(manifest)
            self._folder.write_bytes(_path(tick, "manifest"), f"{_hash(body.encode())}\n{body}\n".encode())
            self._kept.append(tick)
            while len(self._kept) > _KEPT:
                self._remove(self._kept.pop(0))
        self._cost, self._last = time.monotonic() - began, time.monotonic()
        self.seconds += self._cost

    def find(self, agents: np.ndarray) -> Collective["Checkpoint | None"]:
        """The newest checkpoint that is whole. Newer ones are deleted."""
        is_first = self._rank.index == 0
        names = self._folder.names(CHECKPOINTS) if is_first else []
        ticks = sorted(int(name) for name in names if name.isdigit())
        self._kept = list((yield from all_gather(ticks, self._rank))[0])
        while self._kept:
            saved = Checkpoint(self._folder, tick := self._kept[-1], agents, is_first)
            if all((yield from all_gather(saved.is_whole(), self._rank))):
                if saved.manifest["format"] == _FORMAT:
                    self._link, self._chained = saved.manifest["measures"], tick + 1
                else:  # the measures are saved anew, but the tables' pieces must stay accounted for
                    self._earlier_pieces = [name for _, pieces in saved.chain() for name in pieces]
                return saved
            if is_first:
                if self._folder.exists(_path(tick, "manifest")):
                    notice(f"The checkpoint of tick {tick:,} is damaged. Going further back.")
                self._remove(tick)
            self._kept.pop()
        return None

    def _remove(self, tick: int) -> None:
        self._folder.remove(_path(tick, "manifest"))  # first, so that a half-removed one is not "damaged"
        self._folder.remove(_path(tick, "").rstrip("/"))

    def _write(self, path: str, arrays: dict[str, Any]) -> str:
        np.savez(stream := io.BytesIO(), allow_pickle=False, **arrays)
        self._folder.write_bytes(path, stream.getbuffer())
        return _hash(stream.getbuffer())


def _link_arrays(links: Graph | None, rows: slice) -> dict[str, Any]:
    if not links or links.complete:
        return {}
    some = links.rows(rows)
    arrays = {"speakers": some.speakers, "degrees": np.diff(some.starts).astype(np.uint32)}
    return arrays | (
        {} if some.weights is None else {"weights": some.weights, "loop_weights": some.loop_weights}
    )


class Checkpoint:
    """One that was saved, as far as it concerns some agents."""

    def __init__(self, folder: ResultFolder, tick: int, agents: np.ndarray, is_first: bool) -> None:
        self._folder, self.tick, self._agents, self._is_first = folder, tick, agents, is_first

    @cached_property
    def manifest(self) -> dict[str, Any]:
        digest, _, body = self._folder.read_bytes(_path(self.tick, "manifest")).strip().partition(b"\n")
        if digest != _hash(body).encode() or (manifest := json.loads(body))["tick"] != self.tick:
            raise _Damaged
        if manifest["format"] > _FORMAT:
            raise InputError(f"{self._folder} has checkpoints from a newer distsim. Upgrade to resume it.")
        return manifest

    def is_whole(self) -> bool:
        try:
            for _ in self._own_files():
                pass
            return all(self._folder.digests(pieces) == pieces for _, pieces in self.chain())
        except (_Damaged, FileNotFoundError):
            return False

    def members(self, placed: Membership, is_open: bool) -> Membership:
        """Only a run that is open to interventions can have left those that were `placed`."""
        if not is_open:
            return placed
        arrays = {"codes": np.empty_like(placed.codes)}
        if self.manifest["has_removed"]:
            arrays["is_removed"] = np.empty(len(placed.codes), bool)
        self.load(arrays)
        return Membership(arrays["codes"], frozenset(self.manifest["groups"]), arrays.get("is_removed"))

    def links(self, first: Graph, may_have_moved: bool) -> Graph | None:
        """None if they are still the `first` ones."""
        kind = self.manifest.get("links", "rewired" if may_have_moved and not first.complete else None)
        if kind is None:
            return None
        by_row = {"degrees": np.zeros(len(self._agents), np.int64)}
        if kind == "weighted":
            by_row["loop_weights"] = np.empty(len(self._agents), np.float32)
        self.load(by_row)
        starts = np.append(0, by_row.pop("degrees").cumsum())
        by_link = {"speakers": np.empty(starts[-1], np.uint32)}
        if kind == "weighted":
            by_link["weights"] = np.empty(starts[-1], np.float32)
        for file, rows, is_own in self._own_files():
            degrees = file["degrees"].astype(np.int64)
            is_own_link, degrees = np.repeat(is_own, degrees), degrees[is_own]
            places = np.repeat(starts[rows] - (np.cumsum(degrees) - degrees), degrees) + np.arange(
                degrees.sum()
            )
            for name, array in by_link.items():
                array[places] = file[name][is_own_link]
        arrays: dict[str, Any] = by_row | by_link
        return replace(first, starts=starts, complete=False, **arrays)

    def load(self, arrays: dict[str, np.ndarray]) -> None:
        """Fill these, by row."""
        for file, rows, is_own in self._own_files():
            for name, array in arrays.items():
                array[rows] = file["private" if name == "heard" and "private" in file else name][is_own]

    def sums(self, columns: SumColumns, regular_agents: int) -> np.ndarray:
        """The whole graph's, from tick 0 on. For the first partition."""
        sums = np.concatenate([sums for sums, _ in self.chain()][::-1])
        return sums if self.manifest["format"] > 2 else columns.from_older_format(sums, regular_agents)

    def chain(self) -> Iterator[tuple[np.ndarray, dict[str, str]]]:
        """Each link's measures and pieces, newest first. They are the first partition's concern."""
        link = self.manifest["measures"] if self._is_first else None
        while link:
            file = self._read(link)
            facts = json.loads(file["facts"].item()) if "facts" in file else {}
            yield file["sums"], facts.get("pieces", {})
            link = facts.get("before")

    def _read(self, file: dict[str, Any]) -> Any:
        data = self._folder.read_bytes(file.get("path") or _path(self.tick, file["name"]))
        if _hash(data) != file["hash"]:
            raise _Damaged
        return np.load(io.BytesIO(data), allow_pickle=False)

    def _own_files(self) -> Iterator[tuple[Any, np.ndarray, np.ndarray]]:
        """Each file that may hold own agents, their rows here, and which of the file's rows they are."""
        own = self._agents
        for entry in self.manifest["files"]:
            if len(own) and own[0] <= entry["last"] and entry["first"] <= own[-1]:
                agents = (file := self._read(entry))["agents"]
                rows = np.minimum(own.searchsorted(agents), len(own) - 1)
                is_own = own[rows] == agents
                yield file, rows[is_own], is_own


class _Damaged(Exception):
    pass


def _path(tick: int, name: str) -> str:
    return f"{CHECKPOINTS}/{tick:09d}/{name}"


def _hash(data: bytes | memoryview) -> str:
    return xxhash.xxh3_128_hexdigest(data)
