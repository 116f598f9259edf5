"""A job's settings, written so that they can be run again."""

import json
import re
import shlex
from typing import Any

_LONGEST_VALUE = 20_000
_SOURCES = {"approximate": "TABLE", "disorder": "EVENTS"}


def instructions(command: str, settings: dict[str, Any]) -> list[tuple[str, str]]:
    """Each step in words, with its code."""
    if command in _SOURCES:
        arguments = "".join(
            f"    {key}={_cut(repr(value))},\n"
            for key, value in settings.items()
            if value not in (None, [], {})
        )
        return [
            ("In Python, on the same input:", f"distsim.{command}(\n    {_SOURCES[command]},\n{arguments})")
        ]
    scenario = dict(settings)
    options = (
        {key: value for key, value in scenario.pop(command, {}).items() if value is not None}
        if command != "sweep"
        else {}
    )
    if command == "tipping":
        options["between"] = [options.pop("low"), options.pop("high")]
    words = [
        word
        for key, value in options.items()
        for word in (f"--{key}", *map(str, value if isinstance(value, list) else [value]))
    ]
    line = shlex.join(["distsim", command, "repeat.toml", *words, "--out", "repeat"])
    return [("Run this command:", line), ("with these settings in repeat.toml:", _toml(scenario, "").strip())]


def _toml(table: dict[str, Any], heading: str) -> str:
    plain = [
        f"{_key(key)} = {_cut(_value(value))}\n"
        for key, value in table.items()
        if value not in (None, []) and not isinstance(value, dict)
    ]
    text = f"\n[{heading[1:]}]\n" * bool(heading and plain) + "".join(plain)
    return text + "".join(
        _toml(value, f"{heading}.{_key(key)}") for key, value in table.items() if isinstance(value, dict)
    )


def _key(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else _value(key)


def _value(value: Any) -> str:
    if isinstance(value, dict):
        return (
            "{"
            + ", ".join(f"{_key(key)} = {_value(item)}" for key, item in value.items() if item is not None)
            + "}"
        )
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    return json.dumps(value, ensure_ascii=False)


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_VALUE else f"{text[:200]} … (too long for this page: see run.json)"
