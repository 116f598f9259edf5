"""An id means one account."""

import networkx as nx
import polars as pl
import pytest

from distsim import InputError
from distsim.graphs.reading import read_graph
from tests.graphs.reading.links import ids_of, links_of


@pytest.fixture(params=["csv", "parquet", "pairs", "adjlist", "networkx", "graphml", "gml", "pajek"])
def read_pairs(request, tmp_path):
    def read(pairs, **options):
        frame, path = pl.DataFrame(pairs, ["source", "target"], orient="row"), tmp_path / f"g.{request.param}"
        if request.param in ("csv", "parquet"):
            getattr(frame, f"write_{request.param}")(path)
        elif request.param not in ("pairs", "networkx"):
            getattr(nx, f"write_{request.param}")(nx.DiGraph(pairs), path)
        source = {"pairs": pairs, "networkx": nx.DiGraph(pairs)}.get(request.param, path)
        return read_graph(source, directed=True, **options)

    read.lists_nodes = request.param in ("networkx", "graphml", "gml", "pajek")
    return read


@pytest.mark.parametrize("unknown", ["[deleted]", "NA", "null", "unknown"])
def test_a_placeholder_is_no_hub(read_pairs, unknown):
    pairs = [("ann", unknown), ("ann", "bob"), (unknown, "cyd"), ("bob", unknown), ("bob", "ann")]
    if read_pairs.lists_nodes:
        with pytest.raises(InputError, match=r"graph\.drop_missing.*graph\.placeholders"):
            read_pairs(pairs)
    graph = read_pairs(pairs, drop_missing=read_pairs.lists_nodes or None)
    assert (ids_of(graph), links_of(graph).keys()) == (
        ["ann", "bob", "cyd"],
        {("ann", "bob"), ("bob", "ann")},
    )
    assert f"Left out 3 links with a missing id or {unknown!r}." in graph.notes
    assert links_of(read_pairs(pairs, placeholders=[])).keys() == set(pairs)
    with pytest.raises(InputError, match="3 links with a missing id"):
        read_pairs(pairs, drop_missing=False)


@pytest.mark.parametrize("pairs", [[("NZ", "NA"), ("NZ", "FR")], [(5, -1), (5, 6)]])
def test_a_placeholder_that_could_be_real(read_pairs, pairs):
    with pytest.raises(InputError, match=r"graph\.placeholders"):
        read_pairs(pairs)
    assert links_of(read_pairs(pairs, placeholders=[])).keys() == set(pairs)
    assert links_of(read_pairs(pairs, drop_missing=True)).keys() == {pairs[1]}


def test_own_placeholders(read_pairs):
    assert links_of(read_pairs([(1, 0), (1, 2), (0, 2)], placeholders=[0])) == {(1, 2): 1}


@pytest.mark.parametrize("twin", ["Ann", "@ann", "@ANN"])
def test_letter_case_and_at_signs(read_pairs, twin):
    pairs = [("ann", "bo"), ("bo", twin)]
    with pytest.raises(InputError, match=r"graph\.fold_ids = true"):
        read_pairs(pairs)
    assert links_of(read_pairs(pairs, fold_ids=True)).keys() == {("ann", "bo"), ("bo", "ann")}
    assert links_of(read_pairs(pairs, fold_ids=False)).keys() == set(pairs)


@pytest.mark.parametrize("thousand", ['"1,000"', "1 000", "1'000", "1000.0", "1e+03"])
def test_two_spellings_of_a_number(read, thousand):
    graph = read(f"source,target\n1,999\n999,{thousand}\n1000,1\n", directed=True)
    assert links_of(graph).keys() == {(1, 999), (999, 1000), (1000, 1)}


def test_a_row_with_no_target_posts_to_nobody(read):
    for gap in ("", "NA"):
        graph = read(f"source,target,weight\n1,2,5\n7,{gap},\n{gap},8,\n2,1,3\n", directed=True)
        assert (ids_of(graph), links_of(graph)) == ([1, 2, 7, 8], {(1, 2): 5, (2, 1): 3})
        assert graph.notes[-1].startswith("Left out 2 links with a missing id")
    assert ids_of(read_graph([(1, 2), (7, None)], directed=True)) == [1, 2, 7]


@pytest.mark.parametrize("content", ["source,target\n1,2\n7,", "1 2\n7\n1 2\n"])
def test_a_short_row_that_could_be_damage(read, content):
    with pytest.raises(InputError, match=r"truncated.*graph\.drop_missing"):
        read(content, directed=True)
    assert ids_of(read(content, directed=True, drop_missing=True)) == [1, 2, 7]


def test_a_table_with_no_whole_link_is_refused(read):
    with pytest.raises(InputError, match="2 links with a missing id, and no other"):
        read("source,target\n1,\n2,\n", directed=True)


def test_an_id_from_several_columns(read):
    content = "channel,post,from_channel,from_post\nnews,1,Wire,1\nwire,1,,\nwire,2,news,1\n"
    for ends in (
        {"source": ["channel", "post"], "target": [3, 4]},
        {"source": "channel+post", "target": "from_channel+from_post"},
    ):
        graph = read(content, directed=True, fold_ids=True, **ends)
        assert links_of(graph).keys() == {("news/1", "wire/1"), ("wire/2", "news/1")}
