"""Which of a table's columns is the user, the story, the time and so on."""

from dataclasses import dataclass

import polars as pl

from distsim.errors import InputError
from distsim.sharelogs.reading.settings import ALIASES
from distsim.tables.cells import BadCell, values
from distsim.tables.dates import CLOCK, as_time
from distsim.tables.header import key, unnamed
from distsim.tables.table import Table

Names = dict[str, list[str]]
"""Each role's column. An id may have several."""


@dataclass
class Roles:
    """`title` is log, stories or users. `columns` has the user's names, by `ROLE` or by `TITLE.ROLE`."""

    table: Table
    title: str
    columns: dict[str, str]

    def find_all(self, *roles: str) -> Names:
        return {role: names for role in roles if (names := self.find(role))}

    def find(self, role: str) -> list[str]:
        if own := self.columns.get(f"{self.title}.{role}"):
            return self._named(role, own)
        if role in self.columns:
            if self.has(self.columns[role]):
                return self._named(role, self.columns[role])
            if not role.endswith("_id"):  # of two tables that an id joins, each may have its own name for it
                return []
        # A column that the user mapped is not also taken for the role that its name suggests.
        mapped = {
            self.table.find(name)
            for at, name in self.columns.items()
            if at.rpartition(".")[0] in ("", self.title)
        }
        found = [
            name
            for alias in (role, *ALIASES[role])
            if (name := self.table.find(alias)) not in mapped and name
        ]
        if role == "timestamp":
            found = self._times(found)
        elif found and key(found[0]) == key(role):
            return found[:1]
        # Beside story_id, story is its title.
        found = [name for name in found if f"{key(name)}id" not in map(key, found)]
        if len(found) > 1:
            raise InputError(
                f"In {self.table.name}, either {found[0]!r} or {found[1]!r} could be the {role}. "
                f"Say which, with {self._option(role)}."
            )
        return found

    def require(self, role: str, fix: str = "") -> list[str]:
        found = self.find(role) or (self._index(role) if role.endswith("_id") and self.title != "log" else [])
        name = self.columns.get(role, role) if self.title == "log" or not role.endswith("_id") else role
        return found or self.table.require_id(name, fix=fix or f"Name it with {self._option(role)}.")

    def is_mapped(self, role: str) -> bool:
        return role in self.columns or f"{self.title}.{role}" in self.columns

    def has(self, name: str) -> bool:
        return bool(self.table.find(name)) or all(self.table.find(part.strip()) for part in name.split("+"))

    def _option(self, role: str) -> str:
        is_own = self.title != "log" and role.endswith("_id")
        return f"--column {f'{self.title}.' * is_own}{role}=NAME"

    def _named(self, role: str, name: str) -> list[str]:
        names = self.table.require_id(name, fix="Check --column.")
        if role == "timestamp" and len(names) == 2:
            return [self.table.join_times(*names)]
        if len(names) > 1 and not role.endswith("_id"):
            raise InputError(
                f"Only an id, or a date with a clock time, can be several columns, and not the {role}."
            )
        return names

    def _index(self, role: str) -> list[str]:
        """The first column, where pandas saved ids without a name. Row numbers would join anything."""
        name, rows = self.table.first.columns[0], self.table.first.rows
        if not self.table.first.has_header or name not in (unnamed(0), "Unnamed: 0"):
            return []
        ids = [row[0] for row in rows if row]
        if not ids or not any(ids) or "0" in ids or "1" in ids:
            raise InputError(
                f"{self.table.name} has no column of ids, unless its unnamed first one holds them and not "
                f"row numbers. If so, pass {self._option(role).replace('NAME', repr(name))}."
            )
        return [name]

    def _times(self, names: list[str]) -> list[str]:
        """The candidates that say different things. A clock alone is none, but completes a date."""
        if not names:
            return names
        sample = self.table.sample(*names)
        clocks = [name for name in names if _is_clock(sample[name])]
        dated = [name for name in names if name not in clocks]
        if not dated:
            raise InputError(
                f"Column {clocks[0]!r} of {self.table.name} holds only times of day. Name the full time with "
                f"--column timestamp=NAME, or add its date, as in --column 'timestamp=DATE+{clocks[0]}'."
            )
        if len(names) == 1:
            return names
        instants = {name: self._instants(sample[name]) for name in dated}
        days = [name for name in dated if _are_days(sample[name], instants[name])]
        if key(dated[0]) == "timestamp":
            dated = dated[:1]
        dated.sort(key=lambda name: name in days)
        kept = dated[:1] + [
            name for name in dated[1:] if not _agree(instants[dated[0]], instants[name], name in days)
        ]
        if len(kept) == len(clocks) == 1 and kept[0] in days:
            return [self.table.join_times(kept[0], clocks[0])]
        return kept

    def _instants(self, sample: pl.Series) -> pl.Series:
        try:
            return values(sample, as_time(sample, self.table.times).value)
        except BadCell:
            return pl.Series([None] * len(sample), dtype=pl.Datetime("us", "UTC"))


def _is_clock(sample: pl.Series) -> bool:
    cells = sample.drop_nulls().cast(pl.String).str.strip_chars().str.replace(r"^1899-12-3\d ", "")
    return 2 * cells.str.contains(CLOCK).sum() > len(cells)


def _are_days(sample: pl.Series, instants: pl.Series) -> bool:
    has_clock = (
        sample.cast(pl.String)
        .str.replace(r"[ T]00:00:00.*", "")
        .str.contains(r"\d:\d\d|^\d{9}|\.\d{6}")
        .any()
    )
    return instants.count() > 0 and not has_clock


def _agree(instants: pl.Series, other: pl.Series, is_day: bool) -> bool:
    """Whether `other` is the same time or its date, perhaps in another zone."""
    hours = (instants - other).dt.total_seconds().drop_nulls() / 3600
    return len(hours) > 0 and (hours.is_between(-14, 38).all() if is_day else (hours == 0).all())
