"""Files and objects that are not one link to a row."""

import gzip

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest

from distsim import InputError
from distsim.graphs.reading import read_graph
from tests.graphs.reading.links import ids_of, links_of

MATRIX = np.array([[0, 2, 0, 1], [0, 0, 3, 0], [1, 0, 0, 0], [0, 0, 5, 0]])
NAMES = ["di", "al", "cy", "bo"]


def matrix_links(names):
    return {(names[row], names[column]): MATRIX[row, column] for row, column in np.argwhere(MATRIX)}


def framed(names=NAMES):
    return pd.DataFrame(MATRIX, names, names)


@pytest.mark.parametrize(
    ("content", "names"),
    [
        (framed().to_csv(), NAMES),
        (framed().to_csv(index_label="who"), NAMES),
        (framed().to_csv(sep=" ", index_label=False), NAMES),
        (framed().to_string(), NAMES),
        (framed().to_csv(index=False), NAMES),
        (framed().to_csv(header=False), NAMES),
        (framed()[sorted(NAMES)].to_csv(), NAMES),
        (framed().replace(0, "").to_csv(), NAMES),
        (framed().to_csv(lineterminator=",\r\n"), NAMES),
        (framed().astype(float).to_csv(sep=";", decimal=","), NAMES),
        ("Who hears whom\n\n" + framed().to_csv(sep="\t"), NAMES),
        (framed().to_csv().encode("utf-16"), NAMES),
        (f"```csv\n{framed().to_csv()}```\n", NAMES),
        (gzip.compress(framed().to_csv().encode()), NAMES),
        (framed(list("ijuv")).to_csv(), list("ijuv")),
        (framed([7, 5, 30, 9]).to_csv(), [7, 5, 30, 9]),
        (framed(range(4)).to_csv(), range(4)),
        (framed(range(4)).to_csv(index=False), range(4)),
        (framed().to_csv(index=False, header=False), range(4)),
        (framed().astype(float).to_csv(index=False, header=False, sep=" ", float_format="%.18e"), range(4)),
        ("# saved today\n" + framed().to_string(index=False, header=False), range(4)),
    ],
    ids=lambda value: "",
)
def test_a_matrix_in_text(read, content, names):
    graph = read(content)
    assert links_of(graph) == matrix_links(names)
    assert graph.choices["format"] == "adjacency-matrix"


def test_a_matrix_in_a_frame_a_sheet_or_a_list(tmp_path):
    framed().to_excel(tmp_path / "g.xlsx")
    framed().reset_index().to_parquet(tmp_path / "g.parquet")
    shuffled, plain = framed().sort_index(), pl.DataFrame(MATRIX, NAMES, orient="row")
    for source in (shuffled, shuffled.rename_axis("who"), plain, tmp_path / "g.xlsx", tmp_path / "g.parquet"):
        assert links_of(read_graph(source)) == matrix_links(NAMES)
    for source in (MATRIX.tolist(), pd.DataFrame(MATRIX)):
        assert links_of(read_graph(source)) == matrix_links(range(4))
    assert links_of(read_graph(MATRIX, weight=False)) == dict.fromkeys(matrix_links(range(4)), 1)


def test_a_matrix_wider_than_a_block_of_text(tmp_path):
    ring = np.roll(np.eye(900, dtype=int), 1, axis=1)
    np.savetxt(tmp_path / "g.txt", ring, "%d")
    assert links_of(read_graph(tmp_path / "g.txt")) == {(at, (at + 1) % 900): 1 for at in range(900)}


def test_three_rows_of_three(read):
    assert links_of(read("0 1 0\n0 0 1\n1 0 0\n")) == {(0, 1): 1, (1, 2): 1, (2, 0): 1}
    assert links_of(read("1 2 3\n2 3 1\n3 1 2\n", directed=True)) == {(1, 2): 3, (2, 3): 1, (3, 1): 2}
    either = "0 1 2\n2 0 3\n1 2 0\n"
    with pytest.raises(InputError, match=r"graph\.format"):
        read(either, directed=True)
    assert len(links_of(read(either, format="adjacency-matrix"))) == 6
    assert links_of(read(either, format="edge-list", directed=True)) == {(0, 1): 2, (2, 0): 3}
    triples = np.array([[5, 6, 1], [6, 7, 2], [7, 5, 3]])
    assert ids_of(read_graph(triples, format="edge-list", directed=True)) == [5, 6, 7]


def test_numbers_that_could_be_labels(read):
    content = "0 1 2 3\n1 0 1 0\n2 0 0 1\n3 1 0 0\n"
    with pytest.raises(InputError, match=r"graph\.header"):
        read(content)
    assert links_of(read(content, header=True)) == {(1, 2): 1, (2, 3): 1, (3, 1): 1}
    assert read(content, header=False).nodes == 4


HEARD = {("al", "bo"): 1, ("al", "cy"): 1, ("al", "di"): 1, ("bo", "cy"): 1, ("cy", "al"): 1}


@pytest.mark.parametrize(
    "content",
    [
        "al bo cy di\nbo cy\ncy al\ndi\n",
        "al,bo,cy,di\nbo,cy,,\ncy,al,,\ndi,,,\n",
        "di\nbo\tcy\nal\tbo\tcy\tdi\ncy\tal\n",
        'user,friends\nal,"bo, cy, di"\nbo,cy\ncy,al\ndi,\n',
        "source\ttarget\nal\tbo;cy;di\nbo\tcy\ncy\tal\ndi\t\n",
        "user,mentions\nal,\"['bo', 'cy', 'di']\"\nbo,['cy']\ncy,['al']\ndi,[]\n",
        "al bo cy\nal di\nbo cy\ncy al\n",
    ],
)
def test_an_adjacency_list_is_not_taken_for_an_edge_list(read, content):
    with pytest.raises(InputError, match=r"graph\.format"):
        read(content, directed=True)
    assert links_of(read(content, directed=True, format="adjacency-list")) == HEARD
    assert links_of(read(content, "g.adjlist", directed=True)) == HEARD


@pytest.mark.parametrize("neighbours", [2, 3, 5])
def test_an_adjacency_list_with_rows_of_one_length(read, neighbours):
    rows = [[(node + step) % 9 for step in range(neighbours + 1)] for node in range(9)]
    content = "".join(" ".join(map(str, row)) + "\n" for row in rows)
    with pytest.raises(InputError, match="adjacency-list"):
        read(content, directed=True, weight=False if neighbours > 2 else None)
    graph = read(content, directed=True, format="adjacency-list")
    assert links_of(graph) == {(row[0], other): 1 for row in rows for other in row[1:]}


def test_an_adjacency_list_that_shows_itself(read, tmp_path):
    assert links_of(read("al: bo, cy, di\nbo: cy\ncy: al\ndi:\n", directed=True)) == HEARD
    nx.write_adjlist(nx.DiGraph(list(HEARD)), tmp_path / "g.txt")
    assert links_of(read_graph(tmp_path / "g.txt", directed=True)) == HEARD


@pytest.mark.parametrize(
    "content",
    [
        "Ann Lee Bo Li\nBo Li Cy Wu\n",
        "Ann Lee Bo\nBo Cy\nCy Di\n",
        "Ann Lee Bo\nCy Wu Di\n",
        "Ann Bo\nBo Cy\nCy Di Li\n",
        "User 1 User 2\nUser 2 User 3\n",
        "Ann Lee Bo Li 2\nBo Li Cy Wu 3\n",
        "Lee, Ann, Li, Bo\nLi, Bo, Wu, Cy\n",
        "source target\nAnn Lee Bo\nBo Li Cy\n",
    ],
)
def test_names_with_spaces_are_not_cut_up(read, content):
    with pytest.raises(InputError, match="spaces"):
        read(content, directed=True)


def test_names_with_spaces_in_quotes_or_between_tabs(read):
    for content in ('"Ann Lee" "Bo Li"\n"Bo Li" Cy\n', "Ann Lee\tBo Li\nBo Li\tCy\n"):
        assert links_of(read(content, directed=True)).keys() == {("Ann Lee", "Bo Li"), ("Bo Li", "Cy")}


@pytest.mark.parametrize(
    "content",
    [
        "al pp bo cy\xa0di\nbo pp cy\ncy pp al\ned\n",
        "al\tfollows\tbo\nal\tfollows\tcy\nal\tfollows\tdi\nbo\tfollows\tcy\ncy\tfollows\tal\n",
    ],
)
def test_sif(read, content):
    with pytest.raises(InputError, match='"sif"'):
        read(content, directed=True)
    assert links_of(read(content, "g.sif", directed=True)) == HEARD
    assert links_of(read(content, format="sif", directed=True)) == HEARD


@pytest.mark.parametrize(
    "content",
    [
        "1 pp 2\n3 pd 4\n",
        "1 -> 2\n2 -> 3\n",
        "a\tpp\tb\nc\tpp\td\n",
        "0 0.5\n0.2 0\n",
        "0.5 0.2 0.3\n0.1 0.8 0.1\n0.3 0.3 0.4\n",
        "1 0 1\n0 1 1\n1 1 0\n1 0 0\n0 0 1\n",
        "0\n1 0\n0 1 0\n1 1 0 0\n",
        "4\n0 1 0 0\n0 0 1 0\n0 0 0 1\n1 0 0 0\n",
    ],
)
def test_other_shapes_of_a_few_columns(read, content):
    with pytest.raises(InputError, match=r"graph\.format"):
        read(content, directed=True)


@pytest.mark.parametrize("header", ["user_id,story_id", "hashtag,author", "userId,movieId", "person,event"])
def test_two_modes_in_a_table(read, header):
    content = f"{header}\n1,1\n1,2\n2,2\n"
    with pytest.raises(InputError, match=r"graph\.two_mode"):
        read(content, directed=True)
    expected = {("source:1", "target:1"), ("source:1", "target:2"), ("source:2", "target:2")}
    assert links_of(read(content, directed=True, two_mode=True)).keys() == expected
    assert links_of(read(content, directed=True, two_mode=False)).keys() == {(1, 2)}


def test_two_modes_in_konect_and_in_a_matrix(read):
    expected = {("source:1", "target:1"), ("source:1", "target:2"), ("source:2", "target:3")}
    konect = "% bip unweighted\n% 3 2 3\n1 1\n1 2\n2 3\n"
    assert links_of(read(konect, two_mode=True, directed=True)).keys() == expected
    oblong = ",1,2,3\n1,1,1,0\n2,0,0,1\n"
    with pytest.raises(InputError, match=r"graph\.format"):
        read(oblong, directed=True)
    with pytest.raises(InputError, match=r"graph\.two_mode"):
        read(oblong, format="adjacency-matrix")
    assert links_of(read(oblong, format="adjacency-matrix", two_mode=True)).keys() == expected


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ("dl n=3 format=edgelist1\ndata:\n1 2\n2 3\n", "UCINET DL"),
        ("DL\nN=2\nDATA:\n0 1\n1 0\n", "UCINET DL"),
        ("*Node data\nID\na\n*Tie data\nfrom to\na b\n", "VNA"),
        ("nodedef>name VARCHAR\na\nb\nedgedef>node1 VARCHAR,node2 VARCHAR\na,b\n", "GDF"),
        ("// mine\ndigraph G {\na -> b;\n}\n", "DOT"),
        ("strict graph {\na -- b\n}\n", "DOT"),
        ("LEDA.GRAPH\nvoid\nvoid\n-1\n2\n|{}|\n|{}|\n1\n1 2 0 |{}|\n", "LEDA"),
        ("c mine\np edge 3 2\ne 1 2\ne 2 3\n", "DIMACS"),
        ('(tlp "2.3"\n(nodes 0 1)\n(edge 0 0 1))\n', "Tulip"),
        (">>graph6<<Bw\n", "graph6"),
        ("1 Ann\n2 Bo\n#\n1 2\n", "Trivial Graph Format"),
        ("# a\nb\nc\n# b\nc\n", "LGL"),
        ('<?xml version="1.0"?>\n<graph xmlns="http://www.cs.rpi.edu/XGMML"/>', "XGMML"),
        ('{"directed": true, "graph": {}, "nodes": [{"id": 1}], "links": []}', "node-link JSON"),
        ("#x\n# GMT today\n# \n1 2\n2 {}\n3 {}\n2 0\n3 0\n", "multiline"),
    ],
)
def test_other_formats_are_refused_by_name(read, content, name):
    with pytest.raises(InputError, match=name):
        read(content, directed=True)


def test_rs_row_numbers_mark_its_header(read):
    content = '"","V1","V2"\n"1","ann","bo"\n"2","bo","cy"\n"3","cy","ann"\n'
    assert links_of(read(content, directed=True)).keys() == {("ann", "bo"), ("bo", "cy"), ("cy", "ann")}


@pytest.mark.parametrize(
    "above", ["user_id business_id", "woman event", "# A bipartite graph", "# user_id movie_id"]
)
def test_two_modes_by_their_names_or_a_comment(read, above):
    content = f"{above}\n1 1\n1 2\n2 1\n"
    with pytest.raises(InputError, match=r"graph\.two_mode"):
        read(content, directed=True)
    assert read(content, directed=True, two_mode=True).nodes == 4


@pytest.mark.parametrize("header", ["", "source,target\n"])
def test_two_sides_that_are_each_numbered_from_one(read, header):
    pairs = np.argwhere(np.random.default_rng(1).random((60, 25)) < 0.3) + 1
    content = header + "".join(f"{user},{story}\n" for user, story in pairs)
    with pytest.raises(InputError, match=r"60 and 25 ids.*graph\.two_mode"):
        read(content, directed=True)
    assert [read(content, directed=True, two_mode=said).nodes for said in (True, False)] == [85, 60]
    # Accounts who follow only the first 25 never follow themselves.
    assert read("".join(f"{u},{v}\n" for u, v in pairs if u != v), directed=True).nodes == 60


def test_a_tree_with_a_loop_at_its_root_has_one_mode(read):
    assert read("".join(f"{node} {node // 2}\n" for node in range(60)), directed=True).nodes == 60


@pytest.mark.parametrize("content", ["(0, 1)\n(1, 2)\n", "[0,1]\n[1,2]\n", '[["a", "b"],\n ["b", "c"]]'])
def test_bracketed_pairs_are_refused_by_name(read, content):
    with pytest.raises(InputError, match="bracketed pairs"):
        read(content, directed=True)


def test_ids_may_be_bracketed_pairs(read):
    graph = read("(0, 0)\t(0, 1)\n(0, 1)\t(1, 1)\n", directed=True)
    assert links_of(graph).keys() == {("(0, 0)", "(0, 1)"), ("(0, 1)", "(1, 1)")}


def test_a_pivot_table_does_not_lose_its_links(read):
    content = "source,target\na,b\n,c\nb,c\n,a\n"
    with pytest.raises(InputError, match="pivot table"):
        read(content, directed=True)
    assert links_of(read(content, directed=True, drop_missing=True)).keys() == {("a", "b"), ("b", "c")}


def test_a_multigraphs_keys_are_no_weights():
    links = [(1, 2, 0), (1, 2, 1), (2, 3, 0)]
    with pytest.raises(InputError, match="multigraph"):
        read_graph(links, directed=True)
    assert links_of(read_graph(links, directed=True, weight=False)) == {(1, 2): 1, (2, 3): 1}


def test_a_dict_of_neighbours_is_refused():
    with pytest.raises(InputError, match="list of pairs"):
        read_graph({0: [1], 1: [0]})


@pytest.mark.parametrize(
    "content",
    [
        "source,target\n1,2\n2,3\n\nSource: a survey\nAsk us for more\n",
        "| source | target |\n|---|---|\n| 1 | 2 |\n| 2 | 3 |\n",
        "// links\n1 2\n2 3\n",
        '# links\n{"source": 1, "target": 2}\n{"source": 2, "target": 3}\n',
    ],
)
def test_what_surrounds_the_links_makes_no_agents(read, content):
    graph = read(content, directed=True)
    assert (graph.nodes, links_of(graph)) == (3, {(1, 2): 1, (2, 3): 1})
