"""How much better a window's fake stories are characterised than its real ones, and whether by chance.

Each labelling of the stories is one bit, so one pass over the neighbours serves a thousand of them.
"""

import numpy as np

from distsim.machine import cores, in_threads
from distsim.roughsets.metrics import MARGIN, space_of
from distsim.roughsets.model import RoughModel
from distsim.roughsets.table import DecisionTable

_WORDS = 16
_QUERIES = 128


def weigh_contrast(
    table: DecisionTable, model: RoughModel, shuffles: int, random: np.random.Generator
) -> tuple[float, float, float]:
    """The fake and the real milestone value, and the p-value of their difference. NaN if a label is absent.

    `table` has a cell for each story, of class 2 * topic + is_fake. Labels are shuffled within each topic.
    """
    order = np.argsort(table.cell_points, kind="stable")
    topics, is_fake = np.divmod(table.classes.to_numpy()[table.cell_classes[order]], 2)
    coordinates, _, reach = space_of(table.points, model)
    places = coordinates[table.cell_points[order]]
    by_topic = [np.flatnonzero(topics == topic) for topic in np.unique(topics)]

    def draw(generator: np.random.Generator) -> np.ndarray:
        """A word of 64 labellings for each story."""
        labellings = np.empty((len(places), 64), bool)
        for stories in by_topic:
            labellings[stories] = generator.permuted(np.tile(is_fake[stories], (64, 1)), axis=1).T
        return np.packbits(labellings, axis=1).view(np.uint64)

    generators, values = random.spawn(1 + shuffles // 64), []
    for first in range(0, len(generators), _WORDS):
        words = np.hstack(in_threads(draw, generators[first : first + _WORDS], cores()))
        if first == 0:  # the very first labelling is the true one
            words.view(np.uint8)[:, 0] = words.view(np.uint8)[:, 0] & 127 | is_fake << 7
        values.append(_milestone_values(places, by_topic, words, reach))
    fake, real = np.hstack(values)[:, : shuffles + 1]
    contrast = fake[0] - real[0]
    if np.isnan(contrast):
        return fake[0], real[0], np.nan
    as_extreme = np.mean(np.sign(contrast) * (fake - real) >= abs(contrast) - MARGIN)
    return fake[0], real[0], min(1.0, 2 * as_extreme)  # doubled, as the rule announces either direction


def _milestone_values(
    places: np.ndarray, by_topic: list[np.ndarray], fake: np.ndarray, reach: float
) -> np.ndarray:
    """For fake and real, and each labelling: |lower| / |upper|, both summed over the topics."""
    labels = np.stack([fake, ~fake], axis=1)
    upper, near_own_topic = np.zeros((2, 64 * fake.shape[1])), np.empty_like(labels)
    topics_near = np.zeros(len(places), np.int64)
    for stories in by_topic:
        near = _labels_near(places, places[stories], labels[stories], reach)
        is_near = near.any(axis=(1, 2))
        upper += _count(near[is_near])
        topics_near += is_near
        near_own_topic[stories] = near[stories]
    lower = _count(~near_own_topic[topics_near == 1])[::-1]  # surely fake is: with no real story near
    return lower / np.where(upper > 0, upper, np.nan)


def _count(bits: np.ndarray) -> np.ndarray:
    return np.unpackbits(bits.view(np.uint8), axis=2).sum(axis=0, dtype=np.uint32)


def _labels_near(queries: np.ndarray, targets: np.ndarray, labels: np.ndarray, reach: float) -> np.ndarray:
    """For each query, the union of the bits of the targets in reach. Both are sorted on the first axis."""
    near, radius = np.zeros((len(queries), *labels.shape[1:]), np.uint64), 1.001 * np.sqrt(reach)

    def sweep(block: np.ndarray) -> None:
        ends = queries[block[0], 0] - radius, queries[block[-1], 0] + radius
        start, stop = (
            np.searchsorted(targets[:, 0], ends[0]),
            np.searchsorted(targets[:, 0], ends[1], "right"),
        )
        # In a crowd, a few targets bring both labels under every labelling, and the rest add nothing.
        stride = 4 ** max(0, int(stop - start).bit_length() // 2 - 4)
        while stride and len(block):
            some = np.arange(start, stop, stride)
            across, along = (queries[block, axis, None] - targets[some, axis] for axis in (0, 1))
            rows, columns = np.nonzero(across * across + along * along < reach)
            firsts = np.flatnonzero(np.diff(rows, prepend=-1))
            near[block[rows[firsts]]] |= np.bitwise_or.reduceat(labels[some[columns]], firsts)
            block, stride = block[(~near[block]).any(axis=(1, 2))], stride // 4

    in_threads(sweep, np.array_split(np.arange(len(queries)), 1 + len(queries) // _QUERIES), cores())
    return near
