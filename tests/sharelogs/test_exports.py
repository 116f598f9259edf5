"""Each platform's export, and each way to write a list, gives the postings that were put into it."""

import csv
import gzip
import json
import random
from collections import Counter
from datetime import timedelta

import polars as pl
import pytest

from distsim import InputError
from tests.sharelogs.exports import DOMAINS, LABELLED, POSTS, SHARES, expected, posted, postings, run

SINGLE = [(user, time, urls[:1]) for user, time, urls in POSTS]


def twitter_1(user, time, urls):
    links = [{"url": "https://t.co/x", "expanded_url": url, "indices": [0, 9]} for url in urls]
    return {
        "created_at": f"{time:%a %b %d %H:%M:%S +0000 %Y}",
        "user": {"id": user, "id_str": str(user), "created_at": "Mon Jan 05 10:00:00 +0000 2009"},
        "entities": {"hashtags": [], "urls": links},
    }


def twitter_2(user, time, urls):
    entities = {"entities": {"urls": [{"expanded_url": url} for url in urls]}} if urls else {}
    return {
        "author_id": str(user),
        "author": {"id": str(user)},
        "created_at": f"{time:%FT%T}.000Z",
    } | entities


def reddit(user, time, urls):
    seconds, is_odd = int(time.timestamp()), time.second % 2
    return {
        "author": str(user),
        "created": seconds + 28800.0,
        "created_utc": str(seconds) if is_odd else seconds,
        "edited": False if is_odd else seconds + 0.0,
        "gildings": {},
        "url": "".join(urls),
    }


def bluesky(user, time, urls):
    features = [{"features": [{"$type": "link", "uri": url}]} for url in urls]
    record = {"createdAt": time.isoformat(), "facets": [{"features": [{"tag": "x"}]}, *features]}
    return {"author": {"did": str(user), "handle": "a.example"}, "record": record}


def jetstream(user, time, urls):
    record = bluesky(user, time, urls)["record"]
    return {"did": str(user), "time_us": int(time.timestamp()) * 10**6, "commit": {"record": record}}


def mastodon(user, time, urls):
    card = {"url": urls[0]} if urls else None
    return {
        "account": {"id": str(user)},
        "created_at": time.isoformat(),
        "url": "https://m.example/1",
        "card": card,
    }


def telegram(user, time, urls):
    links = [{"type": "link", "text": url} for url in urls[:1]]
    links += [{"type": "text_link", "text": "here", "href": url} for url in urls[1:]]
    return {
        "type": "message",
        "date": f"{time:%F}T23:59:59",
        "date_unixtime": str(int(time.timestamp())),
        "from_id": str(user),
        "text": ["See ", {"type": "bold", "text": "this"}, *links] if urls else "Hello",
    }


def crowdtangle(user, time, urls):
    links = [{"original": "https://s.example/1", "expanded": url} for url in urls]
    return {"account": {"id": user}, "date": f"{time:%F %T}", "link": "x", "expandedLinks": links}


def lines(rows):
    return "".join(f"{json.dumps(row)}\n" for row in rows)


def pages(wrap):
    return lambda rows: lines(wrap(rows[at : at + 60]) for at in range(0, len(rows), 60))


EXPORTS = {
    "twitter 1.1": (twitter_1, lines),
    "an array": (twitter_1, lambda rows: json.dumps(rows, indent=1)),
    "jq": (twitter_1, lambda rows: "\n".join(json.dumps(row, indent=2) for row in rows)),
    "uneven": (twitter_1, lambda rows: lines([rows[0] | {"geo": float("nan")}, *rows[1:]])),
    "twitter 2": (twitter_2, lines),
    "twitter 2 pages": (twitter_2, pages(lambda rows: {"data": rows, "includes": {}, "meta": {"n": 1}})),
    "twitter 2 stream": (twitter_2, lambda rows: lines({"data": row} for row in rows)),
    "reddit": (reddit, lines),
    "pushshift": (reddit, lambda rows: json.dumps({"data": rows}, indent=4)),
    "bluesky": (bluesky, pages(lambda rows: {"feed": [{"post": row} for row in rows], "cursor": "c"})),
    "jetstream": (jetstream, lines),
    "mastodon": (mastodon, json.dumps),
    "telegram": (
        telegram,
        lambda rows: json.dumps({"name": "n", "id": 1, "messages": [{"type": "service"}, *rows]}, indent=1),
    ),
    "crowdtangle": (crowdtangle, lambda rows: json.dumps({"status": 200, "result": {"posts": rows}})),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_needs_no_options(tmp_path, name):
    shape, write = EXPORTS[name]
    posts = SINGLE if shape in (reddit, mastodon) else POSTS
    (tmp_path / "log").write_bytes(gzip.compress(write([shape(*post) for post in posts]).encode()))
    found = postings(tmp_path / "log")
    assert posted(found) == expected(posts)
    assert found.total_rows == len(posts)
    assert found.left_out == {("rows", "no news_id"): sum(not urls for *_, urls in posts)}


def test_files_of_which_some_lack_a_field_or_vary_in_type(tmp_path):
    linked = [twitter_2(*post) for post in POSTS if post[2]]
    (tmp_path / "1.jsonl").write_text(lines(twitter_2(*post) for post in POSTS if not post[2]))
    (tmp_path / "2.jsonl").write_text(lines(linked[:50]))
    (tmp_path / "3.jsonl").write_text(lines(row | {"geo": float("nan")} for row in linked[50:]))
    assert posted(postings(tmp_path)) == expected()


def test_a_platforms_names_do_not_displace_the_usual_ones(tmp_path):
    log = SHARES.rename({"user_id": "user", "timestamp": "created_at"}).with_columns(author_id=1)
    with pytest.raises(InputError, match="--column user_id=NAME"):
        postings(log)
    table = CHECKS.select(pl.col("news_id").alias(""), "label", url=pl.lit("https://checks.example/1"))
    table.write_csv(tmp_path / "stories.csv")
    assert run(SHARES, stories=tmp_path / "stories.csv").complexity.equals(run(LABELLED).complexity)


def test_a_repost_in_a_feed_is_the_reposters(tmp_path):
    _, time, urls = next(post for post in POSTS if post[2])
    later = time + timedelta(days=1)
    post, reason = bluesky("ana", time, urls), {"by": {"did": "bo"}, "indexedAt": later.isoformat()}
    (tmp_path / "log").write_text(json.dumps({"feed": [{"post": post}, {"post": post, "reason": reason}]}))
    found = postings(tmp_path / "log")
    assert posted(found) == expected([("ana", time, urls), ("bo", later, urls)])
    assert found.reshares().rows() == [("bo", "ana")]


def long_tweet(user, time, urls):
    stub = twitter_1(user, time, [*urls[:1], "https://twitter.com/i/web/status/1"])
    return stub | {"extended_tweet": {"entities": twitter_1(user, time, urls)["entities"]}}


def retweet_page(user, time, urls):
    retweet = twitter_2(user, time, []) | {"referenced_tweets": [{"type": "retweeted", "id": "1"}]}
    return {"data": [retweet], "includes": {"tweets": [twitter_2(7, time, urls) | {"id": "1"}]}}


def embedding(user, time, urls):
    post = bluesky(user, time, [f"{url}?utm_source=a" for url in urls[:1]] + urls[2:])
    post["record"]["embed"] = {"external": {"uri": urls[0]}} if urls else None
    if urls[1:]:
        post["record"]["embed"]["media"] = {"external": {"uri": urls[1]}}
    return post


RESHARES = {
    "long": long_tweet,
    "retweet": lambda user, time, urls: (
        twitter_1(user, time, urls[:1])
        | {"retweeted_status": (long_tweet if user % 2 else twitter_1)(7, time, urls)}
    ),
    "page": retweet_page,
    "boost": lambda user, time, urls: (
        mastodon(user, time, []) | {"reblog": mastodon(7, time, urls)}
        if user % 2
        else mastodon(user, time, urls)
    ),
    "embed": embedding,
}


@pytest.mark.parametrize("is_large", [False, True])
@pytest.mark.parametrize("name", RESHARES)
def test_a_reshares_links_count_once_wherever_they_are_kept(tmp_path, monkeypatch, name, is_large):
    if is_large:
        monkeypatch.setattr("distsim.tables.text.BLOCK", 1 << 13)
        monkeypatch.setattr("distsim.sharelogs.reading.objects._FEW", 0)
    posts = SINGLE if name == "boost" else POSTS
    (tmp_path / "log").write_text(lines(RESHARES[name](*post) for post in posts))
    found = postings(tmp_path / "log")
    assert posted(found) == posted(postings(tmp_path / "log", **found.reading)) == expected(posts)
    assert found.left_out == {("rows", "no news_id"): sum(not urls for *_, urls in posts)}


def test_columns_of_text_can_be_pooled(tmp_path):
    rows = [(user, f"{time:%F %T}", "".join(urls[:1]) or "NA", repr(urls)) for user, time, urls in POSTS]
    path = saved_csv(tmp_path / "log", ["user", "time", "first", "all"], rows)
    assert posted(postings(path, "First|all")) == expected()
    assert run(path, columns={"news_id": "first|all"}, domains=DOMAINS).complexity.equals(
        run(LABELLED).complexity
    )
    with pytest.raises(InputError, match="no column"):
        postings(path, "first|none")


def saved_csv(path, header, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def test_crowdtangles_csv(tmp_path):
    rows = [(user, f"{time:%F %T} UTC", "https://f.example/1", "".join(urls)) for user, time, urls in SINGLE]
    path = saved_csv(tmp_path / "log", ["Facebook Id", "Post Created", "URL", "Link"], rows)
    assert posted(postings(path)) == expected(SINGLE)


LISTS = {
    "json": lambda items: json.dumps(items).replace("/", "\\/"),
    "python": repr,
    "r": lambda items: f"c({json.dumps(items)[1:-1]})" if items else "NA",
    "numpy": lambda items: repr(items).replace("', '", "'\n '"),
    "bare": lambda items: f"[{', '.join(items)}]",
    **{repr(mark): mark.join for mark in (" ", ",", ", ", ";", "|", " | ", "\n")},
}


@pytest.mark.parametrize("form", LISTS)
def test_lists_in_a_cell(tmp_path, form):
    def tags(urls):
        return [f"{'#' * (len(urls) % 2)}{'Tag' if len(urls) > 1 else 'TAG'}é{url[-1]}" for url in urls]

    rows = [(user, f"{time:%F %T}", LISTS[form](urls), LISTS[form](tags(urls))) for user, time, urls in POSTS]
    path = saved_csv(tmp_path / "log", ["userid", "tweet_time", "urls", "hashtags"], rows)
    folded = [(user, time, [f"tagé{url[-1]}" for url in urls]) for user, time, urls in POSTS]
    assert posted(postings(path, "urls", "hashtags")) == expected() + expected(folded)


@pytest.mark.parametrize("write", [json.dumps, repr])
def test_records_in_a_cell(tmp_path, write):
    tweets = [twitter_1(*post) for post in POSTS]
    rows = [(write(one["user"]), one["created_at"], write(one["entities"]["urls"])) for one in tweets]
    path = saved_csv(tmp_path / "log", ["user", "created_at", "entities.urls"], rows)
    with pytest.raises(InputError, match=r"as in user\.FIELD"):
        postings(path, "entities.urls.expanded_url")
    with pytest.raises(InputError, match=r"as in entities\.urls\.FIELD"):
        postings(path, "entities.urls", columns={"user_id": "user.id"})
    assert posted(postings(path, "entities.urls.expanded_url", columns={"user_id": "user.id"})) == expected()
    saved_csv(
        path, ["user", "created_at", "entities.urls"], [*rows * 9, (*rows[0][:2], '[{"expanded_url": "h')]
    )
    with pytest.raises(InputError, match="cut short"):
        postings(path, "entities.urls.expanded_url", columns={"user_id": "user.id"})


def test_structs_in_memory_and_in_parquet(tmp_path):
    frame = pl.DataFrame([twitter_1(*post) for post in POSTS], infer_schema_length=None)
    frame.write_parquet(tmp_path / "log")
    assert posted(postings(frame)) == posted(postings(tmp_path / "log")) == expected()
    with pytest.raises(InputError, match=r"entities\.urls\.expanded_url"):
        postings(frame, "entities.urls")


@pytest.mark.parametrize("write", [repr, " ".join, list])
def test_lists_and_fields_that_start_far_down(tmp_path, write):
    user, time, _ = POSTS[0]
    posts = [(user, time, [])] * 12_000 + POSTS
    rows = (
        {"user": user, "time": str(time)} | ({"x": {"y": write(urls)}} if urls else {})
        for user, time, urls in posts
    )
    (tmp_path / "log").write_text(lines(rows))
    assert posted(postings(tmp_path / "log", "x.y")) == expected()


def test_titles_and_ids_are_not_cut():
    titles = [
        "Yes, we can",
        "a;b|c",
        "[Video] Moon, again [HD]",
        "[Live, 2]",
        "https://a.example/x is, false",
        "#1",
    ]
    titles += ["https://a.example/w_1,h_2/x.html,y", "https://old.example/2020/https://a.example/x"]
    log = pl.DataFrame({"user": 1, "time": "2024-01-01", "story": titles})
    assert postings(log).objects["value"].to_list() == sorted(titles)


def test_a_post_with_several_links_is_a_share_of_each():
    log = pl.DataFrame(POSTS, ["user", "time", "urls"], orient="row")
    result = run(log, domains=DOMAINS)
    assert result.complexity.equals(run(LABELLED).complexity)
    assert f"200 rows count as {len(SHARES) + sum(not urls for *_, urls in POSTS)}" in str(result)


def test_each_column_has_objects_of_its_own_whatever_the_order_of_rows():
    log = pl.DataFrame(
        {"user": ["b", "a", "[deleted]"], "time": "2024-01-01", "x": [10, 9, 8], "y": [[9], [], [7]]}
    )
    for rows in (log, log.reverse()):
        found = postings(rows, "x", "y", "X")
        assert found.objects.rows() == [(0, "x", "9"), (1, "x", "10"), (2, "y", "9")]
        assert found.left_out == {("rows", "no user_id"): 1, ("cells", "no y"): 1}


def test_a_hashtag_is_no_placeholder():
    log = pl.DataFrame({"user": 1, "time": "2024-01-01", "x": ["#Anonymous #a", "NA", "#unknown#A"]})
    assert Counter(tag for _, tag, _ in posted(postings(log, "x")).elements()) == {
        "anonymous": 1,
        "unknown": 1,
        "a": 2,
    }


def test_reshares_have_the_users_ids():
    log = pl.DataFrame(
        {
            "user": ["Ana", "ana", "bo", "bo", "cy", "cy"],
            "source_user_id": ["@Bo", "bo", "[deleted]", "BO", None, "ana"],
            "time": ["2024-01-01"] * 5 + ["2024-03-01"],
            "story": 1,
        }
    )
    assert postings(log, fold_ids=True).reshares().rows() == [("ana", "bo"), ("cy", "ana")]
    assert postings(log, fold_ids=True, until="2024-02-01").reshares().rows() == [("ana", "bo")]
    assert postings(log.drop("source_user_id"), fold_ids=True).reshares() is None
    rounded = postings(SHARES.with_columns(retweet_userid=pl.col("user_id").cast(float)))
    assert rounded.reshares() is None
    assert "rounded" in rounded.notes[-1]


@pytest.mark.parametrize("least", [-1, 0, 2**32 - 9, 2**60])
def test_reshares_among_numbers(least):
    draw = random.Random(1)
    links = [
        (least + draw.randrange(12), draw.choice([None, least + draw.randrange(12)])) for _ in range(300)
    ]
    log = pl.DataFrame(links, {"user": int, "parent_user_id": int}, orient="row")
    log = log.with_columns(story=1, time=pl.date(2024, 1, 1))
    wanted = {(user, parent) for user, parent in links if parent not in (None, user, -1) and user != -1}
    assert postings(log).reshares().rows() == sorted(wanted)
    assert postings(log.with_columns(parent_user_id=None)).reshares().is_empty()


CHECKS = LABELLED.select("news_id", "label", date=pl.lit("2024-09-20")).unique()


@pytest.mark.parametrize("name", ["timestamp_share", "Posted At", "tweet_time"])
def test_a_shares_time_wins_over_its_storys_date(name):
    log = SHARES.with_columns(pl.col("timestamp").dt.epoch("s")).rename({"timestamp": name})
    assert run(log, stories=CHECKS).complexity.equals(run(LABELLED).complexity)


@pytest.mark.parametrize("form", ["%s", "%F", "%d/%m/%Y", "%a %b %d %T +0000 %Y"])
def test_a_time_of_unknown_name_is_asked_about(form):
    log = SHARES.select(pl.exclude("timestamp"), quando=pl.col("timestamp").dt.strftime(form))
    with pytest.raises(InputError, match=r"timestamp=quando.*stories.timestamp=date"):
        run(log, stories=CHECKS)
    dated = run(log, stories=CHECKS, columns={"stories.timestamp": "date"})
    assert "dated by its story's 'date'" in str(dated)
    bare = run(log.drop("quando").with_columns(likes=2020, post_id=1700000000), stories=CHECKS)
    assert bare.complexity.equals(dated.complexity)
