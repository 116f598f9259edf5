"""What every benchmark shares: timing calls and commands, and printing ratios beside their targets."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import median
from tempfile import TemporaryDirectory

DISTSIM = [sys.executable, "-m", "distsim"]
os.environ["DISTSIM_QUIET"] = "1"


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


def in_turns(*timers: Callable[[], float], rounds: int) -> list[float]:
    """Each timer's median. Taking turns lets a busy spell on the machine fall on all of them alike."""
    turns = [[timer() for timer in timers] for _ in range(rounds)]
    return [median(times) for times in zip(*turns, strict=True)]


@dataclass
class Usage:
    seconds: float
    peak_bytes: int


# A child's peak memory starts at its parent's, so a small process in between does the measuring.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def run_command(command: Sequence[object]) -> Usage:
    """Wall time and peak resident memory of one process."""
    span, peak = subprocess.check_output([sys.executable, "-Sc", _LAUNCHER, *map(str, command)]).split()
    return Usage(float(span), int(peak) * (1 if sys.platform == "darwin" else 1024))


def command_seconds(command: Callable[[str], Sequence[object]], repeats: int = 3) -> float:
    """The median time of a command that is given a new output folder each time, after one untimed run."""
    with TemporaryDirectory() as folder:
        times = [run_command(command(f"{folder}/{run}")).seconds for run in range(repeats + 1)]
    return median(times[1:])


def show(
    case: str, ours: float, peer: float, at_least: float | None = None, at_most: float | None = None
) -> None:
    """Print one Markdown row: how many times faster we are or, with `at_most`, our multiple of a floor."""
    if at_most is not None:
        ratio, target, met = f"{ours / peer:.3g}× its time", f"≤ {at_most:g}×", ours / peer <= at_most
    else:
        ratio = f"{peer / ours:.1f}× faster" if ours <= peer else f"{ours / peer:.2f}× its time"
        target, met = f"≥ {at_least:g}×" if at_least else "", peer / ours >= (at_least or 0)
    print(
        f"| {case} | {_duration(ours)} | {_duration(peer)} | {ratio} | {target}{'' if met else ' MISSED'} |"
    )
    sys.stdout.flush()


def _duration(span: float) -> str:
    return f"{span:.3g} s" if span >= 1 else f"{span * 1e3:.3g} ms"
