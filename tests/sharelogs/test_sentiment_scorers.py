"""A user's function as the scorer, and what can be checked of a model without its libraries."""

import json
from functools import partial

import numpy as np
import polars as pl
import pytest
from textblob import TextBlob

import distsim
from distsim.errors import InputError
from distsim.reports.repeating import instructions
from distsim.sharelogs.sentiment import models
from distsim.sharelogs.sentiment.functions import batch_size, function_scores
from distsim.sharelogs.sentiment.labels import label_polarities
from tests.sharelogs.comments import commented, notes, run, scores

LOG = commented(text=["@x gut", "schlecht"])
TEXTS = pl.Series(["ok", "good"])


def listed(texts: list[str]):
    return np.array([len(text) / 10 for text in texts])


class Lengths:
    def __init__(self, unit):
        self.unit = unit

    def __call__(self, text):
        return len(text) / self.unit


@pytest.mark.parametrize(
    ("function", "batch", "expected"),
    [
        (lambda text: 1, None, [1, np.nan]),
        (lambda text: np.float32(0.5), None, [0.5, np.nan]),
        (lambda text: (0.5, None), None, [0.5, np.nan]),
        (lambda text: np.array([0.5, 0.25]), None, [0.5, 0.25]),
        (lambda text: {"subjectivity": 0.25}, None, [np.nan, 0.25]),
        (lambda text: {"neg": 0.1, "compound": 0.5}, None, [0.5, np.nan]),
        (lambda text: TextBlob(text).sentiment, None, [0.7, 0.6]),
        (lambda text: None, None, [np.nan, np.nan]),
        (listed, None, [0.4, np.nan]),
        (lambda texts: [(0.5, 0.25) for _ in texts], 8, [0.5, 0.25]),
        (lambda texts: pl.DataFrame({"polarity": listed(texts)}), 1, [0.4, np.nan]),
    ],
)
def test_what_a_function_may_return(function, batch, expected):
    np.testing.assert_allclose(function_scores(function, batch_size(function, batch), TEXTS)[1], expected)


@pytest.mark.parametrize(
    ("function", "batch", "message"),
    [
        (lambda texts: [0.1 for _ in texts], None, "scorer_batch"),
        (lambda text: [{"label": "NEGATIVE", "score": 0.9}], None, "must give a polarity"),
        (lambda text: {"label": "NEGATIVE", "score": 0.9}, None, "must give a polarity"),
        (lambda text: "0.5", None, "gave '0.5' for the text 'ok'"),
        (lambda text: True, None, "gave True"),
        (lambda text: {}[text], None, "raised KeyError .* on the text 'ok'"),
        (lambda texts: [0.1], 8, "1 results for 2 texts"),
        (lambda texts: ([0.1, 0.2], [0.3, 0.4]), 8, "no list"),
    ],
)
def test_what_it_may_not(function, batch, message):
    with pytest.raises(InputError, match=message):
        function_scores(function, batch, TEXTS)


def test_a_function_gets_each_cleaned_text_once_in_any_language():
    seen = []
    result = run(LOG, scorer=lambda text: seen.append(text) or {"gut": 0.5}.get(text))
    assert seen == ["gut", "schlecht"]
    assert scores(result) == [(0.5, None), (None, None)]
    assert "3 of 6 comments were not scored: the scorer" in notes(result)


def test_a_functions_scale():
    with pytest.raises(InputError, match=r"The scorer gives polarity from 3 to 8.*--polarity-scale"):
        run(LOG, scorer=len)
    assert scores(run(LOG, scorer=len, polarity_scale=(0, 8))) == [(-0.25, None), (1, None)]


def divided(text, unit):
    return len(text) / unit


@pytest.mark.parametrize(
    "make", [lambda unit: lambda text: len(text) / unit, Lengths, lambda unit: partial(divided, unit=unit)]
)
def test_a_function_is_part_of_the_job(make, tmp_path):
    first = run(LOG, scorer=make(10), out=tmp_path)
    assert run(LOG, scorer=make(10), out=tmp_path).record.ended == first.record.ended
    for other in make(20), None:
        with pytest.raises(InputError, match=r"another job.*scorer"):
            run(LOG, scorer=other, out=tmp_path)
    ((_, code),) = instructions(distsim.load(tmp_path).record)
    assert scores(eval(code, {"distsim": distsim, "EVENTS": LOG, "SCORER": make(10)})) == scores(first)


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["NEGATIVE", "POSITIVE"], [-1, 1]),
        (["positive", "neutral", "negative"], [1, 0, -1]),
        (["NEG", "NEU", "POS"], [-1, 0, 1]),
        (["Very Negative", "Negative", "Neutral", "Positive", "very_positive"], [-1, -0.5, 0, 0.5, 1]),
        (["1 star", "2 stars", "3 stars", "4 stars", "5 stars"], [-1, -0.5, 0, 0.5, 1]),
    ],
)
def test_labels(labels, expected):
    assert label_polarities(labels, "m") == expected


@pytest.mark.parametrize(
    "labels", [["LABEL_0", "LABEL_1"], ["joy", "negative", "positive"], ["neutral", "positive"], ["1 star"]]
)
def test_labels_that_say_nothing_are_refused(labels):
    with pytest.raises(InputError, match="id2label"):
        label_polarities(labels, "m")


def test_a_model_needs_its_extra(monkeypatch):
    monkeypatch.setattr(models, "find_spec", lambda name: None)
    with pytest.raises(InputError, match="models extra"):
        run(LOG, scorer="multilingual")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("config.json", {"transformers_weights": "adapter_model.bin"}),
        ("model.safetensors.index.json", {"weight_map": {"a": "weights.bin"}}),
        ("adapter_config.json", {}),
    ],
)
def test_weights_that_might_be_unpickled_are_refused(name, content, tmp_path):
    (tmp_path / "config.json").write_text("{}")
    (tmp_path / "model.safetensors").touch()
    assert models.has_only_safetensors(tmp_path)
    (tmp_path / name).write_text(json.dumps(content))
    assert not models.has_only_safetensors(tmp_path)


def test_a_models_folder_is_known_by_its_files(tmp_path):
    digests = set()
    for weights in b"a", b"b", b"a":
        (tmp_path / "model.safetensors").write_bytes(weights)
        digests.add(models.folder_identity(str(tmp_path)).digest)
    assert len(digests) == 2
