import numpy as np
import pytest
from typer.testing import CliRunner

import distsim
from distsim.cli import app
from distsim.errors import InputError
from distsim.studies.planning import tipping
from distsim.studies.sweeps import batches

SHARE = "conspirators.fraction"
SCENARIO = {"ticks": 20, "graph": {"nodes": 40, "mean_degree": 6}}


def test_it_lies_where_a_full_sweep_crosses():
    found = distsim.tipping(SCENARIO, key=SHARE, between=(0, 0.5), level=0.4, replicates=64)
    table = {"replicates": 64, "vary": {SHARE: {"from": 0.05, "to": 0.2, "steps": 7}}}
    curve = distsim.sweep(SCENARIO | {"sweep": table}).points.reverse()
    assert found.value == pytest.approx(np.interp(0.4, curve["truthfulness"], curve[SHARE]))
    assert found.interval[0] < found.value < found.interval[1] <= found.interval[0] + 0.051
    assert found.points["replicates"].min() == 32


def test_the_interval_covers_a_known_crossing_as_often_as_it_says(monkeypatch):
    class Run:
        def __init__(self, scenario, seed, *_, **__):
            noise = (seed % 1001 - 500) / 2500
            self.measures = lambda _: np.full((1, 4), 0.3 + 0.4 * scenario.signals.strength + noise)

    monkeypatch.setattr(batches, "run_replicate", Run)
    options = {
        "key": "signals.strength",
        "between": (0, 1),
        "replicates": 32,
        "confidence": 0.8,
        "threads": 1,
    }
    found = [distsim.tipping({"ticks": 1, "seed": seed}, step=0.004, **options) for seed in range(60)]
    assert 40 <= sum(low <= 0.5 <= high for low, high in (one.interval for one in found)) <= 56
    assert np.mean([one.value for one in found]) == pytest.approx(0.5, abs=0.02)
    assert found[0].summary["direction"] == "rises"


def test_a_whole_number_key_is_searched_in_whole_numbers():
    found = distsim.tipping(SCENARIO, key="ticks", between=(1, 40), level=0.9, replicates=32)
    assert found.points["ticks"].dtype.is_integer() and 1 < found.interval[0] < found.interval[1] < 40


def test_the_command_resumes_to_the_same_answer(tmp_path, monkeypatch):
    command = ["tipping", "--key", SHARE, "--between", "0", "0.5", "--replicates", "32"]
    command += ["--set", "graph.nodes=40", "--set", "ticks=20"]
    expected = CliRunner().invoke(app, command).stdout
    values, run = [], tipping._Curve._run

    def stop_at_the_fourth(self, value):
        values.append(value)
        return 1 / 0 if len(values) == 4 else run(self, value)

    monkeypatch.setattr(tipping._Curve, "_run", stop_at_the_fourth)
    outputs = [CliRunner().invoke(app, [*command, "--out", str(tmp_path)]).stdout for _ in range(3)]
    assert outputs == ["", expected, expected] and "falls through 0.5" in expected
    assert len(values) == len(set(values)) + 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"key": SHARE, "between": (0.4, 0.5)}, "on the same side of 0.5"),
        ({"key": SHARE, "between": (0.5, 0.1)}, "upwards"),
        ({"key": SHARE, "between": (0, 1)}, "No regular agent"),
        ({"key": "conspirators.fractoin", "between": (0, 1)}, "Did you mean"),
        ({"key": "graph.kind", "between": (0, 1)}, "not a number"),
        ({"key": "ticks", "between": (1, 2.5)}, "whole numbers"),
        ({"key": SHARE, "between": (0, 0.5), "level": 50}, "level = 50"),
    ],
)
def test_a_search_that_cannot_work_says_why(options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        distsim.tipping(SCENARIO, out=tmp_path, **options)
    assert not (tmp_path / "run.json").exists()
