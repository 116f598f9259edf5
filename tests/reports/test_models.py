"""The page of a simulation, under every model."""

import pytest

import distsim
from distsim.models.catalogue import MODELS
from distsim.reports.standins import StandIns


@pytest.mark.parametrize("model", MODELS)
def test_every_model_has_a_page(model):
    scenario = {"model.name": model, "ticks": 12, "conspirators.fraction": 0.1, "unfollowing.rate": 0.2}
    scenario |= {"graph": {"kind": "block-model", "nodes": 60, "blocks": [30, 28, 2], "mean_degree": 5}}
    result = distsim.start(scenario | {"record.by": "block"}).advance(3).remove([5, 6]).advance().result()
    content = result.content(StandIns())
    assert [chart.name for chart in content.charts] == ["measures", "groups", "beliefs", "degree", "network"]
    assert "2 largest of 3" in content.charts[1].caption
    page = result._repr_html_()
    assert f"{result.summary['truthfulness']:.1%}" in page and "2 accounts removed" in page
    assert f"under {model}." in page
    assert ("untouched in" in page) == (model in ("cascade", "threshold"))
