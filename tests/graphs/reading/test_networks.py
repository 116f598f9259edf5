"""GraphML, GEXF, GML, Pajek and igraph's objects."""

import random
import time

import networkx as nx
import pytest

from distsim import InputError
from distsim.graphs.reading import read_graph
from distsim.graphs.reading.released import differences_from_release
from tests.graphs.reading.links import ids_of, links_of

GRAPHML = """<?xml version="1.0"?><graphml>
<key id="a" for="node" attr.name="name"/><key id="b" for="edge" attr.name="value"><default>2</default></key>
<graph id="talk" edgedefault="directed">
<node id="n0"><data key="a">30</data></node><node id="n1"><data key="a">0</data></node>
<node id="n2"><data key="a">1</data></node>
<edge source="n0" target="n1" directed="false"><data key="b">5</data></edge><edge source="n0" target="n2"/>
</graph></graphml>"""
GEXF = """<?xml version="1.0"?><gexf><graph defaultedgetype="directed">
<attributes class="edge"><attribute id="0" title="count"><default>2</default></attribute></attributes>
<nodes><node id="30" label="Ann"/><node id="0" label="Bo"/><node id="1" label="Cy"/></nodes>
<edges><edge source="30" target="0" type="mutual"><attvalues><attvalue for="0" value="5"/></attvalues></edge>
<edge source="30" target="1"/></edges></graph></gexf>"""
GML = """graph [ name "talk" directed 1
node [ id 0 name "30" ] node [ id 1 name "0" ] node [ id 2 name "1" graphics [ x 1 ] ]
edge [ source 0 target 1 value 5.0 directed 0 ] edge [ source 0 target 2 value 2 directed 1 ] ]
"""
PAJEK = """*Partition kinds\n*Vertices 3\n1\n1\n2
*Network talk\n*Vertices 3\n1 "30" 0.1 0.2\n2 "0"\n3 "1"\n*Edges\n1 2 5 c Red\n*Arcs\n1 3 2 [1-4]
*Vector ages\n*Vertices 3\n20\n30\n40
"""
SAMPLES = {"graphml": GRAPHML, "gexf": GEXF, "gml": GML, "pajek": PAJEK}
LINKS = {(30, 0): 5, (0, 30): 5, (30, 1): 2}


@pytest.mark.parametrize("form", SAMPLES)
def test_names_weights_and_each_links_direction(read, form):
    graph = read(SAMPLES[form])
    assert (links_of(graph), graph.choices["format"]) == (LINKS, form)
    assert links_of(read(SAMPLES[form], weight=False)) == dict.fromkeys(LINKS, 1)


def test_choosing_what_names_the_nodes(read):
    assert ids_of(read(GRAPHML, names=False)) == ["n0", "n1", "n2"]
    assert ids_of(read(GML, names=False)) == [0, 1, 2]
    assert ids_of(read(PAJEK, names=False)) == [1, 2, 3]
    assert ids_of(read(GEXF, names="label")) == ["Ann", "Bo", "Cy"]
    with pytest.raises(InputError, match="Did you mean 'label'"):
        read(GEXF, names="lable")
    with pytest.raises(InputError, match="empty or repeated"):
        read(GEXF.replace("Cy", "Bo"), names="label")


def test_names_that_are_other_nodes_ids(read):
    for content, name in (
        (GRAPHML.replace('="n1', '="1').replace('="n0', '="0'), "name"),
        (GEXF.replace("Ann", "1"), "label"),
    ):
        with pytest.raises(InputError, match=rf'graph\.names = "{name}"'):
            read(content)


@pytest.mark.parametrize("directed", [True, False])
def test_igraphs_objects_and_files(tmp_path, directed):
    made = pytest.importorskip("igraph").Graph(4, [(0, 1), (0, 2)], directed)
    assert ids_of(read_graph(made)) == [0, 1, 2, 3]
    made.vs["name"], made.es["weight"] = ["di", "al", "cy", "bo"], [3, 4]
    expected = {("di", "al"): 3, ("di", "cy"): 4} | ({} if directed else {("al", "di"): 3, ("cy", "di"): 4})
    assert links_of(read_graph(made)) == expected
    for form in ("gml", "graphml", "pajek"):
        made.write(str(tmp_path / "g"), form)
        assert links_of(read_graph(tmp_path / "g")) == expected


@pytest.mark.parametrize(
    "content",
    [
        GML + 'graph [ name "two" directed 1 node [ id 1 ] node [ id 2 ] edge [ source 2 target 1 ] ]',
        GRAPHML.replace(
            "</graphml>",
            '<graph id="two" edgedefault="directed"><edge source="2" target="1"/></graph></graphml>',
        ),
        PAJEK + "*Network two\n*Vertices 2\n*Arcs\n2 1\n",
    ],
    ids=["gml", "graphml", "pajek"],
)
def test_several_networks(read, content):
    with pytest.raises(InputError, match=r"graph\.network .* 1 'talk', 2 'two'"):
        read(content)
    assert links_of(read(content, network=1)) == LINKS
    assert links_of(read(content, network="two")) == {(2, 1): 1}
    with pytest.raises(InputError, match="no one network 3"):
        read(content, network=3)


@pytest.mark.parametrize(
    "links",
    [
        '*Arcs :1 "likes"\n1 2\n*Arcs :2 "hates"\n2 3\n',
        '*Arcslist :1 "likes"\n1 2\n*Matrix :2 "hates"\n0 0 0\n0 0 1\n0 0 0\n',
        '*Arcs :1 "likes"\n*Arcs :2 "hates"\n*Arcs\n1: 1 2\n2: 2 3\n',
    ],
)
def test_pajeks_relations(read, links):
    content = "*Vertices 3\n" + links
    with pytest.raises(InputError, match=r"'hates', 'likes'.*graph\.relation"):
        read(content)
    assert links_of(read(content, relation="likes")) == links_of(read(content, relation=1)) == {(1, 2): 1}
    assert links_of(read(content, relation="all")) == {(1, 2): 1, (2, 3): 1}


@pytest.mark.parametrize(
    ("content", "links"),
    [
        ("*Vertices 4 2\n*Matrix\n1 1\n0 1\n", {(1, 3), (1, 4), (2, 4)}),
        ("*Vertices 5 2\n*Matrix\n1 1 0\n0 1 1\n", {(1, 3), (1, 4), (2, 4), (2, 5)}),
        ("*Vertices 3 2\n*Edges\n1 3\n", {(1, 3), (3, 1)}),
        ("*Vertices 3\n*Matrix\n0 1\n0\n0 0\n1\n0 0\n0\n", {(1, 2), (2, 3)}),
        ("*Vertices 2\n*Arcs\n1 2 [3-*]\n", {(1, 2)}),
    ],
)
def test_pajeks_two_modes_wrapped_rows_and_times(read, content, links):
    assert links_of(read(content)).keys() == links


def test_gexf_is_undirected_unless_it_says_otherwise(read):
    content = '<gexf><graph><edges><edge source="a" target="b"/></edges></graph></gexf>'
    assert links_of(read(content)).keys() == {("a", "b"), ("b", "a")}


def test_a_weight_that_changes_over_time(read):
    content = GEXF.replace("</attvalues>", '<attvalue for="0" value="6" start="2005"/></attvalues>')
    with pytest.raises(InputError, match=r"5 / 6.*graph\.weight"):
        read(content)


@pytest.mark.parametrize(
    ("content", "differences"),
    [
        ("source,target,Weight,time\n1,2,3,4\n", {}),
        ("1 2 3\n2 3 1\n", {}),
        ("from_user,to_user\n1,2\n", {}),
        (PAJEK, {}),
        ("source,target,count\n1,2,3\n", {"weight": False}),
        ("time,row,to_user,from_user\n5,9,1,2\n", {"source": "row", "target": "to_user"}),
        ("source,target\nal,[deleted]\nal,bo\n", {"placeholders": ()}),
        (GRAPHML, {"weight": False, "names": False}),
        (GML, {"weight": False, "names": False, "directed": None}),
        ("0 1 0\n0 0 1\n1 0 0\n", {"format": "edge-list"}),
        ("*Vertices 4 2\n*Matrix\n1 1\n0 1\n", {"two_mode": None}),
    ],
    ids=lambda value: "",
)
def test_differences_from_the_first_release(read, content, differences):
    assert differences_from_release(read(content, directed=True).choices) == differences
    restoring = {name: value for name, value in differences.items() if value is not None}
    left = differences_from_release(read(content, directed=True, **restoring).choices)
    assert left.keys() == differences.keys() - restoring.keys()


FUZZED = SAMPLES | {
    "relations": '*Vertices 4 2\n*Matrix :1 "a"\n1 0\n2 1\n*Edgeslist :1\n1 3 4\n*Arcs\n1: 2 3\n',
    "adjlist": "al: bo, cy\nbo: cy\ncy:\n",
    "sif": "al pp bo cy\nbo pp cy\ndi\n",
    "matrix": ",a,b,c\na,0,1,2\nb,1,0,0\nc,0,3.5,0\n",
    "edges": "".join(
        f"{line}\n" for line in nx.generate_edgelist(nx.DiGraph([(1, 2, {"weight": 2}), (2, 3)]))
    ),
    "txt": "% asym positive\n% 4 3 3\n1 2 2\n2 3 1\n3 1 7\n1 3 1\n",
    "csv": "source,target,type,count\nal,bo,Directed,2\nbo,cy,Undirected,1\ncy,al,Directed,4\n",
}
DEBRIS = [*'[]<>"*:#%,\n\t \0{}-é', "9" * 25, "1e999", "nan", "0", "</graph>", "<graph>", "\n*Vertices 0\n"]


def damaged(text, chance):
    for _ in range(chance.randint(1, 3)):
        start = chance.randrange(len(text) + 1)
        stop = start + chance.choice([0, 1, 1, 3, 12, 60, len(text)])
        copied = text[chance.randrange(len(text) + 1) :][: chance.randrange(40)]
        text = text[:start] + chance.choice(["", copied, chance.choice(DEBRIS)]) + text[stop:]
    return text


@pytest.mark.parametrize("form", FUZZED)
def test_any_damage_gives_a_graph_or_one_error_quickly(read, form):
    chance, refused = random.Random(form), 0
    read(FUZZED[form], f"g.{form}", directed=False)
    started = time.process_time()
    for _ in range(150):
        try:
            graph = read(damaged(FUZZED[form], chance), f"g.{form}", directed=False)
            assert graph.speakers.max(initial=0) < graph.nodes
        except InputError:
            refused += 1
    assert 0 < refused < 150
    assert time.process_time() - started < 30
