"""What the stages give a user's rule, and what they take from it, on one block of agents."""

import ctypes
import math
from datetime import date

import numpy as np
import polars as pl
import pytest
from scipy import stats

from distsim import InputError
from distsim.compiled.records import Record
from distsim.engine.aggregation.user_pooling import user_pooling
from distsim.models.block import BLOCK, padded
from distsim.models.user_rules import user_update
from distsim.scenarios.attributes import Attributes

ROWS = 500
NUMBERS = np.arange(ROWS, dtype=np.uint32) * 3
PEOPLE = pl.DataFrame(
    {
        "age": pl.Series(np.arange(ROWS) - 9, dtype=pl.Int16),
        "trust": [None, *np.linspace(0, 1, ROWS - 1)],
        "is_new": np.arange(ROWS) % 3 == 0,
        "party": ["red", "grün", "青", "🟢 green", None] * (ROWS // 5),
        "size": [None, *range(ROWS - 1)],
        "joined": [date(2020, 1, 1)] * ROWS,
    }
)


def run(stage, planes, voices=None, first=0, tick=6, seed=1):
    values = {
        name: np.zeros([1] * kind.ndim, str(kind.dtype)) if hasattr(kind, "ndim") else 0
        for name, kind in BLOCK.fields.items()
    }
    values |= dict(zip(("heard", "voice", "signal"), planes, strict=True))
    values |= {"first": first, "size": ROWS - first, "tick": tick, "seed": seed, "agents": NUMBERS}
    block = Record(BLOCK, values if voices is None else values | {"voices": voices})
    call = ctypes.CFUNCTYPE(ctypes.c_uint8, ctypes.c_void_p, ctypes.c_void_p)(stage.code.address)
    assert call(stage.parameters.address, block.address)


def random_planes(hypotheses):
    rng = np.random.default_rng(hypotheses)
    shape = 3, hypotheses, padded(ROWS)
    return (rng.normal(size=shape) * 10 ** rng.uniform(-2, 3, shape[-1])).astype(np.float32)


def updated(rule, people=PEOPLE, **block):
    """What a rule of four hypotheses returns, less its first item."""
    planes = random_planes(4)
    run(user_update(rule, 4, Attributes(people), 1.0, 1.0), planes, **block)
    return (planes[1, 1:] - planes[1, 0])[:, : ROWS - block.get("first", 0)]


def normalised(column, exponent):
    shifted = exponent * (column.astype(float) - column.max())
    return shifted - math.log(np.cumsum([math.exp(value) for value in shifted])[-1])


@pytest.mark.parametrize("hypotheses", [2, 4, 7, 65])
def test_an_update_has_the_bits_of_scalar_arithmetic(hypotheses):
    def last_bits(log_private, log_likelihood):
        return (log_private.view(np.int64) % 1024) * 1024.0 + log_likelihood.view(np.int64) % 1024

    planes, memory = random_planes(hypotheses), np.linspace(0, 1, ROWS)
    planes[0, :, 17] = np.nan
    run(user_update(last_bits, hypotheses, Attributes(), 0.7, memory), planes)
    heard, voice, signal = planes.transpose(0, 2, 1)
    for row in range(ROWS):
        expected = last_bits(normalised(heard[row], memory[row]), normalised(signal[row], 0.7))
        np.testing.assert_array_equal(voice[row], 0 if row == 17 else expected - expected.max())


def test_a_rule_reads_the_tick_the_number_and_the_columns():
    def numbers(p, l, agent, zero=0.0):  # noqa: E741
        return np.array(
            [zero, agent.tick * 2000 + agent.number, agent.age * agent.is_new, p.size * agent.trust]
        )

    first, second, third = updated(numbers, first=100)
    np.testing.assert_array_equal(first, 7 * 2000 + NUMBERS[100:])
    np.testing.assert_array_equal(second, (PEOPLE["age"] * PEOPLE["is_new"])[100:])
    np.testing.assert_allclose(third, 4 * PEOPLE["trust"][100:], atol=2e-3)


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
def test_a_rule_reads_text_and_gaps(dtype):
    def texts(p, _, agent):
        code = {"red": 1, "grün": 2, "青": 3, "🟢 green": 4, "": 5}[agent.party]
        return np.array([0.0, code, agent.party in ("red", "青"), np.isnan(agent.trust)])

    codes, is_among, is_missing = updated(texts, PEOPLE.cast({"party": dtype}))
    np.testing.assert_array_equal(codes, np.arange(ROWS) % 5 + 1)
    np.testing.assert_array_equal(is_among, np.isin(codes, [1, 3]))
    np.testing.assert_array_equal(is_missing, np.arange(ROWS) == 0)


def draws(p, _, agent):
    return np.array([0, agent.uniform(), agent.uniform(), agent.normal()])


def test_draws_are_independent_and_depend_only_on_seed_tick_agent_and_turn():
    runs = [updated(draws, seed=seed, tick=tick) for seed in range(3) for tick in range(4)]
    first, second, normal = np.concatenate(runs, axis=1)
    for drawn, law in (first, "uniform"), (second, "uniform"), (normal, "norm"):
        assert stats.kstest(drawn, law).pvalue > 0.001
    assert np.abs(np.corrcoef(np.concatenate(runs)) - np.eye(36)).max() < 0.2
    np.testing.assert_array_equal(updated(draws, seed=2, tick=3, first=37), runs[-1][:, 37:])


def test_a_pooling_rule_has_its_agent_its_own_stream_and_settings_by_row():
    def pooling(heard, weights, last, agent):
        return np.array([0, agent.uniform(), weights[0], agent.tick + agent.is_new])

    odds, nothing = np.linspace(0, 3, ROWS), np.zeros(0, np.float32)
    links = {"starts": np.arange(ROWS + 1), "slots": np.zeros(ROWS, np.uint32), "self_odds": odds}
    links |= {"weights": nothing, "loop_weights": nothing, "sharpness": np.zeros(1)}
    voices = np.zeros((2, 4 * ROWS), np.float32)
    stage = user_pooling(pooling, 4, Attributes(PEOPLE), links | {"last_private": voices[0].copy()})
    run(stage, random_planes(4), voices, tick=7)
    pooled = voices[0].reshape(ROWS, 4).T
    drawn, own_weight, marks = pooled[1:] - pooled[0]
    assert abs(np.corrcoef(drawn, updated(draws, tick=6)[0])[0, 1]) < 0.2
    np.testing.assert_allclose(own_weight, odds / (1 + odds), atol=1e-6)
    np.testing.assert_array_equal(marks, 7 + PEOPLE["is_new"].to_numpy())


def set_age(p, _, agent):
    agent.age = 1
    return p


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (lambda p, _, agent: p * agent.trsut, "agent.trsut, .* Did you mean 'trust'"),
        (lambda p, _, agent: p * agent.random(), "Choose from: tick, number, uniform, normal, age"),
        (lambda p, _, agent: p * agent.size, "some agents have no value"),
        (lambda p, _, agent: p * agent.joined, "holds Date"),
        (lambda p, _, agent: p * np.random.rand(), r"agent.uniform\(\)"),
        (lambda p, _, agent, other: p, "cannot compile"),
        (set_age, "sets agent.age"),
    ],
)
def test_a_mistake_with_the_agent_is_explained(rule, message):
    with pytest.raises(InputError, match=message):
        updated(rule)


def test_a_column_may_not_hide_behind_a_built_in_name():
    with pytest.raises(InputError, match="Rename the column"):
        updated(lambda p, _, agent: p * agent.number, PEOPLE.rename({"age": "number"}))
