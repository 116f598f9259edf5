"""Read a checkpoint of any format. `checkpoints.py` says what one holds.

In format 1 the chain has one link, which holds all the measures. Formats 1 and 2 know only social learning,
whose state they call "private", and no interventions.
"""

import io
import json
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import xxhash

from distsim.engine.history import Intervention
from distsim.engine.membership import Membership
from distsim.engine.sums import SumColumns
from distsim.errors import InputError
from distsim.graphs.adjacency import Graph
from distsim.jobs.folder import ResultFolder
from distsim.jobs.job import CHECKPOINTS

FORMAT = 3
_NOBODY = np.zeros(0, np.uint32)


class _Damaged(Exception):
    pass


UNREADABLE = _Damaged, FileNotFoundError


class Checkpoint:
    """One that was saved, as far as it concerns some agents."""

    def __init__(
        self,
        folder: ResultFolder,
        tick: int,
        agents: np.ndarray = _NOBODY,
        is_first: bool = True,
        place: str | None = None,
    ) -> None:
        self._folder, self.tick, self._agents, self._is_first = folder, tick, agents, is_first
        self._place = place or place_of(tick)

    @cached_property
    def manifest(self) -> dict[str, Any]:
        digest, _, body = self._folder.read_bytes(f"{self._place}/manifest").strip().partition(b"\n")
        if digest != hash_of(body).encode() or (manifest := json.loads(body))["tick"] != self.tick:
            raise _Damaged
        if manifest["format"] > FORMAT:
            raise InputError(f"{self._folder} has checkpoints from a newer distsim. Upgrade to resume it.")
        return manifest

    def is_whole(self) -> bool:
        try:
            for _ in self._own_files():
                pass
            return self._folder.digests(pieces := self.pieces()) == pieces
        except UNREADABLE:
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
        sums = np.concatenate([sums for sums, _ in self.chain])
        return sums if self.manifest["format"] > 2 else columns.from_older_format(sums, regular_agents)

    def pieces(self) -> dict[str, str]:
        """The hash of each file of a table that had been written."""
        return {name: digest for _, facts in self.chain for name, digest in facts.get("pieces", {}).items()}

    def history(self) -> list[Intervention]:
        return [Intervention.decoded(done) for _, facts in self.chain for done in facts.get("history", ())]

    @cached_property
    def chain(self) -> list[tuple[np.ndarray, dict[str, Any]]]:
        """Each link's measures and other facts, oldest first. They are the first partition's concern."""
        link, links = self.manifest["measures"] if self._is_first else None, []
        while link:
            file = self._read(link)
            facts = json.loads(file["facts"].item()) if "facts" in file else {}
            links.append((file["sums"], facts))
            link = facts.get("before")
        return links[::-1]

    def _read(self, file: dict[str, Any]) -> Any:
        data = self._folder.read_bytes(file.get("path") or f"{self._place}/{file['name']}")
        if hash_of(data) != file["hash"]:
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


def saved_ticks(folder: ResultFolder) -> list[int]:
    return sorted(int(name) for name in folder.names(CHECKPOINTS) if name.isdigit())


def place_of(tick: int) -> str:
    return f"{CHECKPOINTS}/{tick:09d}"


def hash_of(data: bytes | memoryview) -> str:
    return xxhash.xxh3_128_hexdigest(data)
