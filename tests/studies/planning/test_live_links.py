"""Samples of a cascade against its exact Markov chain, and picks against every possible choice."""

from collections import defaultdict
from itertools import combinations, product

import numpy as np
import pytest

from distsim.graphs.building import from_arcs
from distsim.studies.planning.cascade import choosing
from distsim.studies.planning.cascade.choosing import BlockerSearch
from distsim.studies.planning.cascade.sampling import CascadeSampler

UNTOUCHED, SPREADING, DONE = range(3)


def sampler(links, seeds, transmission=1.0, recovery=1.0, ticks=1000, immune=(), threads=1, nodes=None):
    """`links` run from speaker to listener. `seeds` may give each one's first tick."""
    nodes = nodes or int(np.max(links)) + 1
    first_ticks = np.zeros(nodes, int)
    first_ticks[list(seeds)] = list(seeds.values()) if isinstance(seeds, dict) else 1
    is_regular = (first_ticks == 0) & ~np.isin(range(nodes), immune)
    listeners = from_arcs(nodes, *np.transpose(links), both_ways=False)
    return CascadeSampler(
        listeners, transmission, recovery, first_ticks, is_regular, ticks, np.uint64(7), threads
    )


def random_links(seed, nodes, count):
    ends = np.random.default_rng(seed).integers(nodes, size=(count, 2)).tolist()
    return sorted({(speaker, listener) for speaker, listener in ends if speaker != listener})


def exact_exposure(links, seeds, transmission, recovery, ticks, immune):
    """The chance of every state of all agents, tick by tick."""
    nodes = len(transmission)
    chances, touched = {(UNTOUCHED,) * nodes: 1.0}, []
    for tick in range(1, ticks + 1):
        following = defaultdict(float)
        for before, chance in chances.items():
            state, options = [SPREADING if seeds.get(a) == tick else s for a, s in enumerate(before)], []
            for agent, own in enumerate(state):
                heard = [1 - transmission[s] for s, to in links if to == agent and state[s] == SPREADING]
                step = recovery[agent] * (own == SPREADING)
                if own == UNTOUCHED and agent not in (*seeds, *immune):
                    step = 1 - np.prod(heard)
                options.append([(to, p) for to, p in ((own, 1 - step), (own + 1, step)) if p])
            for outcome in product(*options):
                after, factors = zip(*outcome, strict=True)
                following[after] += chance * np.prod(factors)
        chances = following
        touched.append(sum(chance * (np.array(state) > 0) for state, chance in chances.items()))
    return np.mean(touched[-max(1, ticks // 5) :], axis=0) * ~np.isin(range(nodes), list(seeds))


@pytest.mark.parametrize(("seed", "ticks"), [(0, 2), (1, 4), (2, 10), (5, 15), (4, 10)])
def test_exposure_is_that_of_the_exact_chain(seed, ticks):
    random, links = np.random.default_rng(seed), random_links(seed, 7, 22)
    transmission, recovery = random.choice([0, 0.15, 0.3, 0.6, 1], 7), random.choice([0, 0.3, 0.5, 1], 7)
    transmission[0], recovery[0], seeds = 0.2, 0.3, {0: 1, 1: 3}
    found = sampler(links, seeds, transmission, recovery, ticks, [6], nodes=7).exposure([], range(100_000))
    expected = exact_exposure(links, seeds, transmission, recovery, ticks, [6])
    assert expected.any() and found == pytest.approx(expected, abs=0.006)


def test_a_speakers_links_share_its_duration():
    """Two of a speaker's listeners are both converted more often than independent links would have it."""
    transmission = np.array([0.2, 1, 1, 0])
    either = sampler([(0, 1), (0, 2), (1, 3), (2, 3)], [0], transmission, 0.2).exposure([], range(100_000))[3]
    one, both = 0.2 / (1 - 0.8 * 0.8), 1 - 0.8**2
    assert either == pytest.approx(both / (1 - (1 - both) * 0.8), abs=0.006)
    assert either < 1 - (1 - one) ** 2 - 0.05


@pytest.mark.parametrize("seed", range(12))
def test_an_agent_dominates_those_whom_picking_it_saves(seed):
    given = sampler(random_links(seed, 40, 60 + 10 * seed), range(3), 0.5, 0.5 + seed % 2 / 2, nodes=40)
    means = given.means([5], samples := range(20))
    for agent in range(40):
        saved = means.exposure - given.exposure([5, agent], samples)
        assert means.dominated[agent] == pytest.approx(np.delete(saved, agent).sum(), abs=1e-9)
    assert means.carried[:3].sum() == pytest.approx(means.exposure.sum())
    assert (means.carried >= means.dominated - 1e-6).all()


@pytest.fixture
def few_passes(monkeypatch):
    """Too few to try every choice."""
    monkeypatch.setattr(choosing, "_VISITS", 6e6)


@pytest.mark.parametrize("removing", [False, True])
@pytest.mark.parametrize(("seed", "recovery", "ticks"), [(0, 1, 99), (1, 0.5, 99), (2, 0, 4), (3, 0.3, 6)])
def test_three_picks_come_close_to_the_best_three(few_passes, seed, recovery, ticks, removing):
    seeds = range(9 if removing else 3)
    given = sampler(random_links(seed, 16, 45), seeds, 0.35, recovery, ticks, nodes=16)
    candidates, samples = np.array(seeds if removing else range(3, 16)), range(10**6, 10**6 + 1500)
    before = given.exposure([], samples)

    def gain(picks):
        return np.delete(before - given.exposure(picks, samples), picks).sum()

    best = max(gain(list(picks)) for picks in combinations(candidates, 3))
    assert gain(BlockerSearch(given).choose(candidates, 3)) >= 0.95 * best > 0


def behind(gates, first, count):
    return [(gate, agent) for gate in gates for agent in range(first, first + count)]


def test_picks_that_save_only_together_beat_one_that_saves_alone(few_passes):
    ring = behind([0], 1, 30)
    links = [*ring, *behind(range(1, 30), 40, 3), *behind([40, 41, 42], 50, 60), *behind([30], 110, 12)]
    given = sampler(links, [0])
    assert sorted(BlockerSearch(given).choose(np.arange(1, 122), 3)) == [40, 41, 42]
    assert BlockerSearch(given).choose(np.arange(1, 122), 1) == [30]


def test_seeds_that_share_an_audience_are_removed_together(few_passes):
    links = [
        *behind([0, 1, 2], 20, 60),
        *(link for seed in range(3, 20) for link in behind([seed], 30 * seed, 8)),
    ]
    assert sorted(BlockerSearch(sampler(links, range(20))).choose(np.arange(20), 3)) == [0, 1, 2]


def test_a_few_seeds_are_ringed_in(few_passes):
    links = random_links(1, 3000, 30_000)
    given, ring = sampler(links, range(3), 0.2), {to for speaker, to in links if speaker < 3 <= to}
    assert set(BlockerSearch(given).choose(np.arange(3, 3000), len(ring))) == ring


def test_the_mean_field_is_exact_on_a_tree():
    links, transmission = [(agent // 3, agent) for agent in range(1, 40)], np.linspace(0.8, 0.3, 40)
    given = sampler(links, [0], transmission, 0.6)
    assert given.mean_field_gains([2]) == pytest.approx(given.means([2], range(50_000)).dominated, 0.02, 0.02)


def test_any_threads_give_the_same_bits(few_passes):
    def plan(threads):
        search = BlockerSearch(sampler(random_links(1, 500, 3000), range(10), 0.2, 0.6, 12, threads=threads))
        return search.choose(np.arange(10, 500), 8), [column.tobytes() for column in search.baseline[:3]]

    assert plan(1) == plan(3)
