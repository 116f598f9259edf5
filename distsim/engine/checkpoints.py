"""Checkpoints: the agents' state at a paused tick, any changed groups and links, and all that led there.

`checkpoints/TICK/` holds NumPy .npz files, each for a span of agents, and a manifest with their hashes. The
manifest is written last, and commits the checkpoint. Nothing in it depends on the partitioning.

What accumulates is saved once: each checkpoint adds a link to a chain, with the measures and interventions
since the one before, and the hashes of the tables' new pieces.

A finished result keeps one in `state/`, with a chain of one link, from which it can be extended.
"""

import io
import json
import time
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from distsim.collective import Collective, Rank, all_gather
from distsim.engine.history import Intervention, digest_of
from distsim.engine.restoring import FORMAT, UNREADABLE, Checkpoint, hash_of, place_of, saved_ticks
from distsim.engine.results.result import RECORDED_AS_IT_GOES, STATE
from distsim.engine.results.tables import Pause
from distsim.engine.step import Stepper
from distsim.graphs.adjacency import Graph
from distsim.jobs.folder import ResultFolder
from distsim.jobs.job import CHECKPOINTS
from distsim.jobs.record import JobRecord
from distsim.jobs.replacing import NEXT
from distsim.progress import notice

_KEPT = 2
_MOST_PINNED = 50
_VALUES_PER_FILE = 2**24
_SHORTEST_SECONDS = 20
_SHORTEST_SECONDS_BEFORE_A_LOOK = 0.5
_WORK_PER_SAVE = 30  # so that saving takes about 3% of the time
_ASSUMED_BYTES_PER_SECOND = 100e6


class Stamp(NamedTuple):
    """What only the driver knows of a paused tick."""

    policy: str | None = None
    """Equal for policies that would have done the same so far. None if that cannot be known."""
    is_policed: bool = False
    """Any call of the policy after this tick has been made."""


class Checkpoints:
    def __init__(self, folder: ResultFolder, rank: Rank) -> None:
        self._folder, self._rank = folder, rank
        self._cost: float | None = None
        self._last = time.monotonic()
        self._kept: list[int] = []
        self._pinned: set[int] = set()
        self._link: dict[str, Any] | None = None
        self._earlier_pieces: list[str] = []
        self._chained_rows = self._chained_interventions = self.latest_tick = 0
        self.history: list[Intervention] = []
        self.seconds = 0.0
        """Spent on saving."""

    def is_due(self, stepper: Stepper, before_a_look: bool = False) -> bool:
        cost = self._cost or 4 * stepper.rows * (stepper.components + 1) / _ASSUMED_BYTES_PER_SECOND
        shortest = _SHORTEST_SECONDS_BEFORE_A_LOOK if before_a_look else _SHORTEST_SECONDS
        return time.monotonic() - self._last > max(shortest, _WORK_PER_SAVE * cost)

    def pin_latest(self) -> None:
        """Keep it until the run has a result."""
        if len(self._pinned) < _MOST_PINNED:
            self._pinned.update(self._kept[-1:])

    def save(
        self, pause: Pause, links: Graph | None, sums: np.ndarray, pieces: list[str], stamp: Stamp
    ) -> Collective[None]:
        """`links` are given if they have changed. `pieces` are the files of tables that this partition has
        written since the last checkpoint.
        """
        began, tick = time.monotonic(), pause.tick
        pieces, self._earlier_pieces = [*self._earlier_pieces, *pieces], []
        digests = yield from all_gather(self._folder.digests(pieces), self._rank)
        facts = {
            "before": self._link,
            "pieces": {name: digest for some in digests for name, digest in some.items()},
            "history": self.history[self._chained_interventions :],
        }
        self._link = yield from self._write(
            place_of(tick), _link_path(tick), pause, links, sums[self._chained_rows : tick + 1], facts, stamp
        )
        self._chained_rows, self._chained_interventions, self.latest_tick = tick + 1, len(self.history), tick
        if self._rank.index == 0:
            self._kept.append(tick)
            while len(self._kept) > _KEPT:
                if (oldest := self._kept.pop(0)) not in self._pinned:
                    self._remove(oldest)
        self._cost, self._last = time.monotonic() - began, time.monotonic()
        self.seconds += self._cost

    def save_state(
        self, pause: Pause, links: Graph | None, sums: np.ndarray, stamp: Stamp
    ) -> Collective[None]:
        """For the finished result, whose record has the hashes of the tables' pieces."""
        facts, path = {"history": self.history}, f"{STATE}/measures.npz"
        yield from self._write(STATE, path, pause, links, sums[: pause.tick + 1], facts, stamp)

    def find(self, agents: np.ndarray, usable: list[int], tidies: bool) -> Collective[Checkpoint | None]:
        """The newest whole checkpoint of those ticks. If it `tidies`, all that lead elsewhere go."""
        is_first, found, usable = self._rank.index == 0, None, list(usable)
        while usable and not found:
            saved = Checkpoint(self._folder, usable[-1], agents, is_first)
            if all((yield from all_gather(saved.is_whole(), self._rank))):
                found = saved
            elif self._folder.exists(f"{place_of(usable.pop())}/manifest") and is_first:
                notice(f"The checkpoint of tick {saved.tick:,} is damaged. Going further back.")
        if is_first and tidies:
            for tick in sorted(set(saved_ticks(self._folder)) - set(usable), reverse=True):
                self._remove(tick)
        if found:
            self._go_on_from(found)
        self._kept, self._pinned = usable[-_KEPT:], set(usable[:-_KEPT])
        return found

    def _go_on_from(self, saved: Checkpoint) -> None:
        self.latest_tick, self.history = saved.tick, saved.history()
        if saved.manifest["format"] == FORMAT:
            self._link, self._chained_rows = saved.manifest["measures"], saved.tick + 1
            self._chained_interventions = len(self.history)
        else:  # the measures are saved anew, but the tables' pieces must stay accounted for
            self._earlier_pieces = list(saved.pieces())

    def _write(
        self,
        place: str,
        link_path: str,
        pause: Pause,
        links: Graph | None,
        sums: np.ndarray,
        facts: dict[str, Any],
        stamp: Stamp,
    ) -> Collective[dict[str, Any] | None]:
        """Returns the chain's new link, on the first partition."""
        everyone = yield from all_gather((self._write_agents(place, pause, links), sums), self._rank)
        if self._rank.index:
            return None
        facts = facts | {"history": [done.encoded() for done in facts["history"]]}
        link = _write_link(self._folder, link_path, sum(sums for _, sums in everyone), facts)
        kind = None if not links or links.complete else "plain" if links.weights is None else "weighted"
        manifest = {
            "format": FORMAT,
            "tick": pause.tick,
            "measures": link,
            "files": [file for some, _ in everyone for file in some],
            "groups": sorted(pause.members.in_use),
            "has_removed": pause.members.is_removed is not None,
            "links": kind,
            "interventions": len(self.history),
            "history": digest_of(self.history),
        }
        _write_manifest(self._folder, place, manifest | stamp._asdict())
        return link

    def _write_agents(self, place: str, pause: Pause, links: Graph | None) -> list[dict[str, Any]]:
        agents, members = pause.stepper.agents, pause.members
        by_row = {"agents": agents, "codes": members.codes, **pause.stepper.arrays(pause.tick)}
        if members.is_removed is not None:
            by_row["is_removed"] = members.is_removed
        values = sum(array.size for array in by_row.values()) + (len(links.speakers) if links else 0)
        files, step = [], max(1, _VALUES_PER_FILE * len(agents) // max(values, 1))
        for first in range(0, len(agents), step):
            rows = slice(first, stop := min(first + step, len(agents)))
            arrays = {name: array[rows] for name, array in by_row.items()} | _link_arrays(links, rows)
            span = {"first": int(agents[first]), "last": int(agents[stop - 1])}
            name = f"agents-{span['first']}-{span['last']}.npz"
            files.append(
                span | {"name": name, "hash": _write_arrays(self._folder, f"{place}/{name}", arrays)}
            )
        return files

    def _remove(self, tick: int) -> None:
        self._folder.remove(f"{place_of(tick)}/manifest")  # first, or a half-removed one is "damaged"
        self._folder.remove(place_of(tick))


def carry_over(folder: ResultFolder, stored: JobRecord) -> None:
    """Make a finished result's state a checkpoint of its replacement. It is checked when it is used."""
    tick, bench = stored.settings["ticks"], folder.inner(NEXT)
    if not folder.digests([manifest := f"{STATE}/manifest"]).items() <= stored.files.items():
        if manifest in stored.files:
            notice(f"The state in {folder} is lost or damaged. Starting again.")
        return
    with suppress(*UNREADABLE):
        state = Checkpoint(folder, tick, place=STATE)
        ((sums, facts),) = state.chain
        pieces = {
            name: digest
            for name, digest in stored.files.items()
            if name.partition("/")[0] in RECORDED_AS_IT_GOES
        }
        for name in pieces:
            folder.copy(name, f"{NEXT}/{name}")
        for name in (file["name"] for file in state.manifest["files"]):
            folder.copy(f"{STATE}/{name}", f"{NEXT}/{place_of(tick)}/{name}")
        link = _write_link(bench, _link_path(tick), sums, facts | {"pieces": pieces})
        _write_manifest(bench, place_of(tick), state.manifest | {"measures": link})


def _link_path(tick: int) -> str:
    return f"{CHECKPOINTS}/.chain/{tick:09d}.npz"


def _write_link(folder: ResultFolder, path: str, sums: Any, facts: dict[str, Any]) -> dict[str, Any]:
    arrays = {"sums": sums, "facts": np.bytes_(json.dumps(facts))}
    return {"path": path, "hash": _write_arrays(folder, path, arrays)}


def _write_manifest(folder: ResultFolder, place: str, manifest: dict[str, Any]) -> None:
    body = json.dumps(manifest)
    folder.write_bytes(f"{place}/manifest", f"{hash_of(body.encode())}\n{body}\n".encode())


def _write_arrays(folder: ResultFolder, path: str, arrays: dict[str, Any]) -> str:
    np.savez(stream := io.BytesIO(), allow_pickle=False, **arrays)
    folder.write_bytes(path, stream.getbuffer())
    return hash_of(stream.getbuffer())


def _link_arrays(links: Graph | None, rows: slice) -> dict[str, Any]:
    if not links or links.complete:
        return {}
    some = links.rows(rows)
    arrays = {"speakers": some.speakers, "degrees": np.diff(some.starts).astype(np.uint32)}
    return arrays | (
        {} if some.weights is None else {"weights": some.weights, "loop_weights": some.loop_weights}
    )
