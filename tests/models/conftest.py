from tests.engine.conftest import partitioned  # noqa: F401
