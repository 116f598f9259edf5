"""A copy, here or in a worker, runs with the values of the moment at which it was made."""

import gc
import io
import pickle
import sys
import threading

import loky
import numpy as np
import pytest

from distsim.usercode.copying import private_copy
from distsim.usercode.identity import identify
from distsim.usercode.packing import pack
from tests.usercode.forms import FORMS, call, define, rule, signals

COPIES = {"packed": lambda code: pickle.loads(pack(code)), "private": lambda code: private_copy(code, False)}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("way", COPIES)
def test_a_copy_is_the_same_code(form, way):
    code = define(FORMS[form]).code
    if (form, way) == ("locked", "packed"):
        with pytest.raises(pickle.PicklingError, match=r"C\.lock"):
            pack(code)
        return
    copy = COPIES[way](code)
    assert copy is not code and identify(copy) == identify(code)
    np.testing.assert_equal(call(copy), call(code))


@pytest.mark.parametrize("form", [name for name, script in FORMS.items() if "\nK = VAL" in "\n" + script])
def test_a_copy_forgets_what_was_compiled_or_cached(form):
    script = define(FORMS[form])
    call(script.code)
    script.K = 0.25
    expected = 0.6 if form == "overload" else 0.25  # Python calls the function, not its overload
    assert [call(make(script.code)) for make in COPIES.values()] == [expected] * 2


def test_a_helper_is_compiled_once_for_its_values():
    script = define(FORMS["typed njit helper"])
    for make in COPIES.values():
        first, second = (make(script.code).__globals__["h"] for _ in range(2))
        assert first is second is not script.h


MODULE = """
import threading, knobs
LOCK, G = threading.Lock(), 1
class Model:
    h, lock = 1, threading.Lock()
    def log_likelihoods(self, agents, truth, draws):
        from knobs import J
        with LOCK, self.lock:
            return [1, G, self.h, knobs.K, J, globals()["N" + "AME"], hasattr(self, "extra")]
NAME = 1
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    (tmp_path / "knobs.py").write_text("J = K = 1")
    (tmp_path / "project.py").write_text(MODULE)
    monkeypatch.syspath_prepend(tmp_path)
    import project

    yield project
    del sys.modules["project"], sys.modules["knobs"]


def test_a_worker_has_the_drivers_values_and_keeps_none(project, tmp_path):
    def in_worker(packed):
        return pickle.loads(packed).log_likelihoods(0, 0, 0)

    (tmp_path / "project.py").write_text(MODULE.replace("return [1,", "return [-1,"))
    with loky.ProcessPoolExecutor(1) as worker:
        for value in 2, 3:
            project.G = project.Model.h = project.knobs.K = project.knobs.J = project.NAME = value
            if value == 2:
                project.Model.extra = None
            else:
                del project.Model.extra
            assert worker.submit(in_worker, pack(project.Model())).result() == [1, *[value] * 5, value == 2]


def test_a_private_copy_is_whole_and_closes_nothing():
    body = "__getstate__ = lambda s: {}\n    def __del__(s): s.file.close()"
    code = define(signals("self.file.closed", body=body)).code
    code.file = io.StringIO()
    private_copy(code, False)
    gc.collect()
    assert call(private_copy(code, False)) is False


def test_what_cannot_travel_is_named():
    script = define(rule("LOCK.locked()"))
    script.LOCK = threading.Lock()
    with pytest.raises(pickle.PicklingError, match="LOCK"):
        pack(script.code)


def test_plain_data_is_packed_as_pickle_packs_it():
    value = {
        "rows": np.arange(1000),
        "spans": [(1, {"ticks": 5}, range(3))],
        "function": np.add,
        "own": identify,
    }
    assert pack(value) == pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
