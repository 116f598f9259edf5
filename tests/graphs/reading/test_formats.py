import gzip

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.io
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st

from distsim import InputError
from distsim.graphs.reading import read_graph
from distsim.graphs.reading.numbering import number_ids
from tests.graphs.reading.links import ids_of, links_of


@pytest.mark.parametrize(
    ("name", "directed", "nodes", "arcs"),
    [
        ("wiki-Vote.txt", None, 7115, 103_689),
        ("facebook_combined.txt.gz", False, 4039, 2 * 88_234),
        ("ca-GrQc.txt", None, 5242, 2 * (14_496 - 12)),
        ("out.moreno_oz_oz", None, 217, 2672),
        ("socfb-Caltech36.mtx", None, 769, 2 * 16_656),
        ("political-books-edges.csv", False, 105, 2 * 441),
        ("karate_club.graphml", None, 34, 2 * 78),
        ("football.gml", None, 115, 2 * 613),
        ("Prison.net", None, 67, 182),
    ],
)
def test_published_graphs(shared_data, name, directed, nodes, arcs):
    graph = read_graph(shared_data / "graphs" / name, directed=directed)
    assert (graph.nodes, len(graph.speakers)) == (nodes, arcs)


WRITERS = {
    "graphml": nx.write_graphml,
    "gml": nx.write_gml,
    "net": nx.write_pajek,
    "graphml.gz": nx.write_graphml,
    "edges": nx.write_edgelist,
    "txt": nx.write_weighted_edgelist,
    "csv": lambda graph, path: nx.to_pandas_edgelist(graph).to_csv(path),
    "tsv.gz": lambda graph, path: nx.to_pandas_edgelist(graph).to_csv(
        path, sep="\t", index=False, header=False
    ),
    "parquet": lambda graph, path: nx.to_pandas_edgelist(graph)[::-1].to_parquet(path, index=False),
}


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph])
@pytest.mark.parametrize("names", [[10, 9, 200, 7], ["zoë", "al", "007", "7"]])
@pytest.mark.parametrize("form", WRITERS)
def test_every_format_gives_the_same_graph(tmp_path, form, names, kind):
    a, b, c, d = names
    original = kind()
    original.add_weighted_edges_from([(a, b, 0.5), (b, c, 2.0), (c, a, 3.0), (a, d, 1.25), (d, d, 4.0)])
    WRITERS[form](original, tmp_path / f"g.{form}")
    says_direction = form.split(".")[0] in ("graphml", "gml", "net")
    graph = read_graph(tmp_path / f"g.{form}", directed=None if says_direction else original.is_directed())
    expected = {(u, v): weight for u, v, weight in original.to_directed().edges(data="weight")}
    assert ids_of(graph) == ids_of(read_graph(original)) == sorted(names)
    assert links_of(graph) == links_of(read_graph(original)) == expected


@pytest.mark.parametrize("form", ["graphml", "gml", "net"])
def test_isolated_nodes_are_kept_and_truncation_is_noticed(tmp_path, read, form):
    original = nx.path_graph(30)
    original.add_node(99)
    WRITERS[form](original, tmp_path / "whole")
    assert ids_of(read_graph(tmp_path / "whole")) == [*range(30), 99]
    whole = (tmp_path / "whole").read_bytes()
    assert links_of(read(whole.decode().encode("utf-16"))) == links_of(read_graph(original))
    with pytest.raises(InputError, match="truncated"):
        read(whole[: len(whole) // 2])


def test_a_pandas_table_without_names_has_its_weights_third():
    table = pd.DataFrame([["a", "b", 3.0], ["c", "d", 1.0]])
    assert links_of(read_graph(table, directed=True)) == {("a", "b"): 3, ("c", "d"): 1}


def test_matrices(tmp_path):
    dense = np.array([[0, 2, 0], [0, 0, 0], [1, 0, 5.0]])
    expected = {(0, 1): 2, (2, 0): 1, (2, 2): 5}
    for matrix in (dense, scipy.sparse.csr_array(dense), scipy.sparse.lil_matrix(dense)):
        assert links_of(read_graph(matrix)) == expected
    for saved in (dense, scipy.sparse.coo_array(dense)):
        scipy.io.mmwrite(tmp_path / "g.mtx", saved)
        assert links_of(read_graph(tmp_path / "g.mtx")) == {
            (u + 1, v + 1): w for (u, v), w in expected.items()
        }


@pytest.mark.parametrize(
    "content",
    [
        "1 2\n2 3\n",
        "  1   2\n2 \t 3  \n\n",
        "# A comment\n1 2\n# Another one\n2 3\n",
        "1 2\n# Two\n2 3\n",
        "Follows, May\n\nSource;Target\n1;2\n;\n2;3\n",
        "Report: Follows\nMade: today\nBy: me\nfrom,to\n1,2\n2,3\n",
        "1 2\n#\n2 3\n",
        "Report,Follows\nfrom,to\n1,2\n2,3\n",
        "Id,Target,Source,Label\n0,2,1,a\n1,3,2,b\n",
        "user_id,follower_id\n2,1\n3,2\n",
        "person,contact\n1,2\n2,3\n",
        "# target source\n2 1\n3 2\n",
        "1 2 1700000000\n2 3 1700000555\n",
        "1 2 {}\n2 3 {}\n",
        "1,2,\n2,3,\n",
        "source,target\n1,2\nsource,target\n2,3\n",
        "% asym unweighted\n% 2 3 3\n1 2 1 17\n2 3 1 18\n",
        "*Vertices 3\n*Arcslist\n1 2\n2 3\n3\n",
        "*Vertices 3\n*Matrix\n0 1 0\n0 0 1\n0 0 0\n",
        "%MatrixMarket matrix coordinate pattern general\n3 3 2\n1 2\n2 3",
    ],
)
def test_ways_to_write_two_arcs(read, content):
    graph = read(content, directed=True)
    assert (links_of(graph), graph.weights) == ({(1, 2): 1, (2, 3): 1}, None)


def test_text_ids(read):
    assert ids_of(read("a b\ni j\n", directed=True)) == ["a", "b", "i", "j"]
    assert len(links_of(read("u v\nv w\nw from\nfrom to\n", directed=True))) == 4
    assert ids_of(read("Ann Lee,b\nb,Ann\xa0Lee\n")) == ["Ann Lee", "b"]
    assert links_of(read("#a,#b\n#b , #c\n  \n", directed=True)) == {("#a", "#b"): 1, ("#b", "#c"): 1}
    assert ids_of(read("Ann Lee,Bo Li\nBo Li,Cy\n", directed=True)) == ["Ann Lee", "Bo Li", "Cy"]
    assert ids_of(read("7,007\n1234567890123456789,7\n", directed=True)) == [
        "007",
        "7",
        "1234567890123456789",
    ]
    assert ids_of(read_graph([("10", "9")], directed=True)) == ["9", "10"]


def test_direction(read):
    with pytest.raises(InputError, match=r"graph\.directed = true"):
        read("1 2\n")
    assert (
        links_of(read("1 2\n2 1\n1 2\n")) == links_of(read("1 2\n", directed=False)) == {(1, 2): 1, (2, 1): 1}
    )
    assert links_of(read("# Directed graph\n1 2\n", reverse=True)) == {(2, 1): 1}
    assert links_of(read("Source,Target,Type\n1,2,Directed\n2,3,undirected\n")).keys() == {
        (1, 2),
        (2, 3),
        (3, 2),
    }
    with pytest.raises(InputError, match="declares its links undirected"):
        read("# Undirected graph\n1 2\n", directed=True)


def test_weights_do_not_depend_on_whether_both_directions_are_listed(read):
    expected = {(1, 2): 3, (2, 1): 3, (1, 1): 2}
    assert links_of(read("1 2 3\n1 1 2\n", directed=False)) == expected
    assert links_of(read("1 2 3\n2 1 3\n1 1 2\n", directed=False)) == expected
    assert links_of(read("1 2 1\n2 1 2\n1 1 2\n", directed=False)) == expected
    assert (
        links_of(read_graph(nx.MultiGraph([(1, 2, {"weight": 2}), (2, 1), (1, 1, {"weight": 2})])))
        == expected
    )


def test_nodes_that_only_a_header_counts(read):
    assert ids_of(read("% sym unweighted\n% 1 4 4\n2 3\n")) == [1, 2, 3, 4]
    assert links_of(read("# Directed\n# Nodes: 4 Edges: 1\n0 2\n")) == {(0, 2): 1}


LAUGHS = '<?xml version="1.0"?><!DOCTYPE g [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><graphml>&b;</graphml>'


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("source,target\n", "no rows"),
        ("1\n2\n", "not an edge list"),
        ("1 2\n3 4\n5", "Link 3 .* truncated"),
        ("# Nodes: 3 Edges: 5\n1 2\n", "truncated"),
        (gzip.compress(b"1 2\n" * 99)[:-9], "truncated"),
        ("%%MatrixMarket matrix coordinate pattern general\n3 3 2\n1 2\n", "truncated"),
        ("source,target,weight\na,b,1\nb,c,-2\n", "'b' → 'c' .* negative"),
        ("source,target,weight\n1,2,1\n2,3,\n", "2 → 3 .* missing"),
        ("1 2\n2 3 0.5\n3 4 0.5\n", "1 → 2 .* missing"),
        ("1 2 1\n2 3 inf\n", "Rescale"),
        ("person,contact\nann,bo\nbo,cy\n", "could be a header"),
        ("% bip unweighted\n1 1\n", "bipartite"),
        ("*Vertices 2\n*Arcs\n1 3\n", "'1 3' does not join"),
        ("graph [ node [ id 1 ] edge [ source 1 target 2 ] ]", "node 2, which is not listed"),
        ("*Vertices 1000000000000\n*Arcs\n1 2\n", "limit"),
        ("# Nodes: 1000000000000 Edges: 1\n1 2\n", "limit"),
        ("%%MatrixMarket matrix coordinate real general\n1000000000000 1000000000000 1\n1 2 1\n", "limit"),
        ("%%MatrixMarket matrix coordinate real general\n9 9 1000000000000\n1 2 1\n", "truncated"),
        (LAUGHS, "XML entity"),
        ("<graphml>" + "<a>" * 999, "limit"),
        ("graph [" + " a [" * 999, "limit"),
    ],
)
def test_bad_files(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content, directed=True)


def test_networkx_nodes_that_would_share_an_id_are_refused():
    with pytest.raises(InputError, match="'1' of the NetworkX graph is empty or repeated"):
        read_graph(nx.Graph([(1, "1")]))


@settings(max_examples=30)
@given(
    st.lists(
        st.tuples(st.sampled_from([-3, -2, 0, 1, 2, 3]), st.sampled_from([0, 2, 2**62]), st.integers(1, 9)),
        min_size=1,
    )
)
def test_repeated_links_add_up(rows):
    expected = {}
    for listener, speaker, weight in [*rows, (50, 51, 0.5), (51, 50, 1)]:
        expected[listener, speaker] = expected.get((listener, speaker), 0) + weight
    assert links_of(read_graph([(51, 50, 1), (50, 51, 0.5), *rows[::-1]], directed=True)) == expected


@pytest.mark.parametrize("spelling", [pl.col("n") * 3, pl.col("n") * 10**12, pl.format("user é{}", "n")])
def test_many_ids_are_numbered_in_sorted_order(spelling):
    numbers = pl.DataFrame({"n": np.random.default_rng(1).integers(0, 300_000, 500_000)})
    cells = numbers.select(spelling).to_series()
    ids, codes = number_ids([cells[:200_000], cells[200_000:]], threads=2)
    assert ids.equals(cells.unique().sort())
    assert ids.gather(np.concatenate(codes)).equals(cells)
