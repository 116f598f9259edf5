"""A sweep's rows, in its result folder or in memory. A batch counts once its file in runs/ exists."""

import secrets
from collections import defaultdict

import numpy as np
import polars as pl

from distsim.beliefs.tables import MEASURES
from distsim.errors import InputError
from distsim.jobs.folder import ResultFolder
from distsim.sweeps.batches import Failure, Outcome
from distsim.sweeps.ledger import Ledger
from distsim.sweeps.study import Study

RUNS, FAILURES = "runs", "failures"
_CURVES = "curve_sums"
_FAILURE_SCHEMA = {"replicate": pl.Int64, "seed": pl.Int64, "cause": pl.String}


class Store:
    def __init__(self, ledger: Ledger, folder: ResultFolder | None) -> None:
        self._ledger, self._folder = ledger, folder
        self.in_memory: dict[str, list[pl.DataFrame]] = defaultdict(list)
        self.first_failure: Failure | None = None

    def add(self, outcome: Outcome) -> None:
        name = f"{secrets.token_hex(8)}.parquet"
        if outcome.curves and self._folder:
            points, sums = zip(*outcome.curves, strict=True)
            flat = pl.Series("sums", [pl.Series(piece.ravel()) for piece in sums])
            self._write(_CURVES, name, list(points), flat.to_frame())
        if len(outcome.points):
            columns = {"replicate": outcome.replicates, "seed": outcome.seeds}
            columns |= dict(zip(MEASURES, outcome.measures.T, strict=True))
            self._write(RUNS, name, outcome.points, pl.DataFrame(columns))
        if failures := outcome.failures:
            self.first_failure = self.first_failure or failures[0]
            table = pl.DataFrame([failure[1:4] for failure in failures], _FAILURE_SCHEMA, orient="row")
            self._write(FAILURES, name, [failure.point for failure in failures], table)

    def restore(self) -> None:
        """Enter the folder's runs in the ledger, a file at a time. Those that failed will be tried again."""
        folder, labels = self._folder, self._ledger.study.labels
        assert folder
        numbers = {row: point for point, row in enumerate(labels.iter_rows())}

        def read(name: str) -> tuple[pl.DataFrame, list[int]]:
            try:
                table = pl.read_parquet(folder.read_bytes(name))
            except (FileNotFoundError, pl.exceptions.PolarsError):
                raise InputError(
                    f"{folder}/{name} is damaged. Delete {RUNS}/{name.split('/')[1]}, and the same "
                    "command makes those runs again."
                ) from None
            rows = table.select(labels.columns).iter_rows()
            return table, [numbers[row] for row in rows] if labels.width else [0] * table.height

        batches, sweep = folder.names(RUNS), self._ledger.study.sweep
        for stale in (FAILURES, *(f"{name}.parquet" for name in ("summary", "trajectories", "histograms"))):
            folder.remove(stale)
        for orphan in set(folder.names(_CURVES)) - set(batches):
            folder.remove(f"{_CURVES}/{orphan}")
        for name in batches:
            runs, points = read(f"{RUNS}/{name}")
            replicates, seeds = runs["replicate"].to_numpy(), runs["seed"].to_numpy()
            outcome = Outcome(np.array(points), replicates, seeds, runs.select(MEASURES).to_numpy())
            if sweep.trajectories or sweep.histogram_bins:
                sums, points = read(f"{_CURVES}/{name}")
                outcome.curves = [
                    (point, flat.to_numpy().reshape(2, -1))
                    for point, flat in zip(points, sums["sums"], strict=True)
                ]
            self._ledger.add(outcome)

    def _write(self, kind: str, name: str, points: np.ndarray | list[int], table: pl.DataFrame) -> None:
        table = self._ledger.labelled(points, table)
        if self._folder:
            self._folder.write_table(f"{kind}/{name}", table)
        else:
            self.in_memory[kind].append(table)


def holds_only_runs_of(folder: ResultFolder, study: Study) -> bool:
    """Whether each run in the folder is one of this study's points and replicates."""
    runs, labels = folder.scan(f"{RUNS}/*.parquet"), study.labels
    if dict(runs.drop("replicate", "seed", *MEASURES).collect_schema()) != dict(labels.schema):
        return False
    if runs.select(pl.max("replicate")).collect().item() >= study.sweep.most_replicates:
        return False
    if not labels.width:
        return True
    return set(runs.select(labels.columns).unique().collect().iter_rows()) <= set(labels.iter_rows())
