"""Tell apart rings that only a few accounts hold together."""

import numpy as np

from distsim.sharelogs.coordination.bursts import Bursts
from distsim.sharelogs.coordination.pairs import Odds
from distsim.sharelogs.coordination.timeline import Timeline

_THIN = 0.25  # the most that two rings meet each other, as a part of how much each meets itself
_SAMPLE = 600


def separate(line: Timeline, odds: Odds, members: np.ndarray) -> list[np.ndarray]:
    """Cut the group where the graph of who met whom is thinnest, for as long as that is thin."""
    if len(members) < 6:
        return [members]
    visits = Bursts.of(line, odds, members).visits(members)
    visits = visits[visits.gap <= line.within]
    if not len(visits.who):
        return [members]
    present = np.zeros((len(members), visits.burst.max() + 1), np.float32)
    present[visits.who, visits.burst] = 1
    step = -(-len(members) // _SAMPLE)
    met = (present @ present[::step].T).astype(float)
    # Two rings may cross on an object or two, so meeting less often than is usual counts for little.
    met = np.minimum(met / np.quantile(met[met > 0], 0.75), 1) ** 2 if met.any() else met
    scale = np.maximum(met[::step].sum(axis=1), 1) ** -0.5
    # The Fiedler vector of a sample, with the trivial one taken out, places the others by whom they met.
    trivial = 1 / scale / np.linalg.norm(1 / scale)
    vector = np.linalg.eigh(met[::step] * np.outer(scale, scale) - np.outer(trivial, trivial))[1][:, -1]
    vector *= np.sign(vector[np.abs(vector).round(9).argmax()])
    side = (met @ (vector * scale)).round(9) > 0
    if min(side[::step].sum(), (~side[::step]).sum()) < 3:
        return [members]

    def density(rows: np.ndarray, columns: np.ndarray) -> float:
        return met[np.ix_(rows, columns[::step])].mean()

    if density(side, ~side) >= _THIN * min(density(side, side), density(~side, ~side)):
        return [members]
    return [*separate(line, odds, members[side]), *separate(line, odds, members[~side])]
