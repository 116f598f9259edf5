"""What every benchmark shares: timing calls and commands, and printing ratios beside their targets."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import median

DISTSIM = [sys.executable, "-m", "distsim"]


def seconds(work: Callable[[], object], repeats: int = 3, warm: bool = True) -> float:
    """The median time of a call, by default after one untimed call that compiles and fills caches."""
    if warm:
        work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return median(times)


@dataclass
class Usage:
    seconds: float
    peak_bytes: int


def run_command(command: Sequence[object]) -> Usage:
    """Wall time and peak resident memory of one process."""
    start = time.perf_counter()
    process = subprocess.Popen(
        list(map(str, command)), stdout=subprocess.DEVNULL, env={**os.environ, "DISTSIM_QUIET": "1"}
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), process.args)
    return Usage(time.perf_counter() - start, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))


def show(
    case: str, ours: float, peer: float, at_least: float | None = None, at_most: float | None = None
) -> None:
    """Print one Markdown row: how many times faster we are or, with `at_most`, our multiple of a floor."""
    if at_most is not None:
        ratio, target, met = f"{ours / peer:.2f}× its time", f"≤ {at_most:g}×", ours / peer <= at_most
    else:
        ratio, target = f"{peer / ours:.1f}× faster", f"≥ {at_least:g}×" if at_least else ""
        met = peer / ours >= (at_least or 0)
    print(
        f"| {case} | {_duration(ours)} | {_duration(peer)} | {ratio} | {target}{'' if met else ' MISSED'} |"
    )
    sys.stdout.flush()


def _duration(span: float) -> str:
    return f"{span:.3g} s" if span >= 1 else f"{span * 1e3:.3g} ms"
