"""The cores, threads and memory that this process may use."""

import os
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TypeVar

import psutil

from distsim.errors import InputError, RunError

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_FORKED = 0x40  # Linux's PF_FORKNOEXEC


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def available_memory() -> int:
    available = psutil.virtual_memory().available
    container_limit = Path("/sys/fs/cgroup/memory.max")
    if container_limit.exists() and (limit := container_limit.read_text().strip()).isdigit():
        return min(available, int(limit))
    return available


def require_live_threads() -> None:
    """A forked process has none of its parent's threads, and Polars would wait for them for ever."""
    try:
        flags = int(Path("/proc/self/stat").read_text().rpartition(")")[2].split()[6])
    except OSError:
        return
    if flags & _FORKED and not _has_polars_threads():
        raise RunError(
            "This process was forked from one that had already used Polars, which cannot work after a fork. "
            'Start workers with multiprocessing.get_context("spawn"), or let distsim.sweep use the cores.'
        )


def _has_polars_threads() -> bool:
    import polars

    polars.thread_pool_size()  # starts them, unless the parent did
    for _ in range(50):  # a new thread takes a moment to name itself
        with suppress(OSError):
            if any(name.read_text() == "polars-0\n" for name in Path("/proc/self/task").glob("*/comm")):
                return True
        time.sleep(0.01)
    return False


def require_memory(needed: float, what: str, fix: str) -> None:
    """Refuse work that needs more bytes than are free, before it starts."""
    if needed > 1e8 and needed > (free := available_memory()):
        raise InputError(
            f"{what} needs about {needed / 1e9:,.1f} GB, but {free / 1e9:,.1f} GB is free. {fix}"
        )


@cache
def thread_pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, thread_name_prefix="distsim")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=thread_pool.cache_clear)


def in_threads(work: Callable[[Item], Outcome], items: Iterable[Item], threads: int) -> list[Outcome]:
    """Map GIL-free work over a shared pool, in order. `work` must not call this again."""
    items = list(items)
    if threads == 1 or len(items) <= 1:
        return [work(item) for item in items]
    return list(thread_pool(threads).map(work, items))
