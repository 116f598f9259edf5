import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# A stray call to Ray would otherwise start a default one, which listens on the network.
os.environ["RAY_ENABLE_AUTO_CONNECT"] = "0"

pytest_plugins = ["tests.ray_fixtures", "tests.s3_fixtures"]

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_make_parametrize_id(val):
    """Packed files hold the time, and parallel workers must agree on every test's name."""
    return f"{len(val)} bytes" if isinstance(val, bytes) else None


@pytest.fixture(scope="session")
def shared_data():
    """Third-party graphs, logs and expected values, which are kept beside the checkout and not in it."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the third-party data is not beside this checkout")
    return folder


@pytest.fixture
def made(monkeypatch):
    """The seed of each run of a sweep that this process makes."""
    from distsim.studies.sweeps import batches

    seeds, run_replicate = [], batches.run_replicate
    monkeypatch.setattr(
        batches, "run_replicate", lambda *given, **how: seeds.append(given[1]) or run_replicate(*given, **how)
    )
    return seeds
