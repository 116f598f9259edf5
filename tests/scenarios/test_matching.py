"""Ids and roles, against dicts and sorting in plain Python."""

from zlib import crc32

import numpy as np
import polars as pl
import pytest

from distsim.collective import Rank, run_alone, run_together
from distsim.compiled.random import Stream, stream_key
from distsim.graphs.generators import generate
from distsim.graphs.layout import Ownership
from distsim.graphs.reading import read_graph
from distsim.scenarios.matching import agent_numbers, find_ids, node_ids
from distsim.scenarios.roles import assign_groups
from distsim.scenarios.roster_reading import read_ids
from distsim.scenarios.scenario import Scenario
from tests.scenarios.partitions import refusals, scattered

NAMES = {
    "agent numbers": list(range(600)),
    "integers": [7 * n - 900 for n in range(600)],
    "text": [f"u{n}é" for n in range(600)],
    "text that sorts as numbers": [f"0{n}" for n in range(600)],
}


def ring(names, **options):
    return read_graph(
        pl.DataFrame({"source": names, "target": names[1:] + names[:1]}), directed=True, **options
    )


@pytest.mark.parametrize("kind", NAMES)
@pytest.mark.parametrize("count", [1, 4])
def test_ids_are_found_in_every_form(kind, count):
    graph, generator = ring(NAMES[kind]), np.random.default_rng(count)
    numbers = {node: at for at, node in enumerate(node_ids(graph, slice(None)))}
    parts, _ = scattered(graph, count)
    for size in (0, 1, 3, 200, 1500):
        chosen = [NAMES[kind][at] for at in generator.integers(600, size=size)]
        for form in (list, pl.Series, lambda ids: map(str, ids), lambda ids: pl.Series(ids).cast(pl.String)):
            ids = read_ids("ids", form(chosen))
            for found in run_together([agent_numbers(ids, "ids", *part) for part in parts]):
                assert found.tolist() == [numbers[node] for node in chosen]
            ids = read_ids("ids", form(list(set(chosen))))
            rows = run_together([find_ids(ids, "ids", *part) for part in parts])
            for own, (part, _) in zip(rows, parts, strict=True):
                assert (
                    own.tolist() == np.flatnonzero(np.isin(part.agents, [*map(numbers.get, chosen)])).tolist()
                )


@pytest.mark.parametrize("kind", NAMES)
def test_every_partition_gives_the_same_refusal(kind):
    graph, one = ring(NAMES[kind]), NAMES[kind][5]
    for ids, words in (
        ([one, 10**7], "lists 10000000, which is not a node"),
        ([one, "zed"], "lacks 1 of its 2 ids"),
        ([-1, 2**70], "None of its ids"),
        ([one, None], "lists None"),
        ([one, str(one)], f"lists {one} twice"),
    ):
        alone = refusals([find_ids(ids, "remove", graph, Rank())])
        assert refusals([find_ids(ids, "remove", *part) for part in scattered(graph, 4)[0]]) == alone
        assert words in alone.pop()


def test_a_series_follows_the_graph_on_case_and_spaces():
    graph = ring(["Ann", "@bob", "cy"], fold_ids=True)
    ids = read_ids("ids", pl.Series([" BOB", "@ann"]))
    assert run_alone(agent_numbers(ids, "ids", graph, Rank())).tolist() == [1, 0]


def split_mix(key, index):
    mixed = (int(key) + (index + 1) * 0x9E3779B97F4A7C15) % 2**64
    mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EB % 2**64
    return mixed ^ mixed >> 31


@pytest.mark.parametrize("seed", range(12))
def test_each_group_takes_the_lowest_tickets_of_those_left(seed):
    """Late groups find few agents free, so they must look further than they first expect."""
    generator, nodes = np.random.default_rng(seed), 1500
    party = generator.choice(["red", "blue", "green"], nodes)
    groups = {
        "conspirators": {"fraction": [0.001, 0.3, 0.8][seed % 3]},
        "bots": {"fraction": 0.05, **({"where": {"party": ["red", "blue"]}} if seed % 2 else {})},
        "debunkers": {"fraction": 0.1},
    }
    table = pl.DataFrame({"node": range(nodes), "party": party})
    scenario = Scenario.parse({"graph": {"nodes": nodes}, "agents": {"path": table}, **groups})
    expected = np.zeros(nodes, int)
    for key, group in groups.items():
        among = [agent for agent in range(nodes) if "where" not in group or party[agent] != "green"]
        own = split_mix(stream_key(seed, Stream.ROLES), crc32(key.encode()))
        free = sorted((split_mix(own, agent), agent) for agent in among if not expected[agent])
        members = [agent for _, agent in free[: round(group["fraction"] * len(among))]]
        expected[members] = 1 + list(scenario.groups).index(key)
    parts, owners = scattered(generate(scenario.graph, seed), 1 + seed % 4, seed)
    layout = Ownership(owners=owners)
    codes = run_together([assign_groups(scenario, seed, part, layout, rank) for part, rank in parts])
    for own, (part, _) in zip(codes, parts, strict=True):
        assert own.tolist() == expected[part.agents].tolist()
