import datetime
from decimal import Decimal
from fractions import Fraction

import networkx as nx
import numpy as np
import polars as pl
import pytest

from distsim.graphs.adjacency import Graph
from distsim.graphs.generators import generate
from distsim.graphs.reading import node_attributes, read_graph
from distsim.graphs.settings import GraphSettings
from distsim.jobs.fingerprint import fingerprint


def by_node(graph):
    rows = zip(
        graph.agents.tolist() if graph.ids is None else graph.ids, graph.attributes.to_dicts(), strict=True
    )
    return {node: {name: cell for name, cell in row.items() if cell is not None} for node, row in rows}


def people(seed):
    """In no order, and each lacks some attributes."""
    generator, graph = np.random.default_rng(seed), nx.Graph()
    for number in generator.permutation(40).tolist():
        values = {"Party": "red & é" if number % 3 else "blue", "age": number - 5, "trust": number / 7}
        values |= {"zip": f"0{number}", "code": str(number), "verified": bool(number % 2)}
        graph.add_node(
            f"u{number}", **{name: one for name, one in values.items() if generator.random() < 0.8}
        )
    nx.add_cycle(graph, list(graph)[3:])
    return graph


@pytest.mark.parametrize("form", ["networkx", "igraph", "graphml", "gexf", "gml"])
def test_every_node_keeps_its_own_values(form, tmp_path):
    source = original = people(len(form))
    if form == "igraph":
        source = pytest.importorskip("igraph").Graph.from_networkx(original)
    elif form != "networkx":
        getattr(nx, f"write_{form}")(original, source := tmp_path / "graph")
    graph = read_graph(source)
    assert by_node(graph) == dict(original.nodes(data=True))
    verified = pl.Int64 if form == "gml" else pl.Boolean
    assert [graph.attributes.schema[name] for name in ("age", "verified")] == [pl.Int64, verified]
    moved = Graph.stacked([graph.rows(np.array([7, 30])), graph.rows(slice(0, 0)), graph.rows(slice(2, 5))])
    assert by_node(moved) == {node: original.nodes[node] for node in graph.ids[[7, 30, 2, 3, 4]]}


DAY = datetime.date(2020, 1, 2)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1, 2.5, None], [1.0, 2.5, None]),
        ([1, "two", 3.5], ["1", "two", "3.5"]),
        (["red", float("nan"), np.str_("blue")], ["red", None, "blue"]),
        ([np.int8(1), np.uint64(2), 3], [1, 2, 3]),
        ([np.True_, False, None], [True, False, None]),
        ([np.float32(0.5), Fraction(1, 4), True], [0.5, 0.25, 1.0]),
        ([2**200, 1, 2], [str(2**200), "1", "2"]),
        ([2**60 + 1, 0.5, 1], [str(2**60 + 1), "0.5", "1"]),
        ([Decimal("0.10"), 1j, DAY], ["0.10", "1j", "2020-01-02"]),
        ([DAY, None, DAY], [DAY, None, DAY]),
        (["\ud800", "a", ""], ["\\ud800", "a", ""]),
        ([[1], 4, {"a": 1}], [None, 4, None]),
        ([(0, 1), np.zeros(2), object()], None),
    ],
    ids=lambda values: ascii(values)[:12],
)
def test_any_value_is_kept_or_is_no_scalar(values, expected):
    graph = nx.path_graph(3)
    nx.set_node_attributes(graph, dict(enumerate(values)), "^x.*$")
    found = read_graph(graph).attributes
    assert (None if found is None else repr(found.to_series().to_list())) == (expected and repr(expected))


@pytest.mark.parametrize("form", ["graphml", "gml"])
def test_mixed_types_in_a_file_lose_nothing(form, tmp_path):
    graph = nx.path_graph(3)
    nx.set_node_attributes(graph, {0: 1, 1: "two", 2: 3}, "mixed")
    nx.set_node_attributes(graph, {0: 1, 1: 0.5}, "real")
    nx.set_node_attributes(graph, {0: 2**63 + 1}, "long")
    if form == "gml":
        nx.set_node_attributes(graph, {0: [1, 2], 1: [3]}, "pos")
    getattr(nx, f"write_{form}")(graph, tmp_path / "graph")
    assert read_graph(tmp_path / "graph").attributes.to_dict(as_series=False) == {
        "mixed": ["1", "two", "3"],
        "real": [1, 0.5, None],
        "long": [str(2**63 + 1), None, None],
    }


def test_gexf_defaults_lists_and_changing_values(tmp_path):
    (tmp_path / "graph").write_text("""<gexf><graph><attributes class="node">
        <attribute id="0" title="age" type="integer"><default>30</default></attribute>
        <attribute id="1" title="tags" type="liststring"/><attribute id="2" title="mood" type="float"/>
        <attribute id="3" title="rank" type="integer"/></attributes><nodes>
        <node id="b"><attvalues><attvalue for="0" value="7"/><attvalue for="1" value="x|y"/>
          <attvalue for="2" value="1" end="5"/><attvalue for="2" value="2" start="5"/></attvalues></node>
        <node id="a"><attvalues><attvalue for="3" value="top"/></attvalues></node>
        </nodes><edges><edge source="a" target="b"/></edges></graph></gexf>""")
    assert by_node(read_graph(tmp_path / "graph")) == {"a": {"age": 30, "rank": "top"}, "b": {"age": 7}}


def test_a_pajek_projects_partitions_and_vectors(tmp_path):
    (tmp_path / "graph").write_text(
        '*Network n\n*Vertices 3\n1 "c"\n2 "a"\n3 "b"\n*Edges\n1 2\n'
        "*Partition party.clu\n*Vertices 3\n1\n2\n2\n"
        "*Vector name\n*Vertices 3\n% a comment\n0.5\n1\n2\n*Partition other\n*Vertices 2\n1\n1\n"
    )
    found = read_graph(tmp_path / "graph").attributes
    assert found.to_dict(as_series=False) == {"party": [2, 2, 1], "name_vector": [1, 2, 0.5]}


def test_attributes_follow_accounts_that_merge_or_go():
    graph = nx.Graph([("Zed", "ann"), ("[deleted]", "bo"), ("@zed", "bo")])
    nx.set_node_attributes(graph, {"Zed": 1, "ann": 2, "[deleted]": 3, "bo": 4}, "age")
    nx.set_node_attributes(graph, {"@zed": "red"}, "*")
    found = by_node(read_graph(graph, fold_ids=True, drop_missing=True))
    assert found == {"ann": {"age": 2}, "bo": {"age": 4}, "zed": {"age": 1, "*": "red"}}


def test_attributes_of_single_nodes_do_not_fill_memory(monkeypatch):
    monkeypatch.setattr(node_attributes, "_MOST_CELLS", 1000)
    graph = nx.path_graph(300)
    nx.set_node_attributes(graph, {node: {f"is_{node}": 1} for node in graph})
    found = read_graph(graph)
    assert found.attributes.width == 100
    assert "The nodes have 300 attributes. Only the first 100 are kept." in found.notes


def test_attributes_are_no_part_of_the_links_fingerprint():
    graph, bare = people(0), nx.Graph()
    bare.add_nodes_from(graph)
    bare.add_edges_from(graph.edges)
    assert fingerprint(read_graph(graph)) == fingerprint(read_graph(bare))


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize("blocks", [3, (50, 200, 51)])
def test_blocks_that_do_not_mix_are_the_components(shuffled, blocks):
    settings = GraphSettings(kind="block-model", nodes=301, blocks=blocks, mixing=0, shuffled=shuffled)
    graph = generate(settings, 5)
    block = graph.attributes(graph.agents)["block"].to_numpy()
    assert np.bincount(block).tolist() == ([101, 100, 100] if blocks == 3 else list(blocks))
    assert (block.repeat(np.diff(graph.starts)) == block[graph.speakers]).all()
    assert (np.diff(block) < 0).any() == shuffled
    part = generate(settings, 5, range(90, 260)).rows(np.arange(0, 170, 3))
    assert part.attributes(part.agents)["block"].to_list() == block[90:260:3].tolist()
