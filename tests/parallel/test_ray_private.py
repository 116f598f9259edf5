"""These fail when an internal of Ray goes. `test_embedded.py` and `test_capacity.py` check what they do."""

import inspect
from pathlib import Path

import pytest
import ray

from distsim.parallel import ray_private


@pytest.mark.parametrize(
    ("override", "name", "reader"),
    [
        (ray_private.on_loopback, "ENABLE_RAY_CLUSTER", ray_private.services),
        (ray_private.without_upload, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", ray_private.worker),
        (ray_private.without_reports_of_abandoned_calls, "_unhandled_error_handler", ray_private.worker),
    ],
)
def test_ray_still_reads_what_is_replaced(override, name, reader):
    home = ray_private.worker if name.startswith("_") else ray_private.ray_constants
    before = getattr(home, name)
    with override():
        assert not getattr(home, name) or getattr(home, name) is not before
    assert getattr(home, name) is before
    assert name in inspect.getsource(reader)


def test_the_head_still_has_the_steps_that_are_overridden():
    assert "self.start_api_server(" in inspect.getsource(ray_private.Node.start_head_processes)
    assert "self.start_ray_processes(" in inspect.getsource(ray_private.Node.__init__)
    reporter = Path(ray.__file__).parent / "dashboard/modules/usage_stats/usage_stats_head.py"
    assert "~/ray_bootstrap_config.yaml" in reporter.read_text()


def test_the_head_still_answers(embedded_ray):
    assert ray_private.has_node_here(ray.get_runtime_context().gcs_address, 5)
    assert not ray_private.has_autoscaler()
