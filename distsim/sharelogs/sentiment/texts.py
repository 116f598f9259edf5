"""Score a log's distinct texts with the scorer that the settings choose."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from distsim.parallel.executor import Executor
from distsim.parallel.processes import Interpreted
from distsim.sharelogs.sentiment.cleaning import written
from distsim.sharelogs.sentiment.columns import SCORES
from distsim.sharelogs.sentiment.functions import batch_size, function_scores
from distsim.sharelogs.sentiment.language import detectable, is_english, is_in
from distsim.sharelogs.sentiment.lexicon import lexicon_scores
from distsim.sharelogs.sentiment.models import open_model
from distsim.sharelogs.sentiment.settings import SentimentSettings

_CLEANED_AT_ONCE = 20_000
_LEXICON_BATCH, _OTHER_BATCH = 5000, 1024
_WORTH_PROCESSES = 150_000  # each process first takes as long to load its word lists as to score this many


def score_texts(texts: pl.Series, settings: SentimentSettings, address: str | None) -> pl.DataFrame:
    """Each of these distinct texts, with what was `written` in it, and its scores or nulls."""
    has_lexicon = not callable(settings.scorer) and not settings.model_name
    pieces = _batches(texts, _CLEANED_AT_ONCE)
    cleaned = Executor().map(written, pieces, has_lexicon, "Cleaning comments")
    table = pl.DataFrame({"text": texts, "written": pl.concat([texts.clear(), *cleaned])})
    distinct = table["written"].drop_nulls().unique()
    score: Callable[[pl.Series], np.ndarray]
    how: dict[str, Any] = {}
    if has_lexicon:
        score, size = partial(_by_lexicon, settings.language), _LEXICON_BATCH
        executor = Executor(address)
        how["interpreted"] = Interpreted(_warm_up, lambda: len(distinct) / _WORTH_PROCESSES)
    else:
        # A model uses every core by itself, and a user's function may not be safe on threads. The order gives
        # both the same batches in every run, of texts that are alike in length.
        executor, distinct = Executor(address, 1), _by_length(distinct)
        if settings.model_name:
            score, size = partial(_by_model, settings.model_name, settings.language), _OTHER_BATCH
        else:
            batch = batch_size(settings.scorer, settings.scorer_batch)
            score = partial(function_scores, settings.scorer, batch)
            size = -(-_OTHER_BATCH // (batch or 1)) * (batch or 1)
    scores = executor.map(
        lambda some, _: score(some), _batches(distinct, size), None, "Scoring comments", **how
    )
    scored = pl.DataFrame(np.concatenate([*scores, np.empty((0, 2))]), SCORES, orient="row").fill_nan(None)
    return table.join(scored.with_columns(distinct), on="written", how="left", maintain_order="left")


def model_languages(name: str) -> list[str]:
    """The languages to which a model's texts are held. Empty if none that it states can be told."""
    stated = open_model(name).languages
    return [code for code in stated if code == "en" or code in detectable()]


def _batches(texts: pl.Series, size: int) -> list[pl.Series]:
    return [texts[first : first + size] for first in range(0, len(texts), size)]


def _by_length(texts: pl.Series) -> pl.Series:
    return texts.to_frame().sort(pl.first().str.len_bytes(), pl.first()).to_series()


def _by_lexicon(language: str | None, texts: pl.Series) -> np.ndarray:
    is_known = np.array([bool(language) or is_english(text) for text in texts.to_list()], bool)
    scores = np.full((len(texts), 3), np.nan)
    scores[is_known] = lexicon_scores(texts.filter(is_known))
    scores[(scores[:, 2] == 0) & ~texts.str.contains(r"\p{L}").to_numpy()] = np.nan  # emoji are not neutral
    return scores[:, :2]


def _by_model(name: str, language: str | None, texts: pl.Series) -> np.ndarray:
    languages = [] if language else model_languages(name)
    is_known = np.array([not languages or is_in(languages, text) for text in texts.to_list()], bool)
    scores = np.full((len(texts), 2), np.nan)
    if is_known.any():
        scores[is_known, 0] = open_model(name).score(texts.filter(is_known).to_list())
    return scores


def _warm_up() -> None:
    _by_lexicon(None, pl.Series(["good", "gut"]))
