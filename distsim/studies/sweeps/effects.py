"""Refuse a varied key that can do nothing at any point, since its flat line would read as a finding."""

from collections import defaultdict

import polars as pl

from distsim.errors import InputError
from distsim.graphs.options import GraphOptions
from distsim.jobs.fingerprint import fingerprint
from distsim.scenarios.scenario import Scenario
from distsim.simulation.inputs import Inputs
from distsim.simulation.unused import Unused, as_notes, unused_keys
from distsim.studies.sweeps.labels import COLUMNS

READING_KEYS = {f"graph.{name}" for name in GraphOptions.model_fields}


class EffectCheck:
    def __init__(self, inputs: Inputs, keys: list[str]) -> None:
        self._inputs, self._keys = inputs, keys
        self._unused: dict[str, Unused] | None = None
        self._head_counts: dict[str, dict[tuple[int, int], set[float]]] = defaultdict(
            lambda: defaultdict(set)
        )

    def add(self, scenario: Scenario, agents: int, links: float) -> None:
        if self._unused != {}:
            here = unused_keys(scenario, agents, links, self._inputs.is_synthetic(scenario.graph), "sweep")
            for key in self._keys:
                if key.startswith("campaigns.") and key.rpartition(".")[0] not in scenario.groups:
                    here[key] = Unused("the campaign is empty", False)
            self._unused = {
                key: why if why.is_given else here.get(key, why)
                for key, why in (here if self._unused is None else self._unused).items()
                if key in here and (why.is_given or key in self._keys)
            }
        for key, group in scenario.groups.items():
            if not (group.nodes or group.where):
                self._head_counts[f"{key}.fraction"][agents, group.head_count(agents)].add(group.fraction)

    def judge(self, labels: pl.DataFrame) -> list[str]:
        """The notes for the summary."""
        unused, graphs = dict(self._unused or {}), self._inputs.graphs
        for key in (key for key in self._keys if labels[COLUMNS.get(key, key)].n_unique() > 1):
            counts = self._head_counts.get(key, {})
            if counts and len(counts) == len(dict(counts.keys())) and max(map(len, counts.values())) > 1:
                agents, count = next(iter(counts))
                unused[key] = Unused(f"each value rounds to {count or 'nobody'} of {agents:,} agents", True)
            if key in READING_KEYS and self._gives_one_graph(key):
                unused[key] = Unused("each value gives the same graph", True)
            if key in unused:
                raise InputError(
                    f"{key} can do nothing at any point: {unused[key].reason}. Vary another key, or "
                    "change the scenario so that this one counts."
                )
        empty = [
            f"{key} = {max(fractions):g} rounds to nobody among {agents:,} agents."
            for key, counts in self._head_counts.items()
            for (agents, count), fractions in counts.items()
            if key not in unused and not count and any(fractions)
        ]
        read = dict.fromkeys(note for graph in graphs.values() for note in graph.notes)
        return [*read, *self._inputs.notes, *as_notes(unused), *empty[:5]]

    def _gives_one_graph(self, key: str) -> bool:
        """Wherever the file and the other keys of its reading are the same."""
        position = 1 + list(GraphOptions.model_fields).index(key.removeprefix("graph."))
        alike = defaultdict(list)
        for reading, graph in self._inputs.graphs.items():
            alike[reading[:position] + reading[position + 1 :]].append(graph)
        sets = [graphs for graphs in alike.values() if len(graphs) > 1]
        return bool(sets) and all(len({*map(fingerprint, graphs)}) == 1 for graphs in sets)


def flat_lines(points: pl.DataFrame, keys: list[str], measures: tuple[str, ...]) -> list[str]:
    """Notes on the keys that turned out to change nothing, for causes that their values did not show."""
    notes = []
    for key in keys:
        others = [pl.col(other) for other in keys if other != key] or [pl.lit(0)]
        lines = (
            points.drop_nulls("truthfulness")
            .group_by(others)
            .agg(pl.len(), means=pl.struct(measures).n_unique())
        )
        if (lines["len"] > 1).any() and (lines["means"] == 1).all():
            notes.append(
                f"{key} changed no run at all, so its flat line is no measurement of a small effect."
            )
    return notes
