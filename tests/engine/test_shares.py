import numpy as np
import polars as pl

import distsim

SCENARIO = {
    "ticks": 12,
    "graph": {"nodes": 6000},
    "conspirators": {"fraction": 0.15},
    "shares": {"stories": 10, "reach": 0.2, "fake_fraction": 0.3},
    "record": {"snapshot_every": 1},
}


def test_stories_are_shared_as_far_as_they_are_seen_and_believed():
    result = distsim.simulate(SCENARIO)
    stories = result.shares.group_by("news_id", "tick", "label").len()
    assert stories["news_id"].sort().to_list() == list(range(1, 121))
    assert abs((stories["label"] == "fake").mean() - 0.3) < 4 * np.sqrt(0.21 / 120)
    believers = result.snapshots.group_by("tick").agg(pl.sum("public_1", "public_4"))
    expected = 0.2 * pl.when(label="fake").then("public_1").otherwise("public_4")
    scores = (
        stories.join(believers, on="tick").select((pl.col("len") - expected) / expected.sqrt()).to_series()
    )
    assert scores.abs().max() < 4.5 and abs(scores.mean()) < 4 / np.sqrt(120)


def test_sentiment_and_times_follow_the_rule():
    result = distsim.simulate(SCENARIO)
    rows = result.shares.join(result.snapshots, left_on=["tick", "user_id"], right_on=["tick", "node"])
    believed = np.where(rows["label"] == "fake", rows["private_1"], rows["private_4"])
    sureness = rows.select(pl.max_horizontal(r"^public_\d$")).to_series()
    np.testing.assert_allclose(rows["polarity"], 2 * believed - 1, atol=1e-6)
    np.testing.assert_allclose(rows["subjectivity"], (4 * sureness - 1) / 3, atol=1e-6)
    assert (rows["timestamp"].dt.ordinal_day() == rows["tick"]).all()


def test_reaching_everyone_with_a_sure_belief_shares_everything():
    sure = {"ticks": 1, "graph": {"nodes": 5000}, "conspirators": {"fraction": 0.5, "belief": 1 - 1e-12}}
    result = distsim.simulate(sure | {"shares": {"stories": 1, "reach": 1, "fake_fraction": 1}})
    assert set(result.agents.filter(role="conspirator")["node"]) <= set(result.shares["user_id"])


def test_disorder_reads_the_log_as_it_is(tmp_path):
    distsim.simulate(SCENARIO, out=tmp_path)
    analysis = distsim.disorder(tmp_path / "shares", every="4d")
    assert analysis.complexity["instant"].n_unique() >= 3
    assert len(analysis.milestones) and len(analysis.verdicts)
