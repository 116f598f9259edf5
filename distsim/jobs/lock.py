"""One writer per folder, with the same rule on a disk, a shared file system and S3.

A job writes its claim and then lists all claims, so of two that start together at least one sees the other.
It renews the claim while it runs. A dead job's claim is void: at once where its process can be looked up,
and elsewhere once it has been watched and not renewed. No two clocks are compared.
"""

import json
import os
import random
import socket
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from distsim.errors import InputError, RunError
from distsim.jobs.folder import CLAIMS, ResultFolder
from distsim.progress import notice

RENEW_SECONDS = 2.0
EXPIRY_SECONDS = 20.0


@contextmanager
def locked(folder: ResultFolder) -> Iterator[None]:
    name = uuid.uuid4().hex
    claim = f"{CLAIMS}/{name}"
    holder = {"host": socket.gethostname(), "pid": os.getpid(), "processes": _process_table()}
    holder["born"] = _birth(os.getpid())

    def renew() -> None:
        folder.write_bytes(claim, json.dumps({**holder, "renewal": uuid.uuid4().hex}).encode())

    def keep_renewing() -> None:
        while not released.wait(RENEW_SECONDS):
            with suppress(RunError):  # the job's own writes report a full disk or a lost store
                if not folder.exists(claim):
                    folder.ban_writes(f"Another job took over {folder} while this one was stalled.")
                    return
                renew()

    released = threading.Event()
    renewer = threading.Thread(target=keep_renewing, daemon=True)
    try:
        for _ in range(5):
            _clear_dead_claims(folder)
            renew()
            if folder.names(CLAIMS) == [name]:
                break
            folder.remove(claim)  # two jobs started together: both step back, and one returns first
            time.sleep(random.SystemRandom().uniform(0, 0.3))
        else:
            raise InputError(f"Other jobs are trying to write {folder}. Give each its own --out.")
        renewer.start()
        yield
    finally:
        released.set()
        if renewer.is_alive():
            renewer.join()
        with suppress(RunError, OSError):
            folder.remove(claim)
            if folder.path:
                (folder.path / CLAIMS).rmdir()


def _clear_dead_claims(folder: ResultFolder) -> None:
    for name in folder.names(CLAIMS):
        claim = f"{CLAIMS}/{name}"
        if (holder := _holder(folder, claim)) and _is_running(folder, claim, holder):
            raise InputError(
                f"Another job is writing {folder} (process {holder['pid']} on {holder['host']}). "
                "Wait for it, stop it, or choose another --out."
            )
        folder.remove(claim)


def _holder(folder: ResultFolder, claim: str) -> dict[str, Any] | None:
    try:
        return json.loads(folder.read_bytes(claim))
    except (FileNotFoundError, ValueError):
        return None
    except RunError:  # in S3, a claim may go between being opened and being read
        if folder.exists(claim):
            raise
        return None


def _is_running(folder: ResultFolder, claim: str, holder: dict[str, Any]) -> bool:
    if holder["processes"] == _process_table():
        born = _birth(holder["pid"])
        return born is not None and abs(born - holder["born"]) < 2
    notice(f"Waiting up to {EXPIRY_SECONDS:g} s to see whether the job on {holder['host']} still runs.")
    deadline = time.monotonic() + EXPIRY_SECONDS
    while time.monotonic() < deadline:
        time.sleep(RENEW_SECONDS / 4)
        if (latest := _holder(folder, claim)) != holder:
            return latest is not None
    return False


def _process_table() -> str:
    """Equal for processes that can look each other up; containers may share a host's name and still not."""
    with suppress(OSError):
        return Path("/proc/sys/kernel/random/boot_id").read_text() + str(Path("/proc/self/ns/pid").readlink())
    return socket.gethostname()


def _birth(pid: int) -> float | None:
    """Seconds from boot to a living process's start, which tells it from a later one with its id."""
    with suppress(psutil.NoSuchProcess):
        if (process := psutil.Process(pid)).status() != psutil.STATUS_ZOMBIE:
            return process.create_time() - psutil.boot_time()
    return None
