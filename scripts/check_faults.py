"""Kill actors, nodes and the driver at random moments; every run must end as an undisturbed one does.

python -m scripts.check_faults [KILLS] [SEED]

The seed fixes the victims and the delays. The cluster is local and listens on loopback only.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import psutil

import distsim
from scripts.timing import DISTSIM
from tests.engine.comparing import assert_identical
from tests.ray_fixtures import quiet_cluster

COMMON = {
    "conspirators.fraction": 0.12,
    "bots.fraction": 0.05,
    "record.trajectories": [5, 9000],
    "record.snapshot_every": 250,
}
SCENARIOS = [
    {"ticks": 900, "graph.nodes": 100_000},
    {"ticks": 300, "graph.nodes": 10_000, "graph.kind": "barabasi-albert", "rewiring.fraction": 0.05},
    {"ticks": 900, "graph.nodes": 30_000, "pooling.confirmation_scale": 0.8, "shares.stories": 1},
]
MOST_KILLS_A_RUN = 9
PATIENCE_SECONDS = 300


class Trial:
    def __init__(self, cluster: Any, folder: Path, scenario: dict[str, Any], chance: random.Random) -> None:
        self.cluster, self.folder, self.scenario, self.chance = cluster, folder, scenario, chance
        self.start_driver()

    def start_driver(self) -> None:
        sets = [f"--set={key}={json.dumps(value)}" for key, value in self.scenario.items()]
        how = ["--address", self.cluster.address, "--partitions", str(self.chance.choice([2, 2, 3]))]
        command = [*DISTSIM, "simulate", *sets, *how, "--checkpoint-every=10", "--out", self.folder]
        self.driver = subprocess.Popen(
            command, stdout=subprocess.DEVNULL, env=os.environ | {"DISTSIM_QUIET": "1"}
        )

    def wait_until(self, has_happened: Callable[[], bool]) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self.driver.poll() is None and not has_happened():
            assert time.monotonic() < deadline, "the run hangs"
            time.sleep(0.001)

    def wait_for_a_save(self) -> None:
        before = self.checkpoints()
        self.wait_until(lambda: bool(self.checkpoints() - before))

    def checkpoints(self) -> set[str]:
        return {path.name for path in self.folder.glob("checkpoints/[0-9]*")}

    def actors(self) -> list[tuple[Any, psutil.Process]]:
        found = []
        for node in self.cluster.worker_nodes:
            for child in psutil.Process(node.all_processes["raylet"][0].process.pid).children():
                try:
                    found += [(node, child)] * ("PartitionActor" in " ".join(child.cmdline()))
                except psutil.Error:
                    continue
        return found

    def kill(self, victim: str, moment: str) -> str | None:
        """Returns the moment at which the kill really fell, or None if the run ended first."""
        if moment == "starting":
            self.wait_until(lambda: bool(self.actors()))
        else:
            self.wait_for_a_save()
        time.sleep(self.chance.uniform(0, 2 if moment == "starting" else 0.3))
        actors = self.actors()
        if moment == "saving":
            self.wait_for_a_save()
        if not actors or self.driver.poll() is not None:
            return None
        node, actor = self.chance.choice(actors)
        newest = max(self.checkpoints(), default=None)
        is_saving = newest and not (self.folder / "checkpoints" / newest / "manifest").exists()
        if victim == "driver":
            self.driver.kill()
            self.driver.wait()
            self.start_driver()
        elif victim == "node":
            self.cluster.remove_node(node, allow_graceful=False)
            self.cluster.add_node(num_cpus=1)
        else:
            try:
                actor.kill()
            except psutil.NoSuchProcess:
                return None
        return moment if moment == "starting" else "saving" if is_saving else "running"


def main(wanted: int = 50, seed: int = 1) -> None:
    chance, kills, runs = random.Random(seed), Counter[tuple[str, str]](), 0
    expected = [distsim.simulate(COMMON | scenario) for scenario in SCENARIOS]
    with quiet_cluster() as cluster, tempfile.TemporaryDirectory() as scratch:
        for _ in range(2):
            cluster.add_node(num_cpus=1)
        while kills.total() < wanted:
            which, folder = runs % len(SCENARIOS), Path(scratch, str(runs))
            trial = Trial(cluster, folder, COMMON | SCENARIOS[which], chance)
            try:
                for _ in range(min(MOST_KILLS_A_RUN, wanted - kills.total())):
                    victim = chance.choice(["actor", "node", "driver"])
                    if moment := trial.kill(
                        victim, chance.choice(["starting", "running", "running", "saving", "saving"])
                    ):
                        kills[victim, moment] += 1
                assert trial.driver.wait(PATIENCE_SECONDS) == 0, "the run failed"
            finally:
                trial.driver.kill()
            assert_identical(expected[which], distsim.load(folder))
            runs += 1
            print(f"Run {runs} is bit-identical. {kills.total()} kills so far.", flush=True)
    for (victim, moment), count in sorted(kills.items()):
        print(f"{count:3} × {victim}, while {moment}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
