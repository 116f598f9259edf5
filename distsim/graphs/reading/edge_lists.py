"""Edge lists: any table with a row per link, and the comments in which SNAP and KONECT describe theirs."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from distsim.errors import InputError
from distsim.graphs.reading.arcs import Arcs, check_node_count
from distsim.graphs.reading.numbering import number_ids
from distsim.progress import notice
from distsim.tables.delimited import COMMENT, DelimitedFile
from distsim.tables.header import key
from distsim.tables.parts import text_part
from distsim.tables.table import Kind, Table
from distsim.tables.text import read_utf8


def _spellings(names: str) -> list[str]:
    return [name + ending for name in names.split() for ending in ("", "id", "node", "nodeid")]


_LISTENERS = _spellings("listener follower source src from u i node1 user1 id1")
_SPEAKERS = _spellings(
    "speaker followee followed following target dst dest destination to v j node2 user2 id2"
)
_WEIGHTS = ["weight", "weights"]
_NEVER_ENDS = {*_WEIGHTS, "edgeid", "index", "unnamed:0", "type", "label", "time", "timestamp", "date"}
USUAL_NAMES = frozenset([*_LISTENERS, *_SPEAKERS, *_spellings("user friend"), "weight"])


@dataclass
class EdgeColumns:
    listener: str
    speaker: str
    weight: str | None
    type: str | None
    """Gephi's column that says of each link whether it is directed."""

    @classmethod
    def find(cls, table: Table) -> "EdgeColumns":
        listener, speaker = table.find(*_LISTENERS), table.find(*_SPEAKERS)
        others = [
            name for name in table.columns if key(name) not in _NEVER_ENDS and name not in (listener, speaker)
        ]
        others.sort(key=lambda name: key(name) == "id")  # more often a link's number than one of its ends
        is_guess = not (listener and speaker)
        if len(others) < (not listener) + (not speaker):
            raise InputError(
                f"{table.name} is not an edge list: its columns are {table.columns[:9]}. "
                "It needs two columns of node ids, best named source and target."
            )
        if not listener and not speaker and len(others) == 2:
            others.sort(key=table.columns.index)
        listener, speaker = listener or others.pop(0), speaker or others.pop(0)
        weight = table.find(*_WEIGHTS)
        if not table.first.has_header:
            weight = next(iter(others), None)
        elif is_guess:
            notice(f"Reading each row of {table.name} as a link from {listener!r} to {speaker!r}.")
        return cls(listener, speaker, weight, table.find("type"))

    def kinds(self) -> dict[str, Kind]:
        names = (self.listener, self.speaker, self.weight, self.type)
        kinds: list[Kind] = ["id", "id", "number", "text"]
        return {name: kind for name, kind in zip(names, kinds, strict=True) if name}


def mutual_links(types: pl.Series) -> np.ndarray | None:
    """Which links Gephi's Type column calls undirected. None if the column is about something else."""
    spellings = types.unique()
    mutual = spellings.str.to_lowercase().replace_strict(
        {"directed": False, "undirected": True, "mutual": True}, default=None
    )
    if mutual.null_count() == len(mutual):
        return None
    if mutual.has_nulls():
        odd = spellings.filter(mutual.is_null())[0]
        raise InputError(f"A link's {types.name} is {odd or 'empty'!r}. Make it Directed or Undirected.")
    return types.is_in(spellings.filter(mutual).to_list()).to_numpy()


def read_edge_list(source: Any, threads: int) -> Arcs:
    table = Table(source, USUAL_NAMES)
    columns = EdgeColumns.find(table)
    comments = "\n".join(table.first.preamble).lower()
    konect = re.search(r"^% *(sym|asym|bip) +(\w+)", comments, re.MULTILINE)
    if konect and konect[1] == "bip":
        raise InputError(
            f"{table.name} is bipartite, and its two sides share ids. Give each node its own id."
        )
    if not table.first.has_header and not konect and not _holds_weights(table, columns.weight):
        columns.weight = None
    links, ids, listeners, speakers = _numbered(table, columns, threads)
    arcs = Arcs(table.name, ids, listeners, speakers)
    if columns.weight and links[columns.weight].count() and not (konect and konect[2] == "unweighted"):
        arcs.weights = links[columns.weight].cast(pl.Float64).to_numpy()
    if columns.type and (mutual := mutual_links(links[columns.type])) is not None:
        return arcs.with_mutual(mutual)
    _check_first_row(table, arcs)
    if said := re.search(r"^#\s*(un)?directed\b", comments, re.MULTILINE):
        arcs.directed = not said[1]
    elif konect:
        arcs.directed = konect[1] == "asym"
    counts = re.search(r"nodes: *(?P<nodes>\d{1,30}),?\s+edges: *(?P<links>\d{1,30})", comments)
    if konect:
        counts = re.search(r"^% *(?P<links>\d{1,30}) +(?P<nodes>\d{1,30})", comments, re.MULTILINE)
    if counts and len(table.files) == 1:
        return _as_declared(arcs, int(counts["nodes"]), int(counts["links"]))
    return arcs


def read_networkx_edge_list(file: str, threads: int) -> Arcs:
    """Lines such as `1 2 {'weight': 0.5}`, which NetworkX writes by default."""
    content = read_utf8(file)
    weighted = b"'weight':" in content
    content = re.sub(rb"(?m)\{.*'weight': *(?:np\.\w+\()?([^,})\n]*).*\} *$", rb"\1", content)
    content = re.sub(rb"(?m)([ \t,])\{.*\} *$", rb"\g<1>1" if weighted else b"", content)
    return read_edge_list(text_part(DelimitedFile(file, USUAL_NAMES, 0, content)), threads)


def _holds_weights(table: Table, column: str | None) -> bool:
    """Whether an unnamed third column holds weights, rather than times or words."""
    if column is None:
        return False
    position = table.first.columns.index(column)
    cells = [row[position] for row in table.first.rows if len(row) > position and row[position]]
    if 2 * sum(bool(re.fullmatch(r"\d{9,}(\.\d*)?|\d+[-/]\d+[-/].*|\D+", cell)) for cell in cells) <= len(
        cells
    ):
        return True
    notice(
        f"The third column of {table.name} holds times or words, and is not used. To use it, name it weight."
    )
    return False


def _numbered(
    table: Table, columns: EdgeColumns, threads: int
) -> tuple[pl.DataFrame, pl.Series, np.ndarray, np.ndarray]:
    ends = [columns.listener, columns.speaker]
    links = table.read(columns.kinds(), raw_ids=True)
    if not any(links[end].has_nulls() for end in ends):
        ids, numbers = number_ids([links[end] for end in ends], threads)
        if not ids.has_nulls() and not _has_strays(ids, ends):
            return links, ids, numbers[0], numbers[1]
    if any(_has_strays(links[end], ends) for end in ends):
        table.rewrite()
    links = table.read(columns.kinds())  # the slower way, which drops lines of spaces
    for end, other in (ends[::-1], ends):
        if links[end].has_nulls():
            row = links[end].is_null().arg_true()[0]
            beside = "" if links[other][row] is None else f", beside {links[other][row]!r}"
            raise InputError(
                f"Link {row + 1:,} of {table.name} has no id in column {end!r}{beside}. "
                "Is the file truncated? To add a node with no links, link it to itself."
            )
    ids, numbers = number_ids([links[end] for end in ends], threads)
    return links, ids, numbers[0], numbers[1]


def _has_strays(ids: pl.Series, headings: list[str]) -> bool:
    """Whether comments or a repeated header lie among the links."""
    if ids.dtype != pl.String:
        return False
    marked = ids.filter(ids.str.starts_with("#") | ids.str.starts_with("%"))
    return marked.str.contains(f"^(?:{COMMENT.pattern})").any() or any(
        (ids == name).any() for name in headings
    )


def _check_first_row(table: Table, arcs: Arcs) -> None:
    """Above text ids, a header with unusual names looks like a link between two nodes that have no other."""
    text = table.first.text
    is_in_doubt = table.files and not table.first.has_header and not (text and text.separator == " ")
    if not is_in_doubt or arcs.ids.dtype != pl.String:
        return
    first = [arcs.listeners[0], arcs.speakers[0]]
    uses = sum(np.count_nonzero(ends == node) for node in first for ends in (arcs.listeners, arcs.speakers))
    names = [arcs.ids[int(node)] for node in first]
    if uses == 2 and len(arcs.listeners) > 1 and not any(re.search(r"^\d|\d\d", name) for name in names):
        raise InputError(
            f"The first row of {table.name}, {names[0]!r} and {names[1]!r}, could be a header or a link. "
            "Make the first row the names source and target."
        )


def _as_declared(arcs: Arcs, nodes: int, links: int) -> Arcs:
    """Check a header's counts, and add the nodes that it counts and no link names."""
    check_node_count(nodes, arcs.name)
    if len(arcs.listeners) < links and (arcs.weights is None or arcs.weights.sum() != links):
        raise InputError(
            f"{arcs.name} is truncated: it has {len(arcs.listeners):,} of its header's {links:,} links. "
            "Download it again or, if it was cut on purpose, delete the line with the counts."
        )
    if len(arcs.ids) >= nodes:
        return arcs
    if not arcs.ids.dtype.is_integer() or arcs.ids[0] < 0 or arcs.ids[-1] >= nodes + (arcs.ids[0] > 0):
        notice(f"{arcs.name} counts {nodes:,} nodes but names {len(arcs.ids):,}. The others are left out.")
        return arcs
    first = min(arcs.ids[0], 1)
    numbers = (arcs.ids.to_numpy() - first).astype(np.uint32)
    ids = pl.int_range(first, first + nodes, eager=True)
    return replace(arcs, ids=ids, listeners=numbers[arcs.listeners], speakers=numbers[arcs.speakers])
