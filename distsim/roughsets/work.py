"""Where the heavy steps run."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any

from distsim.parallel.executor import Executor
from distsim.tables.rows import Rows as Rows


def cluster(address: str | None) -> AbstractContextManager[Any]:
    return Executor(address).connected()


def map_work(
    function: Callable[[Any, Any], Any], items: Sequence[Any], shared: Any, address: str | None, doing: str
) -> list[Any]:
    return Executor(address).map(function, items, shared, doing)
