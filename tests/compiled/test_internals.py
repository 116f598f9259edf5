"""Each private part of numba that we use still exists, and still does its job."""

import ctypes
import re
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest
from llvmlite import ir
from numba import float64, int64, types
from numba.extending import intrinsic

import distsim
from distsim.compiled import internals
from distsim.compiled.jit import _fingerprint
from distsim.compiled.memory import load
from distsim.compiled.records import Record, RecordType
from distsim.compiled.vectors import total

PACKAGE = Path(distsim.__file__).parent
PRIVATE = re.compile(
    r"numba\.(core|np|cpython|experimental\.\w+\.)|\b_nrt\b|_wrapper\"|context\.(cast|make_)"
)


def test_no_other_file_uses_them():
    users = {path.name for path in PACKAGE.rglob("*.py") if PRIVATE.search(path.read_text(encoding="utf-8"))}
    assert users == {"internals.py"}


def allocate(count):
    return np.ones(count).sum()


def test_no_c_wrapper():
    def llvm(**options):
        return "".join(numba.njit("i8(i8)", **options)(lambda x: x + 1).inspect_llvm().values())

    assert "@cfunc." in llvm() and "@cfunc." not in llvm(**internals.NO_C_WRAPPER)


def test_only_inlined():
    inner = numba.njit("i8(i8)", **internals.ONLY_INLINED)(lambda x: x + 1)
    code = inner.inspect_llvm(inner.signatures[0])
    assert "alwaysinline" in code and "@_ZN7cpython" not in code
    with pytest.raises(numba.NumbaError, match="returning of array"):
        numba.njit("f8(i8)", **internals.ONLY_INLINED)(allocate)


def test_c_function():
    compiled = internals.c_function(allocate, float64(int64), allocates=True)
    compiled.compile()
    assert compiled.address and compiled.ctypes(3) == 3
    with pytest.raises(numba.NumbaError, match="returning of array"):
        internals.c_function(allocate, float64(int64), allocates=False).compile()


def test_use_disk_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    (tmp_path / "cached.py").write_text(
        "import sys, numba\n"
        "from distsim.compiled.internals import use_disk_cache\n"
        "K = int(sys.argv[1])\n"
        "def add(x): return x + K\n"
        "compiled = numba.njit(add)\n"
        "use_disk_cache(compiled, add, sys.argv[2].encode(), lambda: print('missed'))\n"
        "print(compiled(1), 'numba.np.linalg' in sys.modules)\n"
    )

    def run(value, stamp):
        command = [sys.executable, tmp_path / "cached.py", value, stamp]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()

    assert run("1", "a") == ["missed", "2", "True"]
    assert run("5", "a") == ["2", "False"]  # the stored code, and none of the compiler
    assert run("5", "b") == ["missed", "6", "True"]
    assert len({path.suffixes[-2] for path in tmp_path.rglob("*.nbc")}) == 2  # never one name twice


def test_the_disk_cache_follows_imports_to_the_internals(monkeypatch):
    source, read = PACKAGE / "models" / "voter.py", Path.read_text
    before = _fingerprint(source)
    monkeypatch.setattr(
        Path, "read_text", lambda path, **how: read(path, **how) + "#" * (path.stem == "internals")
    )
    _fingerprint.cache_clear()
    after = _fingerprint(source)
    _fingerprint.cache_clear()
    assert after != before


def test_hold_as_value_and_data_and_shape():
    assert numba.njit(lambda rows: total(load(rows, (1, 1), 2)))(np.arange(6.0).reshape(2, 3)) == 4 + 5


def test_hold_as_pointer_and_array_at():
    kind = RecordType(scale=float64, rows=int64[:, ::1])

    def change(record):
        record.scale = record.rows.shape[1]
        record.rows[1, 2] = 7
        return record.scale

    rows = np.zeros((2, 3), np.int64)
    record = Record(kind, {"scale": 0.0, "rows": rows})
    compiled = numba.cfunc(float64(kind))(change)
    assert ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_void_p)(compiled.address)(record.address) == 3
    assert rows.tolist() == [[0, 0, 0], [0, 0, 7]]


def test_cast_declare_items_of_and_tuple_of():
    @intrinsic
    def roots(_, pair):
        kind = types.UniTuple(float64, 2)

        def emit(context, builder, signature, values):
            root = internals.declare(
                builder, "llvm.sqrt.f64", ir.FunctionType(ir.DoubleType(), [ir.DoubleType()])
            )
            items = internals.items_of(builder, values[0])
            floats = [internals.cast(context, builder, item, int64, float64) for item in items]
            return internals.tuple_of(context, builder, kind, [builder.call(root, [x]) for x in floats])

        return kind(pair), emit

    assert numba.njit(lambda pair: roots(pair))((4, 9)) == (2.0, 3.0)
