"""`start(out=...)`: a script that is run again ends as it would have, and computes little twice."""

import random
import re
from contextlib import suppress
from html import unescape
from itertools import count

import polars as pl
import pytest

import distsim
from distsim import InputError
from tests.engine.comparing import assert_identical
from tests.engine.faults import CASES, NODES, crashing_after, killed_at, moderate, ticks_computed
from tests.jobs.comparing import contents, flip_a_bit

RICH = CASES["social-learning, moving"]


def fixed_plan(run, suspects=(5, 6)):
    run.advance(6).remove(suspects).add_links([(1, 230, 2.0), (230, 1, 0.5)])
    run.advance(5).restore(pl.Series(suspects[:1])).assign([9], "bots")
    return run.advance(9).result()


def in_memory(scenario, script, *given):
    return script(distsim.start(scenario), *given)


def test_a_result_is_an_ordinary_folder_that_a_longer_one_replaces(out):
    scenario = {"graph.nodes": 30, "record.snapshot_every": 4}
    run, twin = distsim.start(scenario, out=out), distsim.start(scenario)
    for step in lambda r: r.advance(5), lambda r: r.remove([5]), lambda r: r, lambda r: r.advance(4):
        result = step(run).result()
        assert_identical(step(twin).result(), distsim.load(out))
        assert result.settings == twin.result().settings
        assert run.agents.equals(twin.agents)
    assert not result.folder.exists("checkpoints") and not result.folder.exists(".next")


def test_the_first_result_clears_the_checkpoints(out):
    result = distsim.start({"graph.nodes": 30}, out=out, checkpoint_every=2).advance(5).result()
    assert not result.folder.names("checkpoints")


def test_simulate_and_start_do_not_take_each_others_folders(tmp_path):
    distsim.start(RICH, out=tmp_path / "held").advance(4).remove([5]).advance(1).result()
    distsim.simulate(RICH | {"ticks": 5}, out=tmp_path / "simulated")
    before = contents(tmp_path)
    for ticks in 5, 6:
        with pytest.raises(InputError, match=r"a script made it with distsim\.start"):
            distsim.simulate(RICH | {"ticks": ticks}, out=tmp_path / "held")
    with pytest.raises(InputError, match="simulate made it"):
        distsim.start(RICH, out=tmp_path / "simulated")
    with pytest.raises(InputError, match="seed is 1 there"):
        distsim.start(RICH | {"seed": 2}, out=tmp_path / "held")
    assert contents(tmp_path) == before


def test_the_report_says_how_to_repeat_the_script():
    result = in_memory(RICH, fixed_plan)
    (code,) = re.findall(r"<pre>(run = distsim\.start.*?)</pre>", distsim.report(result).html, re.DOTALL)
    given = {"IDS_1": [6, 5], "PAIRS_2": [(1, 230, 2.0), (230, 1, 0.5)], "IDS_3": [5], "IDS_4": [9]}
    exec(unescape(code), names := given | {"GROUP_4": "bots", "distsim": distsim})
    assert_identical(result, names["run"].result())
    assert names["run"].result().settings["interventions"] == result.settings["interventions"]


@pytest.mark.parametrize("name", ["social-learning, moving", "cascade, still", "voter, policy"])
def test_a_killed_script_skips_what_it_had_computed(partitioned, tmp_path, name):
    with crashing_after(17):
        fixed_plan(distsim.start(CASES[name], out=tmp_path, checkpoint_every=4, partitions=2))
    with ticks_computed() as ticks:
        result = fixed_plan(distsim.start(CASES[name], out=tmp_path))
    assert min(ticks) > 16
    assert_identical(in_memory(CASES[name], fixed_plan), result)
    before = contents(tmp_path)
    with ticks_computed() as ticks:
        assert_identical(result, fixed_plan(distsim.start(CASES[name], out=tmp_path)))
    assert not ticks and contents(tmp_path) == before


def test_a_script_that_reacts_goes_on_from_the_ticks_that_it_looked_at(tmp_path):
    def script(run):
        for _ in range(5):
            moderate(run.advance(6))
        return run.result()

    with crashing_after(27):
        script(distsim.start(RICH, out=tmp_path, checkpoint_every=2))
    with ticks_computed() as ticks:
        result = script(distsim.start(RICH, out=tmp_path))
    assert ticks == [27, 28, 29, 30]
    assert_identical(in_memory(RICH, script), result)


def test_a_long_stretch_before_a_look_is_saved_without_being_asked(tmp_path, monkeypatch):
    monkeypatch.setattr("distsim.engine.checkpoints._SHORTEST_SECONDS_BEFORE_A_LOOK", 0)
    first = distsim.start(RICH, out=tmp_path).advance(9).agents
    with ticks_computed() as ticks:
        assert distsim.start(RICH, out=tmp_path).advance(9).agents.equals(first)
    assert not ticks


def test_another_script_shares_only_the_ticks_before_they_part(tmp_path):
    with crashing_after(8):
        fixed_plan(distsim.start(RICH, out=tmp_path, checkpoint_every=4))
    with ticks_computed() as ticks:
        result = fixed_plan(distsim.start(RICH, out=tmp_path), (5, 7))
    assert min(ticks) == 5
    assert_identical(in_memory(RICH, fixed_plan, (5, 7)), result)


def test_another_script_leaves_a_finished_result_and_can_keep_its_own(tmp_path):
    fixed_plan(distsim.start(RICH, out=tmp_path / "first"))
    before = contents(tmp_path / "first")
    with distsim.start(RICH, out=tmp_path / "first") as run:
        with pytest.raises(InputError, match=r"interventions differ.*result\(out="):
            fixed_plan(run, (5, 7))
        run.result(out=tmp_path / "second")
    assert contents(tmp_path / "first") == before
    assert_identical(in_memory(RICH, fixed_plan, (5, 7)), distsim.load(tmp_path / "second"))


def test_an_earlier_result_of_the_same_script_does_not_replace_the_later(tmp_path):
    for _ in range(2):
        run = distsim.start(RICH, out=tmp_path)
        assert_identical(distsim.simulate(RICH | {"ticks": 5}), run.advance(5).result())
        assert_identical(distsim.simulate(RICH | {"ticks": 9}), run.advance(4).result())
    assert_identical(distsim.simulate(RICH | {"ticks": 9}), distsim.load(tmp_path))


def test_a_fork_has_the_whole_past_and_a_folder_only_if_given_one(tmp_path):
    with distsim.start(RICH, out=tmp_path / "parent", checkpoint_every=2) as run:
        fork, twin = run.advance(5).fork().remove([5]), distsim.start(RICH).advance(5).remove([5])
        run.advance(4).result()
        assert fork.result().folder is None
        for _ in range(2):
            assert_identical(twin.advance(3).result(), fork.advance(3).result(out=tmp_path / "fork"))
    assert_identical(distsim.simulate(RICH | {"ticks": 9}), distsim.load(tmp_path / "parent"))


def test_a_fork_takes_no_damaged_tables(tmp_path):
    distsim.start(RICH, out=tmp_path, checkpoint_every=4).advance(9).close()
    flip_a_bit(next(tmp_path.glob("snapshots/*4-*")))
    fork = distsim.start(RICH, out=tmp_path).advance(5).fork()
    assert_identical(distsim.simulate(RICH | {"ticks": 5}), fork.result())


def test_two_runs_in_a_notebook_take_turns_with_one_folder(tmp_path):
    old = distsim.start(RICH, out=tmp_path, checkpoint_every=2).advance(5)
    new = distsim.start(RICH, out=tmp_path, checkpoint_every=2).advance(3).remove([5]).advance(4)
    assert_identical(distsim.simulate(RICH | {"ticks": 9}), old.advance(4).result())
    assert_identical(distsim.start(RICH).advance(3).remove([5]).advance(4).result(), new.fork().result())


def test_a_policy_that_the_script_changes_is_not_skipped(tmp_path):
    def script(out, target):
        targets = [20]
        scenario = CASES["voter, still"] | {"policy.rule": lambda run: run.remove(targets), "policy.every": 4}
        run = distsim.start(scenario, out=out, checkpoint_every=out and 3).advance(5)
        targets[0] = target
        return run.advance(5).agents

    for target in 20, 21, 22:
        assert script(tmp_path, target).equals(script(None, target))


def test_a_scripts_draws_do_not_depend_on_whether_the_policy_was_skipped(tmp_path):
    scenario = CASES["voter, policy"]
    distsim.start(scenario, out=tmp_path, checkpoint_every=4).advance(8)
    skipped, called = (distsim.start(scenario, out=out).advance(6) for out in (tmp_path, None))
    assert skipped.random.random() == called.random.random()


def test_a_signal_class_that_opens_files_is_trusted_only_within_one_run(tmp_path):
    (tmp_path / "strength").write_text("1")

    class FromFile:
        def log_likelihoods(self, agents, truth, draws):
            return draws.uniform()[:, None] * float((tmp_path / "strength").read_text()) * [[0, 0, 0, 1]]

    run = distsim.start({"graph.nodes": 30}, signals=FromFile(), out=tmp_path / "out")
    assert [run.advance(2).result().metrics.height for _ in range(2)] == [2, 4]
    (tmp_path / "strength").write_text("2")
    with pytest.raises(InputError, match="it opens files"):
        distsim.start({"graph.nodes": 30}, signals=FromFile(), out=tmp_path / "out").advance(6).result()


def test_a_kill_at_any_step_of_a_script(tmp_path):
    scenario = {"graph.nodes": 40, "record.snapshot_every": 3}

    def script(out):
        with distsim.start(scenario, out=out, checkpoint_every=out and 4) as run:
            first = run.advance(5).remove([5]).result().metrics
            return first, run.advance(2).restore([5]).advance(1).result()

    expected = script(None)
    for step in count():
        if not killed_at(step, lambda: script(tmp_path / str(step))):  # noqa: B023
            break
        first, last = script(tmp_path / str(step))
        assert first.equals(expected[0])
        assert_identical(expected[1], last)
    assert step > 30


def random_steps(chance, length):
    def ids():
        return [chance.randrange(NODES)]

    makers = [
        *[lambda: ("advance", chance.randint(0, 5))] * 4,
        lambda: ("remove", ids()),
        lambda: ("restore", ids()),
        lambda: ("assign", ids(), chance.choice(["bots", "regular", "late"])),
        lambda: ("add_links", [(*ids(), *ids())]),
        lambda: ("fork",),
        lambda: ("result",),
        lambda: ("agents",),
    ]
    return [chance.choice(makers)() for _ in range(length)]


@pytest.mark.parametrize("seed", range(6))
def test_scripts_that_share_a_beginning_never_see_each_others_state(partitioned, tmp_path, seed):
    chance = random.Random(seed)
    scenario, steps = chance.choice(list(CASES.values())), [("advance", 2)]
    for _ in range(4):
        steps = steps[: chance.randint(max(1, len(steps) - 5), len(steps))] + random_steps(chance, 6)
        how = {"checkpoint_every": chance.randint(1, 4), "partitions": chance.choice([None, 2])}
        run, twin = distsim.start(scenario, out=tmp_path, **how), distsim.start(scenario)
        for action, *given in steps:
            if action == "agents":
                assert run.agents.equals(twin.agents) and run.metrics.equals(twin.metrics)
            elif action == "fork":
                assert_identical(twin.fork().advance(1).result(), run.fork().advance(1).result())
            elif action == "result":
                try:
                    assert_identical(twin.result(), run.result())
                except InputError as error:
                    assert "interventions differ" in str(error)
            else:
                for one in run, twin:
                    with suppress(InputError):
                        getattr(one, action)(*given)
        assert_identical(twin.result(), run.fork().result())
