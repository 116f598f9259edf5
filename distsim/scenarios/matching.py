"""Find agents by the user's ids, whichever partition has them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from distsim.collective import Collective, Rank, all_gather
from distsim.errors import InputError
from distsim.graphs.adjacency import Graph
from distsim.scenarios.rosters import Roster
from distsim.scenarios.scenario import Scenario
from distsim.tables.ids import folded_id

Ids = Sequence[int | str] | Roster

UNKNOWN = -1
_SEARCH_COST = 32
"""How many ids a pass goes over in the time of one sorted search."""


class Found(NamedTuple):
    rows: np.ndarray
    """This partition's."""
    agents: int
    """In the whole graph."""
    notes: list[str]


def node_ids(graph: Graph, rows: np.ndarray | slice) -> pl.Series:
    """The user's own ids."""
    return (pl.Series(graph.agents[rows]).cast(pl.Int64) if graph.ids is None else graph.ids[rows]).alias(
        "node"
    )


def agent_numbers(ids: Ids, what: str, graph: Graph, rank: Rank) -> Collective[np.ndarray]:
    """Each id's agent number as uint32, in order, on every partition. An id may come many times."""
    numbers = yield from look_up(ids, graph, rank)
    yield from refuse_unknown(ids, numbers, what, "Remove them.", graph, rank)
    return numbers.astype(np.uint32)


def find_ids(ids: Ids, what: str, graph: Graph, rank: Rank) -> Collective[np.ndarray]:
    """This partition's rows of those agents, ascending. Each may be listed only once."""
    numbers = yield from agent_numbers(ids, what, graph, rank)
    refuse_repeats(ids, numbers, what)
    return own_rows(numbers, graph)


def find_listed(scenario: Scenario, key: str, graph: Graph, rank: Rank) -> Collective[Found]:
    """`key` is one of the scenario's `id_lists`."""
    listed, table, notes = scenario.id_lists[key], key.rpartition(".")[0], []
    numbers = yield from look_up(listed, graph, rank)
    if isinstance(listed, Roster) and listed.heading is not None and len(numbers) == len(listed):
        notes.append(f"The first line of {listed} is no node of the graph, so it was taken for a header.")
    refuse_repeats(listed, numbers, key)
    group, known = scenario.groups.get(table), numbers[numbers != UNKNOWN]
    if not (group and group.drop_unknown and len(known)):
        fix = f"Set {table}.drop_unknown = true to go on without them." if group else "Remove them."
        yield from refuse_unknown(listed, numbers, key, fix, graph, rank)
    elif len(known) < len(numbers):
        notes.append(f"{key}: left out {count_unknown(numbers)}, which the graph lacks.")
    return Found(own_rows(known, graph), len(known), notes)


def listing_notes(scenario: Scenario, graph: Graph, rank: Rank) -> Collective[list[str]]:
    """What the groups' lists held that is no node."""
    notes = []
    for key, group in scenario.groups.items():
        if group.nodes and (group.drop_unknown or isinstance(group.nodes, Roster)):
            notes += (yield from find_listed(scenario, f"{key}.nodes", graph, rank)).notes
    return notes


def look_up(ids: Ids, graph: Graph, rank: Rank) -> Collective[np.ndarray]:
    """Each id's agent number or `UNKNOWN`, and then that of a roster's heading if that is a node."""
    kind = pl.Int64() if graph.ids is None else graph.ids.dtype
    is_folded, heading = bool(graph.choices.get("fold_ids")), getattr(ids, "heading", None)
    numbers = np.full(len(ids) + (heading is not None), UNKNOWN, np.int64)
    for spelling in _spellings(ids):
        if len(left := np.flatnonzero(numbers == UNKNOWN)):
            wanted = _typed(spelling, kind, is_folded, is_exact=isinstance(ids, Roster))
            numbers[left] = yield from _search(
                wanted if len(left) == len(wanted) else wanted[left], graph, rank
            )
    return numbers[:-1] if heading is not None and numbers[-1] == UNKNOWN else numbers


def own_rows(numbers: np.ndarray, graph: Graph) -> np.ndarray:
    """The rows of those agents that this partition has, ascending."""
    numbers = np.sort(numbers).astype(graph.agents.dtype)
    rows = graph.agents.searchsorted(numbers)
    rows = rows[rows < len(graph.agents)]
    return rows[graph.agents[rows] == numbers[: len(rows)]].astype(np.uint32)


def refuse_repeats(ids: Ids, numbers: np.ndarray, what: str) -> None:
    ordered = np.sort(numbers[numbers != UNKNOWN])
    if len(twice := ordered[1:][ordered[1:] == ordered[:-1]]):
        at = int(np.isin(numbers, twice).argmax())
        node = (ids.written if isinstance(ids, Roster) else ids)[at]
        raise InputError(f"{what} lists {node} twice. List each agent once.")


def refuse_unknown(
    ids: Ids, numbers: np.ndarray, what: str, fix: str, graph: Graph, rank: Rank
) -> Collective[None]:
    if (unknown := numbers == UNKNOWN).any():
        node = (ids.ids if isinstance(ids, Roster) else ids)[int(unknown.argmax())]
        example = yield from first_id(graph, np.arange(len(graph.agents[:1])), rank)
        lacking = f"The graph lacks {count_unknown(numbers)}. {fix}"
        raise InputError(
            f"{what} lists {node!r}, which is not a node of the graph. "
            + f"The graph's ids look like {example!r}. "
            + ("None of its ids is: check the graph." if unknown.all() else lacking)
        )


def count_unknown(numbers: np.ndarray) -> str:
    return f"{np.count_nonzero(numbers == UNKNOWN):,} of its {len(numbers):,} ids"


def first_id(graph: Graph, rows: np.ndarray, rank: Rank) -> Collective[int | str | None]:
    """The id of the first agent among all partitions' ascending `rows`, for a message that all give."""
    own = list(zip(graph.agents[rows[:1]].tolist(), node_ids(graph, rows[:1]), strict=True))
    firsts = yield from all_gather(own, rank)
    return min((first for some in firsts for first in some), default=(0, None))[1]


def _spellings(ids: Ids) -> list[pl.Series]:
    """Each way to spell the ids, as written first."""
    if not isinstance(ids, Roster):
        if all(type(node) is int and abs(node) < 2**63 for node in ids):
            return [pl.Series(ids, dtype=pl.Int64)]
        return [pl.Series([str(node) for node in ids], dtype=pl.String)]
    spellings = [ids.written] if ids.ids is ids.written else [ids.written, ids.ids]
    if ids.heading is None:
        return spellings
    return [pl.concat([spelling.cast(pl.String), pl.Series([ids.heading])]) for spelling in spellings]


def _typed(ids: pl.Series, kind: pl.DataType, is_folded: bool, is_exact: bool) -> pl.Series:
    """In the graph's type, and null where one cannot be. In a table, 007 is another account than 7."""
    if ids.dtype.is_integer():
        return ids.cast(kind, strict=False)
    texts = ids.cast(pl.String)
    if is_folded:
        texts = pl.select(folded_id(pl.lit(texts))).to_series()
    if kind == pl.String:
        return texts
    typed = texts.cast(kind, strict=False)
    return typed.set(typed.cast(pl.String).ne_missing(texts), None) if is_exact else typed


def _search(wanted: pl.Series, graph: Graph, rank: Rank) -> Collective[np.ndarray]:
    if graph.ids is None:
        numbers = (wanted.fill_null(UNKNOWN) if wanted.has_nulls() else wanted).to_numpy()
        return np.where((numbers >= 0) & (numbers < graph.nodes), numbers, UNKNOWN)
    # Ids are in order, except for text that sorts as numbers. So only a miss needs a pass over them all.
    is_short = _SEARCH_COST * len(wanted) < graph.nodes / rank.count
    for find in [_bisect, _join] if is_short else [_join]:
        places, rows = find(wanted, graph.ids)
        numbers = np.full(len(wanted), UNKNOWN, np.int64)
        for found, agents in (yield from all_gather((places, graph.agents[rows]), rank)):
            numbers[found] = agents
        if (numbers != UNKNOWN).all():
            break
    return numbers


def _bisect(wanted: pl.Series, ids: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    """The places in `wanted` of those that are among `ids`, and their rows."""
    if ids.is_empty():
        return np.zeros(0, np.uint32), np.zeros(0, np.uint32)
    rows = np.minimum(ids.search_sorted(wanted, "left").to_numpy(), len(ids) - 1)
    places = np.flatnonzero(ids.gather(rows).eq_missing(wanted).to_numpy())
    return places, rows[places]


def _join(wanted: pl.Series, ids: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    pairs = wanted.to_frame("id").with_row_index("place").join(ids.to_frame("id").with_row_index("row"), "id")
    return pairs["place"].to_numpy(), pairs["row"].to_numpy()
