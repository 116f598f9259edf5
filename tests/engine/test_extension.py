"""More ticks into a folder give the bits of one long run."""

import shutil
from itertools import count

import pytest

import distsim
from distsim import InputError
from tests.engine.comparing import assert_identical
from tests.engine.faults import CASES, crashing_after, killed_at, remove_one, ticks_computed
from tests.jobs.comparing import contents, flip_a_bit, lose

RICH = CASES["social-learning, moving"]


@pytest.mark.parametrize("name", CASES)
def test_a_finished_run_is_extended_and_a_stopped_extension_resumes(partitioned, tmp_path, name):
    """At the first end the policy acts, a snapshot is taken and a campaign joins; at the second, none."""
    distsim.simulate(CASES[name] | {"ticks": 12}, out=tmp_path)
    assert partitioned(CASES[name] | {"ticks": 17}, out=tmp_path, partitions=3).summary["resumed_from"] == 12
    with crashing_after(22):
        distsim.simulate(CASES[name] | {"ticks": 24}, out=tmp_path, checkpoint_every=7)
    assert distsim.load(tmp_path).settings["ticks"] == 17
    with ticks_computed() as ticks:
        extended = distsim.simulate(CASES[name] | {"ticks": 26}, out=tmp_path)
    assert min(ticks) > 21 and extended.summary["resumed_from"] == 21
    whole = distsim.simulate(CASES[name] | {"ticks": 26})
    assert_identical(whole, distsim.load(tmp_path))
    for fact in "initial", "roles", "links", "notes", "truthfulness", "polarisation":
        assert extended.summary[fact] == whole.summary[fact]
    assert not {"checkpoints", ".next"} & {path.name for path in tmp_path.iterdir()}


def test_an_extension_on_a_disk_or_in_s3(out):
    scenario = {"graph.nodes": 30, "record.snapshot_every": 4}
    for ticks in 5, 9:
        result = distsim.simulate(scenario | {"ticks": ticks}, out=out)
    assert result.summary["resumed_from"] == 5
    assert_identical(distsim.simulate(scenario | {"ticks": 9}), distsim.load(out))


def test_an_unfinished_run_is_extended(tmp_path):
    with crashing_after(8):
        distsim.simulate(RICH | {"ticks": 10}, out=tmp_path, checkpoint_every=3)
    with pytest.raises(InputError, match="ticks is 10 there and 9 here"):
        distsim.simulate(RICH | {"ticks": 9}, out=tmp_path)
    extended = distsim.simulate(RICH | {"ticks": 15}, out=tmp_path)
    assert extended.summary["resumed_from"] == 6
    assert_identical(distsim.simulate(RICH | {"ticks": 15}), extended)


@pytest.mark.parametrize("other", [{"ticks": 7}, {"ticks": 9, "seed": 2}])
def test_fewer_ticks_or_any_other_change_is_refused(tmp_path, other):
    distsim.simulate(RICH | {"ticks": 8}, out=tmp_path)
    before = contents(tmp_path)
    with pytest.raises(InputError, match="holds another job"):
        distsim.simulate(RICH | other, out=tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("damage", [flip_a_bit, lose])
@pytest.mark.parametrize("file", ["state/manifest", "state/measures.npz", "state/agents-*", "shares/*"])
def test_a_damaged_result_is_extended_from_the_start(tmp_path, file, damage):
    distsim.simulate(RICH | {"ticks": 5}, out=tmp_path)
    damage(next(tmp_path.glob(file)))
    with pytest.raises(InputError, match="not whole"):
        distsim.load(tmp_path)
    extended = distsim.simulate(RICH | {"ticks": 9}, out=tmp_path)
    assert extended.summary["resumed_from"] == 0
    assert_identical(distsim.simulate(RICH | {"ticks": 9}), extended)


@pytest.mark.parametrize("name", ["social-learning, still", "social-learning, policy"])
def test_lost_agents_are_rebuilt_beside_a_sound_state(tmp_path, name):
    distsim.simulate(scenario := CASES[name] | {"ticks": 6}, out=tmp_path)
    lose(next(tmp_path.glob("agents/*")))
    assert_identical(distsim.simulate(scenario), distsim.simulate(scenario, out=tmp_path))


def test_without_checkpoints_no_state_is_kept_and_the_run_starts_again(tmp_path):
    distsim.simulate(RICH | {"ticks": 5}, out=tmp_path, checkpoint_every=0)
    assert not (tmp_path / "state").exists()
    assert_identical(
        distsim.simulate(RICH | {"ticks": 9}), distsim.simulate(RICH | {"ticks": 9}, out=tmp_path)
    )


def test_a_policy_that_knows_the_last_tick_is_extended_from_the_start(tmp_path):
    def at_the_end(run):
        if run.tick == run.scenario.ticks - 1:
            run.remove([7])

    for ticks in 4, 8:
        scenario = CASES["voter, still"] | {"policy.rule": at_the_end, "policy.every": 1, "ticks": ticks}
        assert_identical(distsim.simulate(scenario), distsim.simulate(scenario, out=tmp_path))


def test_a_kill_at_any_step_leaves_one_whole_result(tmp_path):
    scenario = {"graph.nodes": 30, "record.snapshot_every": 3, "policy": {"rule": remove_one, "every": 2}}
    expected = {ticks: distsim.simulate(scenario | {"ticks": ticks}) for ticks in (4, 7)}
    distsim.simulate(scenario | {"ticks": 4}, out=tmp_path / "short")
    seen = set()
    for step in count():
        out = shutil.copytree(tmp_path / "short", tmp_path / str(step))

        def extend(out=out):
            return distsim.simulate(scenario | {"ticks": 7}, out=out, checkpoint_every=6)

        if not killed_at(step, extend):
            break
        seen.add(ticks := distsim.load(out).settings["ticks"])
        assert_identical(expected[ticks], distsim.load(out))
        assert extend().summary["resumed_from"] >= 4
        assert_identical(expected[7], distsim.load(out))
    assert seen == {4, 7}
