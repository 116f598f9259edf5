"""Choose the way through memory by which voices reach their listeners. Every route gives the same bits."""

from enum import Enum

import numpy as np

from distsim.engine.aggregation.cache_blocking import ROW_BLOCK_SUMS
from distsim.graphs.halo import Halo


class Route(Enum):
    CACHED, PREFETCHED, CACHE_BLOCKED, PROPAGATION_BLOCKED, PUSHED = range(5)


# Sizes of all the voices that a partition hears, from which each route is the fastest.
_PREFETCHED_BYTES = 2**18
_CACHE_BLOCKED_BYTES = 6 * 2**20
_PROPAGATION_BLOCKED_BYTES = 24 * 2**20
_WIDEST_PROPAGATED_ROW = 8  # wider rows fill their cache lines anyway
_NEARBY_BYTES = 2**21
_FEWEST_LINKS_PUSHED = 5000


def choose_route(starts: np.ndarray, halo: Halo, width: int, may_sort: bool, may_push: bool) -> Route:
    links, size = len(halo.slots), halo.bounds[-1] * width * 4
    if may_push and links >= _FEWEST_LINKS_PUSHED:
        return Route.PUSHED
    if size < _PREFETCHED_BYTES:
        return Route.CACHED
    if size < _CACHE_BLOCKED_BYTES or not (may_sort and links):
        return Route.PREFETCHED
    sample = np.linspace(0, links - 1, 1000).astype(np.int64)
    rows = starts.searchsorted(sample, "right") - 1
    if np.median(np.abs(halo.slots[sample] - rows)) * width * 4 < _NEARBY_BYTES:
        return Route.PREFETCHED
    row_blocks = (len(starts) - 1) / ROW_BLOCK_SUMS
    copied_bytes_per_link = 20 + 6 * width  # measured; with cache blocking, each row block reads all voices
    if row_blocks >= 4 and size * row_blocks < copied_bytes_per_link * links:
        return Route.CACHE_BLOCKED
    is_worth_copying = size >= _PROPAGATION_BLOCKED_BYTES and width <= _WIDEST_PROPAGATED_ROW
    return Route.PROPAGATION_BLOCKED if is_worth_copying else Route.PREFETCHED


def is_allowed(route: Route, links: int, width: int, may_sort: bool, may_push: bool) -> bool:
    if route in (Route.CACHED, Route.PREFETCHED):
        return True
    is_too_wide = route == Route.PROPAGATION_BLOCKED and width > _WIDEST_PROPAGATED_ROW
    return links > 0 and not is_too_wide and (may_push if route == Route.PUSHED else may_sort)
