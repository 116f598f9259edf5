"""Where version 0.1.0, whose result folders may be reopened, read a graph in another way."""

from collections.abc import Mapping
from typing import Any

from distsim.graphs.reading.attributes import WEIGHTS
from distsim.graphs.reading.ends import LISTENERS, NEVER_ENDS, SPEAKERS
from distsim.tables.header import key


def differences_from_release(choices: Mapping[str, Any]) -> dict[str, Any]:
    """The options that restore that version's reading, given `Graph.choices`. Empty if it is the same.

    A value of None marks a misreading that no option brings back.
    """
    kind, seen = choices.get("format"), choices.get("seen", {})
    if kind in ("adjacency-list", "sif") or seen.get("table"):
        return {"format": "edge-list"}
    differences: dict[str, Any] = {}
    weight = choices.get("weight")
    if isinstance(weight, str) and (
        key(weight) not in WEIGHTS if kind == "edge-list" else weight != "weight"
    ):
        differences["weight"] = False
    if choices.get("names") == "name" and kind != "igraph":
        differences["names"] = False
    if seen.get("placeholders"):
        differences["placeholders"] = ()
    if isinstance(choices.get("source"), str):
        ends = _released_ends(seen["columns"])
        if len(ends) == 2 and ends != [choices["source"], choices["target"]]:
            differences |= {"source": ends[0], "target": ends[1]}
    for fact, option in (
        ("direction_by_link", "directed"),
        ("two_mode_matrix", "two_mode"),
        ("respelt", "fold_ids"),
    ):
        if seen.get(fact):
            differences[option] = None
    return differences


def _released_ends(columns: list[str]) -> list[str]:
    """It took the usual names, or else the first columns, with `id` last among more than two."""
    by_key = {key(name): name for name in columns}
    named = [
        next((by_key[name] for name in names if name in by_key), None) for names in (LISTENERS, SPEAKERS)
    ]
    others = [name for name in columns if key(name) not in NEVER_ENDS and name not in named]
    if any(named) or len(others) != 2:
        others.sort(key=lambda name: key(name) == "id")
    return [name or others.pop(0) for name in named if name or others]
