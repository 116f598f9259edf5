"""Who posted which object when: a log read with no regard to labels."""

from collections import Counter
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

import polars as pl

from distsim.errors import InputError
from distsim.sharelogs.reading.first_pass import UserCodes, count_unusable, report_unknown, settle_rows, tally
from distsim.sharelogs.reading.identities import resolve_stories
from distsim.sharelogs.reading.log import LeftOut, Log, read_roles
from distsim.sharelogs.reading.objects import Objects
from distsim.sharelogs.reading.reshares import list_reshares
from distsim.sharelogs.reading.roles import Roles
from distsim.sharelogs.reading.settings import LogSettings
from distsim.sharelogs.reading.span import inside, keep_span
from distsim.tables.rows import Rows

_TIME = pl.col("timestamp")


@dataclass
class Postings:
    rows: Rows
    """user (a code below `users.count`), object (UInt32) and time (Int64 microseconds), repeats included."""
    users: UserCodes
    objects: pl.DataFrame
    """object (its position), column and value (text), in order of column and value."""
    total_rows: int
    """The log's own."""
    usable_rows: int
    """The length of `rows`, in which a row of the log stands once for each of its objects."""
    first: datetime
    last: datetime
    left_out: LeftOut
    notes: list[str]
    columns: dict[str, str]
    reading: dict[str, Any]
    _roles: Roles = field(repr=False)
    _settings: LogSettings = field(repr=False)

    def reshares(self) -> pl.DataFrame | None:
        """The distinct links of user_id and source_user_id, in order. None if the log does not have them.

        A column that the user did not ask for, and that cannot be read, only adds to `notes`.
        """
        roles, is_inside = self._roles, inside(self._settings)
        try:
            if not roles.find("parent_user_id"):
                return None
            names = roles.find_all("user_id", "parent_user_id", *["timestamp"] * (is_inside is not None))
            rows = read_roles(roles, names, {}, self.rows.address)
            if is_inside is not None:
                rows = rows.pipe(lambda part: part.filter(is_inside))
            source = f"columns {'+'.join(names['user_id'])!r} and {'+'.join(names['parent_user_id'])!r}"
            return list_reshares(rows, roles.table.options, source)
        except InputError as error:
            if roles.is_mapped("parent_user_id"):
                raise
            self.notes.append(f"Who reshared whom was not read. {error}")
            return None


def read_postings(events: Any, objects: list[str], settings: LogSettings, address: str | None) -> Postings:
    """Each of the columns `objects` gives objects of its own. With none, they are the stories."""
    roles = Roles(settings.open(events), "log", settings.columns)
    table = roles.table
    for role, name in settings.columns.items():
        if role.startswith(("stories.", "users.", "domains.")):
            raise InputError(f"--column {role} is for a table that this command does not read. Leave it out.")
        table.require_id(name, fix="Check --column.")
    names = {role: roles.require(role) for role in ("user_id", "timestamp")}
    given = [table.require_id(name, fix="Check --object.") for name in objects]
    if not given:
        given = [roles.require("news_id", fix="Name the column of what was shared with --object NAME.")]
    titled = {"+".join(parts): parts for parts in given}
    for title in titled.keys() & {"+".join(parts) for parts in names.values()}:
        raise InputError(f"Column {title!r} holds the accounts or the times, so it cannot be an --object.")
    slots = {f"object {position}": parts for position, parts in enumerate(titled.values())}
    columns = {f"log.{role}": "+".join(parts) for role, parts in names.items()}
    log = Log(read_roles(roles, names | slots, {}, address), None, None, columns, table.options)

    left_out: LeftOut = Counter()
    total = keep_span(log, settings, left_out)
    seen, users = settle_rows(log, tally(log, []), [], settings)
    total += int(seen["rows"].sum())
    count_unusable(log, seen, settings, left_out)
    usable = log.events.pipe(lambda part: part.drop_nulls(["user_id", "timestamp"]))

    with_user = users.encoder()
    parts: list[list[pl.LazyFrame]] = []
    found: list[pl.DataFrame] = []
    for slot, title in zip(slots, titled, strict=True):
        own = replace(log, events=_as_story(usable, slot), columns=columns | {"log.news_id": title})
        values, empty = _list_objects(own, settings)
        left_out["rows" if len(slots) == 1 else "cells", f"no {title if objects else 'news_id'}"] += empty
        values = values.with_row_index("object", sum(map(len, found)))
        codes = values.select("news_id", "object").lazy()
        coded = (
            with_user(part.join(codes, on="news_id", build_side="force_right")) for part in own.events.parts
        )
        parts.append([part.select("user", "object", time=_TIME.to_physical()) for part in coded])
        found.append(values.with_columns(column=pl.lit(title), news_id=pl.col("news_id").cast(pl.String)))
    every = pl.concat(found)
    if every.is_empty():
        raise InputError(
            f"No dated row of the log has anything in {' or '.join(map(repr, titled))}. Name another column "
            "with --object NAME."
        )
    if not objects:
        log.columns["log.news_id"] = next(iter(titled))
    count, first, last = every.select(pl.sum("rows"), pl.min("first"), pl.max("last")).row(0)
    used = [role if role == name else f"{role} = {name!r}" for role, name in log.names.items()]
    used += map(repr, titled if objects else ())
    return Postings(
        Rows([pl.concat(of_file) for of_file in zip(*parts, strict=True)], log.events.address),
        users,
        every.select("object", "column", value="news_id"),
        total,
        count,
        first,
        last,
        +left_out,
        [f"Columns used: {', '.join(used)}.", *table.notes, *log.notes],
        log.names,
        table.choices | {"columns": log.columns},
        roles,
        settings,
    )


def _as_story(rows: Rows, slot: str) -> Rows:
    return rows.pipe(lambda part: part.select("user_id", "timestamp", news_id=slot))


def _list_objects(log: Log, settings: LogSettings) -> tuple[pl.DataFrame, int]:
    """Each news_id in order, with its rows and its first and last time; and the rows that have none."""
    log.unknown.pop("news_id", None)
    objects = Objects(log, settings)
    seen = tally(log, ["news_id"])
    if objects.adopt(seen["news_id"]):
        seen = tally(log, ["news_id"])
    objects.finish(seen["news_id"], int(seen["rows"].sum()))
    if resolve_stories(log, seen["news_id"]):
        seen = tally(log, ["news_id"])
    report_unknown(log, "news_id")
    values = seen.group_by("news_id").agg(pl.sum("rows"), pl.min("first"), pl.max("last"))
    empty = int(values.filter(pl.col("news_id").is_null())["rows"].sum())
    return values.drop_nulls("news_id").sort("news_id"), empty
