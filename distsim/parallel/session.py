"""Connect to Ray: the user's own session, a cluster, or an embedded one."""

import logging
import os
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from urllib.parse import urlsplit

import ray

from distsim.errors import InputError
from distsim.parallel import ray_private
from distsim.parallel.embedded import embedded_ray

_ANSWER_SECONDS = 5
_SETTINGS_FRAME = b"\x04"  # the first thing that either side of a gRPC connection sends
_GRPC_GREETING = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + bytes(3) + _SETTINGS_FRAME + bytes(5)
_ADDRESS_FORMS = "Give the head's HOST:PORT (its port is usually 6379), auto on a cluster node, or local."


class _Connection:
    """A session that was opened here. It ends when its last user leaves, whichever that is."""

    def __init__(self, address: str | None) -> None:
        with ExitStack() as stack:
            if address is None or address == "local":
                address = stack.enter_context(embedded_ray())
            else:
                address = _find_cluster() if address == "auto" else address
                if _reach(address).startswith(("127.", "::1")):
                    stack.enter_context(ray_private.on_loopback())
                _require_membership(address)
            stack.enter_context(ray_private.without_reports_of_abandoned_calls())
            stack.enter_context(_joined(address))
            self.close = stack.pop_all().close
        self.session, self.users = current_session(), 0


_opened: list[_Connection] = []  # at most one
_counting = threading.RLock()  # a user that is garbage can leave at any moment, on any thread


@contextmanager
def connect(address: str | None) -> Iterator[Any]:
    """Yield the `ray` module, connected. A session that is already open is used, and left open."""
    with ExitStack() as stack:
        with _counting:
            if not ray.is_initialized():
                disconnect()  # what is left of one that the user shut down
                _opened.append(_Connection(address))
                address = None
            for connection in _opened[:]:
                connection.users += 1
                if connection.session != current_session():
                    disconnect()
                stack.callback(_leave, connection)
        _require_same_cluster(address, ray.get_runtime_context().gcs_address)
        yield ray


def _leave(connection: _Connection) -> None:
    with _counting:
        connection.users -= 1
        if not connection.users and connection in _opened:
            disconnect()


def disconnect() -> None:
    """End the session that was opened here, whoever still uses it."""
    while _opened:
        _opened.pop().close()


def current_session() -> tuple[str, str] | None:
    """What tells one connection from the next. Actors and references of an ended one must not be touched."""
    if not ray.is_initialized():
        return None
    context = ray.get_runtime_context()
    return context.get_node_id(), context.get_job_id()


@contextmanager
def _joined(address: str) -> Iterator[None]:
    before = signal.getsignal(signal.SIGTERM)

    def handle_sigterm(handler: Any) -> None:
        if handler is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, handler)

    try:
        with ray_private.without_upload():
            ray.init(address=address, logging_level=logging.ERROR, log_to_driver=False)
    except BaseException as error:
        ray.shutdown()
        handle_sigterm(before)
        if isinstance(error, ConnectionError | RuntimeError):
            raise InputError(f"Could not join the Ray cluster at {address}: {error}") from None
        raise
    # Ray's own handler prints a crash report, and aborts a process that takes a while to wind down.
    handle_sigterm(ours := before if callable(before) else lambda number, _: sys.exit(128 + number))
    session = current_session()
    try:
        yield
    finally:
        latest = signal.getsignal(signal.SIGTERM)
        if current_session() == session:
            ray.shutdown()
        handle_sigterm(before if latest is ours else latest)


def _split(address: str) -> tuple[str, int]:
    try:
        parts = urlsplit(f"//{address}")
        if parts.hostname and parts.port and not parts.path:
            return parts.hostname, parts.port
    except ValueError:
        pass
    raise InputError(f"{address!r} is not a Ray address. {_ADDRESS_FORMS}")


def _reach(address: str) -> str:
    """The IP address that answers. Ray itself would keep trying for many minutes."""
    try:
        with socket.create_connection(_split(address), timeout=_ANSWER_SECONDS) as connection:
            if os.environ.get("RAY_USE_TLS", "0").lower() not in ("1", "true"):
                connection.sendall(_GRPC_GREETING)
                if connection.recv(4)[3:] != _SETTINGS_FRAME:
                    raise OSError("something else listens there, perhaps the dashboard")
            return str(connection.getpeername()[0])
    except OSError as error:
        raise InputError(
            f"No Ray cluster answers at {address} ({error.strerror or error}). {_ADDRESS_FORMS}"
        ) from None


def _find_cluster() -> str:
    try:
        return ray_private.local_cluster_address()
    except ConnectionError:
        raise InputError(f"No Ray node runs on this machine. {_ADDRESS_FORMS}") from None


def _require_membership(address: str) -> None:
    """Ray aborts the whole process if it is asked to join from a machine that runs none of the nodes."""
    try:
        is_member = ray_private.has_node_here(address, _ANSWER_SECONDS)
    except ray.exceptions.AuthenticationError:
        raise InputError(
            f"The Ray cluster at {address} needs its token. Put it in RAY_AUTH_TOKEN or ~/.ray/auth_token, "
            "and set RAY_AUTH_MODE as the cluster does."
        ) from None
    except ray.exceptions.RayError:
        raise InputError(
            f"What answers at {address} is not the head of a Ray cluster. {_ADDRESS_FORMS}"
        ) from None
    if not is_member:
        raise InputError(
            f"This machine is not a node of the Ray cluster at {address}. Run the command on the head, "
            f"or join first with: ray start --address {address} --num-cpus 0"
        )


def _require_same_cluster(address: str | None, connected: str) -> None:
    if address is None or address in ("local", "auto", connected):
        return
    if (_reach(address), _split(address)[1]) != (_reach(connected), _split(connected)[1]):
        raise InputError(
            f"This process already uses the Ray cluster at {connected}, so it cannot join {address}. "
            "Close the runs that it holds there and call ray.shutdown() first, or pass address='auto'."
        )


def limit_threads(threads: int) -> None:
    """Keep a worker within its cores. Call it before the worker imports Polars, which would take them all."""
    os.environ["POLARS_MAX_THREADS"] = str(threads)
