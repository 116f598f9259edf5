"""Send work to another process."""

from typing import Any


def pack(value: Any) -> bytes:
    """For `pickle.loads` in a worker."""
    import cloudpickle

    return cloudpickle.dumps(value)
