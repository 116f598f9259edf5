"""A user's model is identified, compiled once, sent to other processes, and told its mistakes."""

import importlib
import pickle
import textwrap

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import distsim
from distsim import InputError
from distsim.models import rules
from distsim.parallel.processes import Interpreted, Processes
from distsim.usercode.identity import identify
from distsim.usercode.packing import pack
from tests.usercode.forms import define

SMALL = {"ticks": 5, "graph.nodes": 60}
IMPORTS = "from distsim.models import *\n"
STUBBORN = """
K = VAL

@helper
def blend(first, heard):
    return minimum(K * first + (1.0 - K) * heard, 1.0)

@rule
def remember(me):
    me.first = me.opinion

class Stubborn(Opinions):
    state = ("opinion", "first")
    begin = [Opinions.begin, remember]

    @rule
    def update(me):
        me.opinion = blend(me.first, me.heard)
"""


def model(update="me.opinion = me.heard", body="", before="", base="Opinions", value=0.6):
    method = f"@rule\ndef update(me):\n{textwrap.indent(update, '    ')}" if update else "pass"
    members = textwrap.indent(f"{body}\n{method}", "    ")
    return define(f"{IMPORTS}{before}\nclass Own({base}):\n{members}", value).Own


def metrics(name, **settings):
    return distsim.simulate(SMALL | {"model.name": name} | settings).metrics


def friedkin_johnsen(stubbornness):
    return metrics("friedkin-johnsen", **{"model.stubbornness": stubbornness})


@pytest.fixture
def compiles(monkeypatch):
    made, callback = [], rules.callback
    monkeypatch.setattr(
        rules, "callback", lambda *given, **how: made.append(given) or callback(*given, **how)
    )
    return made


FORMS = {
    "constant": {"update": "me.opinion = me.heard * VAL"},
    "global": {"update": "me.opinion = me.heard * K", "before": "K = VAL"},
    "helper": {"update": "me.opinion = h(me.heard)", "before": "h = helper(lambda x: x * VAL)"},
    "default": {"body": "parameters = {'k': Parameter(VAL)}"},
    "list of rules": {"body": "say = [Opinions.say, r]", "before": "@rule\ndef r(me): me.voice = VAL"},
    "rule's value": {"body": "say = r(k=VAL)", "before": "@rule\ndef r(me): me.voice = me.k"},
    "trust": {"body": "pooling = Mean(trust=lambda own, other, scale: K)", "before": "K = VAL"},
    "constructor": {"body": "def __init__(s, p): super().__init__(p); s.values['k'] = VAL"},
    "campaign": {"body": "def campaign(s, *_): return Campaign(FixedVoice([VAL]))"},
    "base": {"before": "class B(Opinions): rereads_voice = VAL > .7", "base": "B"},
}


@pytest.mark.parametrize("form", FORMS)
def test_a_models_identity_follows_all_that_it_reads(form):
    first, again, other = (identify(model(**FORMS[form], value=value)) for value in (0.6, 0.6, 0.8))
    assert first == again == identify(pickle.loads(pack(model(**FORMS[form]))))
    assert first.digest != other.digest and (first.name, first.unknown) == ("<Own>", None)


def test_a_changed_global_is_another_job_and_an_unchanged_one_is_not_compiled_again(tmp_path, compiles):
    script = define(IMPORTS + STUBBORN, 0.25)
    settings = SMALL | {"model.name": script.Stubborn}
    assert_frame_equal(distsim.simulate(settings, out=tmp_path).metrics, friedkin_johnsen(0.25))
    compiles.clear()
    metrics(define(IMPORTS + STUBBORN, 0.25).Stubborn)
    metrics(pickle.loads(pack(script.Stubborn)))
    assert not compiles
    script.K = 0.5
    with pytest.raises(InputError, match=r"model\.name"):
        distsim.simulate(settings, out=tmp_path)
    assert_frame_equal(metrics(script.Stubborn), friedkin_johnsen(0.5))


@pytest.mark.parametrize("key", ["model.name", "learning.rule"])
def test_a_held_run_keeps_the_code_that_it_started_with(key):
    script = define(IMPORTS + STUBBORN + "def update(p, l): return p + K * l", 0.25)
    settings = SMALL | {key: script.Stubborn if key == "model.name" else script.update}
    expected, run = distsim.simulate(settings).metrics, distsim.start(settings).advance(2)
    script.K = 0.5
    assert_frame_equal(run.fork().advance().metrics, expected, check_exact=True)


@pytest.fixture(params=["notebook", "module"])
def stubborn(request, tmp_path, monkeypatch):
    """From a cell, or from a module that other processes cannot import."""
    if request.param == "notebook":
        return define(IMPORTS + STUBBORN, 0.25).Stubborn
    (tmp_path / f"{tmp_path.name}.py").write_text(IMPORTS + STUBBORN.replace("VAL", "0.25"))
    with monkeypatch.context() as patch:
        patch.syspath_prepend(tmp_path)
        return importlib.import_module(tmp_path.name).Stubborn


def test_a_model_travels_to_a_local_sweeps_processes(stubborn):
    """Asked directly, since a short sweep starts none, and a sweep does itself what they cannot."""
    workers = Processes(lambda name, _: metrics(name), None, 2, Interpreted(int, float))
    assert_frame_equal(workers.submit(stubborn).result(), metrics(stubborn), check_exact=True)


def test_a_model_travels_to_a_sweeps_tasks_on_ray(stubborn, embedded_ray):
    vary = {"model.name": [stubborn, "friedkin-johnsen"]}
    study = SMALL | {"model.stubbornness": 0.25, "sweep": {"replicates": 40, "vary": vary}}
    runs = distsim.sweep(study, address="local").runs
    own, built_in = (part["truthfulness"] for part in runs.partition_by("model.name"))
    assert own.n_unique() == 40
    np.testing.assert_allclose(own, built_in, atol=1e-6)


def test_a_model_travels_to_actors(stubborn, embedded_ray):
    settings = SMALL | {"model.name": stubborn, "bots.fraction": 0.1}
    on_actors = distsim.simulate(settings, partitions=2)
    assert_frame_equal(on_actors.agents, distsim.simulate(settings).agents, check_exact=True)


def test_a_rules_arithmetic_is_numpys():
    class Arithmetic(distsim.models.Model):
        parameters = {"x": distsim.models.Parameter(0, None, None)}
        state = ("power", "logarithm", "count", "both")
        say, measure = rules.rule(_say_nothing), rules.rule(_measure_nothing)

        @rules.rule
        def begin(me):
            me.power, me.logarithm = distsim.models.exp(me.x), distsim.models.log(me.x)
            me.count = (me.x > 0) + (me.x > 1) * 0.5 + (1 - (me.x < 0)) * me.x * (me.tick == 0)
            me.both = (me.x > 0) & (me.tick == 0) | (me.x == -1)

    x = np.array([-300, -1, 0, 1e-30, 0.5, 1, 7, 80, 100, 3e38], np.float32)
    settings = {"graph.nodes": len(x), "graph.mean_degree": 2, "model": {"name": Arithmetic, "x": "x"}}
    agents = distsim.start(settings, agents=pl.DataFrame({"node": range(len(x)), "x": x})).agents
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(agents["power"], np.exp(x), rtol=1e-5, atol=1e-25)
        np.testing.assert_allclose(agents["logarithm"], np.log(x), rtol=1e-5)
    np.testing.assert_allclose(agents["count"], (x > 0) + (x > 1) * 0.5 + (x >= 0) * x)
    np.testing.assert_array_equal(agents["both"], (x > 0) | (x == -1))


def _say_nothing(me):
    me.voice = 0.0


def _measure_nothing(me):
    me.truthfulness = 0.0


MISTAKES = [
    ({"update": "if me.heard > .5: me.opinion = 1."}, r"Write where\(condition, a, b\)"),
    ({"update": "me.opinion = .2 < me.heard < .5"}, r"&, \| and ~"),
    ({"update": "me.opinion = np.exp(-me.heard)"}, "`exp` does not take agents' numbers.*distsim.models"),
    ({"update": "me.opinion = min(me.heard, 1.)"}, "`min` does not take"),
    ({"update": "me.opinion = me.heard ** 2"}, r"Write x \* x"),
    ({"update": "me.opinion = exp(-1.)"}, "For plain numbers"),
    ({"update": "me.opinion = where(me.tick > 1, me.heard, 0.)"}, "For plain numbers"),
    ({"update": "me.opinion = me.heard & me.heard"}, "only on conditions"),
    ({"update": "me.opinion = ~me.heard"}, "~ only on a condition"),
    ({"update": "me.opinion = me.agent_numbers * .01"}, "whole numbers"),
    ({"update": "me.opinion = me.heard[0]"}, "Leave out the index"),
    ({"update": "me.opinion = np.zeros(2)[0]"}, "cannot make arrays"),
    ({"update": "me.opinion = me.hear"}, "no me.hear. Did you mean 'heard'"),
    ({"update": "me.opinon = me.heard"}, "no me.opinon. Did you mean 'opinion'"),
    ({"update": "me.initial = 1."}, "me.initial is fixed"),
    ({"update": "me.opinion = self.k"}, "takes only `me`"),
    ({"update": "return me.heard"}, "returns nothing or a condition"),
    ({"update": "x = 0.\nfor _ in range(2): x += me.heard\nme.opinion = x"}, "The variable x"),
    ({"update": "me.opinion = h(me.heard)", "before": "def h(x): return x"}, "@helper above the function h"),
    ({"update": "me.opinion = np.random.rand()"}, r"np.random.*me.uniform\(\)"),
    ({"update": "me.opinion = A[me.tick]", "before": "A = np.zeros(2)"}, "index out of range"),
    ({"update": "me.opinion = me.heard + 1."}, "not a number from 0 to 1.*bound"),
    ({"update": ""}, r"def update\(me\)"),
    ({"update": "", "base": "Model"}, "no rule sets me.voice"),
    ({"update": "", "body": "def update(me): pass"}, "Put @rule above it"),
    ({"body": "measures = ('truthfulness', 'doubt')"}, "no rule sets me.doubt"),
    ({"body": "state = 'opinion'"}, "must be a tuple of names"),
    ({"body": "state = ('opinion', 'tick')"}, "'tick' is taken"),
    ({"body": "parameters = {'k': .1}"}, r"Parameter\(0.1\)"),
    ({"body": "pooling = Mean"}, "with the brackets"),
    ({"body": "pooling = Mean(trust=lambda a, b: 1.)"}, "three numbers"),
    ({"body": "pooling = Mean(trust=lambda a, b, c: 1., scale='k')"}, "must name a parameter"),
    ({"body": "def __init__(s): super().__init__()"}, r"\(self, population\)"),
    ({"body": "def __init__(s, p): pass"}, r"call super\(\)"),
    ({"body": "def __init__(s, p): super().__init__(p); s.values['k'] = np.random.rand()"}, "np.random"),
]


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize(("form", "fix"), MISTAKES, ids=range(len(MISTAKES)))
def test_a_mistake_gets_one_short_error_with_its_fix(form, fix):
    with pytest.raises(InputError, match=fix) as caught:
        metrics(model(**form))
    assert "\n" not in str(caught.value) and len(str(caught.value)) < 400


def test_a_mistake_is_shown_with_its_line():
    class Branching(distsim.models.Opinions):
        @rules.rule
        def update(me):
            me.opinion = me.heard
            me.opinion = max(me.heard, 0.5)

    with pytest.raises(InputError, match=r"line \d+ \(`me.opinion = max\(me.heard, 0.5\)`\)"):
        metrics(Branching)
