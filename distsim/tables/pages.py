"""JSON that wraps its rows: an API's pages of posts, or the one object of a Telegram chat."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from distsim.tables.records import invalid_json

# Where the rows are, and every other key that such a page has. A record with any further key is a row itself.
_PAGES = {
    ("data",): {"includes", "meta", "errors", "__twarc", "metadata", "error", "paging"},
    ("statuses",): {"search_metadata"},
    ("feed",): {"cursor"},
    ("posts",): {"cursor", "hitsTotal"},
    ("result", "posts"): {"status", "notes"},
    ("messages",): {"name", "type", "id"},
}


def unwrapped(first: bytes, rest: Iterator[bytes], file: str) -> Iterator[bytes]:
    """A file's pieces, with the rows of their pages as JSON Lines if it starts with a page."""
    line = first[: first.find(b"\n") + 1] or first
    is_spread = line.strip() == b"{"
    if not (is_spread or any(f'"{path[0]}"'.encode() in line for path in _PAGES)):
        yield from chain([first], rest)
        return
    if is_spread or not line.rstrip().endswith(b"}"):  # an object may then span pieces
        first = b"".join([first, *rest])
    objects = _objects(first.decode(), file)
    page = next(objects)
    path = next(
        (path for path, others in _PAGES.items() if page.keys() <= {path[0], *others} and _rows(page, path)),
        None,
    )
    if path is None:
        # Records that were printed one below another, as jq does.
        rows = [page, *objects] if is_spread else []
        yield from [_as_lines(rows)] if len(rows) > 1 else chain([first], rest)
        return
    yield _posts(chain([page], objects), path)
    above = first.count(b"\n")
    for piece in rest:
        yield _posts(_objects(piece.decode(), file, above), path)
        above += piece.count(b"\n")


def _posts(pages: Iterable[Any], path: tuple[str, ...]) -> bytes:
    post = {"messages": _message, "feed": _feed_item}.get(path[0], lambda row: row)
    return b"".join(_as_lines(filter(None, map(post, _with_originals(page, path)))) for page in pages)


def _with_originals(page: Any, path: tuple[str, ...]) -> Iterator[dict[str, Any]]:
    """Twitter 2 keeps a retweet's original beside the rows. It is put where Twitter 1.1 has it."""
    originals = {str(one.get("id")): one for one in _rows(page, ("includes", "tweets"))}
    for row in _rows(page, path):
        match _rows(row, ("referenced_tweets",)):
            case [{"type": "retweeted", "id": str(original)}, *_] if original in originals:
                yield {"retweeted_status": originals[original]} | row
            case _:
                yield row


def _objects(text: str, file: str, lines_above: int = 0) -> Iterator[Any]:
    decoder, at = json.JSONDecoder(parse_constant=lambda _: None), 0
    try:
        while (at := json.decoder.WHITESPACE.match(text, at).end()) < len(text):  # type: ignore[attr-defined]
            found, at = decoder.raw_decode(text, at)
            yield found
    except (ValueError, RecursionError) as error:
        place = f", in line {lines_above + error.lineno:,}" if isinstance(error, json.JSONDecodeError) else ""
        raise invalid_json(file, place, error) from None


def _rows(page: Any, path: tuple[str, ...]) -> list[dict[str, Any]]:
    for name in path:
        page = page.get(name) if isinstance(page, dict) else None
    return page if isinstance(page, list) and all(isinstance(row, dict) for row in page) else []


def _feed_item(row: dict[str, Any]) -> dict[str, Any]:
    """Bluesky shows a repost as the original, with a reason that says who reposted it and when."""
    match row:
        case {"reason": {"by": account, "indexedAt": time}, "post": {"record": dict(record)} as post}:
            reposted = post | {"author": account, "record": record | {"createdAt": time}}
            return row | {"post": reposted, "original_author": post.get("author")}
    return row


def _message(row: dict[str, Any]) -> dict[str, Any] | None:
    """Telegram cuts a text into pieces, of which some are links or hashtags."""
    if row.get("type") == "service":
        return None
    if not isinstance(pieces := row.get("text"), list):
        return row
    marked = [piece for piece in pieces if isinstance(piece, dict)]
    return row | {
        "text": "".join(str(piece.get("text", "") if isinstance(piece, dict) else piece) for piece in pieces),
        "links": [
            one.get("href") or one.get("text") for one in marked if one.get("type") in ("link", "text_link")
        ],
        "hashtags": [one.get("text") for one in marked if one.get("type") == "hashtag"],
    }


def _as_lines(rows: Iterable[Any]) -> bytes:
    return "".join(f"{json.dumps(row)}\n" for row in rows).encode()
