"""Edge lists: any table with a row per link, and the comments in which SNAP and KONECT describe theirs."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from distsim.collective import Rank, run_alone
from distsim.errors import InputError
from distsim.graphs.options import GraphOptions
from distsim.graphs.reading.arcs import Arcs, check_node_count
from distsim.graphs.reading.edge_columns import EdgeColumns
from distsim.graphs.reading.ends import is_like_heading
from distsim.graphs.reading.head import Head
from distsim.graphs.reading.links import (
    add_attributes,
    check_header,
    describe_columns,
    header_or_link,
    identify_ends,
    number_ends,
)
from distsim.graphs.reading.numbering import UNKNOWN
from distsim.graphs.reading.two_modes import check_sides
from distsim.graphs.reading.unnamed_columns import check_counts_line, check_third_column
from distsim.tables.cells import clean
from distsim.tables.separators import COMMENT
from distsim.tables.table import Table


def read_edge_list(
    table: Table, options: GraphOptions, threads: int, absent_weight: int | None = None
) -> Arcs:
    comments = "\n".join(table.first.preamble).lower()
    konect = re.search(r"^% *(sym|asym|bip) +(\w+)", comments, re.MULTILINE)
    if konect and konect[1] == "bip" and options.two_mode is None:
        raise InputError(
            f"{table.name} is bipartite, a two-mode network whose sides share ids. "
            "Set graph.two_mode = true to make agents of both sides."
        )
    if konect and konect[2] == "unweighted" and options.weight is None:
        options = options.model_copy(update={"weight": False})
    elif konect and re.search("signed|rat|dynamic|multiweighted", konect[2]) and options.weight is None:
        raise InputError(
            f"{table.name} calls its third column {konect[2]}: signs, ratings or events. "
            "Set graph.weight = 3 to weigh links by it, or graph.weight = false."
        )
    columns, rank = find_columns(table, options, bool(konect)), Rank(threads=threads)
    links, arcs = _read_links(table, columns, threads)
    if columns.weight and absent_weight is not None:
        links = links.with_columns(pl.col(columns.weight).fill_null(absent_weight))
    arcs.choices, arcs.notes = describe_columns(table, columns, options)
    typed = table.first.first_line is None
    if table.first.has_header:
        run_alone(check_header(arcs, columns, options, rank, typed))
    elif options.header is None:
        _check_first_row(table, arcs)
    could_be_damaged = options.drop_missing is None and not columns.are_reshares
    if could_be_damaged and options.source is None and not typed:
        _check_merged_cells(table, links, columns)
    if could_be_damaged and table.first.text:
        _check_short_rows(table, links, columns)
    run_alone(identify_ends(arcs, links, columns, options, rank, typed))
    arcs = run_alone(add_attributes(arcs, links, columns, options, rank))
    if not table.first.has_header and not konect:
        if options.header is None and table.first.text:
            check_counts_line(arcs, options)
        if options.weight is None:
            check_third_column(arcs, options)
    if arcs.mutual is not None:
        return arcs
    said = re.search(r"^#\s*(un)?directed\b", comments, re.MULTILINE)
    could_have_sides = options.two_mode is None and not (konect or typed or columns.are_reshares)
    if could_have_sides and (not said or "bipartite" in comments):
        check_sides(arcs, comments, table.first.has_header or options.source is not None)
    if said:
        arcs.directed = not said[1]
    elif konect and konect[1] != "bip":
        arcs.directed = konect[1] == "asym"
    counts = re.search(r"nodes: *(?P<nodes>\d{1,30}),?\s+edges: *(?P<links>\d{1,30})", comments)
    if konect:
        counts = re.search(r"^% *(?P<links>\d{1,30}) +(?P<nodes>\d{1,30})", comments, re.MULTILINE)
    if counts and len(table.files) == 1:
        return _as_declared(arcs, len(links), int(counts["nodes"]), int(counts["links"]))
    return arcs


def find_columns(table: Table, options: GraphOptions, is_konect: bool = False) -> EdgeColumns:
    """Also refuses what the first rows show to be no list of single links."""
    columns = EdgeColumns.find(table, options, is_konect)
    if options.format is None and (cell := _list_of_ids(Head(table), columns)):
        raise InputError(
            f"{table.name} has {cell!r:.60} in column {columns.speaker[0]!r}, which looks like a list of "
            'ids. Set graph.format = "adjacency-list" if it is, or "edge-list" if it is one id.'
        )
    return columns


def _list_of_ids(head: Head, columns: EdgeColumns) -> str | None:
    listeners, speakers = (
        set(head.cells(end[0]).drop_nulls()) for end in (columns.listener, columns.speaker)
    )
    known = listeners | speakers
    for cell in sorted(cell for cell in speakers - listeners if not cell.isalnum()):
        items = set(re.split(r"\s*[,;| ]\s*", cell))
        is_several = len(items) > 1 and items <= known and not re.fullmatch(r"\d{1,3}(.\d{3})+", cell)
        if is_several or re.fullmatch(r"\[(['\"\d].*)?\]", cell):
            return cell
    return None


def _read_links(table: Table, columns: EdgeColumns, threads: int) -> tuple[pl.DataFrame, Arcs]:
    ends = [columns.listener[0], columns.speaker[0]]
    while True:
        links = table.read(columns.kinds(), raw_ids=True)
        if table.first.first_line is not None and any(links[end].has_nulls() for end in ends):
            links = links.filter(
                pl.any_horizontal(clean(pl.col(name).cast(pl.String)).is_not_null() for name in links.columns)
            )
        arcs = number_ends(table.name, links[ends[0]], links[ends[1]], threads)
        if not (_has_strays(arcs.ids, ends) and table.rewrite()):
            return links, arcs


def _has_strays(ids: pl.Series, headings: list[str]) -> bool:
    """Whether comments or a repeated header lie among the links."""
    if ids.dtype != pl.String:
        return False
    marked = ids.filter(ids.str.starts_with("#") | ids.str.starts_with("%"))
    return marked.str.contains(f"^(?:{COMMENT.pattern})").any() or any(
        (ids == name).any() for name in headings
    )


def _check_merged_cells(table: Table, links: pl.DataFrame, columns: EdgeColumns) -> None:
    """A pivot table, or a sheet with merged cells, names each listener only in its first row."""
    listeners, speakers = links[columns.listener[0]], links[columns.speaker[0]]
    is_sparse = listeners.null_count() > 1 and listeners[0] is not None and not speakers.has_nulls()
    if is_sparse and listeners.drop_nulls().is_unique().all():
        raise InputError(
            f"Column {listeners.name!r} of {table.name} names each id once, with empty cells below, as a "
            "pivot table does. Fill those in, or set graph.drop_missing = true to leave their links out."
        )


def _check_short_rows(table: Table, links: pl.DataFrame, columns: EdgeColumns) -> None:
    """A row with no target is a post to nobody, unless the file may be cut short or have another shape."""
    listeners, speakers = links[columns.listener[0]], links[columns.speaker[0]]
    if not speakers.has_nulls():
        return
    row = speakers.is_null().arg_true()[0]
    if table.first.has_header and row < len(links) - 1:
        return
    raise InputError(
        f"Link {row + 1:,} of {table.name} has no id in column {speakers.name!r}, beside {listeners[row]!r}. "
        "Is the file truncated? If not, set graph.drop_missing = true to keep such a node without that link, "
        'or graph.format = "adjacency-list" if it is one.'
    )


def _check_first_row(table: Table, arcs: Arcs) -> None:
    """Above text ids, a header with unusual names looks like a link between two nodes that have no other."""
    text, first = table.first.text, [arcs.listeners[0], arcs.speakers[0]]
    if not table.files or UNKNOWN in first or arcs.ids.dtype != pl.String or len(arcs.listeners) == 1:
        return
    names = [arcs.ids[int(node)] or "" for node in first]
    if text and text.separator == " " and not any(map(is_like_heading, names)):
        return  # such lists seldom have a header
    uses = sum(np.count_nonzero(ends == node) for node in first for ends in (arcs.listeners, arcs.speakers))
    if uses == 2 and not any(re.search(r"^\d|\d\d", name) for name in names):
        raise header_or_link(table.name, names, typed=False)


def _as_declared(arcs: Arcs, rows: int, nodes: int, links: int) -> Arcs:
    """Check a header's counts, and add the nodes that it counts and no link names."""
    check_node_count(nodes, arcs.name)
    if rows < links and (arcs.weights is None or arcs.weights.sum() != links):
        raise InputError(
            f"{arcs.name} is truncated: it has {rows:,} of its header's {links:,} links. "
            "Download it again or, if it was cut on purpose, delete the line with the counts."
        )
    if len(arcs.ids) >= nodes:
        return arcs
    if not arcs.ids.dtype.is_integer() or arcs.ids[0] < 0 or arcs.ids[-1] >= nodes + (arcs.ids[0] > 0):
        arcs.notes.append(
            f"The file counts {nodes:,} nodes but names {len(arcs.ids):,}. The others are left out."
        )
        return arcs
    first = min(arcs.ids[0], 1)
    numbers = (arcs.ids.to_numpy() - first).astype(np.uint32)
    ids = pl.int_range(first, first + nodes, eager=True)
    return replace(arcs, ids=ids, listeners=numbers[arcs.listeners], speakers=numbers[arcs.speakers])
