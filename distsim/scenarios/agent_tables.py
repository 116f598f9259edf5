"""Read the agents table: a row for each agent, with its id in `node`."""

import os
from functools import cached_property
from typing import TYPE_CHECKING, Any

import polars as pl

from distsim.errors import InputError
from distsim.graphs.account_columns import names_accounts
from distsim.scenarios.roster_reading import ID_COLUMNS
from distsim.scenarios.rosters import Roster
from distsim.tables.options import FileOptions, TableOptions

if TYPE_CHECKING:
    from distsim.tables.table import Kind, Table

_OTHER_COMMANDS_ADVICE = " If these are categories"


class _Options(TableOptions):
    SECTION = "agents"


class AgentTable(Roster):
    """Ids and the columns beside them, read once however many runs use them."""

    def __init__(self, written: pl.Series, columns: pl.DataFrame, path: str | None) -> None:
        self.name = f"agents.path ({path})" if path else "the agents table"
        super().__init__(written, self.name, path)
        self.columns, self.are_accounts = columns, any(map(names_accounts, [written.name, *columns.columns]))
        self.options = FileOptions()
        self.not_numbers: dict[str, str] = {}
        """Why a column that is mostly numbers was kept as text."""
        self.matches: dict[Any, Any] = {}
        """What `attributes_of` found for each graph, in this process."""

    def __repr__(self) -> str:
        return self.path or f"<a table of {len(self):,} agents>"

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"matches": {}}

    @property
    def content(self) -> Any:
        """What a job's identity takes from it."""
        return self.path or [self.written, self.columns]

    @cached_property
    def recorded(self) -> str:
        """As a sweep labels it, among other tables."""
        from distsim.jobs.fingerprint import fingerprint

        return self.path or f"<a table of {len(self):,} agents {fingerprint(self.content)[-16:]}>"


def read_agents(given: Any, options: FileOptions) -> AgentTable:
    if isinstance(given, AgentTable):
        return given
    from distsim.tables.table import Table

    path = os.fspath(given) if isinstance(given, str | os.PathLike) else None
    chosen = options.model_dump(include={*FileOptions.model_fields})
    try:
        if path == "":
            raise InputError("It is empty. Give a file, or remove it.")
        table = Table(given, options=_Options.parse(chosen))
        ids = table.require(*ID_COLUMNS, fix="Give the column with the agents' ids that name.")
        cells, not_numbers = _cells(table, ids)
    except InputError as error:
        raise InputError(f"{'agents' if path is None else 'agents.path'}: {error}") from None
    columns = pl.DataFrame([_plain(column) for column in cells if column.name != ids])
    agents = AgentTable(cells[ids], columns, path)
    agents.options, agents.not_numbers, agents.notes = FileOptions.parse(chosen), not_numbers, table.notes
    if left_out := [repr(name) for name in table.columns if name not in cells.columns]:
        agents.notes.append(
            f"Left out of the agents table, as not one plain value a row: {', '.join(left_out[:8])}."
        )
    return agents


def _cells(table: "Table", ids: str) -> tuple[pl.DataFrame, dict[str, str]]:
    """A column that no setting may ever use is no reason to stop: it becomes text, or is left out."""
    kinds: dict[str, Kind] = {name: "id" if name == ids else "class" for name in [*table.columns, ids]}
    try:
        return table.read(kinds, raw_ids=True), {}
    except InputError:
        table.read({ids: "id"}, raw_ids=True)
    not_numbers = {}
    for name in [name for name in kinds if name != ids]:
        if fault := _fault(table, {ids: "id", name: "class"}):
            not_numbers[name], kinds[name] = fault.partition(_OTHER_COMMANDS_ADVICE)[0], "text"
            if _fault(table, {ids: "id", name: "text"}):
                del kinds[name], not_numbers[name]
    return table.read(kinds, raw_ids=True), not_numbers


def _fault(table: "Table", kinds: dict[str, "Kind"]) -> str | None:
    try:
        table.read(kinds, raw_ids=True)
    except InputError as error:
        return str(error)
    return None


def _plain(column: pl.Series) -> pl.Series:
    """Types that mean the same in every process, with one way to be missing."""
    if column.dtype in (pl.Categorical, pl.Enum, pl.Null):
        return column.cast(pl.String)
    if column.dtype == pl.Duration:
        return column.dt.total_seconds(fractional=True)
    return column.fill_nan(None) if column.dtype.is_float() else column
