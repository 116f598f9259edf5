"""Keys that can do nothing in a scenario, whatever their values."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

from distsim.errors import InputError
from distsim.graphs.options import GraphOptions
from distsim.models.catalogue import PARAMETERS, model_of
from distsim.models.contagion import Contagion
from distsim.scenarios.scenario import Group, Scenario
from distsim.settings import Settings
from distsim.tables.options import FileOptions

Causes = Iterator[tuple[str, Collection[str], str]]
"""A table, some of its keys, and why they can do nothing."""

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
        fields: Mapping[str, Any] = PARAMETERS if table == "model" else type(tables[table]).model_fields
        for name in (name for name in names if name in fields):
            default = fields[name].default
            value = getattr(tables[table], name, default)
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


def _causes(scenario: Scenario, agents: int, links: float, is_synthetic: bool, command: str) -> Causes:
    # A policy may add links, and fill a group.
    is_fixed = scenario.policy.rule is None
    is_unlinked = is_fixed and not links and (scenario.graph.kind != "complete" or agents == 1)
    yield from _of_the_model(scenario)
    yield from _of_the_graph(scenario, agents, links, is_synthetic, is_unlinked)
    for key, group in scenario.groups.items():
        if not group.head_count(agents):
            yield key, ["fraction"], f"{group.fraction:g} of {agents:,} agents rounds to nobody"
            if is_fixed and (command, key) != ("plan", "debunkers"):  # the plan fills that group
                yield key, [name for name in vars(group) if name != "nodes"], f"the group {key} is empty"
        yield from _of_a_group(key, group, scenario, is_unlinked)
    if scenario.model.name == "social-learning":
        yield from _of_learning(scenario)
    if scenario.agents.path is None:
        yield "agents", ["drop_unknown", *FileOptions.model_fields], "there is no agents table"
    if scenario.unfollowing.rate == 0:
        yield "unfollowing", ["distance", "replacement"], "unfollowing.rate is 0"
    elif scenario.unfollowing.distance == 1:
        yield "unfollowing", ["rate", "replacement"], "no belief lies further than unfollowing.distance = 1"
    if is_fixed:
        yield "policy", ["every"], "there is no policy.rule"
    elif scenario.policy.every > scenario.ticks:
        yield "policy", ["rule", "every"], "policy.every is more than the ticks"
    yield from _of_the_record(scenario, command)


def _of_the_model(scenario: Scenario) -> Causes:
    model, name = model_of(scenario), scenario.model.name
    reason = f"the model {name if isinstance(name, str) else model.__name__} does not use it"
    yield "model", [key for key in PARAMETERS if key not in model.parameters], reason
    if not isinstance(name, str) or name == "social-learning":  # a user's model may read any key
        return
    used = ["kind", *["hypotheses", "schedule"] * bool(scenario.campaigns)]  # they say which side one is on
    for table in ("signals", "learning", "pooling", "truth"):
        yield table, [key for key in vars(getattr(scenario, table)) if key not in used], reason
    yield "record", ["log_beliefs", "hypotheses"], reason
    yield "bots", ["concentration"], reason
    is_contagion = issubclass(model, Contagion)
    for key in ("conspirators", "debunkers"):  # and so does a campaign's belief
        yield key, ["hypothesis"] + ["belief"] * (is_contagion or name == "voter"), reason
    if is_contagion:
        yield "", ["initial"], reason
        yield "graph", ["self_weight"], reason


def _of_the_graph(
    scenario: Scenario, agents: int, links: float, is_synthetic: bool, is_unlinked: bool
) -> Causes:
    graph = scenario.graph
    if is_synthetic:
        yield "graph", GraphOptions.model_fields, "a synthetic graph's links are mutual, and no file is read"
        for kind, keys in _OWN_KEYS.items():
            if kind != graph.kind:
                yield "graph", keys, f"it is for {kind} graphs, and this one is {graph.kind}"
        if graph.kind == "complete":
            yield "graph", ["mean_degree"], "the graph is complete"
        if graph.blocks in (1, agents, (agents,)):
            yield "graph", ["mixing"], "graph.blocks leaves only one kind of link"
    if is_unlinked:
        reason = "the graph has no links"
        yield "graph", ["self_weight"], reason
        yield "pooling", ["confirmation_scale"] + ["rule"] * isinstance(scenario.pooling.rule, str), reason
        yield "unfollowing", vars(scenario.unfollowing), reason
    if scenario.policy.rule is None:
        if is_synthetic and graph.kind == "complete":
            yield "rewiring", ["fraction"], "a complete graph refuses every swap"
        if scenario.rewiring.fraction * links < 0.5:
            yield "rewiring", ["fraction"], f"of {links:,.0f} links it rounds to no swap"


def _of_a_group(key: str, group: Group, scenario: Scenario, is_unlinked: bool) -> Causes:
    ticks = scenario.ticks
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


def _of_learning(scenario: Scenario) -> Causes:
    learning, pooling = scenario.learning, scenario.pooling
    if learning.evidence == 0:
        yield "signals", ["strength", "tables", "means", "covariances", "model"], "learning.evidence is 0"
    if scenario.signals.strength == 0:
        yield "learning", ["evidence"], "signals.strength is 0"
    reads_last_belief = callable(pooling.rule) or pooling.confirmation_scale or scenario.agents.activity != 1
    if learning.memory == 0 and not reads_last_belief:
        yield "", ["initial"], "learning.memory is 0"
    changes = scenario.truth.schedule
    if all(tick > scenario.ticks or truth == scenario.signals.hypotheses for tick, truth in changes):
        yield "truth", ["schedule"], "the truth does not change by the last tick"


def _of_the_record(scenario: Scenario, command: str) -> Causes:
    if command != "simulate":
        yield "graph", ["partitioner"], "it only splits a simulation among Ray actors"
        for table in () if scenario.policy.rule else ("record", "shares"):  # a policy may read them
            keys = [
                key for key in vars(getattr(scenario, table)) if (command, key) != ("sweep", "echo_chamber")
            ]
            yield table, keys, "it only says what simulate writes"
    if not scenario.shares.stories:
        yield "shares", ["fake_fraction", "reach"], "shares.stories is 0"
    if (scenario.record.snapshot_every or 0) > scenario.ticks:
        yield "record", ["snapshot_every"], "it is more than the ticks"
