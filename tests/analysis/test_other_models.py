import importlib
from pathlib import Path

import pytest


@pytest.fixture
def study(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "analysis")
    return importlib.import_module("other_models")


def test_claims_are_judged_only_where_they_have_a_meaning(study, tmp_path):
    learning, cascade = (
        study.judge(study.experiments_under(study.MODELS[model], tmp_path, replicates=3))
        for model in ("Social learning", "Cascade")
    )
    assert set(learning) == set(range(1, 17))
    assert set(learning) - set(cascade) == {5, 8, 9, 13, 15}
    assert learning[2][0].startswith("●")
    assert cascade[1] == ("●†", "truthfulness 1.0000")
    assert cascade[16][0] == "●†"
