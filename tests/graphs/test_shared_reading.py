import numpy as np
import polars as pl
import pytest

from distsim.collective import Rank, run_together
from distsim.errors import InputError
from distsim.graphs.adjacency import Graph
from distsim.graphs.distributing import distribute, needs_driver
from distsim.graphs.reading import read_graph
from distsim.graphs.settings import GraphSettings

IDS = {
    "counted": lambda numbers: numbers,
    "gapped": lambda numbers: numbers * 10**12 - 5,
    "unsigned": lambda numbers: numbers.astype(np.uint64) + np.uint64(2**63 - 100),
    "text": lambda numbers: [f"user {number}é" for number in numbers],
    "padded digits": lambda numbers: [f"{number:0{1 + number % 3}}" for number in numbers],
    "digits but one": lambda numbers: [str(number or "x") for number in numbers],
}


def random_links(ids="counted", count=3000):
    ends = (np.random.default_rng(1).random((2, count)) ** 2 * 300).astype(int)
    ends[:, 0] = 0
    return pl.DataFrame({"source": IDS[ids](ends[0]), "target": IDS[ids](ends[1])})


def read_together(links, folder, count, **keys):
    cuts = [0, len(links) // 7, len(links) // 7, len(links) // 2, len(links)]
    for index in range(4):
        links[cuts[index] : cuts[index + 1]].write_parquet(folder / f"part-{index}.parquet")
    settings = GraphSettings(path=str(folder), **keys)
    assert not needs_driver(settings)
    results = run_together([distribute(settings, 1, Rank(index, count)) for index in range(count)])
    for index, (part, layout) in enumerate(results):
        assert (layout.owner_of(part.agents) == index).all()
    return [part for part, _ in results]


def assert_same_as_one_reader(links, folder, count, **keys):
    parts = read_together(links, folder, count, **keys)
    whole, stacked = read_graph(folder, **keys), Graph.stacked(parts)
    for field in ("nodes", "agents", "starts", "speakers", "weights", "loop_weights"):
        np.testing.assert_array_equal(getattr(stacked, field), getattr(whole, field))
    assert stacked.ids is whole.ids is None or stacked.ids.equals(
        whole.ids, check_dtypes=True, check_names=True
    )
    assert all((part.choices, part.notes) == (whole.choices, whole.notes) for part in [*parts, stacked])
    return parts


@pytest.mark.parametrize("ids", IDS)
@pytest.mark.parametrize("count", [1, 2, 5])
def test_any_ids_get_the_same_numbers(ids, count, tmp_path):
    parts = assert_same_as_one_reader(random_links(ids), tmp_path, count, directed=True)
    work = [len(part.speakers) + len(part.agents) for part in parts]
    assert max(work) < 1.25 * np.mean(work)


@pytest.mark.parametrize("ids", ["counted", "gapped", "text"])
def test_fewer_links_than_partitions(ids, tmp_path):
    assert_same_as_one_reader(random_links(ids, count=3), tmp_path, 7, directed=False)


@pytest.mark.parametrize("keys", [{"directed": True, "reverse": True}, {"directed": False}])
@pytest.mark.parametrize("weights", ["random", "equal", "empty"])
@pytest.mark.parametrize("mirrored", [False, True])
def test_weights_and_direction_follow_the_same_rules(keys, weights, mirrored, tmp_path):
    links = random_links()
    if weights == "equal":
        links = links.filter(pl.col("source") < pl.col("target")).unique(maintain_order=True)
    values = {"random": np.random.default_rng(2).random(len(links)), "equal": 2.0, "empty": None}[weights]
    links = links.with_columns(weight=pl.lit(values, pl.Float64))
    if mirrored:
        links = pl.concat([links, links.rename({"source": "target", "target": "source"})], how="diagonal")
    assert_same_as_one_reader(links, tmp_path, 3, **keys)


@pytest.mark.parametrize(
    "types", [["Directed"], ["Undirected"], ["Directed", "Undirected"], ["like", "share"]]
)
def test_a_type_column_means_the_same(types, tmp_path):
    links = random_links().with_columns(Type=np.repeat(types, 3000 // len(types)), weight=np.arange(3000) / 7)
    assert_same_as_one_reader(links, tmp_path, 2, directed=True if "like" in types else None)


def test_a_symmetric_list_need_not_declare_its_direction(tmp_path):
    links = random_links()
    with pytest.raises(InputError, match="not symmetric"):
        read_together(links, tmp_path, 3)
    mirrored = pl.concat([links, links.select(source="target", target="source")])
    assert_same_as_one_reader(mirrored, tmp_path, 3)


@pytest.mark.parametrize(
    ("last_link", "message"),
    [
        ((7, 9, -1.0), "7 → 9 .* negative"),
        ((7, 9, None), "missing"),
        ((7, None, 1.0), "1 link with a missing id"),
    ],
)
def test_bad_links_are_named(last_link, message, tmp_path):
    links = random_links().with_columns(weight=1.0)
    with pytest.raises(InputError, match=message):
        read_together(
            links.vstack(pl.DataFrame([last_link], links.schema, orient="row")),
            tmp_path,
            3,
            directed=True,
            drop_missing=False,
        )


def test_other_files_are_left_to_the_driver(tmp_path):
    for name in ("a.csv", "b.csv"):
        random_links().write_csv(tmp_path / name)
    assert needs_driver(GraphSettings(path=str(tmp_path)))
    assert not needs_driver(GraphSettings())


def handles(last="user 5"):
    links = random_links("text").with_columns(pl.all().str.strip_suffix("é"))
    return links.vstack(pl.DataFrame({"source": ["user 1"], "target": [last]}, links.schema))


def with_cycle(links, name, values):
    return links.with_columns(pl.Series(name, np.resize(values, len(links))))


@pytest.mark.parametrize(
    ("links", "keys"),
    [
        (handles("[deleted]"), {}),
        (handles(None), {}),
        (handles(" "), {}),
        (handles("@User 5"), {"fold_ids": True}),
        (handles("1,000").with_columns(pl.all().str.strip_prefix("user ")), {"placeholders": ["7"]}),
        (random_links() - 1, {"drop_missing": True}),
        (random_links(), {"two_mode": True}),
        (with_cycle(random_links(), "count", [1, 2, 0]), {}),
        (with_cycle(random_links(), "relation", ["follows", "blocks"]), {"relation": "follows"}),
        (
            with_cycle(with_cycle(handles(None), "a", [1, 2]), "b", [1, 2, 3]),
            {"source": [1, 3], "target": [2, 4]},
        ),
    ],
    ids=lambda value: "",
)
def test_the_readers_choices_are_the_same(links, keys, tmp_path):
    assert_same_as_one_reader(links, tmp_path, 3, directed=True, **keys)


@pytest.mark.parametrize(
    "links",
    [
        handles("User 5"),
        random_links() - 1,
        random_links().rename({"source": "4", "target": "9"}),
        with_cycle(random_links(), "rating", [1, 5]),
        with_cycle(random_links(), "sign", [1] * 2999 + [-1]),
        with_cycle(random_links(), "relation", ["follows"] * 2999 + ["blocks"]),
        with_cycle(random_links(), "url", ["x"]).rename({"source": "a", "target": "b"}),
    ],
    ids=lambda value: "",
)
def test_the_readers_refusals_are_the_same(links, tmp_path):
    with pytest.raises(InputError) as together:
        read_together(links, tmp_path, 3, directed=True)
    with pytest.raises(InputError) as alone:
        read_graph(tmp_path, directed=True)
    assert str(together.value) == str(alone.value)
