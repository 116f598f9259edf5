"""`coordination` as a user meets it: options, evidence, files and the page."""

import base64
import re
import subprocess
import sys
from datetime import timedelta
from importlib.resources import files

import networkx as nx
import numpy as np
import polars as pl
import pytest

import distsim
from distsim import InputError
from tests.jobs.comparing import assert_same_tables
from tests.sharelogs.coordinated import ordinary, ring, shares

POSTS = str(files("distsim") / "examples/posts.csv")


@pytest.fixture
def log():
    return ring(np.random.default_rng(0), members=range(6), stories=5, turnout=1)


def named(log, names):
    return log.with_columns(pl.col("user_id").replace_strict(dict(enumerate(names))))


def page_text(result, **options):
    """With that of its figures."""
    html = distsim.report(result, **options).html
    figures = [base64.b64decode(data).decode() for data in re.findall(r'svg\+xml;base64,([^"]*)', html)]
    return "".join([re.sub(r'base64,[^"]*', "", html), *figures])


def test_the_command_and_its_evidence(tmp_path):
    command = [sys.executable, "-m", "distsim", "coordination", POSTS, "--within", "1m", "--out", tmp_path]
    said = subprocess.check_output([*command, "--object", "news_id"], text=True)
    assert said.startswith("18 accounts, in 2 rings") and "not guilt" in said
    result, posts = distsim.load(tmp_path), pl.read_csv(POSTS, try_parse_dates=True)
    assert result.rings["accounts"].to_list() == [10, 8]
    real = posts.select("user_id", object="news_id", time="timestamp")
    assert result.evidence.join(real, on=real.columns, how="anti").is_empty()
    assert result.evidence["gap"].abs().max() <= 60
    assert dict(result.evidence["user_id"].value_counts().rows()) == dict(
        result.accounts["user_id", "together"].rows()
    )
    for burst in result.bursts.rows(named=True):
        times = result.evidence.filter(ring=burst["ring"], object=burst["object"])["time"]
        assert (burst["accounts"], burst["time"]) == (len(times), times.min())
        assert burst["seconds"] == (times.max() - times.min()).total_seconds()
        assert burst["sharers"] == len(real.filter(object=burst["object"]))


def test_every_spelling_of_a_length_is_one_job(log, tmp_path):
    for within in "90s", 90, np.float64(90), " 1.5 m", "90", "90000ms", timedelta(seconds=90):
        assert distsim.coordination(log, within=within, out=tmp_path).settings["within"] == "90s"
    with pytest.raises(InputError, match="give --within 90s and leave out --object"):
        distsim.coordination(log, object="news_id", out=tmp_path)


def test_objects_are_named_as_they_would_be_typed(log, tmp_path):
    log = log.with_columns(image="news_id")
    distsim.coordination(log, objects=["news_id", "image"], out=tmp_path)
    with pytest.raises(InputError, match="give --object news_id --object image"):
        distsim.coordination(log, out=tmp_path)


@pytest.mark.parametrize("within", ["soon", "-5s", -1, "1mo", "400d", float("nan"), True, None])
def test_other_lengths_are_refused(log, within):
    with pytest.raises(InputError, match="within"):
        distsim.coordination(log, within=within)


@pytest.mark.parametrize(
    ("grain", "within", "words"), [(86_400, "1h", "days"), (60, 30, "minutes"), (1, 0.5, "seconds")]
)
def test_times_that_are_too_coarse_are_refused(grain, within, words):
    log = ordinary(np.random.default_rng(0)).with_columns(pl.col("timestamp") // grain * grain)
    with pytest.raises(InputError, match=f"'timestamp' are all whole {words}.*give --within"):
        distsim.coordination(log, within=within)
    assert ("whole" in " ".join(distsim.coordination(log, within=grain).notes)) == (grain > 1)


def test_a_log_with_no_pairs_has_every_table_and_a_page(tmp_path):
    result = distsim.coordination(shares([1, 2], [1, 2], [1, 8]), out=tmp_path)
    assert result.pairs.columns == ["user_a", "user_b", "together", "p_value"] and result.reshares is None
    assert result.accounts.columns[:2] == ["user_id", "ring"] and result.evidence.is_empty()
    assert distsim.report(tmp_path, csv=True).finding.startswith("No accounts")
    assert len(nx.read_gexf(tmp_path / "network.gexf")) == 0


def test_the_network_keeps_any_name_as_text(log, tmp_path):
    names = ['a"><x', "b&amp;", "{}", "猫\tx", "bell\x07", "=1+1"]
    chance = shares([0, 6, 0, 6], [1, 1, 2, 2], [1, 2, 900, 901])
    result = distsim.coordination(named(pl.concat([log, chance]), [*names, "z"]), out=tmp_path)
    graph = nx.read_gexf(tmp_path / "network.gexf")
    assert dict(graph.nodes(data="ring")) == {name.replace("\x07", r"\u0007"): 1 for name in names} | {"z": 0}
    assert not graph.is_directed() and graph.size("weight") == result.pairs["together"].sum()
    assert len(nx.read_gexf(result.to_gephi(tmp_path / "rings.gexf", rings_only=True))) == 6
    for path in tmp_path / "rings.csv", tmp_path / "no/rings.gexf":
        with pytest.raises(InputError, match=r"\.gexf"):
            result.to_gephi(path)
    (tmp_path / "network.gexf").write_text("")
    with pytest.raises(InputError, match=r"network\.gexf is damaged"):
        distsim.load(tmp_path)


def test_the_graphs_go_straight_into_the_simulator(log, tmp_path):
    others = shares([20, 21, 22], [1, 1, 1], [5, 900, 4000])
    parent = pl.col("user_id").replace_strict({1: 0, 20: 1, 21: 20, 22: 20}, default=None)
    log = pl.concat([log, others]).with_columns(parent_user_id=parent)
    links = distsim.coordination(log, out=tmp_path).reshares
    assert sorted(links.rows()) == [(1, 0), (2, 2), (3, 3), (4, 4), (5, 5), (20, 1), (21, 20), (22, 20)]
    scenario = {"graph.path": str(tmp_path / "reshares.parquet"), "ticks": 2}
    agents = distsim.simulate(scenario | {"conspirators.nodes": str(tmp_path / "accounts.parquet")}).agents
    assert agents.filter(role="regular")["node"].to_list() == [20, 21, 22]
    assert len(distsim.simulate(scenario | {"graph.path": str(tmp_path / "network.gexf")}).agents) == 6


def test_the_page_names_no_account_unless_asked(log):
    story = pl.col("news_id").rank("dense").cast(str)
    log = named(log, [f"zebra{n}" for n in range(6)]).with_columns(
        url="https://example.org/quagga/status/" + story,
        retweeted="okapi" + story,
        hashtag="#zebra" + story + "_rocks",
        news_id="tale" + story,
        story_id="1234567890" + story,
    )
    result = distsim.coordination(log, objects=["news_id", "url", "retweeted", "hashtag", "story_id"])
    page = page_text(result)
    assert not re.search("zebra|quagga|okapi|1234567890", page + result._repr_html_())
    assert all(words in page for words in ("account 6", "object 2", "tale3", "not guilt", "row N"))
    assert {*re.findall("zebra0|quagga|okapi", page_text(result, show_ids=True))} == {
        "zebra0",
        "quagga",
        "okapi",
    }


def test_ray_tasks_give_identical_results(tmp_path, embedded_ray):
    for index, part in enumerate(pl.read_csv(POSTS).iter_slices(700)):
        part.write_csv(tmp_path / f"{index}.csv")
    assert_same_tables(distsim.coordination(tmp_path, address="local"), distsim.coordination(POSTS))
