"""Where the platforms' own exports keep the account, the time and the links."""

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
_ROLES = ("user_id", "timestamp", "news_id")


def platform_column(table: Table, role: str) -> str | None:
    if role not in _ROLES:
        return None
    for export in _EXPORTS:
        for prefix in _PREFIXES:
            if all(table.find(prefix + name) for name in export[:2]):
                return table.reach(prefix + export[_ROLES.index(role)])
    return None
