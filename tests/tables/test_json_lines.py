"""JSON Lines that is read in pieces gives what it gives when read whole."""

import gzip
import json
import pickle

import polars as pl
import pytest

from distsim import InputError
from distsim.tables import json_types, table, text
from distsim.tables.rows import Rows
from tests.tables.reading import opened, read

LONG = 1234567890123456789


@pytest.fixture
def written(tmp_path, monkeypatch):
    """Writes runs of equal records, each of which fills a piece or more."""
    monkeypatch.setattr(text, "BLOCK", 256)

    def write(*records, name="log", encode=str.encode):
        lines = (one if isinstance(one, str) else json.dumps(one, ensure_ascii=False) for one in records)
        (tmp_path / name).write_bytes(encode("".join(f"{line}{' ' * 700}\n" * 5 for line in lines)))
        return tmp_path / name

    return write


def runs(source, name, kind="text"):
    assert opened(source).first.lines
    cells = read(source, {name: kind}).to_series().to_list()
    assert cells == [cell for cell in cells[::5] for _ in range(5)]
    return cells[::5]


@pytest.mark.parametrize(
    ("cells", "kind", "wanted"),
    [
        ([None, LONG, 2**63 + 1], "id", [None, LONG, 2**63 + 1]),
        ([LONG, str(LONG + 1)], "id", [str(LONG), str(LONG + 1)]),
        ([1, 1.5, float("nan")], "number", [1, 1.5, None]),
        ([{}, 1, {}], "id", [None, 1, None]),
        ([False, 1.5], "text", ["false", "1.5"]),
        (["a", ["b"], {"c": 1}], "text", ["a", '["b"]', '{"c": 1}']),
        ([[], [1], ["a"]], "ids", ["\x1f", "\x1f1", "\x1fa"]),
    ],
)
def test_types_that_vary_between_pieces(written, cells, kind, wanted):
    assert runs(written(*({"n": 1, "x": {"y": cell}} for cell in cells)), "x.y", kind) == wanted


@pytest.mark.parametrize("odd", [{"z": float("nan")}, {"z": [1, [2], {"a": 3}]}, {}])
def test_fields_that_appear_late_or_only_where_polars_gives_up(written, odd):
    late = {"id": 2**63 + 1, "card": {"url": "u", "tags": [{"name": "t"}]}}
    path = written({"id": 1, "card": None}, late | odd, {"id": 3})
    assert "card" not in opened(path).columns
    assert list(map(int, runs(path, "id", "id"))) == [1, 2**63 + 1, 3]
    assert runs(path, "card.url") == [None, "u", None]
    assert runs(path, "card.tags.name", "ids") == [None, "\x1ft", None]


@pytest.mark.parametrize(
    "encode",
    [
        lambda lines: gzip.compress(lines.encode()),
        lambda lines: f"# a comment\n{lines}".replace("\n", "\r\n").encode("utf-8-sig"),
        lambda lines: lines.encode("cp1252"),
    ],
)
def test_packing_and_encodings(written, encode):
    assert runs(written({"a": "x"}, {"a": "Zoë"}, encode=encode), "a") == ["x", "Zoë"]


@pytest.mark.parametrize("line", ['{"a": ', "[1]", "null"])
def test_a_bad_record_is_named(written, line):
    with pytest.raises(InputError, match="not valid JSON, in record 11:"):
        read(written({"a": 1}, '{"a": 2}\n', line))


def test_pages(written):
    pages = [{"data": [{"a": 1}], "meta": {}}, {"meta": {}}, {"data": [{"a": 2, "b": 3}]}]
    assert runs(written(*pages), "b", "id") == [None, 3]
    with pytest.raises(InputError, match="in line 16:"):
        read(written(*pages, '{"data": x'))


def test_an_object_keyed_by_its_data_stays_text(written, monkeypatch):
    monkeypatch.setattr(json_types, "_MOST_FIELDS", 2)
    found = opened(written(*({"n": 1, "media": {f"k{key}": key}} for key in range(4))))
    assert found.columns == ["n", "media"]
    assert found.scan({found.require("media.k3"): "id"}).collect().item(-1, 0) == "3"


@pytest.mark.parametrize("room", [0, 1 << 20])
def test_a_folder_is_parsed_once_and_kept_in_memory_or_on_disk(
    written, monkeypatch, tmp_path, room, embedded_ray
):
    monkeypatch.setattr(table, "IN_MEMORY_BYTES", room)
    files = [written({"a": 1}, name="1"), written({"a": 2, "b": {"c": 3}}, name="2")]
    found = opened(tmp_path)
    assert found.first.content.head(1).collect().row(0) == (1, None)
    assert Rows.read(found, {"a": "id", "b.c": "id"}, "local").address == ("local" if room else None)
    for file in files:
        file.unlink()
    parts = pickle.loads(pickle.dumps(found.parts({"a": "id", "b.c": "id"})))
    assert pl.concat(parts).collect().rows() == [(1, None)] * 5 + [(2, 3)] * 5
