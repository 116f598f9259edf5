"""The pages of scenarios name no account from a log unless asked."""

import html
import re
import tomllib

import polars as pl
import pytest

import distsim
from distsim.reports.drawing import drawn
from distsim.reports.standins import StandIns

IDS = [f"secret{n}" for n in range(12)]
LINKS = pl.DataFrame([(IDS[n], IDS[(n + k) % 12]) for n in range(12) for k in (1, 3)], orient="row")
RESHARES = LINKS.rename({"column_0": "user_id", "column_1": "source_user_id"})
EDGES = LINKS.rename({"column_0": "source", "column_1": "target"})
SCENARIO = {"ticks": 12, "graph.directed": True, "conspirators.nodes": IDS[:2]}
VARY = {"replicates": 2, "trajectories": True, "vary": {"debunkers.nodes": [[], IDS[2:3], IDS[3:5], IDS[:1]]}}
JOBS = {
    "simulate": lambda s, graph: distsim.simulate(s | {"record.trajectories": IDS[5:6]}, graph=graph),
    "plan": lambda s, graph: distsim.plan(s, graph=graph, debunkers=2, replicates=2),
    "sweep": lambda s, graph: distsim.sweep(s | {"sweep": VARY}, graph=graph),
    "tipping": lambda s, graph: distsim.tipping(
        s, graph=graph, key="debunkers.fraction", between=(0, 0.6), replicates=32, level=0.6
    ),
}


def figure_texts(result, show_ids=False):
    figures = map(drawn, result.content(StandIns(show_ids)).charts)
    return " ".join(
        text.get_text() for one in figures for text in one.findobj(lambda a: hasattr(a, "get_text"))
    )


@pytest.mark.parametrize("job", JOBS)
def test_no_id_is_shown_unless_asked(job):
    result = JOBS[job](SCENARIO, RESHARES)
    assert "secret" not in distsim.report(result).html + result._repr_html_() + figure_texts(result)
    assert "secret0" in distsim.report(result, show_ids=True).html


def test_a_column_of_user_ids_is_enough_and_other_graphs_keep_their_names():
    flagged = {"conspirators.nodes": pl.DataFrame({"user_id": IDS[:2], "ring": 1})}
    assert "secret" not in distsim.report(JOBS["plan"](SCENARIO | flagged, EDGES)).html
    plain = JOBS["plan"](SCENARIO, EDGES)
    assert "secret0" in figure_texts(plain)
    assert distsim.report(plain).html == distsim.report(plain, show_ids=True).html


def test_stand_ins_follow_the_rows_of_the_tables():
    result = distsim.plan(SCENARIO, graph=RESHARES, remove=1, replicates=2)
    assert result.content(StandIns()).tables["The picks, best first"].rows() == [(1, "account 1")]
    bars = [label.get_text() for label in result.plot("harm").axes[0].get_yticklabels()]
    assert bars == [f"account {1 + (node != result.plan['node'][0])}" for node in result.harm["node"]]


def test_the_steps_to_repeat_run_once_the_list_is_saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "links.csv").write_text("Reshares of secret0\n\n" + RESHARES.write_csv())
    first = distsim.simulate(SCENARIO, graph="links.csv")
    page = distsim.report(first).html
    assert "secret" not in page
    pl.DataFrame({"node": IDS[:2]}).write_csv("ids-1.csv")
    settings = tomllib.loads(html.unescape(re.findall("<pre>(.*?)</pre>", page, re.DOTALL)[-1]))
    assert distsim.simulate(settings).metrics.equals(first.metrics)
