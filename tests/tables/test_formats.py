import bz2
import gzip
import io
import json
import lzma
import random
import tarfile
import zipfile

import polars as pl
import pytest
from xopen import zstd

from distsim import InputError
from distsim.tables import text
from tests.tables.reading import opened, read

CSV = "n,name\n1,Zoë\n2,Bo\n".encode()
ROWS = [(1, "Zoë"), (2, "Bo")]
ARFF = """% made up
@RELATION users
@attribute 'n posts' numeric
@attribute level {1,2}
@attribute joined date "yyyy-MM-dd"
@attribute name string
@data
1.5,2,1970-01-03,'Zoë, Jr'
% a comment
?,1,1970-01-04,Bo
"""
POSTS = [
    {"id": 2**63 + 1, "user": {"id": 7, "place": {"city": "Rome"}}},
    {"id": 2, "user": None, "tags": [1]},
]
LINES = "".join(f"{json.dumps(post)}\n" for post in POSTS)


def tar(files, mode="w"):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode=mode) as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def zipped(content):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("t.csv", content)
    return packed.getvalue()


def long_window(content):
    packer = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 28})
    return packer.compress(content) + packer.flush()


PACKED = {
    "bzip2 -1": bz2.compress(CSV, 1),
    "bzip2 -5": bz2.compress(CSV, 5),
    "two gzips": gzip.compress(CSV[:9]) + gzip.compress(CSV[9:]),
    "xz": lzma.compress(CSV),
    "zip": zipped(CSV),
    "zstd": zstd.compress(CSV),
    "zstd --long": long_window(CSV),
    "tar": tar({"t.csv": CSV}),
    "tar.gz": tar({"./data/t.csv": CSV, "./data/._t.csv": b"x", "README": b"x"}, "w:gz"),
    "tar.xz": tar({"t.csv": CSV}, "w:xz"),
    "tar.zst": zstd.compress(tar({"t.csv": CSV})),
    "not packed at all": CSV,
    "utf-16 with no mark": CSV.decode().encode("utf-16-le"),
}


@pytest.mark.parametrize("form", PACKED)
def test_packed_tables_are_known_by_their_content(saved, form):
    assert read(saved(PACKED[form], "table.gz")).rows() == ROWS


def test_an_archive_holds_one_table_within_the_limit(saved, monkeypatch):
    with pytest.raises(InputError, match="holds 2 files"):
        read(saved(tar({"a.csv": CSV, "b.csv": CSV})))
    monkeypatch.setattr(text, "FREE_BYTES", 1 << 20)
    with pytest.raises(InputError, match="200 times"):
        read(saved(tar({"README": bytes(1 << 24), "a.csv": CSV}, "w:bz2")))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_text_is_never_taken_for_another_encoding(encoding):
    draw = random.Random(1)
    letters = "aZ1,\n éÀñß€—™½’\xa0" + "北😀ق\x1b\ufffd" * (encoding != "cp1252")
    for _ in range(300):
        written = "".join(draw.choices(letters, k=draw.choice([1, 5, 50]))) + "é"
        assert text.decode(written.encode(encoding), "") == written


@pytest.mark.parametrize(
    "content",
    [LINES, LINES.replace("\n", "\r\n\r\n"), gzip.compress(LINES.encode()), json.dumps(POSTS, indent=1)],
)
def test_nested_json_fields_get_dotted_names(saved, content):
    kinds = {"id": "id", "user.id": "id", "user.place.city": "text"}
    assert read(saved(content), kinds).rows() == [(2**63 + 1, 7, "Rome"), (2, None, None)]


def test_a_json_field_that_first_appears_far_down(saved):
    assert read(saved('{"a": 1}\n' * 3000 + '{"a": 1.5, "b": {"c": 2}}\n')).row(-1) == (1.5, 2)


def test_arff_keeps_its_declared_types(saved):
    table = read(saved(ARFF))
    assert table.rows() == [(1.5, "2", 2, "Zoë, Jr"), (None, "1", 3, "Bo")]
    assert table.schema["level"] == pl.Categorical
    sparse = "@relation r\n@attribute a real\n@attribute b {x,y}\n@data\n{0 2}\n{1 y}\n"
    assert read(saved(sparse)).rows() == [(2, "x"), (0, "y")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (ARFF + "1,3,1970-01-01,Cy\n", "not valid ARFF.*line 11"),
        ("@relation r\n@attribute a real [0, 1]\n@inputs a\n@data\n1\n", "KEEL"),
        ("a\tb\nc\td\n\tclass\n1\tx\n", "Orange"),
        ("a\tb\ncontinuous\tlow high\nmeta\t\n1\tlow\n", "Orange"),
        ("C#a,cD#b\n1,x\n", "Orange"),
        ("**ATTRIBUTES\n+ a: (continuous)\n**EXAMPLES\n1\n**END\n", "ISF"),
        ("\\beginheader\na numeric\n\\endheader\n1\n", "Rseslib"),
        ('TABLE "t"\nATTRIBUTES 2\n a numeric 1\n', "RSES"),
        ("< a a d >\n[ x y z ]\n1 2 3\n", "LERS"),
        ("1 1:0.5 3:1\n-1 2:0.25\n", "LIBSVM"),
        (b"SQLite format 3\0" + bytes(99), "binary"),
        ("<html><table>", "HTML"),
        (LINES[:-9], "is truncated"),
    ],
)
def test_other_formats_are_refused_by_name(saved, content, message):
    with pytest.raises(InputError, match=message):
        read(saved(content))


@pytest.mark.parametrize("form", [*PACKED, "arff", "json", "quoted"])
def test_any_damage_gives_a_table_or_one_clear_error(tmp_path, form):
    quoted = b'Title\n\nn,"a b",t\n1,"x, y",2024-01-05\n2.5K,"z\nz",13/01/24\nTotal,,\n'
    whole = (PACKED | {"arff": ARFF.encode(), "json": LINES.encode(), "quoted": quoted})[form]
    draw, refused = random.Random(form), 0
    for _ in range(25):
        at = draw.randrange(min(len(whole), 600))
        rest = whole[at + draw.randrange(4) :] * draw.randrange(2)
        (tmp_path / "t").write_bytes(whole[:at] + bytes(draw.choices(b'\0\n",;{%\xff 1', k=2)) + rest)
        try:
            assert read(tmp_path / "t").height
        except InputError:
            refused += 1
    assert refused


@pytest.mark.parametrize(
    ("above", "options"),
    [
        ("# exported, today\n\n# by me\n", {}),
        ("// exported\n", {}),
        ("Fetching posts...\n", {}),
        ("one, two\nthree\n", {"skip_lines": 2}),
    ],
)
def test_json_lines_below_other_lines(saved, above, options):
    path = saved(above + '{"a": 1, "b": "x"}\n{"a": 2, "b": "y"}\n')
    assert read(path, **options).to_dict(as_series=False) == {"a": [1, 2], "b": ["x", "y"]}
    assert not opened(path, **options).notes


@pytest.mark.parametrize("as_array", [False, True])
def test_json_whose_fields_vary_in_type(saved, as_array):
    posts = [
        {"id": 2**62 + 1, "edited": False, "text": "hi", "score": float("nan"), "to": None},
        {"id": 2, "edited": 1.5, "text": ["see", {"type": "link"}], "score": 3, "to": {"id": 7}},
    ]
    path = saved(json.dumps(posts) if as_array else "\n".join(map(json.dumps, posts)))
    kinds = {"id": "id", "edited": "text", "text": "text", "score": "number", "to.id": "id"}
    assert opened(path).columns == list(kinds)
    assert read(path, kinds).to_dict(as_series=False) == {
        "id": [2**62 + 1, 2],
        "edited": ["false", "1.5"],
        "text": ["hi", '["see", {"type": "link"}]'],
        "score": [None, 3],
        "to.id": [None, 7],
    }


def test_json_that_is_no_rows_is_refused(saved):
    with pytest.raises(InputError, match="one JSON object"):
        read(saved('{"user": {"0": "ana", "1": "bo"}, "n": {"0": 3, "1": 4}}'))
    with pytest.raises(InputError, match=r"truncated .* record 2"):
        read(saved('{"a": 1}\n{"a": '))
