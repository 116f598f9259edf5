"""A user's share log and story table, under the standard column names."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from distsim.errors import InputError
from distsim.roughsets.work import Rows
from distsim.sharelogs.settings import ALIASES, DisorderSettings
from distsim.tables.table import Table, comparable_ids

_KINDS = {
    "user_id": "id",
    "news_id": "id",
    "timestamp": "time",
    "polarity": "number",
    "subjectivity": "number",
}
SCORES = ("polarity", "subjectivity")
STORY_FACTS = ("label", "topic")


@dataclass
class Log:
    events: Rows
    """user_id, news_id and timestamp, with any label, topic, scores or text, and the users' columns."""
    stories: pl.DataFrame | None
    """news_id with label and perhaps topic, from a table of their own."""
    names: dict[str, str]
    """The user's name for each standard column."""

    def has(self, column: str) -> bool:
        return column in self.events.whole.collect_schema()


def find_column(table: Table, role: str, settings: DisorderSettings) -> str | None:
    if role in settings.columns:
        # Only one of two tables may have its own name for the id that joins them.
        return table.find(settings.columns[role]) or (table.find(role) if role.endswith("_id") else None)
    return table.find(role, *ALIASES[role])


def require_column(table: Table, role: str, settings: DisorderSettings) -> str:
    fix = f"Name it with --column {role}=NAME."
    return find_column(table, role, settings) or table.require(settings.columns.get(role, role), fix=fix)


def open_log(
    events: Table,
    stories: Table | None,
    user_columns: list[str],
    settings: DisorderSettings,
    address: str | None,
) -> Log:
    in_stories = {}
    if stories is not None:
        in_stories = _found(stories, (*STORY_FACTS, "timestamp"), settings)
        in_stories["news_id"] = require_column(stories, "news_id", settings)
    in_events = _found(events, tuple(ALIASES), settings)
    for role in ("user_id", "news_id", "timestamp", "label", *settings.columns):
        if role not in in_events and (role not in in_stories or role == "news_id"):
            require_column(stories if stories is not None and role == "label" else events, role, settings)
    has_scores = set(SCORES) <= set(in_events) and "text" not in settings.columns
    for role in (*SCORES, "text") if not settings.sentiment else ("text",) if has_scores else SCORES:
        in_events.pop(role, None)
    if "timestamp" in in_events:
        in_stories.pop("timestamp", None)

    rows = _read(events, in_events, user_columns, settings, address)
    if stories is None:
        return Log(rows, None, in_events)
    facts = (
        _read(stories, in_stories, [], settings, None).whole.drop_nulls("news_id").unique().collect().lazy()
    )
    rows = rows.pipe(lambda part: comparable_ids(part, "news_id", facts, "news_id")[0])
    facts = comparable_ids(rows.whole, "news_id", facts, "news_id")[1]
    if "timestamp" in in_stories:
        dates = facts.group_by("news_id").agg(pl.col("timestamp").min())
        rows = rows.pipe(lambda part: part.join(dates, on="news_id", how="left"))
    return Log(rows, facts.drop("timestamp", strict=False).collect(), in_stories | in_events)


def _found(table: Table, roles: tuple[str, ...], settings: DisorderSettings) -> dict[str, str]:
    found = {role: name for role in roles if (name := find_column(table, role, settings))}
    # A column that the user mapped is not also taken for the role that its name suggests.
    mapped = {found[role] for role in settings.columns if role in found}
    return {role: name for role, name in found.items() if role in settings.columns or name not in mapped}


def _read(
    table: Table, names: dict[str, str], others: list[str], settings: DisorderSettings, address: str | None
) -> Rows:
    if len({*names.values(), *others}) < len(names) + len(others):
        raise InputError(
            f"One column of {table.name} has two roles. Check --column, --group and --attributes."
        )
    if taken := [name for name in others if name in ALIASES]:
        raise InputError(f"Column {taken[0]!r} cannot describe users. Rename it, or give it in --users.")
    kinds: dict[str, Any] = {name: _KINDS.get(role, "text") for role, name in names.items()}
    rows = Rows.read(table, kinds | dict.fromkeys(others, "auto"), address, day_first=settings.day_first)
    return rows.pipe(lambda part: part.rename({name: role for role, name in names.items()}))
