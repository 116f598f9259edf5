"""Which columns and attributes are the ends, the weight and the relation."""

import networkx as nx
import pandas as pd
import polars as pl
import pytest

from distsim import InputError
from distsim.graphs.reading import read_graph
from tests.graphs.reading.links import ids_of, links_of

PAIRS = [(1, 2), (1, 3), (3, 2)]
PLAIN = dict.fromkeys(PAIRS, 1)
FORMS = ["csv", "parquet", "jsonl", "frame", "networkx", "igraph", "graphml", "gexf", "gml", "edges"]


@pytest.fixture(params=FORMS)
def read_with(request, tmp_path):
    """Reads the three links with the given attributes, saved in one of the forms."""

    def read(attributes, **options):
        frame = pl.DataFrame(PAIRS, ["source", "target"], orient="row").hstack(pl.DataFrame(attributes))
        graph = nx.from_pandas_edgelist(frame.to_pandas(), edge_attr=True, create_using=nx.DiGraph)
        source = path = tmp_path / f"g.{request.param}"
        match request.param:
            case "csv" | "parquet":
                getattr(frame, f"write_{request.param}")(path)
            case "jsonl":
                frame.write_ndjson(path)
            case "frame":
                source = frame
            case "networkx":
                source = graph
            case "igraph":
                source = pytest.importorskip("igraph").Graph.from_networkx(graph)
            case "edges":
                nx.write_edgelist(graph, path)
            case form:
                getattr(nx, f"write_{form}")(graph, path)
        return read_graph(source, directed=True, **options)

    return read


@pytest.mark.parametrize("name", ["weight", "Weight", "value", "count", "Strength", "freq", "edge_weight"])
def test_a_weight_under_another_name(read_with, name):
    graph = read_with({name: [9, 1, 2]})
    assert links_of(graph) == dict(zip(PAIRS, [9, 1, 2], strict=True))
    assert graph.choices["weight"].lower() == name.lower()
    assert f"Weights are from {graph.choices['weight']!r}." in " ".join(graph.notes)
    assert links_of(read_with({name: [9, 0, -2]}, weight=False)) == PLAIN


@pytest.mark.parametrize("name", ["rating", "distance", "n_retweets", "gewicht"])
def test_other_numbers_are_asked_about(read_with, name):
    for attributes in ({name: [5, 1, 2]}, {name: [5, 1, 2], "count": [1, 2, 3]}):
        with pytest.raises(InputError, match=rf"{name}.*graph\.weight"):
            read_with(attributes)
        assert links_of(read_with(attributes, weight=name)) == dict(zip(PAIRS, [5, 1, 2], strict=True))
    assert links_of(read_with({name: [5, 1, 2], "weight": [1, 1, 1]})) == PLAIN


def test_unrelated_attributes_are_passed_over(read_with):
    unrelated = {
        "tweetId": [7, 8, 9],
        "year": [2019, 2020, 2021],
        "seen": [1_700_000_000, 1_700_000_900, 1_700_000_005],
        "Label": ["a", "b", "c"],
        "source_age": [30, 30, 41],
        "version": [2, 2, 2],
        "type": ["retweet", "reply", "retweet"],
    }
    assert links_of(read_with(unrelated)) == PLAIN


@pytest.mark.parametrize("signs", [[1, -1, 1], ["positive", "negative", "positive"], [1, 0, 1]])
def test_signs(read_with, signs):
    attributes = {"sign": signs, "weight": [4, 5, 6]}
    with pytest.raises(InputError, match=r"negative.*graph\.relation.*graph\.weight"):
        read_with(attributes)
    assert links_of(read_with(attributes, relation_column="sign", relation=signs[0])) == {
        (1, 2): 4,
        (3, 2): 6,
    }
    assert links_of(read_with(attributes, weight=False)) == PLAIN


@pytest.mark.parametrize("name", ["relation", "type", "layer", "interaction"])
def test_several_relations(read_with, name):
    attributes = {name: ["follows", "blocks", "mutes"]}
    with pytest.raises(InputError, match=r"'blocks', 'follows', 'mutes'.*graph\.relation"):
        read_with(attributes)
    graph = read_with(attributes, relation="follows")
    assert (links_of(graph), ids_of(graph)) == ({(1, 2): 1}, [1, 2, 3])
    assert links_of(read_with(attributes, relation=["follows", "mutes"])).keys() == {(1, 2), (3, 2)}
    assert links_of(read_with(attributes, relation="all")) == PLAIN
    with pytest.raises(InputError, match="Did you mean 'follows'"):
        read_with(attributes, relation="folows")


@pytest.mark.parametrize("name", ["sign", "rating"])
def test_numbers_that_vary_only_far_down(read, name):
    rows = "".join(f"{node},{node + 1},1\n" for node in range(3000))
    with pytest.raises(InputError, match=name):
        read(f"source,target,{name}\n{rows}7,1,-1\n", directed=True)


def test_relations_with_no_header_and_in_sif(read):
    for name, content in (("g", "1 2 friend\n2 3 enemy\n"), ("g.sif", "1 friend 2\n2 enemy 3\n")):
        with pytest.raises(InputError, match=r"graph\.relation"):
            read(content, name, directed=True)
        assert links_of(read(content, name, directed=True, relation="friend")) == {(1, 2): 1}
    assert len(links_of(read("1 2 friend\n2 3 colleague\n", directed=True))) == 2


def chain(thirds, rest=""):
    return "".join(f"{at % 3} {at + 1} {third}{rest}\n" for at, third in enumerate(thirds))


@pytest.mark.parametrize(
    "times",
    [
        [86_000, 0, 3100, 4_200_000],
        [2019, 2017, 2021],
        [20240130, 20230102],
        [0, 5, 9, 30],
        [300, 0, 40, 120],
        range(20, 400, 20),
        [0.5 + 1.25 * step for step in range(30)],
    ],
)
def test_a_third_column_that_could_be_times(read, times):
    with pytest.raises(InputError, match=r"times.*graph\.weight = 3"):
        read(chain(times), directed=True)
    assert len(links_of(read(chain(times), directed=True, weight=False))) == len(times)
    assert set(links_of(read(chain(times), directed=True, weight=3)).values()) == set(times) - {0}


def test_times_in_triples():
    triples = [(1, 2, 1_700_000_000), (1, 3, 1_700_000_060), (3, 2, 1_700_000_030)]
    for source in (triples, pd.DataFrame(triples)):
        with pytest.raises(InputError, match="times"):
            read_graph(source, directed=True)
        assert links_of(read_graph(source, directed=True, weight=False)) == PLAIN


@pytest.mark.parametrize("rest", ["", " 1700000000", " 2024-05-01 10:00:00"])
@pytest.mark.parametrize(
    "weights", [[1, 2, 3, 4, 5], [0.25, 0.5, 0.125], [1, 5000, 2, 70], [3, 1, 4, 1, 5, 9]]
)
def test_ordinary_weights_need_no_setting(read, weights, rest):
    expected = {(at % 3, at + 1): weight for at, weight in enumerate(weights)}
    assert links_of(read(chain(weights, rest), directed=True)) == expected


@pytest.mark.parametrize(
    "content",
    [
        "1 2 1700000000 4\n1 3 1700000001 2\n3 2 1700000005 7\n",
        "1 2 4 20\n1 3 2 40\n3 2 7 60\n",
        "% asym signed\n1 2 4\n1 3 2\n3 2 7\n",
    ],
)
def test_a_weight_that_is_not_surely_third(read, content):
    with pytest.raises(InputError, match=r"graph\.weight"):
        read(content, directed=True)
    position = 4 if "17" in content else 3
    assert links_of(read(content, directed=True, weight=position)) == dict(zip(PAIRS, [4, 2, 7], strict=True))


RING = [(11, 12), (12, 13), (13, 14), (14, 11)]


@pytest.mark.parametrize(
    ("header", "row", "source", "target"),
    [
        ("post,url,a,b", "{n},x.org,{u},{v}", "a", "b"),
        ("id,who,whom", "{n},{u},{v}", "who", "whom"),
        ("id,user_id,source,in_reply_to", "{n},{u},Twitter for iPhone,{v}", "user_id", "in_reply_to"),
        ("user,source,target", "{u},Buffer,{v}", "user", "target"),
        ("id,source,target,by", "{n},android,{v},{u}", "by", "target"),
        ("from,to,source", "{u},{v},survey", "from", "to"),
        ("source,a,b", "{u},{n},{v}", "source", 3),
        ("", "{n},{u},{v}", 2, 3),
        ("", "17000000{n} {u} {v}", 2, 3),
        ("", "2024-05-{n},{u},{v}", 2, 3),
    ],
)
def test_ends_are_not_guessed_among_more_than_two(read, header, row, source, target):
    content = "\n".join([header, *(row.format(n=n, u=u, v=v) for n, (u, v) in enumerate(RING, 21))])
    with pytest.raises(InputError, match=r"graph\.source"):
        read(content, directed=True)
    graph = read(content, directed=True, source=source, target=target, weight=False)
    assert links_of(graph) == dict.fromkeys(RING, 1)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("tweet_id,to_user_id,from_user_id", "{n},{v},{u}"),
        ("source,from,to", "Twitter Web App,{u},{v}"),
        ("created_at,who,whom,count", "2024-05-{n},{u},{v},1"),
        ("Source,Target,Type,Id,Label,timeset,remarks", "{u},{v},Directed,{n},,,"),
        ("user_id,source_user_id", "{u},{v}"),
    ],
)
def test_ends_with_one_reading(read, header, row):
    content = "\n".join([header, *(row.format(n=n, u=u, v=v) for n, (u, v) in enumerate(RING, 21))])
    assert links_of(read(content, directed=True)) == dict.fromkeys(RING, 1)


def test_a_weight_does_not_stand_in_for_a_missing_end(read):
    with pytest.raises(InputError, match=r"graph\.source"):
        read("target,type,count\nal,Directed,2\nbo,Directed,1\n")


def test_chosen_names_mark_the_header(read):
    content = "author source reply_to\nal web bo\ncy android di\n"
    graph = read(content, directed=True, source="author", target="reply_to")
    assert links_of(graph).keys() == {("al", "bo"), ("cy", "di")}
    with pytest.raises(InputError, match="could be a header"):
        read("person contact\nal bo\nbo cy\n", directed=True)


def test_an_empty_weight_column_hides_no_other(read):
    graph = read("source,target,weight,count\n1,2,,3\n2,3,,4\n", directed=True)
    assert links_of(graph) == {(1, 2): 3, (2, 3): 4}


def test_a_multigraphs_keys_are_relations():
    graph = nx.MultiDiGraph([(1, 2, "follows", {}), (1, 3, "blocks", {})])
    with pytest.raises(InputError, match=r"graph\.relation"):
        read_graph(graph)
    assert links_of(read_graph(graph, relation="follows")) == {(1, 2): 1}


def test_an_app_is_no_account(read):
    with pytest.raises(InputError, match="app"):
        read('source,target\n"<a href=""x"">Some app</a>",bo\nTwitter for Android,cy\n', directed=True)


def test_the_notes_say_who_listens(read):
    graph = read("a,b,note\n1,2,x\n", source=1, target="B", directed=True, reverse=True)
    assert graph.notes == [
        "The listener is in 'b', and the speaker in 'a'. Links have no weights.",
        "Not used: 'note'.",
    ]
    assert {key: graph.choices[key] for key in ("source", "target", "weight", "header")} == {
        "source": "a",
        "target": "b",
        "weight": False,
        "header": True,
    }


@pytest.mark.parametrize("content", ["al,bo,NA\nbo,al,2\ncy,al,3\n", "al,bo\n1,al\n2,3\n4,5\n"])
def test_a_first_link_is_not_taken_for_the_header(read, content):
    with pytest.raises(InputError, match="header"):
        read(content, directed=True)
    assert ("al", "bo") in links_of(read(content, directed=True, header=False, weight=False))


def test_a_frame_that_lost_its_first_link_to_its_header():
    for frame in (pd.DataFrame({"4": [5, 6], "9": [7, 8]}), pl.DataFrame({"al": ["bo"], "bo": ["cy"]})):
        with pytest.raises(InputError, match="could be a header or a link"):
            read_graph(frame, directed=True)
        assert len(links_of(read_graph(frame, directed=True, header=True))) == len(frame)


def test_a_header_or_counts_that_could_be_a_link(read):
    assert ids_of(read("person,contact\nal,bo\nbo,cy\n", directed=True, header=True)) == ["al", "bo", "cy"]
    links = "1 2\n2 3\n3 4\n4 1\n1 3\n"
    for counts in ("4 5\n", "4 4 5\n"):
        content = counts + links.replace("\n", " 1\n" if len(counts) > 4 else "\n")
        with pytest.raises(InputError, match="count its 4 nodes and 5 links"):
            read(content, directed=True)
    assert read("4 5\n" + links, directed=True, header=False).nodes == 5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"source": "sorce"}, "Did you mean 'source'"),
        ({"source": 4}, "has only the columns"),
        ({"source": 0}, "count from 1"),
        ({"source": 2, "target": 2}, "different columns"),
        ({"source": [1, 2], "target": 3}, "equally many"),
        ({"source": 1, "weight": 1}, "two purposes"),
        ({"weight": True}, "does not say which"),
        ({"names": "label"}, "nothing to choose"),
        ({"network": 2}, "nothing to choose"),
        ({"relation": "x"}, "graph.relation_column"),
        ({"format": "gml"}, "holds no network"),
    ],
)
def test_settings_that_do_not_fit(read, options, message):
    with pytest.raises(InputError, match=message):
        read("source,target,weight\n1,2,3\n", directed=True, **options)
