"""Results side by side, and ways to damage a file."""

from polars.testing import assert_frame_equal


def assert_same_tables(result, expected, exactly=True):
    names = [name for name in expected.TABLES if not name.startswith("_")]
    for name in names:
        table, wanted = getattr(result, name), getattr(expected, name)
        assert (table is None) == (wanted is None), name
        if wanted is not None:
            assert_frame_equal(table.lazy(), wanted.lazy(), check_exact=exactly, rel_tol=1e-9, abs_tol=1e-12)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def lose(path):
    path.unlink()


def cut_short(path):
    path.write_bytes(path.read_bytes()[:100])


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)
