import csv
import html
import os
import re
import shlex
import shutil
import subprocess
from base64 import b64decode
from pathlib import Path
from xml.etree import ElementTree

import networkx as nx
import polars as pl
import pytest
from matplotlib.image import imread
from typer.testing import CliRunner

import distsim
from distsim.cli import app

HOSTILE = "=<script>document.title='$x^$'</script>"
SMALL = {"ticks": 20, "graph": {"nodes": 40}, "conspirators": {"fraction": 0.1}}


def sweep(**table):
    return distsim.sweep(SMALL | {"sweep": {"replicates": 2, **table}})


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    root = tmp_path_factory.mktemp("runs")
    distsim.example(root)
    vary = {"bots.fraction": [0, 0.1, 0.2], "graph.kind": ["complete", "erdos-renyi"]}
    study = {"replicates": 2, "vary": vary, "trajectories": True, "histogram_bins": 5}
    users = pl.DataFrame(
        {HOSTILE: [0, 1, 1, 5], "kind": ["_a", "b", "b", "猫"], "class": [HOSTILE, HOSTILE, "b", "b"]}
    )
    users.write_csv(root / "hostile.csv")
    distsim.simulate(SMALL, out=root / "simulate")
    distsim.sweep(SMALL | {"sweep": study}, out=root / "sweep")
    distsim.tipping(
        SMALL, key="conspirators.fraction", between=(0, 0.5), replicates=32, step=0.1, out=root / "tipping"
    )
    distsim.plan(SMALL, debunkers=2, replicates=2, out=root / "plan")
    distsim.approximate(
        root / "hostile.csv", decision="class", model="rs", rules=True, reduct=True, out=root / "approximate"
    )
    distsim.disorder(
        root / "shares.csv", every="6mo", models=["rs", "frs"], shuffles=19, out=root / "disorder"
    )
    return root


@pytest.mark.parametrize(
    ("command", "figures"),
    [("simulate", 4), ("sweep", 4), ("tipping", 1), ("plan", 2), ("approximate", 2), ("disorder", 7)],
)
def test_a_page_is_self_contained_and_repeats_its_job(runs, tmp_path, monkeypatch, command, figures):
    report = distsim.report(runs / command)
    page = (runs / command / "report.html").read_text("utf-8")
    assert html.unescape(re.search("<main><h1>(.*)</h1>", page)[1]) == report.finding
    images = re.findall(r'src="data:image/([\w+]+);base64,([^"]+)"', page)
    assert len(images) == figures == page.count("src=")
    for kind, data in images:
        assert kind == "png" or ElementTree.fromstring(b64decode(data)).tag.endswith("svg")
    assert not re.search("<script|href=|https?:|url\\(", page)

    monkeypatch.chdir(tmp_path)
    code, *settings = map(html.unescape, re.findall("<pre>(.*?)</pre>", page, re.DOTALL))
    if settings:
        (tmp_path / "repeat.toml").write_text(settings[0])
        assert CliRunner().invoke(app, shlex.split(code)[1:], catch_exceptions=False).exit_code == 0
        again = distsim.load("repeat").settings
    else:
        again = eval(
            code, {"distsim": distsim, "TABLE": runs / "hostile.csv", "EVENTS": runs / "shares.csv"}
        ).settings
    assert again == distsim.load(runs / command).settings


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_a_browser_shows_users_text_as_text(runs, tmp_path):
    page = distsim.report(runs / "approximate", out=tmp_path).files[0]
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    flags += "--disable-component-update --disable-sync --dump-dom" + " --no-sandbox" * (os.geteuid() == 0)
    places = [f"--user-data-dir={tmp_path}/profile", f"--screenshot={tmp_path}/page.png", f"file://{page}"]
    no_network = "--host-resolver-rules=MAP * ~NOTFOUND"
    shown = subprocess.check_output(["chromium", *flags.split(), no_network, *places], text=True, timeout=120)
    assert "<title>Rough-set approximation</title>" in shown and html.escape(HOSTILE, quote=False) in shown
    pixels = imread(tmp_path / "page.png")
    assert ((pixels[..., 0] > 0.7) & (pixels[..., 1] < 0.3)).sum() > 500  # the red bars of the cores


def test_figures_show_the_results_own_numbers():
    result = distsim.simulate(SMALL | {"truth": {"schedule": [[5, 2]]}}, graph=nx.les_miserables_graph())
    assert list(result.plot().axes[0].lines[0].get_ydata()) == result.metrics["truthfulness"].to_list()
    regular = result.agents.filter(role="regular")
    shares = result.plot("beliefs").axes[0].patches[0].get_data().values
    assert shares[25:].sum() == pytest.approx((regular["private_2"] >= 0.5).mean())
    degrees, means = result.plot("degree").axes[0].lines[0].get_data()
    assert (degrees[0], means[0]) == pytest.approx((1, regular.filter(degree=1)["private_2"].mean()))
    assert "data:image/svg" in result._repr_html_()
    with pytest.raises(distsim.InputError, match="Did you mean 'network'"):
        result.plot("netwrok")


def test_a_heat_map_puts_each_point_in_its_cell(runs):
    result = distsim.load(runs / "sweep")
    grid = result.plot("heat-map").axes[0].images[0].get_array()
    point = result.points.filter(pl.col("bots.fraction") == 0.2, pl.col("graph.kind") == "complete")
    assert grid.shape == (2, 3) and grid[0, 2] == point["truthfulness"].item()


@pytest.mark.parametrize(
    ("table", "panels"),
    [
        ({}, 2),
        ({"replicates": 1, "vary": {"initial": ["random", "uniform"]}}, 2),
        ({"ranges": {"bots.fraction": [0, 0.3], "signals.strength": [0, 1]}, "samples": 8}, 4),
        ({"points": [{"bots.fraction": 0.1}, {"graph.self_weight": 0.5}]}, 4),
    ],
)
def test_sweeps_of_any_shape_are_drawn(table, panels):
    figure = sweep(**table).plot()
    figure.draw_without_rendering()
    assert len(figure.axes) == panels and all(axes.has_data() for axes in figure.axes)


def test_exports(runs, tmp_path):
    arguments = ["report", str(runs / "tipping"), "--out", str(tmp_path), "--csv", "--figures"]
    for form, magic in (("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")):
        assert CliRunner().invoke(app, [*arguments, form]).exit_code == 0
        assert (tmp_path / "figures" / f"crossing.{form}").read_bytes().startswith(magic)
    assert pl.read_csv(tmp_path / "csv" / "points.csv").rows() == distsim.load(runs / "tipping").points.rows()
    written = distsim.load(runs / "simulate").to_csv(tmp_path / "tables")
    assert sorted(path.name for path in written) == ["agents.csv", "links.csv", "metrics.csv"]


def test_no_exported_cell_is_a_formula(runs, tmp_path):
    files = distsim.load(runs / "approximate").to_csv(tmp_path)
    cells = {
        cell for file in files for row in csv.reader(file.read_text("utf-8-sig").splitlines()) for cell in row
    }
    assert f"'{HOSTILE}" in cells and not any(cell.startswith("=") for cell in cells)


def test_nothing_of_the_users_is_replaced(runs, tmp_path):
    for name in ("report.html", "points.csv", "scenario.toml"):
        (tmp_path / name).write_text("mine")
    with pytest.raises(distsim.InputError, match="already has"):
        distsim.report(runs / "tipping", out=tmp_path)
    with pytest.raises(distsim.InputError, match="already has"):
        distsim.load(runs / "tipping").to_csv(tmp_path)
    assert tmp_path / "study.toml" in distsim.example(tmp_path)
    assert {(tmp_path / name).read_text() for name in ("report.html", "points.csv", "scenario.toml")} == {
        "mine"
    }


def test_folders_without_a_result(tmp_path):
    with pytest.raises(distsim.InputError, match="not a result folder"):
        distsim.load(tmp_path)
    with pytest.raises(distsim.InputError, match="has not finished"):
        distsim.report(Path(__file__).parents[1] / "jobs/stored/format-1/sweep-stopped")
