"""Kill actors, nodes and the driver at random moments; every run must end as an undisturbed one does.

python -m scripts.check_faults [KILLS] [SEED]

The runs take the models and the kinds of job in turn. The default of 48 kills takes about ten minutes. The
seed fixes the first run's model and kind, the victims and the delays. The cluster is local and listens on
loopback only.
"""

import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

import distsim
from distsim.models.catalogue import MODELS
from tests.engine.comparing import assert_identical
from tests.engine.faults import FEATURES, moderate
from tests.ray_fixtures import quiet_cluster

COMMON = {
    "graph.kind": "block-model",
    "conspirators.fraction": 0.12,
    "bots.fraction": 0.05,
    "record.by": "block",
    "record.trajectories": [5, 9000],
    "record.snapshot_every": 100,
}
OWN = {
    "social-learning": {"pooling.confirmation_scale": 0.8, "shares.stories": 1},
    "cascade": {"model.transmission": 0.003, "model.recovery": 0.01},
}
MOST_KILLS_A_RUN = 4
PATIENCE_SECONDS = 300


def large(scenario: dict[str, Any], **how: Any) -> list[Any]:
    return [distsim.simulate(scenario | {"ticks": 600, "graph.nodes": 100_000}, **how)]


def moving(scenario: dict[str, Any], **how: Any) -> list[Any]:
    return [distsim.simulate(scenario | FEATURES["moving"] | {"ticks": 120, "graph.nodes": 10_000}, **how)]


def policed(scenario: dict[str, Any], **how: Any) -> list[Any]:
    more = FEATURES["policy"] | {"ticks": 500, "graph.nodes": 10_000, "policy.every": 25}
    return [distsim.simulate(scenario | more, **how)]


def extended(scenario: dict[str, Any], **how: Any) -> list[Any]:
    scenario = scenario | {"graph.nodes": 30_000, "agents.activity": 0.7}
    if how and not (how["out"] / "run.json").exists():
        distsim.simulate(scenario | {"ticks": 100}, out=how["out"])
    return [distsim.simulate(scenario | {"ticks": 600}, **how)]


def scripted(scenario: dict[str, Any], **how: Any) -> list[Any]:
    with distsim.start(scenario | {"graph.nodes": 10_000}, **how) as run:
        run.advance(100).remove(range(50)).add_links([(1, 9999), (9999, 1)]).advance(100).result()
        fork = run.restore(range(25)).advance(50).fork().assign(range(100, 150), "debunkers")
        for _ in range(4):
            moderate(run.remove_links(run.links.head(3)).advance(50))
        return [run.result(), fork.advance(100).result(out=f"{how['out']}-fork" if how else None)]


JOBS = [large, moving, policed, extended, scripted]


def job(number: int, **how: Any) -> list[Any]:
    model = list(MODELS)[number % len(MODELS)]
    return JOBS[number % len(JOBS)](COMMON | {"model.name": model} | OWN.get(model, {}), **how)


def drive(number: str, out: str, address: str, partitions: str) -> None:
    job(int(number), out=Path(out), address=address, partitions=int(partitions), checkpoint_every=10)


class Trial:
    def __init__(self, cluster: Any, folder: Path, number: int, chance: random.Random) -> None:
        self.cluster, self.folder, self.number, self.chance = cluster, folder, number, chance
        self.start_driver()

    def start_driver(self) -> None:
        given = self.number, self.folder, self.cluster.address, self.chance.choice([2, 2, 3])
        command = [sys.executable, "-m", "scripts.check_faults", "drive", *map(str, given)]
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

    def checkpoints(self) -> set[Path]:
        benches = self.folder, self.folder / ".next"
        with suppress(FileNotFoundError):
            return {path for bench in benches for path in bench.glob("checkpoints/[0-9]*")}
        return set()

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
        is_saving = newest and not (newest / "manifest").exists()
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


def main(wanted: int = 48, seed: int = 1) -> None:
    chance, kills, runs = random.Random(seed), Counter[tuple[str, str]](), 0
    with quiet_cluster() as cluster, tempfile.TemporaryDirectory() as scratch:
        for _ in range(2):
            cluster.add_node(num_cpus=1)
        while kills.total() < wanted:
            number, folder = seed + runs, Path(scratch, str(runs))
            trial = Trial(cluster, folder, number, chance)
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
            for expected, out in zip(job(number), (folder, f"{folder}-fork"), strict=False):
                assert_identical(expected, distsim.load(out))
            runs += 1
            kind = f"{JOBS[number % len(JOBS)].__name__}, {expected.settings['model']['name']}"
            print(f"Run {runs} ({kind}) is bit-identical. {kills.total()} kills so far.", flush=True)
    for (victim, moment), count in sorted(kills.items()):
        print(f"{count:3} × {victim}, while {moment}")


if __name__ == "__main__":
    if sys.argv[1:2] == ["drive"]:
        drive(*sys.argv[2:])
    else:
        main(*map(int, sys.argv[1:]))
