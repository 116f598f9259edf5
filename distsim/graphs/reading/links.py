"""From the rows of an edge table to arcs. Partitions that each hold some rows do this in step."""

import numpy as np
import polars as pl

from distsim.collective import Collective, Rank, all_gather
from distsim.errors import InputError
from distsim.graphs.options import GraphOptions
from distsim.graphs.reading.accounts import identify, without_unknown
from distsim.graphs.reading.arcs import Arcs, total
from distsim.graphs.reading.attributes import IS_MUTUAL, SAMPLE, choose_relations, weight_note
from distsim.graphs.reading.edge_columns import EdgeColumns
from distsim.graphs.reading.ends import USUAL_NAMES
from distsim.graphs.reading.numbering import number_with_gaps
from distsim.tables.header import is_number, key
from distsim.tables.ids import combined_id
from distsim.tables.table import Table


def number_ends(name: str, listeners: pl.Series, speakers: pl.Series, threads: int) -> Arcs:
    ids, numbers = number_with_gaps([listeners, speakers], threads)
    return Arcs(name, ids, numbers[0], numbers[1])


def describe_columns(table: Table, columns: EdgeColumns, options: GraphOptions) -> tuple[dict, list[str]]:
    """The choices and notes that follow from the columns. Without a header, they go by position."""

    def chosen(*names: str) -> object:
        known_as = (
            names if table.first.has_header else [table.first.columns.index(name) + 1 for name in names]
        )
        return known_as[0] if len(names) == 1 else tuple(known_as)

    ends = [" and ".join(map(repr, end)) for end in (columns.listener, columns.speaker)]
    listener, speaker = ends[::-1] if options.reverse else ends
    notes = [f"The listener is in {listener}, and the speaker in {speaker}. {weight_note(columns.weight)}"]
    if unused := [name for name in table.columns if name not in columns.kinds()]:
        notes.append(f"Not used: {', '.join(map(repr, unused[:8]))}{', …' * (len(unused) > 8)}.")
    choices = {
        "format": "edge-list",
        "source": chosen(*columns.listener),
        "target": chosen(*columns.speaker),
        "weight": chosen(columns.weight) if columns.weight else False,
        "seen": {"columns": table.columns},
    }
    return table.choices | choices, [*notes, *table.notes]


def check_header(
    arcs: Arcs, columns: EdgeColumns, options: GraphOptions, rank: Rank, typed: bool
) -> Collective[None]:
    """Names that are numbers, or are found among the ids, may be a first link."""
    names = [columns.listener[0], columns.speaker[0]]
    is_usual = all(key(name) in USUAL_NAMES for name in names) or names == ["0", "1"]
    if is_usual or options.header or options.source is not None:
        return
    is_id = arcs.ids.is_in(pl.Series(names).cast(arcs.ids.dtype, strict=False).drop_nulls().implode())
    if (yield from total(is_id.any(), rank)) or all(map(is_number, names)):
        raise header_or_link(arcs.name, names, typed)


def header_or_link(table: str, cells: list[str], typed: bool) -> InputError:
    fix = "Set graph.header = true if it is a header, or graph.header = false if it is a link."
    if typed:
        fix = "If it is a link, load the table again with no header. If not, set graph.header = true."
    return InputError(
        f"The first row of {table}, {cells[0]!r} and {cells[1]!r}, could be a header or a link. {fix}"
    )


def identify_ends(
    arcs: Arcs, links: pl.DataFrame, columns: EdgeColumns, options: GraphOptions, rank: Rank, typed: bool
) -> Collective[None]:
    """`arcs` has the first column of each end, numbered as written."""
    if len(columns.listener) == 1 and not options.two_mode:
        yield from identify(arcs, options, rank, typed=typed)
        return
    sides: list[list[pl.Expr]] = [[], []]
    for listener, speaker in zip(columns.listener, columns.speaker, strict=True):
        part = number_ends(arcs.name, links[listener], links[speaker], rank.threads)
        part.choices, part.notes = arcs.choices, arcs.notes
        yield from identify(part, options, rank, typed=typed)
        ids = part.ids.clone().extend_constant(None, 1)
        for side, ends in zip(sides, (part.listeners, part.speakers), strict=True):
            side.append(pl.lit(ids.gather(np.minimum(ends, len(ids) - 1))))
    joined = [combined_id(side) for side in sides]
    if options.two_mode:
        joined = [
            pl.lit(mode) + side.cast(pl.String)
            for mode, side in zip(("source:", "target:"), joined, strict=True)
        ]
        arcs.choices["two_mode"] = True
        arcs.notes.append("The network has two modes. Their agents are named source:ID and target:ID.")
    whole = number_ends(
        arcs.name, pl.select(joined[0]).to_series(), pl.select(joined[1]).to_series(), rank.threads
    )
    arcs.ids, arcs.listeners, arcs.speakers = whole.ids, whole.listeners, whole.speakers


def add_attributes(
    arcs: Arcs, links: pl.DataFrame, columns: EdgeColumns, options: GraphOptions, rank: Rank
) -> Collective[Arcs]:
    """The links that are kept, with their weights and directions."""
    if columns.weight and (yield from total(links[columns.weight].count(), rank)):
        arcs.weights = links[columns.weight].cast(pl.Float64).to_numpy()
    if columns.are_reshares:
        arcs.assumed_directed = True
    relations = {name: links[name] for name in columns.relations}
    if columns.type:
        arcs.mutual = yield from _mutual_links(links[columns.type], arcs.has_both_ends, rank)
        if arcs.mutual is not None:
            relations.pop(columns.type, None)
    kept = yield from choose_relations(arcs, relations, options, rank)
    return (yield from without_unknown(arcs if kept is None else arcs.only(kept), options, rank))


def _mutual_links(types: pl.Series, is_link: np.ndarray, rank: Rank) -> Collective[np.ndarray | None]:
    """Which links Gephi's Type column calls undirected. None if the column is about something else."""
    own = (types if is_link.all() else types.filter(is_link)).unique().sort()
    own = own.filter(own.str.to_lowercase().is_in(list(IS_MUTUAL))).append(own.head(SAMPLE))
    spellings = pl.concat((yield from all_gather(own, rank))).unique().sort()
    mutual = spellings.str.to_lowercase().replace_strict(IS_MUTUAL, default=None)
    if mutual.null_count() == len(mutual):
        return None
    if mutual.has_nulls():
        odd = spellings.filter(mutual.is_null())[0]
        raise InputError(f"A link's {types.name} is {odd or 'empty'!r}. Make it Directed or Undirected.")
    return types.is_in(spellings.filter(mutual).to_list()).fill_null(False).to_numpy()
