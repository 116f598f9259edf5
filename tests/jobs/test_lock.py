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

HOLDER = """
import sys
from distsim.jobs.folder import ResultFolder
from distsim.jobs.lock import locked
with locked(ResultFolder(sys.argv[1])):
    print(flush=True)
    input()
"""


def test_a_running_job_keeps_others_out_and_a_killed_one_does_not(out):
    with subprocess.Popen(
        [sys.executable, "-c", HOLDER, out], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as holder:
        holder.stdout.readline()
        with pytest.raises(InputError, match=f"process {holder.pid}"), lock.locked(ResultFolder(out)):
            pass
        holder.kill()
    with lock.locked(ResultFolder(out)):
        assert len(ResultFolder(out).names(lock.CLAIMS)) == 1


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
        except RunError as error:
            outcomes.append(str(error))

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
