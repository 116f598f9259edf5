"""A user's code runs with its present values, is compiled once for them, and is repeatable or refused."""

import pickle

import numpy as np
import polars as pl
import pytest

import distsim
from distsim import InputError
from distsim.engine.run import Run
from distsim.models import user_rules
from distsim.scenarios.attributes import Attributes
from distsim.scenarios.scenario import Scenario
from distsim.usercode.packing import pack
from tests.usercode.forms import COMPILABLE, define, rule, signals

SMALL = {"ticks": 20, "graph": {"nodes": 60}}
ROWS = "np.outer({}, [0, 1, 2, 3.])"


def measures(**settings):
    return Run.in_memory(Scenario.parse(SMALL | settings), 1).advance().measures(1)


@pytest.mark.parametrize(
    "form", [name for name, script in COMPILABLE.items() if script.startswith("K = VAL")]
)
def test_a_rule_follows_its_global(form):
    script = define(COMPILABLE[form], 0.5)
    scenario = Scenario.parse(SMALL | {"learning": {"rule": script.code}})
    script.code(np.zeros(1), np.ones(1))  # the user's own helpers are now compiled
    for script.K in (0.5, 0.25) if form in ("global", "helper of a helper") else [0.25]:
        expected = measures(learning={"evidence": script.K})
        np.testing.assert_allclose(Run.in_memory(scenario, 1).advance().measures(1), expected, atol=1e-5)


@pytest.mark.parametrize("form", ["array", "large array"])
def test_a_rule_follows_an_array_that_is_changed_in_place(form):
    script = define(COMPILABLE[form], 0.5)
    half = measures(learning={"rule": script.code})
    script.A[-1] = 0.25
    np.testing.assert_allclose(
        measures(learning={"rule": script.code}), measures(learning={"evidence": 0.25}), atol=1e-5
    )
    np.testing.assert_array_equal(measures(learning={"rule": define(COMPILABLE[form], 0.5).code}), half)


@pytest.mark.parametrize("helper", ["numba.njit", "functools.cache"])
def test_a_signal_class_follows_the_global_of_a_helper(helper):
    script = define(signals(ROWS.format("h() + draws.normal()"), f"K = VAL\nh = {helper}(lambda: K)"))
    scenario = Scenario.parse(SMALL | {"signals": {"model": script.code}})
    script.h()
    for script.K in 0.6, -0.1:
        expected = measures(
            signals={"model": define(signals(ROWS.format("VAL + draws.normal()")), script.K).code}
        )
        np.testing.assert_array_equal(Run.in_memory(scenario, 1).advance().measures(1), expected)


def test_a_rule_is_compiled_once_however_often_it_arrives():
    code = define(COMPILABLE["typed njit helper"], 0.25).code
    stages = [user_rules.user_update(pickle.loads(pack(code)), 4, Attributes(), 1, 1) for _ in range(3)]
    assert len({stage.code for stage in stages}) == 1


RULES = {
    rule("np.random.rand()"): "draws from np.random",
    rule("1 if p[0] < 1 else rand()", "from numpy.random import rand"): "draws from np.random",
    rule("h()", "import random\nh = numba.njit(lambda: random.random())"): "Python's random",
    rule("G.random()", "G = np.random.default_rng(1)"): "generator of its own",
    rule("numba.get_thread_id()"): "thread numbers",
    rule("h()", "@numba.njit\ndef h():\n    with numba.objmode(k='f8'): k = 1.\n    return k"): "object mode",
    rule("rand()", "import ctypes\nrand = ctypes.CDLL(None).rand; rand.argtypes = ()"): "two results",
    "def code(p, l): return np.empty(len(p))": "np.empty gives is NaN",
    rule(
        "h(l)", "from numpy import empty_like\nh = numba.njit(lambda l: empty_like(l))"
    ): "np.empty gives is NaN",
    rule("h(l)", "h = numba.njit(lambda l: l[4])"): "raised an error",
}


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("script", RULES, ids=range(len(RULES)))
def test_an_unrepeatable_rule_is_refused(script):
    with pytest.raises(InputError, match=RULES[script]):
        measures(learning={"rule": define(script).code})


def model(signal, before="", body=""):
    return define(signals(ROWS.format(signal), before, body)).code


COUNTS = "n = 0\n    def count(s): s.n += 1; return s.n"
LATE = "n = 0\n    def count(s, draws): s.n += draws.tick in (9, 10); return s.n"
FIRST = "a = np.zeros(60)\n    def first(s, agents, d):\n        if d.tick == 1: s.a[agents] = d.normal()\n"
SCRATCH = "b = np.zeros(60)\n    def into(s, x): s.b[: len(x)] = x; return s.b[: len(x)]"
STATS, SOME = "import scipy.stats, time, random, os, pandas", "np.ones(len(agents))"
SIGNALS = [
    (("np.random.normal(size=len(agents))",), "draws from np.random"),
    ((f"{SOME} * (draws.tick == 11 and np.random.rand())",), "draws from np.random"),
    ((f"{SOME} * (draws.tick == 11 and np.random.default_rng().random())",), "no seed"),
    (("self.rng.normal(size=len(agents))", "", "rng = np.random.default_rng(1)"), "generator of its own"),
    ((f"{SOME} * R.random()", STATS + "\nR = random.Random(1)"), "generator of its own"),
    ((f"{SOME} * random.random()", STATS), "Python's random"),
    ((f"{SOME} * os.urandom(1)[0]", STATS), "Python's random"),
    ((f"{SOME} * (time.time() > 0)", STATS), "clock"),
    (("self.d.rvs(len(agents))", STATS, "d = scipy.stats.norm()"), "rvs"),
    (("self.d.sample(len(agents))", STATS, "d = scipy.stats.Normal()"), "two results"),
    (("S.sample(len(agents))", STATS + "\nS = pandas.Series(range(99))"), "two results"),
    (("np.random.default_rng(None).random(len(agents))",), "two results"),
    (("np.random.default_rng(draws.tick).random(len(agents))",), "others are in the batch"),
    (("draws.normal() + np.arange(len(agents))",), "others are in the batch"),
    ((f"{SOME} * draws.normal().mean()",), "others are in the batch"),
    ((f"{SOME} * next(I)", "I = (n for n in range(999))"), "two results"),
    ((f"{SOME} * (self.count() > 500)", "", COUNTS), "keeps state"),
    ((f"{SOME} * self.count(draws)", "", LATE), "two results"),
    ((f"{SOME} * f()", "N = 0\ndef f():\n    global N\n    N += 1\n    return N"), "keeps state"),
    (("self.first(agents, draws)", "", FIRST + "        return s.a[agents]"), "two results"),
    (("self.into(draws.normal())", "", SCRATCH), "keeps state"),
    (("np.empty(len(agents))",), "finite numbers"),
]


@pytest.mark.parametrize(("form", "cause"), SIGNALS, ids=range(len(SIGNALS)))
def test_an_unrepeatable_signal_class_is_refused_each_time(form, cause):
    code = model(*form)
    for _ in range(2):
        with pytest.raises(InputError, match=cause):
            distsim.simulate(SMALL, signals=code)


LAZY = "k = None\n    def get(s):\n        if s.k is None: s.k = 1.\n        return s.k"
FILLED = """def f(x):
    out = np.empty_like(x)
    for k in range(len(x)): out[k] = x[k] + np.empty(1, int)[0]
    return out"""
REPEATABLE = [
    ("draws.normal() * self.get()", "", LAZY),
    (
        "draws.normal() * self.k",
        "",
        "def __init__(s): s.rng = np.random.default_rng(); s.k = s.rng.random() ** 0",
    ),
    ("draws.normal() * np.random.default_rng(1).random() ** 0",),
    (
        "draws.normal() * isinstance(self, C)",
        "",
        "def __init__(s): s.k = s.pick()\n    def pick(s): return np.random.rand()",
    ),
    ("self.d.ppf(draws.uniform())", STATS, "d = scipy.stats.norm()"),
    ("draws.normal() + (time.sleep(0) or 0)", STATS),
    ("draws.normal() * getattr(self, 'k', 1)",),
    ("draws.normal() * bool(os.getpid())", STATS),
    ("f(draws.normal())", FILLED),
    ("f(draws.normal())", "@numba.njit\n" + FILLED.replace("int", "np.int64")),
]


@pytest.mark.parametrize("form", REPEATABLE, ids=range(len(REPEATABLE)))
def test_a_repeatable_signal_class_is_not(form):
    expected = measures(signals={"model": model("draws.normal()")})
    np.testing.assert_array_equal(measures(signals={"model": model(*form)}), expected)


def heeds_from_the_fourth_tick(log_private, log_likelihood, agent):
    return log_private + log_likelihood * agent.quality * (agent.tick >= 4)


def noisy_pooling(heard, weights, last_log_private, agent):
    return weights @ heard + 0.1 * agent.normal() * last_log_private * (agent.party == "red")


PEOPLE = pl.DataFrame(
    {"node": range(60), "quality": np.arange(60) / 32, "party": ["red"] * 9 + ["blue"] * 51}
)


def test_a_rule_sees_the_ticks_from_one_and_the_agents_table():
    def metrics(**learning):
        return distsim.simulate(SMALL | {"learning": learning}, agents=PEOPLE).metrics["truthfulness"]

    late, never = metrics(rule=heeds_from_the_fourth_tick), metrics(evidence=0)
    assert np.allclose(late[:3], never[:3], atol=1e-6) and late[3] > never[3] + 0.01
    always = metrics(rule=lambda private, signal, agent: private + signal * agent.quality)
    np.testing.assert_allclose(always, metrics(evidence="quality"), atol=1e-5)


def test_rules_with_an_agent_give_the_same_bits_in_partitions_and_forks(partitioned):
    settings = SMALL | {"learning.rule": heeds_from_the_fourth_tick, "pooling.rule": noisy_pooling}
    expected = distsim.simulate(settings, agents=PEOPLE).agents
    assert partitioned(settings, agents=PEOPLE, partitions=3).agents.equals(expected)
    assert distsim.start(settings, agents=PEOPLE).advance(7).fork().advance().agents.equals(expected)
