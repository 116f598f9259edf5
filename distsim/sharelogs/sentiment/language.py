"""Whether a text is in a language that a scorer knows, from that text alone.

Detectors alone take many short English comments for another language. So English is first judged by its
words, and the detector settles only the texts that those leave in doubt.
"""

import math
import re
import unicodedata
from collections.abc import Collection
from functools import cache, lru_cache

from distsim.sharelogs.sentiment.lexicon import REMEMBERED
from distsim.sharelogs.sentiment.vocabulary import FOREIGN, UNKNOWN, UNKNOWN_NAME, word_weights

_WORD = re.compile(r"[^\W\d_]+")
_STRETCH = re.compile(r"(.)\1\1+")
_SURELY_NOT, _SURELY_NOT_EACH, _WORDS_WEIGHED = -6.0, -1.5, 6
_PRIOR, _DETECTOR_WEIGHT = 2.8, 0.55
_NEAR_ENOUGH = -1.5  # a short text fits a language's close relatives about as well as its own
_ENOUGH_CHARACTERS = 400


def is_in(languages: Collection[str], text: str) -> bool:
    """A text without a word, such as an emoticon, is in every language."""
    if not _WORD.search(text) or ("en" in languages and is_english(text)):
        return True
    others = set(languages) - {"en"}
    return bool(others) and _lead(others, text) > _NEAR_ENOUGH


def is_english(text: str) -> bool:
    pieces = text.split()
    evidence = sum(map(_evidence, pieces))
    if evidence >= 0 or evidence < min(_SURELY_NOT, _SURELY_NOT_EACH * len(pieces)):
        return evidence >= 0
    # Slang and slips add up in a long text, which is where the detector is at its best.
    return (
        _PRIOR + evidence * min(1, _WORDS_WEIGHED / len(pieces)) + _DETECTOR_WEIGHT * _lead({"en"}, text) > 0
    )


@cache
def detectable() -> set[str]:
    import py3langid

    return {language for language, _ in py3langid.rank("")}


def _lead(languages: set[str], text: str) -> float:
    """How far the likeliest of these is ahead of all others, on a scale that is the same at any length."""
    import py3langid

    words = " ".join(text[:_ENOUGH_CHARACTERS].lower().split())
    ranked = py3langid.rank(f" {words} ")
    ours = next(score for language, score in ranked if language in languages)
    theirs = next((score for language, score in ranked if language not in languages), -math.inf)
    return (ours - theirs) / math.sqrt(len(words.encode()))


@lru_cache(REMEMBERED)
def _evidence(piece: str) -> float:
    weights, total = word_weights(), 0.0
    for word in _WORD.findall(piece):
        folded = word.lower()
        if not word.isascii() and not unicodedata.name(word[0], "").startswith("LATIN"):
            total += FOREIGN - len(word)  # by length, since Chinese and Thai have no spaces
        elif len(word) > 1 or not word.isascii():
            spellings = folded, _STRETCH.sub(r"\1\1", folded), _STRETCH.sub(r"\1", folded)  # "sooo goood"
            unknown = UNKNOWN_NAME if word[0].isupper() else UNKNOWN
            total += next((weights[one] for one in spellings if one in weights), unknown)
    return total
