"""Every use of Ray's internals. `pyproject.toml` bounds Ray to the versions on which they were tested."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from ray._private import ray_constants, services, worker
from ray._private.authentication.authentication_token_setup import ensure_token_if_auth_enabled
from ray._private.node import Node
from ray._private.parameter import RayParams
from ray._private.resource_isolation_config import ResourceIsolationConfig
from ray._raylet import AuthenticationTokenLoader, Config, GcsClient  # type: ignore[attr-defined]
from ray.core.generated.autoscaler_pb2 import GetClusterStatusReply  # type: ignore[attr-defined]
from ray.experimental.internal_kv import internal_kv_get_gcs_client

_SYSTEM_CONFIG: dict[str, Any] = {
    "worker_niceness": 0,  # by default workers give way to every other program, as a local run would not
    "free_objects_period_milliseconds": 0,  # by default a second's worth of used messages stays in memory
    # Records for a dashboard that is not there.
    "enable_metrics_collection": False,
    "enable_timeline": False,
    "event_stats": False,
    "task_events_report_interval_ms": 0,
}


@contextmanager
def _replaced(module: Any, name: str, value: Any) -> Iterator[None]:
    before = getattr(module, name)
    setattr(module, name, value)
    try:
        yield
    finally:
        setattr(module, name, before)


def on_loopback() -> AbstractContextManager[None]:
    """Keep Ray from replacing a loopback address with this machine's address on the network."""
    return _replaced(ray_constants, "ENABLE_RAY_CLUSTER", False)


def without_upload() -> AbstractContextManager[None]:
    """Under `uv run`, Ray would upload the whole working folder."""
    return _replaced(ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False)


def without_reports_of_abandoned_calls() -> AbstractContextManager[None]:
    """A lost worker fails every call that was queued behind it, and Ray would print each one."""
    return _replaced(worker, "_unhandled_error_handler", lambda _: None)


def reread_environment() -> None:
    Config.initialize("")
    AuthenticationTokenLoader.instance().reset_cache()


def local_cluster_address() -> str:
    """Raises ConnectionError if no node runs on this machine."""
    return str(services.get_ray_address_from_environment("auto", None))


def has_node_here(address: str, seconds: int) -> bool:
    """Asks the head without joining it."""
    ensure_token_if_auth_enabled(create_token_if_missing=False)
    nodes = GcsClient(address=address).get_all_node_info(timeout=seconds).values()
    return any(node.state == node.ALIVE and Path(node.raylet_socket_name).exists() for node in nodes)


def has_autoscaler() -> bool:
    nodes = internal_kv_get_gcs_client().get_all_node_info().values()
    return any(node.is_head_node and node.instance_id for node in nodes)  # only autoscalers name instances


def autoscaler_has_refused(group: Any) -> bool:
    status = GetClusterStatusReply.FromString(internal_kv_get_gcs_client().get_cluster_status(timeout_s=10))
    refusals = status.autoscaling_state.infeasible_gang_resource_requests
    return any(group.id.hex() in refusal.details for refusal in refusals)


def make_private_home(folder: Path) -> None:
    """A head that finds this file in its home folder does not ask cloud metadata servers where it runs."""
    (folder / "ray_bootstrap_config.yaml").write_text("{}")


def start_head(folder: Path, cpus: int) -> Any:
    """A node with no dashboard and no usage report. It changes this process's environment."""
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
        num_cpus=cpus,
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
