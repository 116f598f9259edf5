"""Keys that can do nothing in a scenario, whatever their values."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from distsim.errors import InputError
from distsim.graphs.options import GraphOptions
from distsim.scenarios.scenario import Scenario
from distsim.settings import Settings

_OWN_KEYS = {"watts-strogatz": ["shortcuts"], "block-model": ["blocks", "mixing", "shuffled"]}


class Unused(NamedTuple):
    reason: str
    is_given: bool
    """Its value is not the default."""


def unused_keys(
    scenario: Scenario, agents: int, links: float, is_synthetic: bool, command: str
) -> dict[str, Unused]:
    found: dict[str, Unused] = {}
    tables: dict[str, Settings] = {"": scenario, **vars(scenario), **scenario.groups}
    for table, names, reason in _causes(scenario, agents, links, is_synthetic, command):
        fields = type(tables[table]).model_fields
        for name in (name for name in names if name in fields):
            value, default = getattr(tables[table], name), fields[name].default
            is_given = value is not None if default is None else value != default
            found.setdefault(f"{table}.{name}".lstrip("."), Unused(reason, is_given))
    return found


def as_notes(unused: dict[str, Unused]) -> list[str]:
    return [f"{key} has no effect: {why.reason}." for key, why in unused.items() if why.is_given]


def refuse_reading_keys(scenario: Scenario) -> None:
    """On a synthetic graph, whose links are mutual and unweighted whatever these keys say."""
    for key, value in scenario.graph.reading.items():
        if value not in (None, False, ()) and key != "reverse":
            raise InputError(
                f"graph.{key} is for your own graph: a synthetic one has only mutual, unweighted links. "
                f"Remove graph.{key}, or give graph.path."
            )
    for key, group in scenario.groups.items():
        if group.drop_unknown:
            raise InputError(f"{key}.drop_unknown is for your own graph. Remove it, or give graph.path.")


def _causes(
    scenario: Scenario, agents: int, links: float, is_synthetic: bool, command: str
) -> Iterator[tuple[str, Collection[str], str]]:
    graph, learning, ticks = scenario.graph, scenario.learning, scenario.ticks
    if is_synthetic:
        yield "graph", GraphOptions.model_fields, "a synthetic graph's links are mutual, and no file is read"
        for kind, keys in _OWN_KEYS.items():
            if kind != graph.kind:
                yield "graph", keys, f"it is for {kind} graphs, and this one is {graph.kind}"
        if graph.kind == "complete":
            yield "graph", ["mean_degree"], "the graph is complete"
            yield "rewiring", ["fraction"], "a complete graph refuses every swap"
        if graph.blocks in (1, agents, (agents,)):
            yield "graph", ["mixing"], "graph.blocks leaves only one kind of link"
    is_unlinked = not links and (graph.kind != "complete" or agents == 1)
    if is_unlinked:
        yield "graph", ["self_weight"], "the graph has no links"
        yield (
            "pooling",
            ["confirmation_scale"] + ["rule"] * isinstance(scenario.pooling.rule, str),
            "the graph has no links",
        )
    if scenario.rewiring.fraction * links < 0.5:
        yield "rewiring", ["fraction"], f"of {links:,.0f} links it rounds to no swap"
    for key, group in scenario.groups.items():
        if not group.head_count(agents):
            yield key, ["fraction"], f"{group.fraction:g} of {agents:,} agents rounds to nobody"
            if (command, key) != ("plan", "debunkers"):  # the plan fills that group
                yield key, [name for name in vars(group) if name != "nodes"], f"the group {key} is empty"
        if group.nodes:
            yield key, ["placement"], f"{key}.nodes names the members"
        else:
            yield key, ["drop_unknown"], f"{key}.nodes lists nobody"
        if is_unlinked or group.start > ticks or (group.stop is not None and group.stop < group.start):
            yield key, ["belief", "hypothesis", "concentration"], f"the group {key} is never heard"
        if group.start > ticks:
            yield key, ["start"], "it comes after the last tick, so the group never speaks"
        if group.start == 1:
            yield key, ["before"], f"{key}.start is the first tick"
        if group.stop is None or group.stop >= ticks:
            yield key, ["stop", "after"], "the group does not stop before the last tick"
    if learning.evidence == 0:
        yield "signals", ["strength", "tables", "means", "covariances", "model"], "learning.evidence is 0"
    if scenario.signals.strength == 0:
        yield "learning", ["evidence"], "signals.strength is 0"
    if (
        learning.memory == 0
        and not callable(scenario.pooling.rule)
        and not scenario.pooling.confirmation_scale
    ):
        yield "", ["initial"], "learning.memory is 0"
    if all(tick > ticks or truth == scenario.signals.hypotheses for tick, truth in scenario.truth.schedule):
        yield "truth", ["schedule"], "the truth does not change by the last tick"
    if command != "simulate":
        yield "graph", ["partitioner"], "it only splits a simulation among Ray actors"
        for table in ("record", "shares"):
            yield table, vars(getattr(scenario, table)), "it only says what simulate writes"
    if not scenario.shares.stories:
        yield "shares", ["fake_fraction", "reach"], "shares.stories is 0"
    if (scenario.record.snapshot_every or 0) > ticks:
        yield "record", ["snapshot_every"], "it is more than the ticks"
