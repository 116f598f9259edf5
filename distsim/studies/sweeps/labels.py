"""How a study's tables and record name the values of its varied keys, users' own objects included."""

import json
from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import polars as pl

from distsim.jobs.fingerprint import fingerprint
from distsim.scenarios.loading import PATH_KEYS
from distsim.scenarios.rosters import Roster, recorded
from distsim.scenarios.scenario import Scenario
from distsim.simulation.inputs import CODE_KEYS, stand_in
from distsim.studies.sweeps.points import is_whole
from distsim.usercode.identity import Identity

COLUMNS = {"seed": "study_seed"}  # the column `seed` holds each run's own


class Labels:
    def __init__(self) -> None:
        self.inputs: dict[str, Any] = {}
        """The files that points name, and the code of which not all is known."""
        self._names: dict[tuple[str, Any], tuple[Any, Any]] = {}
        self._unknown: Counter[str] = Counter()

    def of(self, scenario: Scenario, keys: list[str]) -> tuple[Any, ...]:
        return tuple(self._label(key, value_of(scenario, key)) for key in keys)

    def table(self, keys: list[str], rows: list[tuple[Any, ...]]) -> pl.DataFrame:
        return pl.DataFrame([_column(*column) for column in zip(keys, zip(*rows, strict=True), strict=True)])

    def axis(self, key: str, values: Any) -> Any:
        return [self.named(key, value) for value in values] if isinstance(values, list) else values

    def named(self, key: str, value: Any) -> Any:
        """A plain value, with a name for each function, object or large array."""
        if isinstance(value, Mapping):
            return {name: self.named(f"{key}.{name}".lstrip("."), inner) for name, inner in value.items()}
        if isinstance(value, Roster):
            self.inputs |= {f"{key} = {value.path}": value.path} if value.path else {}
            return value.recorded
        if key not in (*CODE_KEYS, *PATH_KEYS):
            return value
        if (known := (key, value if isinstance(value, str) else id(value))) not in self._names:
            name, source = stand_in(key, value)
            if source is not None and not isinstance(source, str):
                name = f"{name} {fingerprint(source)[-8:]}"  # two functions may share a name
            is_unknown = isinstance(source, Identity) and source.unknown
            if is_unknown:  # equal hashes may hide a difference
                self._unknown[name] += 1
                name = f"{name} {self._unknown[name]}"
            if is_unknown or isinstance(source, str):
                self.inputs[f"{key} = {name}"] = source
            self._names[known] = name, value  # keeping the value keeps its id its own
        return self._names[known][0]

    @cached_property
    def released_names(self) -> dict[str, str]:
        """Today's name for each of format 1's, where that one is enough to tell the code."""
        from distsim.usercode.released import released_digest

        return {
            f"{name.partition(' ')[0]} {digest[-8:]}": name
            for (key, _), (name, code) in self._names.items()
            if key == "learning.rule" and code is not None and (digest := released_digest(code))
        }

    def migrated(self, value: Any, key: str = "") -> Any:
        """Settings of format 1, which also gave a small array as text."""
        if isinstance(value, dict):
            return {name: self.migrated(inner, f"{key}.{name}") for name, inner in value.items()}
        if isinstance(value, list):
            return [self.migrated(inner, key) for inner in value]
        if isinstance(value, str) and value.startswith("[[") and key.endswith(PATH_KEYS):
            return json.loads(value)
        return self.released_names.get(value, value)

    def _label(self, key: str, value: Any) -> Any:
        if type(value) is int and not is_whole(key):
            return float(value)  # a default written as 0
        value = self.named(key, value)
        return json.dumps(value) if isinstance(value, tuple | list) else value


def shortened(labels: pl.Series) -> dict[str, str]:
    """Today's label for each list of ids that format 1 spelt out."""
    lists = (label for label in labels.drop_nulls().unique() if label.startswith("["))
    return {label: name for label in lists if isinstance(name := recorded(json.loads(label)), str)}


def value_of(scenario: Scenario, key: str) -> Any:
    value: Any = scenario
    for name in key.split("."):
        value = value.get(name) if isinstance(value, Mapping) else getattr(value, name, None)
    return value


def _column(key: str, labels: tuple[Any, ...]) -> pl.Series:
    name, kinds = COLUMNS.get(key, key), {type(label) for label in labels if label is not None}
    if len(kinds) == 1:
        return pl.Series(name, labels)
    return pl.Series(name, [None if label is None else str(label) for label in labels], pl.String)
