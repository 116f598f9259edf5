import numpy as np
import pytest

import distsim
from distsim.errors import InputError
from distsim.studies.sweeps.study import Study
from tests.studies.sweeps.studies import SHARE, study


def labels(source):
    return Study.read(source, None, None, 1).labels


def test_points_samples_and_axes_multiply():
    listed = [{"graph": {"kind": "complete"}}, {"bots.fraction": 0.1}]
    table = labels(study(points=listed, ranges={"signals.strength": [0.1, 2]}, samples=5))
    assert table.height == table.n_unique() == 2 * 5 * 2
    assert set(table.select("graph.kind", "bots.fraction").rows()) == {("complete", 0), ("erdos-renyi", 0.1)}


@pytest.mark.parametrize(
    ("key", "given", "expected"),
    [
        (SHARE, {"from": 0, "to": 0.3, "steps": 4}, [0, 0.1, 0.2, 0.3]),
        ("signals.strength", {"from": 0.01, "to": 1, "steps": 3, "log": True}, [0.01, 0.1, 1]),
        ("ticks", {"from": 1, "to": 3, "steps": 7}, [1, 2, 3]),
        ("campaigns.late.stop", {"from": 5, "to": 10, "steps": 2}, [5, 10]),
        ("ticks", range(1, 3), [1, 2]),
        (SHARE, np.array([0.1, 0.1, 0.2]), [0.1, 0.2]),
        ("conspirators.nodes", [[1], [1, 2]], ["[1]", "[1, 2]"]),
        ("debunkers.belief", [0.9, [7, 1, 1, 1]], ["0.9", "[7.0, 1.0, 1.0, 1.0]"]),
        ("pooling.confirmation_scale", [None, 1], [None, 1.0]),
    ],
)
def test_an_axis_gives_its_column(key, given, expected):
    groups = {"debunkers": {"fraction": 0.1}, "campaigns": {"late": {"fraction": 0.1}}}
    assert labels(study({key: given}, groups))[key].to_list() == expected


@pytest.mark.parametrize("sampler", ["sobol", "random"])
def test_samples_fill_their_ranges_and_more_keep_the_earlier(sampler):
    ranges = {SHARE: [0.1, 0.3], "ticks": {"from": 1, "to": 4}}
    few, many = (labels(study({}, ranges=ranges, samples=count, sampler=sampler)) for count in (10, 256))
    assert many.head(10).equals(few)
    assert 0.1 <= many[SHARE].min() < 0.11 < 0.29 < many[SHARE].max() <= 0.3
    counts = np.bincount(many["ticks"])[1:]
    assert len(counts) == 4 and np.abs(counts - 64).max() <= (1 if sampler == "sobol" else 25)


def test_a_file_may_leave_dotted_keys_unquoted_and_name_paths_beside_it(tmp_path):
    (tmp_path / "pair.csv").write_text("source,target\na,b\nb,a\n")
    (tmp_path / "study.toml").write_text(
        '[sweep.vary]\nsignals.strength = [1, 2]\ngraph.path = ["pair.csv"]\n'
    )
    assert labels(tmp_path / "study.toml").rows() == [
        (1, str(tmp_path / "pair.csv")),
        (2, str(tmp_path / "pair.csv")),
    ]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (study({"conspirator.fraction": [0.1]}), "Did you mean 'conspirators"),
        (study(replicate=3), "Did you mean 'sweep.replicates'"),
        (study({SHARE: 0.1}), "needs a list"),
        (study({SHARE: []}), "needs a list"),
        (study({SHARE: {"from": 0, "to": 1}}), "needs steps"),
        (study({SHARE: {"from": 0, "to": 1, "step": 0.1}}), "but not step"),
        (study({SHARE: {"from": 0, "to": 1, "steps": 3, "log": True}}), "above 0"),
        (study({SHARE: [0.1, 1.0]}), r"At the point conspirators\.fraction = 1\.0: No regular agent"),
        (study({SHARE: [0.6], "bots.fraction": [0.1, 0.6]}), "more than 1"),
        (study(ranges={SHARE: [0, 1]}), "varied twice"),
        (study({}, ranges={"graph.kind": [0, 1]}), "not a number"),
        (study({"record.log_beliefs": [True]}), "cannot vary"),
        (study(samples=8), "no effect without sweep.ranges"),
        (study(standard_error=0.1), "at least 10"),
        (study({key: list(range(1, 1002)) for key in ("ticks", "seed")}), "the limit is 1,000,000"),
    ],
)
def test_a_bad_study_is_refused_before_any_run(source, message, tmp_path):
    with pytest.raises(InputError, match=message):
        distsim.sweep(source, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()
