"""Keep the ids and attributes of a log's accounts off the page of a scenario's result."""

import json
import re
from dataclasses import replace
from typing import Any

import polars as pl

from distsim.graphs.account_columns import names_accounts
from distsim.reports.content import Content
from distsim.reports.standins import StandIns
from distsim.scenarios.rosters import LONGEST_RECORDED, is_id_key, with_id_lists

_CONDITION = re.compile(r"(?<!\.campaigns)\.where\.(.+)")
_QUOTED_ROW = re.compile(r"(?<= was left out): .*(?=\.$)")


class Redaction:
    """A list of ids appears as the name of a file to put it in, so that the steps to repeat still run."""

    def __init__(self, result: Any, accounts: StandIns) -> None:
        self._result = result
        self.hides = bool(result.summary.get("accounts")) and not accounts.show_ids
        self._shows_all = accounts.show_ids
        self._files: dict[str, str] = {}
        self._values: dict[tuple[str, str], str] = {}

    def labels(self, table: pl.DataFrame) -> pl.DataFrame:
        """A sweep's table, whose columns may be keys that list ids or give an attribute's values."""
        for key in (key for key in table.columns if ".where." in key):
            table = table.with_columns(self.values(key.partition(".where.")[2], table[key]))
        if not self.hides:
            return table
        for key in filter(is_id_key, table.columns):
            lists = (text for text in table[key].unique(maintain_order=True) if text and text.startswith("["))
            names = {text: self._file(key, json.loads(text)) for text in lists if text != "[]"}
            table = table.with_columns(pl.col(key).replace(names)) if names else table
        return table

    def values(self, attribute: str, cells: pl.Series) -> pl.Series:
        """An attribute's values, as the page may show them."""
        if not self._hides_values(attribute):
            return cells
        distinct = cells.drop_nulls().unique(maintain_order=True)
        names = [self._value(attribute, value) for value in distinct]
        return cells.replace_strict(distinct, names, default=None, return_dtype=pl.String)

    def page(self, content: Content) -> Content:
        result, has_labels = self._result, bool(self._files)
        record = replace(result.record, settings=self._conditions(with_id_lists(result.settings, self._file)))
        notes = [_QUOTED_ROW.sub("", note) if self.hides else note for note in result.notes]
        if has_labels:
            content.notes.append(
                "Names such as ids-1.csv stand for lists of accounts, which the same rows of summary.parquet "
                "spell out. distsim report --show-ids shows them."
            )
        if self._values:
            content.notes.append(
                "Names such as value-1 stand for values of the accounts' attributes, which run.json and the "
                "result's tables spell out. distsim report --show-ids shows them."
            )
        advice = (
            "Each file such as ids-1.csv stands for a list of ids that this page leaves out. Save the list "
            "under that name, one id a line below the header node. run.json has lists of up to "
            f"{LONGEST_RECORDED:,} ids."
        )
        return replace(content, record=record, result_notes=notes, advice=advice * bool(self._files))

    def _hides_values(self, attribute: str) -> bool:
        return self.hides or (names_accounts(attribute) and not self._shows_all)

    def _value(self, attribute: str, value: Any) -> str:
        return self._values.setdefault((attribute.casefold(), str(value)), f"value-{len(self._values) + 1}")

    def _conditions(self, value: Any, path: str = "") -> Any:
        """Settings, with stand-ins for the values in each `where`."""
        if isinstance(value, dict):
            return {key: self._conditions(inner, f"{path}.{key}") for key, inner in value.items()}
        if isinstance(value, list):
            return [self._conditions(inner, path) for inner in value]
        found = _CONDITION.search(path)
        return self._value(found[1], value) if found and self._hides_values(found[1]) else value

    def _file(self, _: str, ids: Any) -> Any:
        is_unrecorded = isinstance(ids, str) and ids.startswith("<")
        if is_unrecorded or (self.hides and isinstance(ids, list) and ids):
            return self._files.setdefault(json.dumps(ids), f"ids-{len(self._files) + 1}.csv")
        return ids
