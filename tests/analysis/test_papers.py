import importlib
from pathlib import Path

import polars as pl
import pytest

PAPERS = Path(__file__).parents[2] / "analysis" / "papers"


@pytest.fixture
def papers(monkeypatch):
    monkeypatch.syspath_prepend(PAPERS)
    return importlib.import_module


def test_every_figure_is_drawn_and_every_claim_judged(papers, tmp_path):
    papers("figures").draw(tmp_path, replicates=2)
    assert len(list((tmp_path / "figures").glob("*.png"))) == 14
    summaries = {
        path.parent.name: pl.read_parquet(path) for path in tmp_path.glob("studies/*/summary.parquet")
    }
    assert {*summaries, "learning", "one-agent"} == {path.stem for path in (PAPERS / "studies").iterdir()}
    assert (
        summaries["bots"].height
        == summaries["rewiring"].height
        == summaries["debunkers-map"].height
        == 15 * 15
    )

    verdicts = papers("verdicts")
    run = papers("experiments").Experiments(tmp_path / "studies", overrides={"sweep.replicates": 2})
    found = {test: test(run)[0] for test in verdicts.CLAIMS.values()}
    assert found[verdicts.consensus] == found[verdicts.collapse] == verdicts.HOLDS
    assert found[verdicts.rewiring_helps] == verdicts.FAILS
