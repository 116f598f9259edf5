"""Cut the runs that are missing into batches: long enough to hide their overhead, and short near the end."""

import time
from collections.abc import Callable, Iterator

from distsim.studies.sweeps.batches import FinishedBatch, PointReplicates
from distsim.studies.sweeps.study import Study

_SHORTEST, _USUAL, _LONGEST = 0.02, 0.5, 30.0  # seconds
_BATCHES_PER_SECOND = 20  # what the driver can write without holding the workers up


class Schedule:
    def __init__(self, study: Study) -> None:
        self._study, self._started = study, time.monotonic()
        self._work_per_second: float | None = None
        self.work_left = 0.0

    @property
    def seconds_left(self) -> float:
        """On one core, for the runs that are in no batch yet."""
        return self.work_left / (self._work_per_second or 1e9)

    def observe(self, batch: list[PointReplicates], outcome: FinishedBatch) -> None:
        if len(outcome.points):
            work = sum(self._study.points[span.point].work * len(span.replicates) for span in batch)
            self._work_per_second = work / outcome.seconds

    def batches(
        self, missing: list[tuple[int, range]], workers: Callable[[], int]
    ) -> Iterator[list[PointReplicates]]:
        """Each batch is sized when it is asked for, by the speed that was seen last."""
        points = self._study.points
        self.work_left = sum(points[point].work * len(replicates) for point, replicates in missing)
        batch: list[PointReplicates] = []
        room = 0.0
        for point, replicates in missing:
            work = points[point].work
            while replicates:
                if not batch:
                    room = self._batch_seconds(workers()) * (self._work_per_second or 1e9)
                if taken := replicates[: max(int(room / work), not batch)]:
                    batch.append(PointReplicates(point, points[point].values, taken))
                    replicates = replicates[len(taken) :]
                    room -= work * len(taken)
                    self.work_left -= work * len(taken)
                if replicates:
                    yield batch
                    batch = []
        if batch:
            yield batch

    def _batch_seconds(self, workers: int) -> float:
        if self._work_per_second is None:
            return _SHORTEST
        # Long sweeps take longer batches, so that they do not leave a million files.
        usual = max(_USUAL, workers / _BATCHES_PER_SECOND, (time.monotonic() - self._started) / 100)
        fair_share = self.seconds_left / (3 * workers) if workers > 1 else usual
        return max(_SHORTEST, min(usual, fair_share, _LONGEST))
