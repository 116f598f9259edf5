"""Edge lists whose sides are two kinds of thing, each numbered by itself, so that user 7 is not story 7."""

import re

import numpy as np

from distsim.graphs.reading.arcs import Arcs
from distsim.graphs.reading.ends import check_kinds, two_modes

_LEAST_SIDE = 10
_LEAST_RATIO = 1.25


def check_sides(arcs: Arcs, comments: str, has_names: bool) -> None:
    """Ask where the sides share numbers, and the comments or the numbers themselves suggest two modes.

    Without `has_names`, the last comment may name the columns.
    """
    if not arcs.ids.dtype.is_integer() or not len(arcs.listeners):
        return
    sides = arcs.listeners, arcs.speakers
    said = re.search(r"(?<!non-)(?<!not )\b(bipartite|(two|2)-mode)\b", comments)
    if said and np.isin(*sides).any():
        raise two_modes(arcs.name, f"its comments say {said[0]!r}, and its sides share ids")
    if not has_names and 2 <= len(names := re.findall(r"\w+", comments.rpartition("\n")[2])) <= 4:
        check_kinds(arcs.name, *names[:2])
    sizes = [int(side.max()) + 1 for side in sides]
    few, many = sorted(sizes)
    is_counted = arcs.ids[0] in (0, 1) and arcs.ids[-1] <= many
    are_apart = is_counted and few >= _LEAST_SIDE and many >= _LEAST_RATIO * few
    if are_apart and all(np.bincount(side).all() for side in sides) and _meet_by_chance(arcs, few):
        raise two_modes(arcs.name, f"each side is numbered by itself, with {sizes[0]:,} and {sizes[1]:,} ids")


def _meet_by_chance(arcs: Arcs, shared: int) -> bool:
    """Whether equal numbers are linked, and links returned, about as often as any two numbers are linked.

    Accounts link to themselves never or often, and return links far more often than that.
    """
    inside = (arcs.listeners < shared) & (arcs.speakers < shared)
    listeners, speakers = (ends[inside].astype(np.uint64) for ends in (arcs.listeners, arcs.speakers))
    loops = len(np.unique(listeners[listeners == speakers]))
    if not loops or not ((listeners < speakers).any() and (listeners > speakers).any()):
        return False
    links = np.unique(listeners * shared + speakers)
    returned = np.isin(links % shared * shared + links // shared, links).sum() - loops
    density = len(links) / shared**2
    return bool(loops <= 3 * density * shared + 3 and returned <= min(3 * density, 0.9) * len(links) + 4)
