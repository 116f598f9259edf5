"""The route through memory, threads and partitions cannot change a bit of any model."""

from functools import partial

import numpy as np
import polars as pl
import pytest
import scipy.sparse as sp

import distsim
from distsim.engine.aggregation import routes
from distsim.engine.aggregation.routes import Route
from distsim.errors import InputError
from distsim.models import Mean, Opinions, rule
from tests.engine.comparing import assert_identical
from tests.models.cases import random_case, simulated_like_the_reference
from tests.models.reference import CONTAGIONS

NODES = 20_000
SORTED = [Route.CACHE_BLOCKED, Route.PROPAGATION_BLOCKED]
MODELS = {
    "friedkin-johnsen": ({"name": "friedkin-johnsen", "stubbornness": "x"}, SORTED),
    "threshold": ({"name": "threshold"}, [*SORTED, Route.PUSHED]),
    "bounded-confidence": ({"name": "bounded-confidence", "radius": "x"}, SORTED),
    "voter": ({"name": "voter"}, []),
    "independent cascade": ({"name": "cascade", "transmission": "x"}, [Route.PUSHED]),
    "sir": ({"name": "cascade", "transmission": "x", "recovery": 0.2}, [Route.PUSHED]),
}


@pytest.fixture
def take(monkeypatch):
    """Makes every run take a route, in pieces as small as those of a large graph are beside it."""
    small = {
        "aggregation.cache_blocking.ROW_BLOCK_SUMS": 900,
        "aggregation.propagation_blocking._CACHED_BYTES": 4096,
        "aggregation.propagation_blocking.buffer_rows": lambda *_: 30_000,
        "step._LEAST_WORK_PER_THREAD": 1000,
    }
    for name, value in small.items():
        monkeypatch.setattr(f"distsim.engine.{name}", value)

    def choose(route, starts, halo, width, may_sort, may_push):
        is_allowed = may_push if route == Route.PUSHED else may_sort or route not in SORTED
        return route if is_allowed else Route.PREFETCHED

    return lambda route: monkeypatch.setattr(routes, "choose_route", partial(choose, route))


def links_with_hubs(is_weighted):
    rng = np.random.default_rng(1)
    ends = (rng.random((2, 5 * NODES)) ** 3 * NODES).astype(int)
    ends = np.hstack([ends, NODES - 1 - ends])
    links = sp.csr_array((rng.uniform(0.1, 3, 10 * NODES), ends), shape=(NODES, NODES))
    return links if is_weighted else links > 0


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("name", MODELS)
def test_every_route_gives_the_same_bits(partitioned, take, name, is_weighted):
    model, others = MODELS[name]
    scenario = {"model": model, "ticks": 12, "graph.directed": True, "conspirators.fraction": 0.02}
    scenario |= {"bots.fraction": 0.02, "debunkers": {"fraction": 0.05, "start": 3, "stop": 5}}
    scenario |= {"agents.activity": 0.9} if is_weighted else {}
    table = pl.DataFrame({"node": range(NODES), "x": np.random.default_rng(1).random(NODES) / 3})
    given = {"graph": links_with_hubs(is_weighted), "agents": table}

    def interrupted(**where):
        run = distsim.start(scenario, **given, **where).advance(3).remove(range(0, NODES, 7)).advance(2)
        run = run.fork().add_links([(NODES // 2, 1), (3, NODES // 3)]).advance(1).restore(range(0, NODES, 14))
        return run.advance().result()

    take(Route.CACHED)
    expected, expected_in_hand = distsim.simulate(scenario, **given, threads=1), interrupted(threads=1)
    assert expected.metrics["truthfulness"].n_unique() > 8
    for route in Route.PREFETCHED, *others:
        take(route)
        for where in {"threads": 1}, {"threads": 3}, {"partitions": 3}:
            assert_identical(expected, partitioned(scenario, **given, **where))
            assert_identical(expected_in_hand, interrupted(**where))


@pytest.mark.parametrize("seed", range(400, 420))
@pytest.mark.parametrize("name", CONTAGIONS)
def test_pushing_agrees_with_the_reference(partitioned, take, name, seed):
    case = random_case(name, seed)
    for key in "rewiring.fraction", "unfollowing.rate":
        case.settings.pop(key, None)
    take(Route.PUSHED)
    simulated_like_the_reference(case, lambda **given: partitioned(**given, partitions=1 + seed % 3))


@pytest.mark.parametrize("model", [{"name": "threshold"}, {"name": "cascade", "recovery": 0.3}])
def test_a_sweep_pushes_along_each_runs_own_graph(take, model):
    study = {"model": model, "ticks": 12, "conspirators.fraction": 0.03, "sweep.replicates": 4}
    pushed = distsim.sweep(study, threads=1).runs
    take(Route.CACHED)
    assert pushed["truthfulness"].n_unique() == 4 and pushed.equals(distsim.sweep(study, threads=1).runs)


class FalselyBinary(Opinions):
    pooling = Mean(own_voice=False, is_binary=True)

    @rule
    def update(me):
        me.opinion = me.heard


def test_voices_that_are_not_binary_as_declared_are_refused():
    with pytest.raises(InputError, match="neither 0 nor 1"):
        distsim.simulate({"model.name": FalselyBinary})
