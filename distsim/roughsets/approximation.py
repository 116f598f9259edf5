"""Lower and upper approximations of each class, as memberships of a table's points."""

import numpy as np

from distsim.roughsets.metrics import space_of
from distsim.roughsets.model import RoughModel
from distsim.roughsets.neighbours import distances_to_classes
from distsim.roughsets.table import DecisionTable


class Approximation:
    """A table under a model. For rs and prs, the table's numeric columns are levels already."""

    def __init__(self, table: DecisionTable, model: RoughModel, address: str | None = None) -> None:
        self.table, self.model = table, model
        if model.is_binned:
            return
        self.space = space_of(table.points, model)
        self._is_member = [table.members(index) > 0 for index in range(len(table.classes))]
        search = self.space.metric, self.space.reach, model.scale
        if search not in table.distances:
            table.distances[search] = distances_to_classes(self.space, self._is_member, address)
        self._to_class = table.distances[search]
        # Each point's distance to the nearest row of another class: zero where classes meet.
        self.to_rival = np.full(len(table.points), self.space.reach)
        classes_here = np.zeros(len(table.points), np.int32)
        for distances, members in zip(self._to_class, self._is_member, strict=True):
            np.minimum(self.to_rival, distances + members * self.space.reach, out=self.to_rival)
            classes_here += members
        self.to_rival[classes_here > 1] = 0

    def memberships(self, index: int, points: slice = slice(None)) -> tuple[np.ndarray, np.ndarray]:
        """Lower and upper memberships in one class: booleans, or floats under a fuzzy model."""
        model = self.model
        if model.is_binned:
            share = self.table.members(index)[points] / self.table.sizes[points]
            return share >= (model.alpha if model.name == "prs" else 1), share > model.beta
        to_outsider = self.to_rival[points] * self._is_member[index][points]
        to_member = self._to_class[index, points]
        if not model.is_fuzzy:
            return to_outsider >= self.space.reach, to_member < self.space.reach
        if model.t_norm == "min":
            return np.maximum(to_outsider, model.alpha), 1 - np.maximum(to_member, model.alpha)
        return np.minimum(to_outsider + model.alpha, 1), np.maximum(1 - model.alpha - to_member, 0)

    def regions(self, index: int, points: slice = slice(None)) -> tuple[np.ndarray, np.ndarray]:
        """Memberships in a class's core and boundary. FVPRS can put lower above upper, hence the minimum."""
        lower, upper = self.memberships(index, points)
        if not self.model.is_fuzzy:
            return lower, upper & ~lower
        core = np.minimum(lower, upper)
        return core, upper - core

    def dependency(self) -> float:
        """The share of rows in the positive region: how far the conditions decide the class."""
        positive = np.zeros(len(self.table.points))
        for index in range(len(self.table.classes)):
            np.maximum(positive, self.memberships(index)[0], out=positive)
        return float((positive * self.table.sizes).sum() / self.table.sizes.sum())
