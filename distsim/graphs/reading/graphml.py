"""GraphML, read in one pass with no tree and no entities."""

from xml.parsers import expat

import numpy as np

from distsim.errors import InputError
from distsim.graphs.reading.arcs import MAX_DEPTH, Arcs, among_nodes
from distsim.graphs.reading.numbering import plain_ids
from distsim.tables.text import read_utf8


def read_graphml(file: str, threads: int) -> Arcs:
    reader, content = _Reader(), read_utf8(file).lstrip()
    try:
        reader.parser.Parse(content, True)
    except expat.ExpatError as error:
        raise InputError(f"{file} is truncated or is not valid XML: {error}. Export it again.") from None
    except (KeyError, ValueError) as error:
        problem = f"an element has no {error} attribute" if isinstance(error, KeyError) else error
        line = reader.parser.CurrentLineNumber
        raise InputError(
            f"{file} cannot be read, at line {line:,}: {problem}. Export it as plain GraphML."
        ) from None
    ends = np.array(reader.ends, np.int64).reshape(-1, 2).T
    arcs = among_nodes(file, plain_ids(list(reader.positions)), ends, reader.weights, threads)
    return arcs.with_mutual(np.array(reader.mutual, np.bool_)) if reader.says_direction else arcs


class _Reader:
    def __init__(self) -> None:
        self.positions: dict[str, int] = {}
        self.ends: list[int] = []
        self.weights: list[str | None] = []
        self.mutual: list[bool] = []
        self.says_direction = False
        self._open: list[str] = []
        self._graphs_are_mutual = [False]
        self._graphs = 0
        self._weight_keys: set[str] = set()
        self._default_weight: str | None = None
        self._in_weight_key = False
        self._text: list[str] | None = None
        self.parser = expat.ParserCreate("utf-8")
        self.parser.StartElementHandler = self._start
        self.parser.EndElementHandler = self._end
        self.parser.EntityDeclHandler = self._refuse_entity

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition(":")[2]
        parent = self._open[-1] if self._open else None
        self._open.append(tag)
        if len(self._open) > MAX_DEPTH:
            raise ValueError(f"elements nest over {MAX_DEPTH} deep, which is the limit")
        if tag == "edge":
            for end in ("source", "target"):
                self.ends.append(self.positions.setdefault(attributes[end], len(self.positions)))
            self.weights.append(self._default_weight)
            said = attributes.get("directed")
            self.says_direction |= said is not None
            self.mutual.append(
                self._graphs_are_mutual[-1] if said is None else said.lower() in ("false", "0")
            )
        elif tag == "node":
            self.positions.setdefault(attributes["id"], len(self.positions))
        elif (tag == "data" and parent == "edge" and attributes.get("key") in self._weight_keys) or (
            tag == "default" and parent == "key" and self._in_weight_key
        ):
            self._text = []
            self.parser.CharacterDataHandler = self._text.append
        elif tag == "key":
            name = attributes.get("attr.name", attributes["id"]).lower()
            self._in_weight_key = name == "weight" and attributes.get("for", "all") in ("edge", "all")
            if self._in_weight_key:
                self._weight_keys.add(attributes["id"])
        elif tag == "graph":
            self._graphs += parent == "graphml"
            self.says_direction |= "edgedefault" in attributes
            self._graphs_are_mutual.append(attributes.get("edgedefault", "").strip().lower() == "undirected")
            if self._graphs > 1:
                raise ValueError("it holds more than one graph")
        elif tag == "hyperedge" or (parent is None and tag != "graphml"):
            raise ValueError(f"<{tag}> is not supported")

    def _end(self, _tag: str) -> None:
        tag = self._open.pop()
        if tag == "graph":
            self._graphs_are_mutual.pop()
        elif self._text is not None:
            if tag == "data":
                self.weights[-1] = "".join(self._text)
            else:
                self._default_weight = "".join(self._text)
            self._text = self.parser.CharacterDataHandler = None

    def _refuse_entity(self, *_: object) -> None:
        raise ValueError("it declares an XML entity, and those can expand without limit")
