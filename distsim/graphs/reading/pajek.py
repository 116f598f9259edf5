"""Pajek's networks and projects. Nodes are known by their labels when each has its own, or else by number."""

import re
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from distsim.errors import InputError
from distsim.graphs.options import GraphOptions
from distsim.graphs.reading.arcs import Arcs, check_node_count
from distsim.graphs.reading.networks import Network, choose_network, to_arcs
from distsim.tables.text import read_utf8

_WORDS = pl.col("line").str.extract_all(r"\S+")
_LINKS = ("arcs", "edges", "arcslist", "edgeslist", "matrix")
_OTHER_OBJECTS = ("partition", "vector", "permutation", "cluster", "hierarchy")
_RELATION = re.compile(r':\s*(\d+)\s*(?:"([^"]*)")?')


@dataclass
class _Section:
    kind: str
    details: str
    body: str

    @property
    def lines(self) -> pl.DataFrame:
        return pl.DataFrame({"line": self.body.split("\n")}).filter(
            pl.col("line").str.contains(r"^\s*[^\s%#]")
        )


@dataclass
class _Draft:
    title: str
    vertices: _Section
    links: list[_Section] = field(default_factory=list)


def read_pajek(file: str, options: GraphOptions, threads: int) -> Arcs:
    text = read_utf8(file).decode()
    try:
        drafts, columns = _drafts(text)
        position = choose_network([draft.title for draft in drafts], file, options)
        network, first_mode = _network(drafts[position], file, options)
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"{file} is truncated or is not valid Pajek: {error}. Export it again.") from None
    fitting = {name: cells.copy for name, cells in columns.items() if len(cells) == len(network.nodes)}
    network.of_nodes = {**network.of_nodes, **fitting}
    arcs = to_arcs(network, options, threads, position)
    if first_mode:
        arcs.choices["two_mode"] = True
        arcs.saw(two_mode_matrix=any(section.kind == "matrix" for section in drafts[position].links))
        arcs.notes.append(
            f"The network has two modes, of {first_mode:,} and {len(network.nodes) - first_mode:,} nodes. "
            "Those of both are agents."
        )
    return arcs


def _drafts(text: str) -> tuple[list[_Draft], dict[str, list[str]]]:
    """A project's networks, and the cells of its partitions and vectors, which have a *Vertices line too."""
    drafts: list[_Draft] = []
    columns: dict[str, list[str]] = {}
    title, owner = "", "network"
    for part in re.split(r"\n[ \t]*\*", "\n" + text)[1:]:
        heading, _, body = part.partition("\n")
        kind = re.split("[^a-z]", heading.lower(), maxsplit=1)[0]
        section = _Section(kind, heading[len(kind) :].strip(), body)
        if kind == "network" or kind in _OTHER_OBJECTS:
            title, owner = section.details.strip('"'), kind
        elif kind == "vertices":
            drafts.append(_Draft(title if owner == "network" else "", section))
            if owner in ("partition", "vector"):
                name = re.sub(r"(?i)\.(clu|vec)$", "", title) or owner
                while name in columns or name.lower() in ("label", "name"):  # which would name the nodes
                    name += f"_{owner}"
                columns[name] = " ".join(section.lines["line"]).split()
            title = ""
        elif kind in _LINKS and drafts:
            drafts[-1].links.append(section)
        elif owner == "network" and not section.lines.is_empty():
            raise ValueError(f"{'*' + heading!r:.40} starts no section that can be read here")
    if networks := [draft for draft in drafts if draft.links or draft.title]:
        return networks, columns
    raise ValueError("it needs *Vertices, and then *Arcs or *Edges")


def _network(draft: _Draft, file: str, options: GraphOptions) -> tuple[Network, int]:
    """Also the size of the first mode, or 0 if there is only one."""
    sizes = re.match(r"(\d{1,30})(?:\s+(\d{1,30}))?(?!\S)", draft.vertices.details)
    if not sizes or not draft.links:
        raise ValueError("it needs *Vertices with their number, and then *Arcs or *Edges")
    check_node_count(count := int(sizes[1]), file)
    first_mode = int(sizes[2] or 0) if int(sizes[2] or 0) < count else 0
    table = pl.concat(_links(section, count, first_mode) for section in draft.links)
    ends = table.select("listener", "speaker").fill_null(0).to_numpy().T - 1
    for link in np.flatnonzero(((ends < 0) | (ends >= count)).any(axis=0))[:1]:
        raise ValueError(
            f"the line {table['line'][int(link)]!r:.60} does not join vertices from 1 to {count:,}"
        )
    of_links = {"weight": table["weight"].to_list} if table["weight"].count() else {}
    if table["relation"].count():
        names = _relation_names(draft.links, options)
        of_links["relation"] = table["relation"].fill_null("0").replace(names).to_list
    labels = _labels(draft.vertices.lines, count)
    of_nodes = {"label": labels.to_list} if len(labels) else {}
    nodes = pl.int_range(1, count + 1, eager=True)
    network = Network(
        file, "pajek", nodes, ends, of_nodes, of_links, ("label",), node_types={"label": "text"}
    )
    network.mutual = table["mutual"].to_numpy()
    return network, first_mode


def _relation_names(sections: list[_Section], options: GraphOptions) -> dict[str, str]:
    """By number. One that the user asks for by its number keeps that."""
    wanted = options.relation if isinstance(options.relation, tuple) else (options.relation,)
    headings = filter(None, (_RELATION.match(section.details) for section in sections))
    return {one[1]: one[2] for one in headings if one[2] and one[1] not in map(str, wanted)}


def _labels(lines: pl.DataFrame, count: int) -> pl.Series:
    """In the order of the vertices. Empty unless every vertex has a line."""
    listed = lines["line"].str.extract_groups(r'^\s*(\d+)\s+(?:"([^"]*)"|(\S+))').struct.unnest()
    listed = listed.select(number=pl.col("1").cast(pl.Int64, strict=False), label=pl.coalesce("2", "3"))
    listed = listed.sort("number")
    is_whole = len(listed) == count and listed["number"].equals(pl.int_range(1, count + 1, eager=True))
    return listed["label"] if is_whole else listed["label"].clear()


def _links(section: _Section, count: int, first_mode: int) -> pl.DataFrame:
    heading = _RELATION.match(section.details)
    lines = section.lines.with_columns(relation=pl.lit(heading and heading[1], pl.String))
    if ":" in section.body:  # a line may name its own relation, as in `2: 5 7`
        own = r"^\s*(\d+):"
        lines = lines.with_columns(
            relation=pl.coalesce(pl.col("line").str.extract(own), "relation"),
            line=pl.col("line").str.replace(own, ""),
        )
    lines = lines.with_columns(words=_WORDS)
    words = pl.col("words").list
    if section.kind == "matrix":
        links = _matrix_links(lines, first_mode or count, count - first_mode, first_mode)
    elif section.kind.endswith("list"):
        rows = lines.with_columns(
            listener=words.first(), speaker=words.slice(1), weight=pl.lit(None, pl.String)
        )
        links = rows.drop("words").filter(pl.col("speaker").list.len() > 0).explode("speaker")
    else:
        first, second, third = (words.get(index, null_on_oob=True) for index in range(3))
        # A word there starts a drawing option, and a bracket the times at which the link is present.
        weight = pl.when(~third.str.contains(r"^[a-zA-Z\[]")).then(third)
        links = lines.with_columns(listener=first, speaker=second, weight=weight)
    ends = pl.col("listener", "speaker").cast(pl.Int64, strict=False)
    return links.select("line", ends, "weight", "relation", mutual=section.kind.startswith("edges"))


def _matrix_links(lines: pl.DataFrame, rows: int, columns: int, first_mode: int) -> pl.DataFrame:
    """In a two-mode network the rows are the first mode, and the columns the second. Rows may wrap."""
    cells = lines.rename({"words": "weight"}).explode("weight")
    if len(cells) != rows * columns:
        raise ValueError(f"its matrix has {len(cells):,} cells, and not {rows:,} by {columns:,}")
    at = pl.int_range(pl.len())
    links = cells.with_columns(listener=at // columns + 1, speaker=at % columns + first_mode + 1)
    return links.filter(pl.col("weight").cast(pl.Float64, strict=False).ne_missing(0))
