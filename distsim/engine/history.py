"""What has been done to a run, in a form that can be stored, compared and done again."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl
import xxhash

from distsim.scenarios.rosters import Roster


@dataclass(frozen=True, eq=False)
class Intervention:
    tick: int
    action: str
    """The name of `Run`'s method."""
    arguments: tuple[Any, ...]
    """Checked: lists of ids, then any group's code or weights."""
    is_by_policy: bool

    def encoded(self) -> list[Any]:
        return [self.tick, self.action, list(map(_encoded, self.arguments)), self.is_by_policy]

    @classmethod
    def decoded(cls, stored: list[Any]) -> Self:
        tick, action, arguments, is_by_policy = stored
        return cls(tick, action, tuple(map(_decoded, arguments)), is_by_policy)

    @cached_property
    def digest(self) -> str:
        """The same however the ids were given, and for agents in any order."""
        texts = [_as_text(_encoded(argument)) for argument in self.arguments]
        if not self.action.endswith("links"):
            texts[0].sort()
        return xxhash.xxh3_128_hexdigest(json.dumps([self.tick, self.action, texts]).encode())


def digest_of(history: Iterable[Intervention]) -> str:
    return xxhash.xxh3_128_hexdigest("".join(done.digest for done in history).encode())


def _encoded(argument: Any) -> Any:
    if isinstance(argument, Roster):
        ids = argument.written if argument.written.dtype.is_integer() else argument.written.cast(pl.String)
        return {"ids": ids.to_list(), "heading": argument.heading}
    if isinstance(argument, np.ndarray):
        return {"weights": argument.tolist()}
    if isinstance(argument, list | tuple):
        return [node if type(node) is int else str(node) for node in argument]
    return argument


def _decoded(stored: Any) -> Any:
    if not isinstance(stored, dict):
        return stored
    if "weights" in stored:
        return np.array(stored["weights"], np.float64)
    roster = Roster(pl.Series(stored["ids"]), "a checkpoint")
    roster.heading = stored["heading"]
    return roster


def _as_text(encoded: Any) -> list[str]:
    if isinstance(encoded, dict):
        heading = encoded.get("heading")
        encoded = [*encoded.get("ids", ()), *encoded.get("weights", ()), *[heading] * (heading is not None)]
    return list(map(str, encoded if isinstance(encoded, list) else [encoded]))
