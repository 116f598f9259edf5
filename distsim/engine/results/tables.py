"""A partition's agents at a paused tick, and a run's measures, as the tables that users get."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from distsim.engine.membership import Membership
from distsim.engine.stages.measures import AGENTS
from distsim.engine.step import Stepper
from distsim.engine.sums import UNFOLLOWS, SumColumns
from distsim.graphs.adjacency import Graph
from distsim.models.block import REFUSED_SWAPS
from distsim.models.catalogue import model_of
from distsim.scenarios.matching import node_ids
from distsim.scenarios.roles import ROLES, role_names
from distsim.scenarios.scenario import Scenario


@dataclass
class Pause:
    """One partition between two ticks."""

    tick: int
    seed: int
    stepper: Stepper
    graph: Graph
    members: Membership

    def beliefs(self, rows: slice | np.ndarray) -> pl.DataFrame:
        """The model's columns are null for an account that is removed."""
        model, graph, codes = self.stepper.model, self.graph, self.members.codes[rows]
        scenario = model.scenario
        columns = [node_ids(graph, rows), pl.Series("role", role_names(scenario), ROLES).gather(codes)]
        if scenario.campaigns:
            names = [key.partition(".")[2] or None for key in ("", *scenario.groups)]
            columns.append(pl.Series("campaign", names, pl.String).gather(codes))
        degrees = (
            graph.starts[1:][rows] - graph.starts[:-1][rows] + (graph.nodes - 1 if graph.complete else 0)
        )
        columns.append(pl.Series("degree", degrees))
        snapshot = self.stepper.snapshot(self.tick, rows)
        state = {name: values.copy() for name, values in snapshot.state.items()}  # Polars would share them
        own = model.columns(snapshot._replace(state=state))
        if (is_absent := self.members.is_absent(scenario, self.tick, rows)) is not None:
            own = [column.fill_nan(None) if column.dtype.is_float() else column for column in own]
            own = pl.select(pl.when(pl.Series(~is_absent)).then(column) for column in own).get_columns()
        return pl.DataFrame(columns + own)

    def agents(self, rows: slice) -> pl.DataFrame:
        """With their attributes."""
        table = self.beliefs(rows)
        attributes = self.stepper.model.attributes.named_beside(table.columns)
        return table.hstack(attributes[rows]) if attributes.width else table


def metrics_table(
    scenario: Scenario, columns: SumColumns, sums: np.ndarray, first_tick: int = 1
) -> pl.DataFrame:
    """`sums` are the whole graph's, from that tick on."""
    ticks, means = first_tick + np.arange(len(sums)), _measures(columns, columns.tallies(sums)[:, 0])
    table = {"tick": ticks, **{name: means.pop(name) for name in dict.fromkeys(columns.names)}}
    table |= model_of(scenario).tick_columns(scenario, ticks)
    if scenario.rewiring.fraction:
        table["refused_swaps"] = sums[:, REFUSED_SWAPS]
    table |= means
    if scenario.unfollowing.rate:
        table["unfollows"] = sums[:, UNFOLLOWS]
    return pl.DataFrame(table, nan_to_null=True)


def groups_table(columns: SumColumns, sums: np.ndarray, categories: pl.Series) -> pl.DataFrame:
    """The measures of each category's regular agents, from tick 1 on."""
    tallies = columns.tallies(sums)[:, 1:].reshape(-1, columns.tally_width)
    measures = {"agents": tallies[:, AGENTS], **_measures(columns, tallies)}
    name = f"attribute_{categories.name}" if categories.name in ("tick", *measures) else categories.name
    ticks, places = np.divmod(np.arange(len(tallies)), len(categories))
    return pl.DataFrame({"tick": ticks + 1, name: categories.gather(places), **measures}, nan_to_null=True)


def _measures(columns: SumColumns, tallies: np.ndarray) -> dict[str, np.ndarray]:
    names = *columns.names, "polarisation", *["echo_chamber"] * columns.has_echo
    return dict(zip(names, columns.means(tallies).T, strict=True))
