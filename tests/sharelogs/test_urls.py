"""One article is one story, and takes its label from its domain."""

import random

import polars as pl
import pytest

import distsim
from distsim import InputError
from distsim.sharelogs.reading import objects
from tests.sharelogs.exports import DOMAINS, LABELLED, SHARES, labels, posted, postings, run

STORY = pl.col("news_id")
ARTICLES = [
    ("news.example", "", [], ""),
    *(("news.example", path, [], "") for path in ("/a", "/A", "/a/b", "/a%2Fb", "/caf%C3%A9", "/a,b")),
    *(
        ("news.example", "/a", [query], "")
        for query in ("id=1", "id=2", "p=1", "s=1", "t=1", "si=1", "utmost=1")
    ),
    *(("news.example", "", [], route) for route in ("#!/one", "#!/two", "#/one", "#!one")),
    ("news.example", "/a", ["id=1", "page=2"], ""),
    ("news.example:8080", "/a", [], ""),
    ("blog.news.example", "/a", [], ""),
    ("youtube.com", "/watch", ["v=aB"], ""),
    ("youtube.com", "/watch", ["v=Ab"], ""),
    ("twitter.com", "/a/status/1", [], ""),
]
OWN = {"youtube.com": ["si=x", "feature=share"], "twitter.com": ["s=20", "t=x"]}


def plain(host, path, query, route):
    return f"https://{host}{path}{'?' * bool(query)}{'&'.join(query)}{route}"


def spelt(draw, host, path, query, route):
    noise = [
        "utm_source=a",
        "UTM_Medium=b,c",
        f"fbclid={draw.random()}",
        "gclid=",
        "igshid=1",
        *OWN.get(host, []),
    ]
    query = query + draw.sample(noise, draw.randrange(4))
    draw.shuffle(query)
    scheme, port = draw.choice([("http://", ":80"), ("https://", ":443"), ("HTTPS://", ""), ("", "")])
    host = draw.choice(["", "www.", "WWW."]) + draw.choice([host, host.upper()]) + port * (":" not in host)
    path = draw.choice([path, path.replace("%C3%A9", "%c3%a9").replace("%2F", "%2f")]) + draw.choice(
        ["", "/"]
    )
    marks = draw.choice(["&", "&amp;"])
    return (
        f"{scheme}{host}{path}{'?' * bool(query)}{marks.join(query)}{route or draw.choice(['', '#top', '#'])}"
    )


@pytest.mark.parametrize("few", [0, 700, 850, 10**6])
def test_spellings_merge_and_articles_do_not(monkeypatch, few):
    monkeypatch.setattr(objects, "_FEW", few)
    draw = random.Random(few)
    urls = [spelt(draw, *article) for article in ARTICLES for _ in range(40)]
    log = pl.DataFrame({"user": range(len(urls)), "url": urls, "time": "2024-01-01"})
    found = postings(log, fold_ids=True)
    assert {int(user): url for user, url, _ in posted(found)} == {
        row: plain(*ARTICLES[row // 40]) for row in range(len(urls))
    }
    assert (
        f"{len(set(urls)) if few > len(urls) else ''} spellings of URLs were merged into {len(ARTICLES)}"
        in found.notes[-1]
    )
    assert len(postings(log, keep_urls=True, fold_ids=False).objects) == len(set(urls))


@pytest.mark.parametrize("few", [0, 10**6])
def test_mirrors(monkeypatch, few):
    monkeypatch.setattr(objects, "_FEW", few)
    video = "https://youtube.com/watch?v=a-B"
    wanted = {
        **dict.fromkeys(["youtu.be/a-B", "https://YouTu.be/a-B/?si=1&t=2", "http://youtu.be/a-B#t=1"], video),
        "https://m.youtube.com/watch?v=a-B": video,
        **dict.fromkeys(["https://x.com/a?s=20", "https://mobile.twitter.com/a"], "https://twitter.com/a"),
        "https://m.news.co.uk/a&utm_source=b": "https://news.co.uk/a",
        **{
            url: url
            for url in ("https://m.me/a", "https://mobile.de/a", "https://mobile.co.uk/a", "https://ax.com/a")
        },
    }
    assert {int(user): url for user, url, _ in posted(postings(log_of(wanted)))} == dict(
        enumerate(wanted.values())
    )


def test_a_list_of_domains_knows_mirrors():
    wanted = {
        "https://twitter.com/liar/1": "fake",
        "https://twitter.com/a": None,
        "https://news.example/1": "real",
        "https://youtube.com/watch?v=a": "fake",
        "https://youtube.com/watch?list=1&v=b": "real",
        "https://youtube.com/watch?v=c": None,
    }
    listed = {
        "domain": ["x.com/liar", "m.news.example", "youtu.be/a", "youtube.com/watch?v=b"],
        "label": ["fake", "real"] * 2,
    }
    assert labels(run(log_of(wanted), domains=listed)) == wanted


def test_an_id_for_each_click_in_the_log_and_other_spellings_in_the_table():
    log = SHARES.with_columns(STORY + "?fbclid=" + pl.int_range(pl.len()).cast(str))
    table = LABELLED.select("label", url=STORY.str.replace("https://", "http://www.") + "/").unique()
    result, clean = run(log, stories=table), run(LABELLED)
    assert labels(result) == labels(clean)
    assert result.complexity.equals(clean.complexity)
    with pytest.raises(InputError, match="No story of the log is in --stories"):
        run(log, stories=table, keep_urls=True)


def test_a_table_that_matches_nothing_is_noted_where_the_log_has_labels():
    assert "No story of the log is in" in str(run(LABELLED, stories={"news_id": [1], "label": ["fake"]}))


def log_of(urls, **columns):
    return pl.DataFrame({"url": list(urls), "user": range(len(urls)), "time": "2024-01-05", **columns})


@pytest.mark.parametrize("table", ["domains", "stories"])
def test_the_most_specific_domain_wins(table):
    entries = {
        "HTTPS://www.Example.com/": "bad",
        "good.example.com": "ok",
        "example.com/checked": "ok",
        "open.example.com": "unverified",
        "http://pasted.org/about.html": "bad",
        "facebook.com/liar": "bad",
        "*.wild[.]net": "bad",
        "bücher.de": "bad",
    }
    wanted = {
        "https://example.com/1": "fake",
        "https://xn--bcher-kva.de/1": "fake",
        "https://a.b.example.com:8080/1": "fake",
        "https://x.good.example.com/1": "real",
        "https://example.com/checked/1": "real",
        "https://example.com/checkedout": "fake",
        "https://open.example.com/1": None,
        "https://notexample.com/1": None,
        "https://example.com.other.org/1": None,
        "https://other.org/?u=example.com".replace("/?", "?"): None,
        "https://pasted.org/1": "fake",
        "https://facebook.com/honest/1": None,
        "https://a.wild.net/1": "fake",
        "https://example.com/own": "real",
    }
    log = log_of(wanted, label=[None] * (len(wanted) - 1) + ["real"])
    listed = {"Domain": list(entries), "label": list(entries.values())}
    result = run(log, labels={"bad": "fake", "ok": "real", "unverified": "unlabelled"}, **{table: listed})
    assert labels(result) == wanted
    assert "'pasted.org/about.html', have a path" in str(result)


@pytest.mark.parametrize("header", ["", "domain\n", "Bad sites\n", "# my list\n# of 2024\n"])
def test_a_list_of_bad_domains(tmp_path, header):
    (path := tmp_path / "bad.txt").write_text(f"{header}fake.example\nother.example\n")
    with pytest.raises(InputError, match="--label listed=fake"):
        run(SHARES, domains=path)
    assert set(labels(run(SHARES, domains=path, labels={"listed": "fake"})).values()) == {"fake", None}
    result = run(SHARES, domains=path, labels={"listed": "fake", "unlisted": "real"})
    assert labels(result) == labels(run(LABELLED))


def test_a_list_without_a_header_is_an_input_of_the_job(tmp_path):
    (path := tmp_path / "sites.csv").write_text("fake.example,fake\nreal.example,real\n")
    result = run(SHARES, domains=path, out=tmp_path / "out")
    assert (
        labels(result)
        == labels(run(LABELLED))
        == labels(run(SHARES, domains=path, **result.summary["reading"]))
    )
    path.write_text("fake.example,real\nreal.example,fake\n")
    with pytest.raises(distsim.InputError, match="domains"):
        run(SHARES, domains=path, out=tmp_path / "out")


def test_stories_with_ids_of_their_own_take_the_domain_of_their_url():
    log = SHARES.with_columns(url=STORY, news_id=STORY.str.extract(r"\d+", 0).cast(int))
    wanted = {story: "fake" if story % 2 else "real" for story in range(12)}
    assert labels(run(log, domains=DOMAINS)) == wanted
    assert labels(run(log.drop("url"), stories=log.select("news_id", "url"), domains=DOMAINS)) == wanted
    with pytest.raises(InputError, match="no story is a URL"):
        run(log.drop("url"), domains=DOMAINS)


def test_a_list_that_is_of_no_use_says_why():
    with pytest.raises(InputError, match="covers 0 of the 12"):
        run(SHARES, domains={"domain": ["a.example"], "label": ["fake"]})
    with pytest.raises(InputError, match=r"domains\.label=NAME"):
        run(SHARES, domains={"domain": ["a.example"], "type": ["fake"]})
    with pytest.raises(InputError, match="both 'fake' and 'real'"):
        run(SHARES, domains={"domain": ["fake.example", "www.fake.example"], "label": ["fake", "real"]})
    with pytest.raises(InputError, match="=unlabelled"):
        run(SHARES, domains={"domain": ["fake.example"], "label": ["unknown"]})
