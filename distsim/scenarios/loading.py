"""From a scenario file, a dict and `--set` values to settings."""

import os
import re
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from distsim.errors import InputError
from distsim.scenarios.rosters import with_agent_tables, with_id_lists
from distsim.scenarios.signal_settings import ARRAY_KEYS
from distsim.settings import dotted
from distsim.tables.toml import read_toml

ScenarioSource = str | os.PathLike[str] | Mapping[str, Any] | None
Overrides = Mapping[str, Any] | Sequence[str] | None

PATH_KEYS = ("graph.path", *(f"signals.{key}" for key in ARRAY_KEYS))
_BEFORE_OWN_NAME = re.compile(r"(^|\.)campaigns$|(?<!campaigns)\.where(\.|$)|^agents\.path$")


def read_settings(source: ScenarioSource, overrides: Overrides = None) -> dict[str, Any]:
    """Nested settings with absolute paths. Overrides are {dotted key: value} or "KEY=VALUE" texts."""
    if source is None or isinstance(source, Mapping):
        settings = with_values({}, _in_lower_case(source or {}))
    elif isinstance(source, str | os.PathLike):
        settings = _with_absolute_paths(_in_lower_case(read_toml(source)), Path(source).parent)
    else:
        raise InputError(
            f"A scenario is a TOML file or a dict, not {type(source).__name__}. Pass a graph as graph=."
        )
    if not isinstance(overrides, Mapping):
        overrides = dict(
            map(_parse_assignment, [overrides] if isinstance(overrides, str) else overrides or ())
        )
    return _with_absolute_paths(with_values(settings, _in_lower_case(overrides)), Path())


def _in_lower_case(value: Any, tables: tuple[str, ...] = ()) -> Any:
    """Keys as the manual spells them, at any depth. Campaigns and columns keep the names they were given."""
    if isinstance(value, list) and tables[-1:] == ("points",):
        return [_in_lower_case(point) for point in value]
    if not isinstance(value, Mapping):
        return value
    folded: dict[str, Any] = {}
    for key, inner in value.items():
        names = tables
        for name in str(key).split("."):
            is_own = _BEFORE_OWN_NAME.search(".".join(names))
            names += (name if is_own else re.sub(r"[\s-]+", "_", name.strip().lower()),)
        if (usual := ".".join(names[len(tables) :])) in folded:
            raise InputError(f"The key {usual!r} is given twice, once as {key!r}. Remove one.")
        folded[usual] = _in_lower_case(inner, names)
    return folded


def with_values(settings: Mapping[str, Any], values: Mapping[str, Any]) -> dict[str, Any]:
    """A copy of nested settings with some dotted keys set."""
    changed = dict(settings)
    for key, value in values.items():
        table, dot, rest = str(key).partition(".")
        inner = changed.get(table, {})
        if not dot and not (isinstance(value, Mapping) and isinstance(inner, Mapping) and table in changed):
            changed[table] = value
        elif isinstance(inner, Mapping):
            changed[table] = with_values(inner, {rest: value} if dot else value)
        else:
            raise InputError(f"{key} cannot be set, since {table} = {inner!r} is not a table.")
    return changed


def _parse_assignment(text: str) -> tuple[str, Any]:
    key, equals, value = (piece.strip() for piece in text.partition("="))
    if not equals or not key:
        raise InputError(f"--set {text} needs the form KEY=VALUE, such as --set graph.nodes=1000.")
    if key.lower() in (*PATH_KEYS, "agents.path") and not value.startswith(("[", '"', "'")):
        return key, value
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except (tomllib.TOMLDecodeError, RecursionError):
        return key, value  # text needs no quotes


def located(value: Any, base: Path) -> Any:
    """A local path made absolute. Anything else stays as it is."""
    if isinstance(value, str | os.PathLike) and "://" not in str(value):
        return str((base / Path(value).expanduser()).absolute())
    return value


def _with_absolute_paths(settings: dict[str, Any], base: Path) -> dict[str, Any]:
    paths = {key: located(value, base) for key, value in dotted(settings).items() if key in PATH_KEYS}

    def locate(_: str, given: Any) -> Any:
        is_empty = isinstance(given, str) and not given  # which would be the whole folder
        return given if is_empty else located(given, base)

    return with_agent_tables(with_id_lists(with_values(settings, paths), locate), locate)
