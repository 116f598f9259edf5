"""Attributes in whole runs, sweeps and folders."""

import json
import subprocess
import sys

import networkx as nx
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.special import log_softmax

import distsim
from distsim import InputError
from distsim.collective import LocalTeam
from distsim.simulation.launching import Launcher
from tests.engine import reference
from tests.engine.comparing import CROWD, assert_identical, beliefs, members_of, random_links

NODES = 600  # more than one block of agents
SMALL = {"ticks": 6, "graph": {"nodes": NODES}}


def people(**columns):
    generator = np.random.default_rng(0)
    party = pl.Series(generator.choice(["red", "blue", "none"], NODES, p=[0.3, 0.6, 0.1])).replace(
        "none", None
    )
    table = pl.DataFrame({"node": range(NODES), "party": party}).with_columns(**columns)
    return table.sample(NODES, shuffle=True, seed=1)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("key", "number", "others"),
    [
        ("initial", 0.3, {}),
        ("signals.strength", 0.37, {}),
        ("learning.evidence", 1.3, {}),
        ("learning.memory", 0.7, {}),
        ("graph.self_weight", 0.3, {}),
        ("graph.self_weight", 0.05, {"pooling.rule": "linear"}),
        ("graph.self_weight", 0.3, {"model.name": "voter"}),
        ("pooling.confirmation_scale", 0.3, {}),
        ("conspirators.belief", 0.83, {}),
        ("debunkers.belief", 0.83, {"truth.schedule": [[3, 2]]}),
        ("bots.concentration", 0.3, {}),
        ("agents.activity", 0.3, {}),
        ("unfollowing.rate", 0.3, {"unfollowing.distance": 0.1}),
        ("unfollowing.distance", 0.1, {"unfollowing.rate": 0.3}),
        ("initial", 0.3, {"model.name": "voter"}),
        ("conspirators.belief", 0.83, {"model.name": "friedkin-johnsen"}),
        ("model.stubbornness", 0.3, {"model.name": "friedkin-johnsen"}),
        ("model.radius", 0.3, {"model.name": "bounded-confidence"}),
        ("model.transmission", 0.3, {"model.name": "cascade"}),
        ("model.recovery", 0.3, {"model.name": "cascade"}),
        ("model.threshold", 0.3, {"model.name": "threshold"}),
    ],
)
def test_a_column_of_equal_numbers_is_that_number(key, number, others, weighted):
    """One agent's is a hair larger, or the column would never reach the engine."""
    graph, own = random_links(NODES, 1) if weighted else None, np.full(NODES, number)
    own[7] = np.nextafter(number, 2)
    by_number, by_column = (
        distsim.simulate(SMALL | CROWD, overrides=others | {key: value}, graph=graph, agents=people(Own=own))
        for value in (number, "own")
    )
    assert_frame_equal(by_column.metrics, by_number.metrics, check_exact=True)
    assert_frame_equal(by_column.agents, by_number.agents, check_exact=True)


def test_equal_numbers_take_the_numbers_shortcuts():
    settings = SMALL | CROWD | {"graph.kind": "complete"}
    by_number = settings | {"graph.self_weight": 0.3, "bots.concentration": 1}
    by_column = settings | {"graph.self_weight": "own", "bots.concentration": "one"}
    assert_identical(
        *(distsim.simulate(each, agents=people(own=0.3, one=True)) for each in (by_number, by_column))
    )


@pytest.mark.parametrize(
    ("graph", "partitions"),
    [
        ({"kind": "block-model", "nodes": NODES, "shuffled": True, "partitioner": "metis"}, 3),
        ({"kind": "complete", "nodes": 12}, 8),  # some have one agent
        ({"kind": "barabasi-albert", "nodes": 12, "mean_degree": 4}, 15),  # and some none
    ],
)
def test_columns_give_the_same_bits_on_any_partitions(graph, partitions, monkeypatch):
    monkeypatch.setattr(Launcher, "_actors", lambda *_: LocalTeam(partitions))
    nodes, generator = graph["nodes"], np.random.default_rng(3)
    table = {"node": range(nodes), "own": generator.uniform(0.2, 0.9, nodes), "odd": np.arange(nodes) % 2}
    table["shape"] = np.where(np.arange(nodes) < nodes // 2, 1, 2.5)
    keys = "initial", "signals.strength", "graph.self_weight", "agents.activity", "conspirators.belief"
    settings = {"ticks": 5, "graph": graph, "record.by": "odd", **dict.fromkeys(keys, "own")}
    settings |= {"bots": {"fraction": 0.8, "where": {"odd": 1}, "concentration": "shape"}}
    settings |= {
        "conspirators.fraction": 0.3,
        "conspirators.where.odd": 0,
        "conspirators.placement": "degree",
    }
    alone, together = (
        distsim.simulate(settings, agents=table, partitions=count) for count in (None, partitions)
    )
    assert_identical(alone, together)
    assert_frame_equal(alone.groups, together.groups, check_exact=True)


@pytest.mark.parametrize("is_biased", [False, True])
def test_each_agent_goes_by_its_own_numbers(is_biased):
    generator, links = np.random.default_rng(2), random_links(NODES, 2)
    keys = "initial", "signals.strength", "learning.evidence", "learning.memory", "graph.self_weight"
    keys += ("conspirators.belief", *["pooling.confirmation_scale"] * is_biased)
    own = {key.rpartition(".")[2]: generator.uniform(0.2, 0.9, NODES) for key in keys}
    settings = {"ticks": 6, "conspirators.fraction": 0.1} | {key: key.rpartition(".")[2] for key in keys}
    result = distsim.simulate(settings, graph=links, agents=people(**own))

    def leaning(hypothesis, shares):
        return np.log([reference.firm(4, hypothesis, share) for share in shares])

    weights = reference.influence(links, own["self_weight"]).toarray()
    signals = reference.gaussian_signals(1, NODES, 4, own["strength"])
    members, private = members_of(result.agents)["conspirators"], leaning(3, own["initial"])
    for tick in range(1, 7):
        public = log_softmax(
            own["evidence"][:, None] * signals(tick, 3) + own["memory"][:, None] * private, 1
        )
        public[members] = leaning(0, own["belief"][members])
        trust = weights
        if is_biased:
            gaps = ((np.exp(private)[:, None] - np.exp(public)) ** 2).sum(axis=2)
            trust = weights * np.exp(-gaps / own["confirmation_scale"][:, None] ** 2)
        private = log_softmax(trust @ public / trust.sum(axis=1, keepdims=True), 1)
        private[members] = public[members]
    np.testing.assert_allclose(beliefs(result.agents, "private"), np.exp(private), rtol=0, atol=1e-4)


def test_the_table_reaches_real_actors_that_read_the_graph(embedded_ray, tmp_path):
    listeners, speakers = random_links(NODES, 4).nonzero()
    links = pl.DataFrame({"source": listeners, "target": speakers}).select(pl.all() * 3)
    for part in range(2):
        links[part::2].write_parquet(tmp_path / f"{part}.parquet")
    table = people(node=(pl.col("node") * 3).cast(pl.String), own=pl.col("node") / NODES)
    settings = {"ticks": 4, "graph": {"path": tmp_path, "directed": True}, "agents.drop_unknown": True}
    settings |= {"initial": "own", "bots": {"fraction": 0.2, "where": {"party": "red"}}}
    on_ray = {"partitions": 2, "threads": 1}
    assert_identical(*(distsim.simulate(settings, agents=table, **how) for how in ({}, on_ray)))
    with pytest.raises(InputError, match="has no row for node"):
        distsim.simulate(settings, agents=table.head(500), **on_ray)


def test_each_bot_has_its_own_concentration():
    def said(concentration):
        settings = SMALL | {"bots": {"fraction": 0.5, "concentration": concentration}}
        table = people(own=pl.Series([0.2, 1.5, 30.0] * (NODES // 3)))
        return (
            distsim.simulate(settings, agents=table).agents.filter(role="bot").select("own", r"^public_\d$")
        )

    mixed = said("own")
    for number in 0.2, 1.5, 30.0:
        assert_frame_equal(mixed.filter(own=number), said(number).filter(own=number), check_exact=True)


def test_groups_are_drawn_from_those_who_match():
    links, table = random_links(NODES, 3), people()
    settings = {
        "ticks": 1,
        "conspirators": {"fraction": 1, "where": {"party": "red"}},
        "bots": {"fraction": 0.1, "where": {"party": "blue"}, "placement": "degree"},
    }
    agents = distsim.simulate(settings, graph=links, agents=table).agents
    assert agents["party"].equals(table.sort("node")["party"])
    assert (agents["role"] == "conspirator").equals(agents["party"].eq_missing("red"))
    listeners = (links != 0).sum(axis=0) - (links.diagonal() != 0)
    is_bot, is_blue = (agents["role"] == "bot").to_numpy(), agents["party"].eq_missing("blue").to_numpy()
    assert is_bot.sum() == (is_bot & is_blue).sum() == round(0.1 * is_blue.sum())
    assert listeners[is_bot].min() >= listeners[is_blue & ~is_bot].max()

    listed = {"ticks": 1, "bots": {"nodes": range(20), "where": {"party": "blue"}}}
    bots = distsim.simulate(listed, graph=links, agents=table).agents.filter(role="bot")["node"]
    assert bots.to_list() == np.flatnonzero(is_blue[:20]).tolist()
    with pytest.raises(InputError, match=r"debunkers needs \d+ of the \d+ agents .* leave only 0"):
        distsim.simulate(
            settings | {"debunkers": {"fraction": 0.1, "where": {"party": "red"}}}, graph=links, agents=table
        )


@pytest.mark.parametrize("model", ["social-learning", "friedkin-johnsen"])
def test_measures_by_a_column_are_those_of_the_snapshots(model):
    settings = SMALL | CROWD | {"model.name": model, "record": {"by": "party", "snapshot_every": 1}}
    result = distsim.simulate(settings, agents=people())
    belief = pl.col("private_4" if model == "social-learning" else "opinion").cast(pl.Float64)
    regular = result.agents.filter(role="regular").select("node", "party")
    expected = result.snapshots.join(regular, on="node").group_by("tick", "party")
    expected = expected.agg(agents=pl.len(), truthfulness=belief.mean(), polarisation=4 * belief.var(ddof=0))
    found = result.groups.select(expected.columns)
    assert_frame_equal(found, expected, check_row_order=False, check_dtypes=False, abs_tol=1e-6)


def test_attributes_come_back_beside_the_results_own_columns():
    graph = nx.karate_club_graph()
    nx.set_node_attributes(graph, {node: {"role": node % 3, "node": -node, "pos": (0, 1)} for node in graph})
    agents = distsim.simulate(
        {"ticks": 1}, graph=graph, agents={"node": range(34), "public_1": range(34)}
    ).agents
    given = agents.select("node", "club", "attribute_role", "attribute_node", "attribute_public_1")
    assert given.rows() == [(node, club, node % 3, -node, node) for node, club in graph.nodes(data="club")]
    assert "pos" not in agents.columns


def test_a_folder_is_not_reused_for_other_attributes(tmp_path):
    graph, table = nx.karate_club_graph(), pl.DataFrame({"node": range(34), "age": range(34)})
    table.write_csv(file := tmp_path / "people.csv")
    for name, agents in ("frame", table), ("file", file), ("graph", None):
        first, again = (
            distsim.simulate({"ticks": 2}, graph=graph, agents=agents, out=tmp_path / name) for _ in "12"
        )
        assert again.summary == first.summary
    (table := table.with_columns(age=pl.col("age").reverse())).write_csv(file)
    for name, agents in ("frame", table), ("file", file):
        with pytest.raises(InputError, match=r"its input 'agents\.path' had other content"):
            distsim.simulate({"ticks": 2}, graph=graph, agents=agents, out=tmp_path / name)
    graph.nodes[0]["club"] = "Officer"
    with pytest.raises(InputError, match="its input 'graph attributes' had other content"):
        distsim.simulate({"ticks": 2}, graph=graph, out=tmp_path / "graph")


def test_a_folder_from_before_attributes_were_read_still_opens(tmp_path):
    graph = nx.karate_club_graph()
    first = distsim.simulate({"ticks": 2}, graph=graph, out=tmp_path)
    record = json.loads((tmp_path / "run.json").read_text())
    del record["settings"]["agents"], record["inputs"]["graph attributes"]
    (tmp_path / "run.json").write_text(json.dumps(record))
    assert distsim.simulate({"ticks": 2}, graph=graph, out=tmp_path).summary == first.summary


def test_the_command_line_takes_a_table(tmp_path):
    people().write_csv(tmp_path / "people.csv")
    sets = [f"graph.nodes={NODES}", "ticks=1", "bots.fraction=1", "bots.where.Party=red"]
    command = ["simulate", "--agents", "people.csv", "--out", "out", *(f"--set={one}" for one in sets)]
    subprocess.run([sys.executable, "-m", "distsim", *command], cwd=tmp_path, check=True, capture_output=True)
    bots = distsim.load(tmp_path / "out").agents.filter(role="bot")
    assert bots["node"].to_list() == people().filter(party="red")["node"].sort().to_list()


@pytest.mark.parametrize(
    "command",
    [
        "sweep study.toml --set sweep.replicates=2",
        "plan study.toml --remove 1 --replicates 2",
        "tipping study.toml --key model.transmission --between 0 1 --replicates 32",
    ],
)
def test_the_commands_of_studies_take_a_table(command, tmp_path):
    people().write_csv(tmp_path / "people.csv")
    (tmp_path / "study.toml").write_text(
        f'model.name = "cascade"\ngraph.nodes = {NODES}\n[conspirators]\nfraction = 0.1\nwhere.party = "red"'
    )
    words = [*command.split(), "--agents", "people.csv", "--out", "out"]
    subprocess.run([sys.executable, "-m", "distsim", *words], cwd=tmp_path, check=True, capture_output=True)
    assert "agents.path" in json.loads((tmp_path / "out/run.json").read_text())["inputs"]


def test_a_sweep_over_conditions_and_tables_repeats_single_runs(tmp_path):
    for name, rate in ("slow", 0.2), ("fast", 0.9):
        people(rate=rate).write_parquet(tmp_path / f"{name}.parquet")
    (tmp_path / "study.toml").write_text(f"""
        ticks = 5
        graph = {{ kind = "block-model", nodes = {NODES}, shuffled = true }}
        agents.activity = "rate"
        conspirators.fraction = 0.5
        [sweep]
        replicates = 2
        [sweep.vary]
        "agents.path" = ["slow.parquet", "fast.parquet"]
        "conspirators.where.Party" = ["red", "blue"]
        "conspirators.where.block" = [0, 3]
    """)
    runs = distsim.sweep(tmp_path / "study.toml", out=tmp_path / "out").runs
    assert runs["truthfulness"].n_unique() == 16
    base = {"ticks": 5, "graph": {"kind": "block-model", "nodes": NODES, "shuffled": True}}
    for run in runs[::5].to_dicts():
        keys = {
            key: value for key, value in run.items() if key.startswith(("agents.", "conspirators.", "seed"))
        }
        alone = distsim.simulate(base | keys | {"agents.activity": "rate", "conspirators.fraction": 0.5})
        assert alone.summary["truthfulness"] == pytest.approx(run["truthfulness"], abs=1e-7)


@pytest.mark.parametrize(
    ("vary", "words"),
    [
        ({"bots.where.party": ["red", "green"]}, "At the point bots.where.party = 'green'.* no agent has"),
        ({"signals.strength": [0.5, "qualty"]}, "At the point signals.strength = 'qualty'"),
        ({"agents.sheet": [1, 2]}, "cannot be varied"),
    ],
)
def test_a_sweep_is_refused_before_its_runs(vary, words):
    study = SMALL | {"bots": {"fraction": 0.1, "where": {"party": "red"}}, "agents": {"path": people()}}
    with pytest.raises(InputError, match=words):
        distsim.sweep(study | {"sweep": {"vary": vary}})


def test_a_rule_sees_each_replicates_own_blocks():
    def by_block(private, likelihood, agent):
        return private + likelihood * agent.block

    base = {
        "ticks": 4,
        "graph": {"kind": "block-model", "nodes": 60, "shuffled": True},
        "learning.rule": by_block,
    }
    for run in distsim.sweep(base | {"sweep.replicates": 4}, threads=1).runs.to_dicts():
        alone = distsim.simulate(base | {"seed": run["seed"]})
        assert alone.summary["truthfulness"] == pytest.approx(run["truthfulness"], abs=1e-7)


@pytest.mark.parametrize("command", ["simulate", "sweep"])
def test_a_page_shows_no_accounts_attributes(command, tmp_path):
    table = people(party="secret-" + pl.col("party")).rename({"node": "user_id"})
    settings = SMALL | {"bots": {"fraction": 0.1, "where": {"party": "secret-red"}}, "agents.path": table}
    varied = {"sweep": {"replicates": 2, "vary": {"bots.where.party": ["secret-red", "secret-blue"]}}}
    getattr(distsim, command)(
        settings | (varied if command == "sweep" else {"record.by": "party"}), out=tmp_path
    )
    page = distsim.report(tmp_path).html
    assert "secret" not in page
    assert "AGENTS" in page
    assert "secret-red" in distsim.report(tmp_path, show_ids=True).html
