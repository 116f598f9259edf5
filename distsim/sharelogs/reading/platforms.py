"""Where the platforms' own exports keep the account, the time and the links."""

from distsim.tables.lists import POOL
from distsim.tables.table import Table

_PREFIXES = ("", "data.", "post.")
"""Streams and feeds wrap each post."""
# An export is known by its first two columns together, since a name such as `author` could be anybody.
_EXPORTS = [
    ("user.id", "created_at", "entities.urls.expanded_url"),  # Twitter 1.1
    ("author_id", "created_at", "entities.urls.expanded_url"),  # Twitter 2
    ("userid", "tweet_time", "urls"),  # Twitter's archives of information operations
    ("author", "created_utc", "url"),  # Reddit
    ("author.did", "record.createdAt", "record.facets.features.uri"),  # Bluesky
    ("did", "time_us", "commit.record.facets.features.uri"),  # Bluesky's Jetstream
    ("account.id", "created_at", "card.url"),  # Mastodon, whose `url` is the post's own
    ("from_id", "date_unixtime", "links"),  # Telegram, whose `date` is in the exporter's zone
    ("from_id", "date", "links"),
    ("account.id", "date", "expandedLinks.expanded"),  # CrowdTangle
    ("Facebook Id", "Post Created", "Link"),  # CrowdTangle's CSV, whose `URL` is the post's own
]
_TWEET_LINKS = "entities.urls.expanded_url"
_EMBEDS = ("record.embed.external.uri", "record.embed.media.external.uri")
_MORE_LINKS = {
    _TWEET_LINKS: [
        f"{place}.{_TWEET_LINKS}"
        for place in ("extended_tweet", "retweeted_status", "retweeted_status.extended_tweet")
    ],
    "record.facets.features.uri": list(_EMBEDS),
    "commit.record.facets.features.uri": [f"commit.{name}" for name in _EMBEDS],
    "card.url": ["reblog.card.url"],
}
"""Where else a post's links are, if it is long or is a reshare."""
REST_OF_TWEET = r"^https://twitter\.com/i/web/status/\d+$"
"""Twitter 1.1 ends a long tweet with a link to itself, in place of those in `extended_tweet`."""
_ROLES = ("user_id", "timestamp", "news_id")


def platform_column(table: Table, role: str) -> str | None:
    if role not in _ROLES:
        return None
    for export in _EXPORTS:
        for prefix in _PREFIXES:
            if all(table.find(prefix + name) for name in export[:2]):
                name = export[_ROLES.index(role)]
                found = (table.reach(prefix + one) for one in (name, *_MORE_LINKS.get(name, ())))
                return table.reach(names) if (names := POOL.join(filter(None, found))) else None
    return None
