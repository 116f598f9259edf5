"""What is known of each agent: the columns of the agents table, and the graph's node attributes."""

from collections.abc import Callable, Collection, Mapping
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from distsim.collective import Collective, Outcome, Rank, all_gather
from distsim.errors import InputError, suggest
from distsim.graphs.adjacency import Graph
from distsim.per_agent import Column, PerAgent
from distsim.scenarios.agent_tables import AgentTable, read_agents
from distsim.scenarios.conditions import holds
from distsim.scenarios.matching import (
    UNKNOWN,
    count_unknown,
    first_id,
    look_up,
    refuse_repeats,
    refuse_unknown,
)
from distsim.scenarios.scenario import Group, Scenario, lacks_column
from distsim.tables.header import match

MOST_CATEGORIES = 10_000
_MOST_REMEMBERED = 16


class Eligible(NamedTuple):
    """Those for whom a group's `where` holds."""

    rows: np.ndarray
    """Whether each of this partition's agents is one."""
    agents: int
    """In the whole graph."""


class _Match(NamedTuple):
    """An agents table, in the order of a graph's rows."""

    frame: pl.DataFrame
    notes: list[str]
    memo: dict[Any, Any]
    ids: pl.Series | None
    """The graph's. Keeping them keeps their id their own."""


class _Cell(NamedTuple):
    agent: int
    node: Any
    value: Any


class Attributes:
    """Of one partition's agents, in the order of their rows."""

    def __init__(
        self, frame: pl.DataFrame | Callable[[], pl.DataFrame] = pl.DataFrame, notes: Collection[str] = ()
    ) -> None:
        self._source, self.notes = frame, list(notes)
        self.eligible: dict[str, Eligible] = {}
        """By the key of each group that has a `where`."""
        self._agents: tuple[np.ndarray, pl.Series | None] | None = None
        self._not_numbers: Mapping[str, str] = {}
        self._extremes: dict[str, list[_Cell]] = {}
        """Of all partitions, so that each gives the same refusal."""

    @cached_property
    def frame(self) -> pl.DataFrame:
        """Without the ids. It has no rows if it has no columns."""
        return self._source() if callable(self._source) else self._source

    @property
    def is_read(self) -> bool:
        """Whether anything may depend on them."""
        return "frame" in vars(self)

    def named_beside(self, taken: Collection[str]) -> pl.DataFrame:
        """The columns, as `attribute_NAME` where a result has the name."""
        used, columns = {*taken, *self.frame.columns}, {}
        for column in self.frame:
            name = column.name
            if name in taken:
                while name in used:
                    name = f"attribute_{name}"
                used.add(name)
            columns[name] = column
        return pl.DataFrame(columns)

    def column(self, key: str, name: str) -> pl.Series:
        """The one that a setting names, in any letter case."""
        if found := match(name, self.frame.columns, "the agents' columns"):
            return self.frame.get_column(found)
        raise lacks_column(key, name, suggest(name, self.frame.columns) if self.frame.width else None)

    def numbers(self, key: str, value: float | str) -> float | np.ndarray:
        """A setting's number, or the float64 numbers of the `Column` that it names.

        A column that is the same in all partitions gives that one number, and so its route and its bits.
        """
        if not isinstance(value, str):
            return value
        column = self.column(key, value)
        numbers, bounds = _as_numbers(column), value.bounds if isinstance(value, Column) else PerAgent()
        cells = self._extremes.get(column.name) or self._own_extremes(column, numbers)
        for _, node, cell in cells:
            if isinstance(cell, float) and bounds.allows(cell):
                continue
            start = f"{key} names the column {column.name!r}"
            if isinstance(cell, float):
                raise InputError(f"{start}, which is {cell!r} for agent {node!r}. Make each number {bounds}.")
            if column.name in self._not_numbers:
                raise InputError(f"{start}, which is not all numbers. {self._not_numbers[column.name]}")
            has = "has no value" if cell is None else f"is {cell!r:.60}"
            raise InputError(f"{start}, which {has} for agent {node!r}. Give every agent a number there.")
        is_shared = column.name in self._extremes and cells[0].value == cells[-1].value
        return cells[0].value if is_shared else numbers

    def categories(self, key: str, column: str, rank: Rank) -> Collective[tuple[pl.Series, np.ndarray]]:
        """The column's values in all partitions, sorted, and each own agent's place among them as uint32.

        Null is a value too, and comes last.
        """
        cells = self.column(key, column)
        own = cells.unique().head(MOST_CATEGORIES + 1)
        values = pl.concat((yield from all_gather(own, rank))).unique().sort(nulls_last=True)
        if len(values) > MOST_CATEGORIES:
            raise InputError(
                f"{key} names the column {cells.name!r}, which has over {MOST_CATEGORIES:,} different "
                "values. Put them into fewer classes."
            )
        places = pl.int_range(len(values), dtype=pl.UInt32, eager=True)
        return values, np.array(cells.replace_strict(values, places, return_dtype=pl.UInt32), np.uint32)

    def _own_extremes(self, column: pl.Series, numbers: np.ndarray) -> list[_Cell]:
        """The first cell that is no number, as text; or else the least and the greatest."""
        cells = []
        for row in [int(numbers.argmin()), int(numbers.argmax())] if len(numbers) else []:  # NaN wins both
            agents, ids = self._agents or (range(len(numbers)), None)
            value = (
                column[row : row + 1].cast(pl.String)[0] if np.isnan(numbers[row]) else float(numbers[row])
            )
            cells.append(_Cell(int(agents[row]), int(agents[row]) if ids is None else ids[row], value))
        return cells

    def _survey(self, key: str, name: str, rank: Rank) -> Collective[None]:
        column = self.column(key, name)
        gathered = yield from all_gather(self._own_extremes(column, _as_numbers(column)), rank)
        cells = sorted((cell for some in gathered for cell in some), key=lambda cell: cell.agent)
        others = [cell for cell in cells if not isinstance(cell.value, float)]
        self._extremes[column.name] = others[:1] or [
            extreme(cells, key=lambda cell: cell.value) for extreme in (min, max)
        ]


def attributes_of(scenario: Scenario, seed: int, graph: Graph, rank: Rank) -> Collective[Attributes]:
    """Every fault in the table, or in a column that a setting names, is raised here by all partitions."""
    table, given = None, None
    if scenario.agents.path is not None:
        table, drop_unknown = read_agents(scenario.agents.path, scenario.agents), scenario.agents.drop_unknown
        known = graph.nodes, id(graph.ids), bool(graph.choices.get("fold_ids")), drop_unknown
        given = yield from _once(table.matches, known, _match(table, drop_unknown, graph, rank), rank)
    found = Attributes(partial(_merged, graph.attributes, graph.agents, given), given.notes if given else ())
    found._agents, found._not_numbers = (graph.agents, graph.ids), table.not_numbers if table else {}
    for key, column in scenario.columns.items():
        is_models = key.startswith("model.")  # only the model knows whether that text names a column
        if not is_models or match(column, found.frame.columns, "the agents' columns"):
            yield from found._survey(key, column, rank)
        if not is_models:
            found.numbers(key, column)
    for key, group in scenario.groups.items():
        if group.where:
            found.eligible[key], notes = yield from _eligible(key, group, found, given, graph, rank)
            found.notes += notes
    return found


def _eligible(
    key: str, group: Group, found: Attributes, given: _Match | None, graph: Graph, rank: Rank
) -> Collective[tuple[Eligible, list[str]]]:
    rows, notes, setting = np.ones(len(graph.agents), np.bool_), [], f"{key}.where"
    for name, values in group.where.items():
        column = found.column(setting, name)
        memo = given.memo if given and column.name in given.frame else graph.memo
        known = key, column.name, repr(values)
        meeting, remarks = yield from _once(memo, known, holds(setting, column, values, rank), rank)
        rows &= meeting
        notes += remarks
    if not (count := sum((yield from all_gather(int(np.count_nonzero(rows)), rank)))):
        raise InputError(f"No agent meets all of {setting} at once. Remove a condition.")
    if group.fraction and not group.head_count(count):
        notes.append(
            f"{key}.fraction = {group.fraction:g} rounds to nobody among the {count:,} of {setting}."
        )
    return Eligible(rows, count), notes


def _once(memo: dict[Any, Any], key: Any, work: Collective[Outcome], rank: Rank) -> Collective[Outcome]:
    """For all of a sweep's runs. Partitions remember nothing, since one might where another does not."""
    if rank.count > 1:
        return (yield from work)
    if (outcome := memo.get(key)) is None:
        if len(memo) >= _MOST_REMEMBERED:
            memo.clear()
        outcome = memo[key] = yield from work
    return outcome


def _merged(own: Any, agents: np.ndarray, given: _Match | None) -> pl.DataFrame:
    """The graph's columns and the table's, which replace those of the same name."""
    columns = [] if own is None else list(own(agents) if callable(own) else own)
    if given is not None:
        replaced = {name.casefold() for name in given.frame.columns}
        columns = [*(column for column in columns if column.name.casefold() not in replaced), *given.frame]
    return pl.DataFrame({column.name: column for column in columns})


def _as_numbers(column: pl.Series) -> np.ndarray:
    """NaN for what is none."""
    if column.dtype == pl.String:
        column = column.str.strip_chars()
    elif not (column.dtype.is_numeric() or column.dtype == pl.Boolean):
        return np.full(len(column), np.nan)
    return column.cast(pl.Float64, strict=False).to_numpy()


def _match(table: AgentTable, drop_unknown: bool, graph: Graph, rank: Rank) -> Collective[_Match]:
    what, notes = table.name if table.path else table.name.capitalize(), []
    numbers = yield from look_up(table, graph, rank)
    refuse_repeats(table, numbers, what)
    places = np.flatnonzero(numbers != UNKNOWN)
    if not (drop_unknown and len(places)):
        fix = "Set agents.drop_unknown = true to go on without them."
        yield from refuse_unknown(table, numbers, what, fix, graph, rank)
    elif len(places) < len(numbers):
        notes.append(f"{what}: left out {count_unknown(numbers)}, which the graph lacks.")
    by_agent = np.full(graph.nodes, UNKNOWN)
    by_agent[numbers[places]] = places
    rows = by_agent[graph.agents]
    if len(places) < graph.nodes:
        node = yield from first_id(graph, np.flatnonzero(rows == UNKNOWN), rank)
        raise InputError(
            f"{what} has no row for node {node!r}: it is missing {graph.nodes - len(places):,} of the "
            f"graph's {graph.nodes:,} nodes. Give every node a row, with empty cells for what is not known."
        )
    return _Match(table.columns[rows] if table.columns.width else table.columns, notes, {}, graph.ids)
