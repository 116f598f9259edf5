"""Lists of ids as files, frames and iterables."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import distsim
from distsim.collective import Rank, run_together
from distsim.errors import InputError
from distsim.scenarios.matching import find_listed
from distsim.simulation.inputs import Inputs

LONG = 1234567890123456781
NAMES = ["ann", "bo", "007", "7", "Cy Wu", "NZ", "di"]


def ring(ids):
    return pl.DataFrame({"user_id": ids, "source_user_id": [*ids[1:], ids[0]]})


def members(nodes, ids=NAMES, **others):
    run = distsim.simulate({"ticks": 1, "conspirators.nodes": nodes, **others}, graph=ring(ids))
    return set(run.agents.filter(role="conspirator")["node"])


@pytest.fixture
def file(tmp_path):
    def write(text, name="ids.csv"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    "text, expected",
    [
        ("ann\nbo\n", {"ann", "bo"}),
        ("ann,\nbo,\n", {"ann", "bo"}),
        ("ann", {"ann"}),
        ("7", {"7"}),
        ("007\n", {"007"}),
        ("7\nann\n", {"7", "ann"}),
        ("suspect\nann\n bo \n\n", {"ann", "bo"}),
        ("node\nCy Wu\n", {"Cy Wu"}),
        ("Cy Wu\nann\n", {"Cy Wu", "ann"}),
        ("Flagged in May\n\nUser ID\n007\n", {"007"}),
        ("ring;user_id\n1;7\n1;di\n", {"7", "di"}),
        ("ring user_id\n1 7\n1 di\n", {"7", "di"}),
        (",0\n0,ann\n1,bo\n", {"ann", "bo"}),
        *((empty, set()) for empty in ("", "\n", "node\n", "user_id,ring\n")),
    ],
)
def test_a_file_of_text(file, text, expected):
    assert members(file(text)) == expected


@pytest.mark.parametrize(
    "text, message",
    [
        ("node\nann\nzed\n", "'zed'.*lacks 1 of its 2 ids.*conspirators.drop_unknown = true"),
        ("node\nann\nbo\nann\n", "ann twice"),
        ("ann\nbo\nann\n", "ann twice"),
        ("user_id,ring\nann,1\n,1\nbo,1\n", "entry 2 has no id"),
        ("who,ring\nann,1\n", "node or user_id"),
        ("node,user_id\nann,bo\n", "Drop one"),
        ("user_id\n1.23457E+18\n", "rounded"),
        ("zed", "'zed'"),
    ],
)
def test_a_bad_file_is_refused(file, text, message):
    with pytest.raises(InputError, match=f"conspirators.nodes.*{message}"):
        members(file(text))


def test_other_refusals(file):
    with pytest.raises(InputError, match=r"no file at .*Medici.*use a list"):
        members("Medici")
    with pytest.raises(InputError, match="'007'"):
        members(file("node\n007\n"), [6, 7, 8])
    with pytest.raises(InputError, match="not both"):
        members(file(""), **{"conspirators.fraction": 0.3})
    with pytest.raises(InputError, match="None of its ids"):
        members(["x", "y"], **{"conspirators.drop_unknown": True})
    with pytest.raises(InputError, match=r"graph\.path"):
        distsim.simulate({"bots.nodes": file(f"node\n{LONG}\n")})


@pytest.mark.parametrize(
    "make",
    [
        pl.Series,
        lambda ids: pl.Series(ids, dtype=pl.UInt64),
        lambda ids: pl.Series(map(str, ids), dtype=pl.Categorical),
        lambda ids: pl.LazyFrame({"ring": 1, "user_id": ids}),
        lambda ids: pd.Series(ids, pd.Index([5, 6], name="user_id")),
        lambda ids: pd.DataFrame({"user_id": ids, "ring": 1}).set_index("user_id"),
        pd.Index,
        np.array,
        iter,
        lambda ids: dict.fromkeys(ids).keys(),
    ],
)
@pytest.mark.parametrize("kind", [int, str])
def test_objects_match_the_graph_however_it_is_typed(make, kind):
    ids = [kind(LONG + step) for step in range(4)] + ["x"] * (kind is str)
    assert set(map(int, members(make([LONG + 1, LONG + 3]), ids))) == {LONG + 1, LONG + 3}


@settings(max_examples=30)
@given(
    st.lists(st.from_regex(r"[0-9]{1,19}|u[a-z0-9_]{1,4}", fullmatch=True), min_size=3, unique=True),
    st.data(),
)
def test_any_ids_come_back(tmp_path_factory, ids, data):
    ids = [one for one in ids if not one.endswith("00") and one != "user"] + ["1", "0a", "0b"]
    ids = list(dict.fromkeys(ids))
    chosen = data.draw(st.lists(st.sampled_from(ids[:-1]), unique=True))
    (path := tmp_path_factory.mktemp("ids") / "ids.txt").write_text("\n".join(chosen))
    assert members(path, ids) == set(chosen)


def test_ids_are_folded_when_the_graphs_are(file):
    assert members(file("node\n@Ann\nnz\n"), **{"graph.fold_ids": True}) == {"ann", "nz"}


def test_unknown_ids_can_be_left_out_of_every_command(file):
    path = file("\n".join(["user_id", "ann", *map(str, range(100, 120))]))
    scenario = {"ticks": 3, "conspirators": {"nodes": path, "drop_unknown": True}}
    results = [
        distsim.simulate(scenario, graph=ring(NAMES)),
        distsim.plan(scenario, graph=ring(NAMES), remove=1, replicates=2),
        distsim.sweep(scenario | {"sweep.replicates": 2}, graph=ring(NAMES)),
    ]
    assert all(
        "conspirators.nodes: left out 20 of its 21 ids, which the graph lacks." in r.notes for r in results
    )
    assert results[0].summary["roles"] == {"regular": 6, "conspirator": 1}


def test_partitions_find_the_same_agents(file):
    inputs = Inputs(
        {"bots": {"nodes": file("ann\n7\nzed\n"), "drop_unknown": True}}, None, ring(NAMES), None, 1
    )
    scenario = inputs.scenario({})
    parts = [inputs.graph(scenario.graph).rows(slice(*ends)) for ends in ((0, 2), (2, 2), (2, 7))]
    found = run_together(
        [find_listed(scenario, "bots.nodes", part, Rank(at, 3)) for at, part in enumerate(parts)]
    )
    assert [node for part, one in zip(parts, found, strict=True) for node in part.ids[one.rows]] == [
        "7",
        "ann",
    ]
    assert {one.agents for one in found} == {2}


def test_files_lie_beside_the_scenario_and_identify_the_job(file, tmp_path):
    file("3\n4\n"), file("node\n5\n", "more.txt")
    text = 'ticks = 2\ngraph.nodes = 20\ncampaigns.A.nodes = "ids.csv"\nrecord.trajectories = "more.txt"\n'
    scenario, out = file(text, "scenario.toml"), tmp_path / "out"
    first = distsim.simulate(scenario, out=out)
    assert first.agents.filter(role="conspirator")["node"].to_list() == [3, 4]
    assert distsim.load(out).trajectories["node"].to_list() == [5, 5]
    assert distsim.simulate(first.settings, out=out).record == first.record
    file("3\n6\n")
    with pytest.raises(InputError, match=r"campaigns\.A\.nodes' had other content"):
        distsim.simulate(scenario, out=out)


def test_a_sweep_varies_lists_of_every_form(file, tmp_path):
    def study(lists, replicates=2):
        vary = {"conspirators.nodes": lists}
        return {
            "ticks": 5,
            "graph.nodes": 20,
            "bots.nodes": iter([9]),
            "sweep": {"replicates": replicates, "vary": vary},
        }

    path, out = file("1\n2\n"), tmp_path / "out"
    ours = distsim.sweep(study([path, pl.Series([3]), iter([4, 5])]), out=out).points
    plain = distsim.sweep(study([[1, 2], [3], [4, 5]]) | {"bots.nodes": [9]}).points
    assert ours["conspirators.nodes"].to_list() == [str(path), "[3]", "[4, 5]"]
    assert ours["truthfulness"].equals(plain["truthfulness"])
    file("1\n7\n")
    with pytest.raises(InputError, match="other content"):
        distsim.sweep(study([path, [3], [4, 5]], 3), out=out)


def test_a_long_list_stays_out_of_the_record_and_still_identifies_it(tmp_path):
    def run(ids):
        return distsim.simulate({"ticks": 1, "graph.nodes": 9000, "bots.nodes": ids}, out=tmp_path)

    first = run(range(5000))
    assert first.summary["roles"]["bot"] == 5000
    assert (tmp_path / "run.json").stat().st_size < 6000
    assert "nodes = &quot;ids-1.csv" in distsim.report(first).html
    assert run(pl.int_range(5000, eager=True)).record == first.record
    with pytest.raises(InputError, match="another job"):
        run(range(1, 5001))
    stored = json.loads((tmp_path / "run.json").read_text())
    stored["format"], stored["settings"]["bots"]["nodes"] = 1, list(range(5000))
    (tmp_path / "run.json").write_text(json.dumps(stored))
    assert run(range(5000)).record.started == first.record.started
