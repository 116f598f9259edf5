"""The role of each column of a decision table."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from distsim.errors import InputError
from distsim.tables.table import Table

_LISTED = 8


@dataclass
class Columns:
    """Under the table's own spelling. An id of several columns is named as `channel+message`."""

    decision: str
    conditions: list[str]
    nominal: list[str]
    numeric: list[str]
    count: str | None
    id: str | None

    @classmethod
    def find(
        cls,
        table: Table,
        decision: str,
        conditions: Any,
        nominal: Any,
        numeric: Any,
        count: str | None,
        id: str | None,
    ) -> "Columns":
        decision = table.require(decision, fix="Name the column of classes with --decision.")
        count, id_parts = count and table.require(count), table.require_id(id) if id else []
        listed, nominal, numeric = (
            [table.require(name) for name in as_list(names)] for names in (conditions, nominal, numeric)
        )
        roles = [decision, *([count] if count else []), *id_parts]
        if taken := [name for name in listed if name in roles]:
            raise InputError(f"Column {taken[0]!r} has another role. Take it out of --conditions.")
        if len(set(roles)) < len(roles):
            raise InputError("--decision, --count and --id must name different columns.")
        if both := [name for name in nominal if name in numeric]:
            raise InputError(f"Column {both[0]!r} cannot be both --nominal and --numeric.")
        if (id := "+".join(id_parts) or None) in ("row", "class", "lower", "upper"):
            raise InputError(f"Memberships have a column {id!r} of their own. Rename the id column.")
        chosen = listed or [name for name in table.columns if name not in roles]
        if not chosen:
            raise InputError(
                f"{table.name} has no column besides {decision!r} to describe its rows. Add one."
            )
        return cls(decision, list(dict.fromkeys(chosen)), nominal, numeric, count, id)

    def describe(self, schema: pl.Schema) -> str:
        """Which columns were used, and as what."""
        numbers = [name for name in self.conditions if schema[name].is_numeric()]
        others = [name for name in self.conditions if not schema[name].is_numeric()]
        roles = {"the decision": [self.decision], "numbers": numbers, "categories": others}
        roles |= {role: [name] for role, name in (("the count", self.count), ("the id", self.id)) if name}
        used = "; ".join(f"{_listed(names)} as {role}" for role, names in roles.items() if names)
        return f"Columns used: {used}."


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _LISTED:,} more" * (len(names) > _LISTED)
    return ", ".join(map(repr, names[:_LISTED])) + more


def as_list(names: Any) -> list[Any]:
    """A sequence, or text with commas, as a list."""
    if isinstance(names, str):
        return [name.strip() for name in names.split(",") if name.strip()]
    return [] if names is None else list(names)
