"""Sweeps that were stored before there was polarisation open, resume and grow."""

import shutil
from pathlib import Path

import polars as pl
import pytest

import distsim
from tests.jobs.stored import jobs

FOLDERS = {1: jobs.HERE / "format-1", 2: Path(__file__).parent / "format-2"}
NEW = pl.selectors.starts_with("polarisation")


@pytest.mark.parametrize("version", FOLDERS)
def test_a_finished_sweep_opens_as_it_was(version, tmp_path, made):
    folder = shutil.copytree(FOLDERS[version] / "sweep", tmp_path / "sweep")
    result = distsim.sweep(jobs.curves(), out=folder)
    assert not made and result.measures == ["truthfulness", "public_truthfulness", "dissonance"]
    assert "dissonance peaks" in distsim.report(folder).finding


@pytest.mark.parametrize(("name", "kept"), [("sweep", 6), ("sweep-stopped", 2)])
@pytest.mark.parametrize("version", FOLDERS)
def test_polarisation_is_null_at_points_with_older_runs(version, name, kept, tmp_path, made):
    folder = shutil.copytree(FOLDERS[version] / name, tmp_path / name)
    for replicates in (4, 5):  # the second time, old and new batches are both stored
        larger = jobs.study({"bots.fraction": [0, 0.2, 0.3]}, replicates, trajectories=True, histogram_bins=3)
        result = distsim.sweep(larger, out=folder, threads=1)
    assert len(made) == 15 - kept
    fresh, runs = distsim.sweep(larger, threads=1), pl.read_parquet(folder / "runs" / "*.parquet")
    is_old = pl.col("bots.fraction").is_in(
        runs.filter(pl.col("polarisation").is_null())["bots.fraction"].implode()
    )
    assert runs["polarisation"].null_count() == kept
    assert result.runs.drop(NEW).equals(fresh.runs.drop(NEW)) and result.histograms.equals(fresh.histograms)
    for table in ("points", "trajectories"):
        expected = getattr(fresh, table).with_columns(pl.when(~is_old).then(NEW).name.keep())
        assert getattr(result, table).equals(expected)
    assert version == 1 or result.summary["moving"] == fresh.summary["moving"]
