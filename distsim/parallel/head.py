"""The process that keeps the embedded Ray: it starts one node, prints its address, and waits.

When its standard input closes, however the driver ended, it kills the node and removes its files.
"""

import os
import shutil
import signal
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil

from distsim.machine import cores
from distsim.parallel.ray_private import start_head

_LONGEST_TEMP_PATH = 55  # Ray's socket paths must fit in about 104 bytes


def _kill_descendants() -> None:
    frozen: set[psutil.Process] = set()
    # Freeze before killing: a process whose parent has died can no longer be found.
    while running := set(psutil.Process().children(recursive=True)) - frozen:
        for process in running:
            with suppress(psutil.NoSuchProcess):
                process.suspend()
        frozen |= running
    for process in frozen:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    psutil.wait_procs(psutil.Process().children(), timeout=10)


def main() -> None:
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: sys.exit())
    to_driver = os.dup(1)
    os.dup2(2, 1)
    parent = os.environ.get("RAY_TMPDIR") or tempfile.gettempdir()
    usable = len(parent) <= _LONGEST_TEMP_PATH and Path(parent).is_dir()
    folder = Path(tempfile.mkdtemp(prefix="distsim-ray-", dir=parent if usable else "/tmp"))
    try:
        node = start_head(folder, cores())
        os.write(to_driver, f"{node.gcs_address}\n".encode())
        sys.stdin.read()
    finally:
        for number in (signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.SIG_IGN)
        _kill_descendants()
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    main()
    os._exit(0)  # Ray's exit hooks would wait for the node that is gone
