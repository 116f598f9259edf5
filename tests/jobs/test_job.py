"""The job layer, through a command that has no job code of its own."""

import json
import pickle
from itertools import count

import polars as pl
import pytest

from distsim import InputError, RunError
from distsim.jobs.folder import ResultFolder
from distsim.jobs.job import Job
from distsim.jobs.replacing import current_record
from distsim.jobs.result import StoredResult, StoredTable
from distsim.usercode.identity import Identity
from tests.jobs.comparing import contents


class Squares(StoredResult):
    COMMAND = "squares"
    total = StoredTable()
    squares = StoredTable(lambda result: result.settings["size"], pieces=True, reusable=True, order=["n"])


class Command:
    """Writes a piece for each number, keeps those that it finds, and may be extended to a larger size."""

    def __init__(self):
        self.made = []

    def __call__(self, out, size=3, inputs=None, offset=0, stop_at=None, implied=None, **settings):
        def compute(folder):
            squares = pl.DataFrame({"n": range(size), "square": [n * n + offset for n in range(size)]})
            for n in range(size) if folder else ():
                if n == stop_at:
                    raise KeyboardInterrupt
                if not folder.exists(f"squares/{n:05}.parquet"):
                    self.made.append(n)
                    folder.write_table(f"squares/{n:05}.parquet", squares[n])
            return {"size": size}, {"total": squares.sum(), **({} if folder else {"squares": squares})}

        def extends(stored, _, changed):
            return changed == ["size"] and stored.settings["size"] < size

        settings = {"size": size, **settings}
        return Job(Squares, compute, settings, inputs or {}, lambda _: implied or {}, extends=extends).run(
            out
        )


@pytest.fixture
def squares():
    return Command()


def load(out):
    return Squares.open(ResultFolder(out), current_record(ResultFolder(out), Squares))


def test_a_job_resumes_is_loaded_and_is_extended(squares, out):
    with pytest.raises(KeyboardInterrupt):
        squares(out, stop_at=2)
    for size in (3, 3, 5, 5):
        assert squares(out, size).squares["square"].to_list() == [n * n for n in range(size)]
    assert squares.made == [0, 1, 2, 3, 4]
    assert ResultFolder(out).names() == ["run.json", "squares", "total.parquet"]
    assert not ResultFolder(out).exists(".next")


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ({"size": 2}, "size is 3 there and 2 here. To go on with that one, give --size 3"),
        ({"size": 4, "day_first": True}, "give --size 3 and leave out --day-first"),
        ({"size": 4, "inputs": {"table": [2]}}, "size is 3 there and 4 here, and its input 'table' had"),
        ({"inputs": {"table": [2]}}, "'table' had other content"),
        ({"inputs": {"table": [1], "users": [1]}}, "'users' had other content"),
    ],
)
def test_another_job_is_refused(squares, tmp_path, other, message):
    squares(tmp_path, inputs={"table": [1]})
    before = contents(tmp_path)
    with pytest.raises(InputError, match=message) as refusal:
        squares(tmp_path, **{"inputs": {"table": [1]}} | other)
    assert contents(tmp_path) == before
    assert str(pickle.loads(pickle.dumps(refusal.value))) == str(refusal.value)


def test_a_new_setting_at_its_default_is_the_same_job(squares, tmp_path):
    squares(tmp_path)
    squares(tmp_path, policy={"every": 10}, implied={"policy": {"every": 10}})
    assert squares.made == [0, 1, 2]
    with pytest.raises(InputError, match=r"policy\.every is 10 there and 5 here"):
        squares(tmp_path, policy={"every": 5}, implied={"policy": {"every": 10}})


def test_a_changed_default_names_the_option_that_goes_on(squares, tmp_path):
    squares(tmp_path)
    with pytest.raises(InputError, match="give --filter whole-log"):
        squares(tmp_path, filter="past", implied={"filter": "whole-log"})
    assert load(tmp_path).total["square"].item() == 5
    squares(tmp_path, filter="whole-log", implied={"filter": "whole-log"})
    assert squares.made == [0, 1, 2]


def test_code_that_cannot_be_known_is_run_again(squares, tmp_path):
    unknown = {"inputs": {"rule": Identity("<rule>", "xxh3:0", "it opens files")}}
    with pytest.raises(KeyboardInterrupt):
        squares(tmp_path, offset=9, stop_at=2, **unknown)
    for _ in range(2):
        assert squares(tmp_path, **unknown).squares["square"].to_list() == [0, 1, 4]
    before = contents(tmp_path)
    for other in ({"offset": 1}, {"size": 4}):
        with pytest.raises(InputError, match="it opens files"):
            squares(tmp_path, **other, **unknown)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("library", ["python", "polars"])
def test_a_frame_that_another_version_hashed_is_checked_by_running_again(squares, tmp_path, library):
    inputs = {"table": pl.DataFrame({"a": [1]})}
    squares(tmp_path, inputs=inputs)
    record = json.loads((tmp_path / "run.json").read_text())
    record["versions"][library], record["inputs"]["table"] = "0.1", "xxh3:0"
    (tmp_path / "run.json").write_text(json.dumps(record))
    assert squares(tmp_path, inputs=inputs).total["square"].item() == 5
    with pytest.raises(InputError, match="a new run gives other tables"):
        squares(tmp_path, inputs=inputs, offset=1)


def test_a_stop_at_any_step_of_a_replacement_leaves_one_whole_result(squares, tmp_path, monkeypatch):
    sizes = set()
    for steps in count():
        squares(out := tmp_path / str(steps))
        allowed = iter(range(steps))
        with monkeypatch.context() as patch:
            for method, do in {
                name: vars(ResultFolder)[name] for name in ("write_with", "move", "remove")
            }.items():

                def step(folder, name, *more, do=do, allowed=allowed):
                    if not name.startswith(".lock") and next(allowed, None) is None:
                        raise KeyboardInterrupt
                    do(folder, name, *more)

                patch.setattr(ResultFolder, method, step)
            try:
                squares(out, 5)
                break
            except KeyboardInterrupt:
                pass
        result = load(out)
        sizes.add(size := result.settings["size"])
        assert result.squares["n"].to_list() == list(range(size))
        assert result.total["n"].item() == sum(range(size))
        assert squares(out, 5).total["square"].item() == 30
    assert sizes == {3, 5}


def test_a_job_whose_files_are_not_all_there_is_not_finished(squares, tmp_path, monkeypatch):
    write = ResultFolder.write_table
    with monkeypatch.context() as patch, pytest.raises(RunError, match="squares/ has 2 rows in place of 3"):
        patch.setattr(
            ResultFolder, "write_table", lambda at, name, rows: "1" in name or write(at, name, rows)
        )
        squares(tmp_path)
    assert not json.loads((tmp_path / "run.json").read_text())["finished"]
    assert squares(tmp_path).squares.height == 3


def test_a_result_does_not_read_the_tables_of_a_later_job(squares, tmp_path):
    first = squares(tmp_path / "out")
    ResultFolder(tmp_path).remove("out")
    squares(tmp_path / "out", offset=1)
    with pytest.raises(InputError, match="no longer holds"):
        _ = first.squares


def test_other_peoples_files_are_left_alone(squares, tmp_path):
    for name, message in (("thesis.tex", "other files"), ("run.json", "not distsim's")):
        (tmp_path / name).write_text("{}")
        with pytest.raises(InputError, match=message):
            squares(tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["run.json", "thesis.tex"]


@pytest.mark.parametrize(
    ("change", "message"),
    [({"format": 99}, "newer distsim"), ({"settings": []}, "damaged"), ({"summary": {}}, "damaged")],
)
def test_a_record_that_cannot_be_used(squares, tmp_path, change, message):
    squares(tmp_path)
    (tmp_path / "run.json").write_text(json.dumps(json.loads((tmp_path / "run.json").read_text()) | change))
    with pytest.raises(InputError, match=message):
        squares(tmp_path)


def test_bad_input_does_not_use_up_the_folder(tmp_path):
    def refuse(_):
        raise InputError

    with pytest.raises(InputError):
        Job(Squares, refuse, {}, {}).run(tmp_path)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("source", "out", "is_inside"),
    [
        ("data", "data/out", True),
        ("data", "data/deep/out", True),
        ("link", "data/out", True),
        ("data", "link/out", True),
        ("data/*", "data/out", True),
        ("d*", "done", True),
        ("data/**/*.parquet", "data/deep/out", True),
        ("*/*.parquet", "out", True),
        ("data", "data-out", False),
        ("data", "data/_out", False),
        ("data/*.parquet", "data/out", False),
        ("data/**/*.csv", "data/out", False),
        ("data/a.csv", "data/out", False),
    ],
)
def test_results_never_become_input(squares, tmp_path, monkeypatch, source, out, is_inside):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    (tmp_path / "link").symlink_to("data")
    for name in ("a.csv", "a.parquet"):
        (tmp_path / "data" / name).write_text("1")
    if is_inside:
        with pytest.raises(InputError, match="would become part of the input"):
            squares(out, inputs={"table": source})
        assert not (tmp_path / out).exists()
    else:
        assert [squares(out, inputs={"table": source}).total.height for _ in range(2)] == [1, 1]
