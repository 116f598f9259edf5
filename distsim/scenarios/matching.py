"""Find the agents that a scenario lists by id, whichever partition has them."""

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


def find_listed(scenario: Scenario, key: str, graph: Graph, rank: Rank) -> Collective[Found]:
    """`key` is one of the scenario's `id_lists`."""
    listed, ids = scenario.id_lists[key], node_ids(graph, slice(None))
    heading = listed.heading if isinstance(listed, Roster) else None
    texts, spellings = _spellings(listed, ids.dtype, bool(graph.choices.get("fold_ids")))
    wanted, known = spellings[-1], np.zeros(len(texts), bool)
    for spelling in spellings:
        own = ids.filter(ids.is_in(spelling.implode()))
        found = yield from all_gather(spelling.is_in(own.implode()).fill_null(False).to_numpy(), rank)
        wanted = wanted.zip_with(pl.Series(known), spelling)
        known = known | np.any(found, axis=0)
    notes = []
    if heading is not None and not known[-1]:
        texts, wanted, known = texts[:-1], wanted[:-1], known[:-1]
        notes.append(f"The first line of {listed} is no node of the graph, so it was taken for a header.")
    if len(twice := texts.filter(wanted.is_duplicated() & wanted.is_not_null())):
        raise InputError(f"{key} lists {twice[0]} twice. List each agent once.")
    if lacking := int(np.count_nonzero(~known)):
        table = key.rpartition(".")[0]
        group, count = scenario.groups.get(table), f"{lacking:,} of its {len(known):,} ids"
        if not (group and group.drop_unknown and known.any()):
            at = int(known.argmin())
            fault = f"{key} lists {(listed.ids if isinstance(listed, Roster) else listed)[at]!r}"
            example = f" The graph's ids look like {ids[0]!r}." if len(ids) else ""
            fix = f"Set {table}.drop_unknown = true to go on without them." if group else "Remove them."
            advice = (
                f"The graph lacks {count}. {fix}" if known.any() else "None of its ids is: check the graph."
            )
            raise InputError(f"{fault}, which is not a node of the graph.{example} {advice}")
        notes.append(f"{key}: left out {count}, which the graph lacks.")
    return Found(ids.is_in(wanted.implode()).arg_true().to_numpy(), len(known) - lacking, notes)


def listing_notes(scenario: Scenario, graph: Graph, rank: Rank) -> Collective[list[str]]:
    """What the groups' lists held that is no node."""
    notes = []
    for key, group in scenario.groups.items():
        if group.nodes and (group.drop_unknown or isinstance(group.nodes, Roster)):
            notes += (yield from find_listed(scenario, f"{key}.nodes", graph, rank)).notes
    return notes


def _spellings(
    listed: Sequence[int | str] | Roster, kind: pl.DataType, is_folded: bool
) -> tuple[pl.Series, list[pl.Series]]:
    """The ids as text, and in the graph's type each way to spell them, as written first."""
    if isinstance(listed, Roster):
        heading = pl.Series([] if listed.heading is None else [listed.heading], dtype=pl.String)
        texts = [pl.concat([ids.cast(pl.String), heading]) for ids in (listed.written, listed.ids)]
    else:
        texts = [pl.Series([str(node) for node in listed], dtype=pl.String)]
    spellings = []
    for text in texts:
        spelt = pl.select(folded_id(pl.lit(text))).to_series() if is_folded else text
        typed = spelt.cast(kind, strict=False)
        if isinstance(listed, Roster):  # in a table, 007 is another account than 7
            typed = typed.set(typed.cast(pl.String).ne_missing(spelt), None)
        spellings.append(typed)
    return texts[0], spellings
