"""Each variant matches the reference, is the base model at its neutral setting, and has its known effect."""

import numpy as np
import pytest

import distsim
from distsim import InputError
from distsim.scenarios import roles
from tests.engine.comparing import CROWD, assert_matches_reference, beliefs, random_links

CAMPAIGNS = {
    "prebunk": {"fraction": 0.05, "belief": 0.5, "stop": 9},
    "wave": {"fraction": 0.1, "start": 10, "stop": 25, "after": "removed"},
    "late": {"fraction": 0.05, "belief": [1, 7, 1, 1], "start": 20, "before": "removed"},
}
VARIANTS = {
    "adaptive": {"learning": {"evidence": 0.4, "memory": 0.8}},
    "linear": {"pooling": {"rule": "linear"}},
    "biased": {"pooling": {"confirmation_scale": 0.8}},
    "changing truth": {"truth": {"schedule": [[12, 2], [28, 3]]}},
    "campaigns": {"campaigns": CAMPAIGNS},
}
EVERYTHING = {
    **VARIANTS["adaptive"],
    **VARIANTS["changing truth"],
    **VARIANTS["campaigns"],
    "pooling": {"rule": "linear", "confirmation_scale": 0.8},
}
BASE = {"ticks": 36, "graph": {"nodes": 700}, **CROWD}


def long_run(scenario):
    return distsim.simulate(scenario).summary["truthfulness"]


@pytest.mark.parametrize("name", VARIANTS)
@pytest.mark.parametrize("graph", [{"nodes": 700}, {"kind": "complete", "nodes": 60, "self_weight": 0.2}])
def test_each_variant_matches_the_reference(name, graph):
    assert_matches_reference(BASE | VARIANTS[name] | {"graph": graph})


@pytest.mark.parametrize("self_weight", [None, 0])
def test_all_variants_combine_on_a_weighted_graph(self_weight):
    graph = {"graph": {"directed": True, "self_weight": self_weight}, "signals": {"hypotheses": 4}}
    assert_matches_reference(BASE | EVERYTHING | graph, random_links(700, 1, degree=3))


def test_variants_with_padded_rows():
    assert_matches_reference(BASE | {"pooling": EVERYTHING["pooling"], "signals": {"hypotheses": 9}})


def test_linear_pooling_remembers_beliefs_too_small_for_float32():
    scenario = {"ticks": 500, "graph": {"nodes": 30}, "signals": {"strength": 3}, **VARIANTS["linear"]}
    logs = beliefs(distsim.simulate(scenario | {"record": {"log_beliefs": True}}).agents, "log_private")
    assert logs.min() < np.log(np.finfo(np.float32).smallest_subnormal)
    assert_matches_reference(scenario | {"ticks": 900, "truth": {"schedule": [[400, 1]]}})


def test_a_sharp_bias_still_hears_the_nearest_voice():
    assert_matches_reference(BASE | {"ticks": 2, "pooling": {"confirmation_scale": 0.05}})


@pytest.mark.parametrize(
    "neutral",
    [
        {"learning": {"evidence": 1, "memory": 1}},
        {"pooling": {"confirmation_scale": 1e6}},
        {"truth": {"schedule": [[10, 4]]}},
        {"conspirators": {"fraction": 0.1, "start": 1, "stop": 36, "after": "removed"}},
        {"campaigns": {"never": {"fraction": 0.1, "start": 37}}, "debunkers": {}},
    ],
)
def test_neutral_settings_give_the_base_model(neutral):
    base = BASE | {"debunkers": {}}
    expected = beliefs(distsim.simulate(base).agents, "private")
    np.testing.assert_allclose(
        beliefs(distsim.simulate(base | neutral).agents, "private"), expected, atol=1e-5
    )


def test_linear_and_geometric_pooling_agree_for_agents_alone():
    alone = BASE | {"graph": {"nodes": 100, "mean_degree": 0}}
    assert_matches_reference(alone | VARIANTS["linear"], expected_settings=alone)


def test_adaptive_agents_recover_sooner_from_a_change_of_truth():
    def ticks_to_recover(memory):
        scenario = {"ticks": 200, "truth": {"schedule": [[51, 2]]}, "learning": {"memory": memory}}
        return (distsim.simulate(scenario).metrics["truthfulness"][50:] > 0.5).arg_true()[0]

    assert ticks_to_recover(0.9) < 15 < 40 < ticks_to_recover(1)


def test_linear_pooling_learns_more_slowly():
    def log_doubt(rule):
        scenario = {"ticks": 100, "pooling": {"rule": rule}, "record": {"log_beliefs": True}}
        return distsim.simulate(scenario).agents["log_private_1"].mean()

    assert log_doubt("geometric") < 1.5 * log_doubt("linear") < 0


def test_confirmation_bias_polarises():
    def spread(pooling):
        agents = distsim.simulate({"conspirators": {"fraction": 0.2}, "pooling": pooling}).agents
        return agents.filter(role="regular")["private_4"].std()

    assert spread({"confirmation_scale": 0.5}) > 2 * spread({})


def test_deplatforming_restores_the_truth():
    assert long_run({"conspirators": {"fraction": 0.3, "stop": 60, "after": "removed"}}) > 0.999
    assert long_run({"conspirators": {"fraction": 0.3}}) < 0.1


def test_prebunking_cannot_help_in_the_base_model():
    def truthfulness(stop):
        campaigns = {"prebunk": {"fraction": 0.1, "belief": 0.4, "stop": stop}}
        scenario = {"ticks": 80, "conspirators": {"fraction": 0.12, "start": 31}, "campaigns": campaigns}
        return distsim.simulate(scenario).metrics["truthfulness"].to_numpy()[30:]

    harm = truthfulness(stop=0) - truthfulness(stop=30)
    assert harm.min() > 0 and harm.max() > 0.1


def bayes(log_private, log_likelihood):
    return log_private + log_likelihood


def weighted_mean(heard, weights, last_private):
    return (heard * weights.reshape(-1, 1)).sum(axis=0)


def test_a_users_rules_can_restate_the_built_in_ones():
    builtin = BASE | EVERYTHING | {"pooling": {"confirmation_scale": 0.8}, "graph": {"directed": True}}
    rules = {
        "learning": builtin["learning"] | {"rule": bayes},
        "pooling": builtin["pooling"] | {"rule": weighted_mean},
    }
    assert_matches_reference(builtin | rules, random_links(300, 2), expected_settings=builtin)


def stubborn(heard, weights, last_private):
    return 0.5 * last_private + 0.3 * weights[0] * heard[0] + (heard * weights.reshape(-1, 1)).sum(axis=0) / 5


@pytest.mark.parametrize("self_weight", [None, 0])
@pytest.mark.parametrize("scale", [None, 0.8])
def test_a_pooling_rule_applies_to_agents_who_hear_no_one(self_weight, scale):
    """Some have no links, and others only speakers who are removed."""
    graph = {"directed": True, "self_weight": self_weight}
    pooling = {"rule": stubborn, "confirmation_scale": scale}
    assert_matches_reference(
        BASE | VARIANTS["campaigns"] | {"graph": graph, "pooling": pooling}, random_links(200, 3, degree=1)
    )


@pytest.mark.parametrize("graph", [{"nodes": 40, "mean_degree": 0}, {"kind": "complete", "nodes": 40}])
def test_a_pooling_rule_applies_on_empty_and_complete_graphs(graph):
    assert_matches_reference(BASE | {"graph": graph, "pooling": {"rule": stubborn}})


def test_many_campaigns_match_the_reference():
    campaigns = {
        f"c{n}": {"fraction": 0.01, "hypothesis": 1 + n % 4, "start": 1 + n % 7, "stop": 9 + n % 11}
        | {"before": ["regular", "removed"][n % 2], "after": ["regular", "removed"][n // 2 % 2]}
        for n in range(40)
    }
    assert_matches_reference(BASE | VARIANTS["changing truth"] | {"campaigns": campaigns})


def test_campaigns_share_one_ranking(monkeypatch):
    asked = []
    for name, ranking in dict(roles._RANKINGS).items():
        monkeypatch.setitem(roles._RANKINGS, name, lambda *given, r=ranking: asked.append(r) or r(*given))

    def members(campaigns):
        scenario = {"ticks": 1, "graph.directed": True, "campaigns": campaigns}
        return set(
            distsim.simulate(scenario, graph=random_links(400, 1)).agents.drop_nulls("campaign")["node"]
        )

    apart = {f"c{n}": {"fraction": 0.01, "placement": "pagerank"} for n in range(10)}
    assert members(apart) == members({"all": {"fraction": 0.1, "placement": "pagerank"}})
    assert len(asked) == 2
    members(apart | {f"d{n}": {"fraction": 0.01, "placement": "degree"} for n in range(10)})
    assert len(asked) == 4


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (lambda private, likelihood: private + likelihood[9], "raised an error"),
        (lambda private, likelihood: np.log(private), "finite log-belief"),
        (lambda private, likelihood: 1.0, "1-D array"),
        (lambda private: private, "cannot compile"),
    ],
)
def test_a_broken_rule_is_an_error(rule, message):
    with pytest.raises(InputError, match=message):
        distsim.simulate({"ticks": 2, "learning": {"rule": rule}})
