"""Random combinations of every setting: against the reference, on partitions, in sweeps and in hand."""

import numpy as np
import pytest
from polars.testing import assert_frame_equal

import distsim
from tests.models.cases import (
    GROUPS,
    PARAMETERS,
    assert_agents_agree,
    assert_agrees,
    random_case,
    simulated_like_the_reference,
)
from tests.models.reference import MODELS


def assert_same_bits(first, second):
    for name in "metrics", "agents", "final_links":
        assert_frame_equal(getattr(first, name), getattr(second, name), check_exact=True)
    assert first.summary["initial"] == second.summary["initial"]


@pytest.mark.parametrize("seed", range(30))
@pytest.mark.parametrize("name", MODELS)
def test_a_run_agrees_with_the_reference(name, seed):
    simulated_like_the_reference(random_case(name, seed))


@pytest.mark.parametrize("seed", range(100, 112))
@pytest.mark.parametrize("name", PARAMETERS)
def test_partitions_give_the_same_bits(partitioned, name, seed):
    case = random_case(name, seed)
    case.settings["graph.partitioner"] = "metis" if seed % 3 == 0 else "ranges"
    assert_same_bits(
        distsim.simulate(**case.arguments), partitioned(**case.arguments, partitions=2 + seed % 2)
    )


@pytest.mark.parametrize("seed", range(200, 210))
@pytest.mark.parametrize("name", MODELS)
def test_removing_restoring_and_forking_agree_with_the_reference(partitioned, name, seed):
    case, rng = random_case(name, seed), np.random.default_rng(seed)
    run = distsim.start(**case.arguments, partitions=1 + seed % 3)
    reference = case.reference(run.agents)
    regular = [agent for agent in reference.agents if reference.roles[agent] is None]
    for _ in range(4):
        removed, restored = (rng.choice(regular[3:], size, replace=False).tolist() for size in (3, 6))
        reference.removed = (reference.removed | set(removed)) - set(restored)
        ticks = int(rng.integers(1, 4))
        run = run.remove(removed).restore(restored).fork().advance(ticks)
        assert_agents_agree(run.agents, reference.advance(ticks))
    assert_agrees(run.result(), reference)


@pytest.mark.parametrize("seed", range(250, 256))
@pytest.mark.parametrize("name", MODELS)
def test_edited_links_agree_with_the_reference(partitioned, name, seed):
    case, rng = random_case(name, seed), np.random.default_rng(seed)
    run = distsim.start(**case.arguments, partitions=1 + seed % 3)
    reference = case.reference(run.agents)
    for _ in range(3):
        added, removed = ([rng.choice(17, 2, replace=False).tolist() for _ in range(20)] for _ in range(2))
        run.advance(2).add_links([(*pair, 1.5) for pair in added]).remove_links(removed)
        reference.advance(2).edit(added, 1.5, removed)
    assert_agrees(run.advance(2).result(), reference.advance(2))


@pytest.mark.parametrize("seed", range(300, 306))
@pytest.mark.parametrize("name", PARAMETERS)
def test_each_run_of_a_sweep_is_a_simulation(tmp_path, name, seed):
    scenario, graph, agents = random_case(name, seed).arguments.values()
    scenario["record.final_links"] = False
    if seed % 2:  # listed members are placed once for all runs
        for first, group in enumerate(GROUPS):
            if scenario.pop(f"{group}.fraction", None):
                scenario[f"{group}.nodes"] = [first, first + 7]
    if agents is not None:
        scenario["agents.path"] = str(tmp_path / "agents.parquet")
        agents.write_parquet(scenario["agents.path"])
    runs = distsim.sweep(scenario | {"sweep.replicates": 3}, graph=graph, threads=1).runs
    for row in runs.iter_rows(named=True):
        summary = distsim.simulate(scenario | {"seed": row["seed"]}, graph=graph).summary
        assert row["truthfulness"] == pytest.approx(summary["truthfulness"], abs=1e-12)
