"""A report replaces only its own files, keeps them current, and repeats its job."""

import html
import re
import shlex
from concurrent.futures import ThreadPoolExecutor

import matplotlib
import networkx as nx
import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

import distsim
from distsim import InputError
from distsim.cli import app
from tests.jobs.comparing import assert_same_tables, contents
from tests.jobs.stored.jobs import HERE, SMALL, clipped, damped, study

TABLE = pl.DataFrame({"id": list("abcd"), "x": [1, 2, 3, 4], "y": list("aabb")})


def approximate(table=TABLE, **more):
    return distsim.approximate(table, decision="y", id="id", memberships=True, **more)


@pytest.mark.parametrize("other", [TABLE[1:], TABLE.with_columns(id=pl.col("id") + "2")], ids=["rows", "ids"])
@pytest.mark.parametrize("is_stored", [True, False])
def test_another_jobs_report_is_never_replaced(tmp_path, other, is_stored):
    first, second = (
        approximate(table, out=tmp_path / name if is_stored else None)
        for name, table in (("a", TABLE), ("b", other))
    )
    for _ in range(2):
        distsim.report(first, out=tmp_path / "report", csv=True)
    before = contents(tmp_path / "report")
    with pytest.raises(InputError, match="already has a file"):
        distsim.report(second, out=tmp_path / "report", csv=True)
    assert contents(tmp_path / "report") == before


def test_a_report_stays_out_of_another_jobs_folder(tmp_path):
    for name in "ab":
        approximate(out=tmp_path / name, levels=2 + (name == "a"))
    with pytest.raises(InputError, match="another job's result folder"):
        distsim.report(tmp_path / "a", out=tmp_path / "b")
    assert distsim.report(tmp_path / "a", out=f"{tmp_path}/b/../a").files


def test_an_earlier_result_is_a_stranger_in_its_old_folder(tmp_path):
    earlier = distsim.sweep(study({}, 2), out=tmp_path)
    distsim.report(distsim.sweep(study({}, 3), out=tmp_path), out=tmp_path, csv=True)
    with pytest.raises(InputError, match="another job's result folder"):
        distsim.report(earlier, out=tmp_path, csv=True)


def test_a_later_report_brings_the_earlier_files_up_to_date(tmp_path):
    vary = {"bots.fraction": [0, 0.1], "signals.strength": [1, 2]}
    distsim.sweep(study(vary, 2), out=tmp_path)
    distsim.report(tmp_path, csv=True, figures="svg")
    (tmp_path / "csv/mine.csv").write_text("mine")
    vary = {"bots.fraction": [n / 100 for n in range(14)], "signals.strength": list(range(1, 15))}
    distsim.sweep(study(vary, 2), out=tmp_path)
    distsim.report(tmp_path)
    assert pl.read_csv(tmp_path / "csv/runs.csv").height == 2 * 14 * 14
    assert [path.name for path in (tmp_path / "figures").iterdir()] == ["heat-map.svg"]
    assert (tmp_path / "csv/mine.csv").read_text() == "mine"


def test_a_users_file_in_the_result_folder_is_not_replaced(tmp_path):
    approximate(out=tmp_path)
    distsim.report(tmp_path)
    (tmp_path / "csv").mkdir()
    (tmp_path / "csv/cuts.csv").write_text("mine")
    with pytest.raises(InputError, match=r"csv/cuts\.csv"):
        distsim.report(tmp_path, csv=True)


def test_reports_in_threads_are_the_same_and_leave_the_settings_alone():
    result, settings = approximate(), dict(matplotlib.rcParams)
    alone = distsim.report(result).html
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: distsim.report(result).html == alone, range(6))) == [True] * 6
    assert dict(matplotlib.rcParams) == settings


GRAPH = nx.karate_club_graph()
LOG = pl.read_csv(HERE / "shares.csv")
OBJECTS = {
    "GRAPH": GRAPH,
    "MEANS": np.random.default_rng(1).normal(size=(3000, 4, 1)),
    "TABLE": TABLE,
    "EVENTS": LOG.drop("label"),
    "STORIES": LOG.select("news_id", "label").unique(),
    "USERS": pl.DataFrame({"user_id": list("abcde"), "party": list("xxyyy")}),
    "RULE": lambda p, e, k=0.5: p + k * e,
    "RULE_2": lambda p, e, k=2.0: p + k * e,
    "damped": damped,
    "clipped": clipped,
}
COINS = [np.array([[0.4, 0.6], [0.6, 0.4]]), np.array([[0.2, 0.8], [0.5, 0.5], [0.8, 0.2]])]
CALLS = {
    "a range before a list": lambda: distsim.sweep(
        study({"bots.fraction": {"from": 0, "to": 0.2, "steps": 2}, "initial": ["uniform", "random"]}, 1)
    ),
    "a value of None": lambda: distsim.sweep(study({"pooling.confirmation_scale": [None, 0.5]}, 1)),
    "a point that unsets a key": lambda: distsim.sweep(
        study({}, 1, points=[{"graph.self_weight": None}, {}]), overrides={"graph.self_weight": 0.9}
    ),
    "arrays of two shapes": lambda: distsim.sweep(study({"signals.tables": COINS}, 1)),
    "rules": lambda: distsim.sweep(study({"learning.rule": [damped, clipped]}, 1)),
    "rules of one name": lambda: distsim.sweep(
        study({"learning.rule": [OBJECTS["RULE"], OBJECTS["RULE_2"]]}, 1)
    ),
    "a graph and a rule": lambda: distsim.simulate({"ticks": 5, "learning.rule": damped}, graph=GRAPH),
    "a large array": lambda: distsim.simulate(SMALL | {"signals.means": OBJECTS["MEANS"]}),
    "odd names": lambda: distsim.simulate(
        SMALL | {"campaigns": {'a "b"\x7f é': {"fraction": 0.1, "stop": 0}}}
    ),
    "a plan on a graph": lambda: distsim.plan({"ticks": 5, "conspirators.nodes": [1]}, graph=GRAPH, remove=1),
    "a search of whole numbers": lambda: distsim.tipping(
        SMALL, key="ticks", between=(1, 12), level=0.5, replicates=32, overrides={"conspirators.fraction": 0}
    ),
    "rules under a fuzzy model": lambda: approximate(model="frs", rules=True, cuts={"x": [1.5]}),
    "three tables": lambda: distsim.disorder(
        OBJECTS["EVENTS"],
        stories=OBJECTS["STORIES"],
        users=OBJECTS["USERS"],
        group="party",
        every="2mo",
        models="rs",
        sentiment=False,
        day_first=False,
    ),
}


@pytest.mark.parametrize("name", CALLS)
def test_the_page_repeats_its_job(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("distsim.reports.page._figure", lambda _: "")
    result = CALLS[name]()
    code, *settings = map(
        html.unescape, re.findall("<pre>(.*?)</pre>", distsim.report(result).html, re.DOTALL)
    )
    if settings:
        (tmp_path / "repeat.toml").write_text(settings[0])
        assert CliRunner().invoke(app, shlex.split(code)[1:], catch_exceptions=False).exit_code == 0
    assert_same_tables(
        distsim.load("repeat") if settings else eval(code, {"distsim": distsim, **OBJECTS}), result
    )
