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
from typing import Any

import psutil

from distsim.machine import cores

_LONGEST_TEMP_PATH = 55  # Ray's socket paths must fit in about 104 bytes
_SYSTEM_CONFIG: dict[str, Any] = {
    "worker_niceness": 0,  # by default workers give way to every other program, as a local run would not
    "free_objects_period_milliseconds": 0,  # by default a second's worth of used messages stays in memory
    # Records for a dashboard that is not there.
    "enable_metrics_collection": False,
    "enable_timeline": False,
    "event_stats": False,
    "task_events_report_interval_ms": 0,
}


def make_private_home(folder: Path) -> None:
    """A head that finds this file in its home folder does not ask cloud metadata servers where it runs."""
    (folder / "ray_bootstrap_config.yaml").write_text("{}")


def _start_node(folder: Path) -> Any:
    from ray._private.node import Node
    from ray._private.parameter import RayParams
    from ray._private.resource_isolation_config import ResourceIsolationConfig

    users_home = str(Path.home())

    class QuietNode(Node):
        def start_api_server(self, **_: Any) -> None:
            """Left out: it serves the dashboard and reports usage."""

        def start_ray_processes(self) -> None:
            os.environ["HOME"] = users_home  # workers need the user's caches and cloud credentials
            super().start_ray_processes()

    make_private_home(folder)
    os.environ["HOME"] = str(folder)
    parameters = RayParams(
        num_cpus=cores(),
        num_gpus=0,
        resources={"TPU": 0},  # Ray asks a metadata server about any TPU that it detects
        temp_dir=str(folder),
        session_name="session",
        include_dashboard=False,
        include_log_monitor=False,  # type: ignore[arg-type]
        no_monitor=True,
        resource_isolation_config=ResourceIsolationConfig(),
        _system_config=dict(_SYSTEM_CONFIG),
    )
    return QuietNode(parameters, head=True, shutdown_at_exit=False, spawn_reaper=False, ray_init_cluster=True)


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
        node = _start_node(folder)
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
