"""Find out before a run whether every node can see its files."""

import pickle
import secrets
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from distsim.errors import InputError
from distsim.parallel.capacity import live_nodes
from distsim.parallel.session import limit_threads
from distsim.usercode.packing import pack

_FIX = "Use a file system that every node mounts at the same path, or an s3:// URL that they may use."


def require_on_every_node(check: Callable[[], object], what: str) -> None:
    """Run `check` on each working node but the driver's own. It raises to say that `what` is out of reach."""
    task = ray.remote(num_cpus=0, max_retries=0)(_problem_with)
    packed = pack(check)
    here = ray.get_runtime_context().get_node_id()
    asked = [
        (
            node,
            task.options(scheduling_strategy=NodeAffinitySchedulingStrategy(node.node_id, False)).remote(
                packed
            ),
        )
        for node in live_nodes()
        if node.node_id != here
    ]
    for node, answer in asked:
        try:
            problem = ray.get(answer)
        except ray.exceptions.RayTaskError as error:
            raise InputError(
                f"The node {node.host} cannot run distsim ({error.cause}). Install one version on all nodes."
            ) from None
        except ray.exceptions.RayError:
            continue  # the node has just left, and will get no work
        if problem:
            raise InputError(f"The node {node.host} cannot use {what} ({problem}). {_FIX}")


def require_shared_folder(folder: Any) -> None:
    """Every node must see what the driver writes in the folder, and be able to write there."""
    name = f".probe-{secrets.token_hex(8)}"
    folder.write_bytes(name, b"")
    try:
        require_on_every_node(partial(_use_folder, folder, name), f"the result folder {folder}")
    finally:
        folder.remove(name)


def require_shared_files(paths: Iterable[str]) -> None:
    """Every node must have these absolute paths at the driver's sizes, and access to these cloud URLs."""
    paths = list(paths)
    sample = paths[:: max(1, len(paths) // 20)]
    require_on_every_node(partial(_compare_sizes, {path: _size(path) for path in sample}), "the input")


def _problem_with(packed: bytes) -> str | None:
    limit_threads(1)
    check = pickle.loads(packed)
    try:
        check()
    except Exception as error:
        return str(error) or repr(error)
    return None


def _use_folder(folder: Any, name: str) -> None:
    if not folder.exists(name):
        raise FileNotFoundError("it does not see the driver's files there")
    own = f"{name}-{secrets.token_hex(4)}"
    folder.write_bytes(own, b"")
    folder.remove(own)


def _size(path: str) -> int | None:
    if "://" not in path:
        return Path(path).stat().st_size
    from pyarrow.fs import FileSystem

    filesystem, inner = FileSystem.from_uri(path)
    return filesystem.get_file_info(inner).size


def _compare_sizes(sizes: dict[str, int | None]) -> None:
    for path, size in sizes.items():
        if _size(path) != size:
            raise ValueError(f"its {path} differs from the driver's")
