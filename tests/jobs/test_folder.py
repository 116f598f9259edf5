import pickle
import subprocess
import sys
from collections import deque

import numpy as np
import pandas as pd
import polars as pl
import pytest

from distsim import InputError, RunError
from distsim.jobs.fingerprint import fingerprint
from distsim.jobs.folder import ResultFolder
from distsim.tables.table import Table, scan_table
from distsim.tables.toml import read_toml

TABLE = pl.DataFrame(
    {"node": ["007", "a"], "role": ["bot", "regular"]},
    {"node": pl.String, "role": pl.Enum(["regular", "bot"])},
)


def test_files_come_back_as_written(out):
    folder = pickle.loads(pickle.dumps(ResultFolder(out)))
    assert (folder.names(), folder.exists("agents")) == ([], False)
    folder.write_table("agents/1.parquet", TABLE[1:].lazy())
    folder.write_table("agents/0.parquet", TABLE[:1])
    folder.write_bytes("state.gz", b"abc")
    assert (folder.names(), folder.names("agents")) == (["agents", "state.gz"], ["0.parquet", "1.parquet"])
    agents = folder.scan(["agents/0.parquet", "agents/1.parquet"])
    assert (agents.collect().rows(), agents.collect_schema()) == (TABLE.rows(), TABLE.schema)
    assert agents.filter(role="bot").select("node").collect().item() == "007"
    assert folder.read_bytes("state.gz") == b"abc"
    for name in ("agents", "state.gz", "absent"):
        folder.remove(name)
    assert folder.names() == []
    with pytest.raises(FileNotFoundError):
        folder.read_bytes("state.gz")


def test_a_failed_write_keeps_the_old_file(out):
    folder = ResultFolder(out)
    folder.write_bytes("a", b"old")

    def interrupted(path):
        path.write_bytes(b"ne")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        folder.write_with("a", interrupted)
    assert folder.read_bytes("a") == b"old"


FULL_DISK = """
import resource, sys, polars as pl
from distsim import RunError
from distsim.jobs.folder import ResultFolder
folder = ResultFolder(sys.argv[1])
folder.write_bytes("a", b"old")
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
table = pl.select(pl.int_range(9999).hash())
for write, data in (folder.write_bytes, bytes(9999)), (folder.write_table, table):
    try:
        write("a", data)
    except RunError as error:
        print(error)
print("pyarrow" in sys.modules)
"""


def test_a_full_disk_spoils_nothing_and_a_local_folder_needs_no_pyarrow(tmp_path):
    printed = subprocess.check_output([sys.executable, "-c", FULL_DISK, tmp_path], text=True)
    assert printed.count("The disk is full") == 2 and printed.endswith("False\n")
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("a", b"old")]


def test_unusable_locations(bucket):
    with pytest.raises(RunError, match="Cannot write"):
        ResultFolder(f"{bucket}-absent/run").write_bytes("a", b"")
    with pytest.raises(InputError, match="AWS_ACCESS_KEY_ID") as refusal:
        ResultFolder("s3://key:hush@bucket/run")
    assert "hush" not in str(refusal.value)


def test_tables_in_s3(bucket):
    folder = ResultFolder(bucket)
    for part in range(2):
        folder.write_table(f"users/{part}.parquet", pl.DataFrame({"x": [part]}))
    folder.write_bytes("users/_SUCCESS", b"")
    folder.write_bytes("log.csv", b"Title\nid;x\n007;0,5\n")
    for source in (f"{bucket}/users", f"{bucket}/users/*.parquet"):
        assert scan_table(source).collect()["x"].to_list() == [0, 1]
    assert Table(f"{bucket}/log.csv").scan().collect().rows() == [("007", 0.5)]
    before = fingerprint(f"{bucket}/users")
    folder.write_table("users/2.parquet", pl.DataFrame({"x": [2]}))
    assert fingerprint(f"{bucket}/users") != before


def test_a_table_on_a_web_server(bucket, s3_server):
    import boto3

    name = bucket.removeprefix("s3://")
    client = boto3.client("s3", endpoint_url=s3_server, region_name="us-east-1")
    client.put_object(Bucket=name, Key="t.csv", Body=b"id,x\n007,0.5\n", ACL="public-read")
    assert scan_table(f"{s3_server}/{name}/t.csv").collect().rows() == [("007", 0.5)]
    assert fingerprint(f"{s3_server}/{name}/t.csv").startswith("xxh3:")
    with pytest.raises(InputError, match="Cannot read"):
        scan_table(f"{s3_server}/{name}/absent.csv")


def test_fingerprints_follow_content(tmp_path):
    for name, content in (("a", "1"), ("b", "1"), ("c", "2")):
        (tmp_path / name).write_text(content)
    assert fingerprint(tmp_path / "a") == fingerprint(str(tmp_path / "b")) != fingerprint(tmp_path / "c")
    assert fingerprint(TABLE) == fingerprint(pl.concat([TABLE[:1], TABLE[1:]]).lazy())
    different = [
        TABLE,
        TABLE[::-1],
        TABLE.rename({"node": "id"}),
        {"a": ["x"]},
        {"a": [1, 23]},
        {"a": [12, 3]},
    ]
    different += [{"a": pd.Series([0] * 500 + [n] + [0] * 500)} for n in (1, 2)]
    different += [{"a": deque([0] * 500 + [n])} for n in (1, 2)]
    different += [np.arange(4), np.arange(4).reshape(2, 2), tmp_path]
    assert len(set(map(fingerprint, different))) == len(different)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_settings_in_any_encoding(tmp_path, encoding):
    (tmp_path / "s.toml").write_bytes('[graph]\r\npath = "café.csv"\r\n'.encode(encoding))
    assert read_toml(tmp_path / "s.toml") == {"graph": {"path": "café.csv"}}


@pytest.mark.parametrize(
    ("content", "message"),
    [("a = 0,5", "line 1"), ("a = " + "[" * 9999, "nests"), ("a." * 99_999 + "a = 1", "nests")],
    ids=["comma", "lists", "keys"],
)
def test_bad_settings(tmp_path, content, message):
    (tmp_path / "s.toml").write_text(content)
    with pytest.raises(InputError, match=message):
        read_toml(tmp_path / "s.toml")
