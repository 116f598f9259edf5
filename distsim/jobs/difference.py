"""How a stored job differs from the one that is asked for, and the options that would go on with it."""

import shlex
from collections.abc import Mapping
from typing import Any

from distsim.jobs.record import JobRecord
from distsim.settings import as_toml, dotted

_LONGEST_ADVICE = 200
_SINGULAR = {"models": "model", "columns": "column", "labels": "label", "objects": "object"}
_OPPOSITES = {"day_first": "--month-first"}
_OPPOSITES |= {
    key: f"--no-{key.replace('_', '-')}" for key in ("header", "quoting", "totals", "fold_ids", "sentiment")
}


def changed_settings(stored: JobRecord, asked: JobRecord, implied: Mapping[str, Any]) -> dict[str, Any]:
    """The stored job's value of each dotted key that differs."""
    here, defaults = dotted(asked.settings), dotted(implied)
    there = {key: defaults.get(key) for key in here} | dotted(stored.settings)
    return {key: value for key, value in there.items() if value != here.get(key)}


def explain(stored: JobRecord, asked: JobRecord, changed: dict[str, Any]) -> str:
    inputs = sorted(name for name, digest in stored.inputs.items() if asked.inputs.get(name) != digest)
    inputs += sorted(asked.inputs.keys() - stored.inputs.keys())
    faults = [f"its input {name!r} had other content" for name in inputs[:1]]
    for key in list(changed)[:1]:
        faults.insert(
            0, f"{key} is {changed[key]!r:.80} there and {dotted(asked.settings).get(key)!r:.80} here"
        )
    steps = " and ".join(_option(stored, *setting) for setting in changed.items())
    if inputs or len(steps) > _LONGEST_ADVICE:
        return ", and ".join(faults)
    return f"{faults[0]}. To go on with that one, {steps}"


def _option(stored: JobRecord, key: str, value: Any) -> str:
    table, _, name = key.partition(".")
    if stored.has_scenario and (table != stored.command or table == "sweep"):
        return f"leave out {key}" if value is None else f"give --set {shlex.quote(f'{key}={as_toml(value)}')}"
    if stored.has_scenario:
        own = stored.settings[table]
        if name in ("low", "high"):
            return f"give --between {own['low']:g} {own['high']:g}"
        table, name = name, ""
    flag = _SINGULAR.get(table, table).replace("_", "-")
    if value is None or isinstance(value, bool) or (table, value) == ("objects", []):
        switch = f"--{flag}" if value else _OPPOSITES.get(table) if value is False else None
        return f"give {switch}" if switch else f"leave out --{flag} {name}".strip()
    values = list(map(str, value if isinstance(value, list) else [value]))
    texts = values if table in ("models", "objects") else [f"{name}=" * bool(name) + ",".join(values)]
    return "give " + " ".join(f"--{flag} {shlex.quote(text)}" for text in texts)
