"""Settings, roles, the command line, and what bad input is told."""

import json
import subprocess
import sys

import networkx as nx
import numpy as np
import polars as pl
import pytest
from scipy import stats

import distsim
from distsim import InputError
from tests.engine.comparing import assert_identical, members_of


def command(*arguments, cwd):
    return subprocess.run(
        [sys.executable, "-m", "distsim", *arguments], cwd=cwd, capture_output=True, text=True
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"conspirators.fraction": 0.7, "bots.fraction": 0.4}, "more than 1"),
        ({"conspirators.fraction": 0.6, "bots.fraction": 0.4}, "No regular agent"),
        ({"conspirators.fraction": 1.2}, "conspirators.fraction = 1.2"),
        ({"conspirators.fraction": float("nan")}, "conspirators.fraction"),
        ({"conspirator.fraction": 0.1}, "Did you mean 'conspirators'"),
        ({"graph.node": 5}, "Did you mean 'graph.nodes'"),
        ({"campaigns.spring.strat": 5}, "Did you mean 'campaigns.spring.start'"),
        ({"pooling.rule": "lineer"}, "pooling.rule = 'lineer'.*'linear'"),
        ({"conspirators.nodes": [1000]}, "run from 0 to 999"),
        ({"conspirators.nodes": [4, 4]}, "twice"),
        ({"conspirators.nodes": [4], "bots.nodes": [4]}, "already has a role"),
        ({"conspirators.nodes": [4], "conspirators.fraction": 0.1}, "not both"),
        ({"conspirators.belief": [1, 0, 0, 0]}, "must be positive"),
        ({"conspirators.belief": [1, 1]}, "each of 4"),
        ({"conspirators.belief": 1}, "less than 1"),
        ({"truth.schedule": [[5, 9]]}, "from 1 to 4"),
        ({"truth.schedule": [[5, 1], [5, 2]]}, "must rise"),
        ({"signals.hypotheses": 1}, "signals.hypotheses"),
        ({"signals.tables": [[0.5, 0.5], [0.2, 0.2]]}, "sums to 0.4"),
        ({"signals.tables": [[0.5, 0.5], [1, 0]]}, "must be positive"),
        ({"signals.tables": [[0.5, 0.5], [1]]}, "equally many"),
        ({"signals.kind": "categorical"}, "signals.tables"),
        ({"signals.means": [[0, 0], [1, 1]], "signals.covariances": [[1, 2], [2, 1]]}, "positive definite"),
        ({"graph.nodes": 4_000_000_000}, "GB is free"),
        ({"ticks.more": 1, "ticks": 3}, "ticks"),
        ({"ticks": True}, "ticks"),
        ({"ticks": 0}, "ticks = 0"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        distsim.simulate({"ticks": 5}, overrides=settings)


def test_an_unknown_node_of_a_real_graph_is_named_and_leaves_no_job(tmp_path):
    with pytest.raises(InputError, match="'Nobody', which is not a node"):
        distsim.simulate(
            {"debunkers.nodes": ["Medici", "Nobody"]}, graph=nx.florentine_families_graph(), out=tmp_path
        )
    assert not (tmp_path / "run.json").exists()


def test_a_request_that_the_cluster_can_never_meet(embedded_ray):
    with pytest.raises(InputError, match="has room for"):
        distsim.simulate({"graph.nodes": 4_000_000_000}, address="local")
    with pytest.raises(InputError, match="has room for"):
        distsim.simulate(partitions=100_000)


def test_a_pickled_array_is_never_loaded(tmp_path):
    np.save(tmp_path / "tables.npy", np.array([{}], object), allow_pickle=True)
    with pytest.raises(InputError, match=r"signals\.tables"):
        distsim.simulate({"signals.tables": tmp_path / "tables.npy"})


def test_hypotheses_that_look_alike_are_pointed_out(capsys):
    distsim.simulate({"ticks": 1, "signals.tables": [[0.5, 0.5], [0.2, 0.8], [0.5, 0.5]]})
    assert "hypothesis 1 from hypothesis 3" in capsys.readouterr().err


def test_head_counts_are_exact_and_debunkers_move_nobody():
    scenario = {"ticks": 1, "graph.nodes": 1003, "conspirators.fraction": 0.12, "bots.fraction": 0.333}
    before = members_of(distsim.simulate(scenario).agents)
    after = members_of(distsim.simulate(scenario | {"debunkers.fraction": 0.5}).agents)
    assert {key: len(rows) for key, rows in after.items()} == {
        "conspirators": 120,
        "bots": 334,
        "debunkers": 502,
    }
    assert all((before[key] == after[key]).all() for key in before)
    assert stats.kstest(before["conspirators"] / 1003, "uniform").pvalue > 1e-3


@pytest.mark.parametrize(
    ("placement", "score"), [("degree", lambda graph: dict(graph.in_degree)), ("pagerank", nx.pagerank)]
)
def test_placement_takes_the_most_heard(placement, score):
    graph = nx.relabel_nodes(nx.DiGraph(nx.scale_free_graph(400, seed=1)), lambda node: f"n{node}")
    graph.remove_edges_from(list(nx.selfloop_edges(graph)))
    agents = distsim.simulate(
        {"ticks": 1, "bots": {"fraction": 0.02, "placement": placement}}, graph=graph
    ).agents
    scores = score(graph)
    assert sorted(scores[node] for node in agents.filter(role="bot")["node"]) == sorted(scores.values())[-8:]


def test_the_command_writes_a_folder_that_repeats_itself(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/follows.csv").write_text("source,target\n007,bob\nbob,eve\neve,007\n")
    (tmp_path / "in/run.toml").write_text('[graph]\npath = "follows.csv"\ndirected = true\n')
    done = command(
        "simulate",
        "in/run.toml",
        "--set",
        'conspirators.nodes=["007"]',
        "--set",
        "initial=uniform",
        "--out",
        "out",
        cwd=tmp_path,
    )
    assert done.returncode == 0 and "1 conspirator)" in done.stdout
    agents = pl.read_parquet(tmp_path / "out/agents/*.parquet")
    assert agents["node", "role"].rows() == [("007", "conspirator"), ("bob", "regular"), ("eve", "regular")]
    record = json.loads((tmp_path / "out/run.json").read_text())
    assert record["finished"] and record["inputs"]
    assert_identical(
        distsim.simulate(record["settings"]), distsim.simulate(record["settings"], out=tmp_path / "out")
    )

    refused = command("simulate", "in/run.toml", "--out", "out", cwd=tmp_path)
    assert (refused.returncode, refused.stdout, refused.stderr.count("\n")) == (2, "", 1)
    assert "holds another job" in refused.stderr


def test_help_loads_no_heavy_library():
    code = "import sys, distsim.cli; print({'ray', 'matplotlib', 'numba', 'polars'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_every_export_loads():
    assert all(callable(getattr(distsim, name)) for name in distsim.__all__)


def test_keys_and_choices_match_whatever_their_letter_case(tmp_path):
    text = '[Graph]\r\nKind = "Watts-Strogatz "\r\nMean-Degree = 4\r\n[Campaigns.Wave]\r\nFraction = 0.1'
    (tmp_path / "typed.toml").write_text(text, "utf-16")
    clean = {
        "graph": {"kind": "watts-strogatz", "mean_degree": 4, "nodes": 50},
        "campaigns.Wave.fraction": 0.1,
    }
    typed = distsim.simulate(tmp_path / "typed.toml", overrides=["GRAPH.Nodes=50"])
    assert typed.settings == distsim.simulate(clean).settings
    study = {"Sweep": {"Replicates": 1, "Vary": {"Ticks": [2]}, "Points": [{"Initial": "Uniform"}]}}
    assert distsim.sweep(study).points.select("ticks", "initial").row(0) == (2, "uniform")
    with pytest.raises(InputError, match="given twice"):
        distsim.simulate({"ticks": 1, "Ticks": 2})
