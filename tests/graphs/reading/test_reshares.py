"""Who reshared whom is read with no settings: the one who reshares listens."""

import polars as pl
import pytest

from distsim.graphs.reading import read_graph
from tests.graphs.reading.links import ids_of, links_of

LINKS = [(1, 2), (1, 3), (3, 2), (4, 1)]


def table(header, row):
    return "\n".join([header, *(row.format(n=n, u=u, v=v) for n, (u, v) in enumerate(LINKS, 1))])


@pytest.mark.parametrize("options", [{}, {"directed": True}])
@pytest.mark.parametrize(
    "header, row",
    [
        ("user_id,source_user_id", "{u},{v}"),
        ("source_user_id,user_id", "{v},{u}"),
        ("source_user_id,user_id,n_news", "{v},{u},{n}"),
        ("Parent User ID,news_id,User ID,timestamp,label,polarity", "{v},{n},{u},2024-01-0{n},fake,"),
        ("retweeted_author_id,author_id", "{v},{u}"),
    ],
)
def test_the_resharer_listens(read, header, row, options):
    assert links_of(read(table(header, row), **options)) == dict.fromkeys(LINKS, 1)


def test_settings_still_decide(read):
    text, turned = table("source_user_id,user_id,n", "{v},{u},{n}"), {(v, u) for u, v in LINKS}
    assert set(links_of(read(text, reverse=True))) == turned
    assert set(links_of(read(text, directed=False))) == turned | set(LINKS)
    assert links_of(read(text, weight="n")) == dict(zip(LINKS, [1, 2, 3, 4], strict=True))
    assert set(links_of(read(text, directed=True, reverse=True))) == set(LINKS)  # as it had to be asked for


def test_an_account_that_reshares_nobody_stays(read):
    graph = read(table("user_id,parent_user_id", "{u},{v}") + "\n9,\n")
    assert ids_of(graph) == [1, 2, 3, 4, 9] and set(links_of(graph)) == set(LINKS)


def test_a_real_graph(shared_data):
    rows = (
        pl.read_csv(path := shared_data / "shares/twitter1516_reshare_edges.csv")
        .select("user_id", "source_user_id")
        .rows()
    )
    assert links_of(read_graph(path)) == {(u, v): 1 for u, v in rows if u != v}
