"""Run the study files, each when its result is first needed."""

import argparse
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

import distsim

STUDIES = Path(__file__).parent / "studies"
CONSPIRATORS, DEBUNKERS, BOTS, REWIRING = (
    f"{table}.fraction" for table in ("conspirators", "debunkers", "bots", "rewiring")
)
KIND, DEGREE = "graph.kind", "graph.mean_degree"
NETWORKS = {"erdos-renyi": "Erdős–Rényi", "barabasi-albert": "Barabási–Albert"}


@dataclass
class Experiments:
    folder: Path
    address: str | None = None
    overrides: dict = field(default_factory=dict)
    by_study: dict = field(default_factory=dict)
    """Further overrides for single studies."""
    _results: dict = field(default_factory=dict)

    def __getitem__(self, name):
        if name not in self._results:
            self._results[name] = distsim.sweep(
                STUDIES / f"{name}.toml",
                overrides=self.overrides | self.by_study.get(name, {}),
                out=self.folder / name,
                address=self.address,
            )
        return self._results[name]


def where(table, values):
    return table.filter(pl.col(key) == value for key, value in values.items())


def arguments(description, replicates):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--out", type=Path, default=Path("results/papers"))
    parser.add_argument("--replicates", type=int, default=replicates)
    parser.add_argument("--address", help="A Ray cluster to run on.")
    return parser.parse_args()
