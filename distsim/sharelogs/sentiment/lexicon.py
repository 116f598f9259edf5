"""TextBlob's scores, to the last bit, without its cost for each text.

TextBlob itself splits each distinct piece between spaces into tokens, and values each token, once.
"""

from collections.abc import Callable
from functools import cache, lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np
import polars as pl

REMEMBERED = 1 << 18


class _Token(NamedTuple):
    value: tuple[float, float, float] | None
    """Polarity, subjectivity and the factor on the next word, of a word or an emoticon."""
    is_word: bool
    reach: int
    """A word's hold on the next one. Otherwise, what this token interrupts: see the constants."""
    negates: bool
    exclaims: bool


_ADVERB, _LY_ADVERB = 1, 2
_ENDS_NEGATION, _ENDS_ADVERB = 1, 2
_PLAIN = _Token(None, False, _ENDS_ADVERB, False, False)  # most tokens


def lexicon_scores(texts: pl.Series) -> np.ndarray:
    """Polarity, subjectivity and the number of phrases behind them."""
    from textblob.en import sentiment

    def by_textblob(text: str) -> tuple[float, float, int]:
        score = sentiment(text)
        return score[0], score[1], len(score.assessments)

    ways: tuple[Callable[[str], tuple[float, float, int]], ...] = _score, by_textblob
    is_tangled = texts.str.contains(_tangles())
    scores = [ways[way](text) for text, way in zip(texts.to_list(), is_tangled.to_list(), strict=True)]
    return np.array(scores).reshape(-1, 3)


@cache
def _tangles() -> str:
    """Matches wherever TextBlob might join two pieces into a token, as in ": )"."""
    from textblob._text import EMOTICONS, EOS

    def spaced(characters: str) -> str:
        return r"\s*".join(f"\\x{{{ord(one):x}}}" for one in characters)

    faces = sorted({"(!)", *chain.from_iterable(EMOTICONS.values())})
    cuts = [
        rf"{spaced(face[:at])}\s+{spaced(face[at:])}" + r"(?:$|[^a-zA-Z0-9]|n't)" * face[-1].isalnum()
        for face in faces
        for at in range(1, len(face))
    ]
    return "|".join([*cuts, r"[\x1c-\x1f]", EOS])


@lru_cache(REMEMBERED)
def _tokens(piece: str) -> tuple[_Token, ...]:
    from textblob.en import sentiment

    tokens = [piece] if piece.isalpha() else " ".join(sentiment.tokenizer(piece)).split()
    return tuple(_token(token.lower()) for token in tokens)


@lru_cache(REMEMBERED)
def _token(word: str) -> _Token:
    from textblob.en import sentiment

    negates = word in sentiment.negations
    if word in sentiment:
        uses = sentiment[word]
        reach = 0 if "RB" not in uses else _LY_ADVERB if word.endswith("ly") else _ADVERB
        return _Token(tuple(uses[None]), True, reach, negates, False)
    faces = [] if word.isalpha() else sentiment.assessments([(word, None)])
    value = (faces[0][1], faces[0][2], 1.0) if faces else None
    token = _Token(value, False, min(len(word) - 1, _ENDS_ADVERB), negates, word == "!")
    return _PLAIN if token == _PLAIN else token


def _score(text: str) -> tuple[float, float, int]:
    """The mean over phrases, such as "not very good!". The last phrase stays open to what follows it."""
    polarities = subjectivities = polarity = subjectivity = 0.0
    factor, sign, phrases, adverb, is_negated = 1.0, 1.0, 0, 0, False
    for token in chain.from_iterable(map(_tokens, text.split())):
        if token is _PLAIN:
            adverb, is_negated = 0, False
            continue
        value, is_word, reach, negates, exclaims = token
        if not is_word:
            is_negated = negates or (is_negated and reach < _ENDS_NEGATION)
            if is_negated and adverb == _LY_ADVERB:  # "really not"
                sign, is_negated = -0.5, False
            elif reach == _ENDS_ADVERB:
                adverb = 0
            if exclaims:
                polarity = _bounded(1.25 * polarity)
        if value is None:
            continue
        if is_word and adverb:
            polarity, subjectivity = _bounded(value[0] * factor), _bounded(value[1] * factor)
            factor = value[2]
        else:
            polarities, subjectivities = polarities + polarity * sign, subjectivities + subjectivity
            (polarity, subjectivity, factor), sign, phrases = value, 1.0, phrases + 1
        if is_word:
            if is_negated:
                sign, factor = -0.5, 1 / factor
            adverb, is_negated = reach, negates
    count = phrases or 1
    return (polarities + polarity * sign) / count, (subjectivities + subjectivity) / count, phrases


def _bounded(value: float) -> float:
    return -1.0 if value < -1 else 1.0 if value > 1 else value
