"""Which settings lie beyond its model's forecast: any that nobody has declared to lie within."""

import re
from collections.abc import Iterator
from typing import Any

from distsim.graphs.options import GraphOptions
from distsim.models.catalogue import model_of
from distsim.models.interface import Forecastable
from distsim.scenarios.roles import role_names
from distsim.scenarios.scenario import Scenario
from distsim.settings import Settings
from distsim.tables.options import FileOptions

# These only make the graph, roles and columns that every forecast starts from, or say what is written.
_GIVEN = (
    "seed",
    "ticks",
    "model.name",
    *(f"graph.{name}" for name in (*GraphOptions.model_fields, "path", "partitioner", "kind", "nodes")),
    *(f"graph.{name}" for name in ("mean_degree", "shortcuts", "blocks", "mixing", "shuffled")),
    *(f"agents.{name}" for name in (*FileOptions.model_fields, "path", "drop_unknown")),
    *(f"groups.{name}" for name in ("fraction", "nodes", "drop_unknown", "where", "placement")),
    "record",
    "shares",
    "policy.every",
)
_GROUP = re.compile(r"^(conspirators|debunkers|bots|campaigns\..+)\.(?=\w+$)")
_WORDS = {
    "pooling.rule=linear": "linear pooling",
    "pooling.confirmation_scale": "confirmation bias",
    "pooling.rule": "your own rule",
    "learning.rule": "your own rule",
    "rewiring.fraction": "rewiring",
    "truth.schedule": "a changing truth",
    "groups.start": "timed groups",
    "groups.stop": "timed groups",
    "unfollowing.rate": "unfollowing",
}
"""Only how a summary puts them, and in what order. Any other key goes by its name."""


def forecast_of(scenario: Scenario) -> Forecastable | None:
    """A subclass has other rules than its parent, so it does not inherit the parent's forecast."""
    return vars(model_of(scenario)).get("forecast")


def beyond_forecast(scenario: Scenario, forecast: Forecastable) -> list[str]:
    """In words. The linear forecast takes a column at its mean, so it does not cover one."""
    covered, found = {*_GIVEN, *forecast.covers}, []
    for key, value in _changed_settings(scenario):
        general = _GROUP.sub("groups.", key)
        names = [f"{general}={value}"] * isinstance(value, str) + [key, general, key.partition(".")[0]]
        if not covered.intersection(names):
            found.append(next((_WORDS[name] for name in names if name in _WORDS), key))
        elif forecast.method == "linear" and key in scenario.columns:
            found.append(f"each agent's own {key}")
    groups = zip(scenario.groups.values(), role_names(scenario)[1:], strict=True)
    starts = {group.start for group, role in groups if role == "conspirator" and not group.is_empty}
    if len(starts) > 1:  # the first to start may reach the others before they do
        found.append(_WORDS["groups.start"])
    return [words for words in dict.fromkeys([*_WORDS.values(), *found]) if words in found]


def _changed_settings(scenario: Scenario) -> Iterator[tuple[str, Any]]:
    """Those that differ from their defaults, but for empty groups and a truth that never changes."""
    groups = {
        key: group for key, group in scenario.groups.items() if key == "debunkers" or not group.is_empty
    }
    tables = {key: table for key, table in vars(scenario).items() if isinstance(table, Settings)}
    left_out = {*scenario.groups, *["truth"] * (len(scenario.epochs) == 1)}
    tables = {"": scenario} | {key: table for key, table in tables.items() if key not in left_out} | groups
    for key, table in tables.items():
        for name, field in type(table).model_fields.items():
            value = getattr(table, name)
            if isinstance(value, Settings) or (key, name) == ("", "campaigns"):
                continue
            default = field.get_default(call_default_factory=True)
            if value is not None if default is None else value != default:
                yield f"{key}.{name}".lstrip("."), value
    for name, parameter in model_of(scenario).parameters.items():
        if (value := getattr(scenario.model, name, parameter.default)) != parameter.default:
            yield f"model.{name}", value
