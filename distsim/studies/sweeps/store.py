"""A sweep's rows, in its result folder or in memory.

A batch counts once its file in runs/ exists. That file and the one of its curves are named by their hash.
"""

import io
from base64 import b64decode, b64encode
from collections import defaultdict
from contextlib import suppress

import numpy as np
import polars as pl
import xxhash

from distsim.jobs.folder import ResultFolder
from distsim.scenarios.settling import STATISTICS
from distsim.studies.sweeps.batches import FailedRun, FinishedBatch
from distsim.studies.sweeps.curves import widened
from distsim.studies.sweeps.result import SweepResult
from distsim.studies.sweeps.run_totals import RunTotals
from distsim.studies.sweeps.study import Study

RUNS, FAILURES = "runs", "failures"
_CURVES = "curve_sums"
_FAILURE_SCHEMA = {"replicate": pl.Int64, "seed": pl.Int64, "cause": pl.String}
_FORMAT_1_NAME = len("0123456789abcdef.parquet")  # random, and no hash


class BatchStore:
    def __init__(self, totals: RunTotals, folder: ResultFolder | None) -> None:
        self._totals, self._folder = totals, folder
        self.in_memory: dict[str, list[pl.DataFrame]] = defaultdict(list)
        self.first_failure: FailedRun | None = None

    def add(self, outcome: FinishedBatch) -> None:
        tables, labelled = {}, self._totals.labelled
        if outcome.curves and self._folder:
            points, sums = zip(*outcome.curves, strict=True)
            flat = pl.Series("sums", [pl.Series(piece.ravel()) for piece in sums])
            tables[_CURVES] = labelled(list(points), flat.to_frame())
        if len(outcome.points):
            columns = {"replicate": outcome.replicates, "seed": outcome.seeds}
            columns |= dict(zip(self._totals.study.measures, outcome.measures.T, strict=True))
            tables[RUNS] = labelled(outcome.points, pl.DataFrame(columns, nan_to_null=True))
            self._write(tables, outcome.movements)
        if failures := outcome.failures:
            self.first_failure = self.first_failure or failures[0]
            table = pl.DataFrame([failure[1:4] for failure in failures], _FAILURE_SCHEMA, orient="row")
            self._write({FAILURES: labelled([failure.point for failure in failures], table)})

    def restore(self) -> int:
        """Enter the folder's sound batches in the totals, and count their runs. The others are made again."""
        if not (folder := self._folder):
            return 0
        folder.remove(FAILURES)
        study = self._totals.study
        numbers = {row: point for point, row in enumerate(study.labels.iter_rows())}

        def points_of(table: pl.DataFrame) -> list[int]:
            rows = table.select(study.labels.columns).iter_rows()
            return [numbers[row] for row in rows] if study.labels.width else [0] * table.height

        for name in _batch_names(folder):
            tables, movements = _read(folder, name, study)
            renamed = {kind: study.relabelled(table) for kind, table in tables.items()}
            if tables:
                renamed[RUNS], movements = _with_measures(renamed[RUNS], movements, study)
            if not tables or not renamed[RUNS].equals(tables[RUNS]):
                folder.remove(f"{RUNS}/{name}")
                folder.remove(f"{_CURVES}/{name}")
                if not tables:
                    continue
                self._write(renamed, movements)
            runs, sums = renamed[RUNS], renamed.get(_CURVES)
            columns = (
                runs["replicate"].to_numpy(),
                runs["seed"].to_numpy(),
                runs.select(study.measures).to_numpy(),
            )
            outcome = FinishedBatch(np.array(points_of(runs)), *columns, movements)
            if sums is not None:
                for point, flat in zip(points_of(sums), sums["sums"], strict=True):
                    own, bins = study.points[point], study.sweep.histogram_bins
                    curves = widened(flat.to_numpy().reshape(2, -1), own.ticks, len(own.measures), bins)
                    outcome.curves.append((point, curves))
            self._totals.add(outcome)
        return sum(point.count for point in self._totals.by_point)

    def _write(self, tables: dict[str, pl.DataFrame], movements: np.ndarray | None = None) -> None:
        # Beside the columns, so that the batches of every version still read as one table.
        metadata = None if movements is None else {"movements": b64encode(movements.tobytes()).decode()}
        files = {}
        for kind, table in tables.items():
            if self._folder:
                table.write_parquet(stream := io.BytesIO(), metadata=metadata if kind == RUNS else None)
                files[kind] = stream.getvalue()
            else:
                self.in_memory[kind].append(table)
        for kind, data in files.items() if self._folder else ():
            self._folder.write_bytes(f"{kind}/{_name(files)}", data)  # type: ignore[union-attr]


def holds_only_runs_of(folder: ResultFolder, study: Study) -> bool:
    """Whether each run in the folder is one of this study's. The summary speaks for those that are lost."""
    labels = set(study.labels.iter_rows())

    def fits(table: pl.DataFrame, column: str, count: pl.Expr) -> bool:
        own = study.relabelled(table.select(table.columns[: table.get_column_index(column)]))
        return (
            dict(own.schema) == dict(study.labels.schema)
            and table.select(count.max()).item() <= study.sweep.most_replicates
            and (not own.width or set(own.select(study.labels.columns).unique().iter_rows()) <= labels)
        )

    with suppress(FileNotFoundError, pl.exceptions.PolarsError):
        if not fits(
            pl.read_parquet(folder.read_bytes(SweepResult.points.path)), "replicates", pl.col("replicates")
        ):
            return False
    batches = (_read(folder, name, study)[0] for name in _batch_names(folder))
    return all(fits(batch[RUNS], "replicate", pl.col("replicate") + 1) for batch in batches if batch)


def _batch_names(folder: ResultFolder) -> list[str]:
    return sorted(
        {file.partition("/")[2] for file in SweepResult.files_in(folder) if file.startswith((RUNS, _CURVES))}
    )


def _read(folder: ResultFolder, name: str, study: Study) -> tuple[dict[str, pl.DataFrame], np.ndarray | None]:
    """A batch's tables, or none if any of it is lost or damaged."""
    kinds = [_CURVES] * bool(study.sweep.trajectories or study.sweep.histogram_bins) + [RUNS]
    with suppress(FileNotFoundError, pl.exceptions.PolarsError):
        files = {kind: folder.read_bytes(f"{kind}/{name}") for kind in kinds}
        if name == _name(files) or len(name) == _FORMAT_1_NAME:
            text = pl.read_parquet_metadata(io.BytesIO(files[RUNS])).get("movements")
            tables = {kind: pl.read_parquet(data) for kind, data in files.items()}
            shape = tables[RUNS].height, STATISTICS, -1
            return tables, np.frombuffer(b64decode(text), np.float32).reshape(shape) if text else None
    return {}, None


def _with_measures(
    runs: pl.DataFrame, movements: np.ndarray | None, study: Study
) -> tuple[pl.DataFrame, np.ndarray | None]:
    """A stored batch with the study's measures, since all batches must read as one table.

    It lacks those that came with a later version, or with the models of new points.
    """
    first = runs.get_column_index("seed") + 1
    stored = runs.columns[first:]
    if movements is not None:
        places = [stored.index(name) if name in stored else -1 for name in study.measures]
        movements = np.pad(movements, [(0, 0), (0, 0), (0, 1)], constant_values=np.nan)[..., places]
    measures = [name if name in stored else pl.lit(None, pl.Float64).alias(name) for name in study.measures]
    return runs.select(*runs.columns[:first], *measures), movements


def _name(files: dict[str, bytes]) -> str:
    return f"{xxhash.xxh3_128_hexdigest(b''.join(files.values()))}.parquet"
