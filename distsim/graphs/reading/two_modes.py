"""Edge lists whose sides are two kinds of thing, each numbered by itself, so that user 7 is not story 7."""

import re

import numpy as np

from distsim.graphs.reading.arcs import Arcs
from distsim.graphs.reading.ends import check_kinds, two_modes

_LEAST_SIDE = 10
_LEAST_RATIO = 1.25


def check_sides(arcs: Arcs, comments: str) -> None:
    """Ask where the sides share numbers, and the comments or the numbers themselves suggest two modes."""
    if not arcs.ids.dtype.is_integer() or not len(arcs.listeners):
        return
    listens, speaks = np.zeros((2, len(arcs.ids)), bool)
    listens[arcs.listeners] = speaks[arcs.speakers] = True
    if not (listens & speaks).any():
        return
    if said := re.search(r"(?<!non-)(?<!not )\b(bipartite|(two|2)-mode)\b", comments):
        raise two_modes(arcs.name, f"its comments say {said[0]!r}, and its sides share ids")
    if len(names := re.findall(r"\w+", comments.rpartition("\n")[2])) in (2, 3, 4):
        check_kinds(arcs.name, *names[:2])
    few, many = sorted(int(side.sum()) for side in (listens, speaks))
    is_counted = arcs.ids[0] in (0, 1) and arcs.ids[-1] <= many == len(arcs.ids)
    are_apart = few >= _LEAST_SIDE and many >= _LEAST_RATIO * few and (listens & speaks)[:few].all()
    if is_counted and are_apart and _meet_by_chance(arcs, few):
        raise two_modes(
            arcs.name, f"each side is numbered by itself, with {listens.sum():,} and {speaks.sum():,} ids"
        )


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
