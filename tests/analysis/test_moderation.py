import importlib
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import distsim


@pytest.fixture
def study(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "analysis")
    return importlib.import_module("moderation")


def test_the_policy_waits_until_an_account_has_spoken_and_the_removed_count_as_deceived(study):
    """A certain cascade down the chain 0 → 1 → … → 9, in which later accounts rank first."""
    scenario = {
        "ticks": 20,
        "model": {"name": "cascade", "transmission": 1, "recovery": 0},
        "conspirators": {"nodes": [0]},
        "graph": {"directed": True},
    }
    start = distsim.start(scenario, graph=pl.DataFrame({"source": range(1, 10), "target": range(9)}))
    regular = pl.Series(range(1, 10))
    # After tick 1, account 1 is converted but has not spoken, so the policy takes account 0, too late.
    late = study.play(start, study.reacting(np.arange(10)[::-1], start), budget=1, rounds=1)
    assert study.score(late, regular).row(0) == (0, 0)
    cut = study.play(start, study.in_order(np.array([4])), budget=1, rounds=1)
    assert study.score(cut, regular).row(0) == (pytest.approx(5 / 9), 1)


def test_a_plan_beats_random_removals_in_the_table(study, tmp_path):
    listeners, speakers = np.random.default_rng(1).random((2, 3000))
    links = pl.DataFrame({"source": 300 * listeners, "target": 300 * speakers**3}).cast(pl.Int64).unique()
    links.write_parquet(tmp_path / "links.parquet")
    text = study.table(tmp_path / "links.parquet", 3, 2, ["Social learning", "Fast cascade"])
    cells = {name: rest for name, *rest in (line.strip("| ").split(" | ") for line in text.splitlines()[2:])}
    planned, random = (
        float(cells[name][0].split()[0]) for name in (study.PLAN, "Random conspirators, in rounds")
    )
    assert planned > random > 0
    assert [cell == "–" for cell in cells[study.BLOCKERS]] == [True, False]
