import polars as pl

from distsim.sharelogs.sentiment import comments as sentiment
from tests.sharelogs.logs import filtered
from tests.sharelogs.test_input import run, with_text


def test_text_is_scored_as_textblob_scores_it_and_once_each(monkeypatch):
    from textblob import TextBlob

    scored, score = [], sentiment._score
    monkeypatch.setattr(sentiment, "_score", lambda texts, _: scored.extend(texts) or score(texts))
    log = with_text()
    scores = [TextBlob(text).sentiment if text else (None, None) for text in log["text"]]
    expected = run(log.drop("text").hstack(pl.DataFrame(scores, ["polarity", "subjectivity"], orient="row")))
    result = run(log)
    assert len(scored) == 4
    assert result.stories.equals(expected.stories)
    assert result.valence.equals(expected.valence)
    assert result.valence["comments"].sum() == filtered(log)["text"].count()
