"""What GraphML and GEXF share: one pass through the XML, with no tree and no entities."""

from abc import ABC, abstractmethod
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import count
from typing import Any
from xml.parsers import expat

import numpy as np

from distsim.errors import InputError
from distsim.graphs.options import GraphOptions
from distsim.graphs.reading.arcs import MAX_DEPTH, Arcs
from distsim.graphs.reading.networks import Cells, Network, choose_network, to_arcs
from distsim.graphs.reading.node_attributes import Declared
from distsim.graphs.reading.numbering import plain_ids
from distsim.tables.text import read_utf8


@dataclass
class Draft:
    """One graph, so far."""

    title: str
    positions: dict[str, int] = field(default_factory=lambda: defaultdict(count().__next__))
    """A node gets the next one when it is first named, by itself or by an edge."""
    ends: list[int] = field(default_factory=list)
    mutual: list[bool] = field(default_factory=list)
    says_direction: bool = False
    cells: dict[str, Cells] = field(default_factory=lambda: {"node": Cells(), "edge": Cells()})


class XmlReader(ABC):
    FORMAT: str
    """Also the tag of the root."""

    def __init__(self) -> None:
        self.drafts: list[Draft] = []
        self.draft = Draft("")
        self.defaults: dict[str, dict[str, str]] = {"node": {}, "edge": {}, "all": {}}
        self.node_types: dict[str, Declared] = {}
        self.open: list[tuple[str, int]] = []
        """Each open element's tag and, for a node or an edge, its position."""
        self._text: list[str] = []
        self._text_goes_to: tuple[dict[Any, str], int | str] | None = None
        self._parser = expat.ParserCreate("utf-8")
        self._parser.StartElementHandler = self._start_root
        self._parser.EndElementHandler = self._end
        self._parser.EntityDeclHandler = self._refuse_entity

    @classmethod
    def read(cls, file: str, options: GraphOptions, threads: int) -> Arcs:
        reader, content = cls(), read_utf8(file).lstrip()
        try:
            reader._parser.Parse(content, True)
        except expat.ExpatError as error:
            raise InputError(f"{file} is truncated or is not valid XML: {error}. Export it again.") from None
        except (KeyError, ValueError) as error:
            problem = f"an element has no {error} attribute" if isinstance(error, KeyError) else error
            raise InputError(
                f"{file} cannot be read, at line {reader._parser.CurrentLineNumber:,}: {problem}. "
                "Export it as plain GraphML or GEXF."
            ) from None
        position = choose_network([draft.title for draft in reader.drafts], file, options)
        draft = reader.drafts[position]
        network = Network(
            file,
            cls.FORMAT,
            plain_ids(list(draft.positions)),
            np.array(draft.ends, np.int64).reshape(-1, 2).T,
            draft.cells["node"].columns(
                len(draft.positions), reader.defaults["all"] | reader.defaults["node"]
            ),
            draft.cells["edge"].columns(len(draft.mutual), reader.defaults["all"] | reader.defaults["edge"]),
            mutual=np.array(draft.mutual, np.bool_) if draft.says_direction else None,
            node_types=reader.node_types,
        )
        reader.finish(network)
        return to_arcs(network, options, threads, position)

    @abstractmethod
    def start(self, tag: str, attributes: dict[str, str]) -> int:
        """Take in an element below the root. Returns the position of a node or an edge, and else -1."""

    @abstractmethod
    def finish(self, network: Network) -> None:
        """Add the format's customs on names and direction."""

    def add_graph(self, title: str) -> None:
        self.draft = Draft(title)
        self.drafts.append(self.draft)

    def add_node(self, attributes: dict[str, str]) -> int:
        return self.draft.positions[attributes["id"]]

    def add_edge(self, attributes: dict[str, str], mutual: bool) -> int:
        draft = self.draft
        draft.ends += draft.positions[attributes["source"]], draft.positions[attributes["target"]]
        draft.mutual.append(mutual)
        return len(draft.mutual) - 1

    def keep_text(self, cells: dict[Any, str], key: int | str) -> None:
        """Put the text of the element that has just opened in `cells[key]`."""
        self._text_goes_to = cells, key
        self._parser.CharacterDataHandler = self._text.append

    def _start_root(self, tag: str, _attributes: dict[str, str]) -> None:
        if tag.rpartition(":")[2] != self.FORMAT:
            raise ValueError(f"<{tag}> is not supported")
        self.open.append((self.FORMAT, -1))
        self._parser.StartElementHandler = self._start

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        if ":" in tag:
            tag = tag.rpartition(":")[2]
        if len(self.open) >= MAX_DEPTH:
            raise ValueError(f"elements nest over {MAX_DEPTH} deep, which is the limit")
        self.open.append((tag, self.start(tag, attributes)))

    def _end(self, _tag: str) -> None:
        self.open.pop()
        if self._text_goes_to:
            cells, key = self._text_goes_to
            cells[key] = "".join(self._text)
            self._text.clear()
            self._text_goes_to = self._parser.CharacterDataHandler = None

    def _refuse_entity(self, *_: object) -> None:
        raise ValueError("it declares an XML entity, and those can expand without limit")
