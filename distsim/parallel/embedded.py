"""A private Ray on this machine: loopback only, with a token of its own, and gone afterwards."""

import os
import secrets
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from distsim.errors import RunError
from distsim.parallel import ray_private


def quiet_environment() -> dict[str, str]:
    """What every process of a private Ray must have in its environment."""
    return {
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # despite its name, binds to loopback on any system
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
        "RAY_USE_TLS": "0",
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
    }


@contextmanager
def driver_environment(variables: dict[str, str]) -> Iterator[None]:
    """Set Ray's variables for a while, in a process where Ray may have read them already."""
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    ray_private.reread_environment()
    try:
        with ray_private.on_loopback():
            yield
    finally:
        for name in variables:
            os.environ.pop(name, None)
        os.environ.update(before)
        ray_private.reread_environment()


@contextmanager
def embedded_ray() -> Iterator[str]:
    """Start a private Ray and yield its address, which this process may then join."""
    quiet = quiet_environment()
    # Settings meant for the user's cluster, such as a Redis or an event collector, must not reach this Ray.
    inherited = {
        name: value
        for name, value in os.environ.items()
        if name == "RAY_TMPDIR" or not name.startswith("RAY_")
    }
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(
            [sys.executable, "-m", "distsim.parallel.head"],
            env={**inherited, **quiet, "PYTHONPATH": os.pathsep.join(sys.path)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            process_group=0,  # Ctrl-C is for the driver, which may still need Ray to wind down
        ) as head,
    ):
        assert head.stdout
        try:
            with driver_environment(quiet):
                if not (address := head.stdout.readline().decode().strip()):
                    log.seek(0)
                    raise RunError(f"The embedded Ray did not start: {log.read().decode()[-1000:]}")
                yield address
        finally:
            head.terminate()
            head.wait()
