import json
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from distsim import InputError, RunError
from distsim.jobs import lock
from distsim.jobs.folder import ResultFolder
from distsim.jobs.job import open_job, read_record

SETTINGS, INPUTS = {"graph": {"nodes": 5}, "sizes": (1, 2)}, {"table": "a"}


def test_a_job_resumes_and_then_is_finished(out):
    with open_job(out, "simulate", SETTINGS, INPUTS) as job:
        assert not job.resumed
        job.folder.write_bytes("part", b"")
    with open_job(out, "simulate", SETTINGS, INPUTS) as job:
        assert job.resumed and not job.finished
        job.finish({"mean": float("nan")})
    with open_job(out, "simulate", SETTINGS, INPUTS) as job:
        assert job.finished and job.summary == {"mean": None}
    record = read_record(out)
    assert (record["format"], record["inputs"], record["settings"]["sizes"]) == (1, INPUTS, [1, 2])


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (("sweep", SETTINGS, INPUTS, lambda _: True), "written by distsim simulate"),
        (("simulate", SETTINGS | {"graph": {"nodes": 6}}, INPUTS), "graph.nodes is 5 there and 6 here"),
        (("simulate", SETTINGS, {"table": "b"}, lambda _: True), "'table' had other content"),
    ],
)
def test_another_job_is_refused(tmp_path, other, message):
    with open_job(tmp_path, "simulate", SETTINGS, INPUTS) as job:
        job.finish({})
    with pytest.raises(InputError, match=message), open_job(tmp_path, *other):
        pass
    assert read_record(tmp_path)["finished"]


def test_a_job_may_extend_another(tmp_path):
    with open_job(tmp_path, "sweep", {"runs": 1}, {}) as job:
        job.finish({})
    with open_job(tmp_path, "sweep", {"runs": 2}, {}, lambda stored: stored["runs"] < 2) as job:
        assert job.resumed and not job.finished
    assert read_record(tmp_path)["settings"] == {"runs": 2}


def test_other_peoples_files_are_left_alone(tmp_path):
    for name, message in (("thesis.tex", "other files"), ("run.json", "not distsim's")):
        (tmp_path / name).write_text("{}")
        with pytest.raises(InputError, match=message), open_job(tmp_path, "simulate", {}, {}):
            pass
    assert sorted(path.name for path in tmp_path.iterdir()) == ["run.json", "thesis.tex"]


def test_bad_input_does_not_use_up_the_folder(tmp_path):
    with pytest.raises(InputError), open_job(tmp_path, "simulate", SETTINGS, {}):
        raise InputError
    assert list(tmp_path.iterdir()) == []


HOLDER = """
import sys
from distsim.jobs.job import open_job
with open_job(sys.argv[1], "simulate", {}, {}):
    print(flush=True)
    input()
"""


def test_a_running_job_keeps_others_out_and_a_killed_one_does_not(out):
    with subprocess.Popen(
        [sys.executable, "-c", HOLDER, out], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as holder:
        holder.stdout.readline()
        with pytest.raises(InputError, match=f"process {holder.pid}"), open_job(out, "simulate", {}, {}):
            pass
        holder.kill()
    with open_job(out, "simulate", {}, {}) as job:
        assert job.resumed


def test_of_jobs_that_start_together_one_runs(out):
    start, outcomes = threading.Barrier(4), []

    def contend(_):
        start.wait()
        try:
            with lock.locked(ResultFolder(out)):
                outcomes.append("ran")
                while len(outcomes) < 4:
                    time.sleep(0.01)
        except InputError:
            outcomes.append("refused")

    list(ThreadPoolExecutor(4).map(contend, range(4)))
    assert sorted(outcomes) == ["ran", "refused", "refused", "refused"]


def test_a_job_on_another_host_counts_while_it_renews_its_claim(out, monkeypatch):
    monkeypatch.setattr(lock, "RENEW_SECONDS", 0.05)
    folder = ResultFolder(out)
    with lock.locked(folder):
        (name,) = folder.names(lock.CLAIMS)
        claim = json.loads(folder.read_bytes(f"{lock.CLAIMS}/{name}"))
        monkeypatch.setattr(lock, "_process_table", lambda: "another host")
        with pytest.raises(InputError, match="Another job is writing"), lock.locked(folder):
            pass
    folder.write_bytes(f"{lock.CLAIMS}/{name}", json.dumps(claim).encode())
    monkeypatch.setattr(lock, "EXPIRY_SECONDS", 0.2)
    with lock.locked(folder):
        assert name not in folder.names(lock.CLAIMS)


def test_a_stalled_job_that_lost_its_claim_stops_writing(tmp_path, monkeypatch):
    monkeypatch.setattr(lock, "RENEW_SECONDS", 0.3)
    folder = ResultFolder(tmp_path)
    with lock.locked(folder), pytest.raises(RunError, match="took over"):
        for _ in range(500):
            folder.remove(lock.CLAIMS)
            folder.write_bytes("part", b"")
            time.sleep(0.02)
