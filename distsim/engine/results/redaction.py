"""Keep the ids of a log's accounts off the page of a scenario's result."""

import json
import re
from dataclasses import replace
from typing import Any

import polars as pl

from distsim.reports.content import Content
from distsim.reports.standins import StandIns
from distsim.scenarios.rosters import LONGEST_RECORDED, is_id_key, with_id_lists

_QUOTED_ROW = re.compile(r"(?<= was left out): .*(?=\.$)")


class Redaction:
    """A list of ids appears as the name of a file to put it in, so that the steps to repeat still run."""

    def __init__(self, result: Any, accounts: StandIns) -> None:
        self._result = result
        self.hides = bool(result.summary.get("accounts")) and not accounts.show_ids
        self._files: dict[str, str] = {}

    def labels(self, table: pl.DataFrame) -> pl.DataFrame:
        """A sweep's table, whose columns may be keys that list ids."""
        if not self.hides:
            return table
        for key in filter(is_id_key, table.columns):
            lists = (text for text in table[key].unique(maintain_order=True) if text and text.startswith("["))
            names = {text: self._file(key, json.loads(text)) for text in lists if text != "[]"}
            table = table.with_columns(pl.col(key).replace(names)) if names else table
        return table

    def page(self, content: Content) -> Content:
        result, has_labels = self._result, bool(self._files)
        record = replace(result.record, settings=with_id_lists(result.settings, self._file))
        notes = [_QUOTED_ROW.sub("", note) if self.hides else note for note in result.notes]
        if has_labels:
            content.notes.append(
                "Names such as ids-1.csv stand for lists of accounts, which the same rows of summary.parquet "
                "spell out. distsim report --show-ids shows them."
            )
        advice = (
            "Each file such as ids-1.csv stands for a list of ids that this page leaves out. Save the list "
            "under that name, one id a line below the header node. run.json has lists of up to "
            f"{LONGEST_RECORDED:,} ids."
        )
        return replace(content, record=record, result_notes=notes, advice=advice * bool(self._files))

    def _file(self, _: str, ids: Any) -> Any:
        is_unrecorded = isinstance(ids, str) and ids.startswith("<")
        if is_unrecorded or (self.hides and isinstance(ids, list) and ids):
            return self._files.setdefault(json.dumps(ids), f"ids-{len(self._files) + 1}.csv")
        return ids
