"""Ray for tests. Both fixtures stay on loopback and write nothing into the home folder."""

import os
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest.mock import patch

import pytest

from distsim.parallel.embedded import driver_environment, quiet_environment
from distsim.parallel.ray_private import make_private_home
from distsim.parallel.session import connect, disconnect


@pytest.fixture(scope="session")
def _shared_connection():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def embedded_ray(_shared_connection):
    """The `ray` module, connected to one embedded Ray that tests share. `address="local"` uses it."""
    import ray

    if not ray.is_initialized():
        _shared_connection.close()
        _shared_connection.enter_context(connect(None))
    return ray


@pytest.fixture
def no_ray(_shared_connection):
    """This process is connected to no Ray."""
    _shared_connection.close()
    disconnect()  # a run that an earlier test left open


@pytest.fixture
def ray_cluster(no_ray):
    """A `Cluster` whose head offers no CPU. Call `add_node(num_cpus=1)`, then pass its `address`."""
    with quiet_cluster() as cluster:
        yield cluster


@contextmanager
def quiet_cluster(autoscaler=False):
    """The autoscaler is Ray's own, with a provider that judges requests and can start no node."""
    import ray
    from ray.cluster_utils import Cluster

    with tempfile.TemporaryDirectory(prefix="ray-", dir="/tmp", ignore_cleanup_errors=True) as folder:
        make_private_home(Path(folder))
        variables = {**quiet_environment(), "RAY_TMPDIR": folder}
        if autoscaler:
            variables |= {"RAY_enable_autoscaler_v2": "1", "AUTOSCALER_UPDATE_INTERVAL_S": "1"}
            variables |= {"RAY_CLOUD_INSTANCE_ID": "head", "RAY_NODE_TYPE_NAME": "head"}
        with driver_environment(variables):
            cluster = Cluster(shutdown_at_exit=False)
            try:
                with patch.dict(os.environ, HOME=folder), patch("ray._private.node.Node.start_api_server"):
                    cluster.add_node(
                        num_cpus=0,
                        include_dashboard=False,
                        include_log_monitor=False,
                        no_monitor=not autoscaler,
                        _system_config={  # notice a dead node within seconds
                            "health_check_initial_delay_ms": 0,
                            "health_check_period_ms": 500,
                            "enable_metrics_collection": False,
                        },
                    )
                yield cluster
            finally:
                ray.shutdown()
                for node in [*cluster.worker_nodes]:
                    cluster.remove_node(node, allow_graceful=False)
                cluster.shutdown()
