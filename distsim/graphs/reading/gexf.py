"""GEXF, Gephi's own format. A graph that changes over time is read as all the links that it ever has."""

from distsim.graphs.reading.attributes import IS_MUTUAL
from distsim.graphs.reading.networks import Network
from distsim.graphs.reading.node_attributes import declare
from distsim.graphs.reading.xml_graphs import XmlReader

_OWN_ATTRIBUTES = {"node": ("label",), "edge": ("weight", "kind", "label")}


class GexfReader(XmlReader):
    FORMAT = "gexf"

    def __init__(self) -> None:
        super().__init__()
        self._names: dict[tuple[str, str], str] = {}
        self._class = self._title = ""
        self._default_type: str | None = None
        self._is_dynamic = False
        self._valued: set[str] = set()
        """The attributes that the open node or edge has given."""

    def start(self, tag: str, attributes: dict[str, str]) -> int:
        if tag in _OWN_ATTRIBUTES:
            return self._add(tag, attributes)
        if tag == "attvalue" and len(self.open) > 2 and self.open[-2][1] >= 0:
            self._set_value(*self.open[-2], attributes)
        elif tag == "attributes":
            self._class = attributes.get("class", "")
        elif tag == "attribute":
            title = attributes.get("title", attributes["id"])
            self._title = "weight" if title.lower() == "weight" else title
            self._names[self._class, attributes["id"]] = self._title
            if self._class == "node" and "type" in attributes:
                declare(self.node_types, self._title, attributes["type"])
        elif tag == "default" and self.open[-1][0] == "attribute" and self._class in self.defaults:
            self.keep_text(self.defaults[self._class], self._title)
        elif tag == "graph":
            self.add_graph("")
            self._default_type = attributes.get("defaultedgetype", "").strip().lower() or None
            self._is_dynamic = attributes.get("mode") == "dynamic"
        return -1

    def finish(self, network: Network) -> None:
        network.other_naming, network.assumed_directed = ("name", "label"), False
        self.node_types.setdefault("label", "text")
        if self._is_dynamic:
            network.notes.append("The file's graph changes over time. Every link that it ever has is used.")

    def _add(self, tag: str, attributes: dict[str, str]) -> int:
        if tag == "node":
            position = self.add_node(attributes)
        else:
            own = attributes.get("type", "")
            said = own.lower() if own.lower() in IS_MUTUAL else self._default_type
            position = self.add_edge(attributes, said != "directed")
            self.draft.says_direction |= said is not None
            if own and own.lower() not in IS_MUTUAL:  # NetworkX puts any attribute of that name here
                self.draft.cells[tag]["type"][position] = own
        self._valued.clear()
        for name in _OWN_ATTRIBUTES[tag]:
            if name in attributes:
                self.draft.cells[tag][name][position] = attributes[name]
        return position

    def _set_value(self, owner: str, position: int, attributes: dict[str, str]) -> None:
        key, value = attributes.get("for") or attributes["id"], attributes["value"]
        name = self._names.get((owner, key), key)
        cells = self.draft.cells[owner][name]
        is_changing = name in self._valued and cells.get(position) != value
        cells[position] = f"{cells.get(position)!s:.20} / {value}" if is_changing else value
        self._valued.add(name)
        if is_changing and owner == "node":
            self.node_types[name] = "several"
