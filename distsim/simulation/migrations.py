"""What a scenario that an earlier version stored means today."""

from typing import Any

from distsim.errors import InputError
from distsim.graphs.options import GraphOptions
from distsim.graphs.settings import GraphSettings
from distsim.jobs.record import JobRecord
from distsim.scenarios.rosters import recorded, with_id_lists
from distsim.scenarios.scenario import Scenario
from distsim.settings import plain
from distsim.simulation.inputs import CODE_KEYS, Inputs, graph_key, named_inputs


def default_settings(stored: JobRecord) -> dict[str, Any]:
    campaigns: dict[str, Any] = {name: {} for name in stored.settings.get("campaigns", ())}
    return Scenario.parse({"campaigns": campaigns}).model_dump()


def migrate(inputs: Inputs, scenarios: list[Scenario], stored: JobRecord, asked: JobRecord) -> str | None:
    """Format 1 hashed users' code by its source, spelt out every id, and had one way to read a graph."""
    from distsim.usercode.released import released_digest

    stored.settings = with_id_lists(stored.settings, lambda _, ids: recorded(ids))
    doubt, graph = None, stored.settings.setdefault("graph", {})
    for key, code in named_inputs(scenarios[0]).items():
        if key in CODE_KEYS and key in stored.inputs and key in asked.inputs:
            # A pooling rule used to skip the agents who hear no one.
            if key == "pooling.rule" or not (digest := released_digest(code)):
                digest, doubt = stored.inputs[key], f"an earlier version recorded too little of {key}"
            if digest == stored.inputs[key]:
                stored.inputs[key] = asked.inputs[key]
    for settings in (scenario.graph for scenario in scenarios):
        if inputs.is_synthetic(settings):
            graph |= {"directed": settings.directed} if graph.get("directed") else {}  # it did nothing
        elif (options := _released_options(inputs, settings)) is not None:
            graph |= plain(options)
        else:
            graph |= asked.settings.get("graph", {}) | graph
            doubt = "an earlier version guessed how to read the graph"
    return doubt


def _released_options(inputs: Inputs, settings: GraphSettings) -> dict[str, Any] | None:
    """Those that read a graph as format 1 did, if that is known."""
    from distsim.graphs.reading.released import differences_from_release

    no_options = GraphOptions(directed=settings.directed, reverse=settings.reverse)
    bare = settings.model_copy(update=vars(no_options))
    try:
        options = differences_from_release(getattr(inputs.graph(bare), "choices", {}))
    except InputError:
        if bare == settings:
            raise
        return None
    if bare != settings:
        del inputs.graphs[graph_key(bare)]
    return None if None in options.values() else options
