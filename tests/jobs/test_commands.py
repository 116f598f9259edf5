"""What the job layer promises, for each real command."""

import multiprocessing
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import distsim
from distsim import InputError
from tests.jobs.comparing import assert_same_tables, cut_short, flip_a_bit, lose
from tests.jobs.stored import jobs
from tests.jobs.stored.jobs import SMALL

COMMANDS = ["simulate", "sweep", "tipping", "plan", "approximate", "disorder", "coordination"]
POSTS = Path(distsim.__file__).parent / "examples/posts.csv"
JOBS = jobs.JOBS | {"coordination": lambda out: distsim.coordination(POSTS, out=out)}


@pytest.mark.parametrize("command", COMMANDS)
def test_any_lost_or_damaged_file_is_named_and_rebuilt(tmp_path, command):
    expected = JOBS[command](None)
    JOBS[command](tmp_path)
    for index, table in enumerate(expected.TABLES.values()):
        for damage in [lose, cut_short, flip_a_bit][index % 3 :][:2]:
            if file := next(tmp_path.glob(table.path + "*" * table.pieces), None):
                damage(file)
                with pytest.raises(InputError, match=re.escape(str(file.relative_to(tmp_path)))):
                    distsim.load(tmp_path)
                assert_same_tables(JOBS[command](tmp_path), expected)
    assert_same_tables(distsim.load(tmp_path), expected)


def test_a_stray_copy_of_a_piece_adds_no_rows(tmp_path):
    distsim.simulate(SMALL, out=tmp_path)
    shutil.copy(next((tmp_path / "agents").iterdir()), tmp_path / "agents/copy.parquet")
    assert distsim.load(tmp_path).agents.height == 20


@pytest.mark.parametrize("form", ["{}", "{}/**/*.parquet"])
def test_folder_names_that_are_data_are_part_of_the_job(tmp_path, form):
    pl.DataFrame({"x": [1, 2, 3], "group": list("abc")}).write_parquet(tmp_path / "t", partition_by="group")
    table = form.format(tmp_path / "t")
    for _ in range(2):
        distsim.approximate(table, decision="group", out=tmp_path / "out")
    (tmp_path / "t/group=c").rename(tmp_path / "t/group=d")
    with pytest.raises(InputError, match="holds another job"):
        distsim.approximate(table, decision="group", out=tmp_path / "out")


def test_a_scenario_key_is_named_as_it_would_be_typed(tmp_path):
    distsim.plan(SMALL | {"initial": "uniform"}, debunkers=2, replicates=2, out=tmp_path)
    with pytest.raises(InputError, match="""give --set 'initial="uniform"' and give --debunkers 2"""):
        distsim.plan(SMALL, debunkers=3, replicates=2, out=tmp_path)


def test_numpy_numbers_and_pandas_columns_serve(tmp_path):
    whole = np.int64(2)
    assert (
        distsim.simulate(SMALL, out=tmp_path / "a", checkpoint_every=whole, threads=whole).metrics.height
        == 12
    )
    assert distsim.plan(SMALL, debunkers=whole, replicates=whole, out=tmp_path / "b").plan.height == 2
    table = {"x": pd.Series([1, 2, 3, 4]), "y": pd.Series(list("aabb"))}
    assert distsim.approximate(table, decision="y", out=tmp_path / "c").summary["dependency"] == 1


@pytest.mark.parametrize(
    "call",
    [
        lambda: distsim.simulate(SMALL, threads=1.5),
        lambda: distsim.simulate(SMALL, partitions="2"),
        lambda: distsim.sweep(SMALL, threads=0),
        lambda: distsim.tipping(SMALL, key="conspirators.fraction", between=(0, 0.3), step=1e-320),
        lambda: distsim.tipping(SMALL, key="signals.strength", between=(0, 5e-324)),
        lambda: distsim.simulate({"graph.nodes": 10**6, "shares": {"stories": 10**5, "reach": 0.5}}),
    ],
)
def test_impossible_numbers_are_refused(call):
    with pytest.raises(InputError, match=r"whole number|steps|needs about"):
        call()


def test_a_share_log_too_large_for_one_tick_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"shares\.stories"):
        distsim.simulate({"graph.nodes": 10**6, "shares": {"stories": 10**5, "reach": 0.5}}, out=tmp_path)


@pytest.mark.parametrize("code", ["\x1b[31m", "\x9b31m", "\r", "\u202e"])
def test_no_summary_steers_the_terminal(code):
    name = f"{code}red"
    links = [(name, "a"), ("a", "b"), ("b", "c")]
    scenario = {"ticks": 5, "graph.directed": False, "conspirators.nodes": [name]}
    results = [
        distsim.approximate({name: [1, 2, 3, 4], "y": list("aabb")}, decision="y", reduct=True),
        distsim.sweep(
            SMALL | {"sweep": {"replicates": 1, "vary": {f"campaigns.x{name}.fraction": [0, 0.1]}}}
        ),
    ]
    if code != "\r":  # ids lose their outer spaces
        results.append(distsim.plan(scenario, graph=links, debunkers=1, replicates=2))
    for result in results:
        assert "red" in str(result) and code[0] not in str(result)


def _in_a_fork(call):
    try:
        return str(JOBS[call](None) if call in JOBS else distsim.load(call))
    except distsim.RunError as error:
        return str(error)


@pytest.mark.skipif(not os.access("/proc/self", os.R_OK), reason="needs /proc")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_process_forked_after_polars_ran_says_so_at_once(tmp_path, no_ray):
    distsim.simulate(SMALL, out=tmp_path)
    with multiprocessing.get_context("fork").Pool(4) as pool:
        said = pool.map_async(_in_a_fork, [*COMMANDS, str(tmp_path)], chunksize=1).get(60)
        pool.close()  # a child may miss the SIGTERM of `terminate` under a handler that it inherited
        pool.join()
    assert all('get_context("spawn")' in text for text in said)


def test_a_process_forked_before_that_works():
    script = (
        "import multiprocessing, polars, distsim\nfrom distsim import simulate\n"
        "def run(nodes): return simulate({'graph.nodes': nodes}).agents.height\n"
        "print(multiprocessing.get_context('fork').Pool(1).map(run, [20, 30]))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True, timeout=120) == "[20, 30]\n"


def test_a_full_disk_leaves_no_short_starter_file(tmp_path):
    script = "import resource, sys, distsim; resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))\n"
    stopped = subprocess.run(
        [sys.executable, "-c", script + "distsim.example(sys.argv[1])", tmp_path], capture_output=True
    )
    assert b"Cannot write" in stopped.stderr
    assert tmp_path / "shares.csv" in distsim.example(tmp_path)
    assert not list(tmp_path.glob(".*")) and (tmp_path / "shares.csv").stat().st_size > 100_000
