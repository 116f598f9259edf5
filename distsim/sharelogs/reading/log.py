"""A user's share log, story table and user table, under the standard column names."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import polars as pl

from distsim.errors import InputError
from distsim.sharelogs.reading.clocks import time_like
from distsim.sharelogs.reading.domains import Domains, read_domains
from distsim.sharelogs.reading.roles import Names, Roles
from distsim.sharelogs.reading.settings import ALIASES, LabelSettings
from distsim.tables.ids import combined_id, resolved_column
from distsim.tables.options import TableOptions
from distsim.tables.rows import Rows, blocks

_KINDS = {
    "user_id": "id",
    "parent_user_id": "id",
    "news_id": "ids",
    "object": "ids",
    "timestamp": "time",
    "polarity": "number",
    "subjectivity": "number",
}
_FIXES = {"label": "Name it with --column label=NAME, or take labels from --stories or --domains."}
_BLOCK = 25_000_000
STORY_FACTS = ("label", "topic")
LeftOut = Counter[tuple[str, str]]
"""How many were left out, by what they are (rows, shares, stories, users) and why."""


@dataclass
class Log:
    """Ids are as they were written, until the first pass resolves them."""

    events: Rows
    """user_id, news_id and timestamp, with any label, topic, scores or text, and the users' columns."""
    stories: pl.DataFrame | None
    """news_id with label and perhaps topic and timestamp, from a table of their own."""
    users: Rows | None
    """user_id with the users' columns, from a table of their own."""
    columns: dict[str, str]
    """The user's name for each column, by table and role: `log.user_id`, `stories.label`."""
    options: TableOptions
    notes: list[str] = field(default_factory=list)
    unknown: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    """The placeholders among the ids of users and of stories, with "" if some are empty."""
    is_spelt: bool = False
    """Whether the stories are URLs or hashtags, whose letter case is settled."""
    has_tags: bool = False
    has_lists: bool = False
    domains: list[Domains] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.written = self.events

    @property
    def names(self) -> dict[str, str]:
        """By role alone. The log's own come first."""
        names: dict[str, str] = {}
        for role, name in self.columns.items():
            names.setdefault(role.partition(".")[2], name)
        return names

    def has(self, column: str) -> bool:
        return column in self.events.whole.collect_schema()


def open_log(
    events: Roles,
    stories: Roles | None,
    users: Roles | None,
    user_kinds: dict[str, str],
    comments: Names,
    settings: LabelSettings,
    address: str | None,
    domains: Roles | None = None,
) -> Log:
    """`user_kinds` has the kind of each column that describes users, and `comments` the scores or text."""
    notes: list[str] = []
    by_domain = [domains] if domains else []
    if stories is not None and not stories.find("news_id") and stories.find("domain"):
        by_domain, stories = [stories, *by_domain], None
    lists = [read_domains(roles, settings, notes) for roles in by_domain]
    in_events = events.find_all("user_id", "news_id", "timestamp", *STORY_FACTS) | comments
    in_stories: Names = {}
    if stories is not None:
        in_stories = stories.find_all(*STORY_FACTS, *["timestamp"] * ("timestamp" not in in_events))
        in_stories["news_id"] = stories.require("news_id")
    for role in (
        "user_id",
        "news_id",
        "timestamp",
        *["label"] * (not lists),
        *{"topic"} & settings.columns.keys(),
    ):
        if role not in in_events and (role not in in_stories or role == "news_id"):
            (stories if stories is not None and role == "label" else events).require(
                role, _FIXES.get(role, "")
            )
    if stories is not None and "timestamp" in in_stories:
        notes.append(
            _dated_by_stories(
                events, stories, in_stories["timestamp"][0], [*chain(*in_events.values()), *user_kinds]
            )
        )
    if lists and (events.is_mapped("domain") or not _has_urls(events, in_events["news_id"])):
        for roles, names in (events, in_events), (stories, in_stories):
            if roles is not None and (found := roles.find("domain")) and found != names["news_id"]:
                names["domain"] = found

    rows = read_roles(events, in_events, {} if users else user_kinds, address)
    in_users = {} if users is None else {"user_id": users.require("user_id")}
    tables = {"log": in_events, "stories": in_stories, "users": in_users}
    tables |= {roles.title: one.names for roles, one in zip(by_domain, lists, strict=True)}
    columns = {f"{title}.{role}": "+".join(names[role]) for title, names in tables.items() for role in names}
    log = Log(rows, None, None, columns, events.table.options, notes, domains=lists)
    if stories is not None:
        log.stories = read_roles(stories, in_stories, {}, None).whole.unique().collect()
    if users is not None:
        log.users = read_roles(users, in_users, user_kinds, address)
    return log


def _dated_by_stories(events: Roles, stories: Roles, dates: str, used: list[str]) -> str:
    """A table's date may be that of a fact-check, so it never displaces a time of the log's unasked."""
    others = [name for name in events.table.columns if name not in used]
    if not stories.is_mapped("timestamp") and (own := time_like(events.table, others)):
        raise InputError(
            f"The shares could be dated by {own[0]!r} of {events.table.name}, or by their story's {dates!r} "
            f"in {stories.table.name}. Say which, with --column {f'timestamp={own[0]}'!r} or "
            f"--column {f'stories.timestamp={dates}'!r}."
        )
    return f"Each share is dated by its story's {dates!r} in {stories.table.name}, and not by the log."


def _has_urls(roles: Roles, names: list[str]) -> bool:
    cells = roles.table.sample(names[0]).to_series()
    return cells.dtype.is_nested() or cells.is_null().all() or cells.cast(pl.String).str.contains("://").any()


def read_roles(roles: Roles, names: Names, others: dict[str, str], address: str | None) -> Rows:
    table = roles.table
    kinds: dict[str, Any] = {
        name: "id" if len(parts) > 1 else _KINDS.get(role.split()[0], "text")
        for role, parts in names.items()
        for name in parts
    }
    whole = [*("+".join(parts) for parts in names.values()), *others]
    if len(set(whole)) < len(whole):
        raise InputError(
            f"One column of {table.name} has two roles. Check --column, --group and --attributes."
        )
    reserved = {*names, *(ALIASES.keys() - {"domain", "parent_user_id"} if roles.title == "log" else ())}
    if taken := [name for name in others if name in reserved]:
        raise InputError(f"Column {taken[0]!r} cannot describe users. Rename it, or give it in --users.")
    rows = Rows.read(table, others | kinds, address, raw_ids=True)
    made = {
        role: pl.col(parts[0])
        if len(parts) == 1
        else combined_id([_resolved(rows, name, roles) for name in parts])
        for role, parts in names.items()
    }
    return rows.pipe(lambda part: part.select(*others, **made))


def _resolved(rows: Rows, name: str, roles: Roles) -> pl.Expr:
    """One part of an id."""
    source = f"column {name!r} of {roles.table.name}"
    return resolved_column(pl.col(name), distinct(rows, name), roles.table.options, source)


def distinct(rows: Rows, name: str) -> pl.Series:
    def of_part(part: pl.LazyFrame) -> pl.DataFrame:
        """Block by block, since one `unique` over many values keeps most of its rows in memory."""
        seen: list[pl.DataFrame] = []
        for block in blocks(part.select(name).drop_nulls(), _BLOCK):
            found = pl.concat([*seen, block]).lazy().unique()
            # Text is copied, or each value would hold on to the page that it was read from.
            seen = [found.with_columns(pl.selectors.string() + "").collect()]
        return seen[0]

    parts = rows.reduce(of_part, f"Listing {name}")
    return (parts[0] if len(parts) == 1 else pl.concat(parts).lazy().unique().collect()).to_series()
