"""The agents table and the settings that read it, short of a run."""

import datetime
import pickle

import networkx as nx
import numpy as np
import polars as pl
import pytest

from distsim.collective import Rank, run_alone, run_together
from distsim.errors import InputError
from distsim.graphs.distributing import distribute
from distsim.graphs.generators import generate
from distsim.scenarios import attributes as module
from distsim.scenarios.attributes import Attributes, attributes_of
from distsim.scenarios.loading import read_settings
from distsim.scenarios.matching import node_ids
from distsim.simulation.inputs import Inputs
from tests.scenarios.partitions import refusals, scattered

NAMES = ["eve", "ann", "dee", "bo", "cy", "fay"]
PEOPLE = pl.DataFrame(
    {
        "node": NAMES,
        "Party": ["red", "blue", None, "red", "Red", "blue"],
        "rate": [0.5, 0.25, 1.0, 0.0, 0.75, 0.125],
        "age": [30, 41, 30, 7, 30, None],
        "verified": [True, False, True, True, False, False],
    }
)


def prepared(settings=None, agents=PEOPLE, names=NAMES):
    graph = nx.cycle_graph(names) if isinstance(names, list) else names
    inputs = Inputs(settings, None, graph, None, 1, agents)
    scenario = inputs.scenario({})
    return scenario, inputs.graph(scenario.graph) or generate(scenario.graph, 1)


def found(*arguments, **keywords):
    scenario, graph = prepared(*arguments, **keywords)
    return run_alone(attributes_of(scenario, 1, graph, Rank()))


def refusal(*arguments, **keywords):
    scenario, graph = prepared(*arguments, **keywords)
    (alone,) = refusals([attributes_of(scenario, 1, graph, Rank())])
    for seed in range(3):
        parts, _ = scattered(graph, 4, seed)
        assert refusals([attributes_of(scenario, 1, *part) for part in parts]) == {alone}
    return alone


def saved(form, folder):
    path = folder / f"people.{form}"
    if form == "csv":
        path.write_text(
            "\ufeffOur people\n\n" + PEOPLE.write_csv(separator=";", decimal_comma=True) + ";;;;\n"
        )
    elif form in ("parquet", "ndjson"):
        getattr(PEOPLE, f"write_{form}")(path)
    elif form == "xlsx":
        PEOPLE.write_excel(path)
    else:
        pandas = PEOPLE.to_pandas().astype({"Party": "category", "age": "Int64"}).set_index("node")
        forms = {"pandas": pandas, "arrow": PEOPLE.to_arrow(), "dict": PEOPLE.to_dict(as_series=False)}
        return forms.get(form, PEOPLE.lazy())
    return path


@pytest.mark.parametrize("form", ["csv", "parquet", "ndjson", "xlsx", "pandas", "arrow", "dict", "lazy"])
def test_every_form_gives_the_rows_in_the_graphs_order(form, tmp_path):
    assert found(agents=saved(form, tmp_path)).frame.to_dicts() == PEOPLE.sort("node").drop("node").to_dicts()


@pytest.mark.parametrize(
    ("names", "written", "settings"),
    [
        ([7, 30, 100], ["7", "30", "100"], {}),
        (["7", "30", "100"], [7, 30, 100], {}),
        ([7, 30, 100], [7.0, 30.0, 100.0], {}),
        (["007", "7", "30"], ["007", "7", " 30"], {}),
        (["Ann", "bo", "@cy"], ["@ANN", "Bo", "cy"], {"graph": {"fold_ids": True}}),
        (None, ["0", "1", "2"], {"graph": {"nodes": 3}}),
    ],
)
def test_ids_match_however_they_are_held(names, written, settings):
    table = pl.DataFrame({"node": written, "place": [0, 1, 2]}).reverse()
    assert found(settings, table, names).frame["place"].to_list() == [0, 1, 2]


@pytest.mark.parametrize("partitioner", ["ranges", "metis"])
@pytest.mark.parametrize("kind", ["given", "many files", "block-model"])
def test_each_partition_has_its_own_agents_rows(kind, partitioner, tmp_path):
    links = nx.relabel_nodes(nx.gnm_random_graph(200, 900, seed=1), lambda node: f"u{node}")
    nx.set_node_attributes(links, {node: node.upper() for node in links}, "shout")
    settings = {"graph": {"partitioner": partitioner}}
    names = list(range(200)) if kind == "block-model" else list(links)
    if kind == "many files":
        edges = pl.DataFrame(list(links.edges), ["source", "target"], orient="row")
        for part in range(3):
            edges[part::3].write_parquet(tmp_path / f"{part}.parquet")
        settings["graph"] |= {"path": tmp_path, "directed": False}
    elif kind == "block-model":
        settings["graph"] |= {"kind": kind, "nodes": 200, "shuffled": True}
    table = pl.DataFrame({"node": names, "copy": names, "half": [at % 2 or None for at in range(200)]})
    scenario, whole = prepared(
        settings, table.sample(200, shuffle=True, seed=0), links if kind == "given" else None
    )
    everyone = run_alone(attributes_of(scenario, 1, whole, Rank())).frame

    def member(rank):
        own = pickle.loads(pickle.dumps(scenario))
        graph, _ = yield from distribute(
            own.graph, 1, rank, whole if kind == "given" and not rank.index else None
        )
        attributes = yield from attributes_of(own, 1, graph, rank)
        values, places = yield from attributes.categories("record.by", "HALF", rank)
        assert values.to_list() == [1, None]
        assert values[places].equals(attributes.frame["half"])
        assert attributes.frame["copy"].to_list() == node_ids(graph, slice(None)).to_list()
        assert attributes.frame.equals(everyone[graph.agents])
        return len(graph.agents)

    assert sum(run_together([member(Rank(at, 3)) for at in range(3)])) == 200
    assert everyone.columns[0] == {"given": "shout", "many files": "copy", "block-model": "block"}[kind]


def test_the_table_wins_over_the_graph():
    graph = nx.cycle_graph(NAMES)
    nx.set_node_attributes(graph, {node: {"party": "green", "role": node} for node in NAMES})
    attributes = found(agents=PEOPLE.select("node", "Party", attribute_role=1), names=graph)
    beside = attributes.named_beside(["node", "role"])
    assert beside.columns == ["attribute_attribute_role", "Party", "attribute_role"]
    assert beside.row(0) == ("ann", "blue", 1)


STRANGER = pl.concat([PEOPLE, pl.DataFrame({"node": ["zed"]})], how="diagonal")


@pytest.mark.parametrize(
    ("table", "words"),
    [
        (PEOPLE[:4], "no row for node 'cy': it is missing 2 of the graph's 6"),
        (pl.concat([PEOPLE, PEOPLE[3]]), "lists bo twice"),
        (STRANGER, "'zed', which is not a node.* lacks 1 of its 7 ids. Set agents.drop_unknown = true"),
        (PEOPLE.with_columns(node=pl.int_range(6)), "look like 'ann'. None of its ids is"),
    ],
)
def test_missing_repeated_and_unknown_ids_are_refused(table, words):
    with pytest.raises(InputError, match=words):
        raise InputError(refusal(agents=table))


def test_unknown_rows_can_be_dropped():
    attributes = found({"agents": {"drop_unknown": True}}, STRANGER)
    assert attributes.frame.equals(found().frame)
    assert attributes.notes == ["The agents table: left out 1 of its 7 ids, which the graph lacks."]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"initial": "rat"}, "initial names the column 'rat', which the agents lack. Did you mean 'rate'?"),
        ({"graph.self_weight": "rate"}, "is 1.0 for agent 'dee'. Make each number at least 0 and below 1."),
        ({"debunkers.belief": "rate"}, "is 0.0 for agent 'bo'. Make each number above 0 and below 1."),
        ({"signals.strength": "age"}, "has no value for agent 'fay'"),
        ({"agents.activity": "party"}, "'Party', which is 'blue' for agent 'ann'"),
        (
            {"bots.where.party": ["red", "green"]},
            '"green", which no agent has. Choose from: "Red", "blue", "red".',
        ),
        ({"bots.where.age": 30.5}, "Choose from: 7, 30, 41."),
        ({"bots.where.verified": "maybe"}, "Choose from: false, true."),
        ({"bots.where": {"age": 7, "verified": False}}, "No agent meets all of bots.where"),
    ],
)
def test_a_column_that_does_not_fit_is_refused(settings, words):
    assert words in refusal(settings | {"bots.fraction": 0.5})


def test_numbers_from_truths_and_text():
    attributes = Attributes(
        pl.DataFrame({"on": [True, False], "Text": [" 0.5", "1e-3"], "gap": [1.0, np.nan]})
    )
    assert attributes.numbers("key", "on").tolist() == [1, 0]
    assert attributes.numbers("key", "text").tolist() == [0.5, 0.001]
    with pytest.raises(InputError, match="for agent 1"):
        attributes.numbers("key", "gap")


def test_durations_are_seconds_and_lists_are_left_out():
    table = PEOPLE.select("node", wait=pl.duration(minutes="rate"), tags=pl.concat_list("Party"))
    assert found(agents=table).frame.to_dict(as_series=False) == {"wait": [15, 0, 45, 60, 30, 7.5]}
    assert "'tags'" in Inputs(None, None, None, None, 1, table).notes[0]


def test_an_odd_column_matters_only_if_it_is_used(tmp_path):
    rows = [f"{name};{'ask Bo' if name == 'cy' else '0,5'};1,5" for name in NAMES]
    (path := tmp_path / "people.csv").write_text("\n".join(["node;rate;size", *rows]))
    assert found(agents=path).frame.row(2) == ("ask Bo", 1.5)
    message = refusal({"initial": "rate"}, path)
    assert "line 6" in message
    assert "'ask Bo'" in message
    assert "--" not in message


@pytest.mark.parametrize(
    ("where", "members"),
    [
        ({"party": "red"}, "bo eve"),
        ({"PARTY": {"red", "blue"}, "verified": False}, "ann fay"),
        ({"age": "30", "verified": 1}, "dee eve"),
        ({"age": np.array([7.0, 41.0])}, "ann bo"),
        ({"rate": 1}, "dee"),
        ({"zip": 30}, "cy dee eve"),
        ({"home.day": datetime.date(1970, 1, 8)}, "bo"),
    ],
)
def test_where_holds_for_equal_values(where, members):
    table = PEOPLE.with_columns(
        zip=pl.col("age").cast(pl.String), home=pl.struct(day=pl.col("age").cast(pl.Date))
    )
    attributes = found({"bots": {"fraction": 1, "where": where}}, table)
    assert np.array(sorted(NAMES))[attributes.eligible["bots"].rows].tolist() == members.split()
    assert any("leaves out 1 agent whose 'Party'" in note for note in attributes.notes) == (
        "party" in map(str.lower, where)
    )


def test_names_of_columns_keep_their_case():
    given = {"Campaigns": {"Where": {"WHERE": {"Home Town": "Rome"}, "Fraction": 1}, "where": {"Start": 2}}}
    assert read_settings(given, ["Bots.Where.Party-Name=Red", "Initial=Prior"]) == {
        "campaigns": {"Where": {"where": {"Home Town": "Rome"}, "fraction": 1}, "where": {"start": 2}},
        "bots": {"where": {"Party-Name": "Red"}},
        "initial": "Prior",
    }


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"bots.where.party": "red"}, "Set bots.fraction = 1"),
        ({"bots": {"fraction": 1, "where": {"party": []}}}, "bots.where.party = .* is not valid"),
        ({"initial": "unifrom"}, 'The keywords are "random" and "uniform"'),
        ({"agents.path": PEOPLE.rename({"node": "who"})}, "has no column 'node'"),
        ({"agents.path": ""}, "agents.path: It is empty"),
    ],
)
def test_settings_that_cannot_work_are_refused_at_once(settings, words):
    with pytest.raises(InputError, match=words):
        Inputs(settings, None, None, None, 1).scenario({})


def test_too_many_categories_are_refused():
    with pytest.raises(InputError, match="over 10,000 different values"):
        run_alone(Attributes(pl.DataFrame({"id": range(10_001)})).categories("record.by", "id", Rank()))


def test_a_table_is_matched_once_for_each_graph(monkeypatch):
    calls, look_up = [], module.look_up
    monkeypatch.setattr(module, "look_up", lambda *given: calls.append(1) or look_up(*given))
    table = pl.DataFrame({"node": [4, 3, 2, 1, 0, 9], "copy": [4, 3, 2, 1, 0, 9]})
    scenario, _ = prepared({"graph.nodes": 5, "agents.drop_unknown": True}, table, None)
    _, other = prepared(None, None, [9, 1, 2, 3, 4])
    for seed in range(3):
        for graph, ids in (generate(scenario.graph, seed), [0, 1, 2, 3, 4]), (other, [1, 2, 3, 4, 9]):
            assert run_alone(attributes_of(scenario, seed, graph, Rank())).frame["copy"].to_list() == ids
    assert len(calls) == 2
