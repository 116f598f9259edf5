"""Runs per second in a sweep, beside a one-core NumPy/SciPy loop that is handed its graphs."""

import sys
import tempfile
from pathlib import Path

from scipy_baseline import Baseline
from timing import DISTSIM, run_command, seconds, show

import distsim
from distsim.graphs.generators import generate
from distsim.scenarios.scenario import Scenario

ROOT = Path(__file__).parent.parent
TICKS = 150


def scenario(nodes):
    return {"ticks": TICKS, "graph": {"nodes": nodes}, "conspirators": {"fraction": 0.12}}


def baseline_run(nodes, runs):
    """Seconds a run. It starts from a ready weight matrix, roles and signals, and measures the last fifth."""
    parsed = Scenario.parse(scenario(nodes))

    def loop(models):
        for model in models:
            for tick in range(1, TICKS + 1):
                if tick >= parsed.long_run_start:
                    model.tick()
                else:
                    model.unmeasured_tick()

    models = [SweepBaseline(parsed, generate(parsed.graph, seed)) for seed in range(runs)]
    for model in models:
        model.tick()
    return seconds(lambda: loop(models), repeats=1, warm=False) / runs


class SweepBaseline(Baseline):
    def unmeasured_tick(self):
        public = self._evidence()
        public += self.private
        public[self.conspirators] = self.lie
        self.private = self.weights @ public


def our_run(nodes, runs, address=None):
    """Seconds a run, with a new graph each, written to a result folder, once the workers have started."""

    def work(replicates):
        with tempfile.TemporaryDirectory() as folder:
            distsim.sweep(
                scenario(nodes) | {"sweep": {"replicates": replicates}}, out=folder, address=address
            )

    work(runs)
    return seconds(lambda: work(runs), repeats=1, warm=False) / runs


def compare(nodes, runs, baseline_runs, target=None, on_ray=False):
    local = our_run(nodes, runs)
    case = f"Sweep, {nodes:,} agents: a run"
    show(
        f"{case} ({1 / local:,.0f} a second), beside SciPy", local, baseline_run(nodes, baseline_runs), target
    )
    if on_ray:
        with distsim.connect("local"):
            show(f"{case} on Ray, beside local", our_run(nodes, runs, "local"), local, at_most=1 / 0.85)


def driver_memory(few, many):
    def peak(replicates):
        with tempfile.TemporaryDirectory() as folder:
            study = [ROOT / "distsim/examples/study.toml", "--set", f"sweep.replicates={replicates // 16}"]
            return run_command([*DISTSIM, "sweep", *study, "--out", folder]).peak_bytes / 1e6

    print(
        f"| Sweep: peak memory at {many:,} and {few:,} runs | {peak(many):.0f} MB | {peak(few):.0f} MB | | |"
    )


def papers():
    with tempfile.TemporaryDirectory() as folder:
        spent = run_command([sys.executable, ROOT / "analysis/papers/figures.py", "--out", folder]).seconds
    show("The papers' 14 figures, beside five minutes", spent, 300, at_most=1)


def run(size: str) -> None:
    if size == "small":
        compare(100, 15_000, 200, 15)
    elif size == "usual":
        compare(100, 30_000, 300, 15, on_ray=True)
        compare(1_000, 3_000, 100, on_ray=True)
        compare(100_000, 24, 2)
    else:
        driver_memory(16_000, 160_000)
        papers()


if __name__ == "__main__":
    run(sys.argv[1] if len(sys.argv) > 1 else "usual")
