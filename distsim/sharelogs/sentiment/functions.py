"""Score texts with a user's own function."""

import inspect
import math
import re
from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from distsim.errors import InputError

_BATCH = 256
_LIST = re.compile(r"(?:[\w.]+\.)?(?:list|List|Sequence|Iterable|Collection)(?:\[str\])?")
_SHAPES = (
    "For each text it must give a polarity, a (polarity, subjectivity) pair, a dict with those keys, or None."
)
_ASK_FOR_LISTS = " If it takes a list of texts, pass scorer_batch=256."


def batch_size(function: Callable[[Any], Any], stated: int | None) -> int | None:
    """None for a function of one text. Never found by trial: a text also passes for a list of letters."""
    if stated:
        return stated
    try:
        first = next(iter(inspect.signature(function).parameters.values())).annotation
    except (TypeError, ValueError, StopIteration):
        return None
    return _BATCH if _LIST.fullmatch(first.__name__ if first is list else str(first)) else None


def function_scores(function: Callable[[Any], Any], batch: int | None, texts: pl.Series) -> np.ndarray:
    """Polarity and subjectivity as the function gives them, with NaN for what it does not."""
    name = f"The scorer {getattr(function, '__name__', type(function).__name__)}"
    hint, size = ("", batch) if batch else (_ASK_FOR_LISTS, 1)
    listed, scores = texts.to_list(), []
    for first in range(0, len(listed), size):
        asked = listed[first : first + size]
        try:
            answers = _rows(function(list(asked))) if batch else [function(asked[0])]
        except Exception as error:
            what = f"a list that starts with {asked[0]!r:.80}" if batch else f"the text {asked[0]!r:.80}"
            raise InputError(
                f"{name} raised {type(error).__name__} ({error!s:.200}) on {what}. Mend it, or have it "
                f"return None for a text that it cannot score.{hint}"
            ) from error
        if answers is None or len(answers) != len(asked):
            found = "no list" if answers is None else f"{len(answers):,} results"
            raise InputError(f"{name} gave {found} for {len(asked):,} texts. {_SHAPES}")
        for text, answer in zip(asked, answers, strict=True):
            if (pair := _pair(answer)) is None:
                raise InputError(f"{name} gave {answer!r:.80} for the text {text!r:.80}. {_SHAPES}{hint}")
            scores.append(pair)
    return np.array(scores).reshape(-1, 2)


def _rows(answers: Any) -> list[Any] | None:
    """A tuple is refused: (polarities, subjectivities) for two texts would pass for two pairs."""
    if hasattr(answers, "columns"):
        return answers.to_dicts() if isinstance(answers, pl.DataFrame) else answers.to_dict("records")
    if isinstance(answers, Mapping | str | tuple) or not hasattr(answers, "__iter__"):
        return None
    return list(answers)


def _pair(answer: Any) -> list[float] | None:
    answer = _plain(answer)
    if hasattr(answer, "polarity"):
        parts = [answer.polarity, getattr(answer, "subjectivity", None)]
    elif isinstance(answer, Mapping):
        if not {"polarity", "subjectivity", "compound"} & answer.keys():  # the last is VADER's polarity
            return None
        parts = [answer.get("polarity", answer.get("compound")), answer.get("subjectivity")]
    else:
        parts = list(answer) if isinstance(answer, tuple | list) else [answer, None]
    pair = [math.nan if part is None else _plain(part) for part in parts]
    is_valid = len(pair) == 2 and all(isinstance(one, Real) and not isinstance(one, bool) for one in pair)
    return list(map(float, pair)) if is_valid else None


def _plain(value: Any) -> Any:
    """Python's own numbers and lists, for those of NumPy and PyTorch."""
    return value.tolist() if hasattr(value, "tolist") else value
