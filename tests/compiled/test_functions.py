import numpy as np
import pytest
from numba import njit
from scipy import stats

from distsim.compiled.functions import exp, log, normal, unit_interval
from distsim.compiled.memory import load, store
from distsim.compiled.random import Stream, bits, stream_key, subkey
from distsim.compiled.vectors import LANES

AGENTS = 2**17
LIMIT = 4.5  # standard errors


@njit
def exps_and_logs(values):
    exps, logs = np.empty_like(values), np.empty_like(values)
    for at in range(0, len(values), LANES):
        store(exps, at, exp(load(values, at, LANES)))
        store(logs, at, log(load(exps, at, LANES)))
    return exps, logs


@njit
def _variates(key, tick, agents):
    uniforms, normals = np.empty(len(agents), np.float32), np.empty(len(agents), np.float32)
    for at in range(0, len(agents), LANES):
        random = bits(subkey(key, tick), load(agents, at, LANES))
        store(uniforms, at, unit_interval(random))
        store(normals, at, normal(random))
    return uniforms, normals


def variates(seed=1, stream=Stream.SIGNAL, tick=1, agents=AGENTS):
    return _variates(stream_key(seed, stream), tick, np.arange(agents, dtype=np.uint64))


def assert_independent(first, second):
    for transform in np.positive, np.square:
        assert abs(np.corrcoef(transform(first), transform(second))[0, 1]) < LIMIT / np.sqrt(len(first))
    cells = np.histogram2d(stats.norm.cdf(first), stats.norm.cdf(second), 12, [(0, 1)] * 2)[0]
    assert stats.chisquare(cells.ravel()).pvalue > 1e-4


def test_exp_and_log_are_nearly_exact():
    values = np.linspace(-20, 20, AGENTS, dtype=np.float32)
    exps, logs = exps_and_logs(values)
    np.testing.assert_allclose(exps, np.exp(values.astype(np.float64)), rtol=4e-7)
    np.testing.assert_allclose(logs, np.log(exps.astype(np.float64)), rtol=3e-7, atol=1e-9)


def test_variates_have_their_distributions_tails_included():
    uniforms, normals = variates(agents=2**21)
    assert stats.kstest(uniforms, "uniform").pvalue > 1e-3
    assert stats.kstest(normals, "norm").pvalue > 1e-3
    assert stats.binomtest(int((np.abs(normals) > 4).sum()), len(normals), 2 * stats.norm.sf(4)).pvalue > 1e-3


@pytest.mark.parametrize("lag", [1, 2, 16, 512, 65_536])
def test_agents_are_independent(lag):
    normals = variates()[1]
    assert_independent(normals[:-lag], normals[lag:])


@pytest.mark.parametrize(
    "other", [{"tick": 2}, {"seed": 0}, {"seed": 2}, {"seed": 2, "tick": 0}, {"stream": Stream.BOTS}]
)
def test_ticks_seeds_and_streams_are_independent(other):
    first, second = variates()[1], variates(**other)[1]
    assert_independent(first, second)
    assert_independent(first[1:], second[:-1])
    assert_independent(first[:-1], second[1:])


@pytest.mark.parametrize("axis", ["tick", "seed"])
def test_one_agent_is_normal_and_independent_along_ticks_and_seeds(axis):
    series = np.array([variates(agents=LANES, **{axis: step})[1][3] for step in range(20_000)])
    assert stats.kstest(series, "norm").pvalue > 1e-3
    assert_independent(series[:-1], series[1:])
