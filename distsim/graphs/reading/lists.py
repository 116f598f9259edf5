"""Lines that are not rows of a table: adjacency lists, Cytoscape's SIF, and NetworkX's edge lists."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from distsim.collective import Rank, run_alone
from distsim.errors import InputError
from distsim.graphs.options import GraphOptions
from distsim.graphs.reading.accounts import identify, without_unknown
from distsim.graphs.reading.arcs import Arcs
from distsim.graphs.reading.attributes import choose_relations
from distsim.graphs.reading.edge_lists import read_edge_list
from distsim.graphs.reading.ends import USUAL_NAMES
from distsim.graphs.reading.formats import data_lines
from distsim.graphs.reading.numbering import number_ids, plain_ids
from distsim.tables.delimited import DelimitedFile
from distsim.tables.header import key
from distsim.tables.parts import text_part
from distsim.tables.separators import split_rows
from distsim.tables.table import Table
from distsim.tables.text import read_utf8

_HEADINGS = USUAL_NAMES | {
    "node",
    "id",
    "neighbors",
    "neighbours",
    "friends",
    "follows",
    "mentions",
    "targets",
}
_MOST_ATTRIBUTES = 100


def read_adjacency_list(file: str, options: GraphOptions, threads: int) -> Arcs:
    """A line has a listener and then all whom it hears, perhaps after a colon or together in one cell."""
    lines = [line.strip() for line in data_lines(file, options)]
    if all(re.match(r"[^:]+:(\s|$)", line) for line in lines):
        heads = [line.partition(":") for line in lines]
        rows = [[head.strip(), *_items(rest)] for head, _, rest in heads]
    else:
        rows = _split(lines, options, "\t,;")
        if all(len(row) <= 2 for row in rows):
            rows = [[row[0], *_items("".join(row[1:]))] for row in rows]
    has_header = options.header
    if has_header is None:
        names = rows[0][:2] if rows else []
        has_header = len(names) == 2 and all(key(name) in _HEADINGS and name[1:] for name in names)
        if not has_header and len(rows) > 2 and _stands_apart(rows):
            raise InputError(
                f"The first line of {file}, which starts {rows[0][0]!r}, could be a header. "
                + options.either("header", "if it is", "if it is not")
            )
    arcs = _arcs(file, rows[has_header:], 1, options, threads)
    arcs.choices |= {"format": "adjacency-list", "header": has_header}
    arcs.notes.insert(0, "Read as an adjacency list: a line's first node listens to the others.")
    return run_alone(without_unknown(arcs, options, Rank()))


def read_sif(file: str, options: GraphOptions, threads: int) -> Arcs:
    """A line has a node, a relation and its targets. Only tabs part them if there are any."""
    rows = _split(data_lines(file, options), options, "\t")
    for row in rows:
        if len(row) == 2:
            raise InputError(f"{file} is truncated or is not valid SIF: {' '.join(row)!r:.60} has no target.")
    arcs = _arcs(file, rows, 2, options, threads)
    arcs.choices["format"] = "sif"
    arcs.notes.insert(0, "Read as SIF: a line's first node listens to those after the relation.")
    relations = pl.Series([row[1] for row in rows for _ in row[2:]], dtype=pl.String)
    kept = run_alone(choose_relations(arcs, {"interaction": relations}, options, Rank()))
    return run_alone(without_unknown(arcs if kept is None else arcs.only(kept), options, Rank()))


def read_networkx_edge_list(file: str, options: GraphOptions, threads: int) -> Arcs:
    """Lines such as `1 2 {'weight': 0.5}`, which NetworkX writes by default, as a table."""
    lines = pl.Series(read_utf8(file).decode().split("\n")[options.skip_lines :])
    is_link = lines.str.contains(r"^\s*([^\s#]|#[^\s#].*\{)")
    comments = "".join(f"{line}\n" for line in lines.filter(~is_link & (lines != "")).head(100))
    lines = lines.filter(is_link)
    parts = lines.str.extract_groups(r"^\s*(\S+?)[ \t,](\S+?)(?:[ \t,](\{.*\}))?\s*$").struct.unnest()
    if parts["1"].has_nulls():
        raise InputError(
            f"The line {lines.filter(parts['1'].is_null())[0]!r:.60} of {file} is not two ids and their "
            "attributes. Is it truncated? If ids hold spaces, save the graph as GraphML."
        )
    records = parts["3"].str.replace_all(r"np\.\w+\(([^()]*)\)", "$1")
    keys = records.str.extract_all(r"[{ ]'[^'\\]+':").explode().drop_nulls().unique(maintain_order=True)
    columns = {"source": parts["1"], "target": parts["2"]}
    for name in keys.str.slice(2).str.head(-2).unique(maintain_order=True).head(_MOST_ATTRIBUTES):
        cells = records.str.extract(rf"[{{ ]'{pl.escape_regex(name)}': *('[^']*'|[^,}}]*)").str.strip_chars(
            "'"
        )
        columns.setdefault(name, cells)
    content = (comments + pl.DataFrame(columns).write_csv()).encode()
    written = options.model_copy(
        update={"header": True, "skip_lines": None, "separator": ",", "quoting": True, "decimal": "."}
    )
    table = Table(text_part(DelimitedFile(file, USUAL_NAMES, 0, content, written)), USUAL_NAMES, written)
    arcs = read_edge_list(table, options, threads, absent_weight=1)
    arcs.choices = {name: value for name, value in arcs.choices.items() if name not in table.choices}
    return arcs


def _split(lines: list[str], options: GraphOptions, separators: str) -> list[list[str]]:
    used = (mark for mark in separators if any(mark in line for line in lines))
    rows = split_rows(lines, options.separator or next(used, " "), options.quoting is not False)
    return [cells for row in rows if (cells := [cell for cell in map(str.strip, row) if cell])]


def _items(cell: str) -> list[str]:
    """The ids in a cell such as `bo, cy`, `bo cy` or `['bo', 'cy']`."""
    inside = re.sub(r"^\[(?!\w+\]$)(.*)\]$|^\[(\d+)\]$", r"\1\2", cell.strip())
    items = re.split(r"[,;|]", inside) if re.search(r"[,;|']", inside) else inside.split()
    return [item for item in (item.strip(" \t'\"") for item in items) if item]


def _stands_apart(rows: Sequence[Sequence[str]]) -> bool:
    """Whether the first row is two or more words that are found nowhere else."""
    first = set(rows[0])
    return (
        len(first) > 1
        and not any(cell[0].isdigit() for cell in first)
        and all(map(first.isdisjoint, rows[1:]))
    )


def _arcs(file: str, rows: list[list[str]], first_speaker: int, options: GraphOptions, threads: int) -> Arcs:
    cells = plain_ids([row[0] for row in rows] + [cell for row in rows for cell in row[first_speaker:]])
    ids, (numbers,) = number_ids([cells], threads)
    counts = np.array([len(row[first_speaker:]) for row in rows], np.int64)
    arcs = Arcs(
        file, ids, np.repeat(numbers[: len(rows)], counts), numbers[len(rows) :], choices={"weight": False}
    )
    run_alone(identify(arcs, options, Rank(threads=threads), typed=False))
    return arcs
