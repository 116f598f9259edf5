"""Peak memory and tick time of 100 million agents, in-process and on two actors, beside 10 million.

python scripts/check_scale.py [AGENTS] [TICKS]

Memory is the proportional set size of the command and all its descendants, Ray's object store included.
"""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
from timing import DISTSIM

import distsim


def watch(agents: int, ticks: int, *options: str) -> dict[str, Any]:
    sets = [
        f"--set={pair}" for pair in (f"graph.nodes={agents}", f"ticks={ticks}", "conspirators.fraction=0.12")
    ]
    peak = driver_peak = 0
    with tempfile.TemporaryDirectory() as folder:
        command = psutil.Popen(
            [*DISTSIM, "simulate", *sets, *options, "--out", folder], stdout=subprocess.DEVNULL
        )
        while command.poll() is None:
            with suppress(psutil.Error):
                sizes = [
                    process.memory_full_info().pss for process in [command, *command.children(recursive=True)]
                ]
                peak, driver_peak = max(peak, sum(sizes)), max(driver_peak, command.memory_info().rss)
            time.sleep(0.5)
        assert command.returncode == 0
        page = len(distsim.report(folder).html)
        assert page < 5e6, f"the report has {page:,} bytes"
        return json.loads(Path(folder, "run.json").read_text())["summary"] | {
            "peak": peak,
            "driver": driver_peak,
        }


def main(agents: int = 100_000_000, ticks: int = 20) -> None:
    print("| Run | Agents | Tick | Against a tenth | Peak memory | Driver | Exchanged a tick | In all |")
    measures = set()
    for name, options in ("In-process", ()), ("Two actors", ("--partitions=2",)):
        tenth = watch(agents // 10, ticks, *options)
        for run in tenth, watch(agents, ticks, *options):
            print(
                f"| {name} | {run['agents']:,} | {run['tick_seconds']:.3f} s "
                f"| {run['tick_seconds'] / tenth['tick_seconds']:.1f}× | {run['peak'] / 1e9:.1f} GB "
                f"| {run['driver'] / 1e6:,.0f} MB | {run['bytes_per_tick'] / 1e6:,.0f} MB "
                f"| {run['seconds']:.0f} s |",
                flush=True,
            )
        measures.add((run["truthfulness"], run["dissonance"]))
    assert len(measures) == 1, "the two ways disagree"


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
