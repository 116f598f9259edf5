"""The tables that `disorder` is given, and the columns that it takes from them."""

from typing import Any

import numpy as np
import polars as pl

from distsim.errors import InputError
from distsim.roughsets.model import RoughModel
from distsim.sharelogs.instants import given_instants
from distsim.sharelogs.profiles import Profiles, read_profiles
from distsim.sharelogs.reading.first_pass import LeftOut
from distsim.sharelogs.reading.log import Log, open_log
from distsim.sharelogs.reading.roles import Names, Roles
from distsim.sharelogs.settings import DisorderSettings


class DisorderInputs:
    """Making one checks all that needs no pass over the data."""

    def __init__(
        self,
        events: Any,
        stories: Any,
        users: Any,
        domains: Any,
        settings: DisorderSettings,
        address: str | None,
    ) -> None:
        self.settings, self.address = settings, address
        self.models = {name: RoughModel.from_text(name) for name in settings.models}
        self.at = given_instants(settings.at, settings) if settings.at else None
        self.events = Roles(settings.open(events), "log", settings.columns)
        self.stories = self._beside("stories", stories, settings.stories_options)
        self.users = self._beside("users", users, settings.users_options)
        self.domains = self._beside("domains", domains, settings.domains_options)
        self.tables = [roles for roles in (self.events, self.stories, self.users, self.domains) if roles]
        for role, name in settings.columns.items():
            if "." not in role and not any(roles.has(name) for roles in self.tables):
                self.events.table.require_id(name, fix="Check --column.")
        home = (self.users or self.events).table
        self.group = settings.group and home.require(settings.group)
        self.counts_unlabelled = "n_unlabelled" in settings.attributes
        columns = (name for name in settings.attributes if name != "n_unlabelled")
        self.attributes = list(dict.fromkeys(map(home.require, columns)))
        if self.group in self.attributes:
            raise InputError(f"Column {self.group!r} is the group. Take it out of --attributes.")
        self.user_kinds = dict.fromkeys(self.attributes, "auto") | (
            {self.group: "class"} if self.group else {}
        )
        for names, kind in (settings.nominal, "text"), (settings.numeric, "number"):
            for name in map(home.require, names):
                if name not in self.user_kinds:
                    raise InputError(
                        f"--nominal and --numeric describe attributes. Add {name!r} to --attributes."
                    )
                self.user_kinds[name] = kind
        if self.users is not None and not self.user_kinds:
            raise InputError("Say which columns of --users to use, with --group or --attributes.")

    def open_log(self, comments: Names) -> Log:
        tables = self.events, self.stories, self.users
        return open_log(*tables, self.user_kinds, comments, self.settings, self.address, self.domains)

    def profiles(self, log: Log, ids: pl.Series, left_out: LeftOut) -> Profiles:
        if not self.user_kinds:
            return Profiles(np.zeros(len(ids), np.int8), None)
        rows = log.users or log.events
        return read_profiles(rows, ids, self.group, self.attributes, self.settings, left_out)

    def _beside(self, title: str, source: Any, options: dict[str, Any]) -> Roles | None:
        if source is not None:
            return Roles(self.settings.for_other(title, options).open(source), title, self.settings.columns)
        if options or any(role.startswith(f"{title}.") for role in self.settings.columns):
            raise InputError(f"There are options for a table of {title}, but no such table. Give --{title}.")
        return None

    def notes(self, log: Log) -> list[str]:
        roles = {role.removeprefix("log."): name for role, name in log.columns.items()}
        used = ", ".join(
            role if role.split(".")[-1] == name else f"{role} = {name!r}" for role, name in roles.items()
        )
        described = "".join(f", {name!r}" for name in self.user_kinds)
        notes = [note for one in self.tables for note in one.table.notes]
        return [f"Columns used: {used}{described}.", *notes, *log.notes]

    def choices(self, log: Log) -> dict[str, Any]:
        """As keywords of `disorder`."""
        others = {f"{roles.title}_options": roles.table.choices for roles in self.tables[1:]}
        return self.events.table.choices | others | {"columns": log.columns}
