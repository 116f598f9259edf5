"""What every generator provides."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from distsim.graphs.building import Links


class Source(NamedTuple):
    draw: Callable[[int, int], Links]
    """The links that the nodes from start to stop make. Those that miss the wanted rows may be left out."""
    first: int = 0
    """No earlier node makes a link that touches the wanted rows."""
    grain: int = 1
    """Spans start at multiples of this."""
    in_order: bool = False
    """Links come so that every row fills in ascending order."""


def as_links(ends: np.ndarray, count: int) -> Links:
    """The first `count` columns of a two-row array."""
    ends.setflags(write=False)
    return Links(ends[0, :count], ends[1, :count])
