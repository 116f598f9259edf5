import runpy
import sys

import pytest

from distsim.usercode.released import released_digest
from tests.usercode.forms import FORMS, PRELUDE, rule

MIXED = "from numpy import tanh\nT = {'a': (1, np.float32(2)), 'b': [None, np.eye(2)[::-1].T]}"
# What version 0.1.0 recorded for each script.
RECORDED = {
    FORMS["constant"]: "xxh3:f8d0175d37beba840360b58537805a03",
    FORMS["global"]: "xxh3:a2a8a37704a0e379481255eecccd731b",
    FORMS["array"]: "xxh3:044e0ceed8335f819f08fbabc42677f2",
    FORMS["closure"]: "xxh3:7da5de038641a1b0f4a58ea75a94ffcd",
    FORMS["default"]: "xxh3:1958965035337e0da73fac24b3806ed1",
    FORMS["njit rule"]: "xxh3:020b71008724994d73a53e4b46ddd27d",
    rule("tanh(len(T)) + np.pi + math.e", MIXED): "xxh3:1573eff9bafcb518121f3f2ccf42808d",
    rule("K + np.array([K for _ in l])", "K = VAL"): "xxh3:f6075352ff18cfb04a78a0d5b0e42887",
}
NOT_COVERED = ["lambda", "njit helper", "own module", "keyword default", "named tuple"]
NOT_COVERED += ["comprehension"] * (sys.version_info < (3, 12))  # later ones inline it
NOT_COVERED += ["choice of library function", "global of a method", "dataclass", "library imported inside"]


def from_file(script, folder):
    (folder / "script.py").write_text(PRELUDE + script.replace("VAL", "0.6") + "\n")
    return runpy.run_path(str(folder / "script.py"))["code"]


@pytest.mark.parametrize("script", RECORDED, ids=range(len(RECORDED)))
def test_it_is_the_recorded_hash(script, tmp_path):
    assert released_digest(from_file(script, tmp_path)) == RECORDED[script]


@pytest.mark.parametrize("form", NOT_COVERED)
def test_a_hash_that_missed_something_is_not_trusted(form, tmp_path):
    assert released_digest(from_file(FORMS[form], tmp_path)) is None


def test_nor_is_one_of_source_that_is_not_what_runs(tmp_path):
    code = from_file(FORMS["constant"], tmp_path)
    from_file(rule("0.125"), tmp_path)
    assert released_digest(code) is None
    (tmp_path / "script.py").unlink()
    assert released_digest(code) is None
