"""Which rows and which scores count, through `disorder`."""

import numpy as np
import polars as pl
import pytest
from textblob import TextBlob

import distsim
from distsim.errors import InputError
from distsim.sharelogs.sentiment import repeats
from tests.roughsets.tables import assert_identical
from tests.sharelogs.comments import commented, notes, run, scores
from tests.sharelogs.logs import INSTANTS, random_log

LOG = random_log(0)
TEXTS = pl.Series(["what a great story", "not very good", "awful, ugly lies!", "ok", "das ist gut", None])


def run_log(log, **options):
    return run(log, **{"every": None, "at": INSTANTS} | options)


def with_text(log):
    return log.drop("polarity", "subjectivity").with_columns(
        text=TEXTS[(log["polarity"] * 1e6).cast(int) % 6]
    )


def test_text_is_scored_as_textblob_scores_it():
    texts = TEXTS[:4].to_list()
    assert scores(run(commented(text=texts))) == [pytest.approx(TextBlob(one).sentiment) for one in texts]


def test_contracted_negation():
    texts = ["That is not good", "That isn't good", "That isn’t good", "That isnt good"]
    assert [polarity for polarity, _ in scores(run(commented(text=texts)))] == [-0.35] * 4


def test_a_text_with_nothing_left_is_no_comment():
    result = run(commented(text=["[deleted]", "@good https://bad.example/awful", "good", "😡"]))
    assert result.stories["comments"].to_list() == [0, 0, 3, 0]
    assert "6 of 12 texts hold only links" in notes(result)
    assert "3 of 6 comments were not scored" in notes(result)


def test_other_languages_are_counted_and_the_run_goes_on():
    log = commented(text=["Die Lüge wird bald bestraft, war fast alles Gift", "Ein Bericht aus Bad Homburg"])
    result = run(log)
    assert scores(result) == [(None, None)] * 2
    assert "6 of 6 comments were not scored" in notes(result)
    assert "--language en" in notes(result)
    assert "no milestones" in notes(result)
    assert scores(run(log, language="EN"))[1][0] == pytest.approx(-0.7)


def test_one_own_score_is_completed_from_the_text():
    log = commented(polarity=[0.9, -0.9, None, 0.5], text=["see link", "good", "good", "das ist gut"])
    assert scores(run(log)) == [(0.9, 0), (-0.9, pytest.approx(0.6)), (None, None), (0.5, None)]
    renamed = run(log.rename({"text": "body"}), columns={"text": "body"})
    assert scores(renamed) == scores(run(log))
    asked = run(log, scorer="textblob")
    assert scores(asked)[1] == pytest.approx((0.7, 0.6))
    assert "polarity" not in asked.summary["columns"]


@pytest.mark.parametrize(("score", "other"), [("polarity", "subjectivity"), ("subjectivity", "polarity")])
def test_milestones_use_the_one_score(score, other, tmp_path):
    alone = run_log(LOG.drop(other), out=tmp_path / "out")
    level = run_log(LOG.with_columns(pl.lit(0.5).alias(other)))
    assert len(alone.milestones)
    assert alone.milestones.equals(level.milestones)
    assert alone.verdicts.equals(level.verdicts)
    assert alone.stories[other].count() == alone.milestone_parts[f"at_{other}"].count() == 0
    assert f"milestones use {score} alone" in notes(alone)
    if score == "polarity":
        distsim.report(tmp_path / "out")


def test_a_story_without_a_score_that_most_have_is_in_no_milestone():
    whole = run_log(LOG)
    story = whole.stories.drop_nulls("start")["news_id"][0]
    result = run_log(LOG.with_columns(pl.when(pl.col("news_id") != story).then("polarity")))
    assert result.milestones["stories"].sum() == whole.milestones["stories"].sum() - 1
    assert "have no polarity" in notes(result)


def test_scores_on_another_scale():
    stars = commented(polarity=[1, 2, 5], subjectivity=[0, 25, 100])
    with pytest.raises(InputError, match=r"from 1 to 5, which is outside -1 to 1.*--polarity-scale 1,5"):
        run(stars)
    with pytest.raises(InputError, match="--subjectivity-scale"):
        run(stars, polarity_scale="1,5")
    assert scores(run(stars, polarity_scale="1,5", subjectivity_scale=(0, 100))) == [
        (-1, 0),
        (-0.5, 0.25),
        (1, 1),
    ]
    assert scores(run(stars.drop("subjectivity"), polarity_scale=[5, 1]))[0] == (1, None)


def test_codes_are_refused_until_they_are_named():
    log = commented(polarity=[1.0, -99.9, 5.0]).cast({"polarity": pl.Float32})
    with pytest.raises(InputError, match=r"outside 1 to 5.*--missing-scores -99.9"):
        run(log, polarity_scale="1,5")
    assert run(log, polarity_scale="1,5", missing_scores=-99.9).stories["polarity"].to_list() == [-1, None, 1]


def test_rounding_is_not_another_scale():
    assert scores(run(commented(polarity=[1 + 2e-7, -1.0], subjectivity=[-1e-9, 1.0]))) == [(1, 0), (-1, 1)]
    with pytest.raises(InputError, match=r"1\.001"):
        run(commented(polarity=[1.001, 0.0]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"polarity_scale": "1"}, "two ends"),
        ({"polarity_scale": "3,3"}, "two ends"),
        ({"polarity_scale": "1,5"}, "no column of polarity"),
        ({"missing_scores": "none"}, "takes numbers"),
        ({"language": "English"}, "code of one language"),
        ({"language": "de"}, "only English"),
        ({"scorer": 3}, "a function"),
        ({"scorer_batch": 3}, "your own function"),
        ({"scorer": "multilingual", "sentiment": False}, "--no-sentiment"),
    ],
)
def test_bad_settings(options, message):
    with pytest.raises(InputError, match=message):
        run(commented(text=["good", "bad"]), **options)


def test_a_repeat_counts_nowhere():
    log = commented(polarity=[None, 0.1], subjectivity=[None, 0.5])
    later = log.with_columns(
        pl.col("timestamp").dt.offset_by("1h"), polarity=pl.lit(-99.0), subjectivity=pl.lit(1.0)
    )
    result = run(pl.concat([later, log, log]))
    assert result.stories.select("comments", "polarity").rows() == [(0, None), (3, 0.1)]
    assert result.valence["comments"].sum() == 3


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("most_held", [60, 10**6])
def test_first_shares_against_a_loop(seed, most_held, monkeypatch):
    monkeypatch.setattr(repeats, "_MOST_HELD", most_held)
    monkeypatch.setattr(repeats, "_BLOCK", most_held // 10)
    monkeypatch.setattr(repeats, "_HASH", repeats._HASH // (1 << 54) * (1 << 54))  # so that some collide
    log = random_log(seed, users=20).with_columns(pl.col("polarity") - 0.3)
    firsts = {}
    for user, story, time, _, polarity, _ in log.rows():
        row = time, abs(polarity), polarity
        firsts[story, user] = min(row, firsts.get((story, user), row))
    result = run_log(log.sample(fraction=1, shuffle=True, seed=seed))
    assert result.valence["comments"].sum() == len(firsts)
    for story, end, comments, polarity in result.stories.drop_nulls("end")[
        "news_id", "end", "comments", "polarity"
    ].rows():
        own = [row[2] for (one, _), row in firsts.items() if one == story and row[0] < end]
        assert (comments, polarity) == (len(own), pytest.approx(np.mean(own)))


@pytest.mark.parametrize("log", [LOG, with_text(LOG)], ids=["scores", "text"])
def test_neither_row_order_nor_later_rows_change_a_window(log):
    result = run_log(log)
    assert_identical(result, run_log(log.reverse()))
    earlier = run_log(log.filter(pl.col("timestamp") < INSTANTS[1]), at=INSTANTS[:2])
    columns = "news_id", "comments", "polarity", "subjectivity"
    assert earlier.stories.filter(end=INSTANTS[1])[columns].equals(
        result.stories.filter(end=INSTANTS[1])[columns]
    )


def test_ray_parts_agree_on_first_shares_and_run_a_function(tmp_path, embedded_ray):
    log = with_text(LOG)
    for index, part in enumerate(log.iter_slices(150)):
        part.write_parquet(tmp_path / f"{index}.parquet")
    options = {"scorer": lambda text: len(text) / 20}
    assert_identical(run_log(tmp_path, address="local", **options), run_log(log, **options))
    with pytest.raises(InputError, match=r"^The scorer <lambda> raised ZeroDivisionError"):
        run_log(log, address="local", scorer=lambda text: 1 / 0)
