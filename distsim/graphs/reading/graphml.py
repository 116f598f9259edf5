"""GraphML. Nested graphs are flattened."""

from distsim.graphs.reading.networks import Network
from distsim.graphs.reading.node_attributes import declare
from distsim.graphs.reading.xml_graphs import XmlReader


class GraphmlReader(XmlReader):
    FORMAT = "graphml"

    def __init__(self) -> None:
        super().__init__()
        self._names: dict[str, dict[str, str]] = {"node": {}, "edge": {}}
        self._last_key = "", ""
        self._edge_defaults: dict[int, bool] = {}
        """Whether the edges at a depth are mutual."""

    def start(self, tag: str, attributes: dict[str, str]) -> int:
        parent, position = self.open[-1]
        if tag == "edge":
            if (said := attributes.get("directed")) is None:
                return self.add_edge(attributes, self._edge_defaults.get(len(self.open), False))
            self.draft.says_direction = True
            return self.add_edge(attributes, said.lower() in ("false", "0"))
        if tag == "data" and position >= 0:
            key = attributes.get("key", "")
            self.keep_text(self.draft.cells[parent][self._names[parent].get(key) or f"key:{key}"], position)
        elif tag == "node":
            return self.add_node(attributes)
        elif tag == "key":
            owner, name = attributes.get("for", "all"), attributes.get("attr.name", attributes["id"])
            self._last_key = owner, "weight" if name.lower() == "weight" else name
            for kind, names in self._names.items():
                if owner in (kind, "all"):
                    names[attributes["id"]] = self._last_key[1]
            if owner in ("node", "all") and (written := _type(attributes)):
                declare(self.node_types, self._last_key[1], written)
        elif tag == "default" and parent == "key":
            self.keep_text(self.defaults.get(self._last_key[0], {}), self._last_key[1])
        elif tag == "graph":
            if parent == "graphml" or not self.drafts:
                self.add_graph(attributes.get("id", ""))
            self.draft.says_direction |= "edgedefault" in attributes
            said = attributes.get("edgedefault", "").strip().lower()
            self._edge_defaults[len(self.open) + 1] = said == "undirected"
        elif tag == "hyperedge":
            raise ValueError("<hyperedge> is not supported")
        return -1

    def finish(self, network: Network) -> None:
        if all(node == f"n{position}" for position, node in enumerate(network.nodes)):  # as igraph writes
            network.naming = ("name",)


def _type(key: dict[str, str]) -> str | None:
    return "list" if "yfiles.type" in key or "attr.list" in key else key.get("attr.type")
