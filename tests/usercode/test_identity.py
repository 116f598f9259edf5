import importlib
import json
import os
import subprocess
import sys
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from distsim.usercode.identity import identify
from tests.usercode.forms import FORMS, call, define, rule, signals


@pytest.mark.parametrize("form", FORMS)
def test_a_digest_follows_the_value_and_nothing_else(form):
    code = define(FORMS[form]).code
    first = identify(code)
    assert first.unknown is None
    assert identify(define(FORMS[form], 0.9).code).digest != first.digest
    call(code)
    assert identify(code) == identify(define("\n\n# moved down\n" + FORMS[form]).code) == first


@pytest.mark.parametrize("holder", [SimpleNamespace, Namespace, type("Own", (SimpleNamespace,), {})])
def test_an_attribute_that_is_named_like_a_cache_counts_if_it_is_read(holder):
    def digest(value):
        held = holder(k_cache=value)
        return identify(lambda p, e: p + held.k_cache * e).digest

    assert digest(0.6) == digest(0.6) != digest(0.9)


def test_new_processes_agree_whatever_their_hash_seed():
    script = (
        "import json; from tests.usercode.forms import *; from distsim.usercode.identity import identify\n"
        "print(json.dumps({name: identify(define(text).code).digest for name, text in FORMS.items()}))"
    )
    seed = "2" if os.environ.get("PYTHONHASHSEED") == "1" else "1"
    first = json.loads(
        subprocess.check_output([sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": seed})
    )
    assert first == {name: identify(define(text).code).digest for name, text in FORMS.items()}


UNKNOWN = {
    rule("float(open('k').read())"): "opens files",
    rule("np.loadtxt('k')"): "opens files",
    rule("load('k')", "from numpy import load"): "opens files",
    rule("float(P.read_text())", "import pathlib; P = pathlib.Path('k')"): "opens files",
    rule("polars.read_csv('k').item()", "import polars"): "opens files",
    rule("read_csv('k').item()", "from polars import read_csv"): "opens files",
    rule("f('k')", "f = np.errstate()(open)"): "opens files",
    rule("pq.ParquetDataset('k').read()[0][0].as_py()", "import pyarrow.parquet as pq"): "opens files",
    rule("np.datetime64('now')"): "clock",
    rule("F.collect().item()", "import polars; F = polars.scan_csv('k')"): "opens files",
    "def code(p, l):\n    import pandas\n    return pandas.read_csv('k')": "opens files",
    rule("float(os.environ['K'])", "import os"): "environment",
    rule("float(environ['K'])", "from os import environ"): "os._Environ",
    rule("float(sys.argv[1])", "import sys"): "environment",
    rule("os.getpid()", "import os"): "os.getpid",
    rule("time.time()", "import time"): "clock",
    rule("now()", "from time import perf_counter as now"): "clock",
    rule("datetime.now().second", "from datetime import datetime"): "clock",
    rule("eval('K')"): "looks names up",
    rule("globals()['K']"): "looks names up",
    rule("getattr(math, 'p' + 'i')"): "looks names up",
    signals("self.__dict__['h']"): "looks names up",
    rule("hash('a')"): "hash()",
    rule("next(G)", "G = (k for k in range(9))"): "generator, whose state",
    rule("f(1)", "f = np.frompyfunc(lambda x: x, 1, 1)"): "ufunc, whose state",
    rule("np.random.rand()"): "np.random",
    rule("rand()", "from numpy.random import rand"): "np.random",
    rule("random.random()", "import random"): "random numbers",
    signals("self.rng.normal()", body="rng = np.random.default_rng(1)"): "generator of its own",
    rule("L", "L = []\nfor _ in range(5000): L = [L]"): "nested too deeply",
}


@pytest.mark.parametrize("script", UNKNOWN, ids=range(len(UNKNOWN)))
def test_what_cannot_be_known_is_named(script):
    assert UNKNOWN[script] in identify(define(script).code).unknown


def test_code_that_does_not_run_does_not_count():
    body = '"""Notes VAL."""\n    def __init__(s): s.h = 1 or open("VAL")\n    def plot(s): return open(OUT)'
    first, second = (define(signals("self.h", "OUT = 'VAL'", body), value).code for value in (0.6, 0.9))
    assert identify(first) == identify(second)
    assert (identify(first).name, identify(first).unknown) == ("<C>", None)


@pytest.mark.parametrize("statement", ["import knobs.inner as m", "from knobs import inner as m"])
def test_a_module_imported_inside_the_function(statement, tmp_path, monkeypatch):
    (tmp_path / "knobs").mkdir()
    (tmp_path / "knobs" / "inner.py").write_text("K = 1\nUNREAD = 1")
    monkeypatch.syspath_prepend(tmp_path)
    code = define(f"def code(p, l):\n    {statement}\n    return p + l * m.K").code
    try:
        first = identify(code)
        sys.modules["knobs.inner"].UNREAD = 2
        assert identify(code) == first
        sys.modules["knobs.inner"].K = 2
        assert identify(code).digest != first.digest
    finally:
        del sys.modules["knobs"], sys.modules["knobs.inner"]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "module", ["numpy", "numpy.random", "scipy.stats", "scipy.special", "numba", "polars", "os"]
)
def test_everything_in_a_library_can_be_followed(module):
    library = importlib.import_module(module)
    for name in dir(library):
        held = [getattr(library, name, None)]
        if not name.startswith("_"):
            first = identify(held)
            assert "raised" not in str(first.unknown) and identify(held) == first, name


def test_threads_agree():
    code = define(FORMS["frozen distribution"]).code
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(identify, [code] * 40)) == {identify(code)}
