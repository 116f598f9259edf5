"""Compact adjacency: row i lists the agents whom agent i listens to."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl


@dataclass
class Graph:
    """The rows of some or all of a graph's agents, who are numbered from 0 to `nodes` − 1.

    A row holds no repeated link and no self-loop, and starts out in ascending order.
    """

    nodes: int
    """Agents in the whole graph."""
    agents: np.ndarray
    """uint32, ascending: whose row each one is."""
    starts: np.ndarray
    """int64, one more than the rows: row r is `speakers[starts[r]:starts[r + 1]]`."""
    speakers: np.ndarray
    """uint32 agent numbers."""
    weights: np.ndarray | None = None
    """float32 beside `speakers`, positive and not normalised. None when links weigh the same."""
    loop_weights: np.ndarray | None = None
    """float32 per row: the weight of its self-loop, NaN where it has none. None when unweighted."""
    complete: bool = False
    """Everyone listens to everyone; no link is stored."""
    ids: pl.Series | None = None
    """The user's own id for each row. None when ids are the agent numbers."""
    choices: dict[str, Any] = field(default_factory=dict, compare=False)
    """How a user's graph was read: the value that each key of `GraphOptions` took, where it had a part.

    One more key, `seen`, holds facts about the file for `differences_from_release`.
    """
    notes: list[str] = field(default_factory=list, compare=False)
    """Sentences for the summary: the columns that were used, and what was left out."""
    attributes: pl.DataFrame | Callable[[np.ndarray], pl.DataFrame] | None = field(
        default=None, compare=False
    )
    """The nodes' own columns, a row for each row; or what makes them from `agents`, if they are wanted.

    They are no part of the graph's fingerprint, which stored jobs hold, but an input of their own.
    """
    memo: dict[Any, Any] = field(default_factory=dict, compare=False, repr=False)
    """What has been worked out from a table of `attributes`, for the next run on this graph."""

    @property
    def agent_range(self) -> slice | None:
        """The agents as a slice, if they are consecutive."""
        first, stop = (int(self.agents[0]), int(self.agents[-1]) + 1) if len(self.agents) else (0, 0)
        return slice(first, stop) if stop - first == len(self.agents) else None

    def rows_of(self, agents: np.ndarray) -> np.ndarray:
        """The row of each of these agents, who must all have one."""
        return agents - span.start if (span := self.agent_range) else self.agents.searchsorted(agents)

    def rows(self, chosen: slice | np.ndarray) -> "Graph":
        """Some of the rows: a slice, which shares memory with this graph, or an array of row numbers."""
        first, stop = self.starts[:-1][chosen], self.starts[1:][chosen]
        starts = np.concatenate([[0], np.cumsum(stop - first)])
        links: slice | np.ndarray
        if isinstance(chosen, slice):
            links = slice(first[0], stop[-1]) if len(first) else slice(0)
        else:
            links = np.repeat(first - starts[:-1], stop - first)
            links += np.arange(starts[-1])
        return Graph(
            self.nodes,
            self.agents[chosen],
            starts,
            self.speakers[links],
            None if self.weights is None else self.weights[links],
            None if self.loop_weights is None else self.loop_weights[chosen],
            self.complete,
            None if self.ids is None else self.ids[chosen],
            self.choices,
            self.notes,
            self.attributes[chosen] if isinstance(self.attributes, pl.DataFrame) else self.attributes,
        )

    @staticmethod
    def stacked(parts: list["Graph"]) -> "Graph":
        """The rows of several parts of one graph, one part after another."""

        def joined(name: str, join: Callable[[list[Any]], Any] = np.concatenate) -> Any:
            return None if getattr(parts[0], name) is None else join([getattr(part, name) for part in parts])

        return Graph(
            parts[0].nodes,
            joined("agents"),
            np.cumsum(np.concatenate([[0], *(np.diff(part.starts) for part in parts)])),
            joined("speakers"),
            joined("weights"),
            joined("loop_weights"),
            parts[0].complete,
            joined("ids", pl.concat),
            parts[0].choices,
            parts[0].notes,
            parts[0].attributes if callable(parts[0].attributes) else joined("attributes", pl.concat),
        )
