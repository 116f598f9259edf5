"""Which of a table's columns is the user, the story, the time and so on."""

from dataclasses import dataclass

from distsim.errors import InputError
from distsim.sharelogs.reading.clocks import SHARE_TIME, distinct_times
from distsim.sharelogs.reading.platforms import platform_column
from distsim.sharelogs.reading.settings import ALIASES, LINKS
from distsim.tables.header import key, unnamed
from distsim.tables.table import Table

Names = dict[str, list[str]]
"""Each role's column. An id may have several."""


@dataclass
class Roles:
    """`title` is log, stories, users or domains. `columns` is the user's, by `ROLE` or `TITLE.ROLE`."""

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
            # Of two tables that an id or a domain joins, each may have its own name for it.
            if not role.endswith(("_id", "domain")):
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
        if role == "domain":
            return (found or self._links(mapped))[:1]
        if not (found and key(found[0]) == key(role)):
            found = self._by_custom(role, found, mapped)
        if role == "timestamp":
            found = distinct_times(self.table, found)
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
        return bool(self.table.reach(name)) or all(self.table.reach(part.strip()) for part in name.split("+"))

    def _by_custom(self, role: str, found: list[str], mapped: set[str | None]) -> list[str]:
        """What platforms and people call a column, where its usual names find none or do not settle it."""
        if self.title != "log":
            if found or role != "news_id":
                return found
            first = self._unnamed_first()
            return [first[0]] if first and first[1] else self._links(mapped)
        is_open = not found or (found == ["date"] and role == "timestamp")
        usual = platform_column(self.table, role) if is_open or len(found) > 1 else None
        if (
            usual
            and usual not in mapped
            and (is_open or (usual in found and platform_column(self.table, "news_id")))
        ):
            return [usual]
        if not found and role == "timestamp" and "stories.timestamp" not in self.columns:
            return [
                name for name in self.table.columns if SHARE_TIME.fullmatch(key(name)) and name not in mapped
            ]
        return found or (self._links(mapped) if role == "news_id" else [])

    def _links(self, mapped: set[str | None]) -> list[str]:
        return [name for alias in LINKS if (name := self.table.find(alias)) and name not in mapped]

    def _option(self, role: str) -> str:
        is_own = self.title != "log" and (role.endswith("_id") or role == "domain")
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

    def _unnamed_first(self) -> tuple[str, bool] | None:
        """The first column if it has no name, as pandas saves an index, and whether it holds ids."""
        name, rows = self.table.first.columns[0], self.table.first.rows
        if not self.table.first.has_header or name not in (unnamed(0), "Unnamed: 0"):
            return None
        ids = [row[0] for row in rows if row]
        return name, any(ids) and "0" not in ids and "1" not in ids  # row numbers would join anything

    def _index(self, role: str) -> list[str]:
        if (first := self._unnamed_first()) is None:
            return []
        name, has_ids = first
        if not has_ids:
            raise InputError(
                f"{self.table.name} has no column of ids, unless its unnamed first one holds them and not "
                f"row numbers. If so, pass {self._option(role).replace('NAME', repr(name))}."
            )
        return [name]
