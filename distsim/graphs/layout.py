"""Which partition owns each agent."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Ownership:
    """Either `bounds` or `owners` is given."""

    bounds: np.ndarray | None = None
    """Partition p owns the agents from `bounds[p]` up to `bounds[p + 1]`."""
    owners: np.ndarray | None = None
    """Every agent's partition."""

    @classmethod
    def whole(cls, nodes: int) -> "Ownership":
        return cls(np.array([0, nodes]))

    @property
    def partitioner(self) -> str:
        return "ranges" if self.owners is None else "metis"

    def owner_of(self, agents: np.ndarray) -> np.ndarray:
        if self.owners is not None:
            return self.owners[agents]
        assert self.bounds is not None
        return self.bounds[1:-1].astype(agents.dtype).searchsorted(agents, "right")
