"""Folders and checkpoints of earlier releases open, resume and extend."""

import json
import platform
import shutil

import polars as pl
import pytest

import distsim
from distsim import InputError
from tests.jobs.comparing import assert_same_tables, contents, cut_short, lose
from tests.jobs.stored import jobs
from tests.jobs.stored.jobs import HERE, JOBS, READ_OTHERWISE, SIMULATIONS

FINISHED = [name for name in JOBS if not name.endswith("-stopped")]


@pytest.fixture
def stored(tmp_path):
    def copy(name, format=1):
        folder = shutil.copytree(HERE / f"format-{format}" / name, tmp_path / name)
        record = folder / "run.json"
        record.write_text(record.read_text().replace("HERE", json.dumps(str(HERE))[1:-1]))
        return folder

    return copy


def unpolarised(result, ticks):
    """As it is when its first ticks come from a version that did not measure polarisation."""
    known = pl.when(pl.col("tick") > ticks).then("polarisation")
    return type(result)(result.record, result.tables | {"metrics": result.metrics.with_columns(known)})


def without_polarisation(result):
    tables = {name: table.drop("^polarisation.*$") for name, table in result.tables.items()}
    return type(result)(result.record, tables)


def assert_as_stored(new, old, exactly):
    new = without_polarisation(new)
    if new.COMMAND == "disorder":
        untested = {
            name: table
            for name, table in new.tables.items()
            if name not in ("changes", "drivers", "unchecked")
        }
        new = type(new)(
            new.record, untested | {"verdicts": new.verdicts.with_columns(old.verdicts["headline"])}
        )
    assert_same_tables(new, old, exactly)


def test_an_old_finding_is_not_passed_on_as_tested(stored):
    old = distsim.load(folder := stored("disorder"))
    assert old.changes is None
    assert str(old).startswith("This result is from before the test of change")
    assert old.summary["finding"] in distsim.report(folder).finding
    with pytest.raises(InputError, match="give --filter whole-log"):
        jobs.disorder(folder, user_tables=True, filter="past")


@pytest.mark.parametrize("name", FINISHED)
def test_a_finished_folder_opens_and_is_still_its_job(stored, name):
    before = contents(folder := stored(name))
    result = distsim.load(folder)
    if name != "sweep-rules":  # whose labels are the old hashes
        assert_as_stored(JOBS[name](None), result, exactly=result.COMMAND not in ("plan", "disorder"))
    assert str(JOBS[name](folder)) == str(result)
    assert contents(folder) == before
    if name == result.COMMAND:
        assert distsim.report(folder).finding


@pytest.mark.parametrize(
    ("name", "resumed_from", "new_runs"),
    [
        ("simulate-stopped", 5, 0),
        ("simulate-rule-stopped", 5, 0),
        ("sweep-stopped", None, 4),
        ("tipping-stopped", None, None),
    ],
)
def test_a_stopped_job_resumes(stored, made, name, resumed_from, new_runs):
    result = JOBS[name](stored(name))
    runs = len(made)
    whole = JOBS[name](None)
    if resumed_from:
        assert_same_tables(result, unpolarised(whole, resumed_from))
    else:
        assert_same_tables(without_polarisation(result), without_polarisation(whole))
    assert result.summary.get("resumed_from") == resumed_from
    assert runs == (len(made) - runs - 64 if new_runs is None else new_runs)


@pytest.mark.parametrize(("name", "study"), [("sweep", jobs.curves), ("sweep-rules", jobs.rules)])
def test_a_study_is_extended(stored, made, name, study):
    result = distsim.sweep(study(replicates=5), out=stored(name), threads=1)
    assert len(made) == 4
    assert_same_tables(without_polarisation(result), without_polarisation(distsim.sweep(study(replicates=5))))


@pytest.mark.parametrize(
    ("format", "name", "resumed_from", "unmeasured"),
    [
        (1, "simulate", 0, 0),
        (1, "simulate-stopped", 5, 5),
        (2, "simulate", 0, 0),
        (2, "simulate-stopped", 5, 5),
        (2, "policy-stopped", 5, 0),
        (2, "cascade-stopped", 5, 0),
        (2, "with-state", 12, 0),
        (2, "held", 12, 0),
    ],
)
def test_a_simulation_is_extended_twice(stored, format, name, resumed_from, unmeasured):
    folder = stored(name, format)
    python = json.loads((folder / "run.json").read_text())["versions"]["python"]
    if name == "policy-stopped" and python.split(".")[:2] != list(platform.python_version_tuple()[:2]):
        pytest.skip("code has another hash under another Python")
    for ticks, start in (14, resumed_from), (17, 14):
        result = SIMULATIONS[name](folder, ticks)
        assert result.summary["resumed_from"] == start
        assert_same_tables(result, unpolarised(SIMULATIONS[name](None, ticks), unmeasured))


@pytest.mark.parametrize("damage", [lose, cut_short])
@pytest.mark.parametrize("name", ["simulate", "sweep", "tipping", "plan", "approximate", "disorder"])
def test_damage_is_named_though_there_are_no_hashes(stored, name, damage):
    folder = stored(name)
    for file in [file for file in folder.rglob("*.parquet") if file.parent.name != "curve_sums"]:
        whole = file.read_bytes()
        damage(file)
        with pytest.raises(InputError, match=file.relative_to(folder).parts[0]):
            distsim.load(folder)
        file.write_bytes(whole)


@pytest.mark.parametrize(("name", "file"), [("simulate", "snapshots/*8-*"), ("sweep", "runs/*")])
def test_damage_is_rebuilt(stored, name, file):
    lose(next((folder := stored(name)).glob(file)))
    assert_same_tables(without_polarisation(JOBS[name](folder)), without_polarisation(JOBS[name](None)))


def test_a_rule_that_has_changed_is_another_job(stored, monkeypatch):
    monkeypatch.setattr(jobs, "DAMPING", 0.9)
    for name in ("simulate-rule-stopped", "sweep-rules"):
        with pytest.raises(InputError, match="holds another job"):
            JOBS[name](stored(name))


@pytest.mark.parametrize(
    ("name", "advice", "option"),
    [
        ("simulate-value", "--set graph.weight=false", {"weight": False}),
        ("disorder-placeholder", "--placeholders ''", {"placeholders": []}),
    ],
)
def test_an_input_that_is_now_read_otherwise_names_the_option(stored, name, advice, option):
    old = distsim.load(folder := stored(name))
    with pytest.raises(InputError, match=advice):
        READ_OTHERWISE[name](folder)
    assert str(READ_OTHERWISE[name](folder, **option)) == str(old)
    assert_as_stored(READ_OTHERWISE[name](None, **option), old, exactly=False)
