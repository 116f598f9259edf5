"""A job's settings, written so that they can be run again."""

import re
import shlex
from itertools import count
from typing import Any

from distsim.jobs.fingerprint import FOLDERS
from distsim.jobs.record import INTERVENTIONS, JobRecord
from distsim.progress import counted
from distsim.settings import as_toml, dotted

_LONGEST_VALUE = 20_000
_LONGEST_SCRIPT = 200
_OBJECT = re.compile(r"<(.+)>( [0-9a-f]{8}( \d+)?)?")  # how the settings name what was given in Python


def instructions(record: JobRecord) -> list[tuple[str, str]]:
    """Each step in words, with its code."""
    command, settings = record.command, dict(record.settings)
    if not record.has_scenario:
        first, *others = (name for name in record.inputs if not name.endswith(FOLDERS))
        given = {name: name.upper() for name in others}
        given |= {key: _python(value, [key], {}) for key, value in settings.items() if value is not None}
        return [("In Python, on the same input:", _call(command, first.upper(), given))]
    options = {} if command == "sweep" else settings.pop(command, {})
    options = {key: value for key, value in options.items() if value is not None}
    if command == "tipping":
        options["between"] = [options.pop("low"), options.pop("high")]
    done = settings.pop(INTERVENTIONS, None)
    if done is not None or (toml := _toml(settings)) is None:
        given = {key: repr(value) for key, value in options.items()}
        if any(name.partition(",")[0] == "graph" for name in record.inputs):
            given["graph"], settings["graph"] = "GRAPH", settings["graph"] | {"path": None}
        if done is not None:
            first = "run = " + _call("start", _python(settings, [], {}), given)
            lead = "In Python, with the same objects and the ids that the script gave, which are not shown:"
            return [(lead, "\n".join([first, *_script(done, settings["ticks"])]))]
        return [("In Python, with the same objects:", _call(command, _python(settings, [], {}), given))]
    words = [
        word
        for key, value in options.items()
        for word in (f"--{key}", *map(str, value if isinstance(value, list) else [value]))
    ]
    line = shlex.join(["distsim", command, "repeat.toml", *words, "--out", "repeat"])
    return [("Run this command:", line), ("with these settings in repeat.toml:", toml)]


def _script(interventions: list[dict[str, Any]], ticks: int) -> list[str]:
    """What was done to a held run. A policy's own interventions come about by themselves."""
    lines, tick = [], 0
    for number, done in enumerate((done for done in interventions if not done["by_policy"]), 1):
        if done["tick"] > tick:
            lines.append(f"run.advance({done['tick'] - tick})")
        tick, noun = done["tick"], "pair" if done["action"].endswith("links") else "id"
        group = f", GROUP_{number}" * (done["action"] == "assign")
        given = f"{noun.upper()}S_{number}{group}"
        lines.append(f"run.{done['action']}({given})  # {counted(done['count'], noun)}")
    if (left_out := len(lines) - _LONGEST_SCRIPT) > 0:
        lines[_LONGEST_SCRIPT:] = [
            f"...  # {counted(left_out, 'more line')}: see {INTERVENTIONS} in run.json"
        ]
    return [*lines, *[f"run.advance({ticks - tick})"] * (ticks > tick), "run.result()"]


def _call(command: str, first: str, keywords: dict[str, str]) -> str:
    arguments = [first, *(f"{key}={value}" for key, value in keywords.items())]
    return f"distsim.{command}(\n" + "".join(f"    {argument},\n" for argument in arguments) + ")"


def _python(value: Any, path: list[Any], names: dict[tuple[str, str], str]) -> str:
    """A value as code, in which each of the user's own objects has a name of its own."""
    if isinstance(value, dict | list):
        pairs = value.items() if isinstance(value, dict) else enumerate(value)
        items = {key: _python(inner, [*path, key], names) for key, inner in pairs}
        if isinstance(value, dict):
            return "{" + ", ".join(f"{key!r}: {text}" for key, text in items.items()) + "}"
        if len(text := f"[{', '.join(items.values())}]") <= _LONGEST_VALUE:
            return text
        return "distsim.load(RESULT_FOLDER).settings" + "".join(f"[{key!r}]" for key in path)
    key = ".".join(name for name in path if isinstance(name, str))
    if not _is_object(key, value):
        return repr(value)
    if (known := (".".join(key.split(".")[-2:]), value)) not in names:
        own = value[1 : value.rindex(">")].rpartition(".")[2]
        name = (
            own
            if key.endswith((".rule", "model.name")) and own.isidentifier()
            else key.rpartition(".")[2].upper()
        )
        name = "AGENTS" if key.endswith("agents.path") else name
        numbered = (name if number == 1 else f"{name}_{number}" for number in count(1))
        names[known] = next(free for free in numbered if free not in names.values())
    return names[known]


def _is_object(key: str, value: Any) -> bool:
    is_possible = re.search(r"(\.rule|model\.name|signals\.\w+|(graph|agents)\.path)$", key) and isinstance(
        value, str
    )
    return bool(is_possible and _OBJECT.fullmatch(value))


def _toml(settings: dict[str, Any]) -> str | None:
    """None if a file cannot hold them, or the page should not."""
    sweep = settings.get("sweep", {})
    varied = [(key, value) for point in sweep.get("points", []) for key, value in point.items()]
    varied += [(key, value) for key, axis in sweep.get("vary", {}).items() for value in axis]
    varied += [
        (f"{key}.{name}", inner)
        for key, value in varied
        if isinstance(value, dict)
        for name, inner in value.items()
    ]
    if any(value is None for _, value in varied) or any(
        _is_object(*pair) for pair in [*varied, *dotted(settings).items()]
    ):
        return None

    def lines(table: dict[str, Any]) -> list[str]:
        return [as_toml({key: value})[1:-1] for key, value in table.items() if value is not None]

    text = lines({key: value for key, value in settings.items() if not isinstance(value, dict)})
    for name, table in settings.items():
        if isinstance(table, dict) and table:
            text += ["", f"[{name}]", *lines(table)]
    return "\n".join(text) if max(map(len, text)) <= _LONGEST_VALUE else None
