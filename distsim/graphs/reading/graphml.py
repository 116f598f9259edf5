"""GraphML. Nested graphs are flattened."""

from distsim.graphs.reading.networks import Network
from distsim.graphs.reading.xml_graphs import Draft, XmlReader


class GraphmlReader(XmlReader):
    FORMAT = "graphml"

    def __init__(self) -> None:
        super().__init__()
        self._names: dict[tuple[str, str], str] = {}
        self._last_key: list[tuple[dict, int | str]] = []
        self._edge_defaults: dict[int, bool] = {}
        """Whether the edges at a depth are mutual."""

    def start(self, tag: str, attributes: dict[str, str]) -> int:
        parent, position = self.open[-1]
        if tag == "edge":
            if (said := attributes.get("directed")) is None:
                return self.add_edge(attributes, self._edge_defaults.get(len(self.open), False), False)
            return self.add_edge(attributes, said.lower() in ("false", "0"), True)
        if tag == "data" and position >= 0:
            key = attributes.get("key", "")
            name = self._names.get((parent, key)) or f"key:{key}"
            self.keep_text((self.drafts[-1].cells[parent][name], position))
        elif tag == "node":
            return self.add_node(attributes)
        elif tag == "key":
            name = attributes.get("attr.name", attributes["id"])
            owners = [kind for kind in self.defaults if attributes.get("for", "all") in (kind, "all")]
            name = name.lower() if name.lower() == "weight" else name
            self._names |= {(kind, attributes["id"]): name for kind in owners}
            self._last_key = [(self.defaults[kind], name) for kind in owners]
        elif tag == "default" and parent == "key" and self._last_key:
            self.keep_text(*self._last_key)
        elif tag == "graph":
            if parent == "graphml" or not self.drafts:
                self.drafts.append(Draft(attributes.get("id", "")))
            self.drafts[-1].says_direction |= "edgedefault" in attributes
            said = attributes.get("edgedefault", "").strip().lower()
            self._edge_defaults[len(self.open) + 1] = said == "undirected"
        elif tag == "hyperedge":
            raise ValueError("<hyperedge> is not supported")
        return -1

    def finish(self, network: Network) -> None:
        if all(node == f"n{position}" for position, node in enumerate(network.nodes)):  # as igraph writes
            network.naming = ("name",)
